// Convolutions, as products of windows and weights.
#include "base/memory.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/call.h"
#include "ops/nn/windows.h"

#include <inttypes.h>

enum {
    TERM_RANK = 4 + 3 * MAX_SPATIAL_AXES
};

// Where each kind of axis lies among those of the terms. The result's come first, in the order of
// its memory. A transposed convolution has a phase after each position.
struct term_axes {
    int batch, group, output, input;
    int positions, taps; // the first ones
};

static const struct term_axes channels_first = {0, 1, 2, 9, .positions = 3, .taps = 10};
static const struct term_axes channels_last = {0, 7, 8, 12, .positions = 1, .taps = 9};
static const uint32_t SUMMED_AXES = 0xfU << 9;

struct convolution {
    struct node *x, *weight;
    struct windows windows;
    const struct term_axes *axes;
    int64_t groups, outputs; // channels, in all groups
};

static struct layout no_axes(const struct layout *source) {
    struct layout terms = {.shape.rank = TERM_RANK, .offset = source->offset};
    for (int axis = 0; axis < TERM_RANK; axis++) terms.shape.dims[axis] = 1;
    return terms;
}

static void place(struct layout *terms, int to, const struct layout *source, int from) {
    terms->shape.dims[to] = source->shape.dims[from];
    terms->strides[to] = source->strides[from];
}

static void place_channels(const struct convolution *c, struct layout *terms, int to,
                           const struct layout *source, int from) {
    place(terms, to, source, from);
    terms->shape.dims[to] /= c->groups;
    terms->shape.dims[c->axes->group] = c->groups;
    terms->strides[c->axes->group] = terms->strides[to] * terms->shape.dims[to];
}

static struct node *window_terms(const struct convolution *c, const struct windows *windows) {
    struct layout source;
    struct node *base = node_base(windows_of(c->x, windows, expr_int(c->x, 0)), &source);
    if (!base) return NULL;
    struct layout terms = no_axes(&source);
    place(&terms, c->axes->batch, &source, 0);
    place_channels(c, &terms, c->axes->input, &source, windows->channel_axis);
    for (int i = 0; i < windows->count; i++) {
        place(&terms, c->axes->positions + 2 * i, &source, windows->first_axis + i);
        place(&terms, c->axes->taps + i, &source, windows->count + 2 + i);
    }
    return op_hold(node_view(base, &terms));
}

// The weight's first axis has the channels `grouped`, of all groups.
static struct node *weight_base(const struct convolution *c, int grouped, int other,
                                struct layout *terms) {
    struct layout source;
    struct node *base = node_base(c->weight, &source);
    *terms = no_axes(&source);
    place_channels(c, terms, grouped, &source, 0);
    place(terms, other, &source, c->windows.channel_axis);
    for (int i = 0; i < c->windows.count; i++)
        place(terms, c->axes->taps + i, &source, c->windows.first_axis + i);
    return base;
}

static wf_shape result_shape(const struct convolution *c, const int64_t *sizes) {
    wf_shape shape = c->x->shape;
    shape.dims[c->windows.channel_axis] = c->outputs;
    for (int i = 0; i < c->windows.count; i++) shape.dims[c->windows.first_axis + i] = sizes[i];
    return shape;
}

static struct node *convolve(const struct convolution *c) {
    struct layout terms;
    struct node *base = weight_base(c, c->axes->output, c->axes->input, &terms);
    struct node *sums =
        expr_product(window_terms(c, &c->windows), op_hold(node_view(base, &terms)), SUMMED_AXES);
    if (!sums) return NULL;
    int64_t sizes[MAX_SPATIAL_AXES];
    for (int i = 0; i < c->windows.count; i++)
        sizes[i] = sums->shape.dims[c->axes->positions + 2 * i];
    wf_shape shape = result_shape(c, sizes);
    return expr_reshape(sums, &shape);
}

// ---- Transposed ----

// Tap t takes element i to i * stride + t * dilation. Taps `period` apart reach the same places, so
// each of the first `period`, a phase, starts an ordinary convolution and no zero is multiplied.
// The phases before `taps % period` have one tap more than the others.
struct phases {
    int64_t period, first, count, taps;
};

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b, b = rest;
    }
    return a;
}

static struct phases phases_of(const struct window_axis *axis, bool are_longer) {
    int64_t period = axis->stride / common_divisor(axis->stride, axis->dilation);
    int64_t longer = axis->taps % period;
    return (struct phases){period, are_longer ? 0 : longer, are_longer ? longer : period - longer,
                           axis->taps / period + are_longer};
}

// Writes the results of one set of phases along each axis, chosen by the bits of `choice`.
static struct node *spread_phases(const struct convolution *c, struct node *whole,
                                  uint32_t choice) {
    struct layout terms, dense;
    struct node *base = weight_base(c, c->axes->input, c->axes->output, &terms);
    struct windows windows = c->windows;
    layout_dense(&dense, &whole->shape);
    struct layout region = no_axes(&dense);
    place(&region, c->axes->batch, &dense, 0);
    place_channels(c, &region, c->axes->output, &dense, windows.channel_axis);
    for (int i = 0; i < windows.count; i++) {
        const struct window_axis *axis = &c->windows.axes[i];
        struct phases phases = phases_of(axis, choice >> i & 1);
        if (phases.count == 0 || phases.taps == 0) return whole;
        int position = c->axes->positions + 2 * i, phase = position + 1, tap = c->axes->taps + i;
        int64_t gap = phases.period * axis->dilation / axis->stride,
                reach = (phases.taps - 1) * gap;
        windows.axes[i] = (struct window_axis){axis->size, phases.taps, 1, gap, reach, reach};
        place(&terms, phase, &terms, tap);
        layout_slice(&terms, phase, phases.first, phases.count, 1);
        layout_slice(&terms, tap, (phases.taps - 1) * phases.period, phases.taps, -phases.period);
        place(&region, position, &dense, windows.first_axis + i);
        place(&region, phase, &dense, windows.first_axis + i);
        layout_slice(&region, position, 0, axis->size + reach, axis->stride);
        layout_slice(&region, phase, phases.first * axis->dilation, phases.count, axis->dilation);
    }
    region.shape.rank = __builtin_ctz(SUMMED_AXES);
    return expr_update(
        whole, &region,
        expr_product(window_terms(c, &windows), op_hold(node_view(base, &terms)), SUMMED_AXES));
}

static struct node *convolve_transposed(struct convolution *c, const wf_window_options *options) {
    int64_t extra[MAX_SPATIAL_AXES], sizes[MAX_SPATIAL_AXES], kept[MAX_SPATIAL_AXES];
    if (windows_setting(&c->windows, "output padding", &options->output_padding, 0, 0, extra) !=
        WF_OK)
        return NULL;
    for (int i = 0; i < c->windows.count; i++) {
        struct window_axis *axis = &c->windows.axes[i];
        if (options->same) {
            axis->before = MAX(window_span(axis) - axis->stride, 0) / 2;
            axis->after = window_span(axis) - axis->stride - axis->before;
        }
        int64_t full = (axis->size - 1) * axis->stride + window_span(axis);
        kept[i] = full - axis->before - axis->after + extra[i];
        sizes[i] = MAX(full, axis->before + kept[i]);
        if (axis->size == 0 || kept[i] < 1)
            return op_fail(WF_ERROR_SHAPE, "shape %s leaves no result along spatial axis %d",
                           shape_text(&c->x->shape).text, i);
    }
    wf_shape shape = result_shape(c, sizes);
    struct node *whole = expr_filled(c->x, 0, promote_nodes(c->x, c->weight), &shape);
    for (uint32_t choice = 0; whole && whole->count && choice < 1U << c->windows.count; choice++)
        whole = spread_phases(c, whole, choice);
    for (int i = 0; i < c->windows.count; i++)
        whole = expr_slice(whole, c->windows.first_axis + i, c->windows.axes[i].before, kept[i], 1);
    return whole;
}

// ---- Either ----

static wf_status measure(struct convolution *c, const wf_window_options *options,
                         bool is_transposed) {
    const wf_shape *shape = &c->x->shape, *weight = &c->weight->shape;
    if (weight->rank != shape->rank)
        return error_set(WF_ERROR_SHAPE, "shape %s and weights of shape %s differ in rank",
                         shape_text(shape).text, shape_text(weight).text);
    wf_shape taps = {.rank = MAX(weight->rank - 2, 0)};
    for (int i = 0; i < taps.rank; i++) taps.dims[i] = weight->dims[i + 2 - options->channels_last];
    TRY(windows_measure(c->x, &taps, false, options, &c->windows));
    c->axes = options->channels_last ? &channels_last : &channels_first;
    c->groups = options->groups ? options->groups : 1;
    if (c->groups < 1 || c->groups > INT32_MAX || weight->dims[0] % c->groups != 0)
        return error_set(WF_ERROR_VALUE, "weights of shape %s do not make %" PRId64 " groups",
                         shape_text(weight).text, c->groups);
    int64_t others, channels = shape->dims[c->windows.channel_axis];
    if (__builtin_mul_overflow(weight->dims[c->windows.channel_axis], c->groups, &others) ||
        channels != (is_transposed ? weight->dims[0] : others))
        return error_set(WF_ERROR_SHAPE,
                         "the %" PRId64
                         " channels of shape %s do not fit weights of shape %s in %" PRId64
                         " group%s",
                         channels, shape_text(shape).text, shape_text(weight).text, c->groups,
                         c->groups == 1 ? "" : "s");
    c->outputs = is_transposed ? others : weight->dims[0];
    return WF_OK;
}

static struct node *add_bias(const struct convolution *c, struct node *sums, wf_array given) {
    if (!sums || given.kind == WF_KIND_NONE) return sums;
    struct node *bias = op_input(given);
    if (!bias) return NULL;
    if (!shape_equal(&bias->shape, &(wf_shape){1, {c->outputs}}))
        return op_fail(WF_ERROR_SHAPE, "a bias of shape %s does not fit %" PRId64 " channels",
                       shape_text(&bias->shape).text, c->outputs);
    for (int axis = c->windows.channel_axis + 1; axis < sums->shape.rank; axis++)
        bias = expr_expand_dims(bias, 1);
    return expr_binary(OP_ADD, sums, bias);
}

static struct node *convolution(wf_array x, wf_array weight, wf_array bias,
                                const wf_window_options *options, bool is_transposed) {
    static const wf_window_options defaults = {0};
    if (!options) options = &defaults;
    struct convolution c = {.x = op_input(x)};
    c.weight = c.x ? op_input(weight) : NULL;
    if (!c.weight || measure(&c, options, is_transposed) != WF_OK) return NULL;
    return add_bias(&c, is_transposed ? convolve_transposed(&c, options) : convolve(&c), bias);
}

wf_array wf_conv(wf_array x, wf_array weight, wf_array bias, const wf_window_options *options) {
    struct op op = op_begin("conv");
    return op_end(op, convolution(x, weight, bias, options, false));
}

wf_array wf_conv_transpose(wf_array x, wf_array weight, wf_array bias,
                           const wf_window_options *options) {
    struct op op = op_begin("conv_transpose");
    return op_end(op, convolution(x, weight, bias, options, true));
}
