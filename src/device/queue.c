// The device's lock, and waiting for tickets without it. Waits poll: a driver's own wait cannot be
// interrupted, and wgpu's holds up every other thread's submissions.
#include "base/memory.h"
#include "device/clock.h"
#include "device/internal.h"

#include <sched.h>
#include <stdio.h>

enum {
    // Waking from a nap takes longer than a small kernel does.
    SPIN_MICROSECONDS = 10 * 1000,
    SOFTWARE_SPIN_MICROSECONDS = 100,
    // A nap is such a part of the wait so far, which bounds what it adds.
    NAP_DIVISOR = 256,
    SOFTWARE_NAP_DIVISOR = 16, // there, polling takes processor time from the work itself
    MAX_NAP_MICROSECONDS = 1000,
    ASKING_MICROSECONDS = 20 * 1000,
};

// ---- The lock ----

void device_lock(wf_device *device) {
    if (pthread_mutex_trylock(&device->lock) == 0) return;
    device->contenders++;
    pthread_mutex_lock(&device->lock);
    device->contenders--;
}

void device_unlock(wf_device *device) {
    pthread_mutex_unlock(&device->lock);
}

wf_status queue_check(const wf_device *device) {
    if (!device->is_lost) return WF_OK;
    return error_set(WF_ERROR_DEVICE, "the device was lost earlier: %s", device->loss);
}

static wf_status note_loss(wf_device *device, wf_status status) {
    if (status != WF_ERROR_DEVICE || device->is_lost) return status;
    device->is_lost = true;
    snprintf(device->loss, sizeof device->loss, "%s", error_message());
    return status;
}

wf_status device_enter(wf_device *device) {
    TRY(process_check(device->backend));
    device_lock(device);
    if (!device->is_lost) return WF_OK;
    wf_status status = queue_check(device);
    device_unlock(device);
    return status;
}

wf_status device_leave(wf_device *device, wf_status status) {
    if (status == WF_OK && process_is_exiting() && device->backend->needs_idle_exit)
        status = queue_finish(device, UNTIL_DONE);
    note_loss(device, status);
    device_unlock(device);
    return status;
}

// ---- Interruptions ----

static pthread_mutex_t callback_lock = PTHREAD_MUTEX_INITIALIZER;
static wf_wait_callback installed_callback;
static void *installed_user;

void wf_on_wait(wf_wait_callback should_stop, void *user) {
    pthread_mutex_lock(&callback_lock);
    installed_callback = should_stop;
    installed_user = user;
    pthread_mutex_unlock(&callback_lock);
}

static bool is_asked_to_stop(void) {
    pthread_mutex_lock(&callback_lock);
    wf_wait_callback should_stop = installed_callback;
    void *user = installed_user;
    pthread_mutex_unlock(&callback_lock);
    return should_stop && should_stop(user);
}

// ---- Tickets ----

wf_status queue_submit(wf_device *device, uint64_t *ticket) {
    TRY(queue_check(device));
    TRY(note_loss(device, fault_log_request(device)));
    if (device->has_open_work) TRY(note_loss(device, device->backend->submit(device->queue)));
    device->has_open_work = false;
    *ticket = device->tickets.issued;
    fault_log_submitted(device, *ticket);
    return WF_OK;
}

wf_status queue_poll(wf_device *device) {
    TRY(queue_check(device));
    if (device->tickets.finished < device->tickets.issued)
        TRY(note_loss(device, device->backend->poll(device->queue)));
    return note_loss(device, fault_log_advance(device));
}

static void pause_briefly(const wf_device *device, uint64_t ticket, double waited) {
    bool is_software = device->adapter.kind == ADAPTER_SOFTWARE;
    if (device->backend->help) {
        device->backend->help(device->queue, ticket);
    } else if (is_software && waited < SOFTWARE_SPIN_MICROSECONDS) {
        sched_yield();
    } else if (is_software || waited > SPIN_MICROSECONDS) {
        double nap = waited / (is_software ? SOFTWARE_NAP_DIVISOR : NAP_DIVISOR);
        nanosleep(&(struct timespec){0, 1000 + (long)(MIN(nap, MAX_NAP_MICROSECONDS) * 1e3)}, NULL);
    }
    // A mutex is not fair: a spinning thread would take it again before a woken one could.
    for (int tries = 0; device->contenders && tries < 100; tries++) sched_yield();
}

wf_status queue_await(wf_device *device, uint64_t ticket, enum patience patience) {
    if (!device->is_open) patience = UNTIL_DONE;
    double start = 0, last_asked = 0;
    for (;;) {
        TRY(queue_poll(device));
        if (device->tickets.finished >= ticket) return WF_OK;
        device_unlock(device);
        if (start == 0) start = clock_microseconds();
        double waited = clock_microseconds() - start;
        bool is_due = patience == UNLESS_INTERRUPTED && waited - last_asked > ASKING_MICROSECONDS;
        if (is_due) last_asked = waited;
        bool must_stop = is_due && is_asked_to_stop();
        if (!must_stop) pause_briefly(device, ticket, waited);
        device_lock(device);
        if (must_stop) return error_set(WF_ERROR_INTERRUPTED, "the wait was interrupted");
    }
}

wf_status queue_finish(wf_device *device, enum patience patience) {
    uint64_t ticket;
    TRY(queue_submit(device, &ticket));
    return queue_await(device, ticket, patience);
}

// Each remedy drops the lock, after which another thread may have taken the room.
wf_status queue_make_room(wf_device *device) {
    const struct tickets *tickets = &device->tickets;
    for (;;) {
        if (tickets->issued - tickets->finished > MAX_IN_FLIGHT) {
            TRY(queue_await(device, tickets->issued - MAX_IN_FLIGHT, UNTIL_DONE));
            leftovers_sweep(device, false);
        } else if (fault_log_is_full(&device->faults) || (device->trace && trace_is_full(device))) {
            TRY(queue_finish(device, UNTIL_DONE));
            TRY(trace_flush(device));
        } else {
            device->has_open_work = true;
            return WF_OK;
        }
    }
}

wf_status queue_tidy(wf_device *device) {
    heap_release_idle(&device->heap, clock_microseconds());
    leftovers_sweep(device, false);
    return trace_flush(device);
}

wf_status device_submit(wf_device *device) {
    uint64_t ticket;
    TRY(device_enter(device));
    return device_leave(device, queue_submit(device, &ticket));
}

wf_status device_wait(wf_device *device) {
    TRY(device_enter(device));
    wf_status status = queue_finish(device, UNLESS_INTERRUPTED);
    return device_leave(device, status == WF_OK ? queue_tidy(device) : status);
}
