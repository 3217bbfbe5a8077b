// The small values that the whole API shares: statuses, dtypes and shapes.
#ifndef WEFT_TYPES_H
#define WEFT_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WF_API __attribute__((visibility("default")))
#define WF_MUST_CHECK __attribute__((warn_unused_result))
#define WF_PRINTF(format_index, first_argument) \
    __attribute__((format(printf, format_index, first_argument)))

#ifdef __cplusplus
#define WF_BEGIN_DECLARATIONS extern "C" {
#define WF_END_DECLARATIONS }
#else
#define WF_BEGIN_DECLARATIONS
#define WF_END_DECLARATIONS
#endif

WF_BEGIN_DECLARATIONS

typedef enum wf_status {
    WF_OK = 0,
    WF_ERROR_VALUE,       // an argument makes no sense
    WF_ERROR_SHAPE,       // shapes do not fit together
    WF_ERROR_AXIS,        // an axis is out of range or repeated
    WF_ERROR_INDEX,       // an index is out of range
    WF_ERROR_DTYPE,       // the operation does not take this dtype
    WF_ERROR_OVERFLOW,    // a host number does not fit the dtype
    WF_ERROR_HANDLE,      // a handle is stale or was never valid
    WF_ERROR_MEMORY,      // the host or the device is out of memory
    WF_ERROR_LIMIT,       // a stated limit was passed
    WF_ERROR_UNSUPPORTED, // the device lacks a feature
    WF_ERROR_DEVICE,      // no device, a lost device, or arrays on different devices
    WF_ERROR_COMPILE,     // a kernel was refused
    WF_ERROR_IO,          // the system could not open, read or write a file
    WF_ERROR_FORMAT,      // a file's contents are wrong
    WF_ERROR_INTERRUPTED, // a wait was given up, as wf_on_wait's callback asked
    WF_ERROR_LINALG,      // a matrix is singular, indefinite or not square, or holds NaN
} wf_status;

typedef enum wf_dtype {
    WF_BOOL,
    WF_INT8,
    WF_INT16,
    WF_INT32,
    WF_INT64,
    WF_UINT8,
    WF_UINT16,
    WF_UINT32,
    WF_UINT64,
    WF_FLOAT16,
    WF_BFLOAT16,
    WF_FLOAT32,
    WF_FLOAT64,
} wf_dtype;

#define WF_DTYPE_COUNT 13
#define WF_MAX_RANK 16

typedef struct wf_shape {
    int rank;
    int64_t dims[WF_MAX_RANK];
} wf_shape;

typedef struct wf_device wf_device;

// NumPy's name for the dtype, such as "float32"; "invalid" for any other value.
WF_API const char *wf_dtype_name(wf_dtype dtype);

// Bytes in one element; 0 for a value that is no dtype.
WF_API size_t wf_dtype_size(wf_dtype dtype);

WF_END_DECLARATIONS

#endif
