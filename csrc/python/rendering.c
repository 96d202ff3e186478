/* The methods of gtlab._core.Scene that sample: tiles, particles, training and inspection. */
#include "python/binding.h"

#define MAX_SIDE 32768
#define MOST_PARTICLES_A_SAMPLE 64
#define MAX_STEPS (1 << 28)
#define MAX_BATCHES_AT_ONCE (1LL << 32)

bool refuse(const char *what) {
    raise_error("ArgumentError", "%s is out of range", what);
    return false;
}

static bool contains(Rectangle outer, Rectangle inner) {
    return inner.width > 0 && inner.height > 0 && inner.x >= outer.x && inner.y >= outer.y &&
           (int64_t)inner.x + inner.width <= (int64_t)outer.x + outer.width &&
           (int64_t)inner.y + inner.height <= (int64_t)outer.y + outer.height;
}

bool read_recipe(PyObject *array, PyObject *flag, Recipe *recipe, const int32_t **cancel) {
    Records one, flags;
    if (!VIEW(array, "recipe", Recipe, 1, READ, &one) ||
        !view_records(flag, "cancel", NPY_INT32, sizeof(int32_t), 1, READ, &flags))
        return false;
    *recipe = *(const Recipe *)one.data, *cancel = flags.data;
    bool sound = recipe->width <= MAX_SIDE && recipe->height <= MAX_SIDE &&
                 contains((Rectangle){0, 0, recipe->width, recipe->height}, recipe->crop) &&
                 recipe->batch_size > 0 && recipe->batch_size <= MAX_SET_SIZE &&
                 recipe->max_bounces >= 0 && recipe->missing_bounces >= 0 &&
                 recipe->particles_a_sample > 0 &&
                 recipe->particles_a_sample <= MOST_PARTICLES_A_SAMPLE &&
                 recipe->connections >= 0 && recipe->connections <= MOST_PARTICLES_A_SAMPLE;
    const FilterTable *table = &recipe->table;
    sound &= table->side >= 0 && table->side <= MAX_FILTER_SIDE && table->radius >= 0 &&
             table->radius <= MAX_FILTER_RADIUS;
    return sound || refuse("the recipe");
}

/* From the arrays of a `Parts`, or from NULLs. */
static bool view_parts(const Description *d, PyObject *const arrays[3], Parts *parts) {
    Records list, sources, materials;
    if (!arrays[0]) return true;
    if (!VIEW(arrays[0], "parts", Part, ANY_COUNT, READ, &list) ||
        (list.count > MOST_PARTS && !refuse("the count of parts")) ||
        !view_records(arrays[1], "sources", NPY_BOOL, (size_t)unlit_source(d) + 1,
                      (int64_t)list.count, READ, &sources) ||
        !view_records(arrays[2], "materials", NPY_BOOL, (size_t)d->material_count + 1,
                      (int64_t)list.count, READ, &materials))
        return false;
    *parts = (Parts){list.data, sources.data, materials.data, (int32_t)list.count};
    return true;
}

static bool view_sums(PyObject *const arrays[4], Rectangle tile, int32_t layers, Sums *sums) {
    int64_t pixels = (int64_t)tile.width * tile.height;
    int64_t blocks = (int64_t)((tile.width + BLOCK_SIDE - 1) / BLOCK_SIDE) *
                     ((tile.height + BLOCK_SIDE - 1) / BLOCK_SIDE);
    Records samples, squares, groups, marks;
    if (!view_records(arrays[0], "samples", NPY_UINT64, layers * sizeof *sums->samples, pixels,
                      WRITE, &samples) ||
        !view_records(arrays[1], "squares", NPY_UINT64, layers * sizeof *sums->squares, pixels,
                      WRITE, &squares) ||
        !view_records(arrays[2], "blocks", NPY_UINT64, layers * sizeof *sums->blocks,
                      blocks * BATCH_GROUPS, WRITE, &groups) ||
        !view_records(arrays[3], "lower_bound", NPY_BOOL, 1, pixels, WRITE, &marks))
        return false;
    *sums = (Sums){tile.width,  tile.height, samples.data, squares.data,
                   groups.data, marks.data,  layers};
    return true;
}

static bool view_emission_guide(const Sampling *sampling, PyObject *const arrays[3],
                                EmissionGuide *guide) {
    Records roots, cells, weights;
    if (!VIEW(arrays[0], "roots", EmissionRoot, ANY_COUNT, READ, &roots) ||
        !VIEW(arrays[1], "cells", EmissionCell, ANY_COUNT, READ, &cells) ||
        !view_records(arrays[2], "weights", NPY_FLOAT64, sizeof(double), (int64_t)cells.count, READ,
                      &weights))
        return false;
    *guide = (EmissionGuide){roots.data, cells.data, weights.data, (int32_t)roots.count,
                             (int32_t)cells.count};
    bool sound = cells.count > 0 && cells.count < (1 << 24);
    for (const EmissionRoot *root = guide->roots; root < guide->roots + roots.count; root++) {
        sound = sound && root->kind >= 0 && root->kind < LIGHT_KIND_COUNT &&
                sampling->lists[root->kind].count > 0 &&
                root->index < sampling->lists[root->kind].count;
    }
    for (size_t i = 0; i < cells.count; i++)
        sound = sound && guide->cells[i].root >= 0 && guide->cells[i].root < guide->root_count;
    return sound || refuse("the guide");
}

/* From the focal points, the photons and nodes of the caustic guide, and perhaps the chains, the
   light guide, and the emission guide of connections. */
static bool view_path_guide(const Sampling *sampling, PyObject *tuple, PathGuide *guide) {
    PyObject *arrays[4] = {NULL}, *lights[2] = {NULL}, *emission[3] = {NULL};
    Records list;
    if (!PyArg_ParseTuple(tuple, "OOO|O(OO)(OOO)", &arrays[0], &arrays[1], &arrays[2], &arrays[3],
                          &lights[0], &lights[1], &emission[0], &emission[1], &emission[2]))
        return false;
    if (!VIEW(arrays[0], "guide", FocalPoint, ANY_COUNT, READ, &list)) return false;
    *guide = (PathGuide){list.data, .count = (int32_t)list.count};
    if (!view_photon_map(arrays[1], arrays[2], &guide->caustics) ||
        !view_chains(arrays[3], &guide->chains) ||
        (lights[0] && !view_light_guide(sampling, lights, &guide->lights)) ||
        (emission[0] && !view_emission_guide(sampling, emission, &guide->connections)))
        return false;
    bool sound = list.count <= MOST_FOCAL_POINTS;
    for (size_t i = 0; sound && i < list.count; i++) {
        guide->probability += guide->points[i].probability;
        sound = guide->points[i].probability > 0 && guide->probability <= 1;
    }
    return sound || refuse("the path guide");
}

static bool view_samples(PyObject *array, TileWork *work) {
    Records samples = {0};
    if (array != Py_None &&
        !view_records(array, "samples", NPY_INT32, sizeof(int32_t),
                      (int64_t)work->tile.width * work->tile.height, READ, &samples))
        return false;
    work->samples = samples.data;
    for (size_t i = 0; i < samples.count; i++) {
        if (work->samples[i] < 1 || work->samples[i] > MAX_SET_SIZE)
            return refuse("a pixel's count of samples");
    }
    return true;
}

PyObject *scene_render_tile(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    PyObject *given = NULL, *guide = NULL, *samples = NULL, *splats = NULL, *sums[4] = {NULL},
             *parts[3] = {NULL}, *flag = NULL;
    Rectangle tile;
    unsigned long long first_batch = 0;
    long long count = 0;
    Recipe recipe;
    const int32_t *cancel = NULL;
    if (!PyArg_ParseTuple(args, "OO!O(iiii)KLO(OOOO)O|(OOO)", &given, &PyTuple_Type, &guide,
                          &samples, &tile.x, &tile.y, &tile.width, &tile.height, &first_batch,
                          &count, &splats, &sums[0], &sums[1], &sums[2], &sums[3], &flag, &parts[0],
                          &parts[1], &parts[2]) ||
        !read_recipe(given, flag, &recipe, &cancel))
        return NULL;
    if ((!contains(recipe.crop, tile) || count < 0 || count > MAX_BATCHES_AT_ONCE) &&
        !refuse("the tile"))
        return NULL;
    TileWork work = {.tile = tile, .first_batch = first_batch, .batch_count = count};
    Records tallies = {0};
    if (!view_parts(&self->scene.description, parts, &work.parts)) return NULL;
    int32_t layers = layer_count(&work.parts);
    int64_t needed = count * recipe.crop.width * recipe.crop.height * layers;
    if (!view_sums(sums, tile, layers, &work.sums) ||
        !view_path_guide(&self->sampling, guide, &work.guide) || !view_samples(samples, &work) ||
        (splats != Py_None && !VIEW(splats, "splats", Tally, needed, READ, &tallies)))
        return NULL;
    work.splats = tallies.data;
    Outcome outcome;
    RUN_KERNEL(self,
               outcome =
                   recipe.estimator == ESTIMATOR_SIMPLE
                       ? self->kernels->render_simple_tile(&self->scene, &recipe, &work, cancel)
                       : self->kernels->render_tile(&self->sampling, &recipe, &work, cancel));
    return result_of(outcome);
}

PyObject *scene_train_paths(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    PyObject *given = NULL, *guide = NULL, *targets[2] = {NULL}, *flag = NULL;
    unsigned long long round = 0;
    Recipe recipe;
    const int32_t *cancel = NULL;
    PathTraining training = {0};
    Records paths, steps;
    if (!PyArg_ParseTuple(args, "OO!KiiOOO", &given, &PyTuple_Type, &guide, &round,
                          &training.first_pixel, &training.pixel_count, &targets[0], &targets[1],
                          &flag) ||
        !read_recipe(given, flag, &recipe, &cancel) ||
        !view_path_guide(&self->sampling, guide, &training.guide))
        return NULL;
    if ((training.first_pixel < 0 || training.pixel_count < 1 ||
         training.pixel_count > recipe.width * recipe.height - training.first_pixel) &&
        !refuse("the run of pixels"))
        return NULL;
    if (!VIEW(targets[0], "paths", TrainingPath, (int64_t)training.pixel_count * recipe.batch_size,
              WRITE, &paths) ||
        !VIEW(targets[1], "steps", TrainingStep, ANY_COUNT, WRITE, &steps) ||
        ((steps.count < paths.count || steps.count > MAX_STEPS) && !refuse("the room for steps")))
        return NULL;
    training.round = round, training.paths = paths.data;
    training.steps = steps.data, training.capacity = (int32_t)steps.count;
    Outcome outcome;
    RUN_KERNEL(self,
               outcome = self->kernels->train_paths(&self->sampling, &recipe, &training, cancel));
    return outcome.status == STATUS_OK ? PyLong_FromLong(training.step_count) : result_of(outcome);
}

/* Focal points, steps, and a table of floats with a row for each point and a column for each step.
 */
static bool view_table(PyObject *const arrays[3], int access, Records *guide, Records *steps,
                       Records *table) {
    return VIEW(arrays[0], "guide", FocalPoint, ANY_COUNT, READ, guide) &&
           VIEW(arrays[1], "steps", TrainingStep, ANY_COUNT, READ, steps) &&
           ((guide->count <= MAX_STEPS && steps->count <= MAX_STEPS) || refuse("the table")) &&
           view_records(arrays[2], "table", NPY_FLOAT32, sizeof(float),
                        (int64_t)(guide->count * steps->count), access, table);
}

PyObject *scene_weigh_focal_points(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    PyObject *arrays[3] = {NULL};
    Records list, steps, gains;
    if (!PyArg_ParseTuple(args, "OOO", &arrays[0], &arrays[1], &arrays[2]) ||
        !view_table(arrays, WRITE, &list, &steps, &gains))
        return NULL;
    PathGuide guide = {list.data, .count = (int32_t)list.count};
    RUN_KERNEL(self, self->kernels->weigh_focal_points(&guide, steps.data, (int32_t)steps.count,
                                                       gains.data));
    Py_RETURN_NONE;
}

PyObject *scene_gather_focal_points(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    PyObject *arrays[4] = {NULL};
    Records guide, steps, weights, moments;
    if (!PyArg_ParseTuple(args, "OOOO", &arrays[0], &arrays[1], &arrays[2], &arrays[3]) ||
        !view_table(arrays, READ, &guide, &steps, &weights) ||
        !VIEW(arrays[3], "moments", FocalMoments, (int64_t)guide.count, WRITE, &moments))
        return NULL;
    for (size_t i = 0; i < guide.count; i++)
        RUN_KERNEL(self, self->kernels->gather_focal_point((FocalPoint *)guide.data + i, steps.data,
                                                           (int32_t)steps.count,
                                                           (float *)weights.data + i * steps.count,
                                                           (FocalMoments *)moments.data + i));
    Py_RETURN_NONE;
}

bool read_particle_call(const SceneObject *self, PyObject *args, ParticleCall *call) {
    PyObject *given = NULL, *guide[3] = {NULL}, *chains = NULL, *parts[3] = {NULL}, *flag = NULL;
    unsigned long long first_batch = 0;
    long long first = 0, count = 0;
    if (!PyArg_ParseTuple(args, "O(OOO)KLLOO|O(OOO)", &given, &guide[0], &guide[1], &guide[2],
                          &first_batch, &first, &count, &call->target, &flag, &chains, &parts[0],
                          &parts[1], &parts[2]) ||
        !view_chains(chains, &call->work.chains) ||
        !view_parts(&self->scene.description, parts, &call->work.parts) ||
        !read_recipe(given, flag, &call->recipe, &call->cancel) ||
        !view_emission_guide(&self->sampling, guide, &call->work.guide))
        return false;
    call->work.first_batch = first_batch, call->work.first = first, call->work.count = count;
    return (first >= 0 && first <= (1LL << 60) && count >= 1 && count <= (1 << 30)) ||
           refuse("the run of particles");
}

PyObject *scene_splat_particles(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    ParticleCall call = {0};
    Records splats;
    if (!read_particle_call(self, args, &call) ||
        !VIEW(call.target, "splats", Tally, ANY_COUNT, WRITE, &splats))
        return NULL;
    const Recipe *recipe = &call.recipe;
    int64_t last_batch = (call.work.first + call.work.count - 1) / particles_per_batch(recipe);
    int64_t films = (int64_t)splats.count / layer_count(&call.work.parts) /
                    ((int64_t)recipe->crop.width * recipe->crop.height);
    if (last_batch >= films && !refuse("the run of particles")) return NULL;
    Outcome outcome;
    RUN_KERNEL(self, outcome = self->kernels->splat_particles(&self->sampling, recipe, &call.work,
                                                              splats.data, call.cancel));
    return result_of(outcome);
}

PyObject *scene_train_emission(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    ParticleCall call = {0};
    Records particles;
    if (!read_particle_call(self, args, &call) ||
        !VIEW(call.target, "particles", TrainingParticle, call.work.count, WRITE, &particles))
        return NULL;
    Outcome outcome;
    RUN_KERNEL(self, outcome = self->kernels->train_emission(
                         &self->sampling, &call.recipe, &call.work, particles.data, call.cancel));
    return result_of(outcome);
}

PyObject *truth_invert_emission(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *arrays[3] = {NULL};
    Records roots, offsets, uvs;
    if (!PyArg_ParseTuple(args, "OOO", &arrays[0], &arrays[1], &arrays[2]) ||
        !VIEW(arrays[0], "roots", EmissionRoot, ANY_COUNT, READ, &roots) ||
        !view_records(arrays[1], "offsets", NPY_FLOAT64, sizeof(double[3]), (int64_t)roots.count,
                      READ, &offsets) ||
        !view_records(arrays[2], "uvs", NPY_FLOAT64, sizeof(double[2]), (int64_t)roots.count, WRITE,
                      &uvs))
        return NULL;
    for (size_t i = 0; i < roots.count; i++)
        invert_emission((EmissionRoot *)roots.data + i, (double *)offsets.data + 3 * i,
                        (double *)uvs.data + 2 * i);
    Py_RETURN_NONE;
}

static bool can_inspect(const SceneObject *self, int subject, int index) {
    const Description *d = &self->scene.description;
    if (subject == INSPECT_PHASE || subject == INSPECT_SAMPLER) return true;
    if (subject == INSPECT_LIGHT || subject == INSPECT_AUTO_LIGHT)
        return index >= 0 && index < LIGHT_KIND_COUNT && self->sampling.lists[index].count > 0;
    return index >= 0 && index < d->material_count &&
           (self->scene.kinds & (1U << d->materials[index].kind));
}

PyObject *scene_inspect(PyObject *object, PyObject *args) {
    const SceneObject *self = (SceneObject *)object;
    PyObject *asked = NULL, *answered = NULL;
    int subject = 0, index = 0;
    Records questions, answers;
    if (!PyArg_ParseTuple(args, "iiOO", &subject, &index, &asked, &answered) ||
        !VIEW(asked, "questions", Question, ANY_COUNT, READ, &questions) ||
        !VIEW(answered, "answers", Answer, (int64_t)questions.count, WRITE, &answers) ||
        (!can_inspect(self, subject, index) && !refuse("the subject")))
        return NULL;
    RUN_KERNEL(self, self->kernels->inspect(&self->sampling, subject, index, questions.data,
                                            questions.count, answers.data));
    Py_RETURN_NONE;
}
