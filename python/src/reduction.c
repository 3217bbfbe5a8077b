// Reductions, statistics, searching and products.
#include "binding.h"

// ---- With `initial` and `where` ----

// `x` with `otherwise` in place of the elements that `where` leaves out.
static wf_array masked(wf_array x, PyObject *where, wf_array otherwise) {
    if (where == Py_True) return x;
    return wf_where(wf_broadcast_to(as_operand_like(where, x), wf_shape_of(x)), x, otherwise);
}

static wf_array starting_from(PyObject *initial, wf_operation operation, wf_array x) {
    if (initial == Py_None) return x;
    return operation(x, wf_astype(as_operand_like(initial, x), wf_dtype_of(x)));
}

static wf_array total(wf_array (*reduce)(wf_array, wf_axes, wf_dtype), wf_operation operation,
                      PyObject *const *arg) {
    wf_array x = masked(as_terms(arg[0]), arg[6], wf_bool(operation == wf_mul));
    return starting_from(arg[5], operation,
                         reduce(x, as_reduced_axes(arg[1], arg[4]), as_dtype(arg[2], WF_NO_DTYPE)));
}

static wf_array extreme(wf_array (*reduce)(wf_array, wf_axes), wf_operation operation,
                        PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    wf_axes axes = as_reduced_axes(arg[1], arg[3]);
    if (arg[4] == Py_None && arg[5] == Py_True) return reduce(x, axes);
    if (arg[4] == Py_None)
        return wf_error_array(WF_ERROR_VALUE, "an extreme with 'where' needs 'initial'");
    wf_array initial = wf_astype(as_operand_like(arg[4], x), wf_dtype_of(x));
    if (wf_size(x) == 0) return wf_where(wf_all(x, axes), initial, initial);
    return operation(reduce(masked(x, arg[5], initial), axes), initial);
}

#define DEFINE_REDUCTION(name, kind, reduce, operation) \
    static wf_array name(PyObject *const *arg) {        \
        return kind(reduce, operation, arg);            \
    }
DEFINE_REDUCTION(sum, total, wf_sum_as, wf_add)
DEFINE_REDUCTION(prod, total, wf_prod_as, wf_mul)
DEFINE_REDUCTION(nansum, total, wf_nansum, wf_add)
DEFINE_REDUCTION(nanprod, total, wf_nanprod, wf_mul)
DEFINE_REDUCTION(least, extreme, wf_min, wf_minimum)
DEFINE_REDUCTION(greatest, extreme, wf_max, wf_maximum)
DEFINE_REDUCTION(nanmin, extreme, wf_nanmin, wf_fmin)
DEFINE_REDUCTION(nanmax, extreme, wf_nanmax, wf_fmax)

static wf_array all(PyObject *const *arg) {
    return wf_all(masked(as_terms(arg[0]), arg[4], wf_bool(true)), as_reduced_axes(arg[1], arg[3]));
}

static wf_array any(PyObject *const *arg) {
    return wf_any(masked(as_terms(arg[0]), arg[4], wf_bool(false)),
                  as_reduced_axes(arg[1], arg[3]));
}

static wf_array count_nonzero(PyObject *const *arg) {
    return wf_count_nonzero(as_terms(arg[0]), as_reduced_axes(arg[1], arg[2]));
}

// ---- Moments ----

enum moment {
    MEAN,
    VARIANCE,
    DEVIATION,
};

// Of (x, axis, dtype, out), then (keepdims, where) or (ddof, keepdims, where, correction).
static wf_array moment(enum moment which, bool skips_nan, PyObject *const *arg) {
    PyObject *const *options = arg + (which == MEAN ? 4 : 5);
    wf_array x = as_terms(arg[0]);
    wf_axes axes = as_reduced_axes(arg[1], options[0]);
    wf_dtype dtype = as_dtype(arg[2], WF_NO_DTYPE);
    double ddof = which == MEAN ? 0 : as_double(arg[4]),
           correction = which == MEAN ? 0 : as_double(options[2]);
    if (correction != 0 && ddof != 0)
        return wf_error_array(WF_ERROR_VALUE, "correction and ddof are one thing: give only one");
    if (dtype != WF_NO_DTYPE) x = wf_astype(x, dtype);
    wf_array result;
    if (options[1] != Py_True) {
        wf_array mask = as_operand_like(options[1], x);
        if (skips_nan) mask = wf_logical_and(mask, wf_equal(x, x));
        result = which == MEAN ? wf_mean_where(x, mask, axes)
                               : wf_var_where(x, mask, axes, ddof + correction);
        if (which == DEVIATION) result = wf_sqrt(result);
    } else if (which == MEAN) {
        result = (skips_nan ? wf_nanmean : wf_mean)(x, axes);
    } else if (which == VARIANCE) {
        result = (skips_nan ? wf_nanvar : wf_var)(x, axes, ddof + correction);
    } else {
        result = (skips_nan ? wf_nanstd : wf_std)(x, axes, ddof + correction);
    }
    return dtype == WF_NO_DTYPE ? result : wf_astype(result, dtype);
}

#define DEFINE_MOMENT(name, which)                    \
    static wf_array name(PyObject *const *arg) {      \
        return moment(which, false, arg);             \
    }                                                 \
    static wf_array nan##name(PyObject *const *arg) { \
        return moment(which, true, arg);              \
    }
DEFINE_MOMENT(mean, MEAN)
DEFINE_MOMENT(var, VARIANCE)
DEFINE_MOMENT(std, DEVIATION)

// ---- Differences and searching ----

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
    if (arg[3] != Py_None) {
        wf_array order = as_indices(arg[3], sorted);
        if (wf_dtype_is_float(wf_dtype_of(order)))
            return wf_error_array(WF_ERROR_DTYPE, "searchsorted: the sorter must hold integers");
        if (wf_size(order) != wf_size(sorted))
            return wf_error_array(WF_ERROR_SHAPE, "searchsorted: the sorter has another length");
        sorted = wf_take(sorted, order, 0);
    }
    return wf_searchsorted(sorted, operands[1], as_choice(arg[2], "side", sides));
}

// ---- Products ----

static wf_array dot(PyObject *const *arg) {
    return wf_dot(as_array(arg[0]), as_array(arg[1]));
}

static wf_array vecdot(PyObject *const *arg) {
    return wf_vecdot(as_array(arg[0]), as_array(arg[1]), as_axis(arg[3]));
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

#define TOTAL "(x, /, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True)"
#define EXTREME "(x, /, axis=None, out=None, keepdims=False, initial=None, where=True)"
#define LOGICAL "(x, /, axis=None, out=None, keepdims=False, *, where=True)"
#define AVERAGE "(x, /, axis=None, dtype=None, out=None, keepdims=False, *, where=True)"
#define SPREAD                                                                        \
    "(x, /, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, " \
    "correction=0.0)"

const struct function reduction_functions[] = {
    {DOC("sum" TOTAL,
         "Sum, at least as accurate as pairwise summation. Narrow integers give 64 bits."),
     .compute = sum},
    {DOC("prod" TOTAL, "Product."), .compute = prod},
    {DOC("mean" AVERAGE, "Mean. Integers give the default float dtype."), .compute = mean},
    {DOC("var" SPREAD, "Variance, dividing by the count less ddof or correction."), .compute = var},
    {DOC("std" SPREAD, "The square root of var."), .compute = std},
    {DOC("nanmean" AVERAGE, "The mean of the elements that are not NaN."), .compute = nanmean},
    {DOC("nanvar" SPREAD, "The variance of the elements that are not NaN."), .compute = nanvar},
    {DOC("nanstd" SPREAD, "The square root of nanvar."), .compute = nanstd},
    {DOC("min" EXTREME, "The least element, or NaN."), .compute = least},
    {DOC("max" EXTREME, "The greatest element, or NaN."), .compute = greatest},
    {DOC("nansum" TOTAL, "The sum, with 0 for NaN."), .compute = nansum},
    {DOC("nanprod" TOTAL, "The product, with 1 for NaN."), .compute = nanprod},
    {DOC("nanmin" EXTREME, "The least element that is not NaN."), .compute = nanmin},
    {DOC("nanmax" EXTREME, "The greatest element that is not NaN."), .compute = nanmax},
    REDUCTION(argmin, "The position of the first least element or NaN."),
    REDUCTION(argmax, "The position of the first greatest element or NaN."),
    {DOC("all" LOGICAL, "Whether no element is zero."), .compute = all},
    {DOC("any" LOGICAL, "Whether some element is not zero."), .compute = any},
    {DOC("count_nonzero(x, /, axis=None, *, keepdims=False)", "How many elements are not zero."),
     .compute = count_nonzero},
    {DOC("diff(x, /, n=1, axis=-1, prepend=None, append=None)",
         "Differences of neighbours, taken n times."),
     .create = diff},
    {DOC("searchsorted(x1, x2, /, side='left', sorter=None)",
         "Where each element of x2 would go in the ascending vector x1."),
     .compute = searchsorted},
    {DOC("matmul(x1, x2, /, out=None, *, casting='same_kind')", "The matrix product x1 @ x2."),
     .of_two = wf_matmul},
    {DOC("dot(x1, x2, /, out=None)",
         "Sums of products over the last axis of x1 and the second to last of x2."),
     .compute = dot},
    {DOC("vecdot(x1, x2, /, out=None, *, axis=-1)", "Dot products along an axis."),
     .compute = vecdot},
    {DOC("tensordot(x1, x2, /, axes=2)", "Sum products over pairs of axes."), .create = tensordot},
    {DOC("_einsum(subscripts, /, *operands)", "See weft.einsum."), .call = einsum},
    {0},
};
