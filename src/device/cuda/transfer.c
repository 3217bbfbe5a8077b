// Transfers, through pinned host memory.
#include "device/cuda/queue.h"

#include <string.h>

// Small uploads share a chunk, so a run of them never waits for the device.
static wf_status upload_inline(struct cuda_queue *queue, struct span target, const void *source) {
    if (queue->inline_used + target.bytes > CUDA_INLINE_CHUNK_BYTES) {
        TRY(cuda_submit(queue));
        queue->inline_chunk = (queue->inline_chunk + 1) % CUDA_INLINE_CHUNKS;
        queue->inline_used = 0;
    }
    TRY(cuda_flush(queue));
    char *staged =
        queue->inline_memory + queue->inline_chunk * CUDA_INLINE_CHUNK_BYTES + queue->inline_used;
    memcpy(staged, source, target.bytes);
    queue->inline_used += (target.bytes + 255) & ~(size_t)255;
    return cuda_check(
        cuda.cuMemcpyHtoDAsync(cuda_address(target), staged, target.bytes, queue->stream),
        "uploading");
}

wf_status cuda_upload_inline(void *queue, struct span target, const void *source) {
    bool was_pushed = cuda_enter(queue);
    return cuda_leave(was_pushed, upload_inline(queue, target, source));
}

wf_status cuda_create_stage(void *queue, uint64_t bytes, bool is_upload, void **stage) {
    (void)is_upload;
    bool was_pushed = cuda_enter(queue);
    return cuda_leave(was_pushed,
                      cuda_check(cuda.cuMemHostAlloc(stage, bytes, 0), "pinning host memory"));
}

void cuda_free_stage(void *queue, void *stage) {
    bool was_pushed = cuda_enter(queue);
    cuda.cuMemFreeHost(stage);
    cuda_leave(was_pushed, WF_OK);
}

wf_status cuda_map_stage(void *queue, void *stage, uint64_t bytes, void **memory) {
    (void)queue, (void)bytes;
    *memory = stage;
    return WF_OK;
}

void cuda_unmap_stage(void *stage) {
    (void)stage;
}

wf_status cuda_send(void *state, struct span target, void *stage) {
    struct cuda_queue *queue = state;
    bool was_pushed = cuda_enter(queue);
    wf_status status = cuda_flush(queue);
    if (status == WF_OK)
        status = cuda_check(
            cuda.cuMemcpyHtoDAsync(cuda_address(target), stage, target.bytes, queue->stream),
            "uploading");
    return cuda_leave(was_pushed, status);
}

wf_status cuda_fetch(void *state, void *stage, struct span source) {
    struct cuda_queue *queue = state;
    bool was_pushed = cuda_enter(queue);
    wf_status status = cuda_flush(queue);
    if (status == WF_OK)
        status = cuda_check(
            cuda.cuMemcpyDtoHAsync(stage, cuda_address(source), source.bytes, queue->stream),
            "downloading");
    return cuda_leave(was_pushed, status);
}
