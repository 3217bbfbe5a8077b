// Puts the host's own functions on a CPU device's queue.
#ifndef WEFT_DEVICE_CPU_NATIVE_H
#define WEFT_DEVICE_CPU_NATIVE_H

#include "device/device.h"

// Items that may run in any order, on any threads. Those of earlier work have all finished.
struct cpu_work {
    // `scratch` is the thread's own, on a boundary of 64.
    void (*run)(const void *settings, uint64_t first, uint64_t end, void *scratch);
    const void *settings; // copied, if the work is queued
    size_t settings_bytes;
    uint64_t items;
    uint64_t scratch_bytes;
    double nanoseconds; // roughly, for all items on one thread
    bool may_run_long;  // one item may, so a thread that waits for it must stay free
};

// Counts as a launch.
wf_status native_cpu_run(wf_device *device, const char *name, uint64_t bytes_moved,
                         const struct cpu_work *work);

#endif
