// Checks on arrays that the robustness tests share.
#ifndef WEFT_TESTS_ROBUSTNESS_ARRAYS_H
#define WEFT_TESTS_ROBUSTNESS_ARRAYS_H

#include "device/fixtures.h"

#include <weft.h>

// Makes a new device the thread's current one, which keeps it until the next wf_device_use.
static inline wf_device *use_new_device(const char *options) {
    wf_device *device = open_device(options);
    wf_device_use(device);
    wf_device_close(device);
    return device;
}

static inline int64_t integer_of(wf_array x) {
    int64_t value = 0;
    assert_ok(wf_item(x, &value));
    return value;
}

// int32 0, 1, 2, ..., stored on the current device.
static inline wf_array stored_ramp(int32_t count) {
    int32_t *values = malloc((size_t)count * sizeof *values);
    for (int32_t i = 0; i < count; i++) values[i] = i;
    wf_array ramp = wf_from_host(values, WF_INT32, WF_SHAPE(count));
    free(values);
    assert_ok(wf_check(ramp));
    return ramp;
}

#endif
