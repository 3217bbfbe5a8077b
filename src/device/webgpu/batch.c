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
    SPIN_MICROSECONDS = 3000,
};

// ---- Errors ----

struct caught {
    WGPUErrorType type;
    char message[ERROR_MESSAGE_BYTES];
};

static void on_scope_end(WGPUPopErrorScopeStatus status, WGPUErrorType type, WGPUStringView message,
                         void *state, void *unused) {
    (void)status, (void)unused;
    struct caught *caught = state;
    if (type == WGPUErrorType_NoError || caught->type != WGPUErrorType_NoError) return;
    caught->type = type;
    webgpu_copy_string(caught->message, sizeof caught->message, message);
}

void webgpu_catch(struct webgpu_queue *queue) {
    wgpuDevicePushErrorScope(queue->device, WGPUErrorFilter_Validation);
    wgpuDevicePushErrorScope(queue->device, WGPUErrorFilter_OutOfMemory);
}

static wf_status check_alive(const struct webgpu_queue *queue) {
    if (!queue->is_lost) return WF_OK;
    return error_set(WF_ERROR_DEVICE, "the WebGPU device was lost: %s", queue->loss);
}

wf_status webgpu_caught(struct webgpu_queue *queue, wf_status refusal_code, const char *action) {
    struct caught caught;
    caught.type = WGPUErrorType_NoError;
    WGPUPopErrorScopeCallbackInfo callback = {
        .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_scope_end, .userdata1 = &caught};
    wgpuDevicePopErrorScope(queue->device, callback);
    wgpuDevicePopErrorScope(queue->device, callback);
    if (caught.type == WGPUErrorType_NoError) return check_alive(queue);
    // Most calls report a lost device as a validation error.
    if (strstr(caught.message, "device is lost"))
        webgpu_note_loss(queue, webgpu_string(caught.message));
    TRY(check_alive(queue));
    wf_status code = caught.type == WGPUErrorType_OutOfMemory ? WF_ERROR_MEMORY : refusal_code;
    return error_set(code, "WebGPU failed %s: %s", action, caught.message);
}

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
    TRY(check_alive(queue));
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

WGPUSubmissionIndex webgpu_last_submission(const struct webgpu_queue *queue) {
    return queue->in_flight[(queue->submissions - 1) % WEBGPU_BATCHES_IN_FLIGHT];
}

wf_status webgpu_submit(struct webgpu_queue *queue) {
    struct webgpu_batch *batch = &queue->batch;
    if (!batch->encoder) {
        batch->inline_used = 0;
        return check_alive(queue);
    }
    webgpu_catch(queue);
    webgpu_end_pass(queue);
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(batch->encoder, NULL);
    if (batch->inline_used && !queue->is_lost)
        wgpuQueueWriteBuffer(queue->queue, queue->inline_buffer, 0, queue->inline_data,
                             batch->inline_used);
    wf_status status = webgpu_caught(queue, WF_ERROR_DEVICE, "encoding a batch");
    if (status == WF_OK) {
        WGPUSubmissionIndex *oldest =
            &queue->in_flight[queue->submissions % WEBGPU_BATCHES_IN_FLIGHT];
        if (queue->is_busy && *oldest) wgpuDevicePoll(queue->device, true, oldest);
        *oldest = wgpuQueueSubmitForIndex(queue->queue, 1, &commands);
        queue->submissions++;
        queue->is_busy = true;
        queue->last_submitted_at = clock_microseconds();
    }
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(batch->encoder);
    *batch = (struct webgpu_batch){0};
    // Results that the program counts on went with a refused batch, so the device counts as lost.
    if (status != WF_OK) webgpu_note_loss(queue, webgpu_string(error_message()));
    return check_alive(queue);
}

wf_status webgpu_wait(struct webgpu_queue *queue) {
    TRY(webgpu_submit(queue));
    if (!queue->is_busy) return WF_OK;
    // Waking from the driver's sleep takes longer than a small kernel does.
    double deadline = queue->is_software ? 0 : clock_microseconds() + SPIN_MICROSECONDS;
    // The library returns one byte where its header says four.
    while (clock_microseconds() < deadline &&
           !(uint8_t)wgpuDevicePoll(queue->device, false, NULL)) {
    }
    WGPUSubmissionIndex last = webgpu_last_submission(queue);
    wgpuDevicePoll(queue->device, true, &last);
    memset(queue->in_flight, 0, sizeof queue->in_flight);
    queue->is_busy = false;
    queue->batch_limit = 0;
    return check_alive(queue);
}
