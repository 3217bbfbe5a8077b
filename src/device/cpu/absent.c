// All that a build without this back end has of it.
#include "device/cpu/native.h"
#include "device/internal.h"

const struct backend cpu_backend = {
    .name = "cpu",
    .absence = "this Weft was built without the CPU back end: build it with WEFT_CPU=ON",
};

wf_status native_cpu_run(wf_device *device, const char *name, uint64_t bytes_moved,
                         const struct cpu_work *work) {
    (void)name, (void)bytes_moved, (void)work;
    return error_set(WF_ERROR_UNSUPPORTED, "%s is not a CPU device", device->adapter.id);
}
