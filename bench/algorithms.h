// What bench_algorithms and bench_matmul share. Their arguments pick cases by a part of the name.
#ifndef WEFT_BENCH_ALGORITHMS_H
#define WEFT_BENCH_ALGORITHMS_H

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline void require(wf_status status) {
    if (status == WF_OK) return;
    (void)fprintf(stderr, "%s\n", wf_last_error());
    exit(1);
}

static inline double number_in(wf_array x) {
    double value = 0;
    require(wf_item(x, &value));
    return value;
}

static inline wf_array stored(wf_array x) {
    require(wf_eval(x));
    return x;
}

static inline wf_array uniform(uint64_t seed, wf_shape shape) {
    return wf_add(wf_random_uniform(wf_key_of(seed, 0), WF_FLOAT32, shape), 0.5);
}

static inline double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

// The wall time of a batch of calls and one wait, divided by the calls. After a first call that
// compiles, a second sizes the batches to about 5 ms, and the best of three counts.
static inline double time_calls(void (*call)(void *), void (*wait)(void), void *user) {
    double best = INFINITY;
    for (int round = 0, calls = 1; round < 5; round++) {
        double start = microseconds();
        for (int i = 0; i < calls; i++) call(user);
        wait();
        double each = (microseconds() - start) / calls;
        if (round > 1) best = fmin(best, each);
        if (round > 0) calls = (int)fmax(2, 5000 / each);
    }
    return best;
}

static inline void wait_for_weft(void) {
    require(wf_sync());
}

static inline void run_chosen(int argc, char **argv, void (*run_matching)(const char *)) {
    wf_device *device;
    require(wf_device_current(&device));
    const wf_adapter *adapter = wf_device_adapter(device);
    printf("%s, %s\n", wf_adapter_id(adapter), wf_adapter_name(adapter));
    if (argc < 2) run_matching("");
    for (int i = 1; i < argc; i++) {
        run_matching(argv[i]);
        (void)fflush(stdout);
    }
}

#endif
