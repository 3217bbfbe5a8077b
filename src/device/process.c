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

static atomic_bool has_driver;
static bool lost_drivers, lost_all;
static atomic_bool is_exiting;
static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static wf_device *open_devices;

// ---- fork ----

// A device that the child can use is idle and locked while the process is copied.
static void before_fork(void) {
    pthread_mutex_lock(&devices_lock);
    for (wf_device *device = open_devices; device; device = device->next_open) {
        if (!device->backend->resume_in_child) continue;
        device_lock(device);
        while (device->kernels.building || !queue_is_idle(device)) {
            if (device->kernels.building)
                pthread_cond_wait(&device->kernels.built, &device->lock);
            else if (queue_finish(device, UNTIL_DONE) != WF_OK)
                break;
        }
    }
}

static void after_fork(void) {
    for (wf_device *device = open_devices; device; device = device->next_open)
        if (device->backend->resume_in_child) device_unlock(device);
    pthread_mutex_unlock(&devices_lock);
}

static void start_child(void) {
    lost_drivers = has_driver;
    for (wf_device *device = open_devices; device; device = device->next_open) {
        if (!device->backend->resume_in_child) continue;
        device->backend->resume_in_child(device->queue);
        device->contenders = 0;
        pthread_cond_init(&device->kernels.built, NULL);
        trace_abandon(device);
    }
    after_fork();
}

static void install_fork_handlers(void) {
    pthread_atfork(before_fork, after_fork, start_child);
}

void process_watch_forks(const struct backend *loading) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_fork_handlers);
    if (!loading->resume_in_child) has_driver = true;
}

void device_lose_all(void) {
    lost_all = true;
}

bool process_lost(const struct backend *backend) {
    return lost_all || (lost_drivers && !backend->resume_in_child);
}

wf_status process_check(const struct backend *backend) {
    if (!process_lost(backend)) return WF_OK;
    if (backend->resume_in_child)
        return error_set(WF_ERROR_DEVICE, "another thread was using Weft at the time of the fork");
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
    is_exiting = true;
    pthread_mutex_lock(&devices_lock);
    for (wf_device *device = open_devices; device; device = device->next_open)
        if (!process_lost(device->backend)) come_to_rest(device);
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
