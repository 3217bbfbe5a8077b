// What bench/run.py calls: the timed loop is here, so Weft is measured as a C program uses it.
#include "programs.h"

#include <time.h>

enum {
    MAX_RESULTS = 4
};

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Records the program, and returns how many results it has.
WF_API size_t workload_record(const char *name, const wf_array *inputs, wf_array *results) {
    program *run = find_program(name);
    if (!run) return 0;
    wf_scope scope = wf_scope_begin();
    size_t count = run(inputs, results);
    for (size_t i = 0; i < count; i++) wf_keep(results[i]);
    wf_scope_end(scope);
    return count;
}

// The wall time of `calls` calls, each evaluated, and one wait. Negative on failure.
WF_API double workload_time(const char *name, const wf_array *inputs, int calls) {
    program *run = find_program(name);
    wf_status status = wf_sync();
    double start = seconds();
    for (int call = 0; run && call < calls && status == WF_OK; call++) {
        wf_array results[MAX_RESULTS];
        wf_scope scope = wf_scope_begin();
        status = wf_eval_all(wf_list_of(results, run(inputs, results)));
        wf_scope_end(scope);
    }
    if (status == WF_OK) status = wf_sync();
    return run && status == WF_OK ? seconds() - start : -1;
}
