#ifndef WEFT_DEVICE_CLOCK_H
#define WEFT_DEVICE_CLOCK_H

#include <time.h>

static inline double clock_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

#endif
