/* The methods of gtlab._core.Scene that train a `LightGuide`. */
#include "python/binding.h"

#define MOST_PROBES (1 << 26)

static bool has_sky(const Sampling *sampling) {
    return sampling->sky[0].list || refuse("a guide for a scene without a sky");
}

bool view_light_guide(const Sampling *sampling, PyObject *const arrays[2], LightGuide *guide) {
    Records splits, sky;
    if (!VIEW(arrays[0], "splits", RegionSplit, ANY_COUNT, READ, &splits)) return false;
    if (!splits.count) return true;
    size_t table = (size_t)grid_table_size(&sampling->sky[0].tiles) * sizeof(uint32_t);
    if (!has_sky(sampling) ||
        !view_records(arrays[1], "sky", NPY_UINT32, table, (int64_t)splits.count + 1, READ, &sky))
        return false;
    *guide = (LightGuide){splits.data, (int32_t)splits.count, sky.data};
    return (splits.count <= MOST_REGIONS && !(splits.count & (splits.count - 1))) ||
           refuse("the count of regions");
}

/* The rows and columns of tiles, and the totals in a table over them. */
PyObject *scene_sky_tiles(PyObject *object, PyObject *args) {
    (void)args;
    const GridTables *tiles = &((SceneObject *)object)->sampling.sky[0].tiles;
    return Py_BuildValue("iii", tiles->rows, tiles->columns, grid_table_size(tiles));
}

PyObject *scene_adapt_sky(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    const SkyTables *sky = &self->sampling.sky[0];
    PyObject *arrays[3] = {NULL};
    Records normals, visible, totals;
    size_t tiles = (size_t)sky->tiles.rows * (size_t)sky->tiles.columns;
    size_t table = (size_t)grid_table_size(&sky->tiles);
    if (!PyArg_ParseTuple(args, "OOO", &arrays[0], &arrays[1], &arrays[2]) ||
        !has_sky(&self->sampling) ||
        !view_records(arrays[0], "normals", NPY_FLOAT32, sizeof(float[3]), ANY_COUNT, READ,
                      &normals) ||
        !view_records(arrays[1], "visible", NPY_FLOAT32, tiles * sizeof(float),
                      (int64_t)normals.count, READ, &visible) ||
        !view_records(arrays[2], "totals", NPY_UINT32, table * sizeof(uint32_t),
                      (int64_t)normals.count, WRITE, &totals))
        return NULL;
    RUN_KERNEL(self, for (size_t i = 0; i < normals.count; i++) sky_tables_adapt(
                         sky, d3((float *)normals.data + 3 * i), (float *)visible.data + i * tiles,
                         (uint32_t *)totals.data + i * table));
    Py_RETURN_NONE;
}

PyObject *scene_probe_sky(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    PyObject *guide[2] = {NULL}, *arrays[2] = {NULL};
    SkyProbing work = {0};
    Records steps, probes;
    if (!PyArg_ParseTuple(args, "(OO)OIiO", &guide[0], &guide[1], &arrays[0], &work.key,
                          &work.rays_a_step, &arrays[1]) ||
        !view_light_guide(&self->sampling, guide, &work.guide) ||
        !VIEW(arrays[0], "steps", TrainingStep, ANY_COUNT, READ, &steps))
        return NULL;
    int64_t count = (int64_t)steps.count * work.rays_a_step;
    if (((!work.guide.sky || count < 1 || count > MOST_PROBES) && !refuse("the probing")) ||
        !VIEW(arrays[1], "probes", SkyProbe, count, WRITE, &probes))
        return NULL;
    work.steps = steps.data, work.step_count = (int32_t)steps.count, work.probes = probes.data;
    RUN_KERNEL(self, self->kernels->probe_sky(&self->sampling, &work));
    Py_RETURN_NONE;
}
