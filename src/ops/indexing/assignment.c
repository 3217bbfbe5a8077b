// Rebinding a handle to a value that differs in some or all of its elements.
#include "base/memory.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/handle.h"
#include "ops/core/number.h"
#include "ops/core/view.h"
#include "ops/indexing/selection.h"
#include "ops/indexing/slice_string.h"

// NumPy lets the value have extra leading axes of size 1.
static struct node *fit_value(struct node *value, const wf_shape *shape) {
    uint32_t extra = 0;
    for (int axis = 0; axis < value->shape.rank - shape->rank; axis++)
        if (value->shape.dims[axis] == 1) extra |= 1U << axis;
    struct node *fitted = extra ? expr_squeeze(value, extra) : value;
    if (!fitted) return NULL;
    wf_shape common = *shape;
    if (shape_broadcast(&common, &fitted->shape) && shape_equal(&common, shape)) return fitted;
    return op_fail(WF_ERROR_SHAPE, "a value of shape %s does not broadcast to shape %s",
                   shape_text(&value->shape).text, shape_text(shape).text);
}

struct node *expr_update(struct node *x, const struct layout *region, struct node *value) {
    value = x && value ? fit_value(value, &region->shape) : NULL;
    return value ? op_hold(node_update(x, region, value)) : NULL;
}

static bool is_one_mask(const struct selection *selection) {
    return selection->picker_count == 1 && selection->pickers[0].node->dtype == WF_BOOL;
}

// For a value that broadcasts to the whole layout, which needs neither a count nor a scatter.
static struct node *fill_through_mask(struct node *x, const struct selection *selection,
                                      struct node *value) {
    const struct picker *picker = &selection->pickers[0];
    const struct layout *region = &selection->layout;
    wf_shape spread = picker->node->shape;
    while (picker->axis + spread.rank < region->shape.rank) spread.dims[spread.rank++] = 1;
    struct node *chosen =
        expr_where(expr_reshape(picker->node, &spread), value, op_hold(node_view(x, region)));
    return expr_update(x, region, chosen);
}

// Drops the last axes of the selection that are whole axes of `x` too, and counts their elements.
// They are copied as rows, for one index each.
static int64_t split_off_rows(const struct node *x, struct selection *selection) {
    struct layout *layout = &selection->layout;
    int64_t row = 1;
    for (int axis = x->shape.rank - 1; axis >= 0; axis--) {
        int last = layout->shape.rank - 1;
        if (x->shape.dims[axis] == 1) continue;
        if (last < selection->picked_axis || layout->strides[last] != row ||
            layout->shape.dims[last] != x->shape.dims[axis])
            break;
        row *= x->shape.dims[axis];
        layout->shape.rank--;
    }
    return row;
}

// Likewise for the first axes, over which the same indices serve again. Each keeps a size of 1.
static int64_t split_off_sheets(const struct node *x, struct selection *selection) {
    struct layout *layout = &selection->layout;
    int64_t sheets = 1;
    for (int axis = 0; axis < MIN(selection->picked_axis, x->shape.rank); axis++) {
        int64_t size = x->shape.dims[axis];
        if (layout->shape.dims[axis] != size || layout->strides[axis] != x->count / sheets / size)
            break;
        sheets *= size;
        layout->shape.dims[axis] = 1;
    }
    return sheets;
}

static struct node *scatter_selection(struct node *x, struct selection *selection,
                                      struct node *value) {
    bool is_distinct = is_one_mask(selection);
    struct node *offsets = selection_resolve(selection, true);
    struct node *elements = selection_positions(selection, offsets, x->count);
    if (!elements) return NULL;
    value = expr_broadcast(fit_value(value, &elements->shape), &elements->shape);
    if (!value) return NULL;
    if (!elements->count) return x;

    int64_t sheets = split_off_sheets(x, selection), row = split_off_rows(x, selection);
    struct node *rows = expr_flatten(selection_positions(selection, offsets, x->count));
    if (row > 1) rows = expr_with_int(OP_FLOOR_DIVIDE, rows, row);
    wf_shape by_rows = {3, {sheets, -1, row}};
    struct node *result =
        expr_scatter_along(is_distinct ? SCATTER_SET_DISTINCT : SCATTER_SET,
                           expr_reshape(x, &by_rows), 1, rows, expr_reshape(value, &by_rows));
    return expr_reshape(result, &x->shape);
}

// Such as x[:, columns], which needs no arithmetic on the indices.
static bool is_one_vector(const struct node *x, const struct selection *selection) {
    const struct picker *picker = &selection->pickers[0];
    return selection->picker_count == 1 && picker->node->dtype != WF_BOOL &&
           picker->node->shape.rank == 1 && picker->axis == selection->picked_axis &&
           x->count > 0 && shape_equal(&selection->layout.shape, &x->shape) &&
           layout_is_contiguous(&selection->layout);
}

static struct node *scatter_vector(struct node *x, const struct picker *picker,
                                   struct node *value) {
    wf_shape shape = x->shape;
    struct node *positions = selection_verified_index(picker, shape.dims[picker->axis]);
    shape.dims[picker->axis] = picker->node->count;
    return positions ? expr_scatter_along(SCATTER_SET, x, picker->axis, positions,
                                          fit_value(value, &shape))
                     : NULL;
}

static struct node *value_for(const struct node *x, wf_array value) {
    struct node *node = op_input_like(value, x);
    if (!node || node->device == x->device) return node;
    return op_fail(WF_ERROR_DEVICE, "the value is on another device: see wf_to_device");
}

// For x[mask] = value: all that `value` selects from by the same mask, or the one row that it is.
static struct node *value_under_mask(const struct node *x, const struct node *mask,
                                     wf_array value) {
    struct node *own, *node = handle_uncounted(value, &own);
    if (!node) node = handle_node(value);
    if (!node || node->device != x->device || mask->count == 0) return NULL;
    bool lines_up = own ? node_is_same(own, mask) && node->shape.rank == x->shape.rank
                        : node->shape.rank <= x->shape.rank - mask->shape.rank;
    wf_shape common = x->shape;
    return lines_up && shape_broadcast(&common, &node->shape) && shape_equal(&common, &x->shape)
               ? node
               : NULL;
}

static struct node *assign_picked(struct node *x, wf_array value, wf_subscripts subscripts) {
    if (!x) return NULL;
    struct layout dense;
    struct selection selection;
    layout_dense(&dense, &x->shape);
    if (selection_from_subscripts(&dense, subscripts, &selection) != WF_OK) return NULL;
    bool is_lone_mask = subscripts.count == 1 && is_one_mask(&selection) &&
                        selection.layout.shape.rank == x->shape.rank;
    struct node *node = is_lone_mask ? value_under_mask(x, selection.pickers[0].node, value) : NULL;
    if (node) return fill_through_mask(x, &selection, expr_cast(node, x->dtype));
    node = value_for(x, value);
    if (!node) return NULL;
    if (is_one_mask(&selection) && selection.pickers[0].node->count && node->count == 1)
        return fill_through_mask(x, &selection, expr_reshape(node, &(wf_shape){0}));
    if (is_one_vector(x, &selection)) return scatter_vector(x, &selection.pickers[0], node);
    return scatter_selection(x, &selection, node);
}

static wf_status end_with_write(struct op op, wf_array x, wf_array value,
                                wf_subscripts subscripts) {
    if (subscripts_have_arrays(subscripts))
        return op_end_assignment(op, x, assign_picked(op_target(x), value, subscripts));
    // The wait for a count comes first, so that no other thread's write falls after the base is
    // read.
    if (wf_is_uncounted(value) && !op_input(value)) return op_end_assignment(op, x, NULL);
    struct layout region;
    struct selection selection;
    struct node *base = view_base(x, &region), *node = value_for(base, value);
    bool is_good = node && selection_from_subscripts(&region, subscripts, &selection) == WF_OK;
    return op_end_base_assignment(op, x,
                                  is_good ? expr_update(base, &selection.layout, node) : NULL);
}

wf_status(wf_set_index)(wf_array x, wf_array value, wf_subscripts subscripts) {
    return end_with_write(op_begin("set_index"), x, value, subscripts);
}

wf_status(wf_set_slice)(wf_array x, wf_array value, const char *format, ...) {
    struct op op = op_begin("set_slice");
    struct parsed_slice slice;
    va_list arguments;
    va_start(arguments, format);
    wf_status status = op_handle_input(x) ? slice_string_format_and_parse(format, arguments, &slice)
                                          : WF_ERROR_HANDLE;
    va_end(arguments);
    if (status != WF_OK) return op_end_assignment(op, x, NULL);
    return end_with_write(op, x, value, (wf_subscripts){slice.items, slice.count});
}

wf_status(wf_set)(wf_array x, wf_array value) {
    struct op op = op_begin("set");
    if (is_number(value)) return end_with_write(op, x, value, (wf_subscripts){0});
    struct node *result = op_handle_input(x) ? op_input(value) : NULL;
    if (result && handle_like(x)) {
        view_leave(*handle_view(x));
        *handle_view(x) = NULL;
    }
    return op_end_base_assignment(op, x, result);
}

// ---- x += y and its kin ----

static struct node *fit_in_place(const struct node *x, struct node *result) {
    if (!result) return NULL;
    if (dtype_kind(result->dtype) > dtype_kind(x->dtype))
        return op_fail(WF_ERROR_DTYPE, "cannot cast the result from %s to %s to store it in place",
                       wf_dtype_name(result->dtype), wf_dtype_name(x->dtype));
    if (!shape_equal(&result->shape, &x->shape))
        return op_fail(WF_ERROR_SHAPE, "a result of shape %s cannot replace shape %s",
                       shape_text(&result->shape).text, shape_text(&x->shape).text);
    return expr_cast(result, x->dtype);
}

// `x` is uncounted, and so has no views. It stays so if the result has its mask and its shape.
static wf_status end_in_selection(struct op op, wf_array x,
                                  wf_array (*operation)(wf_array, wf_array), wf_array y) {
    wf_scope scope = wf_scope_begin();
    wf_array outcome = operation(x, y);
    struct node *mask, *own, *old = handle_uncounted(x, &mask);
    struct node *result = handle_uncounted(outcome, &own);
    if (old && result && node_is_same(own, mask) && shape_equal(&result->shape, &old->shape)) {
        result =
            op_hold(node_retain(mask)) ? fit_in_place(old, op_hold(node_retain(result))) : NULL;
        wf_scope_end(scope);
        if (!result) return op_end_assignment(op, x, NULL);
        handle_rebind(x, result);
        handle_set_mask(x, mask);
        return op_end_status(op, WF_OK);
    }
    result = op_input(outcome);
    wf_scope_end(scope);
    old = result ? op_target(x) : NULL;
    return op_end_assignment(op, x, old ? fit_in_place(old, result) : NULL);
}

wf_status(wf_in_place)(wf_array x, wf_array (*operation)(wf_array, wf_array), wf_array y) {
    struct op op = op_begin("in_place");
    if (operation && wf_is_uncounted(x)) return end_in_selection(op, x, operation, y);
    struct node *old = operation ? op_target(x) : op_fail(WF_ERROR_VALUE, "the operation is NULL");
    if (!old) return op_end_assignment(op, x, NULL);
    wf_scope scope = wf_scope_begin();
    struct node *result = op_input(operation(handle_create(old), y));
    wf_scope_end(scope);
    return op_end_assignment(op, x, fit_in_place(old, result));
}
