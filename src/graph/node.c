// The life of a node: allocation, references, and becoming stored.
#include "graph/state.h"

#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#define MAX_SPARE_NODES 0 // reuse would hide a use after free
#else
#define MAX_SPARE_NODES 2048
#endif

// An expanded value that lives through this many operations is a program's state after all.
#define MAX_EXPANDED_DEPTH 64
#define LARGEST_SMALL_COUNT (1 << 16)

static struct node *spare_nodes;
static int spare_count;

static void free_graph(void *state) {
    graph_forget_plans(state);
    graph_forget_walks(state);
    graph_forget_script(state);
    faults_forget(state);
    mem_free(state);
}

static struct graph *graph_of(wf_device *device) {
    struct device_attachment *attachment = device_attachment(device);
    if (!attachment->state) {
        struct graph *graph = mem_zeroed(1, sizeof *graph);
        if (!graph) return NULL;
        graph->device = device;
        graph->largest_small_count = threshold(device_traits(device), LARGEST_SMALL_COUNT);
        *attachment = (struct device_attachment){graph, free_graph};
    }
    return attachment->state;
}

static struct node *allocate_node(void) {
    struct node *node = spare_nodes;
    if (!node) return mem_alloc(sizeof *node);
    spare_nodes = node->older;
    spare_count--;
    return node;
}

static void recycle_node(struct node *node) {
    if (spare_count >= MAX_SPARE_NODES) {
        mem_free(node);
        return;
    }
    node->older = spare_nodes;
    spare_nodes = node;
    spare_count++;
}

static void list_as_pending(struct node *node) {
    struct graph *graph = node->graph;
    node->is_recent = true;
    node->older = graph->newest;
    if (node->older) node->older->newer = node;
    graph->newest = node;
    graph->recent_count++;
    graph->rhythm = (graph->rhythm << 2) ^ ((node->kind * 131U + node->op + 1) * 40503U & 0xffff);
}

static void unlist(struct node *node) {
    if (node->kind == NODE_STORED) return;
    if (node->older) node->older->newer = node->newer;
    *(node->newer ? &node->newer->older : &node->graph->newest) = node->older;
    node->graph->recent_count -= node->is_recent;
}

struct node *node_create(wf_device *device, enum node_kind kind, int op, wf_dtype dtype,
                         struct node *const *inputs, size_t input_count) {
    struct graph *graph = input_count ? inputs[0]->graph : graph_of(device);
    struct node *node = graph ? allocate_node() : NULL;
    if (!node) return NULL;
    // In two pieces, which compile to a few stores; one would be a slow string instruction.
    memset(node, 0, offsetof(struct node, inputs));
    memset((void *)&node->inputs, 0,
           offsetof(struct node, shape.dims) - offsetof(struct node, inputs));
    node->inputs = input_count <= COUNT_OF(node->inline_inputs)
                       ? node->inline_inputs
                       : mem_zeroed(input_count, sizeof(struct node *));
    if (!node->inputs) {
        recycle_node(node);
        return NULL;
    }
    node->device = device;
    node->graph = graph;
    node->dtype = dtype;
    node->kind = (uint8_t)kind;
    node->op = (uint8_t)op;
    node->input_count = (uint8_t)input_count;
    node->references = 1;
    node->count = node->footprint = 1;
    for (size_t i = 0; i < input_count; i++) {
        struct node *input = node->inputs[i] = inputs[i];
        input->references++;
        input->consumers++;
        node->depth = MAX(node->depth, input->depth + 1);
        node->expanded_depth = MAX(node->expanded_depth, input->expanded_depth);
        node->footprint = MAX(node->footprint, input->footprint);
    }
    if (kind != NODE_STORED) list_as_pending(node);
    if (graph->node_count++ == 0) device_retain(device);
    return node;
}

void node_set_shape(struct node *node, const wf_shape *shape) {
    node->shape.rank = shape->rank;
    node->count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        node->count *= node->shape.dims[axis] = shape->dims[axis];
    if (node->kind == NODE_SWITCH) node->footprint = MAX(node->footprint, node->count);
    if (!node_is_fusable(node) || node->expanded_depth > MAX_EXPANDED_DEPTH)
        node->footprint = node->count;
    node->expanded_depth = node_is_expanded(node) ? node->expanded_depth + 1 : 0;
}

struct node *node_retain(struct node *node) {
    if (node) node->references++;
    return node;
}

static void drop_reference(struct node *node, struct node **dead) {
    if (--node->references > 0) return;
    unlist(node);
    node->older = *dead;
    *dead = node;
}

static void drop_inputs(struct node *node, struct node **dead) {
    if (node->kind == NODE_RESULT) node->inputs[0]->call->results[node->place].node = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        node->inputs[i]->consumers--;
        drop_reference(node->inputs[i], dead);
    }
    if (node->inputs != node->inline_inputs) mem_free((void *)node->inputs);
    node->inputs = node->inline_inputs;
    node->input_count = 0;
}

OUT_OF_LINE static void free_call(struct call *call) {
    if (!call) return;
    if (call->routine && call->routine->free_settings) call->routine->free_settings(call->settings);
    mem_free(call->results);
    mem_free(call);
}

OUT_OF_LINE static void free_memo(struct memo *memo, struct node **dead) {
    for (int i = 0; i < MEMO_RESULTS && memo->results[i]; i++)
        drop_reference(memo->results[i], dead);
    text_free(&memo->recipe);
    mem_free(memo);
}

OUT_OF_LINE INLINES_CALLEES static void free_nodes(struct node *dead) {
    while (dead) {
        struct node *node = dead;
        dead = node->older;
        drop_inputs(node, &dead);
        if (node->kind == NODE_STORED) buffer_release(node->buffer);
        if (node->memo) free_memo(node->memo, &dead);
        if (node->kind == NODE_CALL) free_call(node->call);
        struct graph *graph = node->graph;
        recycle_node(node);
        if (--graph->node_count == 0) device_release(graph->device);
    }
}

void node_release(struct node *node) {
    struct node *dead = NULL;
    if (node) drop_reference(node, &dead);
    if (dead) free_nodes(dead);
}

void node_settle(struct node *node, struct buffer *buffer) {
    struct node *dead = NULL;
    drop_inputs(node, &dead);
    unlist(node);
    node->kind = NODE_STORED;
    node->op = 0;
    node->buffer = buffer;
    node->depth = node->expanded_depth = 0;
    node->footprint = node->count;
    node->was_computed = false;
    node->graph->fresh_bytes += node_bytes(node);
    free_nodes(dead);
}

bool node_is_private(const struct node *node) {
    if (node->kind == NODE_VIEW) node = node->inputs[0];
    return node->kind == NODE_STORED && !node_is_foreign(node);
}
