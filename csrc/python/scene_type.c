/* gtlab._core.Scene: building it, and its ray queries. */
#include "python/binding.h"

#include "scene/sensors/atlas.h"

static void scene_dealloc(PyObject *object) {
    SceneObject *self = (SceneObject *)object;
    PyTypeObject *type = Py_TYPE(object);
    atlas_release(&self->scene.atlas);
    if (!self->owner) {
        sampling_release(&self->sampling);
        scene_release(&self->scene);
    }
    Py_XDECREF(self->owner);
    PyMem_Free(self->buffers);
    Py_XDECREF(self->arrays);
    PyObject_Free(object);
    Py_DECREF(type);
}

static bool view_buffers(SceneObject *self, PyObject *buffers, Description *d) {
    Py_ssize_t count = PyTuple_Size(buffers);
    self->buffers = count <= INT32_MAX ? PyMem_Calloc((size_t)count, sizeof(Buffer)) : NULL;
    if (!self->buffers) return PyErr_NoMemory() != NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *array = PyTuple_GetItem(buffers, i);
        int type = PyArray_Check(array) ? PyArray_TYPE((PyArrayObject *)array) : NPY_NOTYPE;
        size_t size = type == NPY_UINT8 ? 1 : type == NPY_UINT16 ? 2 : 4;
        if (size == 4 && type != NPY_FLOAT32) type = NPY_UINT32;
        Records items;
        if (!view_records(array, "a buffer", type, size, ANY_COUNT, READ, &items)) return false;
        self->buffers[i] = (Buffer){items.data, size == 4 ? items.count : 0, size * items.count};
    }
    d->buffers = self->buffers, d->buffer_count = (int32_t)count;
    return true;
}

static bool choose_kernels(SceneObject *self, const char *name) {
    const Kernels *usable[MAX_INSTRUCTION_SETS];
    for (int i = usable_kernels(usable) - 1; i >= 0; i--) {
        if (strcmp(usable[i]->name, name) == 0) self->kernels = usable[i];
    }
    if (!self->kernels)
        raise_error("ArgumentError", "this processor and build cannot run the instruction set '%s'",
                    name);
    return self->kernels != NULL;
}

static Status build(SceneObject *self, const Description *d) {
    Status status = scene_build(&self->scene, d);
    if (status == STATUS_OK) status = sampling_build(&self->sampling, &self->scene);
    for (int32_t i = 0; status == STATUS_OK && self->sampling.fits && i < d->material_count; i++) {
        if (d->materials[i].kind == MATERIAL_custom)
            self->kernels->fit_material(&self->scene, i, &self->sampling.fits[i]);
    }
    return status;
}

static bool initialise(SceneObject *self, PyObject *args) {
    PyObject *world = NULL, *tables[7] = {NULL}, *buffers = NULL;
    const char *instruction_set = NULL;
    if (!PyArg_ParseTuple(args, "OOOOOOOOO!s", &world, &tables[0], &tables[1], &tables[2],
                          &tables[3], &tables[4], &tables[5], &tables[6], &PyTuple_Type, &buffers,
                          &instruction_set))
        return false;
    self->arrays = Py_NewRef(args);
    Records one, shapes, materials, textures, emitters, suns, bodies, media;
    if (!VIEW(world, "world", World, 1, READ, &one) ||
        !VIEW(tables[0], "shapes", Shape, ANY_COUNT, READ, &shapes) ||
        !VIEW(tables[1], "materials", Material, ANY_COUNT, READ, &materials) ||
        !VIEW(tables[2], "textures", Texture, ANY_COUNT, READ, &textures) ||
        !VIEW(tables[3], "emitters", Emitter, ANY_COUNT, READ, &emitters) ||
        !VIEW(tables[4], "suns", Sun, ANY_COUNT, READ, &suns) ||
        !VIEW(tables[5], "bodies", Body, ANY_COUNT, READ, &bodies) ||
        !VIEW(tables[6], "media", Medium, ANY_COUNT, READ, &media))
        return false;
    Description d = {.world = *(const World *)one.data,
                     .shapes = shapes.data,
                     .shape_count = (int32_t)shapes.count,
                     .materials = materials.data,
                     .material_count = (int32_t)materials.count,
                     .textures = textures.data,
                     .texture_count = (int32_t)textures.count,
                     .emitters = emitters.data,
                     .emitter_count = (int32_t)emitters.count,
                     .suns = suns.data,
                     .sun_count = (int32_t)suns.count,
                     .bodies = bodies.data,
                     .body_count = (int32_t)bodies.count,
                     .media = media.data,
                     .medium_count = (int32_t)media.count};
    if (!view_buffers(self, buffers, &d) || !choose_kernels(self, instruction_set)) return false;
    const char *fault = find_fault(&d);
    if (fault) return raise_error("SceneError", "the scene cannot be built: %s", fault) != NULL;
    Status status = STATUS_OK;
    RUN_KERNEL(self, status = build(self, &d));
    if (status == STATUS_EMBREE_FAILED)
        raise_error("SceneError", "the scene cannot be built: Embree %s", self->scene.embree_fault);
    else if (status != STATUS_OK)
        raise_error("SceneError", "the scene cannot be built: out of memory");
    return status == STATUS_OK;
}

static PyObject *scene_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (self && !initialise((SceneObject *)self, args)) Py_CLEAR(self);
    return self;
}

static PyObject *query_result(bool had_directions) {
    if (had_directions) Py_RETURN_NONE;
    return raise_error("ArgumentError", "directions holds a zero vector");
}

static PyObject *scene_intersect(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    PyObject *given = NULL, *results = NULL;
    int as_camera = 0, cull = 0;
    Records rays, hits;
    if (!PyArg_ParseTuple(args, "OOp|p", &given, &results, &as_camera, &cull) ||
        !view_records(given, "rays", NPY_FLOAT64, sizeof(RayRecord), ANY_COUNT, READ, &rays) ||
        !VIEW(results, "results", HitRecord, (int64_t)rays.count, WRITE, &hits))
        return NULL;
    bool done = false;
    RUN_KERNEL(self, done = self->kernels->intersect(&self->scene, rays.data, rays.count, as_camera,
                                                     cull, hits.data));
    return query_result(done);
}

static PyObject *scene_transmittance(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    PyObject *given = NULL, *results = NULL;
    Records rays, shares;
    if (!PyArg_ParseTuple(args, "OO", &given, &results) ||
        !view_records(given, "rays", NPY_FLOAT64, sizeof(RayRecord), ANY_COUNT, READ, &rays) ||
        !view_records(results, "results", NPY_FLOAT32, 3 * sizeof(float), (int64_t)rays.count,
                      WRITE, &shares))
        return NULL;
    bool done = false;
    RUN_KERNEL(self,
               done = self->kernels->transmit(&self->scene, rays.data, rays.count, shares.data));
    return query_result(done);
}

static PyObject *scene_has_ties(PyObject *object, PyObject *args) {
    (void)args;
    return PyBool_FromLong(((SceneObject *)object)->scene.contacts.has_ties);
}

PyObject *new_scene_type(void) {
    static PyMethodDef methods[] = {
        {"has_ties", scene_has_ties, METH_NOARGS, NULL},
        {"intersect", scene_intersect, METH_VARARGS, NULL},
        {"transmittance", scene_transmittance, METH_VARARGS, NULL},
        {"draw_shadow_map", scene_draw_shadow_map, METH_VARARGS, NULL},
        {"draw_shafts_frame", scene_draw_shafts_frame, METH_VARARGS, NULL},
        {"draw_soft_shadows", scene_draw_soft_shadows, METH_VARARGS, NULL},
        {"render_tile", scene_render_tile, METH_VARARGS, NULL},
        {"train_paths", scene_train_paths, METH_VARARGS, NULL},
        {"weigh_focal_points", scene_weigh_focal_points, METH_VARARGS, NULL},
        {"gather_focal_points", scene_gather_focal_points, METH_VARARGS, NULL},
        {"sky_tiles", scene_sky_tiles, METH_NOARGS, NULL},
        {"adapt_sky", scene_adapt_sky, METH_VARARGS, NULL},
        {"probe_sky", scene_probe_sky, METH_VARARGS, NULL},
        {"splat_particles", scene_splat_particles, METH_VARARGS, NULL},
        {"train_emission", scene_train_emission, METH_VARARGS, NULL},
        {"trace_photons", scene_trace_photons, METH_VARARGS, NULL},
        {"gather_photons", scene_gather_photons, METH_VARARGS, NULL},
        {"find_highlights", scene_find_highlights, METH_VARARGS, NULL},
        {"aim_at_photons", scene_aim_at_photons, METH_VARARGS, NULL},
        {"weigh_routes", scene_weigh_routes, METH_VARARGS, NULL},
        {"with_sensor", scene_with_sensor, METH_VARARGS, NULL},
        {"texel_coverage", scene_texel_coverage, METH_VARARGS, NULL},
        {"inspect", scene_inspect, METH_VARARGS, NULL},
        {NULL, NULL, 0, NULL},
    };
    PyType_Slot slots[] = {
        {Py_tp_new, (void *)scene_new},
        {Py_tp_dealloc, (void *)scene_dealloc},
        {Py_tp_methods, methods},
        {0, NULL},
    };
    PyType_Spec spec = {"gtlab._core.Scene", sizeof(SceneObject), 0, Py_TPFLAGS_DEFAULT, slots};
    return PyType_FromSpec(&spec);
}
