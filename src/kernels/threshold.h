// Sizes from which work takes another path. The device option `thresholds` lowers them all, so that
// small tests take the paths of large programs.
#ifndef WEFT_KERNELS_THRESHOLD_H
#define WEFT_KERNELS_THRESHOLD_H

#include "base/shape.h"
#include "device/device.h"

static inline int64_t threshold(const struct device_traits *traits, int64_t size) {
    int64_t lowered = size >> __builtin_ctz(traits->threshold_divisor);
    return lowered > 1 ? lowered : 1;
}

// What a kernel indexes `count` elements with. There is room to round the count up.
static inline wf_dtype index_dtype_on(const struct device_traits *traits, int64_t count) {
    return count <= threshold(traits, INT32_MAX) ? WF_UINT32 : WF_UINT64;
}

// Whether the family's kernels take their forms for a CPU, where a block is one thread.
static inline bool works_alone(const struct device_traits *traits, enum kernel_family family) {
    return traits->vector_bytes && !traits->workgroup_size[family];
}

// For such a block: equal parts of the extent of at most `most`, rounded up to multiples of `unit`.
static inline int64_t even_span(int64_t extent, int64_t most, int64_t unit) {
    return ceil_div(ceil_div(extent, ceil_div(extent, most > 1 ? most : 1)), unit) * unit;
}

#endif
