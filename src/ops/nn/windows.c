#include "ops/nn/windows.h"

#include "base/memory.h"

#include <inttypes.h>

wf_status windows_setting(const struct windows *windows, const char *name, const wf_shape *given,
                          int64_t least, int64_t fallback, int64_t *numbers) {
    if (given->rank != 0 && given->rank != 1 && given->rank != windows->count)
        return error_set(WF_ERROR_VALUE, "the %s has %d numbers, for %d spatial axes", name,
                         given->rank, windows->count);
    for (int i = 0; i < windows->count; i++) {
        numbers[i] = given->rank ? given->dims[given->rank == 1 ? 0 : i] : fallback;
        if (given->rank && (numbers[i] < least || numbers[i] > INT32_MAX))
            return error_set(WF_ERROR_VALUE, "the %s is %" PRId64 ", not from %" PRId64 " to %d",
                             name, numbers[i], least, INT32_MAX);
    }
    return WF_OK;
}

// As TensorFlow does: an odd element of padding goes after.
static void pad_to_same_size(struct window_axis *axis) {
    int64_t last_start = (ceil_div(axis->size, axis->stride) - 1) * axis->stride;
    int64_t total = MAX(last_start - axis->size + window_span(axis), 0);
    axis->before = total / 2;
    axis->after = total - axis->before;
}

wf_status windows_measure(const struct node *x, const wf_shape *taps, bool is_pool,
                          const wf_window_options *options, struct windows *windows) {
    int rank = x->shape.rank;
    *windows = (struct windows){
        rank - 2, options->channels_last ? 1 : 2, options->channels_last ? rank - 1 : 1, {{0}}};
    if (windows->count < 1 || windows->count > MAX_SPATIAL_AXES)
        return error_set(WF_ERROR_SHAPE,
                         "shape %s is not a batch, channels and 1 to %d spatial axes",
                         shape_text(&x->shape).text, MAX_SPATIAL_AXES);
    if (taps->rank == 0) return error_set(WF_ERROR_VALUE, "the window has no size");
    if (options->same && (options->padding.rank || options->padding_after.rank))
        return error_set(WF_ERROR_VALUE, "both a padding and `same` were given");
    int64_t sizes[MAX_SPATIAL_AXES], strides[MAX_SPATIAL_AXES], dilations[MAX_SPATIAL_AXES];
    int64_t before[MAX_SPATIAL_AXES], after[MAX_SPATIAL_AXES];
    TRY(windows_setting(windows, "window", taps, 1, 0, sizes));
    TRY(windows_setting(windows, "stride",
                        is_pool && !options->stride.rank ? taps : &options->stride, 1, 1, strides));
    TRY(windows_setting(windows, "dilation", &options->dilation, 1, 1, dilations));
    TRY(windows_setting(windows, "padding", &options->padding, 0, 0, before));
    TRY(windows_setting(windows, "padding",
                        options->padding_after.rank ? &options->padding_after : &options->padding,
                        0, 0, after));
    for (int i = 0; i < windows->count; i++) {
        windows->axes[i] = (struct window_axis){x->shape.dims[windows->first_axis + i],
                                                sizes[i],
                                                strides[i],
                                                dilations[i],
                                                before[i],
                                                after[i]};
        if (windows->axes[i].size > INT64_MAX / 4 / strides[i])
            return error_set(WF_ERROR_LIMIT, "shape %s is too large for windows",
                             shape_text(&x->shape).text);
        if (options->same) pad_to_same_size(&windows->axes[i]);
    }
    return WF_OK;
}

struct node *windows_of(struct node *x, const struct windows *windows, struct node *fill) {
    int64_t before[WF_MAX_RANK] = {0}, after[WF_MAX_RANK] = {0};
    for (int i = 0; i < windows->count; i++) {
        before[windows->first_axis + i] = windows->axes[i].before;
        after[windows->first_axis + i] = windows->axes[i].after;
    }
    x = expr_pad(x, before, after, fill);
    for (int i = 0; i < windows->count; i++) {
        const struct window_axis *axis = &windows->axes[i];
        x = expr_windows(x, windows->first_axis + i, axis->taps, axis->stride, axis->dilation);
    }
    return x;
}
