// What the host spends: on recording an operation, on replaying a plan, and on making a new one.
#include <time.h>
#include <weft.h>

enum {
    OPERATIONS = 20,
    LENGTH = 1024,
};

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static wf_array chain(wf_array x) {
    wf_array y = x;
    for (int i = 0; i < OPERATIONS / 2; i++) y = wf_add(wf_mul(y, 0.5), x);
    return y;
}

static wf_status record(wf_array x, int round) {
    (void)round;
    return wf_check(chain(x));
}

static wf_status replay(wf_array x, int round) {
    (void)round;
    return wf_eval(chain(x));
}

// A new length makes a new plan, whose kernel is already compiled.
static wf_status replan(wf_array x, int round) {
    return wf_eval(chain(wf_slice(x, ":%d", 4 * round + LENGTH)));
}

// The seconds of one round, in the best of several batches; negative on failure.
static double time_rounds(wf_status (*step)(wf_array, int), wf_array x, int rounds) {
    double best = 1e9;
    for (int batch = 0; batch < 5; batch++) {
        double start = seconds();
        for (int round = 0; round < rounds; round++) {
            wf_scope scope = wf_scope_begin();
            wf_status status = step(x, batch * rounds + round);
            wf_scope_end(scope);
            if (status != WF_OK) return -1;
        }
        if (wf_sync() != WF_OK) return -1;
        double each = (seconds() - start) / rounds;
        best = each < best ? each : best;
    }
    return best;
}

int main(void) {
    wf_array x = wf_arange(0, LENGTH, 1, WF_FLOAT32), large = wf_arange(0, 1 << 20, 1, WF_FLOAT32);
    double times[] = {wf_eval(x, large) == WF_OK ? time_rounds(record, x, 10000) : -1,
                      time_rounds(replay, x, 2000), time_rounds(replan, large, 500)};
    if (times[0] < 0 || times[1] < 0 || times[2] < 0) {
        fprintf(stderr, "%s\n", wf_last_error());
        return 1;
    }
    printf("%s\n", wf_adapter_name(wf_device_adapter(NULL)));
    printf("record and release an operation: %.0f ns\n", times[0] / OPERATIONS * 1e9);
    printf("record, replay and run %d operations: %.2f us\n", OPERATIONS, times[1] * 1e6);
    printf("record, plan and run them at a new length: %.1f us\n", times[2] * 1e6);
    return 0;
}
