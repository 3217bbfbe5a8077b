#include "graph/walk.h"

enum {
    VECTOR_ELEMENTS = 4, // a slide by a multiple of this keeps every alignment
    MIN_PLACES = 6,      // that a view can slide to; a larger one is more likely part of a stencil
    MAX_KEY_WORDS_PER_NODE = 4 + 2 * ROUTINE_MAX_OPERANDS + 2 * WF_MAX_RANK
};

struct frame {
    struct node *node;
    size_t next_input;
};

// Kept between walks, because small steps are walked very often.
struct walk_scratch {
    struct frame *stack;
    struct walk_entry *entries;
    uint64_t *key;
    size_t stack_capacity, entry_capacity, key_capacity;
};

void graph_forget_walks(struct graph *graph) {
    struct walk_scratch *scratch = graph->walk_scratch;
    if (!scratch) return;
    mem_free(scratch->stack);
    mem_free(scratch->entries);
    mem_free(scratch->key);
    mem_free(scratch);
}

static bool push(struct walk_scratch *scratch, uint64_t stamp, size_t *depth, struct node *node) {
    if (*depth == scratch->stack_capacity &&
        !mem_reserve(&scratch->stack, &scratch->stack_capacity, *depth + 1, sizeof *scratch->stack))
        return false;
    node->walk_stamp = stamp;
    scratch->stack[(*depth)++] = (struct frame){.node = node};
    return true;
}

static const struct node *region_of(const struct node *node) {
    return node->kind == NODE_VIEW ? node : node->kind == NODE_UPDATE ? node->inputs[1] : NULL;
}

static void join_lineage(struct walk_scratch *scratch, struct walk_entry *entry) {
    const struct node *node = entry->node, *base = node->inputs[0];
    int index = scratch->entries[base->walk_index].lineage;
    struct walk_entry *lineage = &scratch->entries[index];
    if (node->kind == NODE_UPDATE) entry->lineage = index;
    if (!lineage->has_origin) lineage->origin = node->offset;
    lineage->has_origin = true;
    // Whether indices need 64 bits is settled when the plan is made.
    lineage->is_pinned |=
        region_of(node)->count > base->count / MIN_PLACES || base->count > INT32_MAX;
}

static bool append(struct walk_scratch *scratch, struct walk *walk, struct node *node) {
    size_t count = (size_t)walk->count;
    if (count == scratch->entry_capacity &&
        !mem_reserve(&scratch->entries, &scratch->entry_capacity, count + 1,
                     sizeof *scratch->entries))
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        scratch->entries[node->inputs[i]->walk_index].uses++;
    node->walk_index = (uint32_t)walk->count;
    bool is_in_memory =
        node->kind == NODE_STORED || node->kind == NODE_BLANK || node->kind == NODE_RESULT;
    struct walk_entry *entry = &scratch->entries[walk->count];
    *entry =
        (struct walk_entry){.node = node, .lineage = walk->count++, .is_pinned = !is_in_memory};
    if (region_of(node)) join_lineage(scratch, entry);
    return true;
}

static bool visit(struct walk *walk, struct node *root) {
    struct walk_scratch *scratch = walk->graph->walk_scratch;
    const uint64_t stamp = walk->graph->walk_stamp;
    size_t depth = 0;
    if (root->walk_stamp != stamp && !push(scratch, stamp, &depth, root)) return false;
    while (depth > 0) {
        struct frame *frame = &scratch->stack[depth - 1];
        if (frame->next_input < frame->node->input_count) {
            struct node *input = frame->node->inputs[frame->next_input++];
            if (input->walk_stamp != stamp && !push(scratch, stamp, &depth, input)) return false;
        } else {
            if (!append(scratch, walk, frame->node)) return false;
            depth--;
        }
    }
    scratch->entries[root->walk_index].is_root = true;
    return true;
}

static uint64_t *append_words(uint64_t *key, const int64_t *words, int count) {
    for (int i = 0; i < count; i++) *key++ = (uint64_t)words[i];
    return key;
}

// Who else holds the node, and what has become of it.
static unsigned describe_state(const struct walk_entry *entry) {
    const struct node *node = entry->node;
    unsigned state = walk_is_held(entry) | node_has_handle(node) << 1;
    if (node->kind == NODE_STORED)
        return state | node_owns_buffer(node) << 2 | node_is_foreign(node) << 3;
    return state | entry->is_root << 2 | (node->consumers > entry->uses) << 3 |
           (node->anchors > 0) << 4 | node->was_computed << 5 | node_is_expanded(node) << 6;
}

static uint64_t *describe(const struct walk *walk, uint64_t *key, const struct walk_entry *entry) {
    const struct node *node = entry->node;
    uint64_t *head = key++;
    *head = node->kind | (node->op | node->place) << 8 | (unsigned)node->dtype << 16 |
            (unsigned)node->shape.rank << 24 | (uint64_t)node->input_count << 32 |
            (uint64_t)describe_state(entry) << 40;
    for (size_t i = 0, last = node->input_count - 1U; i < node->input_count; i += 2)
        *key++ = node->inputs[i]->walk_index | (uint64_t)node->inputs[MIN(i + 1, last)]->walk_index
                                                   << 32;
    bool may_call = node->kind >= NODE_ELEMENTWISE && node->kind <= NODE_SCAN;
    if (may_call && node->function) {
        *head |= (uint64_t)1 << 63;
        *key++ = (uintptr_t)node->function;
    }
    if (node->kind == NODE_ELEMENTWISE || node->kind == NODE_CONSTANT) return key;
    if (node->kind >= NODE_REDUCE && node->kind <= NODE_SWITCH) *key++ = node->axes;
    if (node->kind == NODE_FIXED) *key++ = node->value.u;
    if (node->kind == NODE_CALL) {
        *key++ = (uintptr_t)node->call->routine;
        *key++ = node->call->input_count;
    }
    key = append_words(key, node->shape.dims, node->shape.rank);
    const struct node *region = region_of(node);
    if (region) {
        int lineage = walk_sliding_lineage(walk, node);
        int64_t slide =
            lineage < 0 ? 0 : walk->entries[lineage].origin / VECTOR_ELEMENTS * VECTOR_ELEMENTS;
        *key++ = (uint64_t)(node->offset - slide);
        key = append_words(key, node->strides, region->shape.rank);
    }
    return key;
}

INLINES_CALLEES wf_status walk_graph(struct graph *graph, struct node *const *roots,
                                     size_t root_count, int64_t view_shrinkage, struct walk *walk) {
    *walk = (struct walk){.graph = graph};
    if (!graph->walk_scratch) graph->walk_scratch = mem_zeroed(1, sizeof *graph->walk_scratch);
    struct walk_scratch *scratch = graph->walk_scratch;
    if (!scratch) return WF_ERROR_MEMORY;
    graph->walk_stamp++;
    graph->is_walk_stale = false;
    for (size_t i = 0; i < root_count; i++) {
        struct node *root = roots[i];
        if (root->kind == NODE_VIEW && !node_is_small_view(root, view_shrinkage))
            root = root->inputs[0];
        if (root->kind == NODE_STORED) continue;
        if (root->graph != graph)
            return error_set(WF_ERROR_DEVICE, "the arrays are on different devices");
        if (!visit(walk, root)) return WF_ERROR_MEMORY;
    }
    walk->entries = scratch->entries;
    size_t words = 0;
    for (int i = 0, count = walk->count; i < count; i++) {
        size_t needed = words + MAX_KEY_WORDS_PER_NODE;
        if (needed > scratch->key_capacity &&
            !mem_reserve(&scratch->key, &scratch->key_capacity, needed, sizeof *scratch->key))
            return WF_ERROR_MEMORY;
        words = (size_t)(describe(walk, scratch->key + words, &walk->entries[i]) - scratch->key);
    }
    walk->key_words = words;
    walk->key = scratch->key;
    return WF_OK;
}
