// Finds each back end's adapters, once in a process, and picks one by the options.
#include "base/memory.h"
#include "device/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_ADAPTERS = 32
};

struct listing {
    const char *name;
    const struct backend *backend; // NULL if the build left it out
    bool is_done;
    size_t count;
    struct wf_adapter adapters[MAX_ADAPTERS];
    char problem[ERROR_MESSAGE_BYTES];
};

enum {
    LISTING_CUDA,
    LISTING_WEBGPU,
    LISTING_COUNT,
};

static struct listing listings[LISTING_COUNT];
static pthread_mutex_t listings_lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_forked;

// ---- fork ----

static void note_fork(void) {
    is_forked = true;
}

static void install_fork_handler(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

void process_watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_fork_handler);
}

bool process_is_forked(void) {
    return is_forked;
}

wf_status process_check(void) {
    if (!is_forked) return WF_OK;
    return error_set(WF_ERROR_DEVICE,
                     "a GPU driver cannot be used after fork: fork before Weft's first use, or "
                     "start the child with exec (in Python, the 'spawn' start method)");
}

// ---- Listing ----

static wf_status list_adapters(struct listing *listing) {
    if (!listing->backend)
        return error_set(WF_ERROR_DEVICE, "Weft was built without the CUDA headers");
    TRY(listing->backend->list(listing->adapters, MAX_ADAPTERS, &listing->count));
    for (size_t i = 0; i < listing->count; i++) {
        struct wf_adapter *adapter = &listing->adapters[i];
        adapter->index = (int)i;
        snprintf(adapter->id, sizeof adapter->id, "%s:%d", listing->name, adapter->index);
    }
    return WF_OK;
}

static const struct listing *listing_get(int which) {
    struct listing *listing = &listings[which];
    process_watch_forks();
    pthread_mutex_lock(&listings_lock);
    if (!listing->is_done) {
        listing->name = which == LISTING_CUDA ? "cuda" : "webgpu";
        if (which == LISTING_WEBGPU) listing->backend = &webgpu_backend;
#ifdef WEFT_WITH_CUDA
        if (which == LISTING_CUDA) listing->backend = &cuda_backend;
#endif
        // A missing back end is no failure of the caller's, so the thread keeps its error.
        wf_status earlier_code = error_code();
        char earlier[ERROR_MESSAGE_BYTES];
        snprintf(earlier, sizeof earlier, "%s", error_message());
        wf_status status = list_adapters(listing);
        if (status != WF_OK) {
            listing->count = 0;
            snprintf(listing->problem, sizeof listing->problem, "%s", error_message());
            error_record(earlier_code, "%s", earlier);
        }
        listing->is_done = status != WF_ERROR_MEMORY;
    }
    pthread_mutex_unlock(&listings_lock);
    return listing;
}

static const struct listing *listing_named(const char *name) {
    if (strcmp(name, "cuda") == 0) return listing_get(LISTING_CUDA);
    return strcmp(name, "webgpu") == 0 ? listing_get(LISTING_WEBGPU) : NULL;
}

static const struct wf_adapter *integrated_adapter(const struct listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        if (listing->adapters[i].kind == ADAPTER_INTEGRATED) return &listing->adapters[i];
    return NULL;
}

static wf_status choose_within(const struct listing *listing, const struct options *options,
                               const struct wf_adapter **adapter) {
    if (!listing->count)
        return error_set(WF_ERROR_DEVICE, "there is no %s device: %s", listing->name,
                         listing->problem);
    if (options->has_index && options->index >= listing->count)
        return error_set(WF_ERROR_DEVICE, "there is no device %s:%" PRIu64 "; the last is %s",
                         listing->name, options->index, listing->adapters[listing->count - 1].id);
    *adapter = &listing->adapters[options->has_index ? options->index : 0];
    if (!options->has_index && options->prefers_low_power && integrated_adapter(listing))
        *adapter = integrated_adapter(listing);
    return WF_OK;
}

wf_status adapter_choose(const struct options *options, const struct wf_adapter **adapter) {
    TRY(process_check());
    if (options->backend) return choose_within(listing_named(options->backend), options, adapter);
    if (options->prefers_low_power && (*adapter = integrated_adapter(listing_get(LISTING_WEBGPU))))
        return WF_OK;
    for (int which = 0; which < LISTING_COUNT; which++)
        if (listing_get(which)->count) return choose_within(listing_get(which), options, adapter);
    return error_set(WF_ERROR_DEVICE, "there is no device. WebGPU: %s. CUDA: %s",
                     listings[LISTING_WEBGPU].problem, listings[LISTING_CUDA].problem);
}

// ---- Public ----

const wf_adapter *wf_adapter_at(size_t index) {
    for (int which = 0; which < LISTING_COUNT && !is_forked; which++) {
        const struct listing *listing = listing_get(which);
        if (index < listing->count) return &listing->adapters[index];
        index -= listing->count;
    }
    return NULL;
}

const char *wf_adapter_id(const wf_adapter *adapter) {
    return adapter ? adapter->id : "none";
}

const char *wf_adapter_name(const wf_adapter *adapter) {
    return adapter ? adapter->name : "no device";
}

const char *wf_adapter_driver(const wf_adapter *adapter) {
    return adapter ? adapter->driver : "no driver";
}

uint64_t wf_adapter_limit(const wf_adapter *adapter, wf_limit limit) {
    return adapter && (unsigned)limit < LIMIT_COUNT ? adapter->limits[limit] : 0;
}

const char *wf_backend_problem(const char *backend) {
    if (is_forked) return "a GPU driver cannot be used after fork";
    const struct listing *listing = backend ? listing_named(backend) : NULL;
    if (!listing) return "the back ends are cuda and webgpu";
    return listing->count ? NULL : listing->problem;
}
