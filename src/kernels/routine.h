// A routine is an operation that the fuser does not write: tuned kernels with their launch rules,
// or a user's kernel. The graph stores its inputs, allocates its outputs and calls `run`.
#ifndef WEFT_KERNELS_ROUTINE_H
#define WEFT_KERNELS_ROUTINE_H

#include "base/shape.h"
#include "kernels/threshold.h"

enum {
    ROUTINE_MAX_OPERANDS = 16, // inputs, and outputs
    EPILOGUE_MAX_ARGUMENTS = 64,
};

struct tensor {
    struct buffer *buffer; // NULL when there are no elements
    wf_dtype dtype;
    struct layout layout;
};

// Elementwise work for a routine to do on its one output, as text for its kernel. The statements
// set `finished` from `output`, `out_column` (along the last axis) and `out_row` (over the others).
// Those two, and the parameters that are positions, have the kernel's signed index type I.
struct epilogue {
    const char *parameters; // each after a comma
    const char *statements;
    const struct argument *arguments;
    size_t argument_count;
    struct tensor result; // where `finished` goes
};

struct routine_call {
    wf_device *device;
    const struct tensor *inputs;
    size_t input_count;
    const struct tensor *outputs; // dense heap buffers
    size_t output_count;
    const void *settings;
    // NULL for none. With one, the output has a buffer only if it is needed too.
    const struct epilogue *epilogue;
};

struct routine {
    const char *name;
    // Queues the work. If it fails, it must not yet have changed an output that started as an
    // input, so it gets its scratch buffers and kernels first.
    wf_status (*run)(const struct routine_call *call);
    // Inputs arrive with any offset and strides, perhaps in foreign memory. Otherwise each is
    // dense at the start of a heap buffer.
    bool takes_views;
    bool takes_epilogue;
    // Called, if given, when the graph drops its copy of the settings.
    void (*free_settings)(void *settings);
};

#endif
