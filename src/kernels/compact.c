#include "kernels/compact.h"

#include "kernels/scan.h"

extern const char wk_compact[];

enum {
    ITEMS = 16,
    LONE_TILE = 1 << 14,
};

static uint32_t compact_threads(const struct device_traits *traits) {
    uint32_t threads = block_threads(traits, FAMILY_SCAN, 256);
    while (threads * (ITEMS + 2) * 4 > traits->max_shared_bytes) threads /= 2;
    return threads;
}

int64_t compact_tiles(wf_device *device, int64_t mask_count) {
    if (works_alone(device_traits(device), FAMILY_SCAN)) return ceil_div(mask_count, LONE_TILE);
    return ceil_div(mask_count, (int64_t)compact_threads(device_traits(device)) * ITEMS);
}

static wf_status run_compact(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    bool counts = call->input_count == 1;
    const struct tensor *ends = counts ? &call->outputs[0] : &call->inputs[1];
    int64_t count = shape_count(&call->inputs[0].layout.shape);
    int64_t tiles = compact_tiles(call->device, count);
    bool is_alone = works_alone(job.traits, FAMILY_SCAN);
    if (is_alone) job.work = SCALAR_STEP_WORK / 8 * (uint64_t)count;
    struct kernel_variant variant = {
        .source = wk_compact,
        .entry = is_alone ? "compact_alone" : "compact",
        .threads = is_alone ? 1 : compact_threads(job.traits),
        .definitions = {DEFINE_TYPE(I, ends->dtype), DEFINE(COUNTS, counts),
                        DEFINE(TILE, LONE_TILE)},
    };
    JOB_LAUNCH(&job, job_kernel(&job, &variant), tiles, ARRAY(call->inputs[0].buffer),
               ARRAY(ends->buffer), ARRAY(call->outputs[0].buffer), NUMBER(count), NUMBER(tiles));
    if (counts && tiles > 1) scan_counts(&job, ends->buffer, ends->dtype, 1, tiles);
    return job_end(&job);
}

const struct routine compact_count_routine = {.name = "count_true", .run = run_compact};
const struct routine compact_routine = {.name = "compact", .run = run_compact};
