// Reductions, statistics, searching and products.
#include "binding.h"

static wf_axes reduced_axes(PyObject *axis, PyObject *keep_dims) {
    wf_axes axes = as_axes(axis);
    axes.keep_dims = as_flag(keep_dims);
    return axes;
}

static wf_array sum(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    wf_axes axes = reduced_axes(arg[1], arg[3]);
    return arg[2] == Py_None ? wf_sum(x, axes) : wf_sum_as(x, axes, as_dtype(arg[2], WF_NO_DTYPE));
}

static wf_array prod(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    wf_axes axes = reduced_axes(arg[1], arg[3]);
    return arg[2] == Py_None ? wf_prod(x, axes)
                             : wf_prod_as(x, axes, as_dtype(arg[2], WF_NO_DTYPE));
}

// The array in the float dtype that a mean or variance is to have, if one is named.
static wf_array as_floats(PyObject *object, PyObject *named) {
    wf_array x = as_array(object);
    wf_dtype dtype = as_dtype(named, WF_NO_DTYPE);
    if (dtype == WF_NO_DTYPE) return x;
    if (wf_dtype_is_float(dtype)) return wf_astype(x, dtype);
    return wf_error_array(WF_ERROR_DTYPE, "a mean or variance is a float, not %s",
                          wf_dtype_name(dtype));
}

static wf_array mean(PyObject *const *arg) {
    return wf_mean(as_floats(arg[0], arg[2]), reduced_axes(arg[1], arg[3]));
}

static wf_array spread(wf_array (*operation)(wf_array, wf_axes, double), PyObject *const *arg) {
    double correction = as_double(arg[2]), ddof = as_double(arg[4]);
    if (correction != 0 && ddof != 0 && !PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError, "correction and ddof are one thing: give only one");
    return operation(as_floats(arg[0], arg[5]), reduced_axes(arg[1], arg[3]), correction + ddof);
}

static wf_array var(PyObject *const *arg) {
    return spread(wf_var, arg);
}

static wf_array std(PyObject *const *arg) {
    return spread(wf_std, arg);
}

static wf_array diff(PyObject *const *arg) {
    wf_array x = as_array(arg[0]), parts[3];
    int axis = as_axis(arg[2]);
    size_t count = 0;
    if (arg[3] != Py_None) parts[count++] = as_array(arg[3]);
    parts[count++] = x;
    if (arg[4] != Py_None) parts[count++] = as_array(arg[4]);
    int order = as_axis(arg[1]);
    if (count > 1 && order != 0 && wf_dim(x, axis) >= 0) {
        // A number to put at an end stands for one slice.
        wf_shape slice = wf_shape_of(x);
        slice.dims[axis < 0 ? axis + slice.rank : axis] = 1;
        for (size_t i = 0; i < count; i++)
            if (wf_rank(parts[i]) == 0) parts[i] = wf_broadcast_to(parts[i], slice);
        x = wf_concat(wf_list_of(parts, count), axis);
    }
    return wf_diff(x, order, axis);
}

static wf_array searchsorted(PyObject *const *arg) {
    static const char *const sides[] = {[WF_LEFT] = "left", [WF_RIGHT] = "right", NULL};
    wf_array operands[2];
    as_searched(arg, operands);
    wf_array sorted = operands[0];
    if (arg[3] != Py_None) sorted = wf_take(sorted, as_operand_like(arg[3], sorted), 0);
    return wf_searchsorted(sorted, operands[1], as_choice(arg[2], "side", sides));
}

// ---- Products ----

static wf_array matmul(PyObject *const *arg) {
    return wf_matmul(as_array(arg[0]), as_array(arg[1]));
}

static wf_array dot(PyObject *const *arg) {
    return wf_dot(as_array(arg[0]), as_array(arg[1]));
}

static wf_array vecdot(PyObject *const *arg) {
    return wf_vecdot(as_array(arg[0]), as_array(arg[1]), as_axis(arg[2]));
}

// A count pairs that many last axes of the first array with the first of the second.
static void paired_axes(PyObject *object, wf_axes *first, wf_axes *second) {
    PyObject *pair[2];
    if (PyIndex_Check(object)) {
        int count = as_axis(object);
        if (count < 0 || count > WF_MAX_RANK) {
            PyErr_Format(PyExc_ValueError, "cannot sum over %R axes", object);
            return;
        }
        first->count = second->count = count;
        for (int i = 0; i < count; i++) {
            first->axes[i] = i - count;
            second->axes[i] = i;
        }
        return;
    }
    PyObject *tuple = PySequence_Tuple(object);
    if (tuple && PyArg_UnpackTuple(tuple, "axes", 2, 2, &pair[0], &pair[1])) {
        *first = as_axes(pair[0]);
        *second = as_axes(pair[1]);
    }
    Py_XDECREF(tuple);
}

static wf_array tensordot(PyObject *const *arg) {
    wf_axes first = {0}, second = {0};
    paired_axes(arg[2], &first, &second);
    return wf_tensordot(as_array(arg[0]), as_array(arg[1]), first, second);
}

static wf_array einsum_of_one(wf_array x, PyObject *const *arg) {
    return wf_einsum(as_text(arg[1]), WF_LIST(x));
}

static PyObject *einsum(PyObject *const *arg) {
    // A diagonal or a permutation is a view, as in NumPy.
    if (PyTuple_Size(arg[1]) == 1)
        return array_apply_view((PyObject *[]){PyTuple_GetItem(arg[1], 0), arg[0]}, einsum_of_one,
                                false);
    wf_list operands = as_list(arg[1], as_array);
    wf_array result = wf_einsum(as_text(arg[0]), operands);
    list_free(operands);
    return array_computed(result);
}

#define REDUCTION(name, text) \
    { DOC(#name "(x, /, axis=None, *, keepdims=False)", text), .reduce = wf_##name }

const struct function reduction_functions[] = {
    {DOC("sum(x, /, axis=None, dtype=None, *, keepdims=False)",
         "Sum, at least as accurate as pairwise summation. Narrow integers give 64 bits."),
     .compute = sum},
    {DOC("prod(x, /, axis=None, dtype=None, *, keepdims=False)", "Product."), .compute = prod},
    {DOC("var(x, /, axis=None, *, correction=0.0, keepdims=False, ddof=0, dtype=None)",
         "Variance, dividing by the count less correction."),
     .compute = var},
    {DOC("std(x, /, axis=None, *, correction=0.0, keepdims=False, ddof=0, dtype=None)",
         "The square root of var."),
     .compute = std},
    {DOC("mean(x, /, axis=None, dtype=None, *, keepdims=False)",
         "Mean. Integers give the default float dtype."),
     .compute = mean},
    REDUCTION(min, "The least element, or NaN."),
    REDUCTION(max, "The greatest element, or NaN."),
    REDUCTION(argmin, "The position of the first least element or NaN."),
    REDUCTION(argmax, "The position of the first greatest element or NaN."),
    REDUCTION(all, "Whether no element is zero."),
    REDUCTION(any, "Whether some element is not zero."),
    REDUCTION(count_nonzero, "How many elements are not zero."),
    {DOC("diff(x, /, n=1, axis=-1, prepend=None, append=None)",
         "Differences of neighbours, taken n times."),
     .create = diff},
    {DOC("searchsorted(x1, x2, /, side='left', sorter=None)",
         "Where each element of x2 would go in the ascending vector x1."),
     .compute = searchsorted},
    {DOC("matmul(x1, x2, /)", "The matrix product x1 @ x2."), .compute = matmul},
    {DOC("dot(x1, x2, /)", "NumPy's dot."), .compute = dot},
    {DOC("vecdot(x1, x2, /, *, axis=-1)", "Dot products along an axis."), .compute = vecdot},
    {DOC("tensordot(x1, x2, /, axes=2)", "Sum products over pairs of axes."), .create = tensordot},
    {DOC("einsum(subscripts, /, *operands)", "Einstein summation of one or two operands."),
     .call = einsum},
    {0},
};
