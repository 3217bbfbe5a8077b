// The WebGPU back end's state. Commands gather in a batch, since a submission costs as much as
// several launches.
#ifndef WEFT_DEVICE_WEBGPU_QUEUE_H
#define WEFT_DEVICE_WEBGPU_QUEUE_H

#include "base/map.h"
#include "device/backend.h"

#include <pthread.h>
#include <stdatomic.h>
#include <webgpu.h>
#include <wgpu.h>

enum {
    WEBGPU_INLINE_BYTES = 1 << 20,
    WEBGPU_MOVER_WRITE_BYTES = MAX_ARGUMENT_BYTES - 16,
    WEBGPU_MAX_HELD = 32,
    WEBGPU_STAGE_BYTES = 16 << 20,
};

struct webgpu_program {
    WGPUComputePipeline pipeline;
    uint32_t binding_count;
    uint32_t argument_bytes;
    bool uses_push_constants;
};

struct webgpu_batch {
    WGPUCommandEncoder encoder;
    WGPUComputePassEncoder pass;
    WGPUComputePipeline pipeline; // what the pass has set
    WGPUBindGroup group;
    uint32_t inline_used;
    uint64_t weight; // its cost, counted in small launches
    uint64_t work;   // its arithmetic operations
};

// A batch that has its ticket, and is not with the driver yet.
struct webgpu_held {
    WGPUCommandBuffer commands;
    char *inline_data;
    uint32_t inline_used;
};

struct webgpu_queue {
    WGPUDevice device;
    WGPUQueue queue;
    bool is_software;
    bool is_callers; // the program made the device, and gets the errors that no scope catches
    pthread_mutex_t scope_lock;
    uint64_t max_batch_work;
    uint64_t max_binding_bytes;
    atomic_flag has_loss;
    atomic_bool is_lost; // once `loss` is written
    char loss[ERROR_MESSAGE_BYTES];

    struct webgpu_batch batch;
    uint64_t batch_limit;
    double last_submitted_at;
    struct webgpu_held held[WEBGPU_MAX_HELD]; // a ring, by ticket
    struct tickets *tickets;
    uint64_t started;          // tickets that are with the driver
    _Atomic uint64_t finished; // any poll of the device may count one, the program's own too
    atomic_int map_status;     // likewise; 0 while a request is pending

    // Arguments and small uploads, which reach the device in one write before their batch.
    char *inline_data;
    WGPUBuffer inline_buffer;
    WGPUBindGroupLayout argument_layout;
    WGPUBindGroup argument_group;

    // Bindings are all read_write storage, so kernels with as many of them share groups.
    _Atomic(WGPUBindGroupLayout) layouts[MAX_BINDINGS + 1];
    struct map bind_groups; // by their spans
    void *mover;            // its program, once it is needed

    WGPUQuerySet timers;
    WGPUBuffer timer_results;
};

static inline WGPUStringView webgpu_string(const char *string) {
    return (WGPUStringView){string, WGPU_STRLEN};
}

static inline uint64_t webgpu_whole_words(uint64_t bytes) {
    return (bytes + 3) & ~(uint64_t)3;
}

// Copies a view into a terminated string, cutting it short if need be.
void webgpu_copy_string(char *target, size_t capacity, WGPUStringView view);

extern const struct backend webgpu_backend;

// ---- adapter.c ----

// Within the limits of `wgpu_device`, unless that is NULL.
wf_status webgpu_describe(void *wgpu_adapter, void *wgpu_device, struct wf_adapter *adapter);
void webgpu_state_traits(const struct wf_adapter *adapter, struct device_traits *traits);
wf_status webgpu_list(struct wf_adapter *adapters, size_t capacity, size_t *count);
wf_status webgpu_request_device(const struct wf_adapter *adapter, struct webgpu_queue *queue);

// ---- errors.c ----

// Every call that can fail lies between these two, on any thread. A refusal becomes
// `refusal_code`, with `action` in its message.
void webgpu_catch(struct webgpu_queue *queue);
wf_status webgpu_caught(struct webgpu_queue *queue, wf_status refusal_code, const char *action);

// The error callback of a device that Weft made.
void webgpu_on_error(const WGPUDevice *device, WGPUErrorType type, WGPUStringView message,
                     void *queue, void *unused);
void webgpu_note_loss(struct webgpu_queue *queue, WGPUStringView message); // keeps the first
wf_status webgpu_check_alive(const struct webgpu_queue *queue);

// ---- batch.c ----

wf_status webgpu_create_buffer(struct webgpu_queue *queue, uint64_t bytes, WGPUBufferUsage usage,
                               WGPUBuffer *buffer);

// The batch's encoder, with no pass open, or its open pass.
wf_status webgpu_encoder(struct webgpu_queue *queue, WGPUCommandEncoder *encoder);
wf_status webgpu_pass(struct webgpu_queue *queue, int timer, WGPUComputePassEncoder *pass);
void webgpu_end_pass(struct webgpu_queue *queue);

// Places bytes in the inline buffer. It may submit the batch, so it comes before the encoder.
wf_status webgpu_place_inline(struct webgpu_queue *queue, const void *data, size_t bytes,
                              uint32_t *offset);

// Counts one recorded command, and submits the batch once it is worth it.
wf_status webgpu_recorded(struct webgpu_queue *queue, uint64_t bytes_moved);
wf_status webgpu_submit(void *queue);
wf_status webgpu_poll(void *queue);
// Blocks in the driver until what it has is done, which should be next to nothing.
void webgpu_settle(struct webgpu_queue *queue);
// Drops all that has not started. Some is left only after a failure, and its buffers may be gone.
void webgpu_discard(struct webgpu_queue *queue);

// ---- program.c ----

wf_status webgpu_programs_open(struct webgpu_queue *queue);
void webgpu_programs_close(struct webgpu_queue *queue);
void webgpu_drop_bind_groups(struct webgpu_queue *queue);
wf_status webgpu_compile(void *queue, const struct program_source *source, void **program,
                         bool *was_on_disk);
void webgpu_free_program(void *queue, void *program);
wf_status webgpu_launch(void *queue, const struct dispatch *dispatch);
// Likewise, for a program that reads only the first `argument_bytes` of its arguments.
wf_status webgpu_dispatch(struct webgpu_queue *queue, const struct dispatch *dispatch,
                          uint32_t argument_bytes);

// ---- transfer.c ----

wf_status webgpu_create_stage(void *queue, uint64_t bytes, bool is_upload, void **stage);
void webgpu_free_stage(void *queue, void *stage);
wf_status webgpu_map_stage(void *queue, void *stage, uint64_t bytes, void **memory);
void webgpu_unmap_stage(void *stage);
wf_status webgpu_send(void *queue, struct span target, void *stage);
wf_status webgpu_fetch(void *queue, void *stage, struct span source);
wf_status webgpu_upload_inline(void *queue, struct span target, const void *source);
wf_status webgpu_record_copy(struct webgpu_queue *queue, struct span target, struct span source);

// ---- mover.c ----

wf_status webgpu_copy(void *queue, struct span target, struct span source);
wf_status webgpu_zero(void *queue, struct span target);
bool webgpu_mover_pays(const struct webgpu_queue *queue, struct span target);
wf_status webgpu_mover_write(struct webgpu_queue *queue, struct span target, const void *source);

#endif
