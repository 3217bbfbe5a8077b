// Finds the loop axes that a reduction, a scan or a switch works along, and gives them their roles.
#include "graph/fusion/lowering.h"

enum {
    MAX_UNROLLED_WINDOW = 128,
    MAX_REPEATED_ROW = 2048,
    MAX_POINTS_TO_REPEAT_ROW = 1 << 22,
};

// Finds rising axes among `candidates` with the extents of `shape`.
static bool match_axes(const struct nest *nest, uint32_t candidates, const wf_shape *shape,
                       int *axes) {
    int matched = 0;
    FOR_EACH_BIT (axis, candidates) {
        if (matched < shape->rank && nest->extents[axis] == shape->dims[matched])
            axes[matched++] = axis;
    }
    return matched == shape->rank;
}

static bool add_axes(struct nest *nest, const wf_shape *shape, int *axes) {
    if (nest->axis_count + shape->rank >= NEST_MAX_AXES) return false; // one is kept for a split
    for (int i = 0; i < shape->rank; i++) axes[i] = nest_add_axis(nest, shape->dims[i], AXIS_SHORT);
    return true;
}

static uint32_t axis_bits(const int *axes, int count) {
    uint32_t bits = 0;
    for (int i = 0; i < count; i++) bits |= 1U << axes[i];
    return bits;
}

static void unroll(struct lowering *l, uint32_t axes, int node) {
    nest_set_role(l->nest, axes, AXIS_SHORT);
    FOR_EACH_BIT (axis, axes) {
        if (l->unrolled_by[axis] < 0 || l->unrolled_by[axis] == l->root)
            l->unrolled_by[axis] = node;
    }
}

// In a small kernel that runs along rows anyway, such as a matrix times a normalised vector, each
// row's threads reduce the one vector sooner than a launch of its own would.
bool lower_may_repeat_row(const struct lowering *l) {
    const struct nest *nest = l->nest;
    uint32_t wide = nest->roles[AXIS_WIDE];
    return nest_extent(nest, wide) <= MAX_REPEATED_ROW &&
           nest_extent(nest, wide | nest->roles[AXIS_PARALLEL]) <=
               threshold(l->fusion->traits, MAX_POINTS_TO_REPEAT_ROW);
}

// A window's terms overlap its neighbours', so the threads of a larger one still read side by side.
static bool is_short(const struct lowering *l, int index, const wf_shape *extents) {
    const struct node *node = fusion_node(l->fusion, index);
    bool is_window = extents->rank > 1 && shape_count(extents) <= MAX_UNROLLED_WINDOW;
    for (int axis = 0; axis < extents->rank; axis++)
        is_window &= extents->dims[axis] <= SHORT_EXTENT;
    return shape_count(extents) <= SHORT_EXTENT ||
           (is_window && node->inputs[0]->kind == NODE_VIEW && node_is_expanded(node->inputs[0]));
}

// An axis that the result is broadcast along can serve as the reduction's own. The elements that it
// reads are then the very ones that its consumers read, which is what fuses a softmax.
static enum cut place_reduction(struct lowering *l, int node, uint32_t varying,
                                const wf_shape *extents, int *axes) {
    struct nest *nest = l->nest;
    uint32_t broadcast = nest->roles[AXIS_PARALLEL] & ~varying;
    int64_t extent = shape_count(extents), copies = nest_copies(nest, varying);
    if (is_short(l, node, extents) && copies * extent <= MAX_UNROLLED_COPIES) {
        if (!match_axes(nest, (nest->roles[AXIS_SHORT] & ~varying) | broadcast, extents, axes) &&
            !add_axes(nest, extents, axes))
            return CUT_KERNEL_FULL;
        unroll(l, axis_bits(axes, extents->rank), node);
        return CUT_NONE;
    }
    uint32_t wide = nest->roles[AXIS_WIDE];
    if ((varying & wide) || copies > MAX_ACCUMULATORS) return CUT_NESTED_REDUCTION;
    if (wide) {
        if (__builtin_popcount(wide) != extents->rank || !match_axes(nest, wide, extents, axes))
            return CUT_OTHER_ROWS;
    } else if (!match_axes(nest, broadcast, extents, axes) && !add_axes(nest, extents, axes)) {
        return CUT_KERNEL_FULL;
    }
    nest_set_role(nest, axis_bits(axes, extents->rank), AXIS_WIDE);
    broadcast &= nest->roles[AXIS_PARALLEL];
    if (nest_extent(nest, broadcast) > TINY_EXTENT)
        return wide && !varying && lower_may_repeat_row(l) ? CUT_NONE : CUT_OTHER_ROWS;
    unroll(l, broadcast, node);
    return CUT_NONE;
}

// The axes of a reduction's terms, with their strides in one input.
struct term_layout {
    struct layout kept, reduced;
};

static void append_axis(struct layout *layout, int64_t size, int64_t stride) {
    layout->strides[layout->shape.rank] = stride;
    layout->shape.dims[layout->shape.rank++] = size;
}

// `weight` is the count of terms in one step along the axis.
static void append_summed_axis(struct layout *layout, const struct fact *fact, int64_t size,
                               int64_t stride, int64_t weight) {
    for (int i = 0; i < MAX_SUM_SPLITS; i++) {
        int64_t inner = fact->sum_splits[i] / weight;
        if (inner <= 1 || inner >= size) continue;
        append_axis(layout, size / inner, stride * inner);
        size = inner;
    }
    append_axis(layout, size, stride);
}

static struct term_layout find_terms(const struct lowering *l, int index, int input) {
    const struct node *node = fusion_node(l->fusion, index);
    struct term_layout terms = {0};
    struct layout whole;
    wf_shape shape = node->inputs[0]->shape, kept;
    if (node->kind == NODE_PRODUCT) shape_broadcast(&shape, &node->inputs[1]->shape);
    layout_dense(&whole, &node->inputs[input]->shape);
    layout_broadcast(&whole, &shape);
    int64_t weight = shape_reduce(&shape, node->axes, false, &kept);
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = shape.dims[axis];
        if (size > 1 && (node->axes >> axis & 1))
            append_summed_axis(&terms.reduced, &l->fusion->facts[index], size, whole.strides[axis],
                               weight /= size);
        else if (size > 1)
            append_axis(&terms.kept, size, whole.strides[axis]);
    }
    return terms;
}

bool lower_split_sum(struct lowering *l, const struct access *access, const struct layout *view) {
    int axis;
    int64_t inner = access_find_split(l->nest, access, view, l->summed_axes, &axis);
    if (!inner || l->group >= 0) return false;
    int index = l->summed[axis].product;
    int64_t *splits = l->fusion->facts[index].sum_splits, split = inner * l->summed[axis].weight;
    if (splits[MAX_SUM_SPLITS - 1] ||
        __builtin_popcount(fusion_node(l->fusion, index)->axes) + MAX_SUM_SPLITS > WF_MAX_RANK)
        return false;
    int place = MAX_SUM_SPLITS - 1; // largest first
    for (; place > 0 && splits[place - 1] < split; place--) splits[place] = splits[place - 1];
    splits[place] = split;
    return true;
}

static int add_cast(struct lowering *l, int operand, wf_dtype dtype, int node, int access) {
    if (operand == REFUSED || l->nest->values[operand].dtype == dtype) return operand;
    return lower_add_value(l, &(struct value){.kind = VALUE_OP,
                                              .op = OP_CAST,
                                              .dtype = dtype,
                                              .node = node,
                                              .access = access,
                                              .operand_count = 1,
                                              .operands = {(int16_t)operand}});
}

int lower_finish_product(struct lowering *l, const struct value *product) {
    wf_dtype wide = dtype_widened(product->dtype);
    struct value term = {
        .kind = VALUE_OP, .op = OP_MUL, .dtype = wide, .node = -1, .operand_count = 2};
    for (int i = 0; i < 2; i++)
        if ((term.operands[i] = (int16_t)add_cast(l, product->operands[i], wide, -1, 0)) == REFUSED)
            return REFUSED;
    struct value sum = *product;
    sum.dtype = wide;
    sum.operand_count = 1;
    if ((sum.operands[0] = (int16_t)lower_add_value(l, &term)) == REFUSED) return REFUSED;
    return add_cast(l, lower_add_value(l, &sum), product->dtype, product->node, product->access);
}

int lower_begin_reduction(struct lowering *l, struct lowering_frame *frame, const struct node *node,
                          const struct access *access) {
    int axes[WF_MAX_RANK], index = frame->value.node, old_axes = l->nest->axis_count;
    int input_count = node->kind == NODE_PRODUCT ? 2 : 1;
    struct term_layout terms[2];
    struct access reads[2], position = {0};
    for (int input = 0; input < input_count; input++) {
        terms[input] = find_terms(l, index, input);
        if (!lower_compose(l, index, access, &terms[input].kept, &reads[input])) return REFUSED;
    }
    const wf_shape *reduced = &terms[0].reduced.shape;
    if (reduced->rank > 0) {
        enum cut cut = place_reduction(l, index, access_axes(access), reduced, axes);
        if (cut != CUT_NONE) return lower_refuse(l, index, cut);
    }
    int64_t extent = 1;
    for (int i = reduced->rank - 1; i >= 0; extent *= reduced->dims[i--]) {
        for (int input = 0; input < input_count; input++)
            reads[input].strides[axes[i]] = terms[input].reduced.strides[i];
        position.strides[axes[i]] = extent;
        if (node->kind != NODE_PRODUCT || axes[i] < old_axes) continue;
        l->summed_axes |= 1U << axes[i];
        l->summed[axes[i]] = (struct summed_axis){index, extent};
    }
    frame->value.kind = VALUE_REDUCE;
    frame->value.reduced = axis_bits(axes, reduced->rank);
    for (int input = 0; input < input_count; input++)
        frame->accesses[input] = nest_add_access(l->nest, &reads[input]);
    if (node->op == REDUCE_CUSTOM)
        frame->accesses[1] = nest_add_access(l->nest, &(struct access){0});
    if (!value_is_arg_reduction(&frame->value)) return PUSHED;
    int positions =
        lower_add_value(l, &(struct value){.kind = VALUE_INDEX,
                                           .dtype = extent > INT32_MAX ? WF_UINT64 : WF_UINT32,
                                           .access = nest_add_access(l->nest, &position),
                                           .node = -1});
    frame->value.operands[frame->value.operand_count++] = (int16_t)positions;
    return positions == REFUSED ? REFUSED : PUSHED;
}

// Gives each element its index along the one axis that a scan or a switch works on.
static struct layout steps_along_axis(const struct node *node) {
    struct layout steps = {.shape = node->shape};
    steps.strides[__builtin_ctz(node->axes)] = 1;
    return steps;
}

static bool find_place(struct lowering *l, int index, const struct access *access,
                       struct access *place) {
    struct layout steps = steps_along_axis(fusion_node(l->fusion, index));
    return lower_compose(l, index, access, &steps, place);
}

// One loop axis must step through the scanned one from its start, and no other may move along it.
int lower_begin_scan(struct lowering *l, struct lowering_frame *frame, const struct node *node,
                     const struct access *access) {
    struct nest *nest = l->nest;
    int scanned = __builtin_ctz(node->axes), index = frame->value.node;
    struct access place;
    if (!find_place(l, index, access, &place)) return REFUSED;
    uint32_t bit = access_axes(&place), wide = nest->roles[AXIS_WIDE];
    if (place.offset != 0 || __builtin_popcount(bit) != 1 || place.strides[__builtin_ctz(bit)] != 1)
        return lower_refuse(l, index, CUT_SCAN);
    // A diagonal moves along other axes too.
    struct layout dense;
    layout_dense(&dense, &node->shape);
    if (access->strides[__builtin_ctz(bit)] != dense.strides[scanned])
        return lower_refuse(l, index, CUT_SCAN);

    int64_t extent = nest_extent(nest, bit);
    bool is_row = shape_is_last_axis(&node->shape, scanned);
    if (bit & wide) {
        if (bit != wide || !is_row) return lower_refuse(l, index, CUT_SCAN);
    } else if ((bit & nest->roles[AXIS_PARALLEL]) && !wide && is_row && extent > TINY_EXTENT) {
        nest_set_role(nest, bit, AXIS_WIDE);
    } else if (extent <= SHORT_EXTENT) {
        unroll(l, bit, index);
    } else {
        return lower_refuse(l, index, CUT_SCAN);
    }
    frame->value.kind = VALUE_SCAN;
    frame->value.scanned = bit;
    frame->accesses[0] = frame->value.access;
    return PUSHED;
}

int lower_begin_switch(struct lowering *l, struct lowering_frame *frame, const struct node *node,
                       const struct access *access) {
    struct value *value = &frame->value;
    struct access place;
    if (!find_place(l, value->node, access, &place)) return REFUSED;
    uint32_t bit = access_axes(&place);
    if (__builtin_popcount(bit) != 1 || (bit & l->nest->roles[AXIS_WIDE]))
        return lower_refuse(l, value->node, CUT_SWITCH);
    if (bit & l->nest->roles[AXIS_PARALLEL]) unroll(l, bit, value->node);
    for (int axis = __builtin_ctz(bit), at = 0; at < l->nest->extents[axis]; at++)
        value->takes_second |= (uint32_t)(place.offset + at * place.strides[axis] >= node->place)
                               << at;
    int result = lower_begin_elementwise(l, frame, node);
    value->kind = VALUE_SWITCH;
    value->switched = bit;
    return result;
}

int lower_only_input(const struct lowering *l, const struct node *node, int access) {
    struct layout steps = steps_along_axis(node);
    struct access place;
    int64_t lowest, highest;
    if (!access_compose(l->nest, &l->nest->accesses[access], &steps, &place)) return -1;
    access_range(l->nest, &place, &lowest, &highest);
    return highest < node->place ? 0 : lowest >= node->place ? 1 : -1;
}
