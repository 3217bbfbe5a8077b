// A routine is an operation that the fuser does not write: tuned kernels with their launch rules,
// or a user's kernel. The graph stores its inputs, allocates its outputs and calls `run`.
#ifndef WEFT_KERNELS_ROUTINE_H
#define WEFT_KERNELS_ROUTINE_H

#include "base/shape.h"
#include "device/device.h"

enum {
    ROUTINE_MAX_OPERANDS = 16 // inputs, and outputs
};

struct tensor {
    struct buffer *buffer; // NULL when there are no elements
    wf_dtype dtype;
    struct layout layout;
};

struct routine_call {
    wf_device *device;
    const struct tensor *inputs;
    size_t input_count;
    const struct tensor *outputs; // dense heap buffers
    size_t output_count;
    const void *settings;
};

struct routine {
    const char *name;
    // Queues the work. If it fails, it must not yet have changed an output that started as an
    // input, so it gets its scratch buffers and kernels first.
    wf_status (*run)(const struct routine_call *call);
    // Inputs arrive with any offset and strides, perhaps in foreign memory. Otherwise each is
    // dense at the start of a heap buffer.
    bool takes_views;
    // Called, if given, when the graph drops its copy of the settings.
    void (*free_settings)(void *settings);
};

#endif
