// A routine is work whose loops the fuser does not write: tuned kernels with their launch rules, or
// a user's kernel. Its operands are in memory, or come and go through ports.
#ifndef WEFT_KERNELS_ROUTINE_H
#define WEFT_KERNELS_ROUTINE_H

#include "kernels/port.h"
#include "kernels/threshold.h"

enum {
    ROUTINE_MAX_OPERANDS = 16, // inputs, and outputs
};

struct tensor {
    struct buffer *buffer; // NULL when there are no elements, or only a port has them
    wf_dtype dtype;
    struct layout layout;
    bool is_computed; // by its port, and not in memory
};

// An input with a port may have any strides, and be in foreign memory. Every other operand is dense
// at the start of a heap buffer.
struct routine_call {
    wf_device *device;
    const struct tensor *inputs;
    size_t input_count;
    const struct tensor *outputs;
    size_t output_count;
    const void *settings;
    const struct port_code *ports; // NULL if the routine has none
};

struct routine {
    const char *name;
    // Queues the work. If it fails, it must not yet have changed an output that started as an
    // input, so it gets its scratch buffers and kernels first.
    wf_status (*run)(const struct routine_call *call);
    uint32_t ported_inputs; // as bits
    // Fills in those ports, and after the last input's perhaps one for the first output. The call
    // has no buffers yet, and a plan is kept for all calls with its dtypes, shapes and strides.
    void (*describe_ports)(const struct routine_call *call, struct port *ports);
    int own_bindings; // the most that a kernel with ports takes besides theirs
    // Called, if given, when the graph drops its copy of the settings.
    void (*free_settings)(void *settings);
};

#endif
