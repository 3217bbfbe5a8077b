// The records that the files of this folder share.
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
    MAX_PARAMETERS = 1024,
};

// Each launch of a kernel that can fault owns one word on the device until the words are read.
struct fault_log {
    void *words; // a block of its own, all zero between checks
    _Atomic uint64_t serial;
    size_t unchecked;
    const struct lang_output *launched[FAULT_SLOTS];
    struct fault *found;
    size_t found_count, found_capacity, taken_count;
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

    pthread_mutex_t lock; // guards the rest
    void *queue;
    bool is_lost;
    char loss[ERROR_MESSAGE_BYTES];
    uint64_t stats[STAT_COUNT];
    struct heap heap;
    struct map kernels;
    struct text kernel_key;
    struct fault_log faults;
    struct trace *trace; // NULL unless WEFT_TRACE is set
};

// ---- adapters.c ----

// True in a child of a process that had loaded a driver. No driver survives that.
bool process_is_forked(void);
wf_status process_check(void);
void process_watch_forks(void);

wf_status adapter_choose(const struct options *options, const struct wf_adapter **adapter);

// ---- device.c ----

wf_status device_open(const char *options, wf_device **device);
// Its two halves, for a back end that opens the caller's own device in between.
wf_status device_begin_opening(const char *list, struct options *options, wf_device **device);
wf_status device_create(const struct wf_adapter *adapter, const struct options *options,
                        void *own_device, wf_device **device);

// Takes the lock, unless the device is lost or the process has forked.
wf_status device_enter(wf_device *device);
// Drops the lock and passes `status` on. WF_ERROR_DEVICE marks the device as lost.
wf_status device_leave(wf_device *device, wf_status status);
// Housekeeping for the moments when the queue is known to be empty.
wf_status device_went_idle(wf_device *device);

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
    uint32_t segment_count;
    struct segment segments[];
};

static inline const struct stored_buffer *buffer_stored(const struct buffer *buffer) {
    return (const struct stored_buffer *)buffer;
}

// ---- kernel.c ----

// A kernel as compiled for one way of splitting its arrays into segments.
struct variant {
    struct lang_output output;
    void *program;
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
    struct variant *plain;
    struct map segmented; // by the parameters' segment counts
};

wf_status kernel_segmented_variant(struct kernel *kernel, const uint32_t *segment_counts,
                                   struct variant **variant);
void kernel_free(void *kernel);

// ---- fault.c ----

wf_status fault_log_open(wf_device *device);
void fault_log_close(wf_device *device);
// Makes room for one launch, and gives its word. fault_log_commit follows if it was queued.
wf_status fault_log_prepare(wf_device *device, uint32_t *slot);
void fault_log_commit(wf_device *device, const struct lang_output *output);

// ---- trace.c ----

wf_status trace_open(wf_device *device);
void trace_close(wf_device *device);
// Gives the timer for one launch, or NO_TIMER. trace_commit follows if it was queued.
wf_status trace_prepare(wf_device *device, int *timer);
void trace_commit(wf_device *device, const char *name, uint64_t bytes_moved,
                  uint32_t block_threads);
// Records work that the host did since `start`, such as a compile or a transfer.
void trace_host_work(wf_device *device, const char *category, const char *name, double start,
                     uint64_t bytes);
wf_status trace_flush(wf_device *device);

#endif
