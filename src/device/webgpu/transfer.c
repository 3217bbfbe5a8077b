// Transfers. Small uploads ride in their batch, and the others pass through mapped buffers.
#include "device/webgpu/queue.h"

wf_status webgpu_record_copy(struct webgpu_queue *queue, struct span target, struct span source) {
    WGPUCommandEncoder encoder;
    TRY(webgpu_encoder(queue, &encoder));
    wgpuCommandEncoderCopyBufferToBuffer(encoder, source.block, source.offset, target.block,
                                         target.offset, webgpu_whole_words(source.bytes));
    return WF_OK;
}

wf_status webgpu_upload_inline(void *state, struct span target, const void *source) {
    struct webgpu_queue *queue = state;
    if (target.bytes <= WEBGPU_MOVER_WRITE_BYTES && webgpu_mover_pays(queue, target))
        return webgpu_mover_write(queue, target, source);
    uint32_t offset;
    TRY(webgpu_place_inline(queue, source, target.bytes, &offset));
    TRY(webgpu_record_copy(queue, target,
                           (struct span){queue->inline_buffer, offset, target.bytes}));
    return webgpu_recorded(queue, target.bytes);
}

// ---- Stages ----

wf_status webgpu_create_stage(void *queue, uint64_t bytes, bool is_upload, void **stage) {
    WGPUBuffer buffer = NULL;
    TRY(webgpu_create_buffer(queue, bytes,
                             is_upload ? WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc
                                       : WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst,
                             &buffer));
    *stage = buffer;
    return WF_OK;
}

void webgpu_free_stage(void *queue, void *stage) {
    (void)queue;
    wgpuBufferDestroy(stage);
    wgpuBufferRelease(stage);
}

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *answer,
                      void *unused) {
    (void)message, (void)unused;
    *(atomic_int *)answer = (int)status;
}

// No work uses the stage, so the next poll answers.
wf_status webgpu_map_stage(void *state, void *stage, uint64_t bytes, void **memory) {
    struct webgpu_queue *queue = state;
    bool is_upload = wgpuBufferGetUsage(stage) & WGPUBufferUsage_MapWrite;
    bytes = webgpu_whole_words(bytes);
    queue->map_status = 0;
    webgpu_catch(queue);
    wgpuBufferMapAsync(stage, is_upload ? WGPUMapMode_Write : WGPUMapMode_Read, 0, bytes,
                       (WGPUBufferMapCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                   .callback = on_mapped,
                                                   .userdata1 = &queue->map_status});
    TRY(webgpu_caught(queue, WF_ERROR_DEVICE, "mapping a buffer"));
    while (!queue->map_status && !queue->is_lost) wgpuDevicePoll(queue->device, false, NULL);
    if (queue->map_status != WGPUMapAsyncStatus_Success)
        return error_set(WF_ERROR_DEVICE, "WebGPU could not map a buffer: the device is lost");
    *memory = is_upload ? wgpuBufferGetMappedRange(stage, 0, bytes)
                        : (void *)wgpuBufferGetConstMappedRange(stage, 0, bytes);
    return WF_OK;
}

void webgpu_unmap_stage(void *stage) {
    wgpuBufferUnmap(stage);
}

wf_status webgpu_send(void *queue, struct span target, void *stage) {
    return webgpu_record_copy(queue, target, (struct span){stage, 0, target.bytes});
}

wf_status webgpu_fetch(void *queue, void *stage, struct span source) {
    return webgpu_record_copy(queue, (struct span){stage, 0, source.bytes}, source);
}
