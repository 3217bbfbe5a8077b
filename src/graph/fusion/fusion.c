// Three steps, repeated until they store nothing more: cut each stored node's expression down to
// one kernel, gather stored nodes into groups, and store what several groups would each compute.
#include "graph/fusion/fusion.h"

#include "graph/tuned.h"

#include <stdlib.h>

enum {
    GROUPS_TRIED = 8,
    PLACEMENTS_TRIED = 6,
    // Below this a launch costs more than the kernel, so unrelated work may as well share one.
    MAX_POINTS_OF_SMALL_KERNEL = 1 << 16,
    MIN_SHRINK_TO_KEEP = 32,
};

bool fusion_store(struct fusion *fusion, int index, enum cut cut) {
    if (fusion->facts[index].cut != CUT_NONE) return false;
    fusion->facts[index].cut = cut;
    return true;
}

static bool is_kernel(const struct fusion *fusion, int index) {
    enum node_kind kind = fusion_node(fusion, index)->kind;
    return fusion->facts[index].cut != CUT_NONE && kind != NODE_STORED && kind != NODE_BLANK &&
           kind != NODE_RESULT && !fusion->facts[index].routine;
}

struct layout update_region(const struct node *update) {
    struct layout region = {.shape = update->inputs[1]->shape, .offset = update->offset};
    for (int axis = 0; axis < region.shape.rank; axis++)
        region.strides[axis] = update->strides[axis];
    return region;
}

// ---- What is stored whatever the kernels look like ----

static void store_what_must_be(struct fusion *fusion) {
    for (int i = 0; i < fusion->walk->count; i++) {
        const struct node *node = fusion_node(fusion, i);
        if (node->kind == NODE_STORED) fusion_store(fusion, i, CUT_ALREADY_STORED);
        if (fusion->walk->entries[i].is_root) fusion_store(fusion, i, CUT_REQUESTED);
        fusion->facts[i].routine = tuned_routine(node);
        if (node->kind == NODE_BLANK || node->kind >= NODE_UPDATE || fusion->facts[i].routine)
            fusion_store(fusion, i, CUT_NOT_FUSABLE);
        if (node->kind == NODE_GATHER || node->kind == NODE_UPDATE)
            fusion_store(fusion, input_index(node, 0), CUT_NEEDS_MEMORY);
    }
}

// In `x = f(x)`, storing the new x lets the old one go, and spares the next step from redoing f.
static wf_status store_new_state(struct fusion *fusion) {
    int64_t *pinned = arena_alloc(&fusion->arena, (size_t)fusion->walk->count * sizeof *pinned);
    if (!pinned) return WF_ERROR_MEMORY;
    for (int i = 0; i < fusion->walk->count; i++) {
        const struct node *node = fusion_node(fusion, i);
        if (node->kind == NODE_STORED && !node_has_handle(node)) pinned[i] = node->count;
        if (fusion->facts[i].cut != CUT_NONE) continue;
        for (int input = 0; input < node->input_count; input++)
            pinned[i] = MAX(pinned[i], pinned[input_index(node, input)]);
        if (node->anchors && node->kind != NODE_VIEW && pinned[i] >= node->count &&
            fusion_store(fusion, i, CUT_REPLACES_INPUT))
            pinned[i] = 0;
    }
    return WF_OK;
}

// A value that an earlier evaluation computed in passing is wanted again, and may be once more.
static wf_status store_what_recurs(struct fusion *fusion) {
    bool *is_wanted = arena_alloc(&fusion->arena, (size_t)fusion->walk->count);
    if (!is_wanted) return WF_ERROR_MEMORY;
    facts_measure(fusion);
    facts_find_survivors(fusion);
    for (int i = fusion->walk->count - 1; i >= 0; i--) {
        const struct node *node = fusion_node(fusion, i);
        bool recurs = node->was_computed && fusion->facts[i].survives && fact_is_costly(fusion, i);
        if (is_wanted[i] && recurs) fusion_store(fusion, i, CUT_COMPUTED_BEFORE);
        if (recurs) continue; // what lies under it is needed this once
        for (int input = 0; input < node->input_count; input++)
            is_wanted[input_index(node, input)] |= is_wanted[i] || fusion->facts[i].cut != CUT_NONE;
    }
    return WF_OK;
}

static int compare_keys(const void *left, const void *right) {
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

// Whatever does not depend on an update goes before it, and so can still read the old value.
static wf_status order_nodes(struct fusion *fusion) {
    size_t count = (size_t)fusion->walk->count;
    int64_t *keys = arena_alloc(&fusion->arena, count * sizeof *keys);
    fusion->order = arena_alloc(&fusion->arena, count * sizeof *fusion->order);
    if (!keys || !fusion->order) return WF_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const struct node *node = fusion_node(fusion, (int)i);
        int64_t level = 0;
        for (int input = 0; input < node->input_count; input++)
            level = MAX(level, keys[input_index(node, input)] >> 32);
        level += node->kind == NODE_UPDATE ||
                 (node->kind == NODE_CALL && node->input_count > node->call->input_count);
        keys[i] = level << 32 | (int64_t)i;
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) fusion->order[i] = (int)(keys[i] & INT32_MAX);
    return WF_OK;
}

// ---- One kernel for each stored node ----

// A thread past the end repeats another's loads, and may see them overwritten. It stores nothing,
// but it must not raise a fault, or gather at what are no longer positions.
bool fusion_can_overwrite(const struct nest *nest, int slot, const struct store *store) {
    bool overlaps = false, faults = false;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        faults |=
            value_can_fault(value) || (value->kind == VALUE_GATHER && store->dtype == WF_INT64);
        if (!value_reads_array(value) || value->slot != slot) continue;
        if (value->kind == VALUE_GATHER ||
            nest->accesses[value->access].slides_with != nest->accesses[store->access].slides_with)
            return false;
        if (!accesses_may_meet(nest, store->access, value->access)) continue;
        if (value->access != store->access) return false;
        overlaps = true;
    }
    return !(overlaps && faults);
}

wf_status fusion_cannot_lower(const struct fusion *fusion, int index) {
    return error_set(WF_ERROR_LIMIT, "an operation of shape %s has too many axes for one kernel",
                     shape_text(&fusion_node(fusion, index)->shape).text);
}

static bool fits_its_kernels(struct fusion *fusion, int index, struct refusal *refusal) {
    if (fusion->facts[index].ports) return routines_fit_ports(fusion, index, refusal);
    return !is_kernel(fusion, index) || fusion_lower_alone(fusion, index, refusal);
}

static wf_status cut_to_kernels(struct fusion *fusion) {
    for (bool has_cut = true; has_cut;) {
        has_cut = false;
        facts_measure(fusion);
        for (int i = fusion->walk->count - 1; i >= 0; i--) {
            struct refusal refusal;
            while (!fits_its_kernels(fusion, i, &refusal)) {
                if (refusal.node < 0) return fusion_cannot_lower(fusion, i);
                has_cut = fusion_store(fusion, refusal.node, refusal.cut);
                // Costs above the new cut are now too high; a short walk can afford to know.
                if (fusion->walk->count <= 2 * NEST_MAX_VALUES) facts_measure(fusion);
            }
        }
    }
    return WF_OK;
}

// ---- Groups ----

// Steps to the next way of laying the node's axes on distinct axes of the nest, in counting order.
static bool next_placement(const struct nest *nest, const wf_shape *shape, int *axes,
                           bool is_first) {
    int place = is_first ? 0 : shape->rank - 1;
    if (shape->rank == 0) return is_first;
    if (is_first) axes[0] = -1;
    for (int steps = 0; place >= 0 && steps < NEST_MAX_AXES * NEST_MAX_AXES; steps++) {
        if (++axes[place] == nest->axis_count) {
            place--;
            continue;
        }
        bool fits = nest->extents[axes[place]] == shape->dims[place];
        for (int i = 0; i < place; i++) fits &= axes[i] != axes[place];
        if (fits && place == shape->rank - 1) return true;
        if (fits) axes[++place] = -1;
    }
    return false;
}

// Joining pays where loads are shared, and costs nothing where the new member moves through memory
// just as the old ones do.
static bool is_worth_joining(const struct fusion *fusion, const struct nest *before,
                             const struct sharing *sharing) {
    const struct nest *nest = fusion->nest;
    uint32_t wide = nest->roles[AXIS_WIDE];
    if (nest_extent(nest, nest->roles[AXIS_PARALLEL] | wide) <=
        threshold(fusion->traits, MAX_POINTS_OF_SMALL_KERNEL))
        return true;
    bool reads_rows = false, is_alike = wide && nest_pass_count(nest) == 1;
    for (int i = before->value_count; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (!value_reads_array(value) || !(value->axes & wide)) continue;
        reads_rows = true;
        is_alike &= value->access < before->access_count;
    }
    return reads_rows ? sharing->has_point || is_alike : sharing->has_row;
}

// Each element must be stored by one thread: the store covers the parallel axes, and all of the
// wide axes or none.
static bool stores_are_whole(const struct nest *nest) {
    for (int i = 0; i < nest->store_count; i++) {
        uint32_t axes = access_axes(&nest->accesses[nest->stores[i].access]);
        uint32_t wide = nest->roles[AXIS_WIDE];
        if ((nest->roles[AXIS_PARALLEL] & ~axes) || ((axes & wide) && (wide & ~axes))) return false;
    }
    return true;
}

static bool try_join(struct fusion *fusion, int group_index, int index) {
    const struct group *group = &fusion->groups[group_index];
    if (!group->nest || group->member_count == NEST_MAX_STORES ||
        fusion_node(fusion, group->members[0])->kind == NODE_UPDATE)
        return false;
    const struct node *node = fusion_node(fusion, index);
    wf_shape shape = shape_squeezed(&node->shape);
    struct layout dense;
    layout_dense(&dense, &shape);
    int axes[WF_MAX_RANK];
    for (int tried = 0;
         tried < PLACEMENTS_TRIED && next_placement(group->nest, &shape, axes, !tried); tried++) {
        struct access access = {0};
        for (int i = 0; i < shape.rank; i++) access.strides[axes[i]] = dense.strides[i];
        struct sharing sharing;
        struct refusal refusal;
        nest_assign(fusion->nest, group->nest);
        if (nest_has_room(fusion, group->nest, node_bytes(node)) &&
            lower_store(fusion, group_index, index, &access, &sharing, &refusal) &&
            stores_are_whole(fusion->nest) && is_worth_joining(fusion, group->nest, &sharing) &&
            fusion_can_schedule(fusion))
            return true;
    }
    return false;
}

static void add_member(struct fusion *fusion, int group, int index) {
    fusion->facts[index].group = group;
    fusion->groups[group].members[fusion->groups[group].member_count++] = index;
}

static wf_status place_in_group(struct fusion *fusion, int index) {
    const struct node *node = fusion_node(fusion, index);
    int group = fusion->group_count - 1, oldest = MAX(fusion->group_count - GROUPS_TRIED, 0);
    bool may_join = is_kernel(fusion, index) && node->kind != NODE_UPDATE;
    while (may_join && group >= oldest && !try_join(fusion, group, index)) group--;
    if (!may_join || group < oldest) {
        struct refusal refusal;
        if (is_kernel(fusion, index) && !fusion_lower_alone(fusion, index, &refusal))
            return fusion_cannot_lower(fusion, index);
        group = fusion->group_count++;
        fusion->groups[group] = (struct group){0};
    }
    add_member(fusion, group, index);
    if (!is_kernel(fusion, index)) return WF_OK;
    fusion->groups[group].nest = nest_snapshot(&fusion->arena, fusion->nest);
    return fusion->groups[group].nest ? WF_OK : WF_ERROR_MEMORY;
}

static wf_status form_groups(struct fusion *fusion) {
    fusion->group_count = 0;
    for (int i = 0; i < fusion->walk->count; i++) {
        int index = fusion->order[i];
        const struct node *node = fusion_node(fusion, index);
        struct fact *fact = &fusion->facts[index];
        fact->group =
            node->kind == NODE_RESULT ? fusion->facts[input_index(node, 0)].group : NO_GROUP;
        if (fact->cut != CUT_NONE && node->kind != NODE_STORED && node->kind != NODE_RESULT)
            TRY(place_in_group(fusion, index));
    }
    facts_find_survivors(fusion);
    facts_find_readers(fusion);
    return WF_OK;
}

// ---- What groups have in common ----

// Only the topmost such nodes: storing one may leave those under it with a single reader.
static bool store_shared_work(struct fusion *fusion, bool *is_covered) {
    bool has_cut = false;
    for (int i = 0; i < fusion->walk->count; i++) is_covered[i] = false;
    for (int i = fusion->walk->count - 1; i >= 0; i--) {
        const struct fact *fact = &fusion->facts[i];
        const struct node *node = fusion_node(fusion, i);
        if (fact->cut != CUT_NONE) continue;
        if (!is_covered[i] && fact->first_reader < fact->last_reader && fact_is_costly(fusion, i))
            has_cut = is_covered[i] = fusion_store(fusion, i, CUT_SHARED);
        for (int input = 0; is_covered[i] && input < node->input_count; input++)
            is_covered[input_index(node, input)] = true;
    }
    return has_cut;
}

// Copying a small view out before an update spares the update a copy of its whole base.
static bool store_views_before_updates(struct fusion *fusion, int *updating_group) {
    bool has_cut = false;
    for (int i = 0; i < fusion->walk->count; i++) updating_group[i] = fusion->group_count;
    for (int i = 0; i < fusion->walk->count; i++)
        if (fusion_node(fusion, i)->kind == NODE_UPDATE)
            updating_group[input_index(fusion_node(fusion, i), 0)] = fusion->facts[i].group;
    for (int i = 0; i < fusion->walk->count; i++) {
        const struct node *node = fusion_node(fusion, i);
        if (node->kind != NODE_VIEW) continue;
        int base = input_index(node, 0);
        if (!fusion->facts[base].survives && fusion->facts[i].last_reader > updating_group[base] &&
            node->count * 4 <= node->inputs[0]->count &&
            node->inputs[0]->count > threshold(fusion->traits, MAX_POINTS_OF_SMALL_KERNEL))
            has_cut |= fusion_store(fusion, i, CUT_READ_BEFORE_UPDATE);
    }
    return has_cut;
}

// A reduction that something still holds is costly to redo and nearly free to store on the way.
static void keep_reductions(struct fusion *fusion, int group_index) {
    struct group *group = &fusion->groups[group_index];
    struct nest *nest = group->nest;
    for (int i = 0; nest && i < nest->value_count && nest->store_count < NEST_MAX_STORES; i++) {
        const struct value *value = &nest->values[i];
        if (!value_is_wide(nest, value)) continue;
        const struct node *node = fusion_node(fusion, value->node);
        const struct fact *fact = &fusion->facts[value->node];
        uint32_t axes = access_axes(&nest->accesses[value->access]);
        if (fact->cut != CUT_NONE || !fact->survives || value->dtype != node->dtype ||
            fact->first_reader != fact->last_reader ||
            node->count * MIN_SHRINK_TO_KEEP > node->footprint ||
            !access_is_permutation(nest, &nest->accesses[value->access], node->count) ||
            (nest->roles[AXIS_PARALLEL] & ~axes) || !nest_has_room(fusion, nest, node_bytes(node)))
            continue;
        fusion_store(fusion, value->node, CUT_CHEAP_TO_KEEP);
        nest->stores[nest->store_count] = (struct store){.value = i,
                                                         .access = value->access,
                                                         .slot = STEP_SLOT(nest->store_count),
                                                         .dtype = node->dtype,
                                                         .is_padded = true};
        nest->store_count++;
        add_member(fusion, group_index, value->node);
    }
}

wf_status fusion_decide(const struct walk *walk, struct fusion *fusion) {
    *fusion = (struct fusion){.walk = walk, .traits = device_traits(walk->graph->device)};
    size_t count = (size_t)walk->count;
    fusion->facts = arena_alloc(&fusion->arena, count * sizeof *fusion->facts);
    fusion->groups = arena_alloc(&fusion->arena, count * sizeof *fusion->groups);
    fusion->nest = nest_create(&fusion->arena);
    fusion->trial = nest_create(&fusion->arena);
    fusion->stack = lowering_stack(fusion);
    bool *flags = arena_alloc(&fusion->arena, count);
    int *numbers = arena_alloc(&fusion->arena, count * sizeof *numbers);
    if (!fusion->facts || !fusion->groups || !fusion->nest || !fusion->trial || !fusion->stack ||
        !flags || !numbers)
        return WF_ERROR_MEMORY;
    store_what_must_be(fusion);
    TRY(store_new_state(fusion));
    TRY(store_what_recurs(fusion));
    for (int i = 0; i < walk->count; i++)
        if (fusion->facts[i].routine) TRY(routines_describe(fusion, i));
    TRY(order_nodes(fusion));
    do {
        TRY(cut_to_kernels(fusion));
        TRY(form_groups(fusion));
    } while (store_shared_work(fusion, flags) || store_views_before_updates(fusion, numbers));
    for (int group = 0; group < fusion->group_count; group++) keep_reductions(fusion, group);
    return WF_OK;
}
