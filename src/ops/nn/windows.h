// What convolution and pooling share: windows that slide over the spatial axes of a padded array.
#ifndef WEFT_OPS_NN_WINDOWS_H
#define WEFT_OPS_NN_WINDOWS_H

#include "ops/core/expr.h"

#include <weft/nn.h>

enum {
    MAX_SPATIAL_AXES = 3
};

struct window_axis {
    int64_t size, taps, stride, dilation, before, after;
};

struct windows {
    int count;
    int first_axis, channel_axis; // of the array
    struct window_axis axes[MAX_SPATIAL_AXES];
};

// From a window's first element to its last, plus 1.
static inline int64_t window_span(const struct window_axis *axis) {
    return (axis->taps - 1) * axis->dilation + 1;
}

// Reads a setting that has a number for each spatial axis, one for all, or none for `fallback`.
wf_status windows_setting(const struct windows *windows, const char *name, const wf_shape *given,
                          int64_t least, int64_t fallback, int64_t *numbers);

// Checks the options for an array and a window's size. Without a stride, a pool's windows abut.
wf_status windows_measure(const struct node *x, const wf_shape *taps, bool is_pool,
                          const wf_window_options *options, struct windows *windows);

// Pads `x` with `fill`. Its spatial axes then count windows, and new last axes run along one.
struct node *windows_of(struct node *x, const struct windows *windows, struct node *fill);

#endif
