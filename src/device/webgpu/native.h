// The way through to WebGPU's own objects, for other runtimes and vendors' libraries. It needs no
// WebGPU header, and is there in a build without this back end too.
#ifndef WEFT_DEVICE_WEBGPU_NATIVE_H
#define WEFT_DEVICE_WEBGPU_NATIVE_H

#include "device/device.h"

// The WGPUDevice, borrowed, or NULL if it is not a WebGPU device.
void *native_wgpu_device(const wf_device *device);

// Submits what is queued, and gives the borrowed WGPUBuffer that holds `buffer` from `offset` on.
// Fails for a buffer that lies in several.
wf_status native_wgpu_buffer(const struct buffer *buffer, void **wgpu_buffer, uint64_t *offset);

#endif
