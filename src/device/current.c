// Which device a thread's new arrays go to.
#include "device/internal.h"

static pthread_mutex_t default_lock = PTHREAD_MUTEX_INITIALIZER;
// Threads borrow the default device without a lock, so one that is replaced stays open.
static _Atomic(wf_device *) process_device;
static wf_device *past_defaults;

static _Thread_local wf_device *thread_device;
static pthread_key_t thread_exit_key;

static void set_default_locked(wf_device *device) {
    wf_device *known = past_defaults;
    while (known && known != device) known = known->next_default;
    if (!known) {
        device_retain(device);
        device->next_default = past_defaults;
        past_defaults = device;
    }
    atomic_store(&process_device, device);
}

static wf_status open_default(wf_device **device) {
    wf_status status = WF_OK;
    pthread_mutex_lock(&default_lock);
    *device = atomic_load(&process_device);
    if (!*device && (status = device_open(NULL, device)) == WF_OK) {
        set_default_locked(*device);
        device_release(*device);
    }
    pthread_mutex_unlock(&default_lock);
    return status;
}

wf_status device_default(wf_device **device) {
    *device =
        thread_device ? thread_device : atomic_load_explicit(&process_device, memory_order_acquire);
    return *device ? WF_OK : open_default(device);
}

void wf_device_set_default(wf_device *device) {
    if (!device || process_lost(device->backend)) return;
    pthread_mutex_lock(&default_lock);
    set_default_locked(device);
    pthread_mutex_unlock(&default_lock);
}

static void drop_thread_device(void *device) {
    thread_device = NULL;
    device_release(device);
}

static void create_thread_exit_key(void) {
    pthread_key_create(&thread_exit_key, drop_thread_device);
}

void wf_device_use(wf_device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_thread_exit_key);
    wf_device *earlier = thread_device;
    thread_device = wf_device_retain(device);
    pthread_setspecific(thread_exit_key, device);
    device_release(earlier);
}
