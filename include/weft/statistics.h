// Statistics beyond those of reduction.h. Integers give the default float, unless it says
// otherwise.
#ifndef WEFT_STATISTICS_H
#define WEFT_STATISTICS_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// The greatest less the least, in the dtype of `x`.
WF_API wf_array wf_ptp(wf_array x, wf_axes axes);

// sum(x * weights) / sum(weights), which broadcast together.
WF_API wf_array wf_average(wf_array x, wf_array weights, wf_axes axes);

// Of the elements where `mask`, which broadcasts to the shape of `x`, is true. NaN if none is.
WF_API wf_array wf_mean_where(wf_array x, wf_array mask, wf_axes axes);
WF_API wf_array wf_var_where(wf_array x, wf_array mask, wf_axes axes, double correction);

// Each row of `x` is a variable, and each column an observation, which counts `frequencies` times
// and has `weights`; either may be wf_none(). WF_NO_DTYPE is the default float.
WF_API wf_array wf_cov(wf_array x, double correction, wf_array frequencies, wf_array weights,
                       wf_dtype dtype);
WF_API wf_array wf_corrcoef(wf_array x, wf_dtype dtype);

// ---- Order statistics ----

// As numpy.quantile names them.
typedef enum wf_quantile_method {
    WF_QUANTILE_LINEAR,
    WF_QUANTILE_LOWER,
    WF_QUANTILE_HIGHER,
    WF_QUANTILE_NEAREST,
    WF_QUANTILE_MIDPOINT,
    WF_QUANTILE_INVERTED_CDF,
    WF_QUANTILE_AVERAGED_INVERTED_CDF,
    WF_QUANTILE_CLOSEST_OBSERVATION,
    WF_QUANTILE_INTERPOLATED_INVERTED_CDF,
    WF_QUANTILE_HAZEN,
    WF_QUANTILE_WEIBULL,
    WF_QUANTILE_MEDIAN_UNBIASED,
    WF_QUANTILE_NORMAL_UNBIASED,
} wf_quantile_method;

// NaN wins. The result of wf_quantile has a first axis for the `count` fractions, each from 0 to 1.
// A method that picks one element keeps the dtype. Others give `dtype`, or for WF_NO_DTYPE that of
// wf_mean.
WF_API wf_array wf_median(wf_array x, wf_axes axes);
WF_API wf_array wf_quantile(wf_array x, const double *fractions, size_t count, wf_axes axes,
                            wf_quantile_method method, wf_dtype dtype);

// ---- Leaving NaN out ----

// In the dtype that wf_sum gives, if `dtype` is WF_NO_DTYPE.
WF_API wf_array wf_nansum(wf_array x, wf_axes axes, wf_dtype dtype);
WF_API wf_array wf_nanprod(wf_array x, wf_axes axes, wf_dtype dtype);
WF_API wf_array wf_nancumsum(wf_array x, int axis, wf_dtype dtype);
WF_API wf_array wf_nancumprod(wf_array x, int axis, wf_dtype dtype);

// Where every element is NaN, so is the result.
WF_API wf_array wf_nanmin(wf_array x, wf_axes axes); // keeps the dtype
WF_API wf_array wf_nanmax(wf_array x, wf_axes axes);
WF_API wf_array wf_nanmean(wf_array x, wf_axes axes);
WF_API wf_array wf_nanvar(wf_array x, wf_axes axes, double correction);
WF_API wf_array wf_nanstd(wf_array x, wf_axes axes, double correction);
WF_API wf_array wf_nanmedian(wf_array x, wf_axes axes);
WF_API wf_array wf_nanquantile(wf_array x, const double *fractions, size_t count, wf_axes axes,
                               wf_quantile_method method, wf_dtype dtype);

// These wait for the device, to fail where every element is NaN.
WF_API wf_array wf_nanargmin(wf_array x, wf_axes axes);
WF_API wf_array wf_nanargmax(wf_array x, wf_axes axes);

// ---- Bins. These wait, to check the edges. ----

// How many of the rising or falling `edges` lie before each element. An element on an edge belongs
// to the bin of greater values, or with `right` to the other.
WF_API wf_array wf_digitize(wf_array x, wf_array edges, bool right);

// Counts in a grid, as the default float. For each axis there is a vector of the points'
// coordinates and one of edges, as wf_histogram_with_edges takes. `weights` may be wf_none().
WF_API wf_array wf_histogramdd(wf_list coordinates, wf_list edges, wf_array weights);

// Counts over their sum and their bins' volumes, with a vector of edges for each axis.
WF_API wf_array wf_histogram_density(wf_array counts, wf_list edges);

WF_END_DECLARATIONS

#endif
