#include "graph/lock.h"

#include "device/device.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cleared = PTHREAD_COND_INITIALIZER;
// A thread-local count would cost a call into the dynamic linker at each use.
static _Atomic(pthread_t) owner;
static unsigned depth;
static unsigned waiting, paused;
static bool is_forked;

void *graph_holder;

static bool holds_lock(pthread_t thread) {
    return pthread_equal(atomic_load_explicit(&owner, memory_order_relaxed), thread);
}

void graph_lock(void) {
    pthread_t self = pthread_self();
    if (!holds_lock(self)) {
        pthread_mutex_lock(&lock);
        atomic_store_explicit(&owner, self, memory_order_relaxed);
    }
    depth++;
}

void graph_unlock(void) {
    if (--depth > 0) return;
    atomic_store_explicit(&owner, (pthread_t){0}, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
}

static struct graph_pause step_aside(void) {
    struct graph_pause pause = {depth, graph_holder};
    depth = 0;
    atomic_store_explicit(&owner, (pthread_t){0}, memory_order_relaxed);
    return pause;
}

static void step_back(struct graph_pause pause) {
    atomic_store_explicit(&owner, pthread_self(), memory_order_relaxed);
    depth = pause.depth;
    graph_holder = pause.holder;
}

struct graph_pause graph_pause(void) {
    struct graph_pause pause = step_aside();
    paused++;
    pthread_mutex_unlock(&lock);
    return pause;
}

void graph_resume(struct graph_pause pause) {
    pthread_mutex_lock(&lock);
    paused--;
    step_back(pause);
}

void graph_await(const bool *flag) {
    while (*flag && !is_forked) {
        struct graph_pause pause = step_aside();
        waiting++;
        pthread_cond_wait(&cleared, &lock);
        waiting--;
        step_back(pause);
    }
}

void graph_clear(bool *flag) {
    *flag = false;
    if (waiting && !is_forked) pthread_cond_broadcast(&cleared);
}

// The other threads do not exist in the child. If one was inside a call, the child's own calls
// must fail, and not wait for it.
static void reset_in_child(void) {
    is_forked |= paused || waiting || !holds_lock((pthread_t){0});
    if (is_forked) device_lose_all();
    if (holds_lock(pthread_self())) return;
    pthread_mutex_init(&lock, NULL);
    step_aside();
}

__attribute__((constructor)) static void watch_for_fork(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}
