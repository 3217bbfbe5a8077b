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

// The margins are written into the padded array, which is therefore stored only once.
static wf_array padded(wf_array x, wf_shape before, wf_shape after, wf_margin_mode mode,
                       const double *settings) {
    int rank = wf_rank(x);
    if (before.rank != rank || after.rank != rank || !settings)
        return wf_error_array(WF_ERROR_VALUE, "each of %d axes needs its widths and settings",
                              rank);
    wf_array result = wf_pad(x, before, after, WF_PAD_CONSTANT, 0);
    RETURN_IF_FAILED(result);
    wf_shape shape = wf_shape_of(result);
    for (int axis = 0; axis < rank; axis++) {
        struct layout lines;
        layout_dense(&lines, &shape);
        for (int later = axis + 1; later < rank; later++)
            layout_slice(&lines, later, before.dims[later], wf_dim(x, later), 1);
        struct layout inside = lines;
        layout_slice(&inside, axis, before.dims[axis], wf_dim(x, axis), 1);
        wf_array values = wf_none();
        for (int is_after = 0; is_after < 2; is_after++) {
            int64_t width = (is_after ? after : before).dims[axis];
            struct layout region = lines;
            layout_slice(&region, axis, is_after ? shape.dims[axis] - width : 0, width, 1);
            wf_array source = axis ? array_of(op_hold(node_view(op_input(result), &inside))) : x;
            double setting = *settings++;
            bool is_same = is_after && mode < WF_MARGIN_RAMP && before.dims[axis] > 0 &&
                           setting >= (double)wf_dim(x, axis) && setting == settings[-2];
            values = is_same ? sliced(values, axis, 0, 1, 1)
                             : margin(source, width, is_after, mode, setting, axis);
            RETURN_IF_FAILED(
                result = array_of(expr_update(op_input(result), &region, op_input(values))));
        }
    }
    return result;
}

wf_array wf_pad_with_margins(wf_array x, wf_shape before, wf_shape after, wf_margin_mode mode,
                             const double *settings) {
    return COMPOSED(padded(x, before, after, mode, settings), x);
}
