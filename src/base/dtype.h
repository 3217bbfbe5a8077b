// What the library knows about each dtype.
#ifndef WEFT_BASE_DTYPE_H
#define WEFT_BASE_DTYPE_H

#include <weft/dtype.h>

// Short names for the kinds.
#define KIND_BOOL WF_BOOLEAN
#define KIND_UNSIGNED WF_UNSIGNED
#define KIND_SIGNED WF_SIGNED
#define KIND_FLOAT WF_FLOATING

// The last row is for WF_NO_DTYPE.
extern const wf_dtype_info dtype_table[WF_DTYPE_COUNT + 1];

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

static inline wf_dtype_kind dtype_kind(wf_dtype dtype) {
    return dtype_table[dtype].kind;
}

static inline wf_dtype dtype_widened(wf_dtype dtype) {
    return dtype_table[dtype].widened;
}

static inline bool dtype_is_float(wf_dtype dtype) {
    return dtype_kind(dtype) == KIND_FLOAT;
}

static inline bool dtype_is_narrow_float(wf_dtype dtype) {
    return dtype_is_float(dtype) && dtype_table[dtype].widened != dtype;
}

// Of a float dtype's normal numbers.
static inline int dtype_min_exponent(wf_dtype dtype) {
    return 1 - dtype_table[dtype].max_exponent;
}

// The nearest value that a float dtype holds.
double dtype_round(wf_dtype dtype, double value);
double dtype_float_from_bits(wf_dtype dtype, uint64_t bits);

#endif
