// The rearrangements that only change where elements are found.
#include "base/memory.h"
#include "ops/core/expr.h"
#include "ops/core/view.h"

#include <inttypes.h>
#include <weft/indexing.h>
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

// `result` has the elements of `x` in their order.
static wf_array end_reshaped(struct op op, struct node *result, wf_array x) {
    if (!result) return op_end(op, NULL);
    struct layout region;
    view_region(x, result, &region);
    if (!result->count) layout_dense(&region, &result->shape);
    bool follows = !result->count || layout_reshape(&region, &result->shape);
    return op_end_view(op, result, x, follows ? &region : NULL);
}

wf_array wf_reshape(wf_array x, wf_shape shape) {
    struct op op = op_begin("reshape");
    return end_reshaped(op, expr_reshape(op_input(x), &shape), x);
}

wf_array wf_flatten(wf_array x) {
    struct op op = op_begin("flatten");
    return end_reshaped(op, expr_flatten(op_input(x)), x);
}

wf_array wf_broadcast_to(wf_array x, wf_shape shape) {
    struct op op = op_begin("broadcast_to");
    return op_end_view(op, expr_broadcast(op_input(x), &shape), x, NULL);
}

static wf_status common_shape(wf_list arrays, wf_shape *shape) {
    TRY(op_check_list(arrays));
    for (size_t i = 0; i < arrays.count; i++) {
        const struct node *node = op_input(arrays.items[i]);
        if (!node) return error_code();
        if (!shape_broadcast(shape, &node->shape))
            return error_set(WF_ERROR_SHAPE, "shapes %s and %s do not broadcast together",
                             shape_text(shape).text, shape_text(&node->shape).text);
    }
    return shape_check(shape);
}

// Ends an operation whose results were made by others inside it.
static void end_with_views(struct op op, wf_status status, wf_array *views, size_t count) {
    for (size_t i = 0; status == WF_OK && i < count; i++)
        if (!op_input(views[i])) status = error_code();
    op_end_many(op, status, NULL, views, status == WF_OK ? 0 : count);
}

void wf_broadcast_arrays(wf_list arrays, wf_array *results) {
    if (!results) return;
    struct op op = op_begin("broadcast_arrays");
    wf_shape shape = {0};
    wf_status status = common_shape(arrays, &shape);
    for (size_t i = 0; status == WF_OK && i < arrays.count; i++) {
        wf_array x = arrays.items[i];
        bool grows = wf_size(x) != shape_count(&shape);
        results[i] = grows ? wf_broadcast_to(x, shape) : wf_reshape(x, shape);
    }
    end_with_views(op, status, results, arrays.count);
}

// ---- Reordering axes ----

static void permute_layout(struct layout *layout, const int *order) {
    const struct layout old = *layout;
    for (int axis = 0; axis < old.shape.rank; axis++) {
        layout->shape.dims[axis] = old.shape.dims[order[axis]];
        layout->strides[axis] = old.strides[order[axis]];
    }
}

struct node *expr_permute(struct node *x, const int *order) {
    if (!x) return NULL;
    struct layout layout;
    struct node *base = node_base(x, &layout);
    permute_layout(&layout, order);
    return op_hold(node_view(base, &layout));
}

// The order that puts from[i] at to[i], and the other axes in the remaining places as they came.
static void order_moving(int rank, const int *from, const int *to, int count, int *order) {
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
}

struct node *expr_move_axis(struct node *x, int from, int to) {
    if (!x || from < 0 || to < 0) return NULL;
    if (from == to) return x;
    int order[WF_MAX_RANK] = {0};
    order_moving(x->shape.rank, &from, &to, 1, order);
    return expr_permute(x, order);
}

// `node` is the value of `x`, or NULL after a failure. The axes are in range.
static wf_array end_moved(struct op op, wf_array x, struct node *node, const int *from,
                          const int *to, int count) {
    if (!node) return op_end(op, NULL);
    int order[WF_MAX_RANK] = {0};
    order_moving(node->shape.rank, from, to, count, order);
    struct layout region;
    view_region(x, node, &region);
    permute_layout(&region, order);
    return op_end_view(op, expr_permute(node, order), x, &region);
}

static wf_array end_swapped(struct op op, wf_array x, struct node *node, int first, int second) {
    if (op_axis(node, first) < 0 || op_axis(node, second) < 0) return op_end(op, NULL);
    return end_moved(op, x, node, (int[]){first, second}, (int[]){second, first}, 2);
}

static const int in_order[WF_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

wf_array wf_permute_dims(wf_array x, wf_axes axes) {
    struct op op = op_begin("permute_dims");
    struct node *node = op_input(x);
    if (op_axes(node, &axes) == AXES_FAILED) return op_end(op, NULL);
    if (axes.count != node->shape.rank)
        node = op_fail(WF_ERROR_AXIS, "shape %s needs a list of %d axes",
                       shape_text(&node->shape).text, node->shape.rank);
    return end_moved(op, x, node, axes.axes, in_order, axes.count);
}

wf_array wf_transpose(wf_array x) {
    struct op op = op_begin("transpose");
    struct node *node = op_input(x);
    int rank = node ? node->shape.rank : 0, reversed[WF_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) reversed[i] = rank - 1 - i;
    return end_moved(op, x, node, reversed, in_order, rank);
}

wf_array wf_matrix_transpose(wf_array x) {
    struct op op = op_begin("matrix_transpose");
    struct node *node = op_input(x);
    if (node && node->shape.rank < 2)
        node = op_fail(WF_ERROR_SHAPE, "shape %s is no matrix", shape_text(&node->shape).text);
    return end_swapped(op, x, node, -2, -1);
}

wf_array wf_swapaxes(wf_array x, int first, int second) {
    struct op op = op_begin("swapaxes");
    return end_swapped(op, x, op_input(x), first, second);
}

wf_array wf_moveaxis(wf_array x, wf_axes source, wf_axes destination) {
    struct op op = op_begin("moveaxis");
    struct node *node = op_input(x);
    if (op_axes(node, &source) == AXES_FAILED || op_axes(node, &destination) == AXES_FAILED)
        return op_end(op, NULL);
    if (source.count != destination.count || source.count < 0)
        node = op_fail(WF_ERROR_VALUE, "source and destination must list as many axes");
    return end_moved(op, x, node, source.axes, destination.axes, source.count);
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
    return end_reshaped(op, expr_expand_dims(node, place), x);
}

wf_array wf_squeeze(wf_array x, wf_axes axes) {
    struct op op = op_begin("squeeze");
    struct node *node = op_input(x);
    uint32_t bits = op_axes(node, &axes);
    for (int axis = 0; node && axes.count == WF_EVERY_AXIS && axis < node->shape.rank; axis++)
        if (node->shape.dims[axis] != 1) bits ^= 1U << axis;
    return end_reshaped(op, expr_squeeze(node, bits), x);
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

static void flip_layout(struct layout *layout, uint32_t axes) {
    for (int axis = 0; axis < layout->shape.rank; axis++)
        if (axes >> axis & 1)
            layout_slice(layout, axis, layout->shape.dims[axis] - 1, layout->shape.dims[axis], -1);
}

struct node *expr_flip(struct node *x, uint32_t axes) {
    if (!x || axes == AXES_FAILED) return NULL;
    struct layout layout;
    struct node *base = node_base(x, &layout);
    flip_layout(&layout, axes);
    return op_hold(node_view(base, &layout));
}

wf_array wf_flip(wf_array x, wf_axes axes) {
    struct op op = op_begin("flip");
    struct node *node = op_input(x);
    uint32_t bits = op_axes(node, &axes);
    if (bits == AXES_FAILED) return op_end(op, NULL);
    struct layout region;
    view_region(x, node, &region);
    flip_layout(&region, bits);
    return op_end_view(op, expr_flip(node, bits), x, &region);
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
    return op_end_view(op, sliding_windows(op_input(x), &window, &axes), x, NULL);
}

static wf_status unstack(wf_array x, int listed_axis, wf_array *parts, size_t count) {
    const struct node *node = op_input(x);
    int axis = op_axis(node, listed_axis);
    if (axis < 0) return error_code();
    if ((uint64_t)node->shape.dims[axis] != count)
        return error_set(WF_ERROR_SHAPE, "axis %d of shape %s does not have %zu positions", axis,
                         shape_text(&node->shape).text, count);
    wf_subscript items[WF_MAX_RANK];
    for (int before = 0; before < axis; before++) items[before] = WF_COLON;
    for (size_t i = 0; i < count; i++) {
        items[axis] = wf_at((int64_t)i);
        parts[i] = wf_index(x, (wf_subscripts){items, (size_t)axis + 1});
    }
    return WF_OK;
}

void wf_unstack(wf_array x, int axis, wf_array *results, size_t count) {
    if (!results) return;
    struct op op = op_begin("unstack");
    end_with_views(op, unstack(x, axis, results, count), results, count);
}

wf_array wf_contiguous(wf_array x) {
    struct op op = op_begin("contiguous");
    struct node *node = op_input(x), *dense = op_hold(node_dense_source(node));
    return op_end(op, dense ? op_hold(node_reshape(dense, &node->shape)) : NULL);
}
