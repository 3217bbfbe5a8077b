// The CUDA back end's state: the card's primary context and one stream in it.
#ifndef WEFT_DEVICE_CUDA_QUEUE_H
#define WEFT_DEVICE_CUDA_QUEUE_H

#include "base/map.h"
#include "device/backend.h"
#include "device/cuda/driver.h"
#include "device/device.h"

#include <pthread.h>

enum {
    CUDA_BATCH_LAUNCHES = 16,
    CUDA_BATCHED_ARGUMENT_BYTES = 748,
    CUDA_STAGE_BYTES = 8 << 20,
    // Small uploads fill these in turn. Each takes a ticket, so it is drained before its next turn.
    CUDA_INLINE_CHUNKS = MAX_IN_FLIGHT + 4,
    CUDA_INLINE_CHUNK_BYTES = 512 << 10,
    CUDA_MARKS = 64,
};

// An event in the stream that says when a ticket has finished.
struct cuda_mark {
    CUevent event;
    uint64_t ticket;
};

struct cuda_program {
    CUmodule module;
    CUfunction function;
    uint32_t block[3];
    size_t argument_bytes;
    uint32_t dynamic_shared_bytes; // the most that it is allowed so far
    bool has_run;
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
    struct cuda_batch batch;
    atomic_bool has_stale_replays; // a program has gone, and another may take its address
    pthread_mutex_t native_lock;   // guards native_programs, and is taken before the device's
    struct map native_programs;
    struct device_attachment attachment;

    struct tickets *tickets;
    uint64_t weight_since_ticket;
    bool is_unmarked; // the newest ticket has no mark, as nothing has followed it yet
    struct cuda_mark marks[CUDA_MARKS]; // a ring of those that have not finished
    size_t first_mark, mark_count;

    char *inline_memory; // pinned
    size_t inline_chunk, inline_used;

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

// As in struct backend.
wf_status cuda_upload_inline(void *queue, struct span target, const void *source);
wf_status cuda_create_stage(void *queue, uint64_t bytes, bool is_upload, void **stage);
void cuda_free_stage(void *queue, void *stage);
wf_status cuda_map_stage(void *queue, void *stage, uint64_t bytes, void **memory);
void cuda_unmap_stage(void *stage);
wf_status cuda_send(void *queue, struct span target, void *stage);
wf_status cuda_fetch(void *queue, void *stage, struct span source);

// These need no lock.
wf_status cuda_program_create(const struct cuda_queue *queue, const char *source, const char *entry,
                              struct cuda_program **program, bool *was_on_disk);
void cuda_program_free(void *program); // with the context current

// These need the context to be current.
wf_status cuda_launch(struct cuda_queue *queue, const struct dispatch *dispatch);
wf_status cuda_flush(struct cuda_queue *queue); // comes before any other use of the stream
wf_status cuda_submit(struct cuda_queue *queue);
void cuda_drop_replays(struct cuda_queue *queue);
wf_status cuda_timer_mark(struct cuda_queue *queue, int timer, bool is_end);
// Counts a launch, and says whether the next submission is due a ticket.
bool cuda_weigh(struct cuda_queue *queue, uint64_t bytes_moved, uint64_t work, bool is_batched);
// Gives the newest ticket its mark, before anything follows it in the stream.
CUresult cuda_mark_ticket(struct cuda_queue *queue);
wf_status cuda_poll(struct cuda_queue *queue);

#endif
