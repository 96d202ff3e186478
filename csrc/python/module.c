/* The module gtlab._core. gtlab/_core.pyi documents it. */
#define BINDING_IMPORTS_NUMPY
#include "python/binding.h"

static PyObject *call_brdf(PyObject *module, PyObject *args) {
    (void)module;
    enum { WIDTH = 6 + MAX_CUSTOM_PARAMETERS };
    PyObject *address = NULL, *given = NULL;
    Records rows;
    if (!PyArg_ParseTuple(args, "O!O", &PyLong_Type, &address, &given) ||
        !view_records(given, "arguments", NPY_FLOAT32, WIDTH * sizeof(float), ANY_COUNT, READ,
                      &rows))
        return NULL;
    BrdfFunction *function = (BrdfFunction *)PyLong_AsVoidPtr(address);
    if (!function)
        return PyErr_Occurred() ? NULL
                                : raise_error("ArgumentError", "the function is a null pointer");
    npy_intp shape[2] = {(npy_intp)rows.count, 3};
    PyObject *values = PyArray_ZEROS(2, shape, NPY_FLOAT32, 0);
    for (size_t i = 0; values && i < rows.count; i++) {
        const float *row = (const float *)rows.data + i * WIDTH;
        function(row, row + 3, row + 6, (float *)PyArray_DATA((PyArrayObject *)values) + 3 * i);
    }
    return values;
}

static PyObject *instruction_sets(void) {
    const Kernels *usable[MAX_INSTRUCTION_SETS];
    int count = usable_kernels(usable);
    PyObject *names = PyTuple_New(count);
    for (int i = 0; names && i < count; i++) {
        PyObject *name = PyUnicode_FromString(usable[i]->name);
        PyTuple_SetItem(names, i, name);
        if (!name) Py_CLEAR(names);
    }
    return names;
}

/* Takes over the reference to `value`, which may be NULL after an error. */
static bool add_value(PyObject *module, const char *name, PyObject *value) {
    bool added = PyModule_AddObjectRef(module, name, value) == 0;
    Py_XDECREF(value);
    return added;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {
        {"add_words", film_add_words, METH_VARARGS, NULL},
        {"moments", film_moments, METH_VARARGS, NULL},
        {"invert_emission", truth_invert_emission, METH_VARARGS, NULL},
        {"build_photon_tree", truth_build_photon_tree, METH_VARARGS, NULL},
        {"mesh_parts", geometry_mesh_parts, METH_VARARGS, NULL},
        {"label_overlaps", geometry_label_overlaps, METH_VARARGS, NULL},
        {"call_brdf", call_brdf, METH_VARARGS, NULL},
        {"light_balls", margins_light_balls, METH_VARARGS, NULL},
        {"sees_one_face", margins_sees_one_face, METH_VARARGS, NULL},
        {"denoise_shadows", shadows_denoise, METH_VARARGS, NULL},
        {"split_sky", sun_split_sky, METH_VARARGS, NULL},
        {"refine_clusters", sun_refine_clusters, METH_VARARGS, NULL},
        {NULL, NULL, 0, NULL},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gtlab._core", .m_size = -1,
                                     .m_methods = functions};
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module && !(add_value(module, "Scene", new_scene_type()) &&
                    add_value(module, "DTYPES", describe_records()) &&
                    add_value(module, "CONSTANTS", describe_constants()) &&
                    add_value(module, "REALS", describe_reals()) &&
                    add_value(module, "PARAMETERS", describe_parameters()) &&
                    add_value(module, "INSTRUCTION_SETS", instruction_sets()) &&
                    add_value(module, "EMBREE_VERSION", PyUnicode_FromString(RTC_VERSION_STRING))))
        Py_CLEAR(module);
    return module;
}
