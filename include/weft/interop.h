// Exchanging memory with other runtimes: DLPack, CUDA pointers and WebGPU buffers.
// It needs none of their headers. docs/interop.md has examples.
#ifndef WEFT_INTEROP_H
#define WEFT_INTEROP_H

#include <weft/pointee.h>

WF_BEGIN_DECLARATIONS

struct DLManagedTensorVersioned;
struct WGPUBufferImpl;
struct WGPUDeviceImpl;

typedef enum wf_sharing {
    // Each side has memory of its own when the call returns, and may change it at once.
    WF_COPY,
    // Both sides see one piece of device memory, which Weft never writes to. If the other side
    // does, every array that has yet to be computed from it sees the change.
    WF_SHARE,
} wf_sharing;

// A `stream` below is a CUstream or cudaStream_t, where NULL is the legacy default stream. Weft
// orders its own work after it (coming in) or before it (going out), and ignores it for memory that
// is not CUDA's. WF_NO_STREAM orders nothing.
#define WF_NO_STREAM ((void *)-1)

// The value of `x` as it is now, in memory that no other runtime sees. Waits for the copy.
WF_API wf_array wf_snapshot(wf_array x);

// ---- DLPack ----

// Whether the device's memory is the host's, so that WF_SHARE applies to that. False for NULL.
WF_API bool wf_device_shares_host_memory(const wf_device *device);

// Takes host memory, or CUDA or WebGPU memory of the current device, with any
// strides. The tensor's deleter is called exactly once, also on failure: before the call returns,
// or with WF_SHARE from inside a Weft call, once the work that used the memory has finished.
WF_API wf_array wf_from_dlpack(struct DLManagedTensorVersioned *tensor, wf_sharing sharing,
                               void *stream);

// A tensor on the device of `x`, for the caller to delete. A copy is dense and writable; a shared
// tensor has the strides of `x` and is flagged read-only. On a CPU, this waits for the elements.
WF_API WF_MUST_CHECK wf_status wf_to_dlpack(wf_array x, wf_sharing sharing, void *stream,
                                            struct DLManagedTensorVersioned **tensor);

// A dense copy in host memory.
WF_API WF_MUST_CHECK wf_status wf_to_host_dlpack(wf_array x,
                                                 struct DLManagedTensorVersioned **tensor);

// ---- CUDA pointers and WebGPU buffers ----

// Whom to tell that Weft has finished with wrapped memory. As with a tensor's deleter, `release` is
// called exactly once. It may be NULL.
typedef struct wf_owner {
    void (*release)(void *user);
    void *user;
} wf_owner;

// Both take dense, row-major elements on the current device. The buffer needs the usages Storage,
// CopySrc and CopyDst, and is retained while it is in use.
WF_API wf_array wf_from_cuda(void *pointer, wf_dtype dtype, wf_shape shape, wf_sharing sharing,
                             void *stream, wf_owner owner);
// wf_from_cuda refuses a pointer to another dtype: see weft/pointee.h.
WF_API wf_array wf_from_cuda_typed(wf_dtype pointee, void *pointer, wf_dtype dtype, wf_shape shape,
                                   wf_sharing sharing, void *stream, wf_owner owner);
WF_API wf_array wf_from_wgpu(struct WGPUBufferImpl *buffer, uint64_t byte_offset, wf_dtype dtype,
                             wf_shape shape, wf_sharing sharing);

// Both evaluate `x` and say where its dense elements are (NULL if it has none), for reading. The
// memory lasts as long as the array that they return, which has the value of `x`. Work that the
// caller submits afterwards, to `stream` or to the WebGPU device's queue, sees the elements.
WF_API wf_array wf_to_cuda(wf_array x, void *stream, void **pointer);
WF_API wf_array wf_to_wgpu(wf_array x, struct WGPUBufferImpl **buffer, uint64_t *byte_offset);

// What a device runs on: CUDA's number for it or -1, and its borrowed WGPUDevice or NULL.
WF_API int wf_device_cuda_ordinal(const wf_device *device);
WF_API struct WGPUDeviceImpl *wf_device_wgpu(const wf_device *device);

WF_END_DECLARATIONS

#ifdef __cplusplus
extern "C++" {
template <class T>
static inline wf_array wf_from_cuda(T *pointer, wf_dtype dtype, wf_shape shape, wf_sharing sharing,
                                    void *stream, wf_owner owner) {
    return wf_from_cuda_typed(wf_pointee_<T>(), pointer, dtype, shape, sharing, stream, owner);
}
}
#else
#define wf_from_cuda(...) wf_from_cuda_typed(WF_POINTEE_(__VA_ARGS__), __VA_ARGS__)
#endif

#endif
