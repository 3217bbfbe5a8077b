// The C half of python_overhead.py: nanoseconds for each small operation, one to a line.
#include <stdio.h>
#include <time.h>
#include <weft.h>

enum {
    CALLS = 2000,
    TRIES = 50
};

static wf_array a, b, matrix, target;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void evaluate(wf_array x) {
    if (wf_eval(x) != WF_OK) (void)fprintf(stderr, "%s\n", wf_last_error());
    wf_release(x);
}

static void add_slices(void) {
    wf_array left = wf_index(a, WF_SUBSCRIPTS(wf_range(1, WF_OMITTED, 1)));
    wf_array right = wf_index(a, WF_SUBSCRIPTS(wf_range(0, -1, 1)));
    wf_release(wf_add(left, right));
    wf_release(left);
    wf_release(right);
}

#define MEASURE(name, statement)                       \
    do {                                               \
        double best = 1e300;                           \
        for (int try = 0; try < TRIES; try++) {        \
            double start = now();                      \
            for (int i = 0; i < CALLS; i++) statement; \
            double time = (now() - start) / CALLS;     \
            if (time < best) best = time;              \
            if (wf_sync() != WF_OK) return 1;          \
        }                                              \
        printf("%.1f %s\n", best, name);               \
    } while (0)

int main(void) {
    static float ones[1024];
    a = wf_from_host(ones, WF_FLOAT32, WF_SHAPE(1024));
    b = wf_from_host(ones, WF_FLOAT32, WF_SHAPE(1024));
    matrix = wf_from_host(ones, WF_FLOAT32, WF_SHAPE(32, 32));
    target = wf_from_host(ones, WF_FLOAT32, WF_SHAPE(1024));
    MEASURE("a + b", wf_release(wf_add(a, b)));
    MEASURE("a * 0.5", wf_release(wf_mul(a, 0.5)));
    MEASURE("weft.exp(a)", wf_release(wf_exp(a)));
    MEASURE("weft.sum(matrix, axis=1, keepdims=True)", wf_release(wf_sum(matrix, WF_KEEP(1))));
    MEASURE("matrix.max(0)", wf_release(wf_max(matrix, WF_AXES(0))));
    MEASURE("matrix @ matrix", wf_release(wf_matmul(matrix, matrix)));
    MEASURE("weft.zeros(8, weft.float32)", wf_release(wf_zeros(WF_FLOAT32, WF_SHAPE(8))));
    MEASURE("a[3]", wf_release(wf_index(a, WF_SUBSCRIPTS(wf_at(3)))));
    MEASURE("a[1:-1]", wf_release(wf_index(a, WF_SUBSCRIPTS(wf_range(1, -1, 1)))));
    MEASURE("matrix.T", wf_release(wf_transpose(matrix)));
    MEASURE("weft.reshape(a, (32, 32))", wf_release(wf_reshape(a, WF_SHAPE(32, 32))));
    MEASURE("a[1:] + a[:-1]", add_slices());
    MEASURE("target[:] = b", wf_set_index(target, b, WF_SUBSCRIPTS(WF_COLON)));
    MEASURE("weft.eval(a + b)", evaluate(wf_add(a, b)));
    return 0;
}
