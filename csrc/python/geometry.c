/* The parts of meshes, and overlaps between boxes. */
#include "python/binding.h"

#include "scene/geometry/parts.h"

PyObject *geometry_mesh_parts(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *arrays[3] = {NULL};
    Records vertices, faces, labels;
    if (!PyArg_ParseTuple(args, "OOO", &arrays[0], &arrays[1], &arrays[2]) ||
        !view_records(arrays[0], "vertices", NPY_FLOAT64, sizeof(double[3]), ANY_COUNT, READ,
                      &vertices) ||
        !view_records(arrays[1], "faces", NPY_UINT32, sizeof(uint32_t[3]), ANY_COUNT, READ,
                      &faces) ||
        !view_records(arrays[2], "labels", NPY_UINT32, sizeof(uint32_t), (int64_t)faces.count,
                      WRITE, &labels))
        return NULL;
    bool sound = vertices.count <= INT32_MAX && faces.count <= INT32_MAX;
    for (size_t i = 0; i < 3 * faces.count; i++)
        sound &= ((const uint32_t *)faces.data)[i] < vertices.count;
    if (!sound) return raise_error("ArgumentError", "a face names a vertex that is not there");
    bool *repeated = malloc(faces.count + 1);
    int32_t count = repeated ? label_parts(vertices.data, (int32_t)vertices.count, faces.data,
                                           (int32_t)faces.count, labels.data, repeated)
                             : -1;
    PyObject *parts =
        count < 0 ? PyErr_NoMemory()
                  : PyByteArray_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(MeshPart));
    if (parts)
        measure_parts(vertices.data, faces.data, (int32_t)faces.count, labels.data, repeated,
                      (MeshPart *)PyByteArray_AsString(parts), count);
    free(repeated);
    return parts;
}

PyObject *geometry_label_overlaps(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *arrays[2] = {NULL};
    Records boxes, labels;
    if (!PyArg_ParseTuple(args, "OO", &arrays[0], &arrays[1]) ||
        !view_records(arrays[0], "boxes", NPY_FLOAT32, sizeof(float[6]), ANY_COUNT, READ, &boxes) ||
        !view_records(arrays[1], "labels", NPY_UINT32, sizeof(uint32_t), (int64_t)boxes.count,
                      WRITE, &labels))
        return NULL;
    if (boxes.count > INT32_MAX || !label_overlaps(boxes.data, (int32_t)boxes.count, labels.data))
        return PyErr_NoMemory();
    Py_RETURN_NONE;
}
