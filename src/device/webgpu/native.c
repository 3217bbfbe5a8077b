// The calls that take or hand out WebGPU's own objects.
#include "device/webgpu/native.h"

#include "base/report.h"
#include "device/internal.h"
#include "device/webgpu/queue.h"

static wf_status open_own(WGPUAdapter wgpu_adapter, WGPUDevice wgpu_device, const char *list,
                          wf_device **device) {
    struct options options;
    struct wf_adapter adapter;
    TRY(device_begin_opening(list, &options, device));
    if (!wgpu_adapter || !wgpu_device)
        return error_set(WF_ERROR_VALUE, "both the WGPUAdapter and the WGPUDevice are needed");
    TRY(process_check(&webgpu_backend));
    process_watch_forks(&webgpu_backend);
    TRY(webgpu_describe(wgpu_adapter, wgpu_device, &adapter));
    return device_create(&adapter, &options, wgpu_device, device);
}

wf_status wf_device_open_wgpu(struct WGPUAdapterImpl *wgpu_adapter,
                              struct WGPUDeviceImpl *wgpu_device, const char *options,
                              wf_device **device) {
    return report(open_own(wgpu_adapter, wgpu_device, options, device));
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
    // The caller's next submission must come after Weft's, which a software device holds back.
    if (device->adapter.kind != ADAPTER_SOFTWARE) return device_submit(device);
    TRY(device_enter(device));
    return device_leave(device, queue_finish(device, UNTIL_DONE));
}
