// Decides which nodes are statements, in a few sweeps. A cut costs a barrier here, not a launch, so
// a statement is just elementwise work on strided arrays, with at most one reduction at its root.
#include "graph/script/parts.h"

#include <string.h>

enum {
    UNOWNED = -2
};

// ---- Gathering ----

struct variety {
    int count;
    int64_t seen[SURVEY_VARIETY][2];
};

static int note_variety(struct variety *variety, int64_t first, int64_t second) {
    if (variety->count == SURVEY_VARIETY) return variety->count;
    for (int i = 0; i < variety->count; i++)
        if (variety->seen[i][0] == first && variety->seen[i][1] == second) return variety->count;
    variety->seen[variety->count][0] = first;
    variety->seen[variety->count][1] = second;
    return ++variety->count;
}

bool script_takes(const struct node *node) {
    if (node->count > INT32_MAX) return false;
    switch (node->kind) {
    case NODE_STORED: return node->buffer && !node->buffer->is_foreign;
    case NODE_ELEMENTWISE:
    case NODE_PRODUCT: return !node->function;
    case NODE_REDUCE: return node->op <= REDUCE_MAX;
    case NODE_SCAN:
    case NODE_SWITCH:
    case NODE_CALL:
    case NODE_RESULT: return false;
    default: return true;
    }
}

static int64_t points_of(const struct node *node) {
    if (node->kind == NODE_UPDATE) return node->inputs[1]->count;
    if (node->kind == NODE_REDUCE) return node->inputs[0]->count;
    if (node->kind != NODE_PRODUCT) return node->kind >= NODE_ELEMENTWISE ? node->count : 0;
    int64_t points = node->count;
    for (int axis = 0; axis < node->inputs[0]->shape.rank; axis++)
        if (node->axes >> axis & 1) points *= node->inputs[0]->shape.dims[axis];
    return points;
}

// Returns whether it is pending and was not yet part of the script.
static bool include(struct script *s, const struct node *node, bool *suits) {
    struct role *role = role_of(s, node);
    if (role->stamp == s->stamp) return false;
    *role = (struct role){.stamp = s->stamp,
                          .owner = UNOWNED,
                          .last_reader = NONE,
                          .last_update = NONE,
                          .first = NONE,
                          .array = NONE,
                          .statement = NONE,
                          .is_stored = node->kind == NODE_STORED};
    *suits &= script_takes(node);
    return node->kind != NODE_STORED;
}

static bool make_room(struct script *s) {
    size_t count = (size_t)s->walk->count, known = s->roles.count;
    if (!LIST_RESERVE(s->roles, count) || !LIST_RESERVE(s->order, count) ||
        !LIST_RESERVE(s->numbers, 2 * count + 2))
        return false;
    for (; known < count; known++) s->roles.items[known].stamp = 0;
    s->roles.count = known;
    return true;
}

wf_status roles_gather(struct script *s, const int *targets, int count, struct survey *survey,
                       bool *suits) {
    if (!make_room(s)) return WF_ERROR_MEMORY;
    const struct walk_entry *entries = s->walk->entries;
    int waiting = 0, last = 0;
    for (int i = 0; i < (targets ? count : s->walk->count); i++) {
        int index = targets ? targets[i] : i;
        if (!targets && !entries[index].is_root) continue;
        waiting += include(s, entries[index].node, suits);
        s->roles.items[index].is_target = true;
        last = MAX(last, index);
    }
    struct variety regions = {0}, lengths = {0};
    *survey = (struct survey){0};
    s->order.count = 0;
    for (int index = last; waiting > 0 && *suits; index--) {
        const struct role *role = &s->roles.items[index];
        if (role->stamp != s->stamp || role->is_stored) continue;
        const struct node *node = entries[index].node;
        s->numbers.items[s->order.count++] = index;
        waiting--;
        for (size_t i = 0; i < node->input_count; i++) {
            waiting += include(s, node->inputs[i], suits);
            role_of(s, node->inputs[i])->uses++;
        }
        int64_t points = points_of(node);
        bool reduces = node->kind == NODE_REDUCE || node->kind == NODE_PRODUCT;
        survey->most_points = MAX(survey->most_points, points);
        survey->reduces |= reduces;
        survey->slices |= node->kind == NODE_VIEW && node->count < node->inputs[0]->count;
        if (node->kind == NODE_UPDATE)
            survey->regions = note_variety(&regions, node->offset, points);
        if (node->kind == NODE_UPDATE || reduces)
            survey->lengths = note_variety(&lengths, points, 0);
    }
    return WF_OK;
}

// ---- Ordering ----

static bool is_leaf(const struct node *node) {
    return node->kind < NODE_VIEW;
}

static void store_what_must_be(struct script *s, const struct node *node, struct role *role) {
    role->is_stored |= role->is_target || node->kind == NODE_BLANK || node->kind == NODE_REDUCE ||
                       node->kind == NODE_PRODUCT || node->kind == NODE_UPDATE;
    bool needs_memory = node->kind == NODE_UPDATE || node->kind == NODE_GATHER ||
                        (node->kind == NODE_VIEW && !is_leaf(node->inputs[0]));
    if (needs_memory) role_of(s, node->inputs[0])->is_stored = true;
}

// Whatever does not depend on an update goes before it, and so can still read the old value.
static void order_nodes(struct script *s) {
    int count = (int)s->order.count, *gathered = s->numbers.items, *starts = gathered + count;
    memset(starts, 0, ((size_t)count + 2) * sizeof *starts);
    for (int i = count - 1; i >= 0; i--) {
        const struct node *node = s->walk->entries[gathered[i]].node;
        struct role *role = role_of(s, node);
        for (size_t input = 0; input < node->input_count; input++)
            role->level = MAX(role->level, role_of(s, node->inputs[input])->level);
        role->level += node->kind == NODE_UPDATE;
        starts[role->level + 1]++;
        store_what_must_be(s, node, role);
    }
    for (int level = 1; level <= count; level++) starts[level] += starts[level - 1];
    for (int i = count - 1; i >= 0; i--)
        s->order.items[starts[s->roles.items[gathered[i]].level]++] = gathered[i];
}

// ---- Cutting ----

// Reading an array before its update spares the update a copy of all of it.
static bool is_read_late(const struct script *s, const struct node *node, int place) {
    int reader = role_of(s, node)->last_reader;
    for (size_t i = 0; i < node->input_count; i++) {
        const struct role *input = role_of(s, node->inputs[i]);
        if (place < input->last_update && input->last_update < reader && !input->survives)
            return true;
    }
    return false;
}

static bool is_worth_storing(const struct script *s, const struct node *node, int place) {
    const struct role *role = role_of(s, node);
    if (is_leaf(node)) return false;
    if (is_read_late(s, node, place)) return true;
    if (node->kind == NODE_VIEW) return false;
    if (role->owner == NONE) return true;
    if (s->is_whole && role->survives && (node->anchors || node->was_computed)) return true;
    // One value is for the node at the root, and two are for a product's casts.
    return s->roles.items[s->order.items[role->owner]].value_count + node->input_count >
           FORM_MAX_VALUES - 3;
}

static void assign_role(struct script *s, int place) {
    int index = s->order.items[place];
    const struct node *node = s->walk->entries[index].node;
    struct role *role = &s->roles.items[index];
    role->survives |= node->references > (uint32_t)role->uses;
    role->is_stored = role->is_stored || is_worth_storing(s, node, place);
    int owner = role->is_stored ? place : role->owner;
    if (node->kind >= NODE_ELEMENTWISE) {
        struct role *statement = &s->roles.items[s->order.items[owner]];
        statement->value_count += node->input_count;
        role->next = statement->first;
        statement->first = index;
    }
    // Until a view is stored, other threads can reach its base through it.
    bool keeps_inputs = role_is_settled(s, role) ? node->kind == NODE_VIEW && node_has_handle(node)
                                                 : role->survives;
    for (size_t i = 0; i < node->input_count; i++) {
        struct role *input = role_of(s, node->inputs[i]);
        input->owner = input->owner == UNOWNED || input->owner == owner ? owner : NONE;
        input->last_reader = MAX(input->last_reader, role->is_stored ? place : role->last_reader);
        input->survives |= keeps_inputs || node->inputs[i]->references > (uint32_t)input->uses;
    }
    if (node->kind != NODE_UPDATE) return;
    struct role *base = role_of(s, node->inputs[0]);
    base->last_update = MAX(base->last_update, place);
}

void roles_assign(struct script *s) {
    order_nodes(s);
    for (int place = (int)s->order.count - 1; place >= 0; place--) assign_role(s, place);
}
