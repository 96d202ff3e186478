/* What the files of the binding share. Only they see Python and NumPy. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL gtlab_numpy_api
#ifndef BINDING_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "kernels/kernels.h"
#include "math/samplers.h"

/* Sets the exception gtlab.errors.`type`, with a message as for PyErr_Format, and returns NULL. */
PyObject *raise_error(const char *type, const char *format, ...);

/* None if all went well; or else NULL, with the exception that tells the user what happened. */
PyObject *result_of(Outcome outcome);

/* An array's memory, borrowed for as long as the caller holds the array. */
typedef struct {
    void *data;
    size_t count; /* Of records. */
} Records;

enum { ANY_COUNT = -1, READ = 0, WRITE = 1 };

/* Views a contiguous, aligned array in native byte order as records of `size` bytes. Its elements
   must be of NumPy's `type`, where NPY_VOID means one structured record each. Returns false with an
   exception set. */
bool view_records(PyObject *array, const char *name, int type, size_t size, int64_t count,
                  int access, Records *records);

#define VIEW(array, name, Type, count, access, records)                                            \
    view_records(array, name, NPY_VOID, sizeof(Type), count, access, records)

/* gtlab._core.Scene. It keeps alive the arrays that its description points into. */
typedef struct {
    PyObject_HEAD
    PyObject *arrays;
    PyObject *owner; /* Of all but its sensor, if it has one. */
    Buffer *buffers;
    const Kernels *kernels;
    Scene scene;
    Sampling sampling;
} SceneObject;

/* Runs `statement` without the GIL, in the kernels' floating-point mode. */
#define RUN_KERNEL(self, statement)                                                                \
    do {                                                                                           \
        PyThreadState *thread_ = PyEval_SaveThread();                                              \
        unsigned mode_ = (self)->kernels->enter();                                                 \
        statement;                                                                                 \
        (self)->kernels->leave(mode_);                                                             \
        PyEval_RestoreThread(thread_);                                                             \
    } while (0)

/* Sets the exception that `what` is out of range, and returns false. */
bool refuse(const char *what);

/* Copies the recipe, and points at the flag that cancels the work. */
bool read_recipe(PyObject *array, PyObject *flag, Recipe *recipe, const int32_t **cancel);

/* The arguments of every method that traces particles. */
typedef struct {
    Recipe recipe;
    ParticleWork work;
    PyObject *target;
    const int32_t *cancel;
} ParticleCall;

bool read_particle_call(const SceneObject *self, PyObject *args, ParticleCall *call);
bool view_photon_map(PyObject *photons, PyObject *nodes, PhotonMap *map);

/* From a `Chains` of gtlab/truth/chains/routes.py, or from NULL. */
bool view_chains(PyObject *tuple, Chains *chains);

PyObject *new_scene_type(void);
PyObject *scene_draw_shadow_map(PyObject *object, PyObject *args);
PyObject *scene_draw_shafts_frame(PyObject *object, PyObject *args);
PyObject *scene_draw_soft_shadows(PyObject *object, PyObject *args);
PyObject *scene_render_tile(PyObject *object, PyObject *args);
PyObject *scene_train_paths(PyObject *object, PyObject *args);
PyObject *scene_weigh_focal_points(PyObject *object, PyObject *args);
PyObject *scene_gather_focal_points(PyObject *object, PyObject *args);
PyObject *scene_sky_tiles(PyObject *object, PyObject *args);
PyObject *scene_adapt_sky(PyObject *object, PyObject *args);
PyObject *scene_probe_sky(PyObject *object, PyObject *args);
bool view_light_guide(const Sampling *sampling, PyObject *const arrays[2], LightGuide *guide);
PyObject *scene_splat_particles(PyObject *object, PyObject *args);
PyObject *scene_train_emission(PyObject *object, PyObject *args);
PyObject *scene_trace_photons(PyObject *object, PyObject *args);
PyObject *scene_gather_photons(PyObject *object, PyObject *args);
PyObject *scene_find_highlights(PyObject *object, PyObject *args);
PyObject *scene_aim_at_photons(PyObject *object, PyObject *args);
PyObject *scene_weigh_routes(PyObject *object, PyObject *args);
PyObject *scene_with_sensor(PyObject *object, PyObject *args);
PyObject *scene_texel_coverage(PyObject *object, PyObject *args);
PyObject *scene_inspect(PyObject *object, PyObject *args);

PyObject *truth_invert_emission(PyObject *module, PyObject *args);
PyObject *truth_build_photon_tree(PyObject *module, PyObject *args);

PyObject *geometry_mesh_parts(PyObject *module, PyObject *args);
PyObject *geometry_label_overlaps(PyObject *module, PyObject *args);

PyObject *film_add_words(PyObject *module, PyObject *args);
PyObject *film_moments(PyObject *module, PyObject *args);

PyObject *margins_light_balls(PyObject *module, PyObject *args);
PyObject *margins_sees_one_face(PyObject *module, PyObject *args);

PyObject *shadows_denoise(PyObject *module, PyObject *args);
PyObject *sun_split_sky(PyObject *module, PyObject *args);
PyObject *sun_refine_clusters(PyObject *module, PyObject *args);

/* New references: the NumPy dtype of each record by name, the core's whole and real constants by
   name, and each kind of material's parameters by name. */
PyObject *describe_records(void);
PyObject *describe_constants(void);
PyObject *describe_reals(void);
PyObject *describe_parameters(void);
