// Keeps the pending graph small in a program that never asks for a result.
#include "graph/state.h"

enum {
    NODE_LIMIT = 192,
    // A program that asks for results may be about to, and is better left whole.
    FIRST_NODE_LIMIT = 448,
    MAX_NODES_AWAITING_RHYTHM = 320,
    EXPANDED_NODE_LIMIT = 1024,
    MIN_CUT_DEPTH = 8, // a shallower node holds too little to be worth storing
};

static const uint64_t MAX_PINNED_BYTES = 1ULL << 30;

// Stored arrays that only pending nodes keep alive.
OUT_OF_LINE static uint64_t pinned_bytes(const struct graph *graph) {
    uint64_t bytes = 0;
    for (const struct node *node = graph->newest; node; node = node->older) {
        for (size_t i = 0; i < node->input_count; i++) {
            const struct node *input = node->inputs[i];
            if (input->kind == NODE_STORED && !node_has_handle(input))
                bytes += node_bytes(input) / input->consumers;
        }
    }
    return bytes;
}

static bool pins_too_much(struct graph *graph) {
    if (graph->fresh_bytes == 0) return false;
    uint64_t limit = MIN(MAX_PINNED_BYTES, device_traits(graph->device)->heap_cap / 4);
    if (graph->fresh_bytes < limit / 4) return false;
    graph->fresh_bytes = 0;
    return pinned_bytes(graph) >= limit;
}

// A cut waits for the same run of operations that came before the last one. In a loop it then
// falls at the same point of the body each time, and the same kernels serve every stretch.
static bool is_time_to_cut(const struct graph *graph) {
    size_t limit = graph->was_cut ? NODE_LIMIT : FIRST_NODE_LIMIT;
    if (graph->recent_count < limit) return false;
    if (node_is_expanded(graph->newest)) return graph->recent_count >= EXPANDED_NODE_LIMIT;
    return graph->cut_rhythm == 0 || graph->rhythm == graph->cut_rhythm ||
           graph->recent_count >= limit + MAX_NODES_AWAITING_RHYTHM;
}

static bool is_worth_storing(const struct node *node, uint32_t min_depth) {
    const struct node *base = node->kind == NODE_VIEW ? node->inputs[0] : node;
    return node_has_handle(node) && (node->anchors > 0 || node->consumers == 0) &&
           base->depth >= min_depth && !node_is_expanded(base);
}

OUT_OF_LINE static void cut(struct graph *graph, uint32_t min_depth) {
    struct node **roots = mem_zeroed(graph->recent_count, sizeof(struct node *));
    if (!roots) return;
    size_t count = 0;
    while (graph->newest) {
        if (is_worth_storing(graph->newest, min_depth)) roots[count++] = graph->newest;
        node_forget_recent(graph->newest);
    }
    (void)graph_evaluate(roots, count); // what fails stays pending
    graph->was_cut = true;
    mem_free((void *)roots);
}

void graph_bound(wf_device *device) {
    struct graph *graph = device_attachment(device)->state;
    if (!graph) return;
    if (is_time_to_cut(graph)) {
        graph->cut_rhythm = graph->rhythm;
        cut(graph, MIN_CUT_DEPTH);
    } else if (pins_too_much(graph)) {
        cut(graph, 1);
    }
}
