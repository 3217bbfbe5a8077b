// Run-time faults: kernels leave them in words on the device, and the host collects them late.
#include "base/memory.h"
#include "device/internal.h"

// A copy of the words of the launches from `checked`, or from the check before, up to `end`.
struct fault_check {
    struct stage *stage; // its ticket is UINT64_MAX until it is submitted
    uint64_t end;
    struct fault_check *next;
};

static struct span words_of(const struct fault_log *log, uint64_t first, uint64_t end) {
    return (struct span){log->words, first % FAULT_SLOTS * FAULT_SLOT_BYTES,
                         (end - first) * FAULT_SLOT_BYTES};
}

wf_status fault_log_open(wf_device *device) {
    struct fault_log *log = &device->faults;
    TRY(device->backend->allocate(device->queue, (uint64_t)FAULT_SLOTS * FAULT_SLOT_BYTES,
                                  &log->words));
    device->has_open_work = true;
    return device->backend->zero(device->queue, words_of(log, 0, FAULT_SLOTS));
}

static void drop_oldest_check(wf_device *device) {
    struct fault_check *check = device->faults.checks;
    struct stage *stage = check->stage;
    device->faults.checks = check->next;
    mem_free(check);
    stage_give_back(device, stage);
}

void fault_log_close(wf_device *device) {
    while (device->faults.checks) drop_oldest_check(device);
    if (device->faults.words) device->backend->free(device->queue, device->faults.words);
    mem_free(device->faults.found);
}

void fault_log_commit(wf_device *device, const struct lang_output *output) {
    device->faults.launched[fault_log_slot(&device->faults)] = output;
    device->faults.serial++;
}

// ---- Checks ----

wf_status fault_log_request(wf_device *device) {
    struct fault_log *log = &device->faults;
    while (log->requested < log->serial) {
        uint64_t end = MIN(log->serial, (log->requested / FAULT_SLOTS + 1) * FAULT_SLOTS);
        struct fault_check *check = mem_zeroed(1, sizeof *check);
        if (!check) return WF_ERROR_MEMORY;
        wf_status status = stage_fetch(device, words_of(log, log->requested, end), &check->stage);
        if (status != WF_OK) {
            mem_free(check);
            return status;
        }
        check->stage->ticket = UINT64_MAX;
        log->requested = check->end = end;
        *(log->checks ? &log->last_check->next : &log->checks) = check;
        log->last_check = check;
    }
    return WF_OK;
}

void fault_log_submitted(wf_device *device, uint64_t ticket) {
    for (struct fault_check *check = device->faults.checks; check; check = check->next)
        check->stage->ticket = MIN(check->stage->ticket, ticket);
}

static wf_status note_fault(struct fault_log *log, uint64_t serial, const uint32_t *words) {
    const struct lang_output *output = log->launched[serial % FAULT_SLOTS];
    if (!mem_reserve(&log->found, &log->found_capacity, log->found_count + 1, sizeof *log->found))
        return WF_ERROR_MEMORY;
    struct fault *fault = &log->found[log->found_count++];
    fault->serial = serial;
    fault->code = lang_describe_fault(output->fault_sites, output->fault_site_count, words,
                                      fault->message, sizeof fault->message);
    return WF_OK;
}

// A failure leaves the check as it is, to be read again.
static wf_status read_check(wf_device *device, const struct fault_check *check) {
    struct fault_log *log = &device->faults;
    uint64_t first = log->checked;
    size_t found_before = log->found_count;
    struct span span = words_of(log, first, check->end);
    uint32_t(*slots)[LANG_FAULT_WORDS];
    TRY(device->backend->map_stage(device->queue, check->stage->handle, span.bytes,
                                   (void **)&slots));
    wf_status status = WF_OK;
    for (uint64_t serial = first; serial < check->end && status == WF_OK; serial++)
        if (slots[serial - first][0]) status = note_fault(log, serial, slots[serial - first]);
    device->backend->unmap_stage(check->stage->handle);
    if (status == WF_OK && log->found_count > found_before) {
        device->has_open_work = true;
        status = device->backend->zero(device->queue, span);
    }
    if (status == WF_OK)
        log->checked = check->end;
    else
        log->found_count = found_before;
    return status;
}

wf_status fault_log_advance(wf_device *device) {
    const struct fault_log *log = &device->faults;
    while (log->checks && log->checks->stage->ticket <= device->tickets.finished) {
        TRY(read_check(device, log->checks));
        drop_oldest_check(device);
    }
    return WF_OK;
}

// ---- For the layers above ----

uint64_t device_fault_serial(const wf_device *device) {
    return device->faults.serial;
}

uint64_t device_checked_serial(const wf_device *device) {
    return device->faults.checked;
}

wf_status device_check_faults(wf_device *device) {
    return device->faults.checked < device->faults.serial ? device_wait(device) : WF_OK;
}

wf_status device_known_fault(wf_device *device, uint64_t end, struct fault *fault) {
    struct fault_log *log = &device->faults;
    fault->code = WF_OK;
    TRY(device_enter(device));
    if (log->taken_count < log->found_count && log->found[log->taken_count].serial < end)
        *fault = log->found[log->taken_count++];
    if (log->taken_count == log->found_count) log->taken_count = log->found_count = 0;
    return device_leave(device, WF_OK);
}

wf_status device_take_fault(wf_device *device, struct fault *fault) {
    TRY(device_check_faults(device));
    return device_known_fault(device, UINT64_MAX, fault);
}
