// Statistics. weft/_statistics.py sorts the arguments of those whose names are private.
#include "binding.h"

static wf_array nancumsum(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[1], &axis);
    return wf_nancumsum(x, axis, as_dtype(arg[2], WF_NO_DTYPE));
}

static wf_array nancumprod(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[1], &axis);
    return wf_nancumprod(x, axis, as_dtype(arg[2], WF_NO_DTYPE));
}

static wf_array average(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    return wf_average(x, as_operand_like(arg[1], x), as_reduced_axes(arg[2], arg[3]));
}

static wf_array cov(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    wf_array frequencies = as_optional_like(arg[2], x), weights = as_optional_like(arg[3], x);
    double correction = as_double(arg[1]);
    wf_dtype dtype = as_dtype(arg[4], WF_NO_DTYPE);
    return WITHOUT_GIL(wf_cov(x, correction, frequencies, weights, dtype));
}

static wf_array corrcoef(PyObject *const *arg) {
    return wf_corrcoef(as_array(arg[0]), as_dtype(arg[1], WF_NO_DTYPE));
}

static wf_array quantile(PyObject *const *arg) {
    static const char *const methods[] = {
        [WF_QUANTILE_LINEAR] = "linear",
        [WF_QUANTILE_LOWER] = "lower",
        [WF_QUANTILE_HIGHER] = "higher",
        [WF_QUANTILE_NEAREST] = "nearest",
        [WF_QUANTILE_MIDPOINT] = "midpoint",
        [WF_QUANTILE_INVERTED_CDF] = "inverted_cdf",
        [WF_QUANTILE_AVERAGED_INVERTED_CDF] = "averaged_inverted_cdf",
        [WF_QUANTILE_CLOSEST_OBSERVATION] = "closest_observation",
        [WF_QUANTILE_INTERPOLATED_INVERTED_CDF] = "interpolated_inverted_cdf",
        [WF_QUANTILE_HAZEN] = "hazen",
        [WF_QUANTILE_WEIBULL] = "weibull",
        [WF_QUANTILE_MEDIAN_UNBIASED] = "median_unbiased",
        [WF_QUANTILE_NORMAL_UNBIASED] = "normal_unbiased",
        NULL};
    Py_buffer fractions;
    if (PyObject_GetBuffer(arg[1], &fractions, PyBUF_SIMPLE) < 0) return wf_none();
    wf_array result = (as_flag(arg[5]) ? wf_nanquantile : wf_quantile)(
        as_array(arg[0]), fractions.buf, (size_t)fractions.len / sizeof(double),
        as_reduced_axes(arg[2], arg[3]), as_choice(arg[4], "method", methods),
        as_dtype(arg[6], WF_NO_DTYPE));
    PyBuffer_Release(&fractions);
    return result;
}

static wf_array digitize(PyObject *const *arg) {
    wf_array operands[2];
    as_searched(arg, operands);
    bool right = as_flag(arg[2]);
    return WITHOUT_GIL(wf_digitize(operands[0], operands[1], right));
}

static wf_array histogramdd(PyObject *const *arg) {
    wf_list coordinates = as_list(arg[0], as_array), edges = as_list(arg[1], as_array);
    wf_array weights = as_optional(arg[2]);
    wf_array counts = WITHOUT_GIL(wf_histogramdd(coordinates, edges, weights));
    list_free(coordinates);
    list_free(edges);
    return counts;
}

static wf_array density(PyObject *const *arg) {
    wf_list edges = as_list(arg[1], as_array);
    wf_array result = wf_histogram_density(as_array(arg[0]), edges);
    list_free(edges);
    return result;
}

#define MEDIAN "(x, /, axis=None, out=None, overwrite_input=False, keepdims=False)"

const struct function statistics_functions[] = {
    REDUCTION(ptp, "The greatest element less the least."),
    {DOC("median" MEDIAN, "The middle element, or the mean of the two. NaN wins."),
     .reduce = wf_median},
    {DOC("nanmedian" MEDIAN, "The median of the elements that are not NaN."),
     .reduce = wf_nanmedian},
    {DOC("nancumsum(x, /, axis=None, dtype=None, out=None)", "Running sums, with 0 for NaN."),
     .create = nancumsum},
    {DOC("nancumprod(x, /, axis=None, dtype=None, out=None)", "Running products, with 1 for NaN."),
     .create = nancumprod},
    {DOC("nanargmin" REDUCING, "The position of nanmin. Waits, to raise if all are NaN."),
     .reduce = wf_nanargmin, .waits = true},
    {DOC("nanargmax" REDUCING, "The position of nanmax. Waits, to raise if all are NaN."),
     .reduce = wf_nanargmax, .waits = true},
    {DOC("digitize(x, bins, right=False)",
         "The bin of each element, between rising or falling edges. Waits."),
     .compute = digitize},
    {DOC("_average(x, weights, axis, keepdims, /)", "See weft.average."), .compute = average},
    {DOC("_cov(x, correction, fweights, aweights, dtype, /)", "See weft.cov."), .create = cov},
    {DOC("_corrcoef(x, dtype, /)", "See weft.corrcoef."), .create = corrcoef},
    {DOC("_quantile(x, buffer, axis, keepdims, method, skips_nan, dtype, /)", "See weft.quantile."),
     .create = quantile},
    {DOC("_histogramdd(arrays, all_edges, weights, /)", "See weft.histogramdd."),
     .create = histogramdd},
    {DOC("_density(x, all_edges, /)", "Counts as densities."), .create = density},
    {0},
};
