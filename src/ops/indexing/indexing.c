// Reading by subscripts.
#include "ops/core/view.h"
#include "ops/indexing/masked.h"
#include "ops/indexing/selection.h"
#include "ops/indexing/slice_string.h"

// During a wait another thread may store a view, which then lets go of its base.
static struct node *hold_base(struct node *x, struct layout *layout) {
    return op_hold(node_retain(node_base(x, layout)));
}

static struct node *read_selection(struct node *base, struct selection *selection) {
    if (!base) return NULL;
    if (!selection->picker_count) return op_hold(node_view(base, &selection->layout));
    // An empty result runs no kernel that could fault.
    struct node *offsets = selection_resolve(selection, shape_count(&selection->layout.shape) == 0);
    return expr_gather(base, selection_positions(selection, offsets, base->count));
}

static bool lie_alike(const struct layout *a, const struct layout *b) {
    for (int axis = 0; axis < a->shape.rank; axis++)
        if (a->strides[axis] != b->strides[axis]) return false;
    return a->offset == b->offset;
}

static wf_array end_with_subscripts(struct op op, wf_array x, struct node *node,
                                    wf_subscripts subscripts) {
    if (!node) return op_end(op, NULL);
    struct layout layout;
    struct selection selection;
    struct node *base = hold_base(node, &layout);
    if (!base || selection_from_subscripts(&layout, subscripts, &selection) != WF_OK)
        return op_end(op, NULL);
    bool is_view = !selection.picker_count;
    if (!is_view && subscripts.count == 1 && masked_may_defer(node, selection.pickers[0].node) &&
        selection.layout.shape.rank == node->shape.rank)
        return op_end_masked(op, node, selection.pickers[0].node);
    struct node *result = read_selection(base, &selection);
    if (!is_view || !result) return op_end(op, result);
    struct layout region;
    view_region(x, node, &region);
    bool is_good = lie_alike(&region, &layout) ||
                   selection_from_subscripts(&region, subscripts, &selection) == WF_OK;
    return op_end_view(op, is_good ? result : NULL, x, &selection.layout);
}

wf_array wf_index(wf_array x, wf_subscripts subscripts) {
    struct op op = op_begin("index");
    return end_with_subscripts(op, x, op_input(x), subscripts);
}

wf_array wf_slice(wf_array x, const char *format, ...) {
    struct op op = op_begin("slice");
    struct node *node = op_input(x);
    struct parsed_slice slice;
    va_list arguments;
    va_start(arguments, format);
    if (slice_string_format_and_parse(format, arguments, &slice) != WF_OK) node = NULL;
    va_end(arguments);
    return end_with_subscripts(op, x, node, (wf_subscripts){slice.items, slice.count});
}

struct node *expr_take(struct node *x, struct node *indices, int axis) {
    if (!x || axis < 0 || check_integer_indices(indices) != WF_OK) return NULL;
    struct selection selection = {
        .pickers = {{indices, axis, axis}}, .picker_count = 1, .picked_axis = axis};
    return read_selection(hold_base(x, &selection.layout), &selection);
}

struct node *expr_select(struct node *x, struct node *mask) {
    struct selection selection = {.pickers = {{mask, 0, 0}}, .picker_count = 1};
    struct node *base = hold_base(x, &selection.layout);
    if (!base) return NULL;
    struct node *offsets = selection_resolve(&selection, false);
    return expr_gather_once(base, selection_positions(&selection, offsets, base->count));
}

wf_array wf_take(wf_array x, wf_array indices, int axis) {
    struct op op = op_begin("take");
    struct node *node = op_input(x);
    struct node *index = op_input(indices);
    return op_end(op, expr_take(node, index, op_axis(node, axis)));
}

struct node *expr_take_along_axis(struct node *x, struct node *indices, int axis) {
    if (!x || !indices || axis < 0) return NULL;
    if (indices->shape.rank != x->shape.rank)
        return op_fail(WF_ERROR_SHAPE, "indices of shape %s do not have the rank of shape %s",
                       shape_text(&indices->shape).text, shape_text(&x->shape).text);
    struct node *positions[WF_MAX_RANK] = {0};
    positions[axis] =
        selection_checked_index(&(struct picker){indices, axis, axis}, x->shape.dims[axis]);
    return positions[axis] ? expr_gather_axes(x, positions) : NULL;
}

wf_array wf_take_along_axis(wf_array x, wf_array indices, int axis) {
    struct op op = op_begin("take_along_axis");
    struct node *node = op_input(x);
    struct node *index = op_input(indices);
    return op_end(op, expr_take_along_axis(node, index, op_axis(node, axis)));
}
