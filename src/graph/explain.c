// Puts a plan into words: a line for each step and, after an empty line, the text of their kernels.
#include "graph/plan.h"
#include "graph/script/script.h"
#include "graph/tuned.h"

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
    if (node->kind == NODE_REDUCE || (node->kind == NODE_PRODUCT && node->function))
        return reductions[node->op];
    if (node->kind == NODE_SCAN) return scans[node->op];
    if (node->kind != NODE_ELEMENTWISE) return kinds[node->kind];
    return node->function ? node->function->name : elementwise_table[node->op].name;
}

// A routine's traffic is not known beforehand, so this is the least: each array once.
static uint64_t step_bytes(const struct fusion *fusion, const struct step *step) {
    uint64_t bytes = 0;
    for (int i = 0; i < step->launch_count; i++) bytes += step->launches[i].fused.bytes_moved;
    if (!step->routine) return bytes;
    const struct node *node = fusion_node(fusion, step->tuned);
    for (int i = 0; i < node->input_count; i++)
        if (!fusion_has_port(fusion, step->tuned, i)) bytes += node_bytes(node->inputs[i]);
    for (size_t i = 0; step->ports && i < step->ports->code.argument_count; i++) {
        const struct argument_source *source = &step->ports->code.arguments[i];
        if (source->kind == SOURCE_BUFFER && source->slot >= 0)
            bytes += node_bytes(fusion_node(fusion, source->slot));
    }
    for (int i = 0; i < step->buffer_count; i++) bytes += step->buffers[i].bytes;
    struct tuned_call tuned;
    tuned_describe(fusion_node(fusion, step->tuned), &tuned);
    for (size_t i = step->ports && step->ports->drops_result; i < tuned.call.output_count; i++)
        bytes += array_bytes(shape_count(&tuned.results[i].shape), tuned.results[i].dtype);
    return bytes;
}

static void summarise_step(const struct fusion *fusion, const struct step *step, int number,
                           bool is_scripted, struct text *text) {
    text_format(text, "// %d. ", number);
    if (is_scripted)
        text_append(text, step->script.step_count ? "starts a script" : "in that script");
    else if (step->routine)
        text_format(text, "routine %s", step->routine->name);
    else
        text_format(text, "%d launch%s", step->launch_count, step->launch_count == 1 ? "" : "es");
    text_format(text, ", %" PRIu64 " bytes", step_bytes(fusion, step));
    if (step->stages)
        text_format(text, "; %d stencils pass on their results on chip", step->stages);
    for (int i = 0; i < step->buffer_count && step->buffers[i].node != NO_NODE; i++) {
        const struct planned_buffer *buffer = &step->buffers[i];
        const struct node *node = fusion_node(fusion, buffer->node);
        text_format(text, "; stores %s, %s %s%s: %s", operation_name(node),
                    wf_dtype_name(node->dtype), shape_text(&node->shape).text,
                    buffer->donor == NO_NODE ? "" : ", in place",
                    reasons[fusion->facts[buffer->node].cut]);
    }
    text_append(text, "\n");
}

static void show_step(const struct step *step, int number, struct text *text) {
    if (step->ports)
        text_format(text, "\n// ports of step %d\n%s", number, step->ports->code.request.source);
    for (int i = 0; i < step->launch_count; i++) {
        const struct fused_kernel *fused = &step->launches[i].fused;
        text_format(text, "\n// launch of step %d: %" PRIu64 " x %" PRIu32 " threads\n%s", number,
                    fused->blocks, fused->request.block[0], fused->request.source);
    }
}

static wf_status explain(struct node *const *nodes, size_t count, struct text *text) {
    struct walk walk;
    TRY(walk_graph(nodes[0]->graph, nodes, count, VIEW_SHRINKAGE, &walk));
    if (walk.count == 0) {
        text_append(text, "// already stored: nothing to launch\n");
        return text_status(text);
    }
    struct script *script;
    TRY(script_write_walk(&walk, &script));
    if (script) return script_explain(script, text);
    struct fusion fusion;
    struct plan *plan = NULL;
    wf_status status = fusion_decide(&walk, &fusion);
    if (status == WF_OK) status = plan_build(&fusion, &plan);
    int steps = status == WF_OK ? plan->step_count : 0;
    for (int i = 0, scripted = 0; i < steps; i++) {
        scripted = MAX(scripted - 1, plan->steps[i].script.step_count);
        summarise_step(&fusion, &plan->steps[i], i + 1, scripted > 0, text);
    }
    for (int i = 0; i < steps; i += MAX(plan->steps[i].script.step_count, 1))
        if (!plan->steps[i].script.step_count) show_step(&plan->steps[i], i + 1, text);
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
