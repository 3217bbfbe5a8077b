// What the library knows about each dtype.
#ifndef WEFT_BASE_DTYPE_H
#define WEFT_BASE_DTYPE_H

#include <weft/types.h>

enum dtype_kind {
    KIND_BOOL,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_FLOAT,
};

struct dtype_info {
    const char *name;
    const char *kernel_name, *vector_name; // in the kernel language: of one, and of four
    enum dtype_kind kind;
    uint8_t size;
};

extern const struct dtype_info dtype_table[WF_DTYPE_COUNT];

// One host number. The dtype that goes with it picks the member: `f` for floats, `i` for signed
// integers, and `u` for unsigned integers and bool.
union scalar {
    int64_t i;
    uint64_t u;
    double f;
};

static inline bool dtype_is_valid(wf_dtype dtype) {
    return (unsigned)dtype < WF_DTYPE_COUNT;
}

static inline size_t dtype_size(wf_dtype dtype) {
    return dtype_table[dtype].size;
}

static inline enum dtype_kind dtype_kind(wf_dtype dtype) {
    return dtype_table[dtype].kind;
}

static inline bool dtype_is_float(wf_dtype dtype) {
    return dtype_kind(dtype) == KIND_FLOAT;
}

#endif
