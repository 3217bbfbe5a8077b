#include "device/cuda/driver.h"

#include "device/cuda/native.h"

#include <string.h>

#define QUOTE(name) #name
#define VERSIONED_NAME(name) QUOTE(name)

struct cuda_driver cuda;

static bool find(const char *name, void *function_address) {
    void *symbol = native_cuda_symbol(name);
    memcpy(function_address, &symbol, sizeof symbol);
    return symbol != NULL;
}

wf_status cuda_driver_load(void) {
    if (!native_cuda_symbol("cuInit"))
        return error_set(WF_ERROR_DEVICE, "NVIDIA's driver (libcuda.so.1) is not installed");
    find("cuGraphAddDependencies_v2", &cuda.add_typed_edges);
    bool is_whole = find("cuEventElapsedTime", &cuda.elapsed_time);
#define FIND(name) is_whole &= find(VERSIONED_NAME(name), &cuda.name);
    DRIVER_FUNCTIONS(FIND)
#undef FIND
    if (!is_whole || native_cuda_driver_major() < 12)
        return error_set(WF_ERROR_DEVICE, "NVIDIA's driver is too old: install 525 or later");
    return cuda_check(cuda.cuInit(0), "starting the driver");
}

wf_status cuda_failure(CUresult result, const char *action) {
    const char *reason = NULL;
    cuda.cuGetErrorString(result, &reason);
    wf_status code = WF_ERROR_DEVICE;
    if (result == CUDA_ERROR_OUT_OF_MEMORY) code = WF_ERROR_MEMORY;
    if (result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) code = WF_ERROR_LIMIT;
    if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_HANDLE)
        code = WF_ERROR_VALUE;
    return error_set(code, "CUDA failed %s: %s (%d)", action, reason ? reason : "unknown error",
                     (int)result);
}

wf_status cuda_loss(CUresult result) {
    (void)cuda_failure(result, "running queued work");
    return error_set(WF_ERROR_DEVICE, "%s", error_message());
}
