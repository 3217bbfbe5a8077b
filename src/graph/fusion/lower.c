// Lowers a stored node into a nest: follows its inputs down to stored nodes, carrying the access
// through each view, broadcast and reduction. Where that cannot go on, it names a node to store.
#include "graph/fusion/lowering.h"

enum {
    MAX_DEPTH = NEST_MAX_VALUES,
    USUAL_VALUES = 384,
    MAX_REPEATED_WEIGHT = 16, // of a node that one kernel needs at several positions
};

struct lowering_frame *lowering_stack(struct fusion *fusion) {
    size_t depth = (size_t)MIN(fusion->walk->count, MAX_DEPTH);
    return arena_alloc(&fusion->arena, depth * sizeof(struct lowering_frame));
}

int lower_refuse(struct lowering *l, int node, enum cut cut) {
    bool helps = node >= 0 && l->fusion->facts[node].cut == CUT_NONE;
    l->refusal = (struct refusal){.node = helps ? node : -1, .cut = cut};
    return REFUSED;
}

bool lower_compose(struct lowering *l, int node, const struct access *access,
                   const struct layout *view, struct access *result) {
    if (access_compose(l->nest, access, view, result)) return true;
    lower_refuse(l, node, CUT_NOT_AFFINE);
    l->refusal.inner_extent =
        access_find_split(l->nest, access, view, l->nest->roles[AXIS_PARALLEL], &l->refusal.axis);
    if (!l->refusal.inner_extent) l->refusal.has_split_sum = lower_split_sum(l, access, view);
    return false;
}

int lower_refuse_as_full(struct lowering *l) {
    if (l->repeated >= 0) return lower_refuse(l, l->repeated, CUT_READ_TWICE);
    int deepest = l->depth > 0 ? l->fusion->stack[l->depth - 1].value.node : -1;
    return lower_refuse(l, l->largest_part >= 0 ? l->largest_part : deepest, CUT_KERNEL_FULL);
}

static bool is_full(const struct lowering *l) {
    const struct nest *nest = l->nest;
    return nest->value_count + 2 > NEST_MAX_VALUES ||
           (nest->value_count + 2 > USUAL_VALUES && !nest_is_dear_to_cut(l->fusion, nest)) ||
           nest->access_count + APPLY_MAX_INPUTS + 2 > NEST_MAX_ACCESSES;
}

// One operation on stored nodes is as small as a kernel gets: the device has the last word on it.
int lower_add_value(struct lowering *l, const struct value *value) {
    if (is_full(l)) return lower_refuse_as_full(l);
    int index = nest_add_value(l->nest, value);
    uint64_t bytes = l->group == PORT_GROUP ? 0 : node_bytes(fusion_node(l->fusion, l->root));
    if (value->kind != VALUE_OP && lower_can_shrink(l) && !nest_has_room(l->fusion, l->nest, bytes))
        return lower_refuse_as_full(l);
    return index;
}

// The access to an input that is broadcast to the node's shape.
static int input_access(struct lowering *l, int index, int input, int access) {
    const struct node *node = fusion_node(l->fusion, index);
    if (node->inputs[input]->count == node->count) return access;
    struct layout spread;
    struct access composed;
    layout_dense(&spread, &node->inputs[input]->shape);
    layout_broadcast(&spread, &node->shape);
    if (!lower_compose(l, index, &l->nest->accesses[access], &spread, &composed)) return REFUSED;
    return nest_add_access(l->nest, &composed);
}

int lower_begin_elementwise(struct lowering *l, struct lowering_frame *frame,
                            const struct node *node) {
    frame->value.kind = VALUE_OP;
    for (int i = 0; i < node->input_count; i++) {
        frame->accesses[i] = input_access(l, frame->value.node, i, frame->value.access);
        if (frame->accesses[i] == REFUSED) return REFUSED;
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
    if (l->depth == MAX_DEPTH || is_full(l)) return lower_refuse_as_full(l);
    struct lowering_frame *frame = &l->fusion->stack[l->depth++];
    *frame = (struct lowering_frame){.value = value, .first_value = l->nest->value_count};
    order_inputs(l, frame, node);
    frame->value.operand_count = frame->inputs_left;
    const struct access *access = &l->nest->accesses[value.access];
    if (node->kind == NODE_GATHER) {
        frame->value.kind = VALUE_GATHER;
        frame->value.slot = input_index(node, 0);
        frame->value.is_foreign = node_is_foreign(node->inputs[0]);
        frame->accesses[1] = value.access;
        return PUSHED;
    }
    if (l->group == PORT_GROUP && node->kind != NODE_ELEMENTWISE)
        return lower_refuse(l, value.node, CUT_NEEDS_MEMORY);
    frame->value.op = node->op;
    frame->value.function = node->function;
    if (node->kind == NODE_SCAN) return lower_begin_scan(l, frame, node, access);
    if (node->kind == NODE_SWITCH) return lower_begin_switch(l, frame, node, access);
    return node->kind == NODE_ELEMENTWISE ? lower_begin_elementwise(l, frame, node)
                                          : lower_begin_reduction(l, frame, node, access);
}

static bool is_loaded(const struct lowering *l, int index) {
    return l->fusion->facts[index].cut != CUT_NONE && (index != l->root || l->group == PORT_GROUP);
}

// A stored node can be read only if an earlier kernel writes it.
static bool is_ready(const struct lowering *l, int index) {
    return l->group < 0 || l->fusion->facts[index].group < l->group;
}

static int follow_view(struct lowering *l, int index, int access) {
    struct node *view = fusion_node(l->fusion, index);
    struct layout layout;
    struct access composed;
    node_peek_base(view, &layout);
    if (!lower_compose(l, index, &l->nest->accesses[access], &layout, &composed)) return REFUSED;
    composed.slides_with = 1 + walk_sliding_lineage(l->fusion->walk, view);
    return nest_add_access(l->nest, &composed);
}

// Passes over views, and switches that go one way. Returns the access to the node reached.
static int skip_to_value(struct lowering *l, int *index, int access) {
    while (access != REFUSED && !is_loaded(l, *index)) {
        const struct node *node = fusion_node(l->fusion, *index);
        int input = node->kind == NODE_SWITCH ? lower_only_input(l, node, access) : -1;
        if (input < 0 && node->kind != NODE_VIEW) break;
        if (is_full(l)) return lower_refuse_as_full(l);
        access =
            input < 0 ? follow_view(l, *index, access) : input_access(l, *index, input, access);
        *index = input_index(node, MAX(input, 0));
    }
    return access;
}

// Also notes a node that only a kernel with room to spare should repeat.
static bool may_repeat(struct lowering *l, int index) {
    const struct fact *facts = l->fusion->facts;
    if (node_is_expanded(fusion_node(l->fusion, index))) return true;
    int most = l->repeated < 0 ? MAX_REPEATED_WEIGHT : facts[l->repeated].operations;
    if (facts[index].operations >= most) l->repeated = index;
    return facts[index].weight < MAX_REPEATED_WEIGHT;
}

// Returns the node's value at the access, or PUSHED if its inputs must come first.
static int enter(struct lowering *l, int index, int access) {
    access = skip_to_value(l, &index, access);
    if (access == REFUSED) return REFUSED;
    const struct node *node = fusion_node(l->fusion, index);
    if (node->kind == NODE_FIXED && !is_loaded(l, index)) { // an index that never moves
        if (is_full(l)) return lower_refuse_as_full(l);
        access = nest_add_access(l->nest, &(struct access){.offset = node->value.i});
    }
    bool is_index = (node->kind == NODE_FIXED || node->kind == NODE_IOTA) && !is_loaded(l, index);
    bool is_repeated = false;
    for (int i = 0; i < l->nest->value_count; i++) {
        const struct value *known = &l->nest->values[i];
        is_repeated |= known->node == index;
        if (is_index && known->kind == VALUE_INDEX && known->access == access &&
            known->dtype == node->dtype)
            return i;
        if (known->node != index || known->access != access || known->dtype != node->dtype)
            continue;
        if (i < l->old_values && known->kind != VALUE_CONSTANT && l->shared_count < NEST_MAX_VALUES)
            l->shared_axes[l->shared_count++] = known->axes;
        return i;
    }
    struct value value = {.dtype = node->dtype, .slot = index, .access = access, .node = index};
    if (is_loaded(l, index)) {
        if (!is_ready(l, index)) return lower_refuse(l, -1, CUT_NONE);
        value.kind = VALUE_LOAD;
        value.is_foreign = node_is_foreign(node);
    } else if (node->input_count == 0) {
        value.kind = node->kind == NODE_CONSTANT ? VALUE_CONSTANT : VALUE_INDEX;
    } else {
        if (is_repeated && !may_repeat(l, index)) return lower_refuse(l, index, CUT_READ_TWICE);
        if (node->kind == NODE_GATHER && !is_ready(l, input_index(node, 0)))
            return lower_refuse(l, -1, CUT_NONE);
        return push(l, node, value);
    }
    return lower_add_value(l, &value);
}

static int finish(struct lowering *l) {
    const struct lowering_frame *frame = &l->fusion->stack[l->depth - 1];
    int index = fusion_node(l->fusion, frame->value.node)->kind == NODE_PRODUCT
                    ? lower_finish_product(l, &frame->value)
                    : lower_add_value(l, &frame->value);
    if (index == REFUSED) return REFUSED;
    l->depth--;
    int node = frame->value.node, size = l->nest->value_count - frame->first_value;
    // A switch is as large as all of the parts, of which it may hold only a few.
    if (node_is_expanded(fusion_node(l->fusion, node)) || frame->value.kind == VALUE_SWITCH)
        size = 0;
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

bool lower_store(struct fusion *fusion, int group, int root, const struct access *access,
                 struct sharing *sharing, struct refusal *refusal) {
    struct nest *nest = fusion->nest;
    struct lowering l = {.fusion = fusion,
                         .nest = nest,
                         .group = group,
                         .root = root,
                         .old_values = nest->value_count,
                         .largest_part = -1,
                         .repeated = -1,
                         .refusal = {.node = -1}};
    for (int axis = 0; axis < NEST_MAX_AXES; axis++) l.unrolled_by[axis] = -1;
    const struct node *node = fusion_node(fusion, root);
    bool is_update = node->kind == NODE_UPDATE && group != PORT_GROUP;
    int value = is_full(&l) ? REFUSED
                            : lower_value(&l, is_update ? input_index(node, 1) : root,
                                          nest_add_access(nest, access));
    if (value != REFUSED && lower_check(&l, access) == REFUSED) value = REFUSED;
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
