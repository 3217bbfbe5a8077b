// NumPy's modes of padding whose values are computed from the array.
#include "ops/core/compose.h"

// Extends `x` by `width` at its front, by mirroring it through its first element.
static wf_array mirrored(wf_array x, int64_t width, bool repeats_edge, int axis) {
    int64_t size = wf_dim(x, axis), skipped = !repeats_edge;
    if (size == 1) return x;
    wf_array whole = x;
    for (int64_t left = width; left > 0 && !wf_failed(whole);) {
        // Only whole periods are mirrored, so that the result does not depend on the width.
        int64_t period = size - skipped,
                count = MIN(left, (wf_dim(whole, axis) - skipped) / period * period);
        wf_array part = wf_flip(sliced(whole, axis, skipped, skipped + count, 1), WF_AXES(axis));
        wf_array edge = sliced(whole, axis, 0, 1, 1);
        whole = wf_concat(WF_LIST(wf_astype(wf_sub(wf_mul(edge, 2), part), wf_dtype_of(x)), whole),
                          axis);
        left -= count;
    }
    return sliced(whole, axis, 0, width, 1);
}

static wf_array statistic(wf_array x, wf_margin_mode mode, int axis) {
    if (mode == WF_MARGIN_MINIMUM) return wf_min(x, WF_KEEP(axis));
    if (mode == WF_MARGIN_MAXIMUM) return wf_max(x, WF_KEEP(axis));
    wf_array middle = (mode == WF_MARGIN_MEAN ? wf_mean : wf_median)(x, WF_KEEP(axis));
    return wf_dtype_is_integer(wf_dtype_of(x)) ? wf_round(middle) : middle;
}

static wf_array ramp(wf_array x, int64_t width, double end, int axis) {
    wf_array values = wf_linspace_between(end, picked(x, axis, 0), width, false);
    values = wf_moveaxis(values, WF_AXES(0), WF_AXES(axis));
    return wf_dtype_is_integer(wf_dtype_of(x)) ? wf_floor(values) : values;
}

static wf_array front_margin(wf_array x, int64_t width, wf_margin_mode mode, double setting,
                             int axis) {
    RETURN_IF_FAILED(x);
    if ((unsigned)mode > WF_MARGIN_ODD_SYMMETRIC)
        return wf_error_array(WF_ERROR_VALUE, "%d is no mode", (int)mode);
    if (width < 0) return wf_error_array(WF_ERROR_VALUE, "a width is negative");
    wf_shape shape = wf_shape_of(x);
    int64_t size = shape.dims[axis];
    shape.dims[axis] = width;
    if (width == 0) return sliced(x, axis, 0, 0, 1);
    if (size == 0)
        return wf_error_array(WF_ERROR_SHAPE, "axis %d has no elements to pad with", axis);
    if (mode == WF_MARGIN_RAMP)
        return wf_full(ramp(x, width, setting, axis), wf_dtype_of(x), shape);
    if (mode > WF_MARGIN_RAMP)
        return wf_broadcast_to(mirrored(x, width, mode == WF_MARGIN_ODD_SYMMETRIC, axis), shape);
    if (!(setting >= 0)) return wf_error_array(WF_ERROR_VALUE, "the length is negative");
    x = sliced(x, axis, 0, setting < (double)size ? (int64_t)setting : size, 1);
    return wf_full(statistic(x, mode, axis), wf_dtype_of(x), shape);
}

static wf_array margin(wf_array x, int64_t width, bool is_after, wf_margin_mode mode,
                       double setting, int axis) {
    if (axis < 0) return array_of(NULL);
    wf_axes flipped = is_after ? WF_AXES(axis) : WF_AXES();
    return wf_flip(front_margin(wf_flip(x, flipped), width, mode, setting, axis), flipped);
}

wf_array wf_margin(wf_array x, int64_t width, bool is_after, wf_margin_mode mode, double setting,
                   int axis) {
    return COMPOSED(margin(x, width, is_after, mode, setting, axis_of(x, axis)), x);
}
