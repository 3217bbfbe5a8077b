// Catching wgpu-native's errors. It reports one on the thread that caused it, before the call
// returns, but keeps a single stack of scopes for all threads. So a device that Weft made has no
// scopes, and its callback tells the threads apart. On the caller's device they take turns.
#include "device/webgpu/queue.h"

#include <string.h>

static _Thread_local struct {
    bool is_catching;
    WGPUErrorType type;
    char message[ERROR_MESSAGE_BYTES];
} caught;

void webgpu_note_loss(struct webgpu_queue *queue, WGPUStringView message) {
    if (atomic_flag_test_and_set(&queue->has_loss)) return;
    webgpu_copy_string(queue->loss, sizeof queue->loss, message);
    queue->is_lost = true;
}

wf_status webgpu_check_alive(const struct webgpu_queue *queue) {
    if (!queue->is_lost) return WF_OK;
    return error_set(WF_ERROR_DEVICE, "the WebGPU device was lost: %s", queue->loss);
}

static void keep_first(WGPUErrorType type, WGPUStringView message) {
    if (type == WGPUErrorType_NoError || caught.type != WGPUErrorType_NoError) return;
    caught.type = type;
    webgpu_copy_string(caught.message, sizeof caught.message, message);
}

void webgpu_on_error(const WGPUDevice *device, WGPUErrorType type, WGPUStringView message,
                     void *queue, void *unused) {
    (void)device, (void)unused;
    if (caught.is_catching)
        keep_first(type, message);
    else // what failed is unknown, so no later result can be trusted
        webgpu_note_loss(queue, message);
}

static void on_scope_end(WGPUPopErrorScopeStatus status, WGPUErrorType type, WGPUStringView message,
                         void *first, void *second) {
    (void)status, (void)first, (void)second;
    keep_first(type, message);
}

void webgpu_catch(struct webgpu_queue *queue) {
    caught.is_catching = true;
    caught.type = WGPUErrorType_NoError;
    if (!queue->is_callers) return;
    pthread_mutex_lock(&queue->scope_lock);
    wgpuDevicePushErrorScope(queue->device, WGPUErrorFilter_Validation);
    wgpuDevicePushErrorScope(queue->device, WGPUErrorFilter_OutOfMemory);
}

wf_status webgpu_caught(struct webgpu_queue *queue, wf_status refusal_code, const char *action) {
    if (queue->is_callers) {
        WGPUPopErrorScopeCallbackInfo callback = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                                  .callback = on_scope_end};
        wgpuDevicePopErrorScope(queue->device, callback);
        wgpuDevicePopErrorScope(queue->device, callback);
        pthread_mutex_unlock(&queue->scope_lock);
    }
    caught.is_catching = false;
    if (caught.type == WGPUErrorType_NoError) return webgpu_check_alive(queue);
    // Most calls report a lost device as a validation error.
    if (strstr(caught.message, "device is lost"))
        webgpu_note_loss(queue, webgpu_string(caught.message));
    TRY(webgpu_check_alive(queue));
    wf_status code = caught.type == WGPUErrorType_OutOfMemory ? WF_ERROR_MEMORY : refusal_code;
    return error_set(code, "WebGPU failed %s: %s", action, caught.message);
}
