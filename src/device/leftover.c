#include "device/internal.h"

enum {
    // A queue that is never idle has its leftovers freed at this count, whatever that waits for.
    MAX_LEFTOVERS = 1024
};

void leftover_add(wf_device *device, struct leftover *leftover) {
    // If work cannot start now, a later ticket covers it, or the device is lost.
    leftover->ticket = device->tickets.issued;
    if (device->has_open_work && !device->is_lost &&
        queue_submit(device, &leftover->ticket) != WF_OK)
        leftover->ticket = UINT64_MAX;
    leftover->fault_serial = device->faults.serial;
    leftover->next = NULL;
    *(device->leftovers ? &device->last_leftover->next : &device->leftovers) = leftover;
    device->last_leftover = leftover;
    device->leftover_count++;
    device->leftover_heap_bytes += leftover->heap_bytes;
}

static bool is_finished(const wf_device *device, const struct leftover *leftover) {
    if (device->is_lost) return true;
    // A check that is still to be read names its kernels.
    if (device->faults.checked < leftover->fault_serial) return false;
    return queue_is_idle(device) || leftover->ticket <= device->tickets.finished;
}

static struct leftover *take_next(wf_device *device, bool is_forced) {
    bool takes_any = is_forced || !device->backend->frees_wait || queue_is_idle(device) ||
                     device->leftover_count >= MAX_LEFTOVERS;
    struct leftover *before = NULL, *leftover = device->leftovers;
    for (; leftover && is_finished(device, leftover); leftover = (before = leftover)->next) {
        if (!takes_any && !leftover->is_urgent) continue;
        *(before ? &before->next : &device->leftovers) = leftover->next;
        if (!leftover->next) device->last_leftover = before;
        device->leftover_count--;
        return leftover;
    }
    return NULL;
}

void leftovers_sweep(wf_device *device, bool is_forced) {
    for (struct leftover *leftover; (leftover = take_next(device, is_forced));) {
        device->leftover_heap_bytes -= leftover->heap_bytes;
        leftover->dispose(device, leftover);
    }
}

wf_status leftovers_drain(wf_device *device) {
    if (!device->leftovers) return WF_OK;
    uint64_t ticket = device->last_leftover->ticket;
    TRY(ticket == UINT64_MAX ? queue_finish(device, UNTIL_DONE)
                             : queue_await(device, ticket, UNTIL_DONE));
    leftovers_sweep(device, true);
    return queue_check(device);
}

void leftover_free(wf_device *device, void (*free_one)(void *queue, void *object), void *object) {
    if (device->backend->frees_wait) device_unlock(device);
    free_one(device->queue, object);
    if (device->backend->frees_wait) device_lock(device);
}
