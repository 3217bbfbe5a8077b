// The CUDA driver's functions, looked up at run time so that one binary runs without it.
#ifndef WEFT_DEVICE_CUDA_DRIVER_H
#define WEFT_DEVICE_CUDA_DRIVER_H

#include "base/error.h"

#include <cuda.h>

// cuda.h maps many of these names to versioned ones, here and where they are called alike.
#define DRIVER_FUNCTIONS(X)           \
    X(cuInit)                         \
    X(cuDriverGetVersion)             \
    X(cuGetErrorString)               \
    X(cuDeviceGet)                    \
    X(cuDeviceGetCount)               \
    X(cuDeviceGetName)                \
    X(cuDeviceGetAttribute)           \
    X(cuDeviceTotalMem)               \
    X(cuDevicePrimaryCtxRetain)       \
    X(cuDevicePrimaryCtxRelease)      \
    X(cuCtxGetCurrent)                \
    X(cuCtxPushCurrent)               \
    X(cuCtxPopCurrent)                \
    X(cuStreamCreate)                 \
    X(cuStreamDestroy)                \
    X(cuStreamSynchronize)            \
    X(cuStreamWaitEvent)              \
    X(cuEventCreate)                  \
    X(cuEventDestroy)                 \
    X(cuEventRecord)                  \
    X(cuEventQuery)                   \
    X(cuStreamQuery)                  \
    X(cuMemAlloc)                     \
    X(cuMemFree)                      \
    X(cuMemHostAlloc)                 \
    X(cuMemFreeHost)                  \
    X(cuPointerGetAttribute)          \
    X(cuMemcpyHtoDAsync)              \
    X(cuMemcpyDtoHAsync)              \
    X(cuMemcpyDtoDAsync)              \
    X(cuMemsetD8Async)                \
    X(cuModuleLoadData)               \
    X(cuModuleUnload)                 \
    X(cuModuleGetFunction)            \
    X(cuFuncSetAttribute)             \
    X(cuGraphCreate)                  \
    X(cuGraphDestroy)                 \
    X(cuGraphAddKernelNode)           \
    X(cuGraphInstantiateWithFlags)    \
    X(cuGraphExecKernelNodeSetParams) \
    X(cuGraphExecDestroy)             \
    X(cuGraphLaunch)                  \
    X(cuLaunchKernel)                 \
    X(cuLaunchKernelEx)

struct cuda_driver {
#define DECLARE(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
    // CUDA 13's header names a version of this that the drivers of CUDA 12 lack.
    CUresult (*elapsed_time)(float *milliseconds, CUevent start, CUevent end);
    // NULL before CUDA 12.3.
    CUresult (*add_typed_edges)(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                const void *edges, size_t count);
};

extern struct cuda_driver cuda;

// Fills `cuda` and starts the driver, or says what is missing.
wf_status cuda_driver_load(void);

// Records the driver's error. All but a lack of memory or of registers leave the context unusable.
wf_status cuda_failure(CUresult result, const char *action);

// For a failure of work that the program counts on: always WF_ERROR_DEVICE.
wf_status cuda_loss(CUresult result);

static inline wf_status cuda_check(CUresult result, const char *action) {
    return result == CUDA_SUCCESS ? WF_OK : cuda_failure(result, action);
}

#endif
