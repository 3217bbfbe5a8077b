#include "ops/host/interop.h"

#include "base/memory.h"
#include "device/cuda/native.h"
#include "device/native.h"
#include "device/webgpu/native.h"
#include "ops/host/pointee.h"
#include "ops/host/region.h"

#include <string.h>

static void *const legacy_stream = (void *)1; // NOLINT(performance-no-int-to-ptr)

static bool is_cuda(const wf_device *device) {
    return native_cuda_ordinal(device) >= 0;
}

static wf_status order_streams(wf_status (*order)(wf_device *, void *), wf_device *device,
                               void *stream) {
    if (!is_cuda(device) || (intptr_t)stream == -1) return WF_OK;
    return order(device, stream ? stream : legacy_stream);
}

static wf_status check_sharing(wf_sharing sharing) {
    if (sharing == WF_COPY || sharing == WF_SHARE) return WF_OK;
    return error_set(WF_ERROR_VALUE, "%d is neither WF_COPY nor WF_SHARE", (int)sharing);
}

static wf_status check_backend(const wf_device *device, enum foreign_kind kind) {
    bool is_host = wf_device_shares_host_memory(device);
    if (kind == FOREIGN_HOST || (!is_host && (kind == FOREIGN_CUDA) == is_cuda(device)))
        return WF_OK;
    return error_set(WF_ERROR_DEVICE, "%s memory needs a device of that back end, and this is %s",
                     kind == FOREIGN_CUDA ? "CUDA" : "WebGPU",
                     is_host           ? "a CPU"
                     : is_cuda(device) ? "CUDA"
                                       : "WebGPU");
}

// ---- Copies ----

// Waits only if a launch that can fault is unchecked.
static wf_status check_faults(wf_device *device, const struct buffer *buffer) {
    op_pause();
    wf_status status = device_check_faults(device);
    op_resume();
    return status == WF_OK ? graph_check_faults(device, buffer) : status;
}

// A buffer that evaluation has just made, for a view, is private already.
static wf_status private_buffer(struct node *x, struct buffer **buffer) {
    struct buffer *dense = NULL;
    wf_status status = graph_dense_buffer(x, &dense);
    if (status == WF_OK) status = check_faults(x->device, dense);
    *buffer = NULL;
    if (status == WF_OK && dense && !dense->is_shared && dense->references == 1) {
        *buffer = dense;
        return WF_OK;
    }
    if (status == WF_OK && dense) {
        status = buffer_create(x->device, (uint64_t)x->count * dtype_size(x->dtype), buffer);
        if (status == WF_OK) status = buffer_copy(*buffer, dense);
    }
    buffer_release(dense);
    if (status != WF_OK) {
        buffer_release(*buffer);
        *buffer = NULL;
    }
    return status;
}

static struct node *node_of_buffer(const struct node *like, struct buffer *buffer) {
    struct node *node = op_hold(node_stored(like->device, buffer, like->dtype, &like->shape));
    buffer_release(buffer);
    return node;
}

// Waits, as nothing else can hold back what the other runtime does to the source next.
static struct node *snapshot(struct node *x) {
    struct buffer *buffer;
    if (!x || private_buffer(x, &buffer) != WF_OK) return NULL;
    struct node *copy = node_of_buffer(x, buffer);
    op_pause();
    // The source may change once this returns, so even an interrupted wait is seen through.
    wf_status status = device_wait(x->device);
    while (status == WF_ERROR_INTERRUPTED && device_wait(x->device) == WF_ERROR_INTERRUPTED) {
    }
    op_resume();
    return status == WF_OK ? copy : NULL;
}

wf_array wf_snapshot(wf_array x) {
    struct op op = op_begin("snapshot");
    return op_end(op, snapshot(op_input(x)));
}

// ---- Coming in ----

// The elements from the lowest to the highest address, and where the array lies among them.
struct span {
    struct layout layout;
    wf_shape shape;
    int64_t byte_offset; // of the lowest element, from `data`
    uint64_t bytes;
};

// CuPy divides a negative stride in bytes as an unsigned number, so only its product with the
// element's size, modulo 2^64, is right.
static int64_t mended_stride(const struct foreign_memory *memory, int axis) {
    int64_t size = (int64_t)dtype_size(memory->dtype), stride = memory->strides[axis];
    return memory->kind == FOREIGN_CUDA ? (int64_t)((uint64_t)stride * (uint64_t)size) / size
                                        : stride;
}

static wf_status measure_span(const struct foreign_memory *memory, struct span *span) {
    layout_dense(&span->layout, &memory->shape);
    for (int axis = 0; memory->strides && axis < memory->shape.rank; axis++)
        if (memory->shape.dims[axis] > 1) span->layout.strides[axis] = mended_stride(memory, axis);
    int64_t lowest, highest, size = (int64_t)dtype_size(memory->dtype);
    TRY(region_bounds(&span->layout, &lowest, &highest));
    const int64_t most = (INT64_MAX >> 2) / size;
    if (lowest < -most || highest > most || memory->byte_offset > (uint64_t)most)
        return error_set(WF_ERROR_LIMIT, "the offset and strides span more than any memory");
    span->layout.offset = -lowest;
    span->shape = (wf_shape){1, {highest - lowest + 1}};
    span->byte_offset = (int64_t)memory->byte_offset + lowest * size;
    span->bytes = (uint64_t)(span->shape.dims[0] * size);
    return WF_OK;
}

static void gather_elements(char *target, const char *source, const struct layout *layout,
                            size_t size) {
    int64_t index[WF_MAX_RANK] = {0}, position = layout->offset;
    for (int64_t left = shape_count(&layout->shape); left > 0; left--, target += size) {
        memcpy(target, source + (size_t)position * size, size);
        for (int axis = layout->shape.rank - 1; axis >= 0; axis--) {
            if (++index[axis] < layout->shape.dims[axis]) {
                position += layout->strides[axis];
                break;
            }
            position -= layout->strides[axis] * (index[axis] - 1);
            index[axis] = 0;
        }
    }
}

// The device rearranges elements much faster than the host, unless most of the span is gaps.
static struct node *import_from_host(wf_device *device, const struct foreign_memory *memory,
                                     const struct span *span) {
    const char *start = (const char *)memory->data + span->byte_offset;
    if (layout_is_contiguous(&span->layout))
        return op_upload(device, start, memory->dtype, &memory->shape);
    int64_t count = shape_count(&memory->shape);
    if (span->shape.dims[0] / 2 <= count) {
        struct node *whole = op_upload(device, start, memory->dtype, &span->shape);
        return whole ? op_hold(node_view(whole, &span->layout)) : NULL;
    }
    char *dense = mem_alloc((size_t)count * dtype_size(memory->dtype));
    if (!dense) return NULL;
    gather_elements(dense, start, &span->layout, dtype_size(memory->dtype));
    struct node *node = op_upload(device, dense, memory->dtype, &memory->shape);
    mem_free(dense);
    return node;
}

// A WGPUBuffer can be wrapped only from its start, so the span grows to include that.
static wf_status start_of_span(const struct foreign_memory *memory, struct span *span,
                               void **start) {
    int64_t size = (int64_t)dtype_size(memory->dtype);
    bool is_pointer = memory->kind != FOREIGN_WGPU;
    *start = is_pointer ? (char *)memory->data + span->byte_offset : memory->data;
    if ((is_pointer ? (int64_t)(uintptr_t)*start : span->byte_offset) % size != 0)
        return error_set(WF_ERROR_VALUE, "the elements are not aligned to their size");
    if (is_pointer) return WF_OK;
    if (span->byte_offset < 0)
        return error_set(WF_ERROR_INDEX, "the strides reach before the buffer's start");
    span->layout.offset += span->byte_offset / size;
    span->shape.dims[0] += span->byte_offset / size;
    span->bytes += (uint64_t)span->byte_offset;
    return WF_OK;
}

static void tell_no_one(void *user) {
    (void)user;
}

static struct node *import_from_device(wf_device *device, struct foreign_memory *memory,
                                       struct span *span, wf_sharing sharing) {
    // A copy is waited for here, so letting go of its source need not wait again.
    struct native_owner owner = {tell_no_one, NULL};
    if (sharing == WF_SHARE)
        owner = (struct native_owner){memory->owner.release, memory->owner.user};
    void *start;
    struct buffer *buffer;
    if (start_of_span(memory, span, &start) != WF_OK ||
        order_streams(native_cuda_wait_for, device, memory->stream) != WF_OK ||
        native_wrap(device, start, span->bytes, owner, &buffer) != WF_OK)
        return NULL;
    if (sharing == WF_SHARE) memory->owner = (wf_owner){0};
    struct node *whole = op_hold(node_stored(device, buffer, memory->dtype, &span->shape));
    buffer_release(buffer);
    struct node *view = whole ? op_hold(node_view(whole, &span->layout)) : NULL;
    return sharing == WF_SHARE ? view : snapshot(view);
}

struct node *interop_import(struct foreign_memory *memory, wf_sharing sharing) {
    if (check_sharing(sharing) != WF_OK || op_check_dtype(memory->dtype) != WF_OK ||
        shape_check(&memory->shape) != WF_OK)
        return NULL;
    wf_device *device = op_device();
    if (!device || check_backend(device, memory->kind) != WF_OK) return NULL;
    if (memory->kind == FOREIGN_HOST && sharing == WF_SHARE &&
        !wf_device_shares_host_memory(device))
        return op_fail(WF_ERROR_VALUE, "host memory cannot be shared with a GPU, only copied");
    if (shape_count(&memory->shape) == 0)
        return op_hold(node_stored(device, NULL, memory->dtype, &memory->shape));
    if (!memory->data) return op_fail(WF_ERROR_VALUE, "the memory is NULL");
    struct span span;
    if (measure_span(memory, &span) != WF_OK) return NULL;
    if (memory->kind == FOREIGN_HOST && sharing == WF_COPY)
        return import_from_host(device, memory, &span);
    return import_from_device(device, memory, &span, sharing);
}

wf_array interop_finish_import(struct op op, struct node *result, wf_owner owner) {
    wf_array array = op_end(op, result);
    if (owner.release) owner.release(owner.user);
    return array;
}

wf_array wf_from_cuda_typed(wf_dtype pointee, void *pointer, wf_dtype dtype, wf_shape shape,
                            wf_sharing sharing, void *stream, wf_owner owner) {
    struct op op = op_begin("from_cuda");
    struct foreign_memory memory = {FOREIGN_CUDA, pointer, 0, dtype, shape, NULL, stream, owner};
    struct node *result =
        pointee_check(pointee, dtype) == WF_OK ? interop_import(&memory, sharing) : NULL;
    return interop_finish_import(op, result, memory.owner);
}

wf_array(wf_from_cuda)(void *pointer, wf_dtype dtype, wf_shape shape, wf_sharing sharing,
                       void *stream, wf_owner owner) {
    return wf_from_cuda_typed(WF_NO_DTYPE, pointer, dtype, shape, sharing, stream, owner);
}

wf_array wf_from_wgpu(struct WGPUBufferImpl *buffer, uint64_t byte_offset, wf_dtype dtype,
                      wf_shape shape, wf_sharing sharing) {
    struct op op = op_begin("from_wgpu");
    struct foreign_memory memory = {FOREIGN_WGPU, buffer, byte_offset, dtype, shape, .owner = {0}};
    return op_end(op, interop_import(&memory, sharing));
}

// ---- Going out ----

// The host's own code follows no queue.
static wf_status hand_over(wf_device *device) {
    if (!wf_device_shares_host_memory(device)) return device_submit(device);
    op_pause();
    wf_status status = device_wait(device);
    op_resume();
    return status;
}

wf_status interop_export(struct node *x, wf_sharing sharing, void *stream, struct buffer **buffer) {
    *buffer = NULL;
    TRY(check_sharing(sharing));
    wf_status status =
        sharing == WF_COPY ? private_buffer(x, buffer) : graph_dense_buffer(x, buffer);
    if (status == WF_OK) status = check_faults(x->device, *buffer);
    if (status == WF_OK) status = order_streams(native_cuda_signal, x->device, stream);
    if (status == WF_OK) status = hand_over(x->device);
    if (status != WF_OK) {
        buffer_release(*buffer);
        *buffer = NULL;
    } else if (*buffer) {
        (*buffer)->is_shared = true;
    }
    return status;
}

wf_status interop_locate(const struct buffer *buffer, void **data, uint64_t *byte_offset) {
    *data = NULL;
    *byte_offset = 0;
    if (!buffer) return WF_OK;
    if (device_traits(buffer->device)->uses_bindings)
        return native_wgpu_buffer(buffer, data, byte_offset);
    *data = is_cuda(buffer->device) ? native_cuda_pointer(buffer) : buffer_host_address(buffer);
    return WF_OK;
}

// The heap hands the memory out again at once, so Weft's later work waits for whatever the default
// stream still does with it. The stream named at the export may no longer exist.
void interop_release(struct buffer *buffer) {
    if (buffer) (void)order_streams(native_cuda_wait_for, buffer->device, NULL);
    buffer_release(buffer);
}

static struct node *export_native(wf_array array, enum foreign_kind kind, void *stream, void **data,
                                  uint64_t *byte_offset) {
    struct node *x = op_take_deferred_error() == WF_OK ? op_input(array) : NULL;
    struct buffer *buffer;
    if (!x || check_backend(x->device, kind) != WF_OK ||
        interop_export(x, WF_SHARE, stream, &buffer) != WF_OK)
        return NULL;
    struct node *holder = node_of_buffer(x, buffer);
    return holder && interop_locate(buffer, data, byte_offset) == WF_OK ? holder : NULL;
}

wf_array wf_to_cuda(wf_array x, void *stream, void **pointer) {
    struct op op = op_begin("to_cuda");
    if (!pointer) return op_end(op, op_fail(WF_ERROR_VALUE, "the pointer's address is NULL"));
    uint64_t no_offset;
    *pointer = NULL;
    return op_end(op, export_native(x, FOREIGN_CUDA, stream, pointer, &no_offset));
}

wf_array wf_to_wgpu(wf_array x, struct WGPUBufferImpl **buffer, uint64_t *byte_offset) {
    struct op op = op_begin("to_wgpu");
    if (!buffer || !byte_offset)
        return op_end(op, op_fail(WF_ERROR_VALUE, "the buffer's or the offset's address is NULL"));
    void *data = NULL;
    struct node *holder = export_native(x, FOREIGN_WGPU, NULL, &data, byte_offset);
    *buffer = data;
    return op_end(op, holder);
}

bool wf_device_shares_host_memory(const wf_device *device) {
    return device && device_traits(device)->shares_host_memory;
}

int wf_device_cuda_ordinal(const wf_device *device) {
    return device ? native_cuda_ordinal(device) : -1;
}

struct WGPUDeviceImpl *wf_device_wgpu(const wf_device *device) {
    return device ? native_wgpu_device(device) : NULL;
}
