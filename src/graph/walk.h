// The pending graph under some roots, in an order that depends on its structure alone.
#ifndef WEFT_GRAPH_WALK_H
#define WEFT_GRAPH_WALK_H

#include "graph/state.h"

struct walk_entry {
    struct node *node;
    uint32_t uses; // by nodes of the walk
    bool is_root;
    // A lineage is an array in memory with the updates made to it, and has the first one's index.
    // If all views and updates of it are small, they can slide together without changing the plan,
    // so that a loop over x[t] has one plan. Its origin is the first of their offsets.
    int lineage;
    bool has_origin, is_pinned;
    int64_t origin;
};

// Inputs come before their consumers, and node->walk_index gives a node's place.
struct walk {
    struct graph *graph;
    struct walk_entry *entries;
    int count;
    // Everything that a plan depends on: no buffers, and no values of constants.
    uint64_t *key;
    size_t key_words;
};

// The graph is claimed, and the walk is valid until its next one. A view stands for its base,
// unless that is `view_shrinkage` times as large. The walk is empty when the roots are all stored.
wf_status walk_graph(struct graph *graph, struct node *const *roots, size_t root_count,
                     int64_t view_shrinkage, struct walk *walk);

static inline bool walk_has(const struct walk *walk, const struct node *node) {
    return node->walk_stamp == walk->graph->walk_stamp;
}

// The lineage that a view or update slides with, or -1.
static inline int walk_sliding_lineage(const struct walk *walk, const struct node *node) {
    int lineage = walk->entries[node->inputs[0]->walk_index].lineage;
    return walk->entries[lineage].is_pinned ? -1 : lineage;
}

// Whether something outside the walk holds the node: a handle or another pending node.
static inline bool walk_is_held(const struct walk_entry *entry) {
    return entry->node->references > entry->uses;
}

#endif
