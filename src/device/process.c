// What fork and exit mean for devices.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for syscall
#endif

#include "device/internal.h"

#include <stdlib.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <sys/syscall.h>
#endif

enum {
    EXIT_PATIENCE_MILLISECONDS = 1000
};

static bool is_forked;
static atomic_bool is_exiting;
static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static wf_device *open_devices;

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

// ---- exit ----

// A signal handler may call exit in the middle of a call of Weft's, which then never ends.
static bool lock_between_calls(wf_device *device) {
    bool is_locked = false;
    device->contenders++;
    for (int tries = 0; tries < EXIT_PATIENCE_MILLISECONDS && !is_locked; tries++) {
        if (tries) usleep(1000);
        if (pthread_mutex_trylock(&device->lock) != 0) continue;
        is_locked = !device->kernels.building;
        if (!is_locked) device_unlock(device);
    }
    device->contenders--;
    return is_locked;
}

static void come_to_rest(wf_device *device) {
    if (!(device->backend->needs_idle_exit || device->trace) || !lock_between_calls(device)) return;
    if (queue_finish(device, UNTIL_DONE) == WF_OK) (void)trace_flush(device);
    device_unlock(device);
}

static void before_exit(void) {
    if (is_forked) return;
    is_exiting = true;
    pthread_mutex_lock(&devices_lock);
    for (wf_device *device = open_devices; device; device = device->next_open) come_to_rest(device);
    pthread_mutex_unlock(&devices_lock);
}

#ifdef __GLIBC__
// NOLINTNEXTLINE: the C++ ABI's name
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

static void before_main_thread_ends(void *unused) {
    (void)unused;
    before_exit();
}
#endif

// A driver's thread builds static objects while it compiles, and exit destroys those before it
// reaches an older atexit handler. Only the exiting thread's own destructors come sooner.
__attribute__((constructor)) static void watch_main_thread(void) {
#ifdef __GLIBC__
    static bool is_watched;
    if (syscall(SYS_gettid) != getpid() || is_watched) return;
    is_watched = true;
    __cxa_thread_atexit_impl(before_main_thread_ends, NULL, &is_watched);
#endif
}

static void install_exit_handler(void) {
    (void)atexit(before_exit);
}

void process_add_device(wf_device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_exit_handler);
    watch_main_thread();
    pthread_mutex_lock(&devices_lock);
    device->next_open = open_devices;
    open_devices = device;
    pthread_mutex_unlock(&devices_lock);
}

void process_remove_device(wf_device *device) {
    pthread_mutex_lock(&devices_lock);
    wf_device **link = &open_devices;
    while (*link && *link != device) link = &(*link)->next_open;
    if (*link) *link = device->next_open;
    pthread_mutex_unlock(&devices_lock);
}

bool process_is_exiting(void) {
    return atomic_load_explicit(&is_exiting, memory_order_relaxed);
}
