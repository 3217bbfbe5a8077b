// Writing and adding at positions along one axis of a dense array.
#ifndef WEFT_KERNELS_SCATTER_H
#define WEFT_KERNELS_SCATTER_H

#include "kernels/job.h"

enum {
    SCATTER_PORTS = 1U << 0 | 1U << 1 // of the values and the positions
};

void scatter_describe_ports(const struct routine_call *call, struct port *ports);

// Both change their one output, and their settings are the axis, an int. The inputs are the values,
// the positions in sorted order, and the index that each of those had before the stable sort.
// They also take unsorted positions, with no third input, where the order is no matter: for sums,
// that means integers of 32 or 64 bits.
extern const struct routine scatter_routine;
extern const struct routine scatter_add_routine;

// Adds float32 values at unsorted positions to a float32 or float64 output, with the same settings.
extern const struct routine scatter_add_exactly_routine;

// The same for any dtype on a CPU, where it is the best way to add `count` values to `size` places.
extern const struct routine scatter_add_in_order_routine;
bool scatter_adds_in_order(const struct device_traits *traits, wf_dtype dtype, int64_t size,
                           int64_t count);

// From under 2^31 uint32 values and their unsigned positions, the greatest for each place, or 0.
extern const struct routine scatter_max_routine;

#endif
