/* The methods of gtlab._core.Scene that give it a sensor. */
#include "python/binding.h"

#include "scene/sensors/atlas.h"
#include "scene/shading/material_kinds.h"

static bool is_sound(const Description *d, const Sensor *sensor, size_t points) {
    if (sensor->kind == SENSOR_CAMERA) return true;
    if (sensor->width < 1 || sensor->height < 1 ||
        (int64_t)sensor->width * sensor->height > 1 << 26)
        return false;
    if (sensor->kind == SENSOR_POINTS) return points == (size_t)sensor->width;
    if (sensor->kind == SENSOR_HARMONICS) return points == (size_t)sensor->height;
    if (sensor->kind != SENSOR_TEXELS || sensor->shape < 0 || sensor->shape >= d->shape_count ||
        (sensor->uv_set & ~1))
        return false;
    const Shape *shape = &d->shapes[sensor->shape];
    return !shape->face_count || shape->uvs[sensor->uv_set] >= 0;
}

PyObject *scene_with_sensor(PyObject *object, PyObject *args) {
    const SceneObject *whole = (SceneObject *)object;
    PyObject *given = NULL, *listed = NULL;
    Records sensor, points;
    if (!PyArg_ParseTuple(args, "OO", &given, &listed) ||
        !VIEW(given, "sensor", Sensor, 1, READ, &sensor) ||
        !VIEW(listed, "points", MeterPoint, ANY_COUNT, READ, &points) ||
        (!is_sound(&whole->scene.description, sensor.data, points.count) && !refuse("the sensor")))
        return NULL;
    SceneObject *self = (SceneObject *)PyType_GenericAlloc(Py_TYPE(object), 0);
    if (!self) return NULL;
    self->owner = Py_NewRef(object), self->arrays = Py_NewRef(args), self->kernels = whole->kernels;
    self->scene = whole->scene, self->sampling = whole->sampling;
    Scene *scene = &self->scene;
    self->sampling.scene = scene;
    scene->sensor = *(const Sensor *)sensor.data;
    scene->points = points.data, scene->atlas = (Atlas){0};
    if (has_meters(scene)) scene->kinds |= 1U << MATERIAL_meter;
    Status status = STATUS_OK;
    if (scene->sensor.kind == SENSOR_TEXELS) RUN_KERNEL(self, status = atlas_build(scene));
    if (status == STATUS_OK) return (PyObject *)self;
    Py_DECREF(self);
    return result_of((Outcome){.status = status, .sample = -1});
}

PyObject *scene_texel_coverage(PyObject *object, PyObject *args) {
    const Scene *scene = &((SceneObject *)object)->scene;
    PyObject *target = NULL;
    Records texels;
    if (!PyArg_ParseTuple(args, "O", &target) ||
        !view_records(target, "coverage", NPY_FLOAT32, sizeof(float),
                      (int64_t)scene->sensor.width * scene->sensor.height, WRITE, &texels))
        return NULL;
    for (size_t i = 0; i < texels.count; i++)
        ((float *)texels.data)[i] = texel_coverage(scene, i);
    Py_RETURN_NONE;
}
