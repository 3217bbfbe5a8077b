// The kernel cache in memory: from a request, by its whole contents, to compiled variants.
#include "base/memory.h"
#include "device/clock.h"
#include "device/dump.h"
#include "device/internal.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_BLOCK_DEPTH = 64 // along z, on both back ends
};

static void variant_free(void *pointer) {
    struct variant *variant = pointer;
    if (variant) lang_output_free(&variant->output);
    mem_free(variant);
}

void kernel_free(void *pointer) {
    struct kernel *kernel = pointer;
    variant_free(kernel->plain);
    map_clear(&kernel->segmented, variant_free);
    if (kernel->module) lang_module_free(kernel->module);
    mem_free(kernel);
}

static wf_status check_limit(const struct kernel *kernel, uint64_t needed, wf_limit limit) {
    uint64_t most = kernel->device->limits[limit];
    if (needed <= most) return WF_OK;
    return error_set(WF_ERROR_LIMIT, "kernel %s needs %s=%" PRIu64 ", but the limit is %" PRIu64,
                     kernel->name, wf_limit_name(limit), needed, most);
}

static wf_status variant_build(struct kernel *kernel, const uint32_t *segment_counts,
                               struct variant *variant) {
    wf_device *device = kernel->device;
    struct lang_target target = device->target;
    struct lang_output *output = &variant->output;
    double start = clock_microseconds();
    target.segment_counts = segment_counts;
    TRY(lang_print(kernel->module, &target, output));
    TRY(check_limit(kernel, output->shared_bytes, WF_LIMIT_SHARED_BYTES));
    TRY(check_limit(kernel, output->argument_bytes, WF_LIMIT_ARGUMENT_BYTES));
    if (check_limit(kernel, output->binding_count, WF_LIMIT_BINDINGS) != WF_OK)
        return error_set(WF_ERROR_LIMIT,
                         "%s; an array takes one for each binding_bytes=%" PRIu64 " of its size",
                         error_message(), target.segment_bytes);
    // A user hears at once that a kernel is refused, and a trace shows each compile's own time.
    struct program_source source = {kernel->name,
                                    output,
                                    {kernel->block[0], kernel->block[1], kernel->block[2]},
                                    kernel->is_trusted && !device->trace};
    bool was_on_disk = false;
    TRY(device->backend->compile(device->queue, &source, &variant->program, &was_on_disk));
    text_free(&output->source);
    device->stats[WF_STAT_COMPILES]++;
    device->stats[WF_STAT_DISK_HITS] += was_on_disk;
    trace_host_work(device, "compile", kernel->name, start, 0);
    return WF_OK;
}

wf_status kernel_segmented_variant(struct kernel *kernel, const uint32_t *segment_counts,
                                   struct variant **variant) {
    size_t key_bytes = kernel->parameter_count * sizeof *segment_counts;
    if ((*variant = map_get(&kernel->segmented, segment_counts, key_bytes))) return WF_OK;
    if (!(*variant = mem_zeroed(1, sizeof **variant))) return WF_ERROR_MEMORY;
    wf_status status = variant_build(kernel, segment_counts, *variant);
    if (status == WF_OK) status = map_put(&kernel->segmented, segment_counts, key_bytes, *variant);
    if (status != WF_OK) variant_free(*variant);
    return status;
}

static wf_status kernel_build(struct kernel *kernel, const struct lang_request *request) {
    TRY(lang_compile(request, &kernel->module));
    kernel->is_trusted = request->trusted;
    kernel->name = lang_kernel_name(kernel->module);
    kernel->parameters = lang_parameters(kernel->module, &kernel->parameter_count);
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        kernel->block[axis] = MAX(request->block[axis], 1);
        threads = MIN(threads * kernel->block[axis], UINT32_MAX);
    }
    TRY(check_limit(kernel, threads, WF_LIMIT_BLOCK_THREADS));
    if (kernel->block[2] > MAX_BLOCK_DEPTH)
        return error_set(WF_ERROR_LIMIT, "kernel %s has %u threads along z, but the limit is %d",
                         kernel->name, kernel->block[2], MAX_BLOCK_DEPTH);
    if (kernel->parameter_count > MAX_PARAMETERS)
        return error_set(WF_ERROR_LIMIT, "kernel %s has %zu parameters, but the limit is %d",
                         kernel->name, kernel->parameter_count, MAX_PARAMETERS);
    TRY(dump_kernel(request, kernel->module, &kernel->device->target));
    if (!(kernel->plain = mem_zeroed(1, sizeof *kernel->plain))) return WF_ERROR_MEMORY;
    return variant_build(kernel, NULL, kernel->plain);
}

static void key_add_string(struct text *key, const char *string) {
    text_append_bytes(key, string ? "s" : "n", 1);
    if (string) text_append_bytes(key, string, strlen(string) + 1);
}

static wf_status write_key(struct text *key, const struct lang_request *request) {
    if (key->failed) text_free(key);
    text_truncate(key, 0);
    uint64_t numbers[] = {request->block[0],    request->block[1],
                          request->block[2],    (uint64_t)request->first_line,
                          request->trusted,     request->definition_count,
                          request->import_count};
    text_append_bytes(key, numbers, sizeof numbers);
    const char *address = request->source_is_static ? request->source : NULL;
    text_append_bytes(key, (const void *)&address, sizeof address);
    if (!address) key_add_string(key, request->source);
    key_add_string(key, request->file);
    key_add_string(key, request->entry);
    for (size_t i = 0; i < request->definition_count; i++) {
        key_add_string(key, request->definitions[i].name);
        key_add_string(key, request->definitions[i].value);
    }
    for (size_t i = 0; i < request->import_count; i++) {
        key_add_string(key, request->imports[i].alias);
        key_add_string(key, request->imports[i].source);
        key_add_string(key, request->imports[i].function);
    }
    return text_status(key);
}

static wf_status get_locked(wf_device *device, const struct lang_request *request,
                            struct kernel **result) {
    struct text *key = &device->kernel_key;
    TRY(write_key(key, request));
    if ((*result = map_get(&device->kernels, key->data, key->length))) {
        device->stats[WF_STAT_KERNEL_HITS]++;
        return WF_OK;
    }
    struct kernel *kernel = mem_zeroed(1, sizeof *kernel);
    if (!kernel) return WF_ERROR_MEMORY;
    kernel->device = device;
    wf_status status = kernel_build(kernel, request);
    if (status == WF_OK) status = map_put(&device->kernels, key->data, key->length, kernel);
    if (status == WF_OK)
        *result = kernel;
    else
        kernel_free(kernel);
    return status;
}

wf_status kernel_get(wf_device *device, const struct lang_request *request,
                     struct kernel **kernel) {
    TRY(device_enter(device));
    return device_leave(device, get_locked(device, request, kernel));
}

struct kernel *kernel_retain(struct kernel *kernel) {
    atomic_fetch_add_explicit(&kernel->references, 1, memory_order_relaxed);
    return kernel;
}

void kernel_release(struct kernel *kernel) {
    if (kernel) atomic_fetch_sub(&kernel->references, 1);
}
