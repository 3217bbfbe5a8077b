// The way through to CUDA's own objects, for other runtimes and vendors' libraries. It needs no
// CUDA header, and is there in a build without this back end too.
#ifndef WEFT_DEVICE_CUDA_NATIVE_H
#define WEFT_DEVICE_CUDA_NATIVE_H

#include "device/device.h"

// The device's number as CUDA counts, or -1 if it is not a CUDA device.
int native_cuda_ordinal(const wf_device *device);

// For a buffer of a CUDA device.
void *native_cuda_pointer(const struct buffer *buffer);

// Orders two streams without blocking the host. `stream` is a CUstream; 1 and 2 name the legacy
// and the per-thread default stream, as in DLPack.
wf_status native_cuda_wait_for(wf_device *device, void *stream); // Weft's later work waits for it
wf_status native_cuda_signal(wf_device *device, void *stream);   // its later work waits for Weft's

// Work that a library queues on Weft's stream. It counts and is traced as one launch.
struct native_cuda_call {
    const char *name; // a literal
    uint64_t bytes_moved;
    // Runs with the device locked and its primary context current, so of the device's functions it
    // may call only native_cuda_pointer. WF_ERROR_DEVICE from it marks the device as lost.
    wf_status (*run)(void *stream, void *user);
    void *user;
};

wf_status native_cuda_run(wf_device *device, const struct native_cuda_call *call);

// A kernel in CUDA C, for what the kernel language cannot say. It is compiled on first use for
// exactly this card (sm_90a on Hopper), through both caches.
struct native_cuda_kernel {
    const char *source; // includes no header
    const char *entry;  // a literal; the function is extern "C"
    uint32_t grid[3];   // 0 means 1
    uint32_t block_threads;
    uint32_t dynamic_shared_bytes; // may pass 48 KiB
    void **parameters;             // as for cuLaunchKernel
    uint64_t bytes_moved;
};

wf_status native_cuda_launch(wf_device *device, const struct native_cuda_kernel *kernel);

// Such as 90; 0 if it is not a CUDA device.
int native_cuda_capability(const wf_device *device);

// A place for a library's handle. It is freed with the context current, when the device ends.
struct device_attachment *native_cuda_attachment(wf_device *device);

// A function of the loaded driver, such as "cuTensorMapEncodeTiled", or NULL.
void *native_cuda_symbol(const char *name);

// Opens lib<name>.so.<major> of the toolkit, for the newest of CUDA 13 and 12 up to `newest_major`.
// Looks where the loader does, in the usual toolkit folders, and in Python's nvidia/<wheel>/lib.
// NULL, with no error recorded, if there is none.
void *native_cuda_library(const char *name, const char *wheel, int newest_major);

// Of the CUDA driver, such as 13; 0 if there is none.
int native_cuda_driver_major(void);

#endif
