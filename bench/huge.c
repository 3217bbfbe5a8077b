// Five operations on a huge float32 array, checked, and timed against the same on a smaller one.
//
//     bench_huge [HUGE_MIB [SMALL_MIB]]     20 GiB and 1 GiB by default; takes twice HUGE_MIB
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <weft.h>

enum {
    COLUMNS = 16384,
    PERIOD = 7,
    PEAK = 100,
    PEAK_FROM_END = 12345,
    SAMPLES = 16,
};

// Element i is i mod 7, but for one peak near the end.
static double value_at(int64_t i, int64_t count) {
    return i == count - PEAK_FROM_END ? PEAK : (double)(i % PERIOD);
}

static double sum_through(int64_t i, int64_t count) {
    int64_t rest = i % PERIOD, peak = count - PEAK_FROM_END;
    int64_t sum = i / PERIOD * (PERIOD * (PERIOD - 1) / 2) + rest * (rest + 1) / 2;
    return (double)(sum + (i >= peak ? PEAK - peak % PERIOD : 0));
}

static wf_array run_elementwise(wf_array x) {
    return wf_add(wf_mul(x, 2), 1);
}

static double expect_elementwise(int64_t i, int64_t count) {
    return value_at(i, count) * 2 + 1;
}

static wf_array run_sum(wf_array x) {
    return wf_sum(x, WF_ALL);
}

static double expect_sum(int64_t i, int64_t count) {
    return sum_through(i + count - 1, count);
}

static wf_array run_argmax(wf_array x) {
    return wf_argmax(x, WF_ALL);
}

static double expect_argmax(int64_t i, int64_t count) {
    return (double)(i + count - PEAK_FROM_END);
}

static wf_array run_transpose(wf_array x) {
    return wf_flatten(wf_transpose(wf_reshape(x, WF_SHAPE(-1, COLUMNS))));
}

static double expect_transpose(int64_t i, int64_t count) {
    int64_t rows = count / COLUMNS;
    return value_at(i % rows * COLUMNS + i / rows, count);
}

static wf_array run_cumsum(wf_array x) {
    return wf_cumsum(x, 0);
}

static const struct operation {
    const char *name;
    wf_array (*run)(wf_array x);
    double (*expect)(int64_t i, int64_t count);
    double tolerance;
    int passes; // over the array's bytes
} operations[] = {
    {"elementwise", run_elementwise, expect_elementwise, 0, 2},
    {"sum", run_sum, expect_sum, 2e-6, 1},
    {"argmax", run_argmax, expect_argmax, 0, 1},
    {"transpose", run_transpose, expect_transpose, 0, 2},
    {"cumsum", run_cumsum, sum_through, 2e-6, 2},
};

enum {
    OPERATIONS = sizeof operations / sizeof *operations
};

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static wf_status check(const struct operation *operation, wf_array x) {
    wf_scope scope = wf_scope_begin();
    wf_array result = wf_flatten(operation->run(x));
    wf_status status = wf_eval(result);
    for (int sample = 0; sample <= SAMPLES && status == WF_OK; sample++) {
        int64_t i = (wf_size(result) - 1) * sample / SAMPLES;
        double found = 0, expected = operation->expect(i, wf_size(x));
        status = wf_item(wf_index(result, WF_SUBSCRIPTS(wf_at(i))), &found);
        if (status == WF_OK && !(fabs(found - expected) <= operation->tolerance * expected))
            status = wf_fail(WF_ERROR_VALUE, "element %lld is %.0f, not %.0f", (long long)i, found,
                             expected);
    }
    wf_scope_end(scope);
    return status;
}

// In GB/s; NAN after a failure.
static double measure(const struct operation *operation, wf_array x, int repeats) {
    wf_status status = check(operation, x);
    double start = 0;
    for (int i = -1; i < repeats && status == WF_OK; i++) { // the first round makes the plan
        if (i == 0) status = wf_sync(), start = seconds();
        wf_scope scope = wf_scope_begin();
        if (status == WF_OK) status = wf_eval(operation->run(x));
        wf_scope_end(scope);
    }
    if (status == WF_OK && wf_sync() == WF_OK)
        return (double)wf_size(x) * 4 * operation->passes * repeats / (seconds() - start) / 1e9;
    fprintf(stderr, "%s: %s\n", operation->name, wf_last_error());
    return NAN;
}

static void measure_all(int64_t mebibytes, int repeats, double speeds[OPERATIONS]) {
    int64_t count = mebibytes << 18;
    wf_scope scope = wf_scope_begin();
    wf_array positions = wf_arange(0, count, 1, WF_INT64);
    wf_array values =
        wf_where(wf_equal(positions, count - PEAK_FROM_END), PEAK, wf_remainder(positions, PERIOD));
    wf_array x = wf_astype(values, WF_FLOAT32);
    if (wf_eval(x) != WF_OK) x = wf_error_array(WF_ERROR_VALUE, "%s", wf_last_error());
    for (int i = 0; i < OPERATIONS; i++) speeds[i] = measure(&operations[i], x, repeats);
    wf_scope_end(scope);
}

int main(int argc, char **argv) {
    long huge = argc > 1 ? strtol(argv[1], NULL, 10) : 20 << 10;
    long small = argc > 2 ? strtol(argv[2], NULL, 10) : 1 << 10;
    if (argc > 3 || small < 1 || huge < small || huge > 1 << 30) {
        fputs("usage: bench_huge [HUGE_MIB [SMALL_MIB]]\n", stderr);
        return 2;
    }
    double small_speeds[OPERATIONS], huge_speeds[OPERATIONS];
    measure_all(small, 20, small_speeds);
    measure_all(huge, 3, huge_speeds);
    const wf_adapter *adapter = wf_device_adapter(NULL);
    printf("%s, %s; GB/s\n%12s %6ld MiB %6ld MiB  ratio\n", wf_adapter_id(adapter),
           wf_adapter_name(adapter), "", small, huge);
    int failures = 0;
    for (int i = 0; i < OPERATIONS; i++) {
        double ratio = huge_speeds[i] / small_speeds[i];
        printf("%-12s %10.1f %10.1f %6.2f\n", operations[i].name, small_speeds[i], huge_speeds[i],
               ratio);
        failures += isnan(ratio) != 0;
    }
    return failures != 0;
}
