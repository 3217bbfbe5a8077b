// The WebGPU back end, on wgpu-native.
#include "base/memory.h"
#include "device/webgpu/queue.h"

#include <inttypes.h>

#define BLOCK_USAGE (WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst)

static wf_status open_queue(const struct wf_adapter *adapter, void *own_device, void **result) {
    struct webgpu_queue *queue = *result = mem_zeroed(1, sizeof *queue);
    if (!queue) return WF_ERROR_MEMORY;
    if (!(queue->inline_data = mem_zeroed(WEBGPU_INLINE_BYTES, 1))) return WF_ERROR_MEMORY;
    queue->is_software = adapter->kind == ADAPTER_SOFTWARE;
    queue->max_binding_bytes = adapter->limits[WF_LIMIT_BINDING_BYTES];
    if (own_device)
        wgpuDeviceAddRef(queue->device = own_device);
    else
        TRY(webgpu_request_device(adapter, queue));
    queue->queue = wgpuDeviceGetQueue(queue->device);
    TRY(webgpu_create_buffer(queue, WEBGPU_INLINE_BYTES,
                             WGPUBufferUsage_Uniform | WGPUBufferUsage_CopySrc |
                                 WGPUBufferUsage_CopyDst,
                             &queue->inline_buffer));
    return webgpu_programs_open(queue);
}

static void close_queue(void *state) {
    struct webgpu_queue *queue = state;
    if (queue->device) {
        (void)webgpu_wait(queue);
        webgpu_transfers_close(queue);
        webgpu_programs_close(queue);
        if (queue->timers) wgpuQuerySetRelease(queue->timers);
        if (queue->timer_results) wgpuBufferRelease(queue->timer_results);
        if (queue->inline_buffer) wgpuBufferRelease(queue->inline_buffer);
        wgpuQueueRelease(queue->queue);
        wgpuDeviceRelease(queue->device);
    }
    mem_free(queue->inline_data);
    mem_free(queue);
}

static wf_status submit(void *queue, bool wait) {
    return wait ? webgpu_wait(queue) : webgpu_submit(queue);
}

static wf_status allocate(void *queue, uint64_t bytes, void **block) {
    WGPUBuffer buffer = NULL;
    TRY(webgpu_create_buffer(queue, bytes, BLOCK_USAGE, &buffer));
    *block = buffer;
    return WF_OK;
}

// A failure to wait is sticky, so the next call reports it.
static void free_block(void *queue, void *block, bool was_adopted) {
    (void)webgpu_wait(queue);
    webgpu_drop_bind_groups(queue);
    if (!was_adopted) wgpuBufferDestroy(block);
    wgpuBufferRelease(block);
}

static wf_status adopt(void *queue, void *block, uint64_t bytes, uint64_t *block_bytes) {
    (void)queue;
    *block_bytes = wgpuBufferGetSize(block) & ~(uint64_t)3;
    if ((wgpuBufferGetUsage(block) & BLOCK_USAGE) != BLOCK_USAGE)
        return error_set(WF_ERROR_VALUE,
                         "a WGPUBuffer needs the usages Storage, CopySrc and CopyDst");
    if (*block_bytes < MAX(bytes, 1))
        return error_set(WF_ERROR_VALUE,
                         "the WGPUBuffer has %" PRIu64 " bytes in whole words, but %" PRIu64
                         " are needed",
                         *block_bytes, bytes);
    wgpuBufferAddRef(block);
    return WF_OK;
}

static wf_status read_timers(void *state, struct interval *intervals, size_t count) {
    struct webgpu_queue *queue = state;
    uint64_t ticks[TIMER_COUNT][2];
    WGPUCommandEncoder encoder;
    // Some drivers resolve a query before the work ahead of it has written it.
    TRY(webgpu_wait(queue));
    TRY(webgpu_encoder(queue, &encoder));
    wgpuCommandEncoderResolveQuerySet(encoder, queue->timers, 0, (uint32_t)count * 2,
                                      queue->timer_results, 0);
    TRY(webgpu_download(queue, (struct span){queue->timer_results, 0, count * sizeof *ticks},
                        ticks));
    double microseconds = wgpuQueueGetTimestampPeriod(queue->queue) / 1e3;
    for (size_t i = 0; i < count; i++)
        intervals[i] =
            (struct interval){(double)(int64_t)(ticks[i][0] - ticks[0][0]) * microseconds,
                              (double)(int64_t)(ticks[i][1] - ticks[0][0]) * microseconds};
    return WF_OK;
}

const struct backend webgpu_backend = {
    .name = "webgpu",
    .dialect = LANG_WGSL,
    .state_traits = webgpu_state_traits,
    .list = webgpu_list,
    .open = open_queue,
    .close = close_queue,
    .allocate = allocate,
    .free = free_block,
    .adopt = adopt,
    .upload = webgpu_upload,
    .download = webgpu_download,
    .copy = webgpu_copy,
    .zero = webgpu_zero,
    .compile = webgpu_compile,
    .launch = webgpu_launch,
    .submit = submit,
    .read_timers = read_timers,
};
