#include "kernels/job.h"

#include <stdio.h>
#include <string.h>
#include <weft/device.h>

extern const char wk_zero[];

enum {
    MAX_BYTES_ZEROED_BY_KERNEL = 1 << 20,
    FREE_BYTES_PER_TEMPORARY_BYTE = 8,
};

struct job job_begin(wf_device *device) {
    return (struct job){.device = device, .traits = device_traits(device)};
}

wf_status job_end(struct job *job) {
    while (job->scratch_count) buffer_release(job->scratch[--job->scratch_count]);
    return job->status;
}

void job_check(struct job *job, wf_status status) {
    if (job->status == WF_OK) job->status = status;
}

struct buffer *job_scratch(struct job *job, int64_t count, wf_dtype dtype) {
    struct buffer *buffer = NULL;
    if (job->status != WF_OK) return NULL;
    job->status = buffer_create(job->device, (uint64_t)count * dtype_size(dtype), &buffer);
    if (job->status != WF_OK) return NULL;
    job->scratch[job->scratch_count++] = buffer;
    return buffer;
}

struct number_text {
    char text[12];
};

static struct lang_definition spell(const struct definition *definition,
                                    struct number_text *number) {
    if (definition->type) return (struct lang_definition){definition->name, definition->type};
    (void)snprintf(number->text, sizeof number->text, "%d", definition->number);
    return (struct lang_definition){definition->name, number->text};
}

void variant_define(struct kernel_variant *variant, const struct definition *added, size_t count) {
    struct definition *next = variant->definitions;
    while (next->name) next++;
    memcpy(next, added, count * sizeof *added);
}

struct kernel *job_kernel(struct job *job, const struct kernel_variant *variant) {
    if (job->status != WF_OK) return NULL;
    const struct definition common[] = {
        DEFINE(THREADS, variant->threads),
        DEFINE(WARP_SIZE, warp_size(job->traits)),
    };
    struct lang_definition definitions[JOB_MAX_DEFINITIONS + COUNT_OF(common)];
    struct number_text numbers[COUNT_OF(definitions)];
    size_t count = 0;
    for (; count < JOB_MAX_DEFINITIONS && variant->definitions[count].name; count++)
        definitions[count] = spell(&variant->definitions[count], &numbers[count]);
    for (size_t i = 0; i < COUNT_OF(common); i++, count++)
        definitions[count] = spell(&common[i], &numbers[count]);

    size_t import_count = variant->ports ? variant->ports->import_count : 0;
    const struct lang_import *imports = variant->ports ? variant->ports->imports : NULL;
    struct lang_import *joined = NULL;
    if (variant->import) {
        if (!(joined = mem_zeroed(import_count + 1, sizeof *joined))) {
            job->status = WF_ERROR_MEMORY;
            return NULL;
        }
        for (size_t i = 0; i < import_count; i++) joined[i] = imports[i];
        joined[import_count++] = *variant->import;
    }
    struct lang_request request = {
        .source = variant->source,
        .file = variant->entry,
        .entry = variant->entry,
        .definitions = definitions,
        .definition_count = count,
        .imports = joined ? joined : imports,
        .import_count = import_count,
        .block = {variant->threads},
        .trusted = true,
        .source_is_static = true,
    };
    struct kernel *kernel = NULL;
    job->status = kernel_get(job->device, &request, &kernel);
    mem_free(joined);
    return kernel;
}

void job_launch(struct job *job, const struct port_code *ports, struct kernel *kernel,
                int64_t blocks, const struct argument *arguments, size_t argument_count) {
    struct argument all[MAX_KERNEL_ARGUMENTS];
    struct launch launch = {
        .arguments = arguments, .argument_count = argument_count, .work = job->work};
    job->work = 0;
    if (ports) {
        memcpy(all, arguments, argument_count * sizeof *all);
        memcpy(all + argument_count, ports->arguments, ports->argument_count * sizeof *all);
        launch.arguments = all;
        launch.argument_count += ports->argument_count;
    }
    if (job->status == WF_OK) job->status = launch_set_blocks(&launch, job->device, blocks);
    if (job->status == WF_OK) job->status = kernel_launch(kernel, &launch);
}

void job_zero(struct job *job, struct buffer *buffer) {
    if (job->status != WF_OK) return;
    if (job->traits->shares_host_memory ||
        (int64_t)buffer->bytes > threshold(job->traits, MAX_BYTES_ZEROED_BY_KERNEL)) {
        job->status = buffer_zero(buffer);
        return;
    }
    struct kernel_variant variant = {.source = wk_zero,
                                     .entry = "zero",
                                     .threads =
                                         block_threads(job->traits, FAMILY_ELEMENTWISE, 256)};
    JOB_LAUNCH(job, job_kernel(job, &variant),
               ceil_div((int64_t)buffer->bytes / 4, variant.threads), ARRAY(buffer));
}

bool has_room_for(wf_device *device, double bytes) {
    return bytes * FREE_BYTES_PER_TEMPORARY_BYTE <=
           (double)wf_device_limit(device, WF_LIMIT_MEMORY_BYTES) -
               (double)wf_stats(device, WF_STAT_BYTES_IN_USE);
}

uint32_t block_threads(const struct device_traits *traits, enum kernel_family family,
                       uint32_t preferred) {
    bool needs_warps = family != FAMILY_ELEMENTWISE && family != FAMILY_SCATTER;
    if (works_alone(traits, family) && !needs_warps) return 1;
    uint32_t threads = traits->workgroup_size[family];
    if (!threads) threads = MIN(preferred, traits->useful_block_threads);
    while (threads > traits->max_block_threads) threads /= 2;
    return threads;
}

uint32_t warp_size(const struct device_traits *traits) {
    return traits->subgroup_size ? MIN(traits->subgroup_size, 32) : 32;
}

struct axis_extents axis_extents(const wf_shape *shape, int axis) {
    struct axis_extents extents = {1, shape->dims[axis], 1};
    for (int i = 0; i < axis; i++) extents.outer *= shape->dims[i];
    for (int i = axis + 1; i < shape->rank; i++) extents.inner *= shape->dims[i];
    return extents;
}
