// The calls of native.h that hand out a back end's objects.
#include "device/internal.h"
#include "device/webgpu/queue.h"

int native_cuda_ordinal(const wf_device *device) {
    return device->traits.dialect == LANG_CUDA ? device->adapter.index : -1;
}

int native_cuda_capability(const wf_device *device) {
    return device->adapter.capability;
}

void *native_cuda_pointer(const struct buffer *buffer) {
    struct span span = buffer_stored(buffer)->segments[0].span;
    return (char *)span.block + span.offset;
}

void *native_wgpu_device(const wf_device *device) {
    if (device->backend != &webgpu_backend) return NULL;
    return ((const struct webgpu_queue *)device->queue)->device;
}

wf_status native_wgpu_buffer(const struct buffer *buffer, void **wgpu_buffer, uint64_t *offset) {
    const struct stored_buffer *stored = buffer_stored(buffer);
    wf_device *device = buffer->device;
    if (device->backend != &webgpu_backend)
        return error_set(WF_ERROR_UNSUPPORTED, "%s is not a WebGPU device", device->adapter.id);
    if (stored->segment_count > 1 && !buffer->is_foreign)
        return error_set(WF_ERROR_LIMIT,
                         "an array larger than binding_bytes=%llu lies in several WGPUBuffers",
                         (unsigned long long)device->traits.max_binding_bytes);
    *wgpu_buffer = stored->segments[0].span.block;
    *offset = stored->segments[0].span.offset;
    return device_submit(device);
}

#ifndef WEFT_WITH_CUDA

static wf_status refuse(const wf_device *device) {
    return error_set(WF_ERROR_UNSUPPORTED, "%s is not a CUDA device", device->adapter.id);
}

wf_status native_cuda_wait_for(wf_device *device, void *stream) {
    (void)stream;
    return refuse(device);
}

wf_status native_cuda_signal(wf_device *device, void *stream) {
    (void)stream;
    return refuse(device);
}

wf_status native_cuda_run(wf_device *device, const struct native_cuda_call *call) {
    (void)call;
    return refuse(device);
}

wf_status native_cuda_launch(wf_device *device, const struct native_cuda_kernel *kernel) {
    (void)kernel;
    return refuse(device);
}

struct device_attachment *native_cuda_attachment(wf_device *device) {
    (void)device;
    return NULL;
}

#endif
