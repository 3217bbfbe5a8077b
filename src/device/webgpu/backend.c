// The WebGPU back end, on wgpu-native.
#include "base/memory.h"
#include "device/webgpu/queue.h"

#include <inttypes.h>
#include <string.h>

// A slow processor of a GPU does so many operations in about a third of a second. A watchdog
// resets the card, and wgpu then aborts, when a submission takes two seconds or more.
#define BATCH_WORK_PER_PROCESSOR ((uint64_t)1 << 31)

#define BLOCK_USAGE (WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst)

static wf_status open_queue(const struct opening *opening, void **result) {
    const struct wf_adapter *adapter = opening->adapter;
    void *own_device = opening->own_device;
    struct webgpu_queue *queue = *result = mem_zeroed(1, sizeof *queue);
    if (!queue) return WF_ERROR_MEMORY;
    pthread_mutex_init(&queue->scope_lock, NULL);
    queue->tickets = opening->tickets;
    queue->is_callers = own_device != NULL;
    queue->max_batch_work = BATCH_WORK_PER_PROCESSOR * adapter->limits[WF_LIMIT_PROCESSORS];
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
        webgpu_discard(queue);
        webgpu_settle(queue);
        webgpu_programs_close(queue);
        if (queue->timers) wgpuQuerySetRelease(queue->timers);
        if (queue->timer_results) wgpuBufferRelease(queue->timer_results);
        if (queue->inline_buffer) wgpuBufferRelease(queue->inline_buffer);
        wgpuQueueRelease(queue->queue);
        wgpuDeviceRelease(queue->device);
    }
    mem_free(queue->inline_data);
    pthread_mutex_destroy(&queue->scope_lock);
    // A lost device that the program still holds may yet count its last submissions here.
    if (queue->finished == queue->started) mem_free(queue);
}

static wf_status allocate(void *queue, uint64_t bytes, void **block) {
    WGPUBuffer buffer = NULL;
    TRY(webgpu_create_buffer(queue, bytes, BLOCK_USAGE, &buffer));
    *block = buffer;
    return WF_OK;
}

static void let_go(void *queue, void *block) {
    webgpu_drop_bind_groups(queue);
    wgpuBufferRelease(block);
}

static void free_block(void *queue, void *block) {
    wgpuBufferDestroy(block);
    let_go(queue, block);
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

static wf_status read_ticks(struct webgpu_queue *queue, void *stage, void *ticks, size_t count) {
    struct span results = {queue->timer_results, 0, count * sizeof(uint64_t)};
    WGPUCommandEncoder encoder;
    void *mapped;
    TRY(webgpu_encoder(queue, &encoder));
    wgpuCommandEncoderResolveQuerySet(encoder, queue->timers, 0, (uint32_t)count,
                                      queue->timer_results, 0);
    TRY(webgpu_fetch(queue, stage, results));
    TRY(webgpu_submit(queue));
    webgpu_settle(queue);
    TRY(webgpu_map_stage(queue, stage, results.bytes, &mapped));
    memcpy(ticks, mapped, results.bytes);
    webgpu_unmap_stage(stage);
    return WF_OK;
}

static wf_status read_timers(void *state, struct interval *intervals, size_t count) {
    struct webgpu_queue *queue = state;
    uint64_t ticks[TIMER_COUNT][2];
    void *stage;
    TRY(webgpu_create_stage(queue, sizeof ticks, false, &stage));
    wf_status status = read_ticks(queue, stage, ticks, count * 2);
    webgpu_free_stage(queue, stage);
    TRY(status);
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
    .stage_bytes = WEBGPU_STAGE_BYTES,
    .needs_idle_exit = true,
    .state_traits = webgpu_state_traits,
    .list = webgpu_list,
    .open = open_queue,
    .close = close_queue,
    .allocate = allocate,
    .free = free_block,
    .adopt = adopt,
    .let_go = let_go,
    .create_stage = webgpu_create_stage,
    .free_stage = webgpu_free_stage,
    .map_stage = webgpu_map_stage,
    .unmap_stage = webgpu_unmap_stage,
    .send = webgpu_send,
    .fetch = webgpu_fetch,
    .upload_inline = webgpu_upload_inline,
    .copy = webgpu_copy,
    .zero = webgpu_zero,
    .compile = webgpu_compile,
    .free_program = webgpu_free_program,
    .launch = webgpu_launch,
    .submit = webgpu_submit,
    .poll = webgpu_poll,
    .read_timers = read_timers,
};
