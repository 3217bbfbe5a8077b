// The WebGPU back end's state. Commands gather in a batch, since a submission costs as much as
// several launches.
#ifndef WEFT_DEVICE_WEBGPU_QUEUE_H
#define WEFT_DEVICE_WEBGPU_QUEUE_H

#include "base/map.h"
#include "device/backend.h"

#include <stdatomic.h>
#include <webgpu.h>
#include <wgpu.h>

enum {
    WEBGPU_INLINE_BYTES = 1 << 20,
    WEBGPU_BATCHES_IN_FLIGHT = 4,
    WEBGPU_MOVER_WRITE_BYTES = MAX_ARGUMENT_BYTES - 16,
    WEBGPU_STAGES = 3,
    WEBGPU_STAGE_BYTES = 16 << 20,
};

// A buffer that the host can map, to fill or to read.
struct webgpu_stage {
    WGPUBuffer buffer;
    uint64_t bytes;
    WGPUSubmissionIndex last_use;
    atomic_int map_status; // 0 while a request is pending; another thread's poll may answer it
    bool is_requested;
};

struct webgpu_program {
    WGPUComputePipeline pipeline;
    uint32_t binding_count;
    uint32_t argument_bytes;
    bool uses_push_constants;
    struct webgpu_program *next;
};

struct webgpu_batch {
    WGPUCommandEncoder encoder;
    WGPUComputePassEncoder pass;
    WGPUComputePipeline pipeline; // what the pass has set
    WGPUBindGroup group;
    uint32_t inline_used;
    uint64_t weight; // its cost, counted in small launches
};

struct webgpu_queue {
    WGPUDevice device;
    WGPUQueue queue;
    bool is_software;
    uint64_t max_binding_bytes;
    atomic_bool is_lost;
    char loss[ERROR_MESSAGE_BYTES];

    struct webgpu_batch batch;
    uint64_t batch_limit;
    double last_submitted_at;
    uint64_t submissions;
    bool is_busy;
    WGPUSubmissionIndex in_flight[WEBGPU_BATCHES_IN_FLIGHT];

    // Arguments and small uploads, which reach the device in one write before their batch.
    char *inline_data;
    WGPUBuffer inline_buffer;
    WGPUBindGroupLayout argument_layout;
    WGPUBindGroup argument_group;

    // Bindings are all read_write storage, so kernels with as many of them share groups.
    WGPUBindGroupLayout layouts[MAX_BINDINGS + 1];
    struct map bind_groups; // by their spans
    struct webgpu_program *programs;
    void *mover; // one of them, once it is needed

    struct webgpu_stage upload_stages[WEBGPU_STAGES];
    struct webgpu_stage download_stages[WEBGPU_STAGES];
    size_t next_upload_stage;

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
void webgpu_note_loss(struct webgpu_queue *queue, WGPUStringView message); // keeps the first

// ---- batch.c ----

// wgpu-native aborts on an error that no scope catches, so every call that can fail lies between
// these two. A refusal becomes `refusal_code`, with `action` in its message.
void webgpu_catch(struct webgpu_queue *queue);
wf_status webgpu_caught(struct webgpu_queue *queue, wf_status refusal_code, const char *action);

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
wf_status webgpu_submit(struct webgpu_queue *queue);
WGPUSubmissionIndex webgpu_last_submission(const struct webgpu_queue *queue);
wf_status webgpu_wait(struct webgpu_queue *queue);

// ---- program.c ----

wf_status webgpu_programs_open(struct webgpu_queue *queue);
void webgpu_programs_close(struct webgpu_queue *queue);
void webgpu_drop_bind_groups(struct webgpu_queue *queue);
wf_status webgpu_compile(void *queue, const struct program_source *source, void **program,
                         bool *was_on_disk);
wf_status webgpu_launch(void *queue, const struct dispatch *dispatch);
// Likewise, for a program that reads only the first `argument_bytes` of its arguments.
wf_status webgpu_dispatch(struct webgpu_queue *queue, const struct dispatch *dispatch,
                          uint32_t argument_bytes);

// ---- transfer.c ----

wf_status webgpu_upload(void *queue, struct span target, const void *source);
wf_status webgpu_download(void *queue, struct span source, void *target);
wf_status webgpu_record_copy(struct webgpu_queue *queue, struct span target, struct span source);
void webgpu_transfers_close(struct webgpu_queue *queue);

// ---- mover.c ----

wf_status webgpu_copy(void *queue, struct span target, struct span source);
wf_status webgpu_zero(void *queue, struct span target);
bool webgpu_mover_pays(const struct webgpu_queue *queue, struct span target);
wf_status webgpu_mover_write(struct webgpu_queue *queue, struct span target, const void *source);

#endif
