// Running totals, sorting, sets and histograms.
#include "binding.h"

static wf_array cumsum(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[1], &axis);
    return wf_cumulative_sum(x, axis, as_dtype(arg[2], WF_NO_DTYPE), false);
}

static wf_array cumprod(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[1], &axis);
    return wf_cumulative_prod(x, axis, as_dtype(arg[2], WF_NO_DTYPE), false);
}

// The standard's functions leave the axis out only for a vector.
static wf_array vector_unless_axis(PyObject *const *arg, int *axis) {
    if (arg[1] == Py_None && wf_rank(as_array(arg[0])) > 1)
        PyErr_SetString(PyExc_ValueError, "an array with several axes needs the argument 'axis'");
    return as_flat_unless_axis(arg[0], arg[1], axis);
}

static wf_array cumulative_sum(PyObject *const *arg) {
    int axis;
    wf_array x = vector_unless_axis(arg, &axis);
    return wf_cumulative_sum(x, axis, as_dtype(arg[2], WF_NO_DTYPE), as_flag(arg[3]));
}

static wf_array cumulative_prod(PyObject *const *arg) {
    int axis;
    wf_array x = vector_unless_axis(arg, &axis);
    return wf_cumulative_prod(x, axis, as_dtype(arg[2], WF_NO_DTYPE), as_flag(arg[3]));
}

static wf_array cumulative_min(PyObject *const *arg) {
    int axis;
    wf_array x = vector_unless_axis(arg, &axis);
    return wf_cumulative_min(x, axis);
}

static wf_array cumulative_max(PyObject *const *arg) {
    int axis;
    wf_array x = vector_unless_axis(arg, &axis);
    return wf_cumulative_max(x, axis);
}

// ---- Sorting ----

static wf_order as_order(PyObject *descending) {
    return as_flag(descending) ? WF_DESCENDING : WF_ASCENDING;
}

// One stable sort serves for every kind.
static wf_order as_sort_order(PyObject *kind, PyObject *descending) {
    static const char *const kinds[] = {"stable", "quicksort", "mergesort", "heapsort", NULL};
    if (kind != Py_None) as_choice(kind, "kind", kinds);
    return as_order(descending);
}

static wf_array lexsort(PyObject *const *arg) {
    wf_list keys = as_list(arg[0], as_array);
    wf_array order = wf_lexsort(keys, as_axis(arg[1]));
    list_free(keys);
    return order;
}

static wf_array sort(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[1], &axis);
    return wf_sort(x, axis, as_sort_order(arg[2], arg[3]));
}

static wf_array argsort(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[1], &axis);
    return wf_argsort(wf_rank(x) == 0 ? wf_flatten(x) : x, axis, as_sort_order(arg[2], arg[3]));
}

// One of the named tuples in weft._results.
static PyObject *named(const char *type, const wf_array *values, size_t count) {
    PyObject *tuple = array_tuple(values, count);
    return tuple ? call_python("weft._results", type, "N", tuple) : NULL;
}

static PyObject *topk(PyObject *const *arg) {
    wf_topk_result top =
        wf_topk(as_array(arg[0]), as_int64(arg[1]), as_axis(arg[2]), as_order(arg[3]));
    return named("TopKResult", (wf_array[]){top.values, top.indices}, 2);
}

// ---- Sets ----

static PyObject *nonzero(PyObject *const *arg) {
    wf_array x = as_array(arg[0]), coordinates[WF_MAX_RANK];
    if (!succeeded(wf_check(x))) return NULL;
    size_t rank = (size_t)wf_rank(x);
    if (rank == 0) return PyErr_Format(PyExc_ValueError, "nonzero() needs at least one axis");
    (void)WITHOUT_GIL((wf_nonzero(x, coordinates, rank), 0));
    return array_tuple(coordinates, rank);
}

static wf_unique_result find_unique(wf_unique_result (*operation)(wf_array), PyObject *object) {
    wf_array x = as_array(object);
    return WITHOUT_GIL(operation(x));
}

static PyObject *unique_counts(PyObject *const *arg) {
    wf_unique_result unique = find_unique(wf_unique_counts, arg[0]);
    return named("UniqueCountsResult", (wf_array[]){unique.values, unique.counts}, 2);
}

static PyObject *unique_inverse(PyObject *const *arg) {
    wf_unique_result unique = find_unique(wf_unique_inverse, arg[0]);
    return named("UniqueInverseResult", (wf_array[]){unique.values, unique.inverse_indices}, 2);
}

static PyObject *unique_all(PyObject *const *arg) {
    wf_unique_result unique = find_unique(wf_unique_all, arg[0]);
    wf_array parts[] = {unique.values, unique.indices, unique.inverse_indices, unique.counts};
    return named("UniqueAllResult", parts, 4);
}

// Those that were not asked for are left out.
static PyObject *unique(PyObject *const *arg) {
    wf_array x = as_array(arg[0]), parts[4];
    bool wanted[] = {true, as_flag(arg[1]), as_flag(arg[2]), as_flag(arg[3])};
    int wants = wanted[1] * WF_UNIQUE_INDICES | wanted[2] * WF_UNIQUE_INVERSE |
                wanted[3] * WF_UNIQUE_COUNTS;
    int axis = arg[4] == Py_None ? 0 : as_axis(arg[4]);
    bool by_slices = arg[4] != Py_None && (wf_rank(x) != 1 || wf_dim(x, axis) < 0),
         equal_nan = as_flag(arg[5]);
    wf_unique_result found = WITHOUT_GIL(by_slices   ? wf_unique_slices(x, axis)
                                         : equal_nan ? wf_unique(x, wants)
                                                     : wf_unique_all(x));
    wf_array all[] = {found.values, found.indices, found.inverse_indices, found.counts};
    size_t count = 0;
    for (size_t i = 0; i < 4; i++)
        if (wanted[i]) parts[count++] = all[i];
    return count == 1 ? array_new(parts[0]) : array_tuple(parts, count);
}

static wf_array isin(PyObject *const *arg) {
    wf_array operands[2];
    as_searched(arg, operands);
    wf_array found = wf_isin(operands[0], operands[1]);
    return as_flag(arg[3]) ? wf_logical_not(found) : found;
}

// ---- Scattered sums and histograms ----

static wf_array scatter_add(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    return wf_scatter_add(x, as_operand_like(arg[1], x), as_operand_like(arg[2], x),
                          as_axis(arg[3]));
}

static wf_array bincount(PyObject *const *arg) {
    wf_array x = as_array(arg[0]), weights = as_optional(arg[1]);
    int64_t min_length = as_int64(arg[2]);
    return PyErr_Occurred() ? wf_none() : WITHOUT_GIL(wf_bincount(x, weights, min_length));
}

static bool read_range(PyObject *object, double *range) {
    if (object == Py_None || PyErr_Occurred()) return false;
    return PyArg_Parse(object, "(dd);range is a pair of numbers", &range[0], &range[1]);
}

static PyObject *histogram(PyObject *const *arg) {
    wf_array x = as_array(arg[0]), weights = as_optional(arg[3]), bins = as_operand_like(arg[1], x);
    wf_histogram_result result;
    if (PyErr_Occurred()) return NULL;
    if (wf_rank(bins) > 0) {
        result.counts = WITHOUT_GIL(wf_histogram_with_edges(x, bins, weights));
        result.edges = wf_copy(bins);
    } else {
        double range[2];
        bool has_range = read_range(arg[2], range);
        int64_t count = as_int64(arg[1]);
        if (PyErr_Occurred()) return NULL;
        result = WITHOUT_GIL(wf_histogram(x, count, has_range ? range : NULL, weights));
    }
    return array_tuple((wf_array[]){result.counts, result.edges}, 2);
}

const struct function algorithm_functions[] = {
    {DOC("cumsum(x, /, axis=None, dtype=None, out=None)",
         "Running sums; with no axis, of the flat array."),
     .create = cumsum},
    {DOC("cumprod(x, /, axis=None, dtype=None, out=None)", "Running products, as cumsum."),
     .create = cumprod},
    {DOC("cumulative_sum(x, /, *, axis=None, dtype=None, include_initial=False, out=None)",
         "Running sums."),
     .create = cumulative_sum},
    {DOC("cumulative_prod(x, /, *, axis=None, dtype=None, include_initial=False, out=None)",
         "Running products."),
     .create = cumulative_prod},
    {DOC("cumulative_min(x, /, *, axis=None)", "The least so far."), .create = cumulative_min},
    {DOC("cumulative_max(x, /, *, axis=None)", "The greatest so far."), .create = cumulative_max},
    {DOC("sort(x, /, axis=-1, kind=None, *, descending=False, stable=True)",
         "Always stable; NaN goes last."),
     .create = sort},
    {DOC("argsort(x, /, axis=-1, kind=None, *, descending=False, stable=True)",
         "The indices that sort."),
     .create = argsort},
    {DOC("topk(x, k, /, axis=-1, *, largest=True)", "The k extreme values and their indices."),
     .call = topk},
    {DOC("nonzero(x, /)", "The coordinates of the elements that are not zero. Waits."),
     .call = nonzero},
    {DOC("flatnonzero(x, /)", "Their row-major positions. Waits."), .of_one = wf_flatnonzero,
     .waits = true},
    {DOC("lexsort(keys, axis=-1)",
         "The indices that sort by the last key, then by the one before."),
     .compute = lexsort},
    {DOC("unique(x, /, return_index=False, return_inverse=False, return_counts=False, axis=None, "
         "*, equal_nan=True, sorted=True)",
         "The distinct values or slices, ascending, and what else is asked for. Waits."),
     .call = unique},
    {DOC("union1d(ar1, ar2)", "The distinct values that are in either. Waits."),
     .of_two = wf_union1d, .waits = true},
    {DOC("_intersect1d(ar1, ar2, /)", "See weft.intersect1d."), .of_two = wf_intersect1d,
     .waits = true},
    {DOC("_setdiff1d(ar1, ar2, /)", "See weft.setdiff1d."), .of_two = wf_setdiff1d, .waits = true},
    {DOC("setxor1d(ar1, ar2, assume_unique=False)",
         "The distinct values that are in just one. Waits."),
     .of_two = wf_setxor1d, .waits = true},
    {DOC("unique_values(x, /)", "The distinct values, ascending. Waits."),
     .of_one = wf_unique_values, .waits = true},
    {DOC("unique_counts(x, /)", "Distinct values and counts. Waits."), .call = unique_counts},
    {DOC("unique_inverse(x, /)", "Distinct values, and where each element is among them. Waits."),
     .call = unique_inverse},
    {DOC("unique_all(x, /)", "Distinct values, first positions, inverse and counts. Waits."),
     .call = unique_all},
    {DOC("isin(x1, x2, /, assume_unique=False, invert=False, *, kind=None)",
         "Whether each element of x1 is among those of x2."),
     .create = isin},
    {DOC("scatter_add(x, indices, values, /, axis=0)",
         "A copy of x with values added at indices along the axis, as numpy.add.at does."),
     .create = scatter_add},
    {DOC("bincount(x, /, weights=None, minlength=0)", "How often each integer appears. Waits."),
     .create = bincount},
    {DOC("_histogram(x, bins, range, weights, /)", "See weft.histogram."), .call = histogram},
    {0},
};
