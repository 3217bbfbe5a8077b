// Follows run-time faults, which the host learns of late, to every buffer that they spoil.
#include "graph/state.h"

enum {
    MAX_UNCHECKED_STEPS = 4096,
    MAX_SOURCES = 128, // more than a kernel or a routine has arrays
};

// The outcome of one step whose own launches, or those before it, can fault.
struct taint {
    atomic_uint references;
    bool is_checked;
    struct fault fault;
    uint64_t first_serial, end_serial;
    size_t source_count;
    struct taint *sources[MAX_SOURCES]; // of its inputs; dropped once checked
};

static struct taint *retain_taint(struct taint *taint) {
    atomic_fetch_add(&taint->references, 1);
    return taint;
}

static void release_taint(struct taint *taint) {
    if (taint && atomic_fetch_sub(&taint->references, 1) == 1) mem_free(taint);
}

static bool is_suspect(const struct buffer *buffer) {
    const struct taint *taint = buffer ? buffer->taint : NULL;
    return taint && (!taint->is_checked || taint->fault.code != WF_OK);
}

// Sources are older than what they feed, so one pass in order settles everything.
static void settle_unchecked(struct graph *graph) {
    for (size_t i = 0; i < graph->unchecked_count; i++) {
        struct taint *taint = graph->unchecked[i];
        for (size_t source = 0; source < taint->source_count; source++) {
            if (taint->sources[source]->fault.code != WF_OK)
                taint->fault = taint->sources[source]->fault;
            release_taint(taint->sources[source]);
        }
        taint->is_checked = true;
        release_taint(taint);
    }
    graph->unchecked_count = 0;
}

static wf_status collect(struct graph *graph) {
    size_t next = 0;
    for (;;) {
        struct fault fault;
        TRY(device_take_fault(graph->device, &fault));
        if (fault.code == WF_OK) break;
        if (graph->unreported.code == WF_OK) graph->unreported = fault;
        while (next < graph->unchecked_count && graph->unchecked[next]->end_serial <= fault.serial)
            next++;
        if (next < graph->unchecked_count && graph->unchecked[next]->first_serial <= fault.serial)
            graph->unchecked[next++]->fault = fault;
    }
    settle_unchecked(graph);
    return WF_OK;
}

wf_status faults_prepare(struct graph *graph) {
    if (graph->spare_taint) return WF_OK;
    if (graph->unchecked_count >= MAX_UNCHECKED_STEPS) TRY(collect(graph));
    if (mem_reserve((void *)&graph->unchecked, &graph->unchecked_capacity,
                    graph->unchecked_count + 1, sizeof(struct taint *)))
        graph->spare_taint = mem_zeroed(1, sizeof *graph->spare_taint);
    return graph->spare_taint ? WF_OK : WF_ERROR_MEMORY;
}

void faults_track(struct graph *graph, uint64_t serial, struct buffer *const *inputs,
                  size_t input_count, struct buffer *const *outputs, size_t output_count) {
    uint64_t end_serial = device_fault_serial(graph->device);
    bool has_suspect = false;
    for (size_t i = 0; i < input_count; i++) has_suspect |= is_suspect(inputs[i]);
    if (!has_suspect && end_serial == serial) return;

    struct taint *taint = graph->spare_taint;
    graph->spare_taint = NULL;
    taint->first_serial = serial;
    taint->end_serial = end_serial;
    for (size_t i = 0; i < input_count; i++)
        if (is_suspect(inputs[i]))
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
    settle_unchecked(graph);
    mem_free((void *)graph->unchecked);
    mem_free(graph->spare_taint);
}

wf_status graph_check_faults(wf_device *device, const struct buffer *buffer) {
    struct graph *graph = device_attachment(device)->state;
    if (!graph) return WF_OK;
    TRY(collect(graph));
    struct fault fault = is_suspect(buffer) ? buffer->taint->fault : graph->unreported;
    if (fault.serial == graph->unreported.serial) graph->unreported.code = WF_OK;
    return fault.code == WF_OK ? WF_OK : error_set(fault.code, "%s", fault.message);
}
