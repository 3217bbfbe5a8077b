// All that a build without this back end has of it.
#include "device/cuda/native.h"
#include "device/internal.h"

const struct backend cuda_backend = {
    .name = "cuda",
    .absence = "this Weft was built without CUDA: build it with the toolkit's headers installed, "
               "and WEFT_CUDA=ON",
};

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

int native_cuda_ordinal(const wf_device *device) {
    (void)device;
    return -1;
}

int native_cuda_capability(const wf_device *device) {
    (void)device;
    return 0;
}

void *native_cuda_pointer(const struct buffer *buffer) {
    (void)buffer;
    return NULL;
}

void *native_cuda_symbol(const char *name) {
    (void)name;
    return NULL;
}

void *native_cuda_library(const char *name, const char *wheel, int newest_major) {
    (void)name, (void)wheel, (void)newest_major;
    return NULL;
}

int native_cuda_driver_major(void) {
    return 0;
}
