/* Arithmetic on the exact sums. */
#include "python/binding.h"

/* An array of shape (rows, columns, ..., words). */
typedef struct {
    uint64_t *data;
    npy_intp rows, columns, numbers, words; /* `numbers` in each cell. */
} Grid;

static bool view_grid(PyObject *object, const char *name, int access, Grid *grid) {
    Records words;
    if (!view_records(object, name, NPY_UINT64, sizeof(uint64_t), ANY_COUNT, access, &words))
        return false;
    PyArrayObject *array = (PyArrayObject *)object;
    int rank = PyArray_NDIM(array);
    if (rank < 3 || words.count == 0 || PyArray_DIM(array, rank - 1) > 4)
        return raise_error("ArgumentError", "%s is not a grid of sums", name) != NULL;
    *grid = (Grid){words.data, PyArray_DIM(array, 0), PyArray_DIM(array, 1), 0,
                   PyArray_DIM(array, rank - 1)};
    grid->numbers = (npy_intp)words.count / (grid->rows * grid->columns * grid->words);
    return true;
}

PyObject *film_add_words(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *whole = NULL, *part = NULL;
    Py_ssize_t row = 0, column = 0;
    Grid to = {0}, from = {0};
    if (!PyArg_ParseTuple(args, "OOnn", &whole, &part, &row, &column) ||
        !view_grid(whole, "target", WRITE, &to) || !view_grid(part, "source", READ, &from))
        return NULL;
    if (to.numbers != from.numbers || to.words != from.words || row < 0 || column < 0 ||
        row > to.rows - from.rows || column > to.columns - from.columns)
        return raise_error("ArgumentError", "the sums do not fit together");
    npy_intp cell = to.numbers * to.words;
    bool fits = true;
    for (npy_intp y = 0; y < from.rows; y++) {
        fits &= add_numbers(to.data + ((row + y) * to.columns + column) * cell,
                            from.data + y * from.columns * cell,
                            (size_t)(from.columns * from.numbers), (int)to.words);
    }
    return result_of((Outcome){.status = fits ? STATUS_OK : STATUS_OVERFLOW, .sample = -1});
}

PyObject *film_moments(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *first = NULL, *second = NULL;
    unsigned long long batches = 0;
    double unit = 0;
    Grid sums = {0}, squares = {0};
    if (!PyArg_ParseTuple(args, "OOKd", &first, &second, &batches, &unit) ||
        !view_grid(first, "samples", READ, &sums) || !view_grid(second, "squares", READ, &squares))
        return NULL;
    npy_intp shape[3] = {sums.rows, sums.columns, sums.numbers};
    if (sums.words != 2 || squares.words != 3 || squares.rows != shape[0] ||
        squares.columns != shape[1] || squares.numbers != shape[2])
        return raise_error("ArgumentError", "the sums do not fit together");
    PyObject *means = PyArray_SimpleNew(3, shape, NPY_FLOAT64);
    PyObject *errors = means ? PyArray_SimpleNew(3, shape, NPY_FLOAT64) : NULL;
    PyObject *both = NULL;
    if (errors) {
        double *mean = PyArray_DATA((PyArrayObject *)means),
               *error = PyArray_DATA((PyArrayObject *)errors);
        Py_BEGIN_ALLOW_THREADS
        for (npy_intp i = 0; i < shape[0] * shape[1] * shape[2]; i++) {
            moments_of(sums.data + 2 * i, squares.data + 3 * i, batches, &mean[i], &error[i]);
            mean[i] *= unit, error[i] *= unit;
        }
        Py_END_ALLOW_THREADS
        both = PyTuple_Pack(2, means, errors);
    }
    Py_XDECREF(means);
    Py_XDECREF(errors);
    return both;
}
