// Transfers. Small uploads ride in their batch. The others pass through rings of mapped stages,
// where the host copies one while the bus moves another.
#include "base/memory.h"
#include "base/shape.h"
#include "device/copy_crew.h"
#include "device/webgpu/queue.h"

enum {
    MAX_INLINE_UPLOAD = 128 << 10,
    LEAST_STAGE_BYTES = 64 << 10,
};

static struct span piece_of(struct span span, uint64_t piece) {
    uint64_t start = piece * WEBGPU_STAGE_BYTES;
    return (struct span){span.block, span.offset + start,
                         MIN(span.bytes - start, WEBGPU_STAGE_BYTES)};
}

static uint64_t piece_count(struct span span) {
    return (span.bytes + WEBGPU_STAGE_BYTES - 1) / WEBGPU_STAGE_BYTES;
}

wf_status webgpu_record_copy(struct webgpu_queue *queue, struct span target, struct span source) {
    WGPUCommandEncoder encoder;
    TRY(webgpu_encoder(queue, &encoder));
    wgpuCommandEncoderCopyBufferToBuffer(encoder, source.block, source.offset, target.block,
                                         target.offset, webgpu_whole_words(source.bytes));
    return WF_OK;
}

// ---- Stages ----

static void stage_release(struct webgpu_stage *stage) {
    if (!stage->buffer) return;
    // This answers a request that is still pending, while the stage is there to take the answer.
    wgpuBufferDestroy(stage->buffer);
    wgpuBufferRelease(stage->buffer);
    stage->buffer = NULL;
    stage->bytes = 0;
    stage->is_requested = false;
}

// Stages grow with the transfers, so a program that moves little holds little.
static wf_status stage_prepare(struct webgpu_queue *queue, struct webgpu_stage *stage,
                               uint64_t bytes, WGPUBufferUsage usage) {
    if (stage->bytes >= bytes) return WF_OK;
    stage_release(stage);
    bytes = (uint64_t)next_power_of_two((int64_t)MAX(bytes, LEAST_STAGE_BYTES));
    TRY(webgpu_create_buffer(queue, bytes, usage, &stage->buffer));
    stage->bytes = bytes;
    stage->last_use = 0;
    return WF_OK;
}

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *stage,
                      void *unused) {
    (void)message, (void)unused;
    ((struct webgpu_stage *)stage)->map_status = (int)status;
}

static wf_status stage_request(struct webgpu_queue *queue, struct webgpu_stage *stage,
                               WGPUMapMode mode, uint64_t bytes) {
    stage->map_status = 0;
    stage->is_requested = true;
    webgpu_catch(queue);
    wgpuBufferMapAsync(stage->buffer, mode, 0, webgpu_whole_words(bytes),
                       (WGPUBufferMapCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                   .callback = on_mapped,
                                                   .userdata1 = stage});
    return webgpu_caught(queue, WF_ERROR_DEVICE, "mapping a buffer");
}

static wf_status stage_await(struct webgpu_queue *queue, struct webgpu_stage *stage) {
    while (!stage->map_status && !queue->is_lost)
        wgpuDevicePoll(queue->device, stage->last_use != 0,
                       stage->last_use ? &stage->last_use : NULL);
    if (stage->map_status == WGPUMapAsyncStatus_Success) return WF_OK;
    return error_set(WF_ERROR_DEVICE, "WebGPU could not map a buffer: the device is lost");
}

static void stage_unmap(struct webgpu_stage *stage) {
    wgpuBufferUnmap(stage->buffer);
    stage->is_requested = false;
}

static wf_status submit_with(struct webgpu_queue *queue, struct webgpu_stage *stage) {
    TRY(webgpu_submit(queue));
    stage->last_use = webgpu_last_submission(queue);
    return WF_OK;
}

void webgpu_transfers_close(struct webgpu_queue *queue) {
    for (size_t i = 0; i < WEBGPU_STAGES; i++) {
        stage_release(&queue->upload_stages[i]);
        stage_release(&queue->download_stages[i]);
    }
}

// ---- Uploads ----

static wf_status upload_piece(struct webgpu_queue *queue, struct copy_crew *crew,
                              struct span target, const char *source) {
    struct webgpu_stage *stage = &queue->upload_stages[queue->next_upload_stage++ % WEBGPU_STAGES];
    TRY(stage_prepare(queue, stage, target.bytes,
                      WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc));
    TRY(stage_request(queue, stage, WGPUMapMode_Write, target.bytes));
    TRY(stage_await(queue, stage));
    crew_copy(crew, wgpuBufferGetMappedRange(stage->buffer, 0, webgpu_whole_words(target.bytes)),
              source, target.bytes);
    stage_unmap(stage);
    TRY(webgpu_record_copy(queue, target, (struct span){stage->buffer, 0, target.bytes}));
    return submit_with(queue, stage);
}

wf_status webgpu_upload(void *state, struct span target, const void *source) {
    struct webgpu_queue *queue = state;
    if (target.bytes <= WEBGPU_MOVER_WRITE_BYTES && webgpu_mover_pays(queue, target))
        return webgpu_mover_write(queue, target, source);
    if (target.bytes <= MAX_INLINE_UPLOAD) {
        uint32_t offset;
        TRY(webgpu_place_inline(queue, source, target.bytes, &offset));
        TRY(webgpu_record_copy(queue, target,
                               (struct span){queue->inline_buffer, offset, target.bytes}));
        return webgpu_recorded(queue, target.bytes);
    }
    struct copy_crew crew;
    wf_status status = WF_OK;
    crew_start(&crew, target.bytes);
    for (uint64_t piece = 0; piece < piece_count(target) && status == WF_OK; piece++)
        status = upload_piece(queue, &crew, piece_of(target, piece),
                              (const char *)source + piece * WEBGPU_STAGE_BYTES);
    crew_dismiss(&crew);
    return status;
}

// ---- Downloads ----

static wf_status fetch_piece(struct webgpu_queue *queue, struct webgpu_stage *stage,
                             struct span source) {
    TRY(stage_prepare(queue, stage, source.bytes,
                      WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst));
    TRY(webgpu_record_copy(queue, (struct span){stage->buffer, 0, source.bytes}, source));
    TRY(submit_with(queue, stage));
    return stage_request(queue, stage, WGPUMapMode_Read, source.bytes);
}

static wf_status download_pieces(struct webgpu_queue *queue, struct copy_crew *crew,
                                 struct span source, char *target) {
    uint64_t pieces = piece_count(source);
    for (uint64_t fetched = 0, piece = 0; piece < pieces; piece++) {
        for (; fetched < MIN(piece + WEBGPU_STAGES, pieces); fetched++)
            TRY(fetch_piece(queue, &queue->download_stages[fetched % WEBGPU_STAGES],
                            piece_of(source, fetched)));
        struct webgpu_stage *stage = &queue->download_stages[piece % WEBGPU_STAGES];
        uint64_t bytes = piece_of(source, piece).bytes;
        if (piece + 1 == pieces) TRY(webgpu_wait(queue));
        TRY(stage_await(queue, stage));
        crew_copy(crew, target + piece * WEBGPU_STAGE_BYTES,
                  wgpuBufferGetConstMappedRange(stage->buffer, 0, webgpu_whole_words(bytes)),
                  bytes);
        stage_unmap(stage);
    }
    return WF_OK;
}

wf_status webgpu_download(void *state, struct span source, void *target) {
    struct webgpu_queue *queue = state;
    struct copy_crew crew;
    crew_start(&crew, source.bytes);
    wf_status status = download_pieces(queue, &crew, source, target);
    crew_dismiss(&crew);
    for (size_t i = 0; i < WEBGPU_STAGES; i++)
        if (queue->download_stages[i].is_requested) stage_release(&queue->download_stages[i]);
    return status;
}
