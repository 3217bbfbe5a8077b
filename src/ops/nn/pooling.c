// Pools, as reductions over windows.
#include "base/memory.h"
#include "ops/nn/windows.h"

#include <math.h>

// Pads further, for a last window that starts inside the array or its leading padding.
static void round_up(struct windows *windows) {
    for (int i = 0; i < windows->count; i++) {
        struct window_axis *axis = &windows->axes[i];
        int64_t room = axis->before + axis->size + axis->after - window_span(axis);
        int64_t last_start = room > 0 ? ceil_div(room, axis->stride) * axis->stride : 0;
        if (last_start < axis->before + axis->size && last_start - room < axis->stride)
            axis->after += last_start - room;
    }
}

static uint32_t tap_axes(const struct windows *windows) {
    return ((1U << windows->count) - 1) << (windows->count + 2);
}

static struct node *lowest_like(const struct node *x) {
    return dtype_is_float(x->dtype) ? expr_float(x, -INFINITY)
                                    : expr_int(x, dtype_table[x->dtype].lowest);
}

// How many taps of each window along spatial axis `i` lie from `start` up to `end`.
static struct node *count_taps(const struct node *sums, const struct windows *windows, int i,
                               int64_t start, int64_t end) {
    const struct window_axis *axis = &windows->axes[i];
    int64_t padded = axis->before + axis->size + axis->after;
    if (start == 0 && end == padded) return expr_float(sums, (double)axis->taps);
    int along = windows->first_axis + i, rank = sums->shape.rank;
    struct node *places = expr_cast(expr_iota(sums->device, padded, along, rank),
                                    padded <= INT32_MAX ? WF_INT32 : WF_INT64);
    struct node *counts =
        expr_binary(OP_LOGICAL_AND, expr_with_int(OP_GREATER_EQUAL, places, start),
                    expr_with_int(OP_LESS, places, end));
    return expr_sum(expr_windows(expr_cast(counts, sums->dtype), along, axis->taps, axis->stride,
                                 axis->dilation),
                    1U << rank, false);
}

// `asked` has the padding before it was rounded up, which never counts.
static struct node *average(struct node *x, const struct windows *windows,
                            const struct windows *asked, bool skips_padding) {
    wf_dtype dtype = promote_node_to_float(x);
    struct node *terms =
        expr_cast(windows_of(x, windows, expr_int(x, 0)), promote_half_floats(dtype));
    struct node *sums = expr_sum(terms, tap_axes(windows), false), *count = NULL;
    for (int i = 0; sums && i < windows->count; i++) {
        const struct window_axis *axis = &asked->axes[i];
        struct node *along =
            count_taps(sums, windows, i, skips_padding ? axis->before : 0,
                       axis->before + axis->size + (skips_padding ? 0 : axis->after));
        count = i ? expr_binary(OP_MUL, count, along) : along;
    }
    return expr_cast(expr_binary(OP_DIV, sums, count), dtype);
}

static struct node *pool(struct node *x, const wf_shape *window, const wf_window_options *options,
                         bool averages) {
    static const wf_window_options defaults = {0};
    if (!options) options = &defaults;
    struct windows asked;
    if (!x || windows_measure(x, window, true, options, &asked) != WF_OK) return NULL;
    struct windows windows = asked;
    if (options->rounds_up) round_up(&windows);
    if (averages) return average(x, &windows, &asked, options->skips_padding);
    return expr_reduce(REDUCE_MAX, windows_of(x, &windows, lowest_like(x)), tap_axes(&windows),
                       false);
}

wf_array wf_max_pool(wf_array x, wf_shape window, const wf_window_options *options) {
    struct op op = op_begin("max_pool");
    return op_end(op, pool(op_input(x), &window, options, false));
}

wf_array wf_avg_pool(wf_array x, wf_shape window, const wf_window_options *options) {
    struct op op = op_begin("avg_pool");
    return op_end(op, pool(op_input(x), &window, options, true));
}
