// Run-time faults: kernels leave them in words on the device, and the host collects them late.
#include "base/memory.h"
#include "device/internal.h"

static struct span first_words(const struct fault_log *log, size_t count) {
    return (struct span){log->words, 0, count * sizeof(uint32_t)};
}

wf_status fault_log_open(wf_device *device) {
    struct fault_log *log = &device->faults;
    TRY(device->backend->allocate(device->queue, FAULT_SLOTS * sizeof(uint32_t), &log->words));
    return device->backend->zero(device->queue, first_words(log, FAULT_SLOTS));
}

void fault_log_close(wf_device *device) {
    if (device->faults.words) device->backend->free(device->queue, device->faults.words, false);
    mem_free(device->faults.found);
}

// A failure leaves the words as they are, to be read again.
static wf_status collect(wf_device *device) {
    struct fault_log *log = &device->faults;
    struct span span = first_words(log, log->unchecked);
    uint32_t words[FAULT_SLOTS];
    size_t faults = 0;
    TRY(device->backend->download(device->queue, span, words));
    for (size_t i = 0; i < log->unchecked; i++) faults += words[i] != 0;
    if (!mem_reserve(&log->found, &log->found_capacity, log->found_count + faults,
                     sizeof *log->found))
        return WF_ERROR_MEMORY;
    if (faults) TRY(device->backend->zero(device->queue, span));
    for (size_t i = 0; i < log->unchecked; i++) {
        if (!words[i]) continue;
        struct fault fault = {log->serial - log->unchecked + i, WF_ERROR_VALUE,
                              "a kernel wrote outside its arrays"};
        if (words[i] <= log->launched[i]->fault_site_count) {
            const struct lang_fault_site *site = &log->launched[i]->fault_sites[words[i] - 1];
            fault.code = site->code;
            fault.message = site->message;
        }
        log->found[log->found_count++] = fault;
    }
    log->unchecked = 0;
    return WF_OK;
}

wf_status fault_log_prepare(wf_device *device, uint32_t *slot) {
    if (device->faults.unchecked == FAULT_SLOTS) TRY(collect(device));
    *slot = (uint32_t)device->faults.unchecked;
    return WF_OK;
}

void fault_log_commit(wf_device *device, const struct lang_output *output) {
    device->faults.launched[device->faults.unchecked++] = output;
    device->faults.serial++;
}

uint64_t device_fault_serial(const wf_device *device) {
    return device->faults.serial;
}

wf_status device_take_fault(wf_device *device, struct fault *fault) {
    struct fault_log *log = &device->faults;
    *fault = (struct fault){0};
    TRY(device_enter(device));
    wf_status status = WF_OK;
    if (log->taken_count == log->found_count) {
        log->taken_count = log->found_count = 0;
        if (log->unchecked) status = collect(device);
    }
    if (log->taken_count < log->found_count) *fault = log->found[log->taken_count++];
    return device_leave(device, status);
}
