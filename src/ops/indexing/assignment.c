// Rebinding a handle to a value that differs in some or all of its elements.
#include "base/memory.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/handle.h"
#include "ops/core/number.h"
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

// One number through one mask needs neither the mask's count nor a scatter.
static struct node *fill_through_mask(struct node *x, const struct selection *selection,
                                      struct node *value) {
    const struct picker *picker = &selection->pickers[0];
    const struct layout *region = &selection->layout;
    wf_shape spread = picker->node->shape;
    while (picker->axis + spread.rank < region->shape.rank) spread.dims[spread.rank++] = 1;
    struct node *chosen =
        expr_where(expr_reshape(picker->node, &spread), expr_reshape(value, &(wf_shape){0}),
                   op_hold(node_view(x, region)));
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

static struct node *assign(struct node *x, wf_array value, wf_subscripts subscripts) {
    struct node *node = op_input_like(value, x);
    if (!node) return NULL;
    if (node->device != x->device)
        return op_fail(WF_ERROR_DEVICE, "the value is on another device: see wf_to_device");
    struct layout dense;
    struct selection selection;
    layout_dense(&dense, &x->shape);
    if (selection_from_subscripts(&dense, subscripts, &selection) != WF_OK) return NULL;
    if (!selection.picker_count) return expr_update(x, &selection.layout, node);
    if (is_one_mask(&selection) && node->count == 1) return fill_through_mask(x, &selection, node);
    if (is_one_vector(x, &selection)) return scatter_vector(x, &selection.pickers[0], node);
    return scatter_selection(x, &selection, node);
}

static wf_status end_with_write(struct op op, wf_array x, struct node *result) {
    if (result && handle_node(x)) handle_mark_written(x);
    return op_end_assignment(op, x, result);
}

wf_status(wf_set_index)(wf_array x, wf_array value, wf_subscripts subscripts) {
    struct op op = op_begin("set_index");
    return end_with_write(op, x, assign(op_target(x), value, subscripts));
}

wf_status(wf_set_slice)(wf_array x, wf_array value, const char *format, ...) {
    struct op op = op_begin("set_slice");
    struct node *target = op_target(x);
    struct parsed_slice slice;
    va_list arguments;
    va_start(arguments, format);
    if (slice_string_format_and_parse(format, arguments, &slice) != WF_OK) target = NULL;
    va_end(arguments);
    return end_with_write(op, x, assign(target, value, (wf_subscripts){slice.items, slice.count}));
}

wf_status(wf_set)(wf_array x, wf_array value) {
    struct op op = op_begin("set");
    struct node *target = op_target(x);
    if (!target) return op_end_assignment(op, x, NULL);
    struct node *result = is_number(value)
                              ? expr_broadcast(op_input_like(value, target), &target->shape)
                              : op_input(value);
    // A view that was read is a variable, which may be given any other value.
    if (handle_node(x) && handle_was_read(x)) return op_end_assignment(op, x, result);
    return end_with_write(op, x, result);
}
