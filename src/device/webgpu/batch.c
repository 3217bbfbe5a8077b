// Recording commands into a batch, and deciding when to submit it.
#include "base/memory.h"
#include "device/clock.h"
#include "device/webgpu/queue.h"

#include <string.h>

enum {
    INLINE_ALIGNMENT = 256,
    // A device moves about this much in the time that the host takes to record a launch.
    BYTES_PER_WEIGHT = 16 << 20,
    // Each pass takes command buffers, which wgpu keeps for good.
    PASS_WEIGHT = 20,
    // An idle device gets work soon. While it is busy the batches grow, and so cost less.
    FIRST_BATCH_LIMIT = 8,
    LAST_BATCH_LIMIT = 512,
    IDLE_MICROSECONDS = 20 * 1000,
};

wf_status webgpu_create_buffer(struct webgpu_queue *queue, uint64_t bytes, WGPUBufferUsage usage,
                               WGPUBuffer *result) {
    webgpu_catch(queue);
    WGPUBuffer buffer = wgpuDeviceCreateBuffer(
        queue->device, &(WGPUBufferDescriptor){.usage = usage, .size = bytes});
    wf_status status = webgpu_caught(queue, WF_ERROR_MEMORY, "allocating");
    if (status == WF_OK)
        *result = buffer;
    else if (buffer)
        wgpuBufferRelease(buffer);
    return status;
}

// ---- Recording ----

void webgpu_end_pass(struct webgpu_queue *queue) {
    struct webgpu_batch *batch = &queue->batch;
    if (!batch->pass) return;
    wgpuComputePassEncoderEnd(batch->pass);
    wgpuComputePassEncoderRelease(batch->pass);
    batch->pass = NULL;
    batch->pipeline = NULL;
    batch->group = NULL;
}

wf_status webgpu_encoder(struct webgpu_queue *queue, WGPUCommandEncoder *encoder) {
    struct webgpu_batch *batch = &queue->batch;
    TRY(webgpu_check_alive(queue));
    webgpu_end_pass(queue);
    if (!batch->encoder) {
        if (clock_microseconds() - queue->last_submitted_at > IDLE_MICROSECONDS)
            queue->batch_limit = 0;
        webgpu_catch(queue);
        WGPUCommandEncoder created = wgpuDeviceCreateCommandEncoder(queue->device, NULL);
        wf_status status = webgpu_caught(queue, WF_ERROR_DEVICE, "starting a batch");
        if (status != WF_OK) {
            wgpuCommandEncoderRelease(created);
            return status;
        }
        batch->encoder = created;
    }
    *encoder = batch->encoder;
    return WF_OK;
}

wf_status webgpu_pass(struct webgpu_queue *queue, int timer, WGPUComputePassEncoder *pass) {
    if (!queue->batch.pass || timer != NO_TIMER) {
        WGPUCommandEncoder encoder;
        if (queue->batch.encoder) queue->batch.weight += PASS_WEIGHT;
        TRY(webgpu_encoder(queue, &encoder));
        WGPUComputePassTimestampWrites stamps = {queue->timers, (uint32_t)timer * 2,
                                                 (uint32_t)timer * 2 + 1};
        WGPUComputePassDescriptor descriptor = {.timestampWrites =
                                                    timer == NO_TIMER ? NULL : &stamps};
        queue->batch.pass = wgpuCommandEncoderBeginComputePass(encoder, &descriptor);
    }
    *pass = queue->batch.pass;
    return WF_OK;
}

wf_status webgpu_place_inline(struct webgpu_queue *queue, const void *data, size_t bytes,
                              uint32_t *offset) {
    size_t padded = (bytes + INLINE_ALIGNMENT - 1) & ~(size_t)(INLINE_ALIGNMENT - 1);
    // The binding for arguments always has the largest size, and must end inside the buffer.
    if (queue->batch.inline_used + MAX(padded, MAX_ARGUMENT_BYTES) > WEBGPU_INLINE_BYTES)
        TRY(webgpu_submit(queue));
    *offset = queue->batch.inline_used;
    memcpy(queue->inline_data + *offset, data, bytes);
    queue->batch.inline_used += (uint32_t)padded;
    return WF_OK;
}

wf_status webgpu_recorded(struct webgpu_queue *queue, uint64_t bytes_moved) {
    queue->batch.weight += 1 + bytes_moved / BYTES_PER_WEIGHT;
    uint64_t limit = MAX(queue->batch_limit, FIRST_BATCH_LIMIT);
    if (queue->batch.weight < limit) return WF_OK;
    queue->batch_limit = MIN(queue->batch.weight * 2, LAST_BATCH_LIMIT);
    return webgpu_submit(queue);
}

// ---- Submitting ----

static void on_finished(WGPUQueueWorkDoneStatus status, void *queue, void *unused) {
    (void)status, (void)unused;
    ((struct webgpu_queue *)queue)->finished++;
}

// Results that the program counts on went with a refused batch, so the device counts as lost.
static void start(struct webgpu_queue *queue, struct webgpu_held batch) {
    if (batch.inline_used && !queue->is_lost) {
        webgpu_catch(queue);
        wgpuQueueWriteBuffer(queue->queue, queue->inline_buffer, 0, batch.inline_data,
                             batch.inline_used);
        if (webgpu_caught(queue, WF_ERROR_DEVICE, "starting a batch") != WF_OK)
            webgpu_note_loss(queue, webgpu_string(error_message()));
    }
    queue->started++;
    if (queue->is_lost) {
        queue->finished++;
    } else {
        wgpuQueueSubmit(queue->queue, 1, &batch.commands);
        wgpuQueueOnSubmittedWorkDone(
            queue->queue, (WGPUQueueWorkDoneCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                          .callback = on_finished,
                                                          .userdata1 = queue});
    }
    wgpuCommandBufferRelease(batch.commands);
}

static bool has_held(const struct webgpu_queue *queue) {
    return queue->started < queue->tickets->issued;
}

static void start_oldest_held(struct webgpu_queue *queue) {
    struct webgpu_held batch = queue->held[queue->started % WEBGPU_MAX_HELD];
    start(queue, batch);
    mem_free(batch.inline_data);
}

static void catch_up(struct webgpu_queue *queue) {
    wgpuDevicePoll(queue->device, false, NULL);
    if (has_held(queue) && queue->finished == queue->started) start_oldest_held(queue);
}

// A software driver blocks in a submission until the one before has run. So there a batch is held
// back for a later poll, unless there is no room to.
static bool hold(struct webgpu_queue *queue, struct webgpu_held batch) {
    if (!queue->is_software || queue->finished == queue->tickets->issued) return false;
    catch_up(queue);
    if (queue->finished == queue->tickets->issued) return false;
    if (queue->tickets->issued - queue->started == WEBGPU_MAX_HELD) start_oldest_held(queue);
    if (!(batch.inline_data = mem_copy(batch.inline_data, batch.inline_used))) return false;
    queue->held[queue->tickets->issued % WEBGPU_MAX_HELD] = batch;
    return true;
}

wf_status webgpu_submit(void *state) {
    struct webgpu_queue *queue = state;
    struct webgpu_batch *batch = &queue->batch;
    if (!batch->encoder) {
        batch->inline_used = 0;
        return webgpu_check_alive(queue);
    }
    webgpu_catch(queue);
    webgpu_end_pass(queue);
    struct webgpu_held finished = {wgpuCommandEncoderFinish(batch->encoder, NULL),
                                   queue->inline_data, batch->inline_used};
    if (webgpu_caught(queue, WF_ERROR_DEVICE, "encoding a batch") != WF_OK)
        webgpu_note_loss(queue, webgpu_string(error_message()));
    if (queue->is_lost || !hold(queue, finished)) {
        while (has_held(queue)) start_oldest_held(queue);
        start(queue, finished);
    }
    queue->tickets->issued++;
    queue->last_submitted_at = clock_microseconds();
    wgpuCommandEncoderRelease(batch->encoder);
    *batch = (struct webgpu_batch){0};
    return webgpu_check_alive(queue);
}

wf_status webgpu_poll(void *state) {
    struct webgpu_queue *queue = state;
    catch_up(queue);
    queue->tickets->finished = queue->finished;
    if (queue->tickets->finished == queue->tickets->issued && !queue->batch.encoder)
        queue->batch_limit = 0;
    return webgpu_check_alive(queue);
}

void webgpu_settle(struct webgpu_queue *queue) {
    if (queue->finished < queue->started) wgpuDevicePoll(queue->device, true, NULL);
    queue->tickets->finished = queue->finished;
}

void webgpu_discard(struct webgpu_queue *queue) {
    webgpu_note_loss(queue, webgpu_string("it was closed"));
    while (has_held(queue)) start_oldest_held(queue);
    if (queue->batch.pass) wgpuComputePassEncoderRelease(queue->batch.pass);
    if (queue->batch.encoder) wgpuCommandEncoderRelease(queue->batch.encoder);
}
