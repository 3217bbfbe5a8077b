#include "ops/core/compose.h"

#include <math.h>

wf_array wf_ptp(wf_array x, wf_axes axes) {
    return COMPOSED(wf_sub(wf_max(x, axes), wf_min(x, axes)), x);
}

static wf_array average(wf_array x, wf_array weights, wf_axes axes) {
    wf_dtype dtype = float_dtype_of(wf_mul(wf_astype(x, float_dtype_of(x)), weights));
    weights = wf_astype(weights, promote_half_floats(dtype));
    wf_array terms = wf_mul(wf_astype(x, promote_half_floats(dtype)), weights);
    RETURN_IF_FAILED(terms);
    wf_array total = wf_sum(wf_broadcast_to(weights, wf_shape_of(terms)), axes);
    return wf_astype(wf_div(wf_sum(terms, axes), total), dtype);
}

wf_array wf_average(wf_array x, wf_array weights, wf_axes axes) {
    return COMPOSED(average(x, weights, axes), x, weights);
}

// ---- Moments of some elements ----

// The sum of the chosen terms over their count less `correction`.
static wf_array share(wf_array terms, wf_array mask, wf_axes axes, double correction) {
    RETURN_IF_FAILED(terms);
    mask = wf_broadcast_to(mask, wf_shape_of(terms));
    wf_array count = wf_astype(wf_count_nonzero(mask, axes), wf_dtype_of(terms));
    wf_array freedom = wf_sub(count, correction);
    return wf_div(wf_sum(wf_where(mask, terms, 0), axes),
                  wf_where(wf_greater(freedom, 0), freedom, NAN));
}

wf_array wf_mean_where(wf_array x, wf_array mask, wf_axes axes) {
    return COMPOSED(wf_astype(share(as_working_float(x), mask, axes, 0), float_dtype_of(x)), x,
                    mask);
}

static wf_array variance(wf_array x, wf_array mask, wf_axes axes, double correction) {
    wf_axes kept = axes;
    kept.keep_dims = true;
    x = as_working_float(x);
    return share(wf_square(wf_sub(x, share(x, mask, kept, 0))), mask, axes, correction);
}

wf_array wf_var_where(wf_array x, wf_array mask, wf_axes axes, double correction) {
    return COMPOSED(wf_astype(variance(x, mask, axes, correction), float_dtype_of(x)), x, mask);
}

// ---- Leaving NaN out ----

static wf_array is_not_nan(wf_array x) {
    return wf_logical_not(wf_isnan(x));
}

static wf_array nan_as(wf_array x, double value) {
    return wf_dtype_is_float(wf_dtype_of(x)) ? wf_where(wf_isnan(x), value, x) : x;
}

wf_array wf_nansum(wf_array x, wf_axes axes, wf_dtype dtype) {
    return COMPOSED(wf_sum_as(nan_as(x, 0), axes, dtype), x);
}

wf_array wf_nanprod(wf_array x, wf_axes axes, wf_dtype dtype) {
    return COMPOSED(wf_prod_as(nan_as(x, 1), axes, dtype), x);
}

wf_array wf_nancumsum(wf_array x, int axis, wf_dtype dtype) {
    return COMPOSED(wf_cumulative_sum(nan_as(x, 0), axis, dtype, false), x);
}

wf_array wf_nancumprod(wf_array x, int axis, wf_dtype dtype) {
    return COMPOSED(wf_cumulative_prod(nan_as(x, 1), axis, dtype, false), x);
}

static wf_array nan_where_all_are(wf_array x, wf_axes axes, wf_array result) {
    if (!wf_dtype_is_float(wf_dtype_of(x))) return result;
    return wf_where(wf_all(wf_isnan(x), axes), NAN, result);
}

wf_array wf_nanmin(wf_array x, wf_axes axes) {
    return COMPOSED(nan_where_all_are(x, axes, wf_min(nan_as(x, INFINITY), axes)), x);
}

wf_array wf_nanmax(wf_array x, wf_axes axes) {
    return COMPOSED(nan_where_all_are(x, axes, wf_max(nan_as(x, -INFINITY), axes)), x);
}

static wf_array unless_all_are_nan(wf_array x, wf_axes axes, wf_array result) {
    if (wf_failed(result) || !wf_dtype_is_float(wf_dtype_of(x))) return result;
    return unless_any(wf_all(wf_isnan(x), axes), "every element of a slice is NaN", result);
}

wf_array wf_nanargmin(wf_array x, wf_axes axes) {
    return COMPOSED(unless_all_are_nan(x, axes, wf_argmin(nan_as(x, INFINITY), axes)), x);
}

wf_array wf_nanargmax(wf_array x, wf_axes axes) {
    return COMPOSED(unless_all_are_nan(x, axes, wf_argmax(nan_as(x, -INFINITY), axes)), x);
}

wf_array wf_nanmean(wf_array x, wf_axes axes) {
    return COMPOSED(wf_mean_where(x, is_not_nan(x), axes), x);
}

wf_array wf_nanvar(wf_array x, wf_axes axes, double correction) {
    return COMPOSED(wf_var_where(x, is_not_nan(x), axes, correction), x);
}

wf_array wf_nanstd(wf_array x, wf_axes axes, double correction) {
    return COMPOSED(
        wf_astype(wf_sqrt(variance(x, is_not_nan(x), axes, correction)), float_dtype_of(x)), x);
}

// ---- Covariance ----

static wf_array observation_weights(wf_array weights, wf_array x) {
    if (is_absent(weights)) return wf_ones(wf_dtype_of(x), WF_SHAPE(wf_dim(x, 1)));
    if (wf_rank(weights) != 1 || wf_size(weights) != wf_dim(x, 1))
        return wf_error_array(WF_ERROR_SHAPE, "weights must be a vector, with one for each column");
    return unless_any(wf_less(weights, 0), "a weight is negative",
                      wf_astype(weights, wf_dtype_of(x)));
}

static wf_array covariance(wf_array x, double correction, wf_array frequencies, wf_array weights,
                           wf_dtype dtype) {
    if (dtype == WF_NO_DTYPE) dtype = wf_default_float(NULL);
    x = as_working_float(wf_astype(wf_atleast(x, 2), dtype));
    RETURN_IF_FAILED(check_rank(x, 2, "the data"));
    wf_array centred, weighted, freedom;
    if (is_absent(frequencies) && is_absent(weights)) {
        weighted = centred = wf_sub(x, wf_mean(x, WF_KEEP(1)));
        freedom = wf_float(fmax((double)wf_dim(x, 1) - correction, 0));
    } else {
        weights = observation_weights(weights, x);
        wf_array both = wf_mul(observation_weights(frequencies, x), weights);
        weighted = wf_mul(centred = wf_sub(x, average(x, both, WF_KEEP(1))), both);
        wf_array lost = wf_mul(average(weights, both, WF_ALL), correction);
        freedom = wf_maximum(wf_sub(wf_sum(both, WF_ALL), lost), 0);
    }
    return wf_astype(wf_div(wf_matmul(centred, wf_transpose(weighted)), freedom), dtype);
}

wf_array wf_cov(wf_array x, double correction, wf_array frequencies, wf_array weights,
                wf_dtype dtype) {
    return COMPOSED(covariance(x, correction, frequencies, weights, dtype), x,
                    OPTIONAL(frequencies), OPTIONAL(weights));
}

static wf_array correlation(wf_array covariances) {
    wf_array spreads = wf_sqrt(wf_diag(covariances, 0));
    return wf_clip(wf_div(wf_div(covariances, wf_expand_dims(spreads, 1)), spreads), -1, 1);
}

wf_array wf_corrcoef(wf_array x, wf_dtype dtype) {
    return COMPOSED(correlation(covariance(x, 1, wf_none(), wf_none(), dtype)), x);
}
