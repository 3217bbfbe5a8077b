#include "base/dtype.h"

const struct dtype_info dtype_table[WF_DTYPE_COUNT] = {
    [WF_BOOL] = {"bool", "bool", "bool4", KIND_BOOL, 1},
    [WF_INT8] = {"int8", "char", "char4", KIND_SIGNED, 1},
    [WF_INT16] = {"int16", "short", "short4", KIND_SIGNED, 2},
    [WF_INT32] = {"int32", "int", "int4", KIND_SIGNED, 4},
    [WF_INT64] = {"int64", "long", "long4", KIND_SIGNED, 8},
    [WF_UINT8] = {"uint8", "uchar", "uchar4", KIND_UNSIGNED, 1},
    [WF_UINT16] = {"uint16", "ushort", "ushort4", KIND_UNSIGNED, 2},
    [WF_UINT32] = {"uint32", "uint", "uint4", KIND_UNSIGNED, 4},
    [WF_UINT64] = {"uint64", "ulong", "ulong4", KIND_UNSIGNED, 8},
    [WF_FLOAT16] = {"float16", "half", "half4", KIND_FLOAT, 2},
    [WF_BFLOAT16] = {"bfloat16", "bfloat", "bfloat4", KIND_FLOAT, 2},
    [WF_FLOAT32] = {"float32", "float", "float4", KIND_FLOAT, 4},
    [WF_FLOAT64] = {"float64", "double", "double4", KIND_FLOAT, 8},
};

const char *wf_dtype_name(wf_dtype dtype) {
    return dtype_is_valid(dtype) ? dtype_table[dtype].name : "invalid";
}

size_t wf_dtype_size(wf_dtype dtype) {
    return dtype_is_valid(dtype) ? dtype_size(dtype) : 0;
}
