// Keeps the pending graph small in a program that never asks for a result.
#include "graph/state.h"

enum {
    NODE_LIMIT = 192,
    // A program that asks for results may be about to, and is better left whole.
    FIRST_NODE_LIMIT = 448,
    // On large arrays the device is busy by then, and each cut costs it a pass over memory.
    LARGE_NODE_LIMIT = 832,
    MAX_NODES_AWAITING_RHYTHM = 320,
    EXPANDED_NODE_LIMIT = 1024,
    MIN_CUT_DEPTH = 8, // a shallower node holds too little to be worth storing
    // Fresh bytes for each node between two measurements, which keeps their time in proportion.
    BYTES_PER_NODE_MEASURED = 1024,
    PINNING_VIEW_SHRINKAGE = 2,
};

static const uint64_t MAX_PINNED_BYTES = 1ULL << 30;

// Stored arrays that only pending nodes keep alive. Marks the nodes that do.
OUT_OF_LINE static uint64_t pinned_bytes(const struct graph *graph) {
    struct node *node = graph->newest;
    while (node && node->older) node = node->older;
    uint64_t bytes = 0;
    for (; node; node = node->newer) {
        node->pins = false;
        for (size_t i = 0; i < node->input_count; i++) {
            const struct node *input = node->inputs[i];
            bool is_pinned = input->kind == NODE_STORED && !node_has_handle(input);
            if (is_pinned) bytes += node_bytes(input) / input->consumers;
            node->pins |= is_pinned || (input->kind != NODE_STORED && input->pins);
        }
    }
    return bytes;
}

static bool pins_too_much(struct graph *graph) {
    if (graph->fresh_bytes == 0) return false;
    const struct device_traits *traits = device_traits(graph->device);
    uint64_t limit = MIN(MAX_PINNED_BYTES, traits->heap_cap / 4);
    if (graph->fresh_bytes < MAX(limit / 4, graph->node_count * BYTES_PER_NODE_MEASURED))
        return false;
    graph->fresh_bytes = 0;
    // Up to a quarter more is pinned before the next measurement.
    return pinned_bytes(graph) >= limit - limit / 4;
}

// A cut waits for the same run of operations that came before the last one. In a loop it then
// falls at the same point of the body each time, and the same kernels serve every stretch.
static bool is_time_to_cut(const struct graph *graph) {
    size_t limit = graph->was_cut ? NODE_LIMIT : FIRST_NODE_LIMIT;
    if (graph->recent_count < limit) return false;
    if (graph->was_cut && graph->newest->count / 4 > graph->largest_small_count)
        limit = LARGE_NODE_LIMIT;
    if (graph->recent_count < limit) return false;
    if (node_is_expanded(graph->newest)) return graph->recent_count >= EXPANDED_NODE_LIMIT;
    if (graph->recent_count >= limit + MAX_NODES_AWAITING_RHYTHM) return true;
    // After an assignment no expression is half done, whose parts would need kernels of their own.
    bool awaits_assignment = graph->has_assigned && (graph->was_script || graph->cut_rhythm == 0);
    if (awaits_assignment) return graph->newest->kind == NODE_UPDATE;
    return graph->cut_rhythm == 0 || graph->rhythm == graph->cut_rhythm;
}

static bool is_worth_storing(const struct node *node, bool frees_memory) {
    const struct node *base = node->kind == NODE_VIEW ? node->inputs[0] : node;
    return node_has_handle(node) && (node->anchors > 0 || node->consumers == 0) &&
           (frees_memory ? node->pins : base->depth >= MIN_CUT_DEPTH) && !node_is_expanded(base);
}

// Stores the recent nodes that are deep, or all that pin memory. What fails stays pending.
OUT_OF_LINE static void cut(struct graph *graph, bool frees_memory) {
    size_t most = frees_memory ? graph->node_count : graph->recent_count, count = 0;
    struct node **roots = mem_zeroed(most, sizeof(struct node *));
    if (!roots) return;
    for (struct node *node = graph->newest; node && (frees_memory || node->is_recent);
         node = node->older) {
        if (is_worth_storing(node, frees_memory)) roots[count++] = node_retain(node);
        node->is_recent = false;
    }
    graph->recent_count = 0;
    graph->has_assigned = false;
    if (count > 0) {
        graph_claim(graph);
        (void)graph_evaluate_claimed(graph, roots, count,
                                     frees_memory ? PINNING_VIEW_SHRINKAGE : VIEW_SHRINKAGE);
        graph_unclaim(graph);
    }
    // A script has no plan to keep small, and each one takes an upload.
    graph->was_cut = !graph->was_script;
    while (count > 0) node_release(roots[--count]);
    mem_free((void *)roots);
}

void graph_bound(wf_device *device) {
    struct graph *graph = device_attachment(device)->state;
    if (!graph) return;
    if (is_time_to_cut(graph)) {
        graph->cut_rhythm = graph->rhythm;
        cut(graph, false);
    } else if (pins_too_much(graph)) {
        cut(graph, true);
    }
}
