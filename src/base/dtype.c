#include "base/dtype.h"

#include <dlpack/dlpack.h>
#include <math.h>

#define NAMES(numpy, kernel, npy, safetensors)                                              \
    .name = (numpy), .kernel_name = #kernel, .vector_name = #kernel "4", .npy_name = (npy), \
    .safetensors_name = (safetensors)

#define SIGNED(bits, wide)                                                           \
    .kind = WF_SIGNED, .widened = (wide), .size = (bits) / 8, .dlpack_code = kDLInt, \
    .lowest = INT##bits##_MIN, .highest = INT##bits##_MAX

#define UNSIGNED(bits, wide)                                                            \
    .kind = WF_UNSIGNED, .widened = (wide), .size = (bits) / 8, .dlpack_code = kDLUInt, \
    .highest = UINT##bits##_MAX

#define FLOATING(bits, fraction, wide, code)                                           \
    .kind = WF_FLOATING, .widened = (wide), .size = (bits) / 8, .dlpack_code = (code), \
    .fraction_bits = (fraction), .max_exponent = (1 << ((bits) - (fraction)-2)) - 1

const wf_dtype_info dtype_table[WF_DTYPE_COUNT + 1] = {
    [WF_BOOL] = {.kind = WF_BOOLEAN,
                 .widened = WF_UINT32,
                 .size = 1,
                 .dlpack_code = kDLBool,
                 .highest = 1,
                 NAMES("bool", bool, "b1", "BOOL")},
    [WF_INT8] = {SIGNED(8, WF_INT32), NAMES("int8", char, "i1", "I8")},
    [WF_INT16] = {SIGNED(16, WF_INT32), NAMES("int16", short, "i2", "I16")},
    [WF_INT32] = {SIGNED(32, WF_INT32), NAMES("int32", int, "i4", "I32")},
    [WF_INT64] = {SIGNED(64, WF_INT64), NAMES("int64", long, "i8", "I64")},
    [WF_UINT8] = {UNSIGNED(8, WF_UINT32), NAMES("uint8", uchar, "u1", "U8")},
    [WF_UINT16] = {UNSIGNED(16, WF_UINT32), NAMES("uint16", ushort, "u2", "U16")},
    [WF_UINT32] = {UNSIGNED(32, WF_UINT32), NAMES("uint32", uint, "u4", "U32")},
    [WF_UINT64] = {UNSIGNED(64, WF_UINT64), NAMES("uint64", ulong, "u8", "U64")},
    [WF_FLOAT16] = {FLOATING(16, 10, WF_FLOAT32, kDLFloat), NAMES("float16", half, "f2", "F16")},
    // NumPy has no bfloat16. The ml_dtypes package, and with it JAX, writes two opaque bytes.
    [WF_BFLOAT16] = {FLOATING(16, 7, WF_FLOAT32, kDLBfloat),
                     NAMES("bfloat16", bfloat, "V2", "BF16")},
    [WF_FLOAT32] = {FLOATING(32, 23, WF_FLOAT32, kDLFloat), NAMES("float32", float, "f4", "F32")},
    [WF_FLOAT64] = {FLOATING(64, 52, WF_FLOAT64, kDLFloat), NAMES("float64", double, "f8", "F64")},
    [WF_DTYPE_COUNT] = {.widened = WF_DTYPE_COUNT, .name = "invalid"},
};

const wf_dtype_info *wf_dtype_describe(wf_dtype dtype) {
    return &dtype_table[dtype_is_valid(dtype) ? dtype : WF_DTYPE_COUNT];
}

const char *wf_dtype_name(wf_dtype dtype) {
    return wf_dtype_describe(dtype)->name;
}

size_t wf_dtype_size(wf_dtype dtype) {
    return wf_dtype_describe(dtype)->size;
}

wf_dtype wf_dtype_find(wf_dtype_kind kind, size_t size) {
    wf_dtype found = WF_DTYPE_COUNT;
    for (wf_dtype dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) {
        const wf_dtype_info *info = &dtype_table[dtype];
        if (info->kind == kind && info->size == size &&
            info->fraction_bits >= dtype_table[found].fraction_bits)
            found = dtype;
    }
    return found;
}

double dtype_round(wf_dtype dtype, double value) {
    const wf_dtype_info *info = &dtype_table[dtype];
    if (dtype == WF_FLOAT64 || !isfinite(value) || value == 0) return value;
    if (dtype == WF_FLOAT32) return (float)value;
    int exponent = ilogb(value), least = dtype_min_exponent(dtype);
    int last_place = (exponent > least ? exponent : least) - info->fraction_bits;
    double rounded = ldexp(rint(ldexp(value, -last_place)), last_place);
    return fabs(rounded) < ldexp(2, info->max_exponent) ? rounded : copysign(INFINITY, value);
}

double dtype_float_from_bits(wf_dtype dtype, uint64_t bits) {
    const wf_dtype_info *info = &dtype_table[dtype];
    uint64_t unit = (uint64_t)1 << info->fraction_bits, fraction = bits & (unit - 1);
    int special = 2 * info->max_exponent + 1, field = (int)(bits / unit) & special;
    int last_place = (field ? field : 1) - info->max_exponent - info->fraction_bits;
    double size = ldexp((double)(field ? unit + fraction : fraction), last_place);
    if (field == special) size = fraction ? NAN : INFINITY;
    return bits >> (8 * info->size - 1) & 1 ? -size : size;
}
