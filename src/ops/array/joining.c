// Larger arrays from smaller ones: joining, repeating, rolling and padding.
#include "base/memory.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/expr.h"
#include "ops/core/number.h"

#include <inttypes.h>
#include <weft/manipulation.h>

static struct node *refuse_size(void) {
    return op_fail(WF_ERROR_SHAPE, "the result would have more than 2^63 - 1 elements");
}

// ---- Joining ----

enum {
    MAX_SELECTED_COLUMNS = 8,
    MAX_JOINED_PARTS = 32,
    MAX_COPIED_PARTS = 8, // each count has a kernel of its own
    MAX_ELEMENTS_OF_SMALL_PART = 1 << 15,
};

// Parts of one shape can be computed by the same threads, which then share their work. Mere copies
// of large arrays are better off with a kernel each, and so are narrow elements in odd rows.
static bool should_interleave(struct node *const *parts, size_t count, int axis) {
    const struct node *first = parts[0];
    if (count > MAX_JOINED_PARTS || first->count == 0 || first->shape.rank == WF_MAX_RANK)
        return false;
    bool computes = false;
    for (size_t i = 0; i < count; i++) {
        struct layout layout;
        if (parts[i]->shape.dims[axis] != first->shape.dims[axis]) return false;
        computes |= node_is_fusable(node_base(parts[i], &layout));
    }
    bool packs = dtype_size(first->dtype) >= 4 || first->shape.dims[first->shape.rank - 1] % 4 == 0;
    if (first->count > MAX_ELEMENTS_OF_SMALL_PART) return computes && packs;
    return computes || count <= MAX_COPIED_PARTS;
}

static struct node *interleave(struct node *const *parts, size_t count, int axis,
                               const wf_shape *shape) {
    struct node *result = expr_expand_dims(parts[0], axis);
    if (!result) return NULL;
    wf_shape stacked = result->shape;
    stacked.dims[axis] = (int64_t)count;
    for (size_t i = 1; i < count; i++)
        result =
            op_hold(node_switch(result, expr_expand_dims(parts[i], axis), &stacked, axis, (int)i));
    return expr_reshape(result, shape);
}

// Writing a few columns one at a time would pass over all of the result's memory for each.
// Choosing among them fuses instead.
static struct node *select_columns(struct node *const *parts, size_t count, int axis,
                                   int64_t length) {
    struct node *position = expr_iota(parts[0]->device, length, axis, parts[0]->shape.rank);
    struct node *result = NULL;
    int64_t next = 0;
    for (size_t i = 0; i < count; i++) {
        for (int64_t k = 0; k < parts[i]->shape.dims[axis]; k++, next++) {
            struct node *column = expr_slice(parts[i], axis, k, 1, 1);
            result =
                next ? expr_where(expr_with_int(OP_EQUAL, position, next), column, result) : column;
        }
    }
    return result;
}

struct node *expr_concat(struct node *const *parts, size_t count, int axis) {
    for (size_t i = 0; i < count; i++)
        if (!parts[i]) return NULL;
    if (axis < 0) return NULL;
    wf_shape shape = parts[0]->shape;
    int64_t length = 0;
    for (size_t i = 0; i < count; i++) {
        shape.dims[axis] = parts[i]->shape.rank == shape.rank ? parts[i]->shape.dims[axis] : 0;
        if (!shape_equal(&shape, &parts[i]->shape))
            return op_fail(WF_ERROR_SHAPE, "shapes %s and %s differ outside axis %d",
                           shape_text(&parts[0]->shape).text, shape_text(&parts[i]->shape).text,
                           axis);
        if (__builtin_add_overflow(length, shape.dims[axis], &length)) return refuse_size();
    }
    shape.dims[axis] = length;
    if (count == 1) return parts[0];
    if (shape_check(&shape) != WF_OK) return NULL;

    if (axis == shape.rank - 1 && length > 0 && length <= MAX_SELECTED_COLUMNS)
        return select_columns(parts, count, axis, length);
    if (should_interleave(parts, count, axis)) return interleave(parts, count, axis, &shape);

    struct node *result = op_hold(node_blank(parts[0]->device, parts[0]->dtype, &shape));
    struct layout region;
    layout_dense(&region, &shape);
    for (size_t i = 0; result && i < count; i++) {
        region.shape.dims[axis] = parts[i]->shape.dims[axis];
        result = op_hold(node_update(result, &region, parts[i]));
        region.offset += region.shape.dims[axis] * region.strides[axis];
    }
    return result;
}

static struct node *stack(struct node **parts, size_t count, int axis) {
    for (size_t i = 1; i < count; i++)
        if (!shape_equal(&parts[0]->shape, &parts[i]->shape))
            return op_fail(WF_ERROR_SHAPE, "shapes %s and %s differ",
                           shape_text(&parts[0]->shape).text, shape_text(&parts[i]->shape).text);
    int place = op_axis_of_rank(parts[0]->shape.rank + 1, axis);
    for (size_t i = 0; i < count; i++) parts[i] = expr_expand_dims(parts[i], place);
    return expr_concat(parts, count, place);
}

static struct node *join(wf_list arrays, int axis, bool adds_axis) {
    if (!arrays.count || !arrays.items) return op_fail(WF_ERROR_VALUE, "the list has no arrays");
    struct node **parts = mem_zeroed(arrays.count, sizeof(struct node *));
    struct node *result = NULL;
    if (parts && op_inputs_promoted(arrays.items, arrays.count, parts) == WF_OK)
        result = adds_axis ? stack(parts, arrays.count, axis)
                           : expr_concat(parts, arrays.count, op_axis(parts[0], axis));
    mem_free(parts);
    return result;
}

wf_array wf_concat(wf_list arrays, int axis) {
    struct op op = op_begin("concat");
    return op_end(op, join(arrays, axis, false));
}

wf_array wf_stack(wf_list arrays, int axis) {
    struct op op = op_begin("stack");
    return op_end(op, join(arrays, axis, true));
}

// ---- Repeating ----

static wf_status multiply_axis(wf_shape *shape, int axis, int64_t times) {
    if (times < 0) return error_set(WF_ERROR_VALUE, "the count %" PRId64 " is negative", times);
    if (!__builtin_mul_overflow(shape->dims[axis], times, &shape->dims[axis]))
        return shape_check(shape);
    refuse_size();
    return WF_ERROR_SHAPE;
}

// Repeats each position of the axis.
static struct node *repeat_axis(struct node *x, int axis, int64_t times) {
    wf_shape shape = x->shape;
    if (multiply_axis(&shape, axis, times) != WF_OK) return NULL;
    if (shape_count(&shape) == 0) return expr_empty(x, &shape);
    x = expr_expand_dims(expr_around_axis(x, axis), 2);
    if (!x) return NULL;
    wf_shape repeated = x->shape;
    repeated.dims[2] = times;
    return expr_reshape(expr_broadcast(x, &repeated), &shape);
}

// Broadcasts along a new axis in front of each one that is too short, then merges the pairs. One
// round costs one copy, and takes as many axes as the largest rank leaves room for.
static struct node *tile_round(struct node *x, const wf_shape *target) {
    wf_shape single = {1, {1}}, repeated = single, merged = x->shape;
    for (int axis = 0; axis < target->rank; axis++) {
        int64_t size = x->shape.dims[axis];
        if (size != target->dims[axis] && single.rank + 2 <= WF_MAX_RANK) {
            merged.dims[axis] = target->dims[axis];
            single.dims[single.rank] = single.dims[single.rank + 1] = 1;
            repeated.dims[single.rank] = target->dims[axis] / size;
            repeated.rank = single.rank += 2;
        }
        repeated.dims[single.rank - 1] = single.dims[single.rank - 1] *= size;
    }
    return expr_reshape(expr_broadcast(expr_reshape(x, &single), &repeated), &merged);
}

static struct node *tile(struct node *x, const wf_shape *times) {
    if (!x || shape_check(times) != WF_OK) return NULL;
    while (x && x->shape.rank < times->rank) x = expr_expand_dims(x, 0);
    if (!x) return NULL;
    wf_shape shape = x->shape;
    for (int back = 1; back <= times->rank; back++)
        if (multiply_axis(&shape, shape.rank - back, times->dims[times->rank - back]) != WF_OK)
            return NULL;
    if (shape_count(&shape) == 0) return expr_empty(x, &shape);
    while (x && !shape_equal(&x->shape, &shape)) x = tile_round(x, &shape);
    return x;
}

wf_array wf_tile(wf_array x, wf_shape repetitions) {
    struct op op = op_begin("tile");
    return op_end(op, tile(op_input(x), &repetitions));
}

// Position i of the result comes from the first position whose running count passes i.
static struct node *repeat_each(struct node *x, int axis, struct node *counts) {
    struct node *ends = expr_cumsum(counts, 0);
    // A sum of counts that are not negative is negative where it first overflows.
    struct node *least = expr_reduce(REDUCE_MIN, expr_binary(OP_MINIMUM, counts, ends), 1, true);
    struct node *last = expr_slice(ends, 0, counts->count - 1, 1, 1);
    int64_t total;
    if (op_download(expr_where(expr_with_int(OP_LESS, least, 0), least, last), &total) != WF_OK)
        return NULL;
    if (total < 0) return op_fail(WF_ERROR_VALUE, "a count is negative, or their sum too large");
    struct node *places = expr_iota(x->device, total, axis, x->shape.rank);
    struct node *positions[WF_MAX_RANK] = {0};
    positions[axis] = expr_searchsorted(ends, places, true);
    return positions[axis] ? expr_gather_axes(x, positions) : NULL;
}

static struct node *repeat(struct node *x, wf_array repeats, int axis) {
    if (axis < 0) return NULL;
    if (repeats.kind == WF_KIND_INT) return repeat_axis(x, axis, (int64_t)repeats.bits);
    struct node *counts = op_input(repeats);
    if (!counts) return NULL;
    if (dtype_is_float(counts->dtype))
        return op_fail(WF_ERROR_DTYPE, "counts must be integers, not %s",
                       wf_dtype_name(counts->dtype));
    counts = expr_broadcast(expr_cast(counts, WF_INT64), &(wf_shape){1, {x->shape.dims[axis]}});
    if (!counts) return NULL;
    return counts->count ? repeat_each(x, axis, counts) : x;
}

wf_array(wf_repeat)(wf_array x, wf_array repeats, int axis) {
    struct op op = op_begin("repeat");
    struct node *node = op_input(x);
    return op_end(op, repeat(node, repeats, op_axis(node, axis)));
}

// ---- Rolling and padding, as gathers so that they fuse with what follows ----

// `shifts` has one for each axis, from 0 to its size.
static struct node *roll(struct node *x, const int64_t *shifts) {
    if (!x) return NULL;
    struct node *positions[WF_MAX_RANK] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (!shifts[axis]) continue;
        int64_t size = x->shape.dims[axis];
        struct node *places = expr_cast(expr_iota(x->device, size, axis, x->shape.rank),
                                        size <= INT32_MAX ? WF_UINT32 : WF_UINT64);
        // Long shifts stay out of the plan, so that a loop over them has only one.
        struct node *(*with)(enum elementwise_op, struct node *, int64_t) =
            MIN(shifts[axis], size - shifts[axis]) <= MAX_STENCIL_REACH ? expr_with_size
                                                                        : expr_with_int;
        // Of the two, the one that is out of range has wrapped or is larger.
        positions[axis] = expr_binary(OP_MINIMUM, with(OP_SUB, places, shifts[axis]),
                                      with(OP_ADD, places, size - shifts[axis]));
        if (!positions[axis]) return NULL;
    }
    return expr_gather_axes(x, positions);
}

static int64_t add_modulo(int64_t total, int64_t shift, int64_t size) {
    if (size == 0) return 0;
    int64_t rest = shift % size;
    return (int64_t)(((uint64_t)total + (uint64_t)(rest < 0 ? rest + size : rest)) %
                     (uint64_t)size);
}

static struct node *roll_listed(struct node *x, const wf_shape *shifts, const wf_axes *axes) {
    if (!x) return NULL;
    bool is_flat = axes->count == WF_EVERY_AXIS;
    int axis_count = is_flat ? 1 : axes->count;
    int count = shifts->rank == 1 ? axis_count : shifts->rank;
    if (count < 0 || count > WF_MAX_RANK || (axis_count != count && axis_count != 1))
        return op_fail(WF_ERROR_VALUE, "%d shifts do not go with %d axes", shifts->rank,
                       axis_count);
    int64_t totals[WF_MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        int axis = is_flat ? 0 : op_axis(x, axes->axes[axis_count == 1 ? 0 : i]);
        if (axis < 0) return NULL;
        totals[axis] = add_modulo(totals[axis], shifts->dims[shifts->rank == 1 ? 0 : i],
                                  is_flat ? x->count : x->shape.dims[axis]);
    }
    return is_flat ? expr_reshape(roll(expr_flatten(x), totals), &x->shape) : roll(x, totals);
}

wf_array wf_roll(wf_array x, wf_shape shifts, wf_axes axes) {
    struct op op = op_begin("roll");
    return op_end(op, roll_listed(op_input(x), &shifts, &axes));
}

// `places` modulo `period`, without a division where they are within one period of the range.
static struct node *wrap(struct node *places, int64_t period, int64_t overhang) {
    if (overhang > period) return expr_with_size(OP_REMAINDER, places, period);
    struct node *high = expr_where(expr_with_size(OP_LESS, places, period), places,
                                   expr_with_size(OP_SUB, places, period));
    return expr_where(expr_with_size(OP_LESS, places, 0), expr_with_size(OP_ADD, places, period),
                      high);
}

// Maps places that reach `overhang` beyond either end of an axis to positions inside it.
static struct node *fold_inside(struct node *places, int64_t size, int64_t overhang,
                                wf_pad_mode mode) {
    if (mode == WF_PAD_CONSTANT || mode == WF_PAD_EDGE || size == 1)
        return expr_with_size(OP_MINIMUM, expr_with_size(OP_MAXIMUM, places, 0), size - 1);
    if (mode == WF_PAD_WRAP) return wrap(places, size, overhang);
    if (size > INT64_MAX / 2) return refuse_size();
    int64_t mirror = mode == WF_PAD_REFLECT ? 2 * size - 2 : 2 * size - 1;
    struct node *phase = wrap(places, mode == WF_PAD_REFLECT ? mirror : mirror + 1, overhang);
    return expr_binary(OP_MINIMUM, phase, expr_binary(OP_SUB, expr_size(phase, mirror), phase));
}

static wf_status spread_widths(wf_shape *widths, int rank) {
    if (widths->rank != 1 && widths->rank != rank)
        return error_set(WF_ERROR_VALUE, "%d widths do not go with rank %d", widths->rank, rank);
    for (int axis = 1; widths->rank == 1 && axis < rank; axis++)
        widths->dims[axis] = widths->dims[0];
    return WF_OK;
}

// `x` has elements, and `fill` is NULL unless the mode is WF_PAD_CONSTANT.
static struct node *pad_to(struct node *x, const wf_shape *shape, const int64_t *before,
                           wf_pad_mode mode, struct node *fill) {
    struct node *positions[WF_MAX_RANK] = {0};
    struct node *is_inside = NULL;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = x->shape.dims[axis], padded = shape->dims[axis];
        if (padded == size) continue;
        struct node *places = expr_cast(expr_iota(x->device, padded, axis, shape->rank),
                                        padded <= INT32_MAX / 4 ? WF_INT32 : WF_INT64);
        places = expr_with_size(OP_SUB, places, before[axis]);
        positions[axis] = fold_inside(places, size, padded - size, mode);
        if (!positions[axis]) return NULL;
        if (!fill) continue;
        struct node *is_unmoved = expr_binary(OP_EQUAL, places, positions[axis]);
        is_inside = is_inside ? expr_binary(OP_LOGICAL_AND, is_inside, is_unmoved) : is_unmoved;
        if (!is_inside) return NULL;
    }
    struct node *gathered = expr_gather_axes(x, positions);
    return is_inside ? expr_where(is_inside, gathered, fill) : gathered;
}

static wf_status widen(wf_shape *shape, const int64_t *before, const int64_t *after) {
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t *size = &shape->dims[axis];
        if (before[axis] < 0 || after[axis] < 0)
            return error_set(WF_ERROR_VALUE, "a width is negative");
        if (__builtin_add_overflow(*size, before[axis], size) ||
            __builtin_add_overflow(*size, after[axis], size))
            return refuse_size(), WF_ERROR_SHAPE;
    }
    return shape_check(shape);
}

struct node *expr_pad(struct node *x, const int64_t *before, const int64_t *after,
                      struct node *fill) {
    if (!x) return NULL;
    wf_shape shape = x->shape;
    fill = fill && widen(&shape, before, after) == WF_OK ? expr_broadcast(fill, &shape) : NULL;
    return fill && x->count ? pad_to(x, &shape, before, WF_PAD_CONSTANT, fill) : fill;
}

// The constant of each place in the margins. At a corner the later axis wins, as in NumPy.
static struct node *margin_values(struct node *pairs, const struct node *x, const wf_shape *padded,
                                  const int64_t *before) {
    if (!pairs || pairs->count == 1) return expr_reshape(pairs, &(wf_shape){0});
    int rank = x->shape.rank;
    pairs = expr_broadcast(pairs, &(wf_shape){2, {rank, 2}});
    struct node *fill = expr_int(pairs, 0);
    for (int axis = 0; fill && axis < rank; axis++) {
        struct node *pair = expr_squeeze(expr_slice(pairs, 0, axis, 1, 1), 1);
        struct node *places = expr_iota(x->device, padded->dims[axis], axis, rank);
        fill = expr_where(expr_with_int(OP_LESS, places, before[axis]),
                          expr_slice(pair, 0, 0, 1, 1), fill);
        fill = expr_where(expr_with_int(OP_LESS, places, before[axis] + x->shape.dims[axis]), fill,
                          expr_slice(pair, 0, 1, 1, 1));
    }
    return fill;
}

static struct node *pad(struct node *x, wf_shape *before, wf_shape *after, wf_pad_mode mode,
                        wf_array value) {
    if (!x) return NULL;
    if ((unsigned)mode > WF_PAD_WRAP) return op_fail(WF_ERROR_VALUE, "%d is no mode", mode);
    wf_shape shape = x->shape;
    if (spread_widths(before, shape.rank) != WF_OK || spread_widths(after, shape.rank) != WF_OK ||
        widen(&shape, before->dims, after->dims) != WF_OK)
        return NULL;
    if (mode == WF_PAD_CONSTANT) {
        struct node *pairs = op_input_like(value.kind == WF_KIND_NONE ? wf_int(0) : value, x);
        return expr_pad(x, before->dims, after->dims,
                        margin_values(pairs, x, &shape, before->dims));
    }
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] && !x->shape.dims[axis])
            return op_fail(WF_ERROR_SHAPE, "axis %d has no elements to pad with", axis);
    return x->count ? pad_to(x, &shape, before->dims, mode, NULL) : expr_empty(x, &shape);
}

wf_array(wf_pad)(wf_array x, wf_shape before, wf_shape after, wf_pad_mode mode, wf_array value) {
    struct op op = op_begin("pad");
    return op_end(op, pad(op_input(x), &before, &after, mode, value));
}
