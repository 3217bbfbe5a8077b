// Memory of another runtime. Each back end's own native.h is the way through to its objects.
#ifndef WEFT_DEVICE_NATIVE_H
#define WEFT_DEVICE_NATIVE_H

#include "device/device.h"

// Who to tell when a wrapped buffer ends. `release` may be NULL. It runs with no device lock held,
// in the first call that finds the work which used the memory finished. Without it, releasing the
// buffer may wait for that work, as its owner could not otherwise know.
struct native_owner {
    void (*release)(void *user);
    void *user;
};

// Wraps a CUDA pointer, or a WGPUBuffer (from its start; it needs the usages Storage, CopySrc and
// CopyDst, and is retained). The buffer is foreign and shared. On failure the owner is not told.
wf_status native_wrap(wf_device *device, void *memory, uint64_t bytes, struct native_owner owner,
                      struct buffer **buffer);

#endif
