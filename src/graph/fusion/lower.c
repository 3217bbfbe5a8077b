// Lowers a stored node into a nest: follows its inputs down to stored nodes, carrying the access
// through each view, broadcast and reduction. Where that cannot go on, it names a node to store.
#include "graph/fusion/fusion.h"

enum {
    MAX_REPEATED_ROW = 2048,
    MAX_POINTS_TO_REPEAT_ROW = 1 << 22,
    MAX_DEPTH = NEST_MAX_VALUES,
    MAX_REPEATED_WEIGHT = 16, // of a node that one kernel needs at several positions
    LOAD_WEIGHT = 4,
    MAX_WORK = 4096,
    // Redundant work in a kernel smaller than this costs less than another launch.
    MIN_POINTS_TO_HOIST = 1 << 18,
    MIN_OPERATIONS_TO_HOIST = 16,
};

struct lowering_frame {
    struct value value;
    int first_value; // the nest's count when this began
    int inputs_left;
    int inputs[APPLY_MAX_INPUTS]; // taken from the end
    int accesses[APPLY_MAX_INPUTS];
};

struct lowering {
    struct fusion *fusion;
    struct nest *nest;
    int group, root;
    int old_values;
    int depth;
    int unrolled_by[NEST_MAX_AXES]; // the reduction that made each axis short
    int largest_part, largest_size; // the finished node with most values under it
    uint32_t shared_axes[NEST_MAX_VALUES];
    int shared_count;
    struct refusal refusal;
};

enum {
    REFUSED = -1,
    PUSHED = -2,
};

struct lowering_frame *lowering_stack(struct fusion *fusion) {
    size_t depth = (size_t)MIN(fusion->walk->count, MAX_DEPTH);
    return arena_alloc(&fusion->arena, depth * sizeof(struct lowering_frame));
}

static int refuse(struct lowering *l, int node, enum cut cut) {
    bool helps = node >= 0 && l->fusion->facts[node].cut == CUT_NONE;
    l->refusal = (struct refusal){helps ? node : -1, cut};
    return REFUSED;
}

static int refuse_as_full(struct lowering *l) {
    int deepest = l->depth > 0 ? l->fusion->stack[l->depth - 1].value.node : -1;
    return refuse(l, l->largest_part >= 0 ? l->largest_part : deepest, CUT_KERNEL_FULL);
}

static bool is_full(const struct nest *nest) {
    return nest->value_count + 2 > NEST_MAX_VALUES ||
           nest->access_count + APPLY_MAX_INPUTS + 2 > NEST_MAX_ACCESSES;
}

// One operation on stored nodes is as small as a kernel gets: the device has the last word on it.
static int add_value(struct lowering *l, const struct value *value) {
    if (is_full(l->nest)) return refuse_as_full(l);
    int index = nest_add_value(l->nest, value);
    bool can_shrink = l->largest_part >= 0 || l->group != NO_GROUP;
    if (value->kind != VALUE_OP && can_shrink &&
        !nest_has_room(l->fusion, l->nest, (int64_t)node_bytes(fusion_node(l->fusion, l->root))))
        return refuse_as_full(l);
    return index;
}

// ---- Axes of reductions ----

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
static bool may_repeat_row(const struct nest *nest) {
    uint32_t wide = nest->roles[AXIS_WIDE];
    return nest_extent(nest, wide) <= MAX_REPEATED_ROW &&
           nest_extent(nest, wide | nest->roles[AXIS_PARALLEL]) <= MAX_POINTS_TO_REPEAT_ROW;
}

// An axis that the result is broadcast along can serve as the reduction's own. The elements that it
// reads are then the very ones that its consumers read, which is what fuses a softmax.
static enum cut place_reduction(struct lowering *l, int node, uint32_t varying,
                                const wf_shape *extents, int *axes) {
    struct nest *nest = l->nest;
    uint32_t broadcast = nest->roles[AXIS_PARALLEL] & ~varying;
    int64_t extent = shape_count(extents), copies = nest_copies(nest, varying);
    if (extent <= SHORT_EXTENT && copies * extent <= MAX_UNROLLED_COPIES) {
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
        return wide && !varying && may_repeat_row(nest) ? CUT_NONE : CUT_OTHER_ROWS;
    unroll(l, broadcast, node);
    return CUT_NONE;
}

static int begin_reduction(struct lowering *l, struct lowering_frame *frame,
                           const struct node *node, const struct access *access) {
    struct layout whole, kept = {0}, reduced = {0};
    layout_dense(&whole, &node->inputs[0]->shape);
    for (int axis = 0; axis < whole.shape.rank; axis++) {
        if (whole.shape.dims[axis] == 1) continue;
        struct layout *part = node->axes >> axis & 1 ? &reduced : &kept;
        part->strides[part->shape.rank] = whole.strides[axis];
        part->shape.dims[part->shape.rank++] = whole.shape.dims[axis];
    }
    struct access term, position = {0};
    int axes[WF_MAX_RANK], index = frame->value.node;
    if (!access_compose(l->nest, access, &kept, &term)) return refuse(l, index, CUT_NOT_AFFINE);
    if (reduced.shape.rank > 0) {
        enum cut cut = place_reduction(l, index, access_axes(access), &reduced.shape, axes);
        if (cut != CUT_NONE) return refuse(l, index, cut);
    }
    int64_t extent = 1;
    for (int i = reduced.shape.rank - 1; i >= 0; extent *= reduced.shape.dims[i--]) {
        term.strides[axes[i]] = reduced.strides[i];
        position.strides[axes[i]] = extent;
    }
    frame->value.kind = VALUE_REDUCE;
    frame->value.reduced = axis_bits(axes, reduced.shape.rank);
    frame->accesses[0] = nest_add_access(l->nest, &term);
    if (node->op == REDUCE_CUSTOM)
        frame->accesses[1] = nest_add_access(l->nest, &(struct access){0});
    if (!value_is_arg_reduction(&frame->value)) return PUSHED;
    int positions =
        add_value(l, &(struct value){.kind = VALUE_INDEX,
                                     .dtype = extent > INT32_MAX ? WF_UINT64 : WF_UINT32,
                                     .access = nest_add_access(l->nest, &position),
                                     .node = -1});
    frame->value.operands[frame->value.operand_count++] = (int16_t)positions;
    return positions == REFUSED ? REFUSED : PUSHED;
}

// ---- The walk ----

static int begin_elementwise(struct lowering *l, struct lowering_frame *frame,
                             const struct node *node, const struct access *access) {
    frame->value.kind = VALUE_OP;
    for (int i = 0; i < node->input_count; i++) {
        frame->accesses[i] = frame->value.access;
        if (node->inputs[i]->count == node->count) continue;
        struct layout spread;
        struct access composed;
        layout_dense(&spread, &node->inputs[i]->shape);
        layout_broadcast(&spread, &node->shape);
        if (!access_compose(l->nest, access, &spread, &composed))
            return refuse(l, frame->value.node, CUT_NOT_AFFINE);
        frame->accesses[i] = nest_add_access(l->nest, &composed);
    }
    return PUSHED;
}

// The costliest input goes first, so that a full kernel has a large finished part to cut off.
static void order_inputs(const struct lowering *l, struct lowering_frame *frame,
                         const struct node *node) {
    int weights[APPLY_MAX_INPUTS];
    for (int input = node->input_count - 1; input >= (node->kind == NODE_GATHER); input--) {
        const struct fact *fact = &l->fusion->facts[input_index(node, input)];
        int weight = fact->cut == CUT_NONE ? fact->operations : 0, place = frame->inputs_left++;
        for (; place > 0 && weights[place - 1] > weight; place--) {
            weights[place] = weights[place - 1];
            frame->inputs[place] = frame->inputs[place - 1];
        }
        weights[place] = weight;
        frame->inputs[place] = input;
    }
}

static int push(struct lowering *l, const struct node *node, struct value value) {
    if (l->depth == MAX_DEPTH || is_full(l->nest)) return refuse_as_full(l);
    struct lowering_frame *frame = &l->fusion->stack[l->depth++];
    *frame = (struct lowering_frame){.value = value, .first_value = l->nest->value_count};
    order_inputs(l, frame, node);
    frame->value.operand_count = frame->inputs_left;
    const struct access *access = &l->nest->accesses[value.access];
    if (node->kind == NODE_GATHER) {
        frame->value.kind = VALUE_GATHER;
        frame->value.slot = input_index(node, 0);
        frame->accesses[1] = value.access;
        return PUSHED;
    }
    frame->value.op = node->op;
    frame->value.function = node->function;
    return node->kind == NODE_REDUCE ? begin_reduction(l, frame, node, access)
                                     : begin_elementwise(l, frame, node, access);
}

static bool is_loaded(const struct lowering *l, int index) {
    return l->fusion->facts[index].cut != CUT_NONE && index != l->root;
}

// A stored node can be read only if an earlier kernel writes it.
static bool is_ready(const struct lowering *l, int index) {
    return l->group == NO_GROUP || l->fusion->facts[index].group < l->group;
}

static int follow_view(struct lowering *l, int *index, int access) {
    struct layout layout;
    struct access composed;
    if (is_full(l->nest)) return refuse_as_full(l);
    const struct node *base = node_base(fusion_node(l->fusion, *index), &layout);
    if (!access_compose(l->nest, &l->nest->accesses[access], &layout, &composed))
        return refuse(l, *index, CUT_NOT_AFFINE);
    composed.slides_with = 1 + walk_sliding_family(l->fusion->walk, fusion_node(l->fusion, *index));
    *index = (int)base->walk_index;
    return nest_add_access(l->nest, &composed);
}

static bool is_too_heavy_to_repeat(const struct lowering *l, int index) {
    const struct fact *fact = &l->fusion->facts[index];
    return !is_loaded(l, index) && !node_is_expanded(fusion_node(l->fusion, index)) &&
           fact->operations + LOAD_WEIGHT * fact->loads >= MAX_REPEATED_WEIGHT;
}

// Returns the node's value at the access, or PUSHED if its inputs must come first.
static int enter(struct lowering *l, int index, int access) {
    if (fusion_node(l->fusion, index)->kind == NODE_VIEW && !is_loaded(l, index)) {
        access = follow_view(l, &index, access);
        if (access == REFUSED) return REFUSED;
    }
    const struct node *node = fusion_node(l->fusion, index);
    bool is_repeated = false;
    for (int i = 0; i < l->nest->value_count; i++) {
        const struct value *known = &l->nest->values[i];
        is_repeated |= known->node == index;
        if (known->node != index || known->access != access) continue;
        if (i < l->old_values && known->kind != VALUE_CONSTANT && l->shared_count < NEST_MAX_VALUES)
            l->shared_axes[l->shared_count++] = known->axes;
        return i;
    }
    struct value value = {.dtype = node->dtype, .slot = index, .access = access, .node = index};
    if (is_loaded(l, index)) {
        if (!is_ready(l, index)) return refuse(l, -1, CUT_NONE);
        value.kind = VALUE_LOAD;
        value.is_foreign = node_is_foreign(node);
    } else if (node->kind == NODE_CONSTANT || node->kind == NODE_IOTA) {
        value.kind = node->kind == NODE_IOTA ? VALUE_INDEX : VALUE_CONSTANT;
    } else {
        if (is_repeated && is_too_heavy_to_repeat(l, index))
            return refuse(l, index, CUT_READ_TWICE);
        if (node->kind == NODE_GATHER && !is_ready(l, input_index(node, 0)))
            return refuse(l, -1, CUT_NONE);
        return push(l, node, value);
    }
    return add_value(l, &value);
}

static int finish(struct lowering *l) {
    const struct lowering_frame *frame = &l->fusion->stack[l->depth - 1];
    int index = add_value(l, &frame->value);
    if (index == REFUSED) return REFUSED;
    l->depth--;
    int node = frame->value.node, size = l->nest->value_count - frame->first_value;
    if (node_is_expanded(fusion_node(l->fusion, node))) size = 0;
    if (node != l->root && size >= l->largest_size) {
        l->largest_part = node;
        l->largest_size = size;
    }
    return index;
}

static int lower_value(struct lowering *l, int index, int access) {
    int result = enter(l, index, access);
    while (result != REFUSED && l->depth > 0) {
        struct lowering_frame *frame = &l->fusion->stack[l->depth - 1];
        const struct node *node = fusion_node(l->fusion, frame->value.node);
        if (result != PUSHED) {
            int input = frame->inputs[--frame->inputs_left];
            frame->value.operands[node->kind == NODE_GATHER ? 0 : input] = (int16_t)result;
        }
        if (frame->inputs_left == 0) {
            result = finish(l);
        } else {
            int input = frame->inputs[frame->inputs_left - 1];
            result = enter(l, input_index(node, input), frame->accesses[input]);
        }
    }
    return result;
}

// ---- Checks that need the axes' final roles ----

static int refuse_unrolling(struct lowering *l, uint32_t axes) {
    int culprit = -1;
    FOR_EACH_BIT (axis, axes & l->nest->roles[AXIS_SHORT]) {
        if (l->unrolled_by[axis] >= 0 && l->unrolled_by[axis] != l->root)
            culprit = l->unrolled_by[axis];
    }
    return refuse(l, culprit >= 0 ? culprit : l->largest_part, CUT_KERNEL_FULL);
}

// Work that does not vary along some parallel axes is repeated by every thread along them.
static bool is_worth_hoisting(const struct lowering *l, const struct value *value) {
    const struct nest *nest = l->nest;
    if (value->node < 0 || l->fusion->facts[value->node].cut != CUT_NONE) return false;
    bool repeats_row = l->fusion->facts[value->node].has_reduction && nest->roles[AXIS_WIDE] &&
                       !(value->axes & nest->roles[AXIS_PARALLEL]) && may_repeat_row(nest);
    if (repeats_row) return false;
    int64_t repeats = nest_extent(nest, nest->roles[AXIS_PARALLEL] & ~value->axes);
    int64_t operations = l->fusion->facts[value->node].operations;
    int64_t points = nest_extent(nest, nest->roles[AXIS_PARALLEL] | value->axes);
    return repeats > TINY_EXTENT && operations >= MIN_OPERATIONS_TO_HOIST &&
           points >= MIN_POINTS_TO_HOIST / (operations / MIN_OPERATIONS_TO_HOIST) &&
           !node_is_expanded(fusion_node(l->fusion, value->node));
}

static int check_nest(struct lowering *l, uint32_t stored_axes) {
    struct nest *nest = l->nest;
    int wide_count = 0;
    for (int i = nest->value_count - 1; i >= 0; i--) {
        const struct value *value = &nest->values[i];
        bool is_wide = value_is_wide(nest, value);
        if (nest_copies(nest, value->axes | value->reduced) >
            (is_wide ? MAX_ACCUMULATORS : MAX_UNROLLED_COPIES))
            return refuse_unrolling(l, value->axes | value->reduced);
        if (is_worth_hoisting(l, value)) return refuse(l, value->node, CUT_BROADCAST);
        wide_count += is_wide;
    }
    if (nest_copies(nest, stored_axes) > MAX_UNROLLED_COPIES)
        return refuse_unrolling(l, stored_axes);
    bool can_shrink = l->largest_part >= 0 || l->group != NO_GROUP;
    if (wide_count > NEST_MAX_WIDE_REDUCTIONS || (can_shrink && nest_work(nest) > MAX_WORK))
        return refuse_as_full(l);
    return 0;
}

bool lower_store(struct fusion *fusion, int group, int root, const struct access *access,
                 struct sharing *sharing, struct refusal *refusal) {
    struct nest *nest = fusion->nest;
    struct lowering l = {.fusion = fusion,
                         .nest = nest,
                         .group = group,
                         .root = root,
                         .old_values = nest->value_count,
                         .largest_part = -1,
                         .refusal = {.node = -1}};
    for (int axis = 0; axis < NEST_MAX_AXES; axis++) l.unrolled_by[axis] = -1;
    const struct node *node = fusion_node(fusion, root);
    bool is_update = node->kind == NODE_UPDATE;
    int value = is_full(nest) ? REFUSED
                              : lower_value(&l, is_update ? input_index(node, 1) : root,
                                            nest_add_access(nest, access));
    if (value != REFUSED && check_nest(&l, access_axes(access)) == REFUSED) value = REFUSED;
    *refusal = l.refusal;
    if (value == REFUSED) return false;

    nest->stores[nest->store_count] = (struct store){.value = value,
                                                     .access = nest_add_access(nest, access),
                                                     .slot = STEP_SLOT(nest->store_count),
                                                     .dtype = node->dtype,
                                                     .is_padded = !is_update};
    nest->store_count++;
    *sharing = (struct sharing){0};
    uint32_t parallel = nest->roles[AXIS_PARALLEL], points = parallel | nest->roles[AXIS_WIDE];
    for (int i = 0; i < l.shared_count; i++) {
        sharing->has_row |= (l.shared_axes[i] & parallel) == parallel;
        sharing->has_point |= (l.shared_axes[i] & points) == points;
    }
    return true;
}
