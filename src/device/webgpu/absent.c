// All that a build without this back end has of it.
#include "base/report.h"
#include "device/internal.h"
#include "device/webgpu/native.h"

const struct backend webgpu_backend = {
    .name = "webgpu",
    .absence = "this Weft was built without WebGPU: build it with WEFT_WEBGPU=ON",
};

wf_status wf_device_open_wgpu(struct WGPUAdapterImpl *wgpu_adapter,
                              struct WGPUDeviceImpl *wgpu_device, const char *options,
                              wf_device **device) {
    (void)wgpu_adapter, (void)wgpu_device, (void)options;
    if (device) *device = NULL;
    return report(error_set(WF_ERROR_DEVICE, "%s", webgpu_backend.absence));
}

void *native_wgpu_device(const wf_device *device) {
    (void)device;
    return NULL;
}

wf_status native_wgpu_buffer(const struct buffer *buffer, void **wgpu_buffer, uint64_t *offset) {
    *wgpu_buffer = NULL;
    *offset = 0;
    return error_set(WF_ERROR_UNSUPPORTED, "%s is not a WebGPU device", buffer->device->adapter.id);
}
