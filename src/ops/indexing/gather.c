// Reading at computed positions. A gather needs its source in memory. Where the source is still an
// expression, it can be cheaper to gather from the expression's inputs and compute only those
// elements, as in picking one entry from each row of a log-softmax.
#include "kernels/job.h"
#include "ops/indexing/selection.h"

enum {
    MAX_NODES_PASSED = 48,
    MIN_ELEMENTS_SPARED = 1 << 16,
    MIN_SHRINKAGE = 8,
};

// ---- From memory ----

static struct node *gather_stored(struct node *x, struct node *positions) {
    if (!x || !positions) return NULL;
    if (positions->count == 0) return expr_empty(x, &positions->shape);
    return node_is_range(x) ? positions : op_hold(node_gather(x, positions));
}

// Reads a view's base, so that the view is never stored.
static struct node *gather_axes_stored(struct node *x, struct node *const *positions) {
    struct layout layout;
    struct node *base = node_base(x, &layout);
    bool is_short = base->count <= UINT32_MAX; // wrapping 32-bit sums then end up right
    wf_dtype dtype = is_short ? WF_UINT32 : WF_INT64;
    struct node *offsets = NULL;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (!positions[axis]) continue;
        int64_t stride = is_short ? (uint32_t)layout.strides[axis] : layout.strides[axis];
        struct node *term = expr_cast(positions[axis], dtype);
        if (stride != 1) term = expr_with_size(OP_MUL, term, stride);
        offsets = offsets ? expr_binary(OP_ADD, offsets, term) : term;
        if (!offsets) return NULL;
        layout.shape.dims[axis] = 1;
    }
    if (!offsets) return x;
    // One start for all must not raise the rank of the positions.
    if (shape_count(&layout.shape) == 1) layout.shape.rank = 0;
    if (layout.shape.rank > 0 || layout.offset != 0) {
        struct node *starts = x->count ? expr_layout_positions(x->device, &layout, base->count)
                                       : expr_broadcast(expr_int(offsets, 0), &layout.shape);
        offsets = expr_binary(OP_ADD, expr_cast(starts, dtype), offsets);
    }
    return gather_stored(base, expr_cast(offsets, WF_INT64));
}

// ---- Through an expression ----

// What lies under a source, counting shared nodes again.
struct survey {
    int nodes;
    int gathers, arrays;
    int64_t largest_to_store;
};

static void survey_node(struct node *x, struct survey *survey) { // NOLINT(*-recursion): bounded
    struct node *operands[ELEMENTWISE_MAX_ARITY];
    if (x->count == 1 || ++survey->nodes > MAX_NODES_PASSED) return;
    size_t count = node_operands(x, operands);
    for (size_t i = 0; i < count; i++) survey_node(operands[i], survey);
    survey->gathers += node_is_gather(x);
    struct layout layout;
    const struct node *base = node_base(x, &layout);
    if (count > 0 || node_is_range(base) || base->count == 1) return;
    survey->arrays++;
    if (node_is_fusable(base))
        survey->largest_to_store = MAX(survey->largest_to_store, base->count);
}

// It pays where few elements are wanted, and where `x` only rearranges one array, as a roll does.
static bool should_pass_through(struct node *x, int64_t wanted) {
    struct survey survey = {0};
    if (x->count < threshold(device_traits(x->device), MIN_ELEMENTS_SPARED) || wanted == 0 ||
        !node_is_fusable(x))
        return false;
    survey_node(x, &survey);
    if (survey.nodes == 1 || survey.nodes > MAX_NODES_PASSED ||
        survey.largest_to_store > x->count / 4)
        return false;
    return wanted <= x->count / MIN_SHRINKAGE ||
           (survey.gathers == 1 && survey.arrays == 0 && wanted / 2 <= x->count);
}

// `positions` has one for each axis of `x`. The result broadcasts to their shape.
static struct node *pass_through(struct node *x,
                                 struct node *const *positions) { // NOLINT(*-recursion)
    struct node *operands[ELEMENTWISE_MAX_ARITY], *used[WF_MAX_RANK];
    if (x->count == 1) return expr_reshape(x, &(wf_shape){0});
    size_t count = node_operands(x, operands);
    for (size_t i = 0; i < count; i++)
        operands[i] =
            pass_through(operands[i], positions + x->shape.rank - operands[i]->shape.rank);
    if (count > 0) return op_hold(node_redo(x, operands));
    for (int axis = 0; axis < x->shape.rank; axis++)
        used[axis] = x->shape.dims[axis] > 1 ? positions[axis] : NULL;
    return gather_axes_stored(x, used);
}

// ---- Either ----

static struct node *gather(struct node *x, struct node *positions, bool may_repeat) {
    if (!x || !positions ||
        !should_pass_through(x, may_repeat ? positions->count : positions->count > 0))
        return gather_stored(x, positions);
    struct node *along[WF_MAX_RANK], *rest = expr_cast(positions, index_dtype(x->count));
    for (int axis = x->shape.rank - 1; axis > 0; axis--) {
        along[axis] = expr_with_int(OP_REMAINDER, rest, x->shape.dims[axis]);
        rest = expr_with_int(OP_FLOOR_DIVIDE, rest, x->shape.dims[axis]);
        if (!rest || !along[axis]) return NULL;
    }
    along[0] = rest;
    return rest ? expr_broadcast(pass_through(x, along), &positions->shape) : NULL;
}

struct node *expr_gather(struct node *x, struct node *positions) {
    return gather(x, positions, true);
}

struct node *expr_gather_once(struct node *x, struct node *positions) {
    return gather(x, positions, false);
}

struct node *expr_gather_axes(struct node *x, struct node *const *positions) {
    if (!x) return NULL;
    wf_shape shape = x->shape;
    bool may_pass = false;
    for (int axis = 0; axis < shape.rank; axis++)
        if (positions[axis]) shape.dims[axis] = 1, may_pass = true;
    // Passing would drop the positions along an axis of size 1, and the check of their range.
    for (int axis = 0; axis < x->shape.rank; axis++)
        if (positions[axis])
            may_pass &= x->shape.dims[axis] > 1 && shape_broadcast(&shape, &positions[axis]->shape);
    if (!may_pass || shape_check(&shape) != WF_OK || !should_pass_through(x, shape_count(&shape)))
        return gather_axes_stored(x, positions);
    struct node *along[WF_MAX_RANK];
    for (int axis = 0; axis < x->shape.rank; axis++) {
        along[axis] = positions[axis]
                          ? positions[axis]
                          : expr_iota(x->device, x->shape.dims[axis], axis, x->shape.rank);
        if (!along[axis]) return NULL;
    }
    return expr_broadcast(pass_through(x, along), &shape);
}
