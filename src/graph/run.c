// Each step's results are stored as soon as it is queued, so a failure part of the way leaves a
// sound graph, and a buffer is freed right after its last reader.
#include "graph/run.h"

#include "graph/tuned.h"

// A step's own buffers, with the node that each becomes.
struct outputs {
    struct buffer *buffers[STEP_MAX_BUFFERS + ROUTINE_MAX_OPERANDS];
    struct node *nodes[STEP_MAX_BUFFERS + ROUTINE_MAX_OPERANDS];
    size_t count;
};

// The buffers that a launch reads, for following faults.
struct reads {
    struct buffer *buffers[MAX_KERNEL_ARGUMENTS];
    size_t count;
};

static void bind(const struct walk *walk, const struct fused_kernel *fused,
                 const struct outputs *outputs, struct argument *arguments, struct reads *reads) {
    for (size_t i = 0; i < fused->argument_count; i++) {
        const struct argument_source *source = &fused->arguments[i];
        arguments[i] = (struct argument){.value.u = source->number, .window = source->window};
        if (source->kind == SOURCE_SLIDING)
            arguments[i].value.u += (uint64_t)walk->entries[source->slot].origin;
        if (source->kind == SOURCE_CONSTANT)
            arguments[i].value = walk->entries[source->slot].node->value;
        if (source->kind == SOURCE_BUFFER)
            reads->buffers[reads->count++] = arguments[i].buffer =
                source->slot < 0 ? outputs->buffers[STEP_SLOT(source->slot)]
                                 : walk->entries[source->slot].node->buffer;
    }
}

static wf_status create_buffers(const struct walk *walk, const struct step *step,
                                struct outputs *outputs) {
    for (int i = 0; i < step->buffer_count; i++, outputs->count++) {
        const struct planned_buffer *planned = &step->buffers[i];
        if (planned->donor != NO_NODE)
            outputs->buffers[i] = buffer_retain(walk->entries[planned->donor].node->buffer);
        else
            TRY(buffer_create(walk->graph->device, planned->bytes, &outputs->buffers[i]));
    }
    return WF_OK;
}

static wf_status run_launch(const struct walk *walk, const struct planned_launch *planned,
                            const struct outputs *outputs) {
    struct argument arguments[MAX_KERNEL_ARGUMENTS];
    struct reads reads;
    reads.count = 0;
    bind(walk, &planned->fused, outputs, arguments, &reads);
    struct launch launch = planned->launch;
    launch.arguments = arguments;
    TRY(faults_prepare(walk->graph));
    uint64_t serial = device_fault_serial(walk->graph->device);
    struct graph_pause pause = graph_pause();
    wf_status status = kernel_launch(planned->kernel, &launch);
    graph_resume(pause);
    if (status == WF_OK)
        faults_track(walk->graph, serial, reads.buffers, reads.count, outputs->buffers,
                     outputs->count);
    return status;
}

// ---- Routines ----

static const struct node *initial_value(const struct node *node, const struct call_result *result) {
    return result->initial < 0 ? NULL : node->inputs[result->initial];
}

static wf_status create_result(const struct node *node, const struct call_result *result,
                               struct buffer **buffer) {
    const struct node *initial = initial_value(node, result);
    uint64_t bytes = array_bytes(shape_count(&result->shape), result->dtype);
    if (initial && initial->references == 1 && node_owns_buffer(initial))
        *buffer = buffer_retain(initial->buffer);
    else if (bytes > 0)
        return buffer_create(node->device, bytes, buffer);
    return WF_OK;
}

// Touches no node.
static wf_status queue_routine(const struct routine *routine, const struct tuned_call *tuned) {
    for (size_t i = 0; i < tuned->call.output_count; i++) {
        int initial = tuned->results[i].initial;
        struct buffer *output = tuned->outputs[i].buffer;
        if (initial >= 0 && output != tuned->inputs[initial].buffer)
            TRY(buffer_copy(output, tuned->inputs[initial].buffer));
    }
    return routine->run(&tuned->call);
}

OUT_OF_LINE static wf_status run_routine(const struct walk *walk, const struct step *step,
                                         struct outputs *outputs) {
    struct node *node = walk->entries[step->tuned].node;
    const struct planned_ports *ports = step->ports;
    struct tuned_call tuned;
    tuned_describe(node, &tuned);
    size_t first = outputs->count;
    for (size_t i = 0; i < tuned.call.output_count; i++) {
        if (i > 0 || !ports || !ports->drops_result)
            TRY(create_result(node, &tuned.results[i], &tuned.outputs[i].buffer));
        outputs->buffers[outputs->count++] = tuned.outputs[i].buffer;
    }
    struct argument arguments[MAX_KERNEL_ARGUMENTS];
    struct reads reads;
    struct port_code code;
    reads.count = 0;
    for (size_t i = 0; i < node->input_count; i++)
        reads.buffers[reads.count++] = tuned.inputs[i].buffer;
    if (ports) {
        bind(walk, &ports->code, outputs, arguments, &reads);
        code = (struct port_code){ports->code.request.imports,
                                  ports->code.request.import_count,
                                  arguments,
                                  ports->code.argument_count,
                                  ports->forms,
                                  ports->has_epilogue};
        tuned.call.ports = &code;
    }
    TRY(faults_prepare(walk->graph));
    uint64_t serial = device_fault_serial(node->device);
    struct graph_pause pause = graph_pause();
    wf_status status = queue_routine(step->routine, &tuned);
    graph_resume(pause);
    TRY(status);
    faults_track(walk->graph, serial, reads.buffers, reads.count, outputs->buffers, outputs->count);
    for (size_t i = 0; i < tuned.call.output_count; i++)
        outputs->nodes[first + i] = tuned.outputs[i].buffer ? tuned.results[i].node : NULL;
    return WF_OK;
}

// ---- Either ----

static wf_status queue_step(const struct walk *walk, const struct step *step,
                            struct outputs *outputs) {
    TRY(create_buffers(walk, step, outputs));
    if (step->routine) TRY(run_routine(walk, step, outputs));
    for (int i = 0; i < step->launch_count; i++) TRY(run_launch(walk, &step->launches[i], outputs));
    for (int i = 0; i < step->buffer_count; i++) {
        int node = step->buffers[i].node;
        outputs->nodes[i] = node == NO_NODE ? NULL : walk->entries[node].node;
    }
    return WF_OK;
}

wf_status run_step(const struct walk *walk, const struct step *step) {
    struct outputs outputs;
    outputs.count = 0;
    wf_status status = queue_step(walk, step, &outputs);
    // Storing one output may drop the last reference to another.
    for (size_t i = 0; i < outputs.count; i++)
        outputs.nodes[i] = status == WF_OK ? node_retain(outputs.nodes[i]) : NULL;
    for (size_t i = 0; i < outputs.count; i++) {
        if (outputs.nodes[i])
            node_settle(outputs.nodes[i], outputs.buffers[i]);
        else
            buffer_release(outputs.buffers[i]);
    }
    for (size_t i = 0; i < outputs.count; i++) node_release(outputs.nodes[i]);
    return status;
}
