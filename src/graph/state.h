// What the files of the graph layer share and other layers do not see.
#ifndef WEFT_GRAPH_STATE_H
#define WEFT_GRAPH_STATE_H

#include "base/map.h"
#include "base/memory.h"
#include "graph/graph.h"

// A device's part of the graph. It holds the device while it has nodes.
struct graph {
    wf_device *device;
    size_t node_count;
    int64_t largest_small_count; // no node of up to so many elements counts as expanded

    struct node *newest; // of the pending nodes
    size_t recent_count;
    uint64_t rhythm;      // a hash of the last few operations recorded
    uint64_t cut_rhythm;  // what it was at that cut
    bool was_cut;         // since the program last asked for a result
    bool has_assigned;    // since the last cut
    bool was_script;      // the latest walk was one
    uint64_t fresh_bytes; // stored since pinned memory was last measured

    bool is_evaluating; // some thread has claimed the graph
    // The latest walk. It is stale once a thread has taken the base of one of its views.
    uint64_t walk_stamp;
    bool is_walk_stale;
    struct walk_scratch *walk_scratch;

    struct script *script;
    struct map plans;
    size_t plan_bytes;

    struct taint **unchecked; // oldest first
    size_t unchecked_count, unchecked_capacity;
    struct taint *spare_taint;
    struct fault unreported;
};

// A call's inputs are the routine's, and then the initial values of its outputs.
struct call {
    const struct routine *routine;
    size_t input_count, output_count;
    struct call_result {
        struct node *node; // not owned; NULL once it is gone
        wf_dtype dtype;
        wf_shape shape;
        int initial; // index among the call's inputs, or -1
    } * results;
    max_align_t settings[];
};

struct memo {
    struct text recipe;
    struct node *results[MEMO_RESULTS]; // stored, or all NULL
};

// A new node of rank 0 that retains its inputs, which the caller has checked.
struct node *node_create(wf_device *device, enum node_kind kind, int op, wf_dtype dtype,
                         struct node *const *inputs, size_t input_count);
void node_set_shape(struct node *node, const wf_shape *shape);

// node_base, for a caller that keeps nothing of the base.
struct node *node_peek_base(struct node *node, struct layout *layout);

// Turns a pending node into a stored one. Takes over the reference to `buffer`.
void node_settle(struct node *node, struct buffer *buffer);

static inline bool node_has_handle(const struct node *node) {
    return node->references > node->consumers;
}

// Saturates far above any device's memory.
static inline uint64_t array_bytes(int64_t count, wf_dtype dtype) {
    return (uint64_t)MIN(count, INT64_MAX / 16) * dtype_size(dtype);
}

static inline uint64_t node_bytes(const struct node *node) {
    return array_bytes(node->count, node->dtype);
}

// Far larger than what it is computed from, like a table of all pairs: never stored by choice.
static inline bool node_is_expanded(const struct node *node) {
    return node->count > node->graph->largest_small_count && node->count / 4 > node->footprint;
}

// Whether the buffer of a stored node may be written once the node is dead.
static inline bool node_owns_buffer(const struct node *node) {
    const struct buffer *buffer = node->buffer;
    return buffer && !buffer->is_shared && !buffer->is_foreign && buffer->references == 1;
}

// A view so much smaller than its base is stored when it is asked for, to let the base go.
enum {
    VIEW_SHRINKAGE = 64,
    MIN_SHRUNK_COUNT = 1024,
};

static inline bool node_is_small_view(const struct node *node, int64_t shrinkage) {
    if (node->kind != NODE_VIEW) return false;
    const struct node *base = node->inputs[0];
    return base->count >= MIN_SHRUNK_COUNT && node->count <= base->count / shrinkage &&
           !node_is_foreign(base);
}

// Walking and evaluating need a claim, which waits for any other thread's.
void graph_claim(struct graph *graph);
void graph_unclaim(struct graph *graph);
wf_status graph_evaluate_claimed(struct graph *graph, struct node *const *nodes, size_t count,
                                 int64_t view_shrinkage);
void graph_forget_plans(struct graph *graph);
void graph_forget_walks(struct graph *graph);
void graph_forget_script(struct graph *graph);

enum {
    FAULTS_MAX_SOURCES = 128 // more than a kernel or a routine has arrays
};

// Whether a fault has spoilt the buffer, or may yet turn out to have. Takes NULL.
bool faults_suspect(const struct buffer *buffer);

// Marks `outputs` as spoilt if any of `inputs` is, or if a launch since `serial` faults. It must
// not fail once the work is queued, so faults_prepare gets what it needs beforehand.
wf_status faults_prepare(struct graph *graph);
void faults_track(struct graph *graph, uint64_t serial, struct buffer *const *inputs,
                  size_t input_count, struct buffer *const *outputs, size_t output_count);
void faults_forget(struct graph *graph);

#endif
