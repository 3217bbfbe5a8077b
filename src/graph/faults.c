// Follows run-time faults, which the host learns of late, to every buffer that they spoil.
#include "graph/state.h"

#include <string.h>

enum {
    STEPS_BETWEEN_CHECKS = 2048,
};

// The outcome of one step whose own launches, or those before it, can fault.
struct taint {
    atomic_uint references;
    bool is_checked;
    struct fault fault;
    uint64_t first_serial, end_serial;
    size_t source_count;
    struct taint *sources[FAULTS_MAX_SOURCES]; // of its inputs; dropped once checked
};

static struct taint *retain_taint(struct taint *taint) {
    atomic_fetch_add(&taint->references, 1);
    return taint;
}

static void release_taint(struct taint *taint) {
    if (taint && atomic_fetch_sub(&taint->references, 1) == 1) mem_free(taint);
}

bool faults_suspect(const struct buffer *buffer) {
    const struct taint *taint = buffer ? buffer->taint : NULL;
    return taint && (!taint->is_checked || taint->fault.code != WF_OK);
}

// Sources are older than what they feed, so one pass in order settles everything.
static void settle(struct taint *taint) {
    for (size_t source = 0; source < taint->source_count; source++) {
        if (taint->sources[source]->fault.code != WF_OK)
            taint->fault = taint->sources[source]->fault;
        release_taint(taint->sources[source]);
    }
    taint->is_checked = true;
    release_taint(taint);
}

static wf_status take_faults(struct graph *graph, struct taint *taint) {
    for (;;) {
        struct fault fault;
        TRY(device_known_fault(graph->device, taint->end_serial, &fault));
        if (fault.code == WF_OK) return WF_OK;
        if (graph->unreported.code == WF_OK) graph->unreported = fault;
        if (fault.serial >= taint->first_serial && taint->fault.code == WF_OK) taint->fault = fault;
    }
}

// Settles the steps that the device has checked, and never waits for more. The faults of a step
// that another thread is still launching stay with the device until it is tracked.
static wf_status collect(struct graph *graph) {
    uint64_t checked = device_checked_serial(graph->device);
    wf_status status = WF_OK;
    size_t done = 0;
    for (; done < graph->unchecked_count && graph->unchecked[done]->end_serial <= checked; done++) {
        if ((status = take_faults(graph, graph->unchecked[done])) != WF_OK) break;
        settle(graph->unchecked[done]);
    }
    if (done)
        memmove((void *)graph->unchecked, (void *)(graph->unchecked + done),
                (graph->unchecked_count -= done) * sizeof(struct taint *));
    return status;
}

wf_status faults_prepare(struct graph *graph) {
    if (graph->spare_taint) return WF_OK;
    // Submitting starts a check, whose answer a later round collects.
    if (graph->unchecked_count % STEPS_BETWEEN_CHECKS == STEPS_BETWEEN_CHECKS - 1) {
        TRY(collect(graph));
        TRY(device_submit(graph->device));
    }
    if (mem_reserve((void *)&graph->unchecked, &graph->unchecked_capacity,
                    graph->unchecked_count + 1, sizeof(struct taint *)))
        graph->spare_taint = mem_zeroed(1, sizeof *graph->spare_taint);
    return graph->spare_taint ? WF_OK : WF_ERROR_MEMORY;
}

void faults_track(struct graph *graph, uint64_t serial, struct buffer *const *inputs,
                  size_t input_count, struct buffer *const *outputs, size_t output_count) {
    uint64_t end_serial = device_fault_serial(graph->device);
    bool has_suspect = false;
    for (size_t i = 0; i < input_count; i++) has_suspect |= faults_suspect(inputs[i]);
    if (!has_suspect && end_serial == serial) return;

    struct taint *taint = graph->spare_taint;
    graph->spare_taint = NULL;
    taint->first_serial = serial;
    taint->end_serial = end_serial;
    for (size_t i = 0; i < input_count; i++)
        if (faults_suspect(inputs[i]))
            taint->sources[taint->source_count++] = retain_taint(inputs[i]->taint);
    graph->unchecked[graph->unchecked_count++] = retain_taint(taint);
    for (size_t i = 0; i < output_count; i++) {
        if (!outputs[i]) continue;
        release_taint(outputs[i]->taint);
        outputs[i]->taint = retain_taint(taint);
        outputs[i]->release_taint = release_taint;
    }
}

void faults_forget(struct graph *graph) {
    for (size_t i = 0; i < graph->unchecked_count; i++) settle(graph->unchecked[i]);
    mem_free((void *)graph->unchecked);
    mem_free(graph->spare_taint);
}

wf_status graph_check_faults(wf_device *device, const struct buffer *buffer) {
    struct graph *graph = device_attachment(device)->state;
    if (!graph) return WF_OK;
    TRY(collect(graph));
    const struct fault *fault = faults_suspect(buffer) ? &buffer->taint->fault : &graph->unreported;
    wf_status code = fault->code;
    if (code == WF_OK) return WF_OK;
    if (fault->serial == graph->unreported.serial) graph->unreported.code = WF_OK;
    return error_set(code, "%s", fault->message);
}
