#include "ops/composed/keys.h"

static uint64_t top_bit(wf_dtype dtype) {
    return (uint64_t)1 << (8 * wf_dtype_size(dtype) - 1);
}

wf_array to_keys(wf_array x) {
    wf_dtype dtype = wf_dtype_of(x), key_dtype = wf_dtype_find(WF_UNSIGNED, wf_dtype_size(dtype));
    wf_array bits = wf_bitcast(x, key_dtype);
    if (dtype_kind(dtype) <= KIND_UNSIGNED) return bits;
    wf_array raised = wf_bitwise_xor(bits, top_bit(dtype));
    if (!dtype_is_float(dtype)) return raised;
    return wf_where(wf_isnan(x), dtype_table[key_dtype].highest,
                    wf_where(wf_less(bits, top_bit(dtype)), raised, wf_bitwise_invert(bits)));
}

wf_array from_keys(wf_array keys, wf_dtype dtype) {
    if (dtype_kind(dtype) <= KIND_UNSIGNED) return wf_bitcast(keys, dtype);
    wf_array bits = wf_bitwise_xor(keys, top_bit(dtype));
    if (dtype_is_float(dtype))
        bits = wf_where(wf_less(keys, top_bit(dtype)), wf_bitwise_invert(keys), bits);
    return wf_bitcast(bits, dtype);
}
