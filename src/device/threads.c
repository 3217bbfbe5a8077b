#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for sched_getaffinity
#endif

#include "device/threads.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    bool has_started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return has_started;
}

unsigned thread_processors(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return (unsigned)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (unsigned)online : 1;
}
