// Reads that are started, and collected later.
#include "base/memory.h"
#include "ops/core/op.h"
#include "ops/host/pointee.h"

#include <weft/host.h>

struct wf_reading {
    struct read *read; // holds the device and the buffer
    wf_device *device;
    const struct buffer *buffer;
    wf_dtype dtype;
    wf_shape shape;
};

static wf_status start(struct node *node, wf_reading *reading) {
    struct buffer *buffer;
    TRY(graph_dense_buffer(node, &buffer));
    *reading = (wf_reading){NULL, node->device, buffer, node->dtype, node->shape};
    uint64_t bytes = (uint64_t)node->count * dtype_size(node->dtype);
    op_pause();
    wf_status status = read_start(reading->device, buffer, bytes, &reading->read);
    op_resume();
    buffer_release(buffer);
    return status;
}

static wf_status begin(wf_array x, wf_reading **result) {
    if (!result) return error_set(WF_ERROR_VALUE, "the result pointer is NULL");
    *result = NULL;
    struct node *node = op_host_input(x);
    wf_reading *reading = node ? mem_alloc(sizeof *reading) : NULL;
    if (!reading) return error_code();
    wf_status status = start(node, reading);
    if (status == WF_OK)
        *result = reading;
    else
        mem_free(reading);
    return status;
}

wf_status wf_reading_begin(wf_array x, wf_reading **reading) {
    struct op op = op_begin("read");
    return op_end_status(op, begin(x, reading));
}

bool wf_reading_is_ready(wf_reading *reading) {
    return !reading || read_is_ready(reading->read);
}

static wf_status collect(wf_reading *reading, struct host_target target) {
    if (!reading) return error_set(WF_ERROR_VALUE, "the reading is NULL");
    TRY(host_check_target(target, &reading->shape, reading->dtype));
    op_pause();
    wf_status status = read_collect(reading->read, target.buffer);
    op_resume();
    return status == WF_OK ? graph_check_faults(reading->device, reading->buffer) : status;
}

wf_status wf_reading_collect_typed(wf_dtype pointee, wf_reading *reading, void *buffer,
                                   size_t bytes) {
    struct op op = op_begin("read");
    return op_end_status(op, collect(reading, (struct host_target){pointee, buffer, bytes}));
}

wf_status(wf_reading_collect)(wf_reading *reading, void *buffer, size_t bytes) {
    return wf_reading_collect_typed(WF_NO_DTYPE, reading, buffer, bytes);
}

void wf_reading_end(wf_reading *reading) {
    if (!reading) return;
    read_free(reading->read);
    mem_free(reading);
}
