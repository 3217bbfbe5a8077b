// The one table of what is known about each dtype.
#ifndef WEFT_DTYPE_H
#define WEFT_DTYPE_H

#include <weft/types.h>

WF_BEGIN_DECLARATIONS

// NumPy's "same_kind" casts stay within a kind, or go to a later one.
typedef enum wf_dtype_kind {
    WF_BOOLEAN,
    WF_UNSIGNED,
    WF_SIGNED,
    WF_FLOATING,
} wf_dtype_kind;

typedef struct wf_dtype_info {
    wf_dtype_kind kind;
    wf_dtype widened;      // what kernels compute it in, which has at least 32 bits
    uint8_t size;          // in bytes
    uint8_t fraction_bits; // of a float: those stored, so one fewer than its precision
    int16_t max_exponent;  // of a float, whose normal numbers have exponents from 1 - this to this
    uint8_t dlpack_code;   // a DLDataTypeCode
    int64_t lowest;        // of bool or an integer
    uint64_t highest;
    const char *name;                      // NumPy's
    const char *kernel_name, *vector_name; // in the kernel language: of one, and of four
    const char *npy_name;                  // without the byte order, such as "f4"
    const char *safetensors_name;
} wf_dtype_info;

// Never NULL. A value that is no dtype gets a size of 0, the kind WF_BOOLEAN and the name
// "invalid".
WF_API const wf_dtype_info *wf_dtype_describe(wf_dtype dtype);

// The dtype of that kind and size (float16, not bfloat16), or WF_NO_DTYPE.
WF_API wf_dtype wf_dtype_find(wf_dtype_kind kind, size_t size);

static inline bool wf_dtype_is_float(wf_dtype dtype) {
    return wf_dtype_describe(dtype)->kind == WF_FLOATING;
}

static inline bool wf_dtype_is_integer(wf_dtype dtype) {
    return wf_dtype_describe(dtype)->kind != WF_BOOLEAN && !wf_dtype_is_float(dtype);
}

WF_END_DECLARATIONS

#endif
