// Attention with a running softmax, which never stores the scores.
#ifndef WEFT_KERNELS_ATTENTION_H
#define WEFT_KERNELS_ATTENTION_H

#include "kernels/routine.h"

enum {
    ATTENTION_MAX_WIDTH = 1 << 16,
    // Of a head in registers, up to which a call may append to a cache.
    ATTENTION_MAX_APPEND_BYTES = 1024,
    // What follows each row of a split result: the largest score, and the sum of the weights.
    ATTENTION_PART_EXTRAS = 2,
};

struct attention_settings {
    int64_t batches, heads, key_heads, queries, keys, width, value_width;
    int64_t parts;
    wf_dtype dtype;
    double scale;
    bool is_causal;
};

// How many ranges the keys should be split into, to fill the device or to bound a thread's work.
int64_t attention_parts(const wf_device *device, const struct attention_settings *settings);

// The inputs have rank 4 and at least one key: query, key and value of one float dtype, then
// perhaps a mask of bool or floats. All but the mask are read four elements at a time, so their
// rows are dense and aligned, and both widths are multiples of 4.
//
// The output is [batches, heads, queries, value_width] in that dtype. With several parts it is
// [batches, heads, queries, parts, value_width + ATTENTION_PART_EXTRAS] in float32 or wider, with
// weights exp(score - largest) that are not yet divided by their sum.
//
// With one query, a second output can be the cache [2, batches, key_heads, capacity, width]. It
// starts with all keys and values but the last, which are the inputs and are added to it.
extern const struct routine attention_routine;

#endif
