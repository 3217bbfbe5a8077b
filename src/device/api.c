// The public calls on an open device.
#include "base/report.h"
#include "device/internal.h"
#include "device/probe.h"

#include <string.h>

static const char *const stat_names[STAT_COUNT] = {
    [WF_STAT_COMPILES] = "compiles",
    [WF_STAT_LAUNCHES] = "launches",
    [WF_STAT_KERNEL_HITS] = "kernel_hits",
    [WF_STAT_DISK_HITS] = "disk_hits",
    [WF_STAT_PLANS] = "plans",
    [WF_STAT_PLAN_HITS] = "plan_hits",
    [WF_STAT_BYTES_IN_USE] = "bytes_in_use",
    [WF_STAT_PEAK_BYTES] = "peak_bytes",
    [WF_STAT_BYTES_RESERVED] = "bytes_reserved",
    [WF_STAT_BYTES_UPLOADED] = "bytes_uploaded",
    [WF_STAT_BYTES_DOWNLOADED] = "bytes_downloaded",
};

static wf_device *or_current(const wf_device *given) {
    wf_device *device = (wf_device *)given;
    return device || report(device_default(&device)) == WF_OK ? device : NULL;
}

wf_status wf_device_open(const char *options, wf_device **device) {
    return report(device_open(options, device));
}

wf_device *wf_device_retain(wf_device *device) {
    if (device) device_retain(device);
    return device;
}

void wf_device_close(wf_device *device) {
    device_release(device);
}

wf_status wf_device_current(wf_device **device) {
    if (!device) return report(error_set(WF_ERROR_VALUE, "there is no place to put the device"));
    return report(device_default(device));
}

const wf_adapter *wf_device_adapter(const wf_device *device) {
    device = or_current(device);
    return device ? &device->adapter : NULL;
}

uint64_t wf_device_limit(const wf_device *device, wf_limit limit) {
    device = or_current(device);
    return device && (unsigned)limit < LIMIT_COUNT ? device->limits[limit] : 0;
}

const char *wf_device_flaw(const wf_device *device, size_t index) {
    device = or_current(device);
    return device ? probe_flaw_name(device, index) : NULL;
}

static wf_status trim(wf_device *device) {
    if (!device) TRY(device_default(&device));
    TRY(device_enter(device));
    heap_trim(&device->heap);
    return device_leave(device, leftovers_drain(device));
}

wf_status wf_device_trim(wf_device *device) {
    return report(trim(device));
}

const char *wf_stat_name(wf_stat stat) {
    return (unsigned)stat < STAT_COUNT ? stat_names[stat] : NULL;
}

static uint64_t read_stat(const wf_device *device, wf_stat stat) {
    switch (stat) {
    case WF_STAT_PLANS: return device->plans;
    case WF_STAT_PLAN_HITS: return device->plan_hits;
    case WF_STAT_BYTES_IN_USE: return device->heap.bytes_in_use;
    case WF_STAT_PEAK_BYTES: return device->heap.peak_bytes;
    case WF_STAT_BYTES_RESERVED: return device->heap.bytes_reserved;
    default: return device->stats[stat];
    }
}

uint64_t wf_stats(const wf_device *given, wf_stat stat) {
    wf_device *device = or_current(given);
    if (!device || (unsigned)stat >= STAT_COUNT || process_lost(device->backend)) return 0;
    device_lock(device);
    uint64_t value = read_stat(device, stat);
    device_unlock(device);
    return value;
}

void wf_stats_reset(wf_device *device) {
    device = or_current(device);
    if (!device || process_lost(device->backend)) return;
    device_lock(device);
    memset(device->stats, 0, sizeof device->stats);
    device->plans = 0;
    device->plan_hits = 0;
    device->heap.peak_bytes = device->heap.bytes_in_use;
    device_unlock(device);
}
