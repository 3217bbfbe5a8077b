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
    const struct backend *backend;
    bool is_done;
    size_t count;
    struct wf_adapter adapters[MAX_ADAPTERS];
    char problem[ERROR_MESSAGE_BYTES];
};

static struct listing listings[MAX_BACKENDS];
static pthread_mutex_t listings_lock = PTHREAD_MUTEX_INITIALIZER;

// ---- Listing ----

int backend_find(const char *name) {
    char known[MAX_BACKENDS * 24] = "";
    for (int place = 0; backend_table[place]; place++) {
        if (name && strcmp(name, backend_table[place]->name) == 0) return place;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s",
                 !place                     ? ""
                 : backend_table[place + 1] ? ", "
                                            : " or ",
                 backend_table[place]->name);
    }
    error_record(WF_ERROR_VALUE, "the back end is %s, not '%s'", known, name ? name : "NULL");
    return -1;
}

static int backend_count(void) {
    int count = 0;
    while (backend_table[count]) count++;
    return count;
}

static wf_status list_adapters(struct listing *listing) {
    if (listing->backend->absence)
        return error_set(WF_ERROR_DEVICE, "%s", listing->backend->absence);
    TRY(process_check(listing->backend));
    TRY(listing->backend->list(listing->adapters, MAX_ADAPTERS, &listing->count));
    for (size_t i = 0; i < listing->count; i++) {
        struct wf_adapter *adapter = &listing->adapters[i];
        adapter->index = (int)i;
        snprintf(adapter->id, sizeof adapter->id, "%s:%d", listing->backend->name, adapter->index);
    }
    return WF_OK;
}

static const struct listing *listing_get(int which) {
    struct listing *listing = &listings[which];
    process_watch_forks(backend_table[which]);
    pthread_mutex_lock(&listings_lock);
    if (!listing->is_done) {
        listing->backend = backend_table[which];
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

// A GPU that a driver feigns on the CPU. It comes after all else.
static bool is_software(const struct wf_adapter *adapter) {
    return adapter->kind == ADAPTER_SOFTWARE;
}

static const struct wf_adapter *integrated_adapter(const struct listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        if (listing->adapters[i].kind == ADAPTER_INTEGRATED) return &listing->adapters[i];
    return NULL;
}

static wf_status choose_within(const struct listing *listing, const struct options *options,
                               const struct wf_adapter **adapter) {
    if (!listing->count)
        return error_set(WF_ERROR_DEVICE, "there is no %s device: %s", listing->backend->name,
                         listing->problem);
    if (options->has_index && options->index >= listing->count)
        return error_set(WF_ERROR_DEVICE, "there is no device %s:%" PRIu64 "; the last is %s",
                         listing->backend->name, options->index,
                         listing->adapters[listing->count - 1].id);
    size_t index = options->has_index ? options->index : 0;
    while (!options->has_index && index + 1 < listing->count &&
           listing->adapters[index].is_unusable)
        index++;
    *adapter = &listing->adapters[index];
    if (!options->has_index && options->prefers_low_power && integrated_adapter(listing))
        *adapter = integrated_adapter(listing);
    return WF_OK;
}

static wf_status no_device(void) {
    error_record(WF_ERROR_DEVICE, "there is no device");
    for (int which = backend_count() - 1; which >= 0; which--)
        error_record(WF_ERROR_DEVICE, "%s. %s: %s", error_message(), backend_table[which]->name,
                     listings[which].problem);
    return WF_ERROR_DEVICE;
}

wf_status adapter_choose(const struct options *options, const struct wf_adapter **adapter) {
    if (options->backend)
        return choose_within(listing_get(backend_find(options->backend)), options, adapter);
    // From the last, since starting the best back end's driver may wake the card that is to rest.
    for (int which = backend_count() - 1; options->prefers_low_power && which >= 0; which--)
        if ((*adapter = integrated_adapter(listing_get(which)))) return WF_OK;
    for (int takes_software = 0; takes_software <= 1; takes_software++) {
        for (int which = 0; backend_table[which]; which++) {
            const struct listing *listing = listing_get(which);
            if (listing->count && (takes_software || !is_software(&listing->adapters[0])))
                return choose_within(listing, options, adapter);
        }
    }
    return no_device();
}

// ---- Public ----

const wf_adapter *wf_adapter_at(size_t index) {
    for (int wants_software = 0; wants_software <= 1; wants_software++) {
        for (int which = 0; backend_table[which]; which++) {
            if (process_lost(backend_table[which])) continue;
            const struct listing *listing = listing_get(which);
            for (size_t i = 0; i < listing->count; i++)
                if (is_software(&listing->adapters[i]) == wants_software && index-- == 0)
                    return &listing->adapters[i];
        }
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

const char *wf_backend_name(size_t index) {
    return index < (size_t)backend_count() ? backend_table[index]->name : NULL;
}

const char *wf_backend_problem(const char *backend) {
    int which = backend_find(backend);
    if (which < 0) return "there is no such back end";
    if (process_lost(backend_table[which])) return "a GPU driver cannot be used after fork";
    const struct listing *listing = listing_get(which);
    return listing->count ? NULL : listing->problem;
}
