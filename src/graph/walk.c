#include "graph/walk.h"

enum {
    VECTOR_ELEMENTS = 4, // a slide by a multiple of this keeps every alignment
    MAX_KEY_WORDS_PER_NODE = 4 + 2 * ROUTINE_MAX_OPERANDS + 2 * WF_MAX_RANK
};

struct frame {
    struct node *node;
    size_t next_input;
};

// Kept between walks, under the graph's lock, because small steps are walked very often.
static struct {
    uint64_t stamp;
    struct frame *stack;
    struct walk_entry *entries;
    uint64_t *key;
    size_t stack_capacity, entry_capacity, key_capacity;
} scratch;

static bool push(size_t *depth, struct node *node) {
    if (*depth == scratch.stack_capacity &&
        !mem_reserve(&scratch.stack, &scratch.stack_capacity, *depth + 1, sizeof *scratch.stack))
        return false;
    node->walk_stamp = scratch.stamp;
    scratch.stack[(*depth)++] = (struct frame){.node = node};
    return true;
}

static const struct node *region_of(const struct node *node) {
    return node->kind == NODE_VIEW ? node : node->kind == NODE_UPDATE ? node->inputs[1] : NULL;
}

static void join_family(struct walk_entry *entry) {
    const struct node *node = entry->node, *base = node->inputs[0];
    int index = scratch.entries[base->walk_index].family;
    struct walk_entry *family = &scratch.entries[index];
    if (node->kind == NODE_UPDATE) entry->family = index;
    if (!family->has_anchor) family->anchor = node->offset;
    family->has_anchor = true;
    // Whether indices need 64 bits is settled when the plan is made.
    family->is_pinned |= region_of(node)->count >= base->count / 2 || base->count > INT32_MAX;
}

static bool append(struct walk *walk, struct node *node) {
    size_t count = (size_t)walk->count;
    if (count == scratch.entry_capacity &&
        !mem_reserve(&scratch.entries, &scratch.entry_capacity, count + 1, sizeof *scratch.entries))
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        scratch.entries[node->inputs[i]->walk_index].uses++;
    node->walk_index = (uint32_t)walk->count;
    bool is_in_memory =
        node->kind == NODE_STORED || node->kind == NODE_BLANK || node->kind == NODE_RESULT;
    struct walk_entry *entry = &scratch.entries[walk->count];
    *entry = (struct walk_entry){.node = node, .family = walk->count++, .is_pinned = !is_in_memory};
    if (region_of(node)) join_family(entry);
    return true;
}

static bool visit(struct walk *walk, struct node *root) {
    size_t depth = 0;
    if (root->walk_stamp != scratch.stamp && !push(&depth, root)) return false;
    while (depth > 0) {
        struct frame *frame = &scratch.stack[depth - 1];
        if (frame->next_input < frame->node->input_count) {
            struct node *input = frame->node->inputs[frame->next_input++];
            if (input->walk_stamp != scratch.stamp && !push(&depth, input)) return false;
        } else {
            if (!append(walk, frame->node)) return false;
            depth--;
        }
    }
    scratch.entries[root->walk_index].is_root = true;
    return true;
}

static uint64_t *append_words(uint64_t *key, const int64_t *words, int count) {
    for (int i = 0; i < count; i++) *key++ = (uint64_t)words[i];
    return key;
}

static uint64_t *describe(const struct walk *walk, uint64_t *key, const struct walk_entry *entry) {
    const struct node *node = entry->node;
    bool is_stored = node->kind == NODE_STORED;
    const bool flags[] = {entry->is_root,
                          walk_is_held(entry),
                          node_has_handle(node),
                          !is_stored && node->anchors > 0,
                          node->was_computed,
                          node_is_expanded(node),
                          is_stored && node_owns_buffer(node),
                          node_is_foreign(node)};
    uint64_t head = node->kind | node->op << 8 | (unsigned)node->dtype << 16 |
                    (unsigned)node->shape.rank << 24 | (uint64_t)node->input_count << 32;
    for (size_t i = 0; i < COUNT_OF(flags); i++) head |= (uint64_t)flags[i] << (40 + i);
    *key++ = head;
    for (size_t i = 0; i < node->input_count; i++) *key++ = node->inputs[i]->walk_index;
    if (node->kind == NODE_ELEMENTWISE || node->kind == NODE_REDUCE)
        *key++ = (uintptr_t)node->function;
    if (node->kind == NODE_REDUCE || node->kind == NODE_SCAN || node->kind == NODE_SWITCH)
        *key++ = node->axes;
    if (node->kind == NODE_FIXED) *key++ = node->value.u;
    if (node->kind == NODE_CALL)
        *key++ = node->call->input_count << 1 | node->call->routine->takes_epilogue;
    if (node->kind != NODE_ELEMENTWISE) key = append_words(key, node->shape.dims, node->shape.rank);
    const struct node *region = region_of(node);
    if (region) {
        int family = walk_sliding_family(walk, node);
        int64_t slide =
            family < 0 ? 0 : walk->entries[family].anchor / VECTOR_ELEMENTS * VECTOR_ELEMENTS;
        *key++ = (uint64_t)(node->offset - slide);
        key = append_words(key, node->strides, region->shape.rank);
    }
    return key;
}

INLINES_CALLEES wf_status walk_graph(struct node *const *roots, size_t root_count,
                                     struct walk *walk) {
    *walk = (struct walk){0};
    scratch.stamp++;
    for (size_t i = 0; i < root_count; i++) {
        struct node *root = roots[i]->kind == NODE_VIEW ? roots[i]->inputs[0] : roots[i];
        if (root->kind == NODE_STORED) continue;
        if (walk->graph && walk->graph != root->graph)
            return error_set(WF_ERROR_DEVICE, "the arrays are on different devices");
        walk->graph = root->graph;
        if (!visit(walk, root)) return WF_ERROR_MEMORY;
    }
    walk->entries = scratch.entries;
    for (int i = 0; i < walk->count; i++) {
        size_t needed = walk->key_words + MAX_KEY_WORDS_PER_NODE;
        if (needed > scratch.key_capacity &&
            !mem_reserve(&scratch.key, &scratch.key_capacity, needed, sizeof *scratch.key))
            return WF_ERROR_MEMORY;
        walk->key_words =
            (size_t)(describe(walk, scratch.key + walk->key_words, &walk->entries[i]) -
                     scratch.key);
    }
    walk->key = scratch.key;
    return WF_OK;
}
