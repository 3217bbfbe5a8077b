#include "base/dtype.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/shape.h"
#include "device/cuda/native.h"
#include "ops/core/op.h"
#include "ops/host/pointee.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <weft/device.h>
#include <weft/stream.h>

enum {
    // Smaller pieces are gathered, since each transfer has a fixed cost.
    STAGING_BYTES = 1 << 20,
    TRANSFER_ALIGNMENT = 4,
};

// `position` is the caller's. While there is staged data, staging mirrors the buffer's bytes from
// `staged_from` to `staged_to`; otherwise both equal `position`.
struct stream {
    struct buffer *buffer;
    uint64_t size;
    uint64_t position;
    uint64_t staged_from, staged_to;
    char *staging;
};

struct wf_download {
    struct stream stream;
    wf_dtype dtype;
};

struct wf_upload {
    struct stream stream;
    wf_device *device;
    wf_dtype dtype;
    wf_shape shape;
    wf_status status;
    char message[ERROR_MESSAGE_BYTES];
};

enum direction {
    TO_DEVICE,
    TO_HOST,
};

static wf_status transfer(struct stream *stream, enum direction direction, uint64_t offset,
                          char *host, uint64_t bytes) {
    if (direction == TO_DEVICE) return buffer_upload(stream->buffer, offset, host, bytes);
    return buffer_download(stream->buffer, offset, host, bytes);
}

static wf_status move_directly(struct stream *stream, enum direction direction, char *host,
                               uint64_t bytes) {
    if (stream->position + bytes != stream->size) bytes -= bytes % TRANSFER_ALIGNMENT;
    TRY(transfer(stream, direction, stream->position, host, bytes));
    stream->staged_from = stream->staged_to = stream->position += bytes;
    return WF_OK;
}

static wf_status move_by_staging(struct stream *stream, enum direction direction, char *host,
                                 uint64_t bytes) {
    if (!stream->staging) stream->staging = mem_alloc(MIN(stream->size, STAGING_BYTES));
    if (!stream->staging) return WF_ERROR_MEMORY;
    if (stream->position == stream->staged_to) {
        uint64_t span = MIN(stream->size - stream->position, STAGING_BYTES);
        if (direction == TO_HOST)
            TRY(transfer(stream, TO_HOST, stream->position, stream->staging, span));
        stream->staged_from = stream->position;
        stream->staged_to = stream->position + span;
    }
    char *staged = stream->staging + (stream->position - stream->staged_from);
    bytes = MIN(bytes, stream->staged_to - stream->position);
    memcpy(direction == TO_HOST ? host : staged, direction == TO_HOST ? staged : host, bytes);
    stream->position += bytes;
    if (direction == TO_HOST || stream->position != stream->staged_to) return WF_OK;
    return transfer(stream, TO_DEVICE, stream->staged_from, stream->staging,
                    stream->staged_to - stream->staged_from);
}

static wf_status move(struct stream *stream, enum direction direction, char *host, uint64_t bytes) {
    uint64_t start = stream->position;
    if (bytes > stream->size - start)
        return error_set(WF_ERROR_VALUE, "%" PRIu64 " bytes were given, but %" PRIu64 " are left",
                         bytes, stream->size - start);
    if (bytes && !host) return error_set(WF_ERROR_VALUE, "the host pointer is NULL");
    while (stream->position < start + bytes) {
        uint64_t done = stream->position - start, left = bytes - done;
        bool is_direct = stream->position == stream->staged_to &&
                         (left >= STAGING_BYTES || start + bytes == stream->size);
        TRY((is_direct ? move_directly : move_by_staging)(stream, direction, host + done, left));
    }
    return WF_OK;
}

static wf_status idle_cuda_pointer(const struct stream *stream, void **pointer) {
    *pointer = NULL;
    if (!stream->buffer) return WF_OK;
    if (native_cuda_ordinal(stream->buffer->device) < 0)
        return error_set(WF_ERROR_DEVICE, "the array is not on a CUDA device");
    // Queued work may still be writing the elements, or using the memory under an earlier name.
    TRY(device_wait(stream->buffer->device));
    *pointer = native_cuda_pointer(stream->buffer);
    return WF_OK;
}

static void stream_free(struct stream *stream) {
    buffer_release(stream->buffer);
    mem_free(stream->staging);
}

// ---- Uploads ----

static bool upload_note(wf_upload *upload, wf_status status) {
    upload->status = status;
    if (status != WF_OK) snprintf(upload->message, sizeof upload->message, "%s", error_message());
    return status == WF_OK;
}

static wf_status upload_allocate(wf_upload *upload) {
    TRY(op_check_dtype(upload->dtype));
    uint64_t bytes;
    TRY(shape_bytes(&upload->shape, dtype_size(upload->dtype), &bytes));
    upload->device = wf_device_retain(op_device());
    if (!upload->device) return error_code();
    upload->stream.size = bytes;
    return bytes ? buffer_create(upload->device, bytes, &upload->stream.buffer) : WF_OK;
}

wf_upload *wf_upload_begin(wf_dtype dtype, wf_shape shape) {
    wf_upload *upload = mem_zeroed(1, sizeof *upload);
    if (!upload) return NULL;
    upload->dtype = dtype;
    upload->shape = shape;
    struct op op = op_begin("upload");
    upload_note(upload, upload_allocate(upload));
    (void)op_end_status(op, WF_OK);
    return upload;
}

bool wf_upload_write_typed(wf_dtype pointee, wf_upload *upload, const void *data, size_t bytes) {
    if (!upload || upload->status != WF_OK) return false;
    return upload_note(upload, pointee_check(pointee, upload->dtype)) &&
           upload_note(upload, move(&upload->stream, TO_DEVICE, (char *)data, bytes));
}

bool(wf_upload_write)(wf_upload *upload, const void *data, size_t bytes) {
    return wf_upload_write_typed(WF_NO_DTYPE, upload, data, bytes);
}

void *wf_upload_cuda_pointer(wf_upload *upload) {
    void *pointer = NULL;
    if (!upload || upload->status != WF_OK) return NULL;
    if (upload_note(upload, idle_cuda_pointer(&upload->stream, &pointer)))
        upload->stream.position = upload->stream.size;
    return pointer;
}

static struct node *uploaded_node(const wf_upload *upload) {
    if (!upload) return op_fail(WF_ERROR_MEMORY, "out of host memory");
    if (upload->status != WF_OK) return op_fail(upload->status, "%s", upload->message);
    const struct stream *stream = &upload->stream;
    if (stream->position != stream->size)
        return op_fail(WF_ERROR_VALUE, "only %" PRIu64 " of %" PRIu64 " bytes were written",
                       stream->position, stream->size);
    return op_hold(node_stored(upload->device, stream->buffer, upload->dtype, &upload->shape));
}

wf_array wf_upload_end(wf_upload *upload) {
    struct op op = op_begin("upload");
    wf_array result = op_end(op, uploaded_node(upload));
    wf_upload_cancel(upload);
    return result;
}

void wf_upload_cancel(wf_upload *upload) {
    if (!upload) return;
    stream_free(&upload->stream);
    wf_device_close(upload->device);
    mem_free(upload);
}

// ---- Downloads ----

static wf_status download_begin(wf_array x, wf_download **download) {
    if (!download) return error_set(WF_ERROR_VALUE, "the result pointer is NULL");
    *download = NULL;
    TRY(op_take_deferred_error());
    struct node *node = op_input(x);
    if (!node) return error_code();
    struct stream stream = {.size = (uint64_t)node->count * dtype_size(node->dtype)};
    TRY(op_finished_buffer(node, &stream.buffer));
    *download = mem_copy(&(wf_download){stream, node->dtype}, sizeof **download);
    if (*download) return WF_OK;
    stream_free(&stream);
    return WF_ERROR_MEMORY;
}

wf_status wf_download_begin(wf_array x, wf_download **download) {
    struct op op = op_begin("download");
    return op_end_status(op, download_begin(x, download));
}

wf_status wf_download_read_typed(wf_dtype pointee, wf_download *download, void *buffer,
                                 size_t bytes) {
    if (!download) return wf_fail(WF_ERROR_VALUE, "download: the stream is NULL");
    wf_status status = pointee_check(pointee, download->dtype);
    if (status == WF_OK) status = move(&download->stream, TO_HOST, buffer, bytes);
    return status == WF_OK ? WF_OK : wf_fail(status, "download: %s", error_message());
}

wf_status(wf_download_read)(wf_download *download, void *buffer, size_t bytes) {
    return wf_download_read_typed(WF_NO_DTYPE, download, buffer, bytes);
}

wf_status wf_download_cuda_pointer(wf_download *download, const void **pointer) {
    if (!download || !pointer) return wf_fail(WF_ERROR_VALUE, "download: an argument is NULL");
    return report(idle_cuda_pointer(&download->stream, (void **)pointer));
}

void wf_download_end(wf_download *download) {
    if (download) stream_free(&download->stream);
    mem_free(download);
}
