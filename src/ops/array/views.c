// The rearrangements that only change where elements are found.
#include "base/memory.h"
#include "ops/core/expr.h"

#include <inttypes.h>
#include <weft/manipulation.h>

// ---- Reshaping and broadcasting ----

// Fills in a size of -1, and says whether the shape then has `count` elements.
static bool complete_shape(wf_shape *shape, int64_t count) {
    int open_axis = -1;
    for (int axis = 0; axis < shape->rank && open_axis < 0; axis++)
        if (shape->dims[axis] == -1) shape->dims[open_axis = axis] = 1;
    if (shape_check(shape) != WF_OK) return false;
    int64_t known = shape_count(shape);
    if (open_axis < 0) return known == count;
    if (known == 0 || count % known != 0) return false;
    shape->dims[open_axis] = count / known;
    return true;
}

struct node *expr_reshape(struct node *x, const wf_shape *shape) {
    if (!x) return NULL;
    if (shape->rank < 0 || shape->rank > WF_MAX_RANK) return shape_check(shape), NULL;
    wf_shape complete = *shape;
    if (!complete_shape(&complete, x->count))
        return op_fail(WF_ERROR_SHAPE, "shape %s cannot become %s", shape_text(&x->shape).text,
                       shape_text(shape).text);
    return shape_equal(&x->shape, &complete) ? x : op_hold(node_reshape(x, &complete));
}

struct node *expr_flatten(struct node *x) {
    return x ? expr_reshape(x, &(wf_shape){1, {x->count}}) : NULL;
}

struct node *expr_around_axis(struct node *x, int axis) {
    if (!x || axis < 0) return NULL;
    wf_shape shape = {3, {1, x->shape.dims[axis], -1}};
    for (int before = 0; before < axis; before++) shape.dims[0] *= x->shape.dims[before];
    return expr_reshape(x, &shape);
}

struct node *expr_broadcast(struct node *x, const wf_shape *shape) {
    if (!x || shape_check(shape) != WF_OK) return NULL;
    return shape_equal(&x->shape, shape) ? x : op_hold(node_broadcast(x, shape));
}

wf_array wf_reshape(wf_array x, wf_shape shape) {
    struct op op = op_begin("reshape");
    return op_end_view(op, expr_reshape(op_input(x), &shape), x);
}

wf_array wf_flatten(wf_array x) {
    struct op op = op_begin("flatten");
    return op_end_view(op, expr_flatten(op_input(x)), x);
}

wf_array wf_broadcast_to(wf_array x, wf_shape shape) {
    struct op op = op_begin("broadcast_to");
    return op_end_view(op, expr_broadcast(op_input(x), &shape), x);
}

static wf_status broadcast_together(struct node **nodes, size_t count) {
    wf_shape shape = {0};
    for (size_t i = 0; i < count; i++)
        if (!shape_broadcast(&shape, &nodes[i]->shape))
            return error_set(WF_ERROR_SHAPE, "shapes %s and %s do not broadcast together",
                             shape_text(&shape).text, shape_text(&nodes[i]->shape).text);
    for (size_t i = 0; i < count; i++) nodes[i] = expr_broadcast(nodes[i], &shape);
    return WF_OK;
}

void wf_broadcast_arrays(wf_list arrays, wf_array *results) {
    if (!results) return;
    struct op op = op_begin("broadcast_arrays");
    struct node **nodes;
    wf_status status = op_inputs(arrays, &nodes);
    if (status == WF_OK) status = broadcast_together(nodes, arrays.count);
    op_end_many(op, status, nodes, results, arrays.count);
    mem_free(nodes);
}

// ---- Reordering axes ----

struct node *expr_permute(struct node *x, const int *order) {
    if (!x) return NULL;
    struct layout old;
    struct node *base = node_base(x, &old);
    struct layout layout = old;
    for (int axis = 0; axis < old.shape.rank; axis++) {
        layout.shape.dims[axis] = old.shape.dims[order[axis]];
        layout.strides[axis] = old.strides[order[axis]];
    }
    return op_hold(node_view(base, &layout));
}

// Puts from[i] at to[i], and the other axes in the remaining places in their order.
static struct node *move_axes(struct node *x, const int *from, const int *to, int count) {
    int rank = x->shape.rank, order[WF_MAX_RANK] = {0};
    uint32_t moved = 0, filled = 0;
    for (int i = 0; i < count; i++) {
        int source = (from[i] + rank) % rank, place = (to[i] + rank) % rank;
        order[place] = source;
        moved |= 1U << source;
        filled |= 1U << place;
    }
    for (int place = 0; place < rank; place++) {
        if (filled >> place & 1) continue;
        order[place] = __builtin_ctz(~moved);
        moved |= 1U << order[place];
    }
    return expr_permute(x, order);
}

struct node *expr_move_axis(struct node *x, int from, int to) {
    if (!x || from < 0 || to < 0) return NULL;
    return from == to ? x : move_axes(x, &from, &to, 1);
}

static struct node *swap_axes(struct node *x, int first, int second) {
    if (first < 0 || second < 0) return NULL;
    return move_axes(x, (int[]){first, second}, (int[]){second, first}, 2);
}

static struct node *permute(struct node *x, const wf_axes *axes) {
    if (op_axes(x, axes) == AXES_FAILED) return NULL;
    if (axes->count != x->shape.rank)
        return op_fail(WF_ERROR_AXIS, "shape %s needs a list of %d axes",
                       shape_text(&x->shape).text, x->shape.rank);
    int order[WF_MAX_RANK] = {0};
    for (int i = 0; i < axes->count; i++) order[i] = op_axis(x, axes->axes[i]);
    return expr_permute(x, order);
}

wf_array wf_permute_dims(wf_array x, wf_axes axes) {
    struct op op = op_begin("permute_dims");
    return op_end_view(op, permute(op_input(x), &axes), x);
}

wf_array wf_transpose(wf_array x) {
    struct op op = op_begin("transpose");
    struct node *node = op_input(x);
    int order[WF_MAX_RANK] = {0};
    for (int i = 0; node && i < node->shape.rank; i++) order[i] = node->shape.rank - 1 - i;
    return op_end_view(op, expr_permute(node, order), x);
}

wf_array wf_matrix_transpose(wf_array x) {
    struct op op = op_begin("matrix_transpose");
    struct node *node = op_input(x);
    if (node && node->shape.rank < 2)
        node = op_fail(WF_ERROR_SHAPE, "shape %s is no matrix", shape_text(&node->shape).text);
    return op_end_view(op, swap_axes(node, op_axis(node, -2), op_axis(node, -1)), x);
}

wf_array wf_swapaxes(wf_array x, int first, int second) {
    struct op op = op_begin("swapaxes");
    struct node *node = op_input(x);
    return op_end_view(op, swap_axes(node, op_axis(node, first), op_axis(node, second)), x);
}

static struct node *move_listed_axes(struct node *x, const wf_axes *from, const wf_axes *to) {
    if (op_axes(x, from) == AXES_FAILED || op_axes(x, to) == AXES_FAILED) return NULL;
    if (from->count != to->count || from->count < 0)
        return op_fail(WF_ERROR_VALUE, "source and destination must list as many axes");
    return move_axes(x, from->axes, to->axes, from->count);
}

wf_array wf_moveaxis(wf_array x, wf_axes source, wf_axes destination) {
    struct op op = op_begin("moveaxis");
    return op_end_view(op, move_listed_axes(op_input(x), &source, &destination), x);
}

// ---- Adding and dropping axes ----

struct node *expr_expand_dims(struct node *x, int axis) {
    if (!x || axis < 0) return NULL;
    wf_shape shape = {.rank = x->shape.rank + 1};
    for (int i = 0; i < MIN(shape.rank, WF_MAX_RANK); i++)
        shape.dims[i] = i == axis ? 1 : x->shape.dims[i - (i > axis)];
    return expr_reshape(x, &shape);
}

struct node *expr_squeeze(struct node *x, uint32_t axes) {
    if (!x || axes == AXES_FAILED) return NULL;
    wf_shape shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (!(axes >> axis & 1))
            shape.dims[shape.rank++] = x->shape.dims[axis];
        else if (x->shape.dims[axis] != 1)
            return op_fail(WF_ERROR_SHAPE, "axis %d of shape %s does not have size 1", axis,
                           shape_text(&x->shape).text);
    }
    return expr_reshape(x, &shape);
}

wf_array wf_expand_dims(wf_array x, int axis) {
    struct op op = op_begin("expand_dims");
    struct node *node = op_input(x);
    int place = node ? op_axis_of_rank(node->shape.rank + 1, axis) : -1;
    return op_end_view(op, expr_expand_dims(node, place), x);
}

wf_array wf_squeeze(wf_array x, wf_axes axes) {
    struct op op = op_begin("squeeze");
    struct node *node = op_input(x);
    uint32_t bits = op_axes(node, &axes);
    for (int axis = 0; node && axes.count == WF_EVERY_AXIS && axis < node->shape.rank; axis++)
        if (node->shape.dims[axis] != 1) bits ^= 1U << axis;
    return op_end_view(op, expr_squeeze(node, bits), x);
}

// ---- Parts of axes ----

void layout_slice(struct layout *layout, int axis, int64_t start, int64_t count, int64_t step) {
    if (count > 0) layout->offset += start * layout->strides[axis];
    if (count > 1) layout->strides[axis] *= step;
    layout->shape.dims[axis] = count;
}

struct node *expr_slice(struct node *x, int axis, int64_t start, int64_t count, int64_t step) {
    if (!x || axis < 0) return NULL;
    struct layout layout;
    struct node *base = node_base(x, &layout);
    layout_slice(&layout, axis, start, count, step);
    return op_hold(node_view(base, &layout));
}

struct node *expr_flip(struct node *x, uint32_t axes) {
    if (!x || axes == AXES_FAILED) return NULL;
    struct layout layout;
    struct node *base = node_base(x, &layout);
    for (int axis = 0; axis < x->shape.rank; axis++)
        if (axes >> axis & 1)
            layout_slice(&layout, axis, x->shape.dims[axis] - 1, x->shape.dims[axis], -1);
    return op_hold(node_view(base, &layout));
}

wf_array wf_flip(wf_array x, wf_axes axes) {
    struct op op = op_begin("flip");
    struct node *node = op_input(x);
    return op_end_view(op, expr_flip(node, op_axes(node, &axes)), x);
}

struct node *expr_windows(struct node *x, int axis, int64_t window, int64_t step,
                          int64_t dilation) {
    if (!x || axis < 0) return NULL;
    if (window < 0 || step < 1 || dilation < 1)
        return op_fail(WF_ERROR_VALUE,
                       "a window's size is negative, or its step or dilation is below 1");
    int64_t size = x->shape.dims[axis], reach = -1; // from a window's first element to its last
    if (window > 0 && (__builtin_mul_overflow(window - 1, dilation, &reach) || reach >= size))
        return op_fail(WF_ERROR_SHAPE, "a window of %" PRId64 " does not fit axis %d of shape %s",
                       window, axis, shape_text(&x->shape).text);
    if (x->shape.rank == WF_MAX_RANK || size == INT64_MAX)
        return op_fail(WF_ERROR_SHAPE, "shape %s is too large for windows",
                       shape_text(&x->shape).text);
    struct layout layout;
    struct node *base = node_base(x, &layout);
    int last = layout.shape.rank++;
    layout.strides[last] = layout.strides[axis];
    layout_slice(&layout, last, 0, window, dilation);
    layout_slice(&layout, axis, 0, (size - 1 - reach) / step + 1, step);
    return shape_check(&layout.shape) == WF_OK ? op_hold(node_view(base, &layout)) : NULL;
}

static struct node *sliding_windows(struct node *x, const wf_shape *window, const wf_axes *axes) {
    if (!x || shape_check(window) != WF_OK) return NULL;
    bool is_every = axes->count == WF_EVERY_AXIS;
    int count = is_every ? x->shape.rank : axes->count;
    if (count != window->rank)
        return op_fail(WF_ERROR_VALUE, "a window of shape %s does not go with %d axes",
                       shape_text(window).text, count);
    struct node *windows = x;
    for (int i = 0; windows && i < count; i++)
        windows =
            expr_windows(windows, is_every ? i : op_axis(x, axes->axes[i]), window->dims[i], 1, 1);
    return windows;
}

wf_array wf_sliding_window_view(wf_array x, wf_shape window, wf_axes axes) {
    struct op op = op_begin("sliding_window_view");
    return op_end_view(op, sliding_windows(op_input(x), &window, &axes), x);
}

static wf_status unstack(struct node *x, int axis, struct node **parts, size_t count) {
    if (axis < 0) return error_code();
    if ((uint64_t)x->shape.dims[axis] != count)
        return error_set(WF_ERROR_SHAPE, "axis %d of shape %s does not have %zu positions", axis,
                         shape_text(&x->shape).text, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = expr_squeeze(expr_slice(x, axis, (int64_t)i, 1, 1), 1U << axis);
    return WF_OK;
}

void wf_unstack(wf_array x, int axis, wf_array *results, size_t count) {
    if (!results) return;
    struct op op = op_begin("unstack");
    struct node *node = op_input(x);
    struct node **parts = mem_zeroed(count, sizeof(struct node *));
    wf_status status = parts ? unstack(node, op_axis(node, axis), parts, count) : WF_ERROR_MEMORY;
    op_end_many(op, status, parts, results, count);
    mem_free(parts);
}

wf_array wf_contiguous(wf_array x) {
    struct op op = op_begin("contiguous");
    struct node *node = op_input(x), *dense = op_hold(node_dense_source(node));
    return op_end(op, dense ? op_hold(node_reshape(dense, &node->shape)) : NULL);
}
