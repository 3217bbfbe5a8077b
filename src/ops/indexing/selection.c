#include "ops/indexing/selection.h"

#include "base/memory.h"
#include "lang/lang.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/number.h"
#include "ops/indexing/slice_string.h"

#include <inttypes.h>

// ---- Integers, slices and new axes ----

struct walk {
    const struct layout *source;
    struct selection *selection;
    int axis; // the next one of the source
};

static wf_status add_axis(struct walk *walk, int64_t size, int64_t stride) {
    struct layout *layout = &walk->selection->layout;
    if (layout->shape.rank == WF_MAX_RANK)
        return error_set(WF_ERROR_INDEX, "the result would have more than %d axes", WF_MAX_RANK);
    layout->shape.dims[layout->shape.rank] = size;
    layout->strides[layout->shape.rank++] = stride;
    return WF_OK;
}

static wf_status keep_axes(struct walk *walk, int count) {
    for (int end = walk->axis + count; walk->axis < end; walk->axis++)
        TRY(add_axis(walk, walk->source->shape.dims[walk->axis],
                     walk->source->strides[walk->axis]));
    return WF_OK;
}

static wf_status apply_integer(struct walk *walk, int64_t index) {
    int64_t size = walk->source->shape.dims[walk->axis];
    if (index < -size || index >= size)
        return error_set(WF_ERROR_INDEX,
                         "index %" PRId64 " is out of range for axis %d of shape %s", index,
                         walk->axis, shape_text(&walk->source->shape).text);
    walk->selection->layout.offset +=
        (index < 0 ? index + size : index) * walk->source->strides[walk->axis++];
    return WF_OK;
}

// Going backwards, the bounds run from size - 1 down to -1.
static int64_t clamp_bound(int64_t bound, int64_t size, bool is_backwards) {
    if (bound < 0) return MAX(bound + size, -(int64_t)is_backwards);
    return MIN(bound, size - is_backwards);
}

static wf_status apply_slice(struct walk *walk, const wf_subscript *slice) {
    int64_t size = walk->source->shape.dims[walk->axis];
    int64_t step = slice->step == WF_OMITTED ? 1 : slice->step;
    if (step == 0) return error_set(WF_ERROR_VALUE, "a slice's step is 0");
    bool is_backwards = step < 0;
    int64_t start = is_backwards ? size - 1 : 0, stop = is_backwards ? -1 : size;
    if (slice->start != WF_OMITTED) start = clamp_bound(slice->start, size, is_backwards);
    if (slice->stop != WF_OMITTED) stop = clamp_bound(slice->stop, size, is_backwards);
    int64_t span = MAX(is_backwards ? start - stop : stop - start, 0);
    int64_t count = step == 1 ? span : ceil_div(span, is_backwards ? -step : step);
    TRY(keep_axes(walk, 1));
    struct layout *layout = &walk->selection->layout;
    layout_slice(layout, layout->shape.rank - 1, start, count, step);
    return WF_OK;
}

// ---- Arrays ----

wf_status check_integer_indices(const struct node *indices) {
    if (!indices) return error_code();
    if (indices->dtype != WF_BOOL && !dtype_is_float(indices->dtype)) return WF_OK;
    return error_set(WF_ERROR_INDEX, "indices must be integers, not %s",
                     wf_dtype_name(indices->dtype));
}

static int covered_axes(const struct node *array) {
    return array->dtype == WF_BOOL ? array->shape.rank : 1;
}

static wf_status apply_array(struct walk *walk, struct node *array) {
    struct selection *selection = walk->selection;
    struct picker picker = {array, selection->layout.shape.rank, walk->axis};
    if (array->dtype != WF_BOOL) TRY(check_integer_indices(array));
    for (int axis = 0; array->dtype == WF_BOOL && axis < array->shape.rank; axis++)
        if (array->shape.dims[axis] != 0 &&
            array->shape.dims[axis] != walk->source->shape.dims[walk->axis + axis])
            return error_set(WF_ERROR_INDEX, "a mask of shape %s does not fit shape %s at axis %d",
                             shape_text(&array->shape).text, shape_text(&walk->source->shape).text,
                             walk->axis + axis);
    if (covered_axes(array) > 0) {
        TRY(keep_axes(walk, covered_axes(array)));
    } else { // a lone truth value keeps or empties a new axis
        TRY(add_axis(walk, 1, 0));
        picker.node = expr_flatten(array);
        if (!picker.node) return error_code();
    }
    selection->pickers[selection->picker_count++] = picker;
    return WF_OK;
}

// ---- A whole list ----

bool subscripts_have_arrays(wf_subscripts subscripts) {
    for (size_t i = 0; subscripts.items && i < MIN(subscripts.count, MAX_SUBSCRIPTS); i++)
        if (subscripts.items[i].kind == WF_SUBSCRIPT_ARRAY) return true;
    return false;
}

// Fetches the arrays, and counts the axes that the list leaves to an ellipsis.
static wf_status survey(const wf_shape *shape, wf_subscripts subscripts, struct node **arrays,
                        int *spare_axes) {
    if (subscripts.count > MAX_SUBSCRIPTS)
        return error_set(WF_ERROR_INDEX, "there are more than %d subscripts", MAX_SUBSCRIPTS);
    if (subscripts.count && !subscripts.items)
        return error_set(WF_ERROR_VALUE, "the subscripts are NULL");
    int used = 0, ellipses = 0;
    for (size_t i = 0; i < subscripts.count; i++) {
        wf_subscript_kind kind = subscripts.items[i].kind;
        if ((unsigned)kind >= WF_SUBSCRIPT_END)
            return error_set(WF_ERROR_VALUE, "subscript %zu is of no known kind", i);
        arrays[i] = kind == WF_SUBSCRIPT_ARRAY ? op_input(subscripts.items[i].array) : NULL;
        if (kind == WF_SUBSCRIPT_ARRAY && !arrays[i]) return error_code();
        used += arrays[i] ? covered_axes(arrays[i]) : kind <= WF_SUBSCRIPT_SLICE;
        ellipses += kind == WF_SUBSCRIPT_ELLIPSIS;
    }
    if (ellipses > 1) return error_set(WF_ERROR_INDEX, "there is more than one ellipsis");
    if (used > shape->rank)
        return error_set(WF_ERROR_INDEX, "%d indices are too many for shape %s", used,
                         shape_text(shape).text);
    *spare_axes = shape->rank - used;
    return WF_OK;
}

wf_status selection_from_subscripts(const struct layout *source, wf_subscripts subscripts,
                                    struct selection *selection) {
    struct node *arrays[MAX_SUBSCRIPTS];
    int spare_axes = 0;
    TRY(survey(&source->shape, subscripts, arrays, &spare_axes));
    selection->layout.shape.rank = selection->picker_count = selection->picked_axis = 0;
    selection->layout.offset = source->offset;
    struct walk walk = {source, selection, 0};
    // Arrays and integers side by side give their shape in place; apart, they give it first.
    int runs = 0;
    bool was_picking = false;
    for (size_t i = 0; i < subscripts.count; i++) {
        const wf_subscript *item = &subscripts.items[i];
        bool is_picking = arrays[i] || item->kind == WF_SUBSCRIPT_INTEGER;
        if (is_picking && !was_picking)
            selection->picked_axis = runs++ ? 0 : selection->layout.shape.rank;
        was_picking = is_picking;
        if (arrays[i]) TRY(apply_array(&walk, arrays[i]));
        if (item->kind == WF_SUBSCRIPT_INTEGER) TRY(apply_integer(&walk, item->start));
        if (item->kind == WF_SUBSCRIPT_SLICE) TRY(apply_slice(&walk, item));
        if (item->kind == WF_SUBSCRIPT_NEW_AXIS) TRY(add_axis(&walk, 1, 0));
        if (item->kind == WF_SUBSCRIPT_ELLIPSIS) TRY(keep_axes(&walk, spare_axes));
    }
    return keep_axes(&walk, source->shape.rank - walk.axis);
}

// ---- From arrays to offsets ----

// As int64. An unsigned index too large for that must stay out of range, not turn negative.
static struct node *signed_indices(struct node *indices) {
    if (indices->dtype == WF_UINT64) indices = expr_with_int(OP_MINIMUM, indices, INT64_MAX);
    return expr_cast(indices, WF_INT64);
}

struct node *expr_checked_index(struct node *indices, int64_t size) {
    if (check_integer_indices(indices) != WF_OK) return NULL;
    if (size == 0 && indices->count)
        return op_fail(WF_ERROR_INDEX, "every index is out of range for an axis of size 0");
    struct node *wide = signed_indices(indices);
    struct node *inputs[] = {wide, expr_int(wide, size),
                             expr_int(wide, lang_number_name(op_name()))};
    return op_hold(node_elementwise(OP_CHECK_INDEX, WF_INT64, inputs));
}

static wf_status download_extreme(enum reduce_op op, struct node *x, int64_t *extreme) {
    return op_download(expr_reduce(op, x, expr_every_axis(x), false), extreme);
}

// A view may be made anew for each use, so one of every element tells its base too.
static void remember_bound(struct node *indices, int64_t bound) {
    struct layout layout;
    struct node *base = node_base(indices, &layout);
    indices->index_bound = bound;
    if (indices->count == base->count && layout_is_contiguous(&layout)) base->index_bound = bound;
}

static bool is_known_to_fit(struct node *indices, int64_t size) {
    struct layout layout;
    const struct node *base = node_base(indices, &layout);
    int64_t of_base = node_is_range(base) ? base->count : base->index_bound;
    return (indices->index_bound && indices->index_bound <= size) || (of_base && of_base <= size);
}

static wf_status verify_now(const struct picker *picker, int64_t size) {
    // Both i and its complement -1 - i are below the size just when i is in range.
    struct node *index = signed_indices(picker->node);
    int64_t farthest, greatest;
    TRY(download_extreme(REDUCE_MAX,
                         expr_binary(OP_MAXIMUM, index, expr_unary(OP_BITWISE_INVERT, index)),
                         &farthest));
    if (farthest < size) {
        if (node_is_private(picker->node)) remember_bound(picker->node, farthest + 1);
        return WF_OK;
    }
    TRY(download_extreme(REDUCE_MAX, index, &greatest));
    return error_set(WF_ERROR_INDEX,
                     "index %" PRId64 " is out of bounds for axis %d with size %" PRId64,
                     greatest >= size ? greatest : ~farthest, picker->source_axis, size);
}

struct node *selection_checked_index(const struct picker *picker, int64_t size) {
    if (picker->node->index_bound > size && picker->node->count &&
        verify_now(picker, size) != WF_OK)
        return NULL;
    return expr_checked_index(picker->node, size);
}

struct node *selection_verified_index(const struct picker *picker, int64_t size) {
    struct node *indices = picker->node;
    if (!indices->count) return signed_indices(indices);
    if (!is_known_to_fit(indices, size) && verify_now(picker, size) != WF_OK) return NULL;
    // Unsigned, a negative index is larger than its sum with the size, and any other is smaller.
    struct node *place = expr_cast(indices, size <= INT32_MAX ? WF_UINT32 : WF_UINT64);
    return expr_with_int(
        OP_MINIMUM, expr_binary(OP_MINIMUM, place, expr_with_int(OP_ADD, place, size)), size - 1);
}

static struct node *scaled(struct node *index, int64_t stride) {
    return stride == 1 ? index : expr_with_size(OP_MUL, index, stride);
}

// Splits the row-major positions of a mask's true elements only where the strides have a gap.
static struct node *mask_offsets(struct node *mask, const int64_t *strides) {
    struct node *rest = expr_flat_nonzero(mask);
    if (!rest || !rest->count) return rest;
    struct node *offsets = expr_int(rest, 0);
    int64_t run = 1, stride = strides[mask->shape.rank - 1];
    for (int axis = mask->shape.rank - 1; axis >= 0; axis--) {
        if (strides[axis] != stride * run) {
            struct node *digit = expr_with_int(OP_REMAINDER, rest, run);
            offsets = expr_binary(OP_ADD, offsets, scaled(digit, stride));
            rest = expr_with_int(OP_FLOOR_DIVIDE, rest, run);
            run = 1;
            stride = strides[axis];
        }
        run *= mask->shape.dims[axis];
    }
    return expr_binary(OP_ADD, offsets, scaled(rest, stride));
}

static struct node *picker_offsets(const struct picker *picker, const struct layout *layout,
                                   bool checks_now) {
    const int64_t *strides = &layout->strides[picker->axis];
    if (picker->node->dtype == WF_BOOL) return mask_offsets(picker->node, strides);
    int64_t size = layout->shape.dims[picker->axis];
    return scaled(checks_now ? expr_cast(selection_verified_index(picker, size), WF_INT64)
                             : selection_checked_index(picker, size),
                  *strides);
}

static void drop_axes(struct layout *layout, uint32_t axes) {
    int kept = 0;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        if (axes >> axis & 1) continue;
        layout->shape.dims[kept] = layout->shape.dims[axis];
        layout->strides[kept++] = layout->strides[axis];
    }
    layout->shape.rank = kept;
}

struct node *selection_resolve(struct selection *selection, bool checks_now) {
    struct node *total = NULL;
    wf_shape shape = {0};
    uint32_t covered = 0;
    for (int i = 0; i < selection->picker_count; i++) {
        const struct picker *picker = &selection->pickers[i];
        struct node *offsets = picker_offsets(picker, &selection->layout, checks_now);
        if (!offsets) return NULL;
        if (!shape_broadcast(&shape, &offsets->shape))
            return op_fail(WF_ERROR_INDEX, "indices of shapes %s and %s do not broadcast together",
                           shape_text(&shape).text, shape_text(&offsets->shape).text);
        total = total ? expr_binary(OP_ADD, total, offsets) : offsets;
        if (!total) return NULL;
        covered |= ((1U << covered_axes(picker->node)) - 1) << picker->axis;
    }
    drop_axes(&selection->layout, covered);
    if (selection->layout.shape.rank + shape.rank > WF_MAX_RANK)
        return op_fail(WF_ERROR_INDEX, "the result would have more than %d axes", WF_MAX_RANK);
    return total;
}

// A view of 0, 1, 2, ... is the index arithmetic that the fuser does for any view.
struct node *expr_layout_positions(wf_device *device, const struct layout *layout, int64_t count) {
    struct node *every = op_hold(node_iota(device, MAX(count, 1)));
    return every ? op_hold(node_view(every, layout)) : NULL;
}

struct node *selection_positions(const struct selection *selection, struct node *offsets,
                                 int64_t count) {
    if (!offsets) return NULL;
    const struct layout *rest = &selection->layout;
    int before = selection->picked_axis, picked = offsets->shape.rank;
    struct layout layout = {.shape.rank = rest->shape.rank + picked, .offset = rest->offset};
    wf_shape spread = {.rank = layout.shape.rank};
    for (int axis = 0; axis < layout.shape.rank; axis++) {
        bool is_picked = axis >= before && axis < before + picked;
        int from = axis < before ? axis : axis - picked;
        spread.dims[axis] = is_picked ? offsets->shape.dims[axis - before] : 1;
        layout.shape.dims[axis] = is_picked ? spread.dims[axis] : rest->shape.dims[from];
        layout.strides[axis] = is_picked ? 0 : rest->strides[from];
    }
    if (shape_check(&layout.shape) != WF_OK) return NULL;
    if (shape_count(&layout.shape) == 0) return expr_empty(offsets, &layout.shape);
    if (rest->shape.rank == 0 && rest->offset == 0) return offsets;
    return expr_binary(OP_ADD, expr_layout_positions(offsets->device, &layout, count),
                       expr_reshape(offsets, &spread));
}
