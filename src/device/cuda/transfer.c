// Transfers through a ring of pinned stages: the host copies one while the bus moves another.
#include "base/memory.h"
#include "device/copy_crew.h"
#include "device/cuda/queue.h"

wf_status cuda_stage_prepare(struct cuda_queue *queue, size_t index) {
    struct cuda_stage *stage = &queue->stages[index];
    if (!stage->drained)
        TRY(cuda_check(cuda.cuEventCreate(&stage->drained, CU_EVENT_DISABLE_TIMING),
                       "creating an event"));
    if (stage->memory) return WF_OK;
    return cuda_check(cuda.cuMemHostAlloc((void **)&stage->memory, CUDA_STAGE_BYTES, 0),
                      "pinning 8 MiB of host memory");
}

static wf_status stage_mark(struct cuda_queue *queue, size_t index) {
    return cuda_check(cuda.cuEventRecord(queue->stages[index].drained, queue->stream),
                      "recording an event");
}

static wf_status stage_wait(struct cuda_queue *queue, size_t index) {
    return cuda_check(cuda.cuEventSynchronize(queue->stages[index].drained), "running queued work");
}

static wf_status open_next_stage(struct cuda_queue *queue) {
    size_t next = (queue->open_stage + 1) % CUDA_STAGES;
    TRY(cuda_stage_prepare(queue, next));
    TRY(stage_mark(queue, queue->open_stage));
    TRY(stage_wait(queue, next));
    queue->open_stage = next;
    queue->stage_used = 0;
    return WF_OK;
}

// Small uploads share a stage, so a run of them never waits for the device.
static wf_status upload_pieces(struct cuda_queue *queue, struct copy_crew *crew, struct span target,
                               const char *source) {
    for (uint64_t done = 0; done < target.bytes;) {
        size_t bytes = MIN(target.bytes - done, CUDA_STAGE_BYTES);
        if (queue->stage_used + bytes > CUDA_STAGE_BYTES) TRY(open_next_stage(queue));
        char *staged = queue->stages[queue->open_stage].memory + queue->stage_used;
        crew_copy(crew, staged, source + done, bytes);
        queue->stage_used += (bytes + 255) & ~(size_t)255;
        TRY(cuda_check(
            cuda.cuMemcpyHtoDAsync(cuda_address(target) + done, staged, bytes, queue->stream),
            "uploading"));
        done += bytes;
    }
    return WF_OK;
}

wf_status cuda_upload(struct cuda_queue *queue, struct span target, const char *source) {
    TRY(cuda_flush(queue));
    struct copy_crew crew;
    crew_start(&crew, target.bytes);
    wf_status status = upload_pieces(queue, &crew, target, source);
    crew_dismiss(&crew);
    return status;
}

static size_t piece_bytes(struct span span, uint64_t piece) {
    return MIN(span.bytes - piece * CUDA_STAGE_BYTES, CUDA_STAGE_BYTES);
}

// The stream puts each copy after the uploads that still read its stage.
static wf_status download_pieces(struct cuda_queue *queue, struct copy_crew *crew,
                                 struct span source, char *target, uint64_t pieces) {
    for (uint64_t fetched = 0, piece = 0; piece < pieces; piece++) {
        for (; fetched < MIN(piece + CUDA_STAGES, pieces); fetched++) {
            TRY(cuda_check(cuda.cuMemcpyDtoHAsync(queue->stages[fetched % CUDA_STAGES].memory,
                                                  cuda_address(source) + fetched * CUDA_STAGE_BYTES,
                                                  piece_bytes(source, fetched), queue->stream),
                           "downloading"));
            if (fetched + 1 < pieces) TRY(stage_mark(queue, fetched % CUDA_STAGES));
        }
        TRY(piece + 1 < pieces
                ? stage_wait(queue, piece % CUDA_STAGES)
                : cuda_check(cuda.cuStreamSynchronize(queue->stream), "running queued work"));
        crew_copy(crew, target + piece * CUDA_STAGE_BYTES,
                  queue->stages[piece % CUDA_STAGES].memory, piece_bytes(source, piece));
    }
    queue->open_stage = queue->stage_used = 0;
    return WF_OK;
}

wf_status cuda_download(struct cuda_queue *queue, struct span source, char *target) {
    TRY(cuda_flush(queue));
    uint64_t pieces = (source.bytes + CUDA_STAGE_BYTES - 1) / CUDA_STAGE_BYTES;
    for (size_t i = 1; i < MIN(pieces, CUDA_STAGES); i++) TRY(cuda_stage_prepare(queue, i));
    struct copy_crew crew;
    crew_start(&crew, source.bytes);
    wf_status status = download_pieces(queue, &crew, source, target, pieces);
    crew_dismiss(&crew);
    return status;
}
