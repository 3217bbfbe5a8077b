// The CUDA back end's state: the card's primary context and one stream in it.
#ifndef WEFT_DEVICE_CUDA_QUEUE_H
#define WEFT_DEVICE_CUDA_QUEUE_H

#include "base/map.h"
#include "device/backend.h"
#include "device/cuda/driver.h"
#include "device/device.h"

enum {
    CUDA_BATCH_LAUNCHES = 16,
    CUDA_BATCHED_ARGUMENT_BYTES = 748,
    CUDA_STAGES = 4,
    CUDA_STAGE_BYTES = 8 << 20,
};

// Pinned host memory that transfers pass through.
struct cuda_stage {
    char *memory;
    CUevent drained;
};

struct cuda_program {
    const char *entry;
    struct text source; // until it is built
    CUmodule module;
    CUfunction function;
    uint32_t block[3];
    size_t argument_bytes;
    uint32_t dynamic_shared_bytes; // the most that it is allowed so far
    bool has_run;
    struct cuda_program *next, *next_waiting;
};

struct cuda_launch {
    struct cuda_program *program;
    uint32_t grid[3];
    char arguments[CUDA_BATCHED_ARGUMENT_BYTES];
};

// Launches that have not reached the stream yet.
struct cuda_batch {
    struct cuda_launch launches[CUDA_BATCH_LAUNCHES];
    size_t count;
    uint64_t run_length; // launches since anything else used the stream
    struct map replays;  // by their programs, in order
    CUresult failure;
};

struct cuda_queue {
    CUdevice card;
    int capability;
    CUcontext context;
    CUstream stream;
    CUevent ordering;
    struct cuda_program *programs;
    struct cuda_program *waiting; // to be built
    struct cuda_batch batch;
    struct map native_programs;
    struct device_attachment attachment;

    struct cuda_stage stages[CUDA_STAGES];
    size_t open_stage; // where uploads go, from `stage_used` on
    size_t stage_used;

    CUevent timers[TIMER_COUNT][2];
};

extern const struct backend cuda_backend;

// Makes the context current for one call, and then restores the program's own:
//     bool was_pushed = cuda_enter(queue);
//     return cuda_leave(was_pushed, work(queue));
bool cuda_enter(const struct cuda_queue *queue);
wf_status cuda_leave(bool was_pushed, wf_status status);

static inline CUdeviceptr cuda_address(struct span span) {
    return (CUdeviceptr)(uintptr_t)span.block + span.offset;
}

// These need the context to be current.
wf_status cuda_program_create(struct cuda_queue *queue, const char *source, const char *entry,
                              bool may_wait, struct cuda_program **program, bool *was_on_disk);
// Builds it, and all others that wait, so that any failure comes before the launches start.
wf_status cuda_program_prepare(struct cuda_queue *queue, struct cuda_program *program);
void cuda_drop_programs(struct cuda_queue *queue);
wf_status cuda_launch(struct cuda_queue *queue, const struct dispatch *dispatch);
wf_status cuda_flush(struct cuda_queue *queue); // comes before any other use of the stream
void cuda_drop_replays(struct cuda_queue *queue);
wf_status cuda_timer_mark(struct cuda_queue *queue, int timer, bool is_end);
wf_status cuda_stage_prepare(struct cuda_queue *queue, size_t index);
wf_status cuda_upload(struct cuda_queue *queue, struct span target, const char *source);
wf_status cuda_download(struct cuda_queue *queue, struct span source, char *target);

#endif
