// Moving an array to or from the host piece by piece, when it should not be there all at once.
// The bytes are those of the elements in row-major order, and a piece may have any size.
// A pointer to another dtype is refused: see weft/pointee.h. One thread at a time may use a stream.
#ifndef WEFT_STREAM_H
#define WEFT_STREAM_H

#include <weft/pointee.h>

WF_BEGIN_DECLARATIONS

typedef struct wf_upload wf_upload;

// Starts an array on the thread's current device. Any failure, a NULL result included, is passed on
// to wf_upload_end.
WF_API wf_upload *wf_upload_begin(wf_dtype dtype, wf_shape shape);

// Appends the next bytes. False once the upload has failed, so that the caller can stop early.
WF_API bool wf_upload_write(wf_upload *upload, const void *data, size_t bytes);
WF_API bool wf_upload_write_typed(wf_dtype pointee, wf_upload *upload, const void *data,
                                  size_t bytes);

// In place of all writes, on a CUDA device: the memory, idle, for the caller to fill completely
// before the end. NULL for an empty array, and on failure.
WF_API void *wf_upload_cuda_pointer(wf_upload *upload);

// Each of these ends the upload. The first gives an error array unless every byte was written.
WF_API wf_array wf_upload_end(wf_upload *upload);
WF_API void wf_upload_cancel(wf_upload *upload);

typedef struct wf_download wf_download;

// A host call: computes `x` and waits for it. Later assignments to `x` do not show.
WF_API WF_MUST_CHECK wf_status wf_download_begin(wf_array x, wf_download **download);

// Copies out the next bytes. If the device fails or the wait is interrupted, only the end remains.
WF_API WF_MUST_CHECK wf_status wf_download_read(wf_download *download, void *buffer, size_t bytes);
WF_API WF_MUST_CHECK wf_status wf_download_read_typed(wf_dtype pointee, wf_download *download,
                                                      void *buffer, size_t bytes);

// In place of reads, on a CUDA device: the finished elements, until the end. NULL if there are
// none.
WF_API WF_MUST_CHECK wf_status wf_download_cuda_pointer(wf_download *download,
                                                        const void **pointer);

// May come before the last byte. Takes NULL.
WF_API void wf_download_end(wf_download *download);

WF_END_DECLARATIONS

#ifdef __cplusplus
extern "C++" {
template <class T>
static inline bool wf_upload_write(wf_upload *upload, const T *data, size_t bytes) {
    return wf_upload_write_typed(wf_pointee_<T>(), upload, data, bytes);
}

template <class T>
WF_MUST_CHECK static inline wf_status wf_download_read(wf_download *download, T *buffer,
                                                       size_t bytes) {
    return wf_download_read_typed(wf_pointee_<T>(), download, buffer, bytes);
}
}
#else
#define wf_upload_write(upload, ...) \
    wf_upload_write_typed(WF_POINTEE_(__VA_ARGS__), upload, __VA_ARGS__)
#define wf_download_read(download, ...) \
    wf_download_read_typed(WF_POINTEE_(__VA_ARGS__), download, __VA_ARGS__)
#endif

#endif
