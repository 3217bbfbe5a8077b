// Runs plans. Each step's results are stored as soon as it is queued, so a failure part of the way
// leaves a sound graph, and a buffer is freed right after its last reader.
#include "graph/epilogue.h"

enum {
    MAX_PLANS = 1024,
    MAX_PLAN_BYTES = 16 << 20,
    MAX_KERNEL_ARGUMENTS = 512,
};

void graph_forget_plans(struct graph *graph) {
    map_clear(&graph->plans, plan_free);
    graph->plan_bytes = 0;
}

static wf_status find_plan(const struct walk *walk, struct plan **found) {
    struct graph *graph = walk->graph;
    size_t key_bytes = walk->key_words * sizeof *walk->key;
    *found = map_get(&graph->plans, walk->key, key_bytes);
    device_count_plan(graph->device, *found != NULL);
    if (*found) return WF_OK;

    if (graph->plans.count >= MAX_PLANS || graph->plan_bytes >= MAX_PLAN_BYTES)
        graph_forget_plans(graph);
    struct fusion fusion;
    struct plan *plan = NULL;
    wf_status status = fusion_decide(walk, &fusion);
    if (status == WF_OK) status = plan_build(&fusion, &plan);
    arena_free(&fusion.arena);
    if (status == WF_OK) status = plan_compile(plan, graph->device);
    if (status == WF_OK) status = map_put(&graph->plans, walk->key, key_bytes, plan);
    if (status != WF_OK) {
        plan_free(plan);
        return status;
    }
    graph->plan_bytes += plan->bytes + key_bytes;
    *found = plan;
    return WF_OK;
}

// ---- Fused kernels ----

static wf_status run_launch(const struct walk *walk, const struct planned_launch *planned,
                            const struct step *step, struct buffer *const *buffers) {
    struct argument arguments[MAX_KERNEL_ARGUMENTS];
    struct buffer *touched[MAX_KERNEL_ARGUMENTS];
    size_t touched_count = 0;
    for (size_t i = 0; i < planned->fused.argument_count; i++) {
        const struct argument_source *source = &planned->fused.arguments[i];
        arguments[i] = (struct argument){.value.u = source->number, .window = source->window};
        if (source->kind == SOURCE_SLIDING)
            arguments[i].value.u += (uint64_t)walk->entries[source->slot].anchor;
        if (source->kind == SOURCE_CONSTANT)
            arguments[i].value = walk->entries[source->slot].node->value;
        if (source->kind == SOURCE_BUFFER)
            touched[touched_count++] = arguments[i].buffer =
                source->slot < 0 ? buffers[STEP_SLOT(source->slot)]
                                 : walk->entries[source->slot].node->buffer;
    }
    struct launch launch = planned->launch;
    launch.arguments = arguments;
    TRY(faults_prepare(walk->graph));
    uint64_t serial = device_fault_serial(walk->graph->device);
    TRY(kernel_launch(planned->kernel, &launch));
    faults_track(walk->graph, serial, touched, touched_count, buffers, (size_t)step->buffer_count);
    return WF_OK;
}

static wf_status run_kernels(const struct walk *walk, const struct step *step) {
    struct buffer *buffers[STEP_MAX_BUFFERS];
    wf_status status = WF_OK;
    int count = 0;
    while (status == WF_OK && count < step->buffer_count) {
        const struct planned_buffer *planned = &step->buffers[count];
        if (planned->donor != NO_NODE)
            buffers[count] = buffer_retain(walk->entries[planned->donor].node->buffer);
        else
            status = buffer_create(walk->graph->device, planned->bytes, &buffers[count]);
        count += status == WF_OK;
    }
    for (int i = 0; status == WF_OK && i < step->launch_count; i++)
        status = run_launch(walk, &step->launches[i], step, buffers);

    // Storing one output may drop the last reference to another.
    struct node *outputs[STEP_MAX_BUFFERS];
    for (int i = 0; i < count; i++) {
        int node = status == WF_OK ? step->buffers[i].node : NO_NODE;
        outputs[i] = node == NO_NODE ? NULL : node_retain(walk->entries[node].node);
    }
    for (int i = 0; i < count; i++) {
        if (outputs[i])
            node_settle(outputs[i], buffers[i]);
        else
            buffer_release(buffers[i]);
    }
    for (int i = 0; i < count; i++) node_release(outputs[i]);
    return status;
}

// ---- Routines ----

static wf_status create_output(const struct node *node, const struct call_result *result,
                               struct tensor *output) {
    *output = (struct tensor){.dtype = result->dtype};
    layout_dense(&output->layout, &result->shape);
    const struct node *initial = result->initial < 0 ? NULL : node->inputs[result->initial];
    if (initial && initial->references == 1 && node_owns_buffer(initial)) {
        output->buffer = buffer_retain(initial->buffer);
        return WF_OK;
    }
    uint64_t bytes = array_bytes(shape_count(&result->shape), result->dtype);
    if (bytes == 0) return WF_OK;
    TRY(buffer_create(node->device, bytes, &output->buffer));
    return initial ? buffer_copy(output->buffer, initial->buffer) : WF_OK;
}

size_t call_inputs(const struct node *node, struct tensor *inputs, struct buffer **buffers) {
    for (size_t i = 0; i < node->input_count; i++) {
        inputs[i].dtype = node->inputs[i]->dtype;
        buffers[i] = inputs[i].buffer = node_base(node->inputs[i], &inputs[i].layout)->buffer;
    }
    return node->input_count;
}

static wf_status run_call(struct node *node) {
    struct call *call = node->call;
    struct tensor inputs[2 * ROUTINE_MAX_OPERANDS], outputs[ROUTINE_MAX_OPERANDS];
    struct buffer *read[2 * ROUTINE_MAX_OPERANDS], *written[ROUTINE_MAX_OPERANDS];
    call_inputs(node, inputs, read);
    wf_status status = faults_prepare(node->graph);
    size_t count = 0;
    for (; status == WF_OK && count < call->output_count; count++) {
        status = create_output(node, &call->results[count], &outputs[count]);
        written[count] = outputs[count].buffer;
    }
    uint64_t serial = device_fault_serial(node->device);
    if (status == WF_OK)
        status = call->routine->run(&(struct routine_call){.device = node->device,
                                                           .inputs = inputs,
                                                           .input_count = call->input_count,
                                                           .outputs = outputs,
                                                           .output_count = count,
                                                           .settings = call->settings});
    if (status == WF_OK) faults_track(node->graph, serial, read, node->input_count, written, count);
    node_retain(node);
    for (size_t i = 0; i < count; i++) {
        if (status == WF_OK && call->results[i].node)
            node_settle(call->results[i].node, written[i]);
        else
            buffer_release(written[i]);
    }
    node_release(node);
    return status;
}

wf_status graph_evaluate(struct node *const *nodes, size_t count) {
    struct walk walk;
    struct plan *plan;
    TRY(walk_graph(nodes, count, &walk));
    if (walk.count == 0) return WF_OK;
    walk.graph->was_cut = false;
    TRY(find_plan(&walk, &plan));
    for (int i = 0; i < walk.count; i++)
        walk.entries[i].node->was_computed = walk.entries[i].node->kind != NODE_STORED;
    for (int i = 0; i < plan->step_count; i++) {
        const struct step *step = &plan->steps[i];
        TRY(step->call == NO_NODE ? run_kernels(&walk, step)
            : step->epilogue      ? epilogue_run(&walk, step)
                                  : run_call(walk.entries[step->call].node));
    }
    return WF_OK;
}

wf_status graph_dense_buffer(struct node *node, struct buffer **buffer) {
    *buffer = NULL;
    struct node *dense = node_dense_source(node);
    if (!dense) return error_code();
    wf_status status = graph_evaluate(&dense, 1);
    if (status == WF_OK && dense->buffer) *buffer = buffer_retain(dense->buffer);
    node_release(dense);
    return status;
}
