// The kernel cache in memory: from a request, by its whole contents, to a kernel. It drops those
// that nothing keeps and no one has asked for in a while.
#include "base/memory.h"
#include "device/dump.h"
#include "device/internal.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_BLOCK_DEPTH = 64, // along z, on every back end
    LOANS = 256,
    // In kernels made: how often the cache is swept, and how long an unwanted kernel stays.
    GENERATION = 256,
};

// The kernels that a thread was last lent. A later thread with the same id takes its place.
struct borrower {
    pthread_t thread;
    size_t next_loan;
    struct kernel *loans[LOANS];
    struct borrower *next;
};

wf_status kernel_check_limit(const struct kernel *kernel, uint64_t needed, wf_limit limit) {
    uint64_t most = kernel->device->limits[limit];
    if (needed <= most) return WF_OK;
    return error_set(WF_ERROR_LIMIT, "kernel %s needs %s=%" PRIu64 ", but the limit is %" PRIu64,
                     kernel->name, wf_limit_name(limit), needed, most);
}

void kernels_begin_building(wf_device *device) {
    device->kernels.building++;
    device_unlock(device);
}

void kernels_end_building(wf_device *device) {
    device_lock(device);
    device->kernels.building--;
    pthread_cond_broadcast(&device->kernels.built);
}

// ---- Parsing ----

static wf_status parse(struct kernel *kernel, const struct lang_request *request,
                       struct variant **plain) {
    TRY(lang_compile(request, &kernel->module));
    kernel->is_trusted = request->trusted;
    kernel->name = lang_kernel_name(kernel->module);
    kernel->parameters = lang_parameters(kernel->module, &kernel->parameter_count);
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        kernel->block[axis] = MAX(request->block[axis], 1);
        threads = MIN(threads * kernel->block[axis], UINT32_MAX);
    }
    TRY(kernel_check_limit(kernel, threads, WF_LIMIT_BLOCK_THREADS));
    if (kernel->block[2] > MAX_BLOCK_DEPTH)
        return error_set(WF_ERROR_LIMIT, "kernel %s has %u threads along z, but the limit is %d",
                         kernel->name, kernel->block[2], MAX_BLOCK_DEPTH);
    if (kernel->parameter_count > MAX_PARAMETERS)
        return error_set(WF_ERROR_LIMIT, "kernel %s has %zu parameters, but the limit is %d",
                         kernel->name, kernel->parameter_count, MAX_PARAMETERS);
    TRY(dump_kernel(request, kernel->module, &kernel->device->target));
    return variant_create(kernel, NULL, plain);
}

// One thread parses while any others wait. If it fails, each of those tries for its own message.
static wf_status make_ready(struct kernel *kernel, const struct lang_request *request) {
    wf_device *device = kernel->device;
    while (kernel->is_parsing) pthread_cond_wait(&device->kernels.built, &device->lock);
    if (kernel->plain) {
        device->stats[WF_STAT_KERNEL_HITS]++;
    } else {
        struct variant *plain = NULL;
        kernel->is_parsing = true;
        kernels_begin_building(device);
        if (kernel->module) lang_module_free(kernel->module);
        kernel->module = NULL;
        wf_status status = parse(kernel, request, &plain);
        kernels_end_building(device);
        kernel->is_parsing = false;
        TRY(status);
        kernel->plain = plain;
        device->stats[WF_STAT_COMPILES]++;
    }
    if (kernel->plain->program) return WF_OK;
    // A user hears at once that a kernel is refused, and a trace shows each compile's own time.
    if (!kernel->is_trusted || device->trace) return variant_prepare(kernel->plain);
    variant_postpone(kernel->plain);
    return WF_OK;
}

// ---- Dropping ----

static void dispose(wf_device *device, struct leftover *leftover) {
    (void)device;
    struct kernel *kernel = LEFTOVER_OWNER(struct kernel, leftover);
    variant_free(kernel->plain);
    map_clear(&kernel->segmented, variant_free);
    if (kernel->module) lang_module_free(kernel->module);
    mem_free(kernel);
}

static void drop(void *pointer) {
    struct kernel *kernel = pointer;
    if (kernel->plain) variant_forget(kernel->plain);
    leftover_add(kernel->device, &kernel->leftover);
}

static bool is_wanted(void *pointer) {
    struct kernel *kernel = pointer;
    uint64_t now = kernel->device->kernels.made;
    if (kernel->references) kernel->last_wanted = now;
    return now - kernel->last_wanted <= GENERATION;
}

void kernels_close(wf_device *device) {
    struct kernel_cache *cache = &device->kernels;
    map_clear(&cache->by_request, drop);
    text_free(&cache->key);
    for (struct borrower *borrower; (borrower = cache->borrowers);) {
        cache->borrowers = borrower->next;
        mem_free(borrower);
    }
}

// ---- Finding ----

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
        // Imports often share one long source.
        if (i > 0 && request->imports[i].source == request->imports[i - 1].source)
            text_append_bytes(key, "r", 1);
        else
            key_add_string(key, request->imports[i].source);
        key_add_string(key, request->imports[i].function);
    }
    return text_status(key);
}

static struct borrower *this_borrower(struct kernel_cache *cache) {
    pthread_t self = pthread_self();
    struct borrower *borrower = cache->borrowers;
    while (borrower && !pthread_equal(borrower->thread, self)) borrower = borrower->next;
    if (borrower || !(borrower = mem_zeroed(1, sizeof *borrower))) return borrower;
    borrower->thread = self;
    borrower->next = cache->borrowers;
    return cache->borrowers = borrower;
}

static wf_status add_blank(wf_device *device, struct kernel **result) {
    struct kernel_cache *cache = &device->kernels;
    if (++cache->made % GENERATION == 0) TRY(map_filter(&cache->by_request, is_wanted, drop));
    struct kernel *kernel = *result = mem_zeroed(1, sizeof *kernel);
    if (!kernel) return WF_ERROR_MEMORY;
    kernel->device = device;
    kernel->leftover.dispose = dispose;
    wf_status status = map_put(&cache->by_request, cache->key.data, cache->key.length, kernel);
    if (status != WF_OK) mem_free(kernel);
    return status;
}

static wf_status get_locked(wf_device *device, const struct lang_request *request,
                            struct kernel **result) {
    struct kernel_cache *cache = &device->kernels;
    struct borrower *borrower = this_borrower(cache);
    if (!borrower) return WF_ERROR_MEMORY;
    TRY(write_key(&cache->key, request));
    struct kernel *kernel = map_get(&cache->by_request, cache->key.data, cache->key.length);
    if (!kernel) TRY(add_blank(device, &kernel));
    kernel->last_wanted = cache->made;
    struct kernel **loan = &borrower->loans[borrower->next_loan++ % LOANS];
    if (*loan != kernel) {
        kernel_release(*loan);
        *loan = kernel_retain(kernel);
    }
    TRY(make_ready(kernel, request));
    *result = kernel;
    return WF_OK;
}

wf_status kernel_get(wf_device *device, const struct lang_request *request,
                     struct kernel **kernel) {
    TRY(device_enter(device));
    return device_leave(device, get_locked(device, request, kernel));
}

const struct lang_module *kernel_module(const struct kernel *kernel) {
    return kernel->module;
}

struct kernel *kernel_retain(struct kernel *kernel) {
    atomic_fetch_add_explicit(&kernel->references, 1, memory_order_relaxed);
    return kernel;
}

void kernel_release(struct kernel *kernel) {
    if (kernel) atomic_fetch_sub(&kernel->references, 1);
}
