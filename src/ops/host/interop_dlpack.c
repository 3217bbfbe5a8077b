// DLPack's tensors, read into and written from the descriptions in interop.h.
#include "base/memory.h"
#include "device/cuda/native.h"
#include "ops/host/interop.h"

#include <dlpack/dlpack.h>
#include <string.h>

enum {
    // DLPack asks this of a tensor's data.
    HOST_ALIGNMENT = 256
};

static DLDataType dlpack_type(wf_dtype dtype) {
    return (DLDataType){dtype_table[dtype].dlpack_code, (uint8_t)(8 * dtype_size(dtype)), 1};
}

// ---- Coming in ----

static wf_status read_type(DLDataType type, wf_dtype *dtype) {
    for (*dtype = 0; *dtype < WF_DTYPE_COUNT; (*dtype)++) {
        DLDataType known = dlpack_type(*dtype);
        if (type.code == known.code && type.bits == known.bits && type.lanes == 1) return WF_OK;
    }
    if (type.code == kDLComplex)
        return error_set(WF_ERROR_DTYPE, "Weft has no dtype for complex numbers");
    return error_set(WF_ERROR_DTYPE,
                     "Weft has no dtype with DLPack's code %d, %d bits and %d lanes", type.code,
                     type.bits, type.lanes);
}

static wf_status read_device(DLDevice where, enum foreign_kind *kind) {
    switch (where.device_type) {
    case kDLCPU:
    case kDLCUDAHost: *kind = FOREIGN_HOST; return WF_OK;
    case kDLWebGPU: *kind = FOREIGN_WGPU; return WF_OK;
    case kDLCUDAManaged: *kind = FOREIGN_CUDA; return WF_OK;
    case kDLCUDA: *kind = FOREIGN_CUDA; break;
    default:
        return error_set(WF_ERROR_DEVICE, "Weft cannot reach memory of DLPack's device type %d",
                         (int)where.device_type);
    }
    const wf_device *device = op_device();
    if (!device) return error_code();
    if (native_cuda_ordinal(device) == where.device_id) return WF_OK;
    return error_set(WF_ERROR_DEVICE, "the tensor is on cuda:%d, which is not the current device",
                     (int)where.device_id);
}

static wf_status read_tensor(const DLManagedTensorVersioned *managed,
                             struct foreign_memory *memory) {
    if (!managed) return error_set(WF_ERROR_VALUE, "the tensor is NULL");
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        return error_set(WF_ERROR_UNSUPPORTED, "the tensor is of DLPack %u, and Weft reads %d",
                         managed->version.major, DLPACK_MAJOR_VERSION);
    const DLTensor *tensor = &managed->dl_tensor;
    if (tensor->ndim < 0 || tensor->ndim > WF_MAX_RANK)
        return error_set(WF_ERROR_LIMIT, "the tensor's rank is %d, outside 0 to %d",
                         (int)tensor->ndim, WF_MAX_RANK);
    if (tensor->ndim > 0 && !tensor->shape)
        return error_set(WF_ERROR_VALUE, "the tensor's shape is NULL");
    memory->shape.rank = tensor->ndim;
    for (int axis = 0; axis < tensor->ndim; axis++) memory->shape.dims[axis] = tensor->shape[axis];
    memory->strides = tensor->strides;
    memory->data = tensor->data;
    memory->byte_offset = tensor->byte_offset;
    TRY(read_type(tensor->dtype, &memory->dtype));
    return read_device(tensor->device, &memory->kind);
}

static void delete_tensor(void *user) {
    DLManagedTensorVersioned *tensor = user;
    if (tensor && tensor->deleter) tensor->deleter(tensor);
}

wf_array wf_from_dlpack(DLManagedTensorVersioned *tensor, wf_sharing sharing, void *stream) {
    struct op op = op_begin("from_dlpack");
    struct foreign_memory memory = {.stream = stream, .owner = {delete_tensor, tensor}};
    struct node *result = NULL;
    if (read_tensor(tensor, &memory) == WF_OK) result = interop_import(&memory, sharing);
    return interop_finish_import(op, result, memory.owner);
}

// ---- Going out ----

struct exported {
    DLManagedTensorVersioned managed;
    struct layout layout;
    struct buffer *buffer;
    void *host_block;
};

static void delete_exported(DLManagedTensorVersioned *tensor) {
    struct exported *exported = tensor->manager_ctx;
    interop_release(exported->buffer);
    mem_free(exported->host_block);
    mem_free(exported);
}

static wf_status fill_on_host(struct exported *exported, struct node *x) {
    DLTensor *tensor = &exported->managed.dl_tensor;
    tensor->device = (DLDevice){kDLCPU, 0};
    size_t bytes;
    if (__builtin_mul_overflow((size_t)x->count, dtype_size(x->dtype), &bytes) || bytes > INT64_MAX)
        return error_set(WF_ERROR_MEMORY, "the array is larger than any host memory");
    char *block = exported->host_block = mem_alloc(bytes + HOST_ALIGNMENT);
    if (!block) return error_code();
    tensor->data = block + (-(uintptr_t)block & (HOST_ALIGNMENT - 1));
    return op_download(x, tensor->data);
}

// A view of stored elements is shared as it lies. Anything else is stored densely first.
static struct node *node_to_share(struct node *x, struct layout *layout) {
    struct layout view;
    struct node *base = node_base(x, &view);
    if (x->count == 0 || base->kind != NODE_STORED) return x;
    if (layout_is_contiguous(&view))
        layout->offset = view.offset;
    else
        *layout = view;
    return base;
}

static wf_status fill_on_device(struct exported *exported, struct node *x, wf_sharing sharing,
                                void *stream) {
    DLTensor *tensor = &exported->managed.dl_tensor;
    int ordinal = native_cuda_ordinal(x->device);
    bool is_host = wf_device_shares_host_memory(x->device);
    tensor->device =
        ordinal < 0 ? (DLDevice){is_host ? kDLCPU : kDLWebGPU, 0} : (DLDevice){kDLCUDA, ordinal};
    if (sharing == WF_SHARE) {
        exported->managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
        x = node_to_share(x, &exported->layout);
    }
    TRY(interop_export(x, sharing, stream, &exported->buffer));
    TRY(interop_locate(exported->buffer, &tensor->data, &tensor->byte_offset));
    uint64_t first_byte = (uint64_t)exported->layout.offset * dtype_size(x->dtype);
    // Some consumers refuse or ignore a byte offset, so a pointer carries it.
    if ((ordinal >= 0 || is_host) && tensor->data)
        tensor->data = (char *)tensor->data + first_byte;
    else
        tensor->byte_offset += first_byte;
    return WF_OK;
}

static wf_status export_tensor(wf_array array, bool on_host, wf_sharing sharing, void *stream,
                               DLManagedTensorVersioned **tensor) {
    if (!tensor) return error_set(WF_ERROR_VALUE, "the tensor's address is NULL");
    *tensor = NULL;
    TRY(op_take_deferred_error());
    struct node *x = op_input(array);
    struct exported *exported = x ? mem_zeroed(1, sizeof *exported) : NULL;
    if (!exported) return error_code();
    layout_dense(&exported->layout, &x->shape);
    exported->managed = (DLManagedTensorVersioned){
        .version = {DLPACK_MAJOR_VERSION, 0},
        .manager_ctx = exported,
        .deleter = delete_exported,
        .flags = DLPACK_FLAG_BITMASK_IS_COPIED,
        .dl_tensor = {.ndim = x->shape.rank,
                      .dtype = dlpack_type(x->dtype),
                      .shape = exported->layout.shape.dims,
                      .strides = exported->layout.strides},
    };
    wf_status status =
        on_host ? fill_on_host(exported, x) : fill_on_device(exported, x, sharing, stream);
    if (status == WF_OK)
        *tensor = &exported->managed;
    else
        delete_exported(&exported->managed);
    return status;
}

wf_status wf_to_dlpack(wf_array x, wf_sharing sharing, void *stream,
                       DLManagedTensorVersioned **tensor) {
    struct op op = op_begin("to_dlpack");
    return op_end_status(op, export_tensor(x, false, sharing, stream, tensor));
}

wf_status wf_to_host_dlpack(wf_array x, DLManagedTensorVersioned **tensor) {
    struct op op = op_begin("to_host_dlpack");
    return op_end_status(op, export_tensor(x, true, WF_COPY, NULL, tensor));
}
