// The option lists of wf_device_open and WEFT_DEVICE.
#ifndef WEFT_DEVICE_OPTIONS_H
#define WEFT_DEVICE_OPTIONS_H

#include "device/backend.h"
#include "device/device.h"

// A zeroed struct asks for nothing.
struct options {
    const char *backend; // NULL picks the best
    bool has_index;
    uint64_t index;
    bool prefers_low_power;
    bool has_default_limits;
    bool has_no_features;
    bool has_rough_arithmetic;
    bool has_limit[LIMIT_COUNT];
    uint64_t limits[LIMIT_COUNT];
    uint64_t heap_size;
    uint32_t workgroup_size[FAMILY_COUNT];
    uint32_t matmul_tile;
    uint32_t threshold_divisor;
};

// Applies a list, which may be NULL, on top of what `options` holds.
wf_status options_parse(struct options *options, const char *list);

// Works out the limits in force, and refuses options that the adapter cannot meet.
wf_status options_resolve(const struct options *options, const struct wf_adapter *adapter,
                          uint64_t limits[LIMIT_COUNT]);

// Reads a whole number with an optional K, M, G or T, which stand for powers of 1024.
bool options_parse_number(const char *text, uint64_t *number);

#endif
