// The records that the files of this folder share. A function here takes and leaves the device's
// lock held, unless it says otherwise. One that "may wait" drops the lock meanwhile.
#ifndef WEFT_DEVICE_INTERNAL_H
#define WEFT_DEVICE_INTERNAL_H

#include "base/map.h"
#include "device/backend.h"
#include "device/heap.h"
#include "device/native.h"
#include "device/options.h"

#include <pthread.h>

enum {
    STAT_COUNT = WF_STAT_BYTES_DOWNLOADED + 1,
    FAULT_SLOTS = 4096,
    FAULT_SLOT_BYTES = LANG_FAULT_WORDS * sizeof(uint32_t),
    MAX_PARAMETERS = 1024,
    STAGES_AHEAD = 3, // the host copies one while the bus moves the others
};

// Host memory that transfers pass through.
struct stage {
    void *handle;
    uint64_t bytes;
    bool is_upload;
    uint64_t ticket; // of its last copy
    struct stage *next;
    struct leftover leftover;
};

// Each launch of a kernel that can fault owns a slot of words in a ring on the device, from when it
// is queued until a check has read it. Serials count: checked <= requested <= serial.
struct fault_log {
    void *words; // a block of its own; a word that no launch owns is zero
    _Atomic uint64_t serial, checked;
    uint64_t requested;
    struct fault_check *checks, *last_check; // under way, oldest first
    const struct lang_output *launched[FAULT_SLOTS];
    struct fault *found;
    size_t found_count, found_capacity, taken_count;
};

struct kernel_cache {
    struct map by_request;
    struct text key;
    uint64_t made; // kernels so far, which is the clock that they age by
    struct borrower *borrowers;
    struct variant *waiting; // to be compiled at their thread's next launch
    unsigned building;       // threads that are parsing or compiling
    pthread_cond_t built;
};

struct trace;

struct wf_device {
    atomic_uint references;
    struct wf_adapter adapter;
    uint64_t limits[LIMIT_COUNT];
    struct device_traits traits;
    struct lang_target target;
    struct device_attachment attachment;
    const struct backend *backend;
    _Atomic uint64_t plans, plan_hits;
    wf_device *next_default; // links those that were ever the default one

    wf_device *next_open;
    atomic_uint contenders; // threads that are blocked on the lock

    pthread_mutex_t lock; // guards the rest
    void *queue;
    struct tickets tickets;
    bool has_open_work;                         // that no ticket may cover yet
    struct leftover *leftovers, *last_leftover; // oldest first
    size_t leftover_count;
    uint64_t leftover_heap_bytes;
    struct stage *stages; // that no transfer holds
    uint64_t stage_bytes; // of those
    bool is_open; // until then no wait is interrupted, as the opener may hold locks of its own
    bool is_lost;
    char loss[ERROR_MESSAGE_BYTES];
    uint64_t stats[STAT_COUNT];
    struct heap heap;
    struct kernel_cache kernels;
    struct fault_log faults;
    struct trace *trace; // NULL unless WEFT_TRACE is set
};

// ---- process.c, without the lock ----

// True for a GPU's back end in a child of a process that had loaded a driver. None survives that.
bool process_lost(const struct backend *backend);
wf_status process_check(const struct backend *backend);
void process_watch_forks(const struct backend *loading);

// Open devices come to rest before the process exits. From then on, so does each call.
void process_add_device(wf_device *device);
void process_remove_device(wf_device *device);
bool process_is_exiting(void);

// ---- adapters.c and device.c, without the lock ----

wf_status adapter_choose(const struct options *options, const struct wf_adapter **adapter);

wf_status device_open(const char *options, wf_device **device);
// Its two halves, for a back end that opens the caller's own device in between.
wf_status device_begin_opening(const char *list, struct options *options, wf_device **device);
wf_status device_create(const struct wf_adapter *adapter, const struct options *options,
                        void *own_device, wf_device **device);

// ---- queue.c ----

void device_lock(wf_device *device);
void device_unlock(wf_device *device);
// Takes the lock, unless the device is lost or the process has forked.
wf_status device_enter(wf_device *device);
// Drops the lock and passes `status` on. WF_ERROR_DEVICE marks the device as lost.
wf_status device_leave(wf_device *device, wf_status status);
// Fails if the device is lost, which it may be after any time without the lock.
wf_status queue_check(const wf_device *device);

// Comes right before a launch, an upload or a fill. May wait, and is never interrupted.
wf_status queue_make_room(wf_device *device);
// Starts what is queued, with a check of its faults, and gives the ticket that covers it.
wf_status queue_submit(wf_device *device, uint64_t *ticket);
// Learns what has finished, and the faults in it.
wf_status queue_poll(wf_device *device);

// A wait in the middle of an evaluation must not be interrupted: arrays are half written.
enum patience {
    UNTIL_DONE,
    UNLESS_INTERRUPTED,
};

// These may wait: for a ticket, and for all that is queued now.
wf_status queue_await(wf_device *device, uint64_t ticket, enum patience patience);
wf_status queue_finish(wf_device *device, enum patience patience);

static inline bool queue_is_idle(const wf_device *device) {
    return !device->has_open_work && device->tickets.finished == device->tickets.issued;
}

// Housekeeping, after a wait for results.
wf_status queue_tidy(wf_device *device);

// ---- leftover.c ----

// Never drops the lock.
void leftover_add(wf_device *device, struct leftover *leftover);
// Disposes of those that have finished, if that delays no one, or with `is_forced` in any case.
void leftovers_sweep(wf_device *device, bool is_forced);
// Waits for them all, and disposes of them.
wf_status leftovers_drain(wf_device *device);
// Calls one of the back end's frees, without the lock if those wait.
void leftover_free(wf_device *device, void (*free_one)(void *queue, void *object), void *object);

// ---- stage.c ----

// An idle stage of at least `bytes`. May wait, if it is for an upload.
wf_status stage_take(wf_device *device, uint64_t bytes, bool is_upload, struct stage **stage);
// Queues a copy into a new stage, whose ticket the caller sets.
wf_status stage_fetch(wf_device *device, struct span source, struct stage **stage);
void stage_give_back(wf_device *device, struct stage *stage);
void stages_close(wf_device *device);

// ---- buffer.c ----

struct segment {
    struct span span;
    uint64_t block_bytes;
    struct heap_range *range; // NULL in foreign memory
};

// Every segment but the last has traits.max_binding_bytes.
struct stored_buffer {
    struct buffer buffer;
    struct native_owner owner;
    struct leftover leftover; // of foreign memory
    uint32_t segment_count;
    struct segment segments[];
};

static inline const struct stored_buffer *buffer_stored(const struct buffer *buffer) {
    return (const struct stored_buffer *)buffer;
}

// The part of [offset, offset + bytes) that lies in the segment where it starts.
struct span buffer_span(const struct buffer *buffer, uint64_t offset, uint64_t bytes);

// Sets up the device's heap.
void buffers_open(wf_device *device);

// ---- kernel.c and variant.c ----

// A kernel as compiled for one way of splitting its arrays into segments.
struct variant {
    struct kernel *kernel;
    struct lang_output output;
    void *program; // NULL until it is compiled
    bool is_building;
    bool is_waiting;
    pthread_t asker; // the thread that it waits for
    struct variant *next_waiting;
};

struct kernel {
    atomic_uint references; // the cache may drop a kernel that has none
    wf_device *device;
    struct lang_module *module;
    const char *name;
    const struct lang_parameter *parameters;
    size_t parameter_count;
    uint32_t block[3];
    bool is_trusted;
    bool is_parsing;
    uint64_t last_wanted;  // on the cache's clock
    struct variant *plain; // NULL until it is parsed
    struct map segmented;  // by the parameters' segment counts
    struct leftover leftover;
};

wf_status kernel_check_limit(const struct kernel *kernel, uint64_t needed, wf_limit limit);
// Work on a kernel lies between these two, without the lock. The second wakes those who wait.
void kernels_begin_building(wf_device *device);
void kernels_end_building(wf_device *device);
void kernels_close(wf_device *device);

// Prints the kernel, and needs no lock. NULL counts mean one segment each.
wf_status variant_create(struct kernel *kernel, const uint32_t *segment_counts,
                         struct variant **variant);
wf_status variant_segmented(struct kernel *kernel, const uint32_t *segment_counts,
                            struct variant **variant);
// Puts off compiling it until this thread's next variant_prepare.
void variant_postpone(struct variant *variant);
void variant_forget(struct variant *variant); // takes it off that list
// Compiles it, and all that this thread has put off. May wait.
wf_status variant_prepare(struct variant *variant);
void variant_free(void *variant);

// ---- fault.c ----

wf_status fault_log_open(wf_device *device);
void fault_log_close(wf_device *device);
// For the queue: queues a check of the unchecked launches; gives it the ticket that covers it;
// and reads the checks that have finished.
wf_status fault_log_request(wf_device *device);
void fault_log_submitted(wf_device *device, uint64_t ticket);
wf_status fault_log_advance(wf_device *device);

static inline bool fault_log_is_full(const struct fault_log *log) {
    return log->serial - log->checked == FAULT_SLOTS;
}

// The slot of the next launch. fault_log_commit follows if that was queued.
static inline uint32_t fault_log_slot(const struct fault_log *log) {
    return (uint32_t)(log->serial % FAULT_SLOTS);
}

void fault_log_commit(wf_device *device, const struct lang_output *output);

// ---- trace.c ----

wf_status trace_open(wf_device *device);
void trace_close(wf_device *device);
void trace_abandon(wf_device *device); // in the child of a fork: the file is the parent's
bool trace_is_full(const wf_device *device);
// Gives the timer for one launch, or NO_TIMER. trace_commit follows if it was queued.
int trace_prepare(wf_device *device);
void trace_commit(wf_device *device, const char *name, uint64_t bytes_moved,
                  uint32_t block_threads);
// Records work that the host did since `start`, such as a compile or a transfer.
void trace_host_work(wf_device *device, const char *category, const char *name, double start,
                     uint64_t bytes);
// Writes out the launches so far, if the queue is idle.
wf_status trace_flush(wf_device *device);

#endif
