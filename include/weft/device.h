// Choosing, opening and watching devices. A program that never calls these gets the best device.
// docs/devices.md lists the options and environment variables.
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include <weft/types.h>

WF_BEGIN_DECLARATIONS

// ---- Limits and features ----

// A feature is a limit that is 0 where it is missing. wf_limit_name gives the option that lowers
// it.
typedef enum wf_limit {
    WF_LIMIT_MEMORY_BYTES,   // what the heap may hold; UINT64_MAX where the driver does not tell
    WF_LIMIT_BINDING_BYTES,  // a larger array takes several bindings
    WF_LIMIT_BINDINGS,       // in one kernel
    WF_LIMIT_BLOCK_THREADS,  // in one workgroup
    WF_LIMIT_SHARED_BYTES,   // in one workgroup
    WF_LIMIT_GRID_BLOCKS,    // workgroups along the grid's first axis
    WF_LIMIT_ARGUMENT_BYTES, // scalars, sizes and addresses in one launch
    WF_LIMIT_PUSH_CONSTANT_BYTES, // how many of those can bypass memory
    WF_LIMIT_PROCESSORS,          // an estimate on WebGPU
    WF_LIMIT_SUBGROUP_SIZE,       // 0 where warp operations go through shared memory
    WF_LIMIT_FLOAT64,             // arithmetic in float64
    WF_LIMIT_INT64,               // 64-bit integers without emulation
    WF_LIMIT_FORWARD_PROGRESS,    // a workgroup may wait for one that started earlier
    WF_LIMIT_TIMESTAMPS,          // WEFT_TRACE can time kernels
} wf_limit;

// Such as "binding_bytes". NULL past the last limit, so a loop from 0 visits them all.
WF_API const char *wf_limit_name(wf_limit limit);

// ---- Adapters: the hardware that can be opened ----

// Adapters and their strings last as long as the process.
typedef struct wf_adapter wf_adapter;

// The adapters of all back ends, best first. NULL past the last.
WF_API const wf_adapter *wf_adapter_at(size_t index);

// What to pass to wf_device_open, such as "cuda:0" or "webgpu:1".
WF_API const char *wf_adapter_id(const wf_adapter *adapter);
WF_API const char *wf_adapter_name(const wf_adapter *adapter);
WF_API const char *wf_adapter_driver(const wf_adapter *adapter);
WF_API uint64_t wf_adapter_limit(const wf_adapter *adapter, wf_limit limit);

// The back ends, best first: "cuda", "webgpu". NULL past the last.
WF_API const char *wf_backend_name(size_t index);

// Why a back end has no adapter, and what to install. NULL if it has one.
WF_API const char *wf_backend_problem(const char *backend);

// ---- Devices ----

// `options` is a comma-separated list, applied on top of the one in WEFT_DEVICE. It may be NULL.
//
//     wf_device_open("cuda:1", &device);
//     wf_device_open("webgpu, power=low, heap_size=256M, heap_cap=2G", &device);
//     wf_device_open("limits=default, features=none, binding_bytes=1M", &device);
//     wf_device_open("workgroup_size=128, workgroup_size.sort=256, matmul_tile=64", &device);
//
// The families are elementwise, reduction, scan, sort, scatter and matmul. Each call opens a
// device of its own, with its own heap, queue and kernels.
WF_API WF_MUST_CHECK wf_status wf_device_open(const char *options, wf_device **device);

// Runs on the caller's WGPUDevice, which came from `wgpu_adapter`, within the limits and features
// that it was created with. Weft takes its own reference to it.
struct WGPUAdapterImpl;
struct WGPUDeviceImpl;
WF_API WF_MUST_CHECK wf_status wf_device_open_wgpu(struct WGPUAdapterImpl *wgpu_adapter,
                                                   struct WGPUDeviceImpl *wgpu_device,
                                                   const char *options, wf_device **device);

// Opening gives one reference, retaining another, and closing drops one. Arrays hold their own, so
// a device ends after its last array. Both take NULL.
WF_API wf_device *wf_device_retain(wf_device *device);
WF_API void wf_device_close(wf_device *device);

// The device that the thread's new arrays go to, borrowed. Opens the default one on first use.
WF_API WF_MUST_CHECK wf_status wf_device_current(wf_device **device);

// Sends this thread's new arrays to `device`; NULL goes back to the default one.
WF_API void wf_device_use(wf_device *device);

// Makes `device` the default one for all threads. It then stays open until the process ends.
WF_API void wf_device_set_default(wf_device *device);

// In the rest, NULL stands for the current device. If that cannot be opened, they give NULL or 0.

// Valid while the device is open.
WF_API const wf_adapter *wf_device_adapter(const wf_device *device);

// The limit in force, which the options may have set below the adapter's.
WF_API uint64_t wf_device_limit(const wf_device *device, wf_limit limit);

// What the driver's own arithmetic was found to get wrong when the device opened, such as "float32
// fma is not fused". Weft makes up for each, as docs/numerics.md says. NULL past the last.
WF_API const char *wf_device_flaw(const wf_device *device, size_t index);

// Gives all unused memory back to the driver, apart from what heap_size reserves.
WF_API WF_MUST_CHECK wf_status wf_device_trim(wf_device *device);

// ---- Waiting ----

// While a thread waits for results, it calls `should_stop` about every 20 ms, with no lock held.
// On true, the call fails with WF_ERROR_INTERRUPTED. The work goes on and every array stays as it
// is, so the call can be made again. One callback serves all threads; NULL removes it.
typedef bool (*wf_wait_callback)(void *user);
WF_API void wf_on_wait(wf_wait_callback should_stop, void *user);

// ---- Counters ----

typedef enum wf_stat {
    WF_STAT_COMPILES,        // kernels that were not in memory, whether or not they were on disk
    WF_STAT_LAUNCHES,        // kernels launched
    WF_STAT_KERNEL_HITS,     // kernels found in memory
    WF_STAT_DISK_HITS,       // compiles that the disk cache answered
    WF_STAT_PLANS,           // launch plans built
    WF_STAT_PLAN_HITS,       // graphs that replayed a plan
    WF_STAT_BYTES_IN_USE,    // by arrays and scratch space
    WF_STAT_PEAK_BYTES,      // the most that was in use
    WF_STAT_BYTES_RESERVED,  // taken from the driver for the heap
    WF_STAT_BYTES_UPLOADED,  // host to device
    WF_STAT_BYTES_DOWNLOADED // device to host
} wf_stat;

// Such as "launches". NULL past the last counter.
WF_API const char *wf_stat_name(wf_stat stat);

// One counter, since the device was opened or reset: wf_stats(NULL, WF_STAT_LAUNCHES).
WF_API uint64_t wf_stats(const wf_device *device, wf_stat stat);

// Zeroes the counters, and starts the peak again from what is in use.
WF_API void wf_stats_reset(wf_device *device);

WF_END_DECLARATIONS

#endif
