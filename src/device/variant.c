// Compiling. A driver takes tens of milliseconds for each kernel, and a plan or a routine asks for
// all of its kernels before it launches any. So compiling waits for that launch, and then runs on
// many threads, without the device's lock.
#include "base/memory.h"
#include "device/clock.h"
#include "device/internal.h"
#include "device/threads.h"

#include <inttypes.h>

enum {
    MAX_COMPILING_THREADS = 8
};

// ---- Printing ----

static wf_status print(const struct kernel *kernel, const uint32_t *segment_counts,
                       struct lang_output *output) {
    struct lang_target target = kernel->device->target;
    target.segment_counts = segment_counts;
    TRY(lang_print(kernel->module, &target, output));
    TRY(kernel_check_limit(kernel, output->shared_bytes, WF_LIMIT_SHARED_BYTES));
    TRY(kernel_check_limit(kernel, output->argument_bytes, WF_LIMIT_ARGUMENT_BYTES));
    if (kernel_check_limit(kernel, output->binding_count, WF_LIMIT_BINDINGS) == WF_OK) return WF_OK;
    return error_set(WF_ERROR_LIMIT,
                     "%s; an array takes one for each binding_bytes=%" PRIu64 " of its size",
                     error_message(), target.segment_bytes);
}

void variant_free(void *pointer) {
    struct variant *variant = pointer;
    if (!variant) return;
    wf_device *device = variant->kernel->device;
    if (variant->program) leftover_free(device, device->backend->free_program, variant->program);
    lang_output_free(&variant->output);
    mem_free(variant);
}

wf_status variant_create(struct kernel *kernel, const uint32_t *segment_counts,
                         struct variant **result) {
    struct variant *variant = mem_zeroed(1, sizeof *variant);
    if (!variant) return WF_ERROR_MEMORY;
    variant->kernel = kernel;
    wf_status status = print(kernel, segment_counts, &variant->output);
    if (status == WF_OK)
        *result = variant;
    else
        variant_free(variant);
    return status;
}

wf_status variant_segmented(struct kernel *kernel, const uint32_t *segment_counts,
                            struct variant **variant) {
    size_t key_bytes = kernel->parameter_count * sizeof *segment_counts;
    if ((*variant = map_get(&kernel->segmented, segment_counts, key_bytes))) return WF_OK;
    TRY(variant_create(kernel, segment_counts, variant));
    wf_status status = map_put(&kernel->segmented, segment_counts, key_bytes, *variant);
    if (status != WF_OK) variant_free(*variant);
    kernel->device->stats[WF_STAT_COMPILES] += status == WF_OK;
    return status;
}

// ---- Putting off ----

void variant_postpone(struct variant *variant) {
    struct kernel_cache *cache = &variant->kernel->device->kernels;
    variant->asker = pthread_self();
    if (variant->is_waiting || variant->is_building) return;
    variant->is_waiting = true;
    variant->next_waiting = cache->waiting;
    cache->waiting = variant;
}

void variant_forget(struct variant *variant) {
    if (!variant->is_waiting) return;
    struct variant **link = &variant->kernel->device->kernels.waiting;
    while (*link != variant) link = &(*link)->next_waiting;
    *link = variant->next_waiting;
    variant->is_waiting = false;
}

// ---- Compiling ----

struct compilation {
    struct variant *variant;
    void *program;
    bool was_on_disk;
    wf_status status;
    pthread_t thread;
    bool has_thread;
};

static void *compile(void *argument) {
    struct compilation *job = argument;
    const struct kernel *kernel = job->variant->kernel;
    wf_device *device = kernel->device;
    struct program_source source = {kernel->name,
                                    &job->variant->output,
                                    {kernel->block[0], kernel->block[1], kernel->block[2]}};
    job->status =
        device->backend->compile(device->queue, &source, &job->program, &job->was_on_disk);
    return NULL;
}

static struct compilation claim(struct variant *variant) {
    variant_forget(variant);
    variant->is_building = true;
    kernel_retain(variant->kernel);
    return (struct compilation){.variant = variant};
}

static void settle(wf_device *device, const struct compilation *job, double start) {
    struct variant *variant = job->variant;
    variant->is_building = false;
    if (job->status == WF_OK) {
        variant->program = job->program;
        text_free(&variant->output.source);
        device->stats[WF_STAT_DISK_HITS] += job->was_on_disk;
        trace_host_work(device, "compile", variant->kernel->name, start, 0);
    }
    kernel_release(variant->kernel);
}

static void compile_together(wf_device *device, struct compilation *jobs, size_t count) {
    double start = clock_microseconds();
    kernels_begin_building(device);
    for (size_t i = 1; i < count; i++)
        jobs[i].has_thread = thread_start(&jobs[i].thread, compile, &jobs[i]);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].has_thread)
            pthread_join(jobs[i].thread, NULL);
        else
            compile(&jobs[i]);
    }
    // A second try on this thread gives a failure its message.
    for (size_t i = 0; i < count; i++)
        if (jobs[i].has_thread && jobs[i].status != WF_OK) compile(&jobs[i]);
    kernels_end_building(device);
    for (size_t i = 0; i < count; i++) settle(device, &jobs[i], start);
}

static size_t claim_own(wf_device *device, struct variant *wanted, struct compilation *jobs) {
    size_t count = 0, most = 0;
    if (!wanted->program && !wanted->is_building) jobs[count++] = claim(wanted);
    for (struct variant *next, *variant = device->kernels.waiting; variant; variant = next) {
        next = variant->next_waiting;
        if (!pthread_equal(variant->asker, pthread_self())) continue;
        if (!most) most = MIN(thread_processors(), MAX_COMPILING_THREADS);
        if (count == most) break;
        jobs[count++] = claim(variant);
    }
    return count;
}

// The others come now too, so that any failure comes before the launches start.
wf_status variant_prepare(struct variant *variant) {
    wf_device *device = variant->kernel->device;
    for (;;) {
        struct compilation jobs[MAX_COMPILING_THREADS];
        size_t count = claim_own(device, variant, jobs);
        if (count == 0 && variant->program) return WF_OK;
        if (count == 0)
            pthread_cond_wait(&device->kernels.built, &device->lock);
        else
            compile_together(device, jobs, count);
        for (size_t i = 0; i < count; i++) TRY(jobs[i].status);
        TRY(queue_check(device));
    }
}
