// memcpy on several threads, for the length of one large transfer. One thread alone fills staging
// memory far more slowly than the bus drains it.
#ifndef WEFT_DEVICE_COPY_CREW_H
#define WEFT_DEVICE_COPY_CREW_H

#include <pthread.h>
#include <stdatomic.h>
#include <weft/types.h>

enum {
    CREW_MAX_HELPERS = 11
};

struct copy_crew {
    pthread_t helpers[CREW_MAX_HELPERS];
    size_t helper_count;
    char *target;
    const char *source;
    size_t bytes;
    atomic_long unclaimed; // pieces of the current copy
    atomic_long unfinished;
    atomic_bool is_dismissed;
};

// Starts as many helpers as a transfer of this size repays: perhaps none. It cannot fail.
void crew_start(struct copy_crew *crew, unsigned most_threads, uint64_t transfer_bytes);
void crew_copy(struct copy_crew *crew, void *target, const void *source, size_t bytes);
void crew_dismiss(struct copy_crew *crew);

#endif
