#include "ops/host/pointee.h"

#include "base/dtype.h"
#include "base/shape.h"

#include <weft/dtype.h>
#include <weft/pointee.h>

wf_status pointee_check(wf_dtype pointee, wf_dtype dtype) {
    bool holds_bits =
        (pointee == WF_UINT16 && wf_dtype_is_float(dtype) && wf_dtype_size(dtype) == 2) ||
        (pointee == WF_INT8 && dtype == WF_BOOL);
    // A value that is no dtype gets its own message later.
    if (pointee == WF_NO_DTYPE || pointee == dtype || holds_bits || !wf_dtype_size(dtype))
        return WF_OK;
    return error_set(WF_ERROR_DTYPE,
                     "the elements are %s, but the pointer is to %s: convert the array with "
                     "wf_astype, or cast the pointer to void * to mean its bytes",
                     wf_dtype_name(dtype),
                     wf_dtype_size(pointee) ? wf_dtype_name(pointee) : "long double");
}

wf_status host_count_bytes(const wf_shape *shape, wf_dtype dtype, size_t *bytes) {
    if (!__builtin_mul_overflow(shape_count(shape), dtype_size(dtype), bytes)) return WF_OK;
    return error_set(WF_ERROR_MEMORY, "shape %s of %s is larger than any memory",
                     shape_text(shape).text, wf_dtype_name(dtype));
}

wf_status host_check_target(struct host_target target, const wf_shape *shape, wf_dtype dtype) {
    size_t bytes;
    TRY(pointee_check(target.pointee, dtype));
    TRY(host_count_bytes(shape, dtype, &bytes));
    if (bytes > target.room)
        return error_set(WF_ERROR_VALUE, "shape %s of %s needs %zu bytes, and the buffer has %zu",
                         shape_text(shape).text, wf_dtype_name(dtype), bytes, target.room);
    return bytes && !target.buffer ? error_set(WF_ERROR_VALUE, "the buffer is NULL") : WF_OK;
}
