/* The module gtlab._mesh_files, which binds csrc/formats. Arrays come in as contiguous buffers and
   go out as bytes. A fault in the file is a ValueError(cause, offset). */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "formats/obj.h"
#include "formats/pbrt.h"
#include "formats/ply.h"
#include "formats/polygons.h"

/* A NumPy array as "y#" gives it. Python 3.10's stable ABI has no Py_buffer. */
typedef struct {
    const void *data;
    Py_ssize_t size;
} Bytes;

/* Frees the buffers, and returns their content as a list of bytes, unless there was an error. */
static PyObject *take_buffers(Buffer *buffers, size_t count, const char *error, Py_ssize_t offset) {
    PyObject *list = error ? NULL : PyList_New((Py_ssize_t)count);
    for (size_t i = 0; i < count; i++) {
        if (list) {
            PyObject *item =
                buffers[i].failed
                    ? PyErr_NoMemory()
                    : PyBytes_FromStringAndSize(buffers[i].data, (Py_ssize_t)buffers[i].size);
            if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
        }
        free(buffers[i].data);
    }
    PyObject *arguments = error ? Py_BuildValue("sn", error, offset) : NULL;
    if (arguments) PyErr_SetObject(PyExc_ValueError, arguments);
    Py_XDECREF(arguments);
    return list;
}

static PyObject *scan_obj(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *content = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(args, "y#", &content, &size)) return NULL;
    Buffer arrays[OBJ_ARRAY_COUNT] = {0};
    Cursor text = {content, content + size};
    PyThreadState *thread = PyEval_SaveThread();
    const char *error = obj_scan(&text, arrays);
    PyEval_RestoreThread(thread);
    return take_buffers(arrays, OBJ_ARRAY_COUNT, error, text.at - content);
}

static PyObject *read_pbrt_numbers(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *content = NULL;
    Py_ssize_t size = 0;
    Py_ssize_t start = 0;
    if (!PyArg_ParseTuple(args, "y#n", &content, &size, &start)) return NULL;
    if (start < 0 || start > size) return PyErr_Format(PyExc_IndexError, "start is out of range");
    Buffer numbers = {0};
    Cursor text = {content + start, content + size};
    PyThreadState *thread = PyEval_SaveThread();
    pbrt_read_numbers(&text, &numbers);
    PyEval_RestoreThread(thread);
    PyObject *list = take_buffers(&numbers, 1, NULL, 0);
    return list ? Py_BuildValue("Nn", list, text.at - content) : NULL;
}

static PyObject *read_ply_element(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *content = NULL;
    const char *types = NULL;
    Py_ssize_t size = 0;
    Py_ssize_t start = 0;
    Py_ssize_t letters = 0;
    int format = 0;
    long long rows = 0;
    if (!PyArg_ParseTuple(args, "y#niLs#", &content, &size, &start, &format, &rows, &types,
                          &letters)) {
        return NULL;
    }
    if (start < 0 || start > size || format < PLY_TEXT || format > PLY_SWAPPED_BYTES) {
        return PyErr_Format(PyExc_IndexError, "start or format is out of range");
    }
    size_t count = (size_t)letters / sizeof(PlyProperty);
    Buffer *columns = calloc((2 * count) + 1, sizeof *columns);
    if (!columns) return PyErr_NoMemory();
    Cursor data = {content + start, content + size};
    PyThreadState *thread = PyEval_SaveThread();
    const char *error = ply_read_element(&data, (PlyFormat)format, rows, (const PlyProperty *)types,
                                         count, columns);
    PyEval_RestoreThread(thread);
    PyObject *list = take_buffers(columns, 2 * count, error, data.at - content);
    free(columns);
    return list ? Py_BuildValue("Nn", list, data.at - content) : NULL;
}

/* How many triangles the polygons make, or -1 if they do not fit their arrays. */
static Py_ssize_t count_triangles(const Polygons *polygons, Py_ssize_t vertices,
                                  Py_ssize_t corners) {
    Py_ssize_t used = 0;
    for (size_t i = 0; i < polygons->count; i++) {
        if (polygons->sizes[i] < 3) return -1;
        used += polygons->sizes[i];
    }
    if (used != corners || corners > INT32_MAX) return -1;
    for (Py_ssize_t i = 0; i < corners; i++) {
        if (polygons->vertex_ids[i] < 0 || polygons->vertex_ids[i] >= vertices) return -1;
    }
    return corners - (2 * (Py_ssize_t)polygons->count);
}

static PyObject *triangulate_polygons(PyObject *Py_UNUSED(module), PyObject *args) {
    Bytes positions, ids, sizes;
    if (!PyArg_ParseTuple(args, "y#y#y#", &positions.data, &positions.size, &ids.data, &ids.size,
                          &sizes.data, &sizes.size)) {
        return NULL;
    }
    const Polygons polygons = {positions.data, ids.data, sizes.data, (size_t)sizes.size / 4};
    Py_ssize_t count = count_triangles(&polygons, positions.size / 24, ids.size / 4);
    PyObject *result = count < 0 ? PyErr_Format(PyExc_IndexError, "the polygons are out of range")
                                 : PyBytes_FromStringAndSize(NULL, 12 * count);
    const char *error = result ? triangulate(&polygons, (int32_t *)PyBytes_AsString(result)) : NULL;
    if (error) {
        Py_CLEAR(result);
        PyErr_SetString(PyExc_ValueError, error);
    }
    return result;
}

static PyObject *number_table_rows(PyObject *Py_UNUSED(module), PyObject *args) {
    Bytes table;
    Py_ssize_t width = 0;
    if (!PyArg_ParseTuple(args, "y#n", &table.data, &table.size, &width)) return NULL;
    Py_ssize_t count = width > 0 ? table.size / 4 / width : 0;
    Buffer out[2] = {0};
    int64_t distinct = -1;
    if (count <= INT32_MAX && buffer_reserve(&out[0], 4 * (size_t)count) &&
        buffer_reserve(&out[1], 4 * (size_t)count)) {
        distinct = number_rows(table.data, (int32_t)count, (size_t)width, (int32_t *)out[0].data,
                               (int32_t *)out[1].data);
    }
    out[0].failed = distinct < 0;
    out[0].size = 4 * (size_t)count;
    out[1].size = 4 * (size_t)distinct;
    return take_buffers(out, 2, NULL, 0);
}

static PyMethodDef METHODS[] = {
    {"scan_obj", scan_obj, METH_VARARGS, "See csrc/formats/obj.h."},
    {"read_pbrt_numbers", read_pbrt_numbers, METH_VARARGS, "See csrc/formats/pbrt.h."},
    {"read_ply_element", read_ply_element, METH_VARARGS, "See csrc/formats/ply.h."},
    {"triangulate", triangulate_polygons, METH_VARARGS, "See csrc/formats/polygons.h."},
    {"number_rows", number_table_rows, METH_VARARGS, "See csrc/formats/polygons.h."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "gtlab._mesh_files",
                             .m_doc = "The inner loops of the OBJ, PLY and pbrt readers.",
                             .m_methods = METHODS};

PyMODINIT_FUNC PyInit__mesh_files(void) {
    return PyModuleDef_Init(&MODULE);
}
