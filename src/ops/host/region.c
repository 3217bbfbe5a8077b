#include "ops/host/region.h"

#include "ops/core/expr.h"
#include "ops/core/handle.h"
#include "ops/core/view.h"
#include "ops/indexing/selection.h"

#include <stdlib.h>
#include <weft/region.h>

wf_status region_bounds(const struct layout *layout, int64_t *lowest, int64_t *highest) {
    *lowest = *highest = layout->offset;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t reach, *end = layout->strides[axis] < 0 ? lowest : highest;
        if (__builtin_mul_overflow(layout->strides[axis], layout->shape.dims[axis] - 1, &reach) ||
            __builtin_add_overflow(*end, reach, end))
            return error_set(WF_ERROR_INDEX, "the strides reach past 2^63 elements");
    }
    return WF_OK;
}

static wf_status layout_within(const struct node *x, const wf_region *region,
                               struct layout *layout) {
    if (!x) return error_code();
    if (!region) return error_set(WF_ERROR_VALUE, "the region is NULL");
    TRY(shape_check(&region->shape));
    layout_dense(layout, &region->shape);
    if (shape_count(&region->shape) == 0) return WF_OK;

    layout->offset = region->offset;
    for (int axis = 0; axis < region->shape.rank; axis++)
        if (region->shape.dims[axis] > 1) layout->strides[axis] = region->strides[axis];
    int64_t lowest, highest;
    TRY(region_bounds(layout, &lowest, &highest));
    if (lowest < 0 || highest >= x->count)
        return error_set(WF_ERROR_INDEX, "the region spans positions %lld to %lld of %lld elements",
                         (long long)lowest, (long long)highest, (long long)x->count);
    return WF_OK;
}

static struct node *strided_view(struct node *x, const wf_region *region) {
    struct layout layout;
    if (layout_within(x, region, &layout) != WF_OK) return NULL;
    return op_hold(node_view(x, &layout));
}

// Whether each step along an axis clears all the axes with shorter steps, so that no element can
// appear twice.
static bool axes_nest(const struct layout *layout) {
    if (shape_count(&layout->shape) == 0) return true;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        if (layout->shape.dims[axis] <= 1) continue;
        int64_t step = llabs(layout->strides[axis]), inner_reach = 0;
        for (int other = 0; other < layout->shape.rank; other++)
            if (other != axis && llabs(layout->strides[other]) <= step)
                inner_reach += llabs(layout->strides[other]) * (layout->shape.dims[other] - 1);
        if (step <= inner_reach) return false;
    }
    return true;
}

static struct node *strided_update(struct node *x, wf_array value, const wf_region *region) {
    struct layout layout;
    if (layout_within(x, region, &layout) != WF_OK) return NULL;
    if (!axes_nest(&layout)) return op_fail(WF_ERROR_VALUE, "the region's axes overlap");
    return expr_update(x, &layout, op_input_like(value, x));
}

wf_array wf_as_strided(wf_array x, const wf_region *region) {
    struct op op = op_begin("as_strided");
    struct node *node = op_input(x);
    struct layout layout, outer;
    if (layout_within(node, region, &layout) != WF_OK) return op_end(op, NULL);
    struct node *view = op_hold(node_view(node, &layout));
    view_region(x, node, &outer);
    layout.offset += outer.offset;
    bool is_writable = layout_is_contiguous(&outer) && axes_nest(&layout);
    return op_end_view(op, view, x, is_writable ? &layout : NULL);
}

wf_status wf_set_strided(wf_array x, wf_array value, const wf_region *region) {
    struct op op = op_begin("set");
    return op_end_assignment(op, x, strided_update(op_target(x), value, region));
}

wf_array wf_stand_in(wf_array x, const wf_region *region) {
    struct op op = op_begin("stand_in");
    const struct node *like = op_input(x);
    struct node *blank = like ? op_hold(node_blank(like->device, like->dtype, &like->shape)) : NULL;
    return op_end(op, region ? strided_view(blank, region) : blank);
}

static void set_region(wf_region *region, const struct layout *layout) {
    region->shape.rank = layout->shape.rank;
    region->offset = layout->offset;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        region->shape.dims[axis] = layout->shape.dims[axis];
        region->strides[axis] = layout->strides[axis];
    }
}

bool wf_region_at(wf_array x, const wf_region *region, wf_subscripts subscripts, wf_region *part) {
    if (subscripts_have_arrays(subscripts)) return false;
    struct op op = op_begin("region_at");
    const struct node *whole = handle_node(x); // NULL for a selection that is not counted
    struct layout layout;
    struct selection selection;
    if (whole && !region) layout_dense(&layout, &whole->shape);
    bool is_view = whole && part && (!region || layout_within(whole, region, &layout) == WF_OK) &&
                   selection_from_subscripts(&layout, subscripts, &selection) == WF_OK;
    if (is_view && shape_count(&selection.layout.shape) == 0)
        layout_dense(&selection.layout, &selection.layout.shape);
    if (is_view) set_region(part, &selection.layout);
    op_end_status(op, WF_OK);
    return is_view;
}

bool wf_region_of(wf_array view, wf_array stand_in, wf_region *region) {
    if (wf_failed(view) || wf_failed(stand_in)) return false;
    struct op op = op_begin("region_of");
    struct node *part = op_input(view), *whole = part ? op_input(stand_in) : NULL;
    struct layout layout, unused;
    bool is_view = whole && (node_base(part, &layout) == node_base(whole, &unused) || !part->count);
    if (is_view) set_region(region, &layout);
    op_end_status(op, whole ? WF_OK : error_code());
    return is_view;
}
