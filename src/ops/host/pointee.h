// Checks on the memory that a caller passes for elements.
#ifndef WEFT_OPS_POINTEE_H
#define WEFT_OPS_POINTEE_H

#include "base/error.h"

// Whether elements of `dtype` may lie behind a pointer to `pointee`, as weft/pointee.h says.
wf_status pointee_check(wf_dtype pointee, wf_dtype dtype);

// The caller's memory for a whole array.
struct host_target {
    wf_dtype pointee;
    void *buffer;
    size_t room;
};

wf_status host_count_bytes(const wf_shape *shape, wf_dtype dtype, size_t *bytes);
wf_status host_check_target(struct host_target target, const wf_shape *shape, wf_dtype dtype);

#endif
