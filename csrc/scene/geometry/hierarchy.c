/* Building Embree's hierarchies. */
#include <stdatomic.h>
#include <stdlib.h>
#ifndef _WIN32
#include <pthread.h>
#endif

#include "scene/scene.h"

/* All scenes share one device, as each takes one of a process's thousand or so thread-local keys.
   It names no thread count, which would bind every other user of TBB in the process. */
static _Atomic(RTCDevice) process_device;

#ifndef _WIN32 /* Windows has no fork. */
/* A forked child makes its own, as its parent's may have been in the middle of a build. */
static void forget_device(void) {
    process_device = NULL;
}
#endif

static RTCDevice shared_device(void) {
    RTCDevice first = process_device;
    /* An Embree without oneTBB would pin its threads, to the same cores in every process. */
    RTCDevice fresh = first ? NULL : rtcNewDevice("set_affinity=0");
    if (!fresh) return first;
    if (atomic_compare_exchange_strong(&process_device, &first, fresh)) {
#ifndef _WIN32
        (void)pthread_atfork(NULL, NULL, forget_device);
#endif
        return fresh;
    }
    rtcReleaseDevice(fresh);
    return first;
}

/* Embree's medium-quality builder sorts each leaf, and so gives the same tree on any number of
   threads. With one ray to a query, coplanar faces are then always told apart in the same way. */
static RTCScene new_scene(RTCDevice device) {
    RTCScene scene = rtcNewScene(device);
    if (!scene) return NULL;

    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the flags combine. */
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST | EMBREE_MAY_FILTER);
    rtcSetSceneBuildQuality(scene, RTC_BUILD_QUALITY_MEDIUM);
    return scene;
}

/* Hands `geometry`, which may be NULL after an error, over to `scene`. */
static void attach(RTCScene scene, RTCGeometry geometry, int32_t id) {
    if (!geometry) return;
    rtcCommitGeometry(geometry);
    rtcAttachGeometryByID(scene, geometry, (unsigned)id);
    rtcReleaseGeometry(geometry);
}

static RTCGeometry new_triangles(const Scene *scene, const Shape *shape) {
    const Description *d = &scene->description;
    RTCGeometry geometry = rtcNewGeometry(scene->device, RTC_GEOMETRY_TYPE_TRIANGLE);
    if (!geometry) return NULL;
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                               floats_of(d, shape->vertices), 0, 3 * sizeof(float),
                               (size_t)shape->vertex_count);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                               corners_of(d, shape, 0), 0, 3 * sizeof(uint32_t),
                               (size_t)shape->face_count);
    return geometry;
}

static RTCGeometry new_sphere(const Scene *scene, const Shape *shape) {
    RTCGeometry geometry = rtcNewGeometry(scene->device, RTC_GEOMETRY_TYPE_SPHERE_POINT);
    if (!geometry) return NULL;
    float *point = rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT4,
                                           4 * sizeof(float), 1);
    if (point) {
        d3_store(d3(shape->position), point);
        point[3] = shape->radius;
    }
    return geometry;
}

/* `shared` is the scene of the shape's prototype, which is built on first use. */
static RTCGeometry new_instance(const Scene *scene, const Shape *shape, RTCScene *shared) {
    if (!*shared) {
        *shared = new_scene(scene->device);
        if (!*shared) return NULL;
        attach(*shared, new_triangles(scene, shape), 0);
        rtcCommitScene(*shared);
    }
    RTCGeometry geometry = rtcNewGeometry(scene->device, RTC_GEOMETRY_TYPE_INSTANCE);
    if (!geometry) return NULL;
    float matrix[3][4];
    for (size_t row = 0; row < 3; row++) {
        d3_store(d3(shape->linear + 3 * row), matrix[row]);
        matrix[row][3] = shape->position[row];
    }
    rtcSetGeometryInstancedScene(geometry, *shared);
    rtcSetGeometryTransform(geometry, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, matrix);
    return geometry;
}

/* NULL for a shape without size. */
static RTCGeometry new_geometry(const Scene *scene, int32_t index, RTCScene *prototypes) {
    const Shape *shape = &scene->description.shapes[index];
    if (shape->flags & SHAPE_ROUND)
        return scene->rounds[index].facet.flags ? new_round(scene->device, &scene->rounds[index])
                                                : NULL;
    if (shape->prototype >= 0) return new_instance(scene, shape, &prototypes[shape->prototype]);
    if (shape->face_count > 0) return new_triangles(scene, shape);
    return shape->radius > 0 ? new_sphere(scene, shape) : NULL;
}

static void build_layer(const Scene *scene, Layer *layer, RTCScene *prototypes) {
    const Description *d = &scene->description;
    for (int32_t i = 0; i < d->shape_count; i++) {
        const Shape *shape = &d->shapes[i];
        if ((shape->flags & SHAPE_DIRECT) || (shape->flags & LAYER_FLAGS) != layer->flags) continue;
        if (!layer->embree) layer->embree = new_scene(scene->device);
        if (!layer->embree) return;
        attach(layer->embree, new_geometry(scene, i, prototypes), i);
    }
    if (!layer->embree) return;
    rtcCommitScene(layer->embree);
    struct RTCBounds box = {0};
    rtcGetSceneBounds(layer->embree, &box);
    Double3 low = {box.lower_x, box.lower_y, box.lower_z},
            high = {box.upper_x, box.upper_y, box.upper_z};
    double margin = 1e-5 * d3_length(d3_max(d3_abs(low), d3_abs(high)));
    d3_store(d3_madd((Double3){1, 1, 1}, -margin, low), layer->low);
    d3_store(d3_madd((Double3){1, 1, 1}, margin, high), layer->high);
}

/* Two of Embree's own build options would change the picture without an error. */
static const char *unfit_build(RTCDevice device) {
    if (rtcGetDeviceProperty(device, RTC_DEVICE_PROPERTY_BACKFACE_CULLING_ENABLED))
        return "must be compiled without EMBREE_BACKFACE_CULLING";
    if (!rtcGetDeviceProperty(device, RTC_DEVICE_PROPERTY_FILTER_FUNCTION_SUPPORTED))
        return "must be compiled with EMBREE_FILTER_FUNCTION";
    return NULL;
}

/* Embree keeps this thread's first error until it is read, also for a NULL device. */
static Status embree_status(Scene *scene) {
    enum RTCError error = rtcGetDeviceError(scene->device);
    if (error == RTC_ERROR_OUT_OF_MEMORY) return STATUS_OUT_OF_MEMORY;
    if (error == RTC_ERROR_UNSUPPORTED_CPU)
        scene->embree_fault = "does not support this processor";
    else if (!scene->device)
        scene->embree_fault = "could not start";
    else if (error != RTC_ERROR_NONE)
        scene->embree_fault =
            "refused it, and may lack triangles, points, instances or user geometry";
    else
        scene->embree_fault = unfit_build(scene->device);
    return scene->embree_fault ? STATUS_EMBREE_FAILED : STATUS_OK;
}

Status build_hierarchies(Scene *scene) {
    scene->device = shared_device();
    if (scene->device) {
        int32_t count = scene->description.shape_count;
        RTCScene *prototypes = (RTCScene *)calloc((size_t)count, sizeof(RTCScene));
        if (!prototypes) return STATUS_OUT_OF_MEMORY;
        for (int32_t i = 0; i < scene->layer_count; i++)
            build_layer(scene, &scene->layers[i], prototypes);
        for (int32_t i = 0; i < count; i++) {
            if (prototypes[i]) rtcReleaseScene(prototypes[i]);
        }
        free((void *)prototypes);
    }
    return embree_status(scene);
}
