// Puts a plan into words.
#include "graph/plan.h"

#include <inttypes.h>

static const char *const reasons[CUT_COUNT] = {
    [CUT_REQUESTED] = "it was asked for",
    [CUT_NEEDS_MEMORY] = "indexing, an assignment or a tuned kernel needs it in memory",
    [CUT_NOT_FUSABLE] = "its consumers cannot compute it in passing",
    [CUT_READ_BY_ROUTINE] = "a tuned kernel would compute it many times, or copy what it changes",
    [CUT_NOT_AFFINE] = "it is reshaped in a way that strides cannot follow",
    [CUT_NESTED_REDUCTION] = "it is a long reduction inside another",
    [CUT_OTHER_ROWS] = "it is reduced along other rows than its consumer's",
    [CUT_FEW_LONG_ROWS] = "its rows are too few and too long for one block each",
    [CUT_SCAN] = "it is a scan or a scan's input, and the two sides do not run along the same rows",
    [CUT_SWITCH] =
        "it joins arrays along an axis that its consumer's threads cannot each take whole",
    [CUT_KERNEL_FULL] = "its consumer's kernel would pass a limit on size, bindings or arguments",
    [CUT_BROADCAST] = "it is costly, and many threads would each compute it",
    [CUT_READ_TWICE] = "it is costly, and its consumer reads it at several positions",
    [CUT_SHARED] = "it is costly, and several kernels need it",
    [CUT_COMPUTED_BEFORE] = "it is costly, and an earlier evaluation needed it too",
    [CUT_REPLACES_INPUT] = "the program keeps it, and storing it frees one of its inputs",
    [CUT_CHEAP_TO_KEEP] = "it is a small reduction that the program still holds",
    [CUT_OVERLAP] = "it reads the region that it is assigned to",
    [CUT_READ_BEFORE_UPDATE] = "it is read after its base is assigned to",
};

static const char *operation_name(const struct node *node) {
    static const char *const reductions[] = {"sum",    "prod",   "min",   "max",
                                             "argmin", "argmax", "reduce"};
    static const char *const kinds[] = {
        [NODE_CONSTANT] = "constant", [NODE_FIXED] = "constant",    [NODE_SWITCH] = "concat",
        [NODE_IOTA] = "range",        [NODE_BLANK] = "empty",       [NODE_VIEW] = "view",
        [NODE_GATHER] = "gather",     [NODE_UPDATE] = "assignment", [NODE_PRODUCT] = "matmul"};
    static const char *const scans[] = {"cumsum", "cumprod", "cumulative_min", "cumulative_max"};
    if (node->kind == NODE_REDUCE) return reductions[node->op];
    if (node->kind == NODE_SCAN) return scans[node->op];
    if (node->kind != NODE_ELEMENTWISE) return kinds[node->kind];
    return node->function ? node->function->name : elementwise_table[node->op].name;
}

static void explain_step(const struct fusion *fusion, const struct step *step, int *kernels,
                         struct text *text) {
    if (step->routine)
        text_format(text, "// routine %s: runs as tuned kernels%s\n", step->routine->name,
                    step->ports ? ", which load and store through these functions" : "");
    for (int i = 0; i < step->buffer_count; i++) {
        const struct planned_buffer *buffer = &step->buffers[i];
        if (buffer->node == NO_NODE) {
            text_format(text, "// keeps %" PRIu64 " bytes of partial results\n", buffer->bytes);
            continue;
        }
        const struct node *node = fusion_node(fusion, buffer->node);
        text_format(text, "// stores %s, %s %s%s: %s\n", operation_name(node),
                    wf_dtype_name(node->dtype), shape_text(&node->shape).text,
                    buffer->donor == NO_NODE ? "" : ", in place",
                    reasons[fusion->facts[buffer->node].cut]);
    }
    if (step->ports) text_format(text, "%s\n", step->ports->code.request.source);
    for (int i = 0; i < step->launch_count; i++) {
        const struct fused_kernel *fused = &step->launches[i].fused;
        text_format(text,
                    "// launch %d: %" PRIu64 " x %" PRIu32 " threads, %" PRIu64 " bytes\n%s\n",
                    ++*kernels, fused->blocks, fused->request.block[0], fused->bytes_moved,
                    fused->request.source);
    }
}

static wf_status explain(struct node *const *nodes, size_t count, struct text *text) {
    struct walk walk;
    TRY(walk_graph(nodes[0]->graph, nodes, count, VIEW_SHRINKAGE, &walk));
    if (walk.count == 0) {
        text_append(text, "// already stored: nothing to launch\n");
        return text_status(text);
    }
    struct fusion fusion;
    struct plan *plan = NULL;
    wf_status status = fusion_decide(&walk, &fusion);
    if (status == WF_OK) status = plan_build(&fusion, &plan);
    int kernels = 0;
    for (int i = 0; status == WF_OK && i < plan->step_count; i++)
        explain_step(&fusion, &plan->steps[i], &kernels, text);
    plan_free(plan);
    arena_free(&fusion.arena);
    return status == WF_OK ? text_status(text) : status;
}

wf_status graph_explain(struct node *const *nodes, size_t count, struct text *text) {
    graph_claim(nodes[0]->graph);
    wf_status status = explain(nodes, count, text);
    graph_unclaim(nodes[0]->graph);
    return status;
}
