// A device's life: opening, counting and closing.
#include "base/memory.h"
#include "device/internal.h"
#include "device/probe.h"

#include <stdlib.h>
#include <string.h>

static void derive_traits(wf_device *device, const struct options *options) {
    const uint64_t *limits = device->limits;
    uint32_t grid = (uint32_t)limits[WF_LIMIT_GRID_BLOCKS];
    device->traits = (struct device_traits){
        .has_float64 = limits[WF_LIMIT_FLOAT64],
        .has_forward_progress = limits[WF_LIMIT_FORWARD_PROGRESS],
        .subgroup_size = (uint32_t)limits[WF_LIMIT_SUBGROUP_SIZE],
        .processors = (uint32_t)limits[WF_LIMIT_PROCESSORS],
        .max_block_threads = (uint32_t)limits[WF_LIMIT_BLOCK_THREADS],
        .max_shared_bytes = (uint32_t)limits[WF_LIMIT_SHARED_BYTES],
        .max_grid = {grid, MIN(grid, 65535), MIN(grid, 65535)},
        .max_bindings = (uint32_t)limits[WF_LIMIT_BINDINGS],
        .max_argument_bytes = (uint32_t)limits[WF_LIMIT_ARGUMENT_BYTES],
        .max_binding_bytes = limits[WF_LIMIT_BINDING_BYTES],
        .heap_cap =
            options->has_limit[WF_LIMIT_MEMORY_BYTES] ? limits[WF_LIMIT_MEMORY_BYTES] : UINT64_MAX,
        .matmul_tile = options->matmul_tile,
        .threshold_divisor = MAX(options->threshold_divisor, 1),
        .useful_block_threads = (uint32_t)limits[WF_LIMIT_BLOCK_THREADS],
        .fast_shared_bytes = UINT32_MAX,
    };
    device->backend->state_traits(&device->adapter, &device->traits);
    memcpy(device->traits.workgroup_size, options->workgroup_size, sizeof options->workgroup_size);
    device->target = (struct lang_target){
        .dialect = device->backend->dialect,
        .has_int64 = limits[WF_LIMIT_INT64],
        .has_float64 = device->traits.has_float64,
        .is_software = device->traits.max_loop_rounds != 0,
        .subgroup_size = device->traits.subgroup_size,
        .push_constant_bytes = (uint32_t)limits[WF_LIMIT_PUSH_CONSTANT_BYTES],
        .is_nvidia = device->adapter.is_nvidia,
        .walks_every_path = device->adapter.is_swiftshader,
        .feigns_flaws = options->has_rough_arithmetic,
        .max_bindings = device->traits.max_bindings,
        .segment_bytes = device->traits.max_binding_bytes,
    };
}

static wf_status start(wf_device *device, const struct options *options, void *own_device) {
    TRY(options_resolve(options, &device->adapter, device->limits));
    derive_traits(device, options);
    struct opening opening = {&device->adapter, device->limits, own_device, &device->tickets};
    TRY(device->backend->open(&opening, &device->queue));
    TRY(device_enter(device));
    buffers_open(device);
    TRY(device_leave(device, fault_log_open(device)));
    TRY(probe_arithmetic(device));
    TRY(device_enter(device));
    wf_status status = leftovers_drain(device);
    if (status == WF_OK) status = heap_reserve(&device->heap, options->heap_size);
    if (status == WF_OK) status = trace_open(device);
    device->is_open = true;
    return device_leave(device, status);
}

static void destroy(wf_device *device) {
    process_remove_device(device);
    if (device->attachment.free_state) device->attachment.free_state(device->attachment.state);
    device_lock(device);
    // After a failure here nothing more is submitted, and everything counts as finished.
    while (!device->is_lost && !queue_is_idle(device))
        if (queue_finish(device, UNTIL_DONE) != WF_OK) device->is_lost = true;
    trace_close(device);
    heap_destroy(&device->heap);
    fault_log_close(device);
    stages_close(device);
    kernels_close(device);
    leftovers_sweep(device, true);
    device_unlock(device);
    if (device->queue) device->backend->close(device->queue);
    pthread_cond_destroy(&device->kernels.built);
    pthread_mutex_destroy(&device->lock);
    mem_free(device);
}

wf_status device_create(const struct wf_adapter *adapter, const struct options *options,
                        void *own_device, wf_device **result) {
    TRY(process_check(adapter->backend));
    wf_device *device = mem_zeroed(1, sizeof *device);
    if (!device) return WF_ERROR_MEMORY;
    atomic_init(&device->references, 1);
    pthread_mutex_init(&device->lock, NULL);
    pthread_cond_init(&device->kernels.built, NULL);
    device->adapter = *adapter;
    device->backend = adapter->backend;
    wf_status status = start(device, options, own_device);
    if (status == WF_OK)
        process_add_device(*result = device);
    else
        destroy(device);
    return status;
}

wf_status device_begin_opening(const char *list, struct options *options, wf_device **device) {
    if (!device) return error_set(WF_ERROR_VALUE, "there is no place to put the device");
    *device = NULL;
    *options = (struct options){0};
    if (options_parse(options, getenv("WEFT_DEVICE")) != WF_OK)
        return error_set(WF_ERROR_VALUE, "WEFT_DEVICE: %s", error_message());
    return options_parse(options, list);
}

wf_status device_open(const char *list, wf_device **device) {
    struct options options;
    const struct wf_adapter *adapter;
    TRY(device_begin_opening(list, &options, device));
    TRY(adapter_choose(&options, &adapter));
    return device_create(adapter, &options, NULL, device);
}

void device_retain(wf_device *device) {
    atomic_fetch_add_explicit(&device->references, 1, memory_order_relaxed);
}

OUT_OF_LINE void device_release(wf_device *device) {
    if (device && atomic_fetch_sub(&device->references, 1) == 1 && !process_lost(device->backend))
        destroy(device);
}

const struct device_traits *device_traits(const wf_device *device) {
    return &device->traits;
}

struct device_attachment *device_attachment(wf_device *device) {
    return &device->attachment;
}

void device_count_plan(wf_device *device, bool was_cached) {
    atomic_fetch_add_explicit(was_cached ? &device->plan_hits : &device->plans, 1,
                              memory_order_relaxed);
}
