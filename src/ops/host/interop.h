// Memory that comes from or goes to another runtime, whatever describes it.
#ifndef WEFT_OPS_INTEROP_H
#define WEFT_OPS_INTEROP_H

#include "ops/core/op.h"

#include <weft/interop.h>

enum foreign_kind {
    FOREIGN_HOST,
    FOREIGN_CUDA,
    FOREIGN_WGPU,
};

struct foreign_memory {
    enum foreign_kind kind;
    void *data; // a pointer, or a WGPUBuffer
    uint64_t byte_offset;
    wf_dtype dtype;
    wf_shape shape;
    const int64_t *strides; // in elements; NULL for row-major order
    void *stream;
    wf_owner owner; // cleared once a buffer has taken on the duty to tell it
};

// Inside an operation; interop_finish_import ends that, and tells the owner if it is still there.
struct node *interop_import(struct foreign_memory *memory, wf_sharing sharing);
wf_array interop_finish_import(struct op op, struct node *result, wf_owner owner);

// Evaluates `x` and gives a new reference to a buffer with its dense elements (NULL if it has none)
// for the work on `stream` to read. With WF_COPY nothing else sees that buffer.
wf_status interop_export(struct node *x, wf_sharing sharing, void *stream, struct buffer **buffer);

// Where another runtime finds the buffer: a CUDA pointer, or a WGPUBuffer and an offset.
wf_status interop_locate(const struct buffer *buffer, void **data, uint64_t *byte_offset);

// Drops a buffer that another runtime has finished queueing work on.
void interop_release(struct buffer *buffer);

#endif
