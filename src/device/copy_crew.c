#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for sched_getaffinity
#endif

#include "device/copy_crew.h"

#include "base/memory.h"
#include "device/clock.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 128 << 10,
    BYTES_PER_THREAD = 2 << 20,
    SPIN_MICROSECONDS = 1000, // the next copy is usually nearer than a sleeping thread's waking
    NAP_MICROSECONDS = 100,
};

unsigned crew_processors(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return (unsigned)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)MAX(online, 1);
}

static bool copy_one_piece(struct copy_crew *crew) {
    long left = atomic_load(&crew->unclaimed);
    while (left > 0 && !atomic_compare_exchange_weak(&crew->unclaimed, &left, left - 1)) {
    }
    if (left <= 0) return false;
    size_t offset = (size_t)(left - 1) * PIECE_BYTES;
    memcpy(crew->target + offset, crew->source + offset, MIN(crew->bytes - offset, PIECE_BYTES));
    atomic_fetch_sub(&crew->unfinished, 1);
    return true;
}

static void *help(void *argument) {
    struct copy_crew *crew = argument;
    double last_work = clock_microseconds();
    while (!atomic_load(&crew->is_dismissed)) {
        if (copy_one_piece(crew))
            last_work = clock_microseconds();
        else if (clock_microseconds() - last_work < SPIN_MICROSECONDS)
            sched_yield();
        else
            usleep(NAP_MICROSECONDS);
    }
    return NULL;
}

void crew_start(struct copy_crew *crew, uint64_t transfer_bytes) {
    crew->helper_count = 0;
    uint64_t threads = MIN(transfer_bytes / BYTES_PER_THREAD, CREW_MAX_HELPERS + 1);
    if (threads < 2) return;
    unsigned processors = crew_processors();
    threads = MIN(threads, processors);
    atomic_init(&crew->unclaimed, 0);
    atomic_init(&crew->unfinished, 0);
    atomic_init(&crew->is_dismissed, false);
    // The program's signals are not for these threads.
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    while (crew->helper_count + 1 < threads &&
           pthread_create(&crew->helpers[crew->helper_count], NULL, help, crew) == 0)
        crew->helper_count++;
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

void crew_copy(struct copy_crew *crew, void *target, const void *source, size_t bytes) {
    if (!crew->helper_count) {
        memcpy(target, source, bytes);
        return;
    }
    long pieces = (long)((bytes + PIECE_BYTES - 1) / PIECE_BYTES);
    crew->target = target;
    crew->source = source;
    crew->bytes = bytes;
    atomic_store(&crew->unfinished, pieces);
    atomic_store(&crew->unclaimed, pieces);
    while (copy_one_piece(crew)) {
    }
    while (atomic_load(&crew->unfinished) > 0) sched_yield();
}

void crew_dismiss(struct copy_crew *crew) {
    if (crew->helper_count) atomic_store(&crew->is_dismissed, true);
    while (crew->helper_count) pthread_join(crew->helpers[--crew->helper_count], NULL);
}
