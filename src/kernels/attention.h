// Attention with a running softmax, which never stores the scores.
#ifndef WEFT_KERNELS_ATTENTION_H
#define WEFT_KERNELS_ATTENTION_H

#include "kernels/routine.h"

enum {
    ATTENTION_MAX_WIDTH = 1 << 16,
    // Of a head in registers, up to which a call may append to a cache.
    ATTENTION_MAX_APPEND_BYTES = 1024,
};

enum attention_input {
    QUERY,
    KEY,
    VALUE,
    MASK,
};

struct attention_settings {
    int64_t batches, heads, key_heads, queries, keys, width, value_width;
    wf_dtype dtype;
    double scale;
    bool is_causal;
};

// The inputs have rank 4 and at least one key: query, key and value of one float dtype, then
// perhaps a mask of bool or floats. The output is [batches, heads, queries, value_width].
//
// With one query, a second output can be the cache [2, batches, key_heads, capacity, width]. It
// starts with all keys and values but the last, which are the inputs and are added to it. Its width
// is a multiple of 4.
extern const struct routine attention_routine;

#endif
