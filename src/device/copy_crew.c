#include "device/copy_crew.h"

#include "base/memory.h"
#include "device/clock.h"
#include "device/threads.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 128 << 10,
    BYTES_PER_THREAD = 2 << 20,
    SPIN_MICROSECONDS = 1000, // the next copy is usually nearer than a sleeping thread's waking
    NAP_MICROSECONDS = 100,
};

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

void crew_start(struct copy_crew *crew, unsigned most_threads, uint64_t transfer_bytes) {
    crew->helper_count = 0;
    uint64_t threads =
        MIN(transfer_bytes / BYTES_PER_THREAD, MIN(most_threads, CREW_MAX_HELPERS + 1));
    if (threads < 2) return;
    unsigned processors = thread_processors();
    threads = MIN(threads, processors);
    atomic_init(&crew->unclaimed, 0);
    atomic_init(&crew->unfinished, 0);
    atomic_init(&crew->is_dismissed, false);
    while (crew->helper_count + 1 < threads &&
           thread_start(&crew->helpers[crew->helper_count], help, crew))
        crew->helper_count++;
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
