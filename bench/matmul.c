// Times matrix products on the current device beside cuBLAS on the first CUDA device, and compares
// the errors of both against float64. Needs libcublas where the loader finds it.
#include "algorithms.h"

#include <dlfcn.h>

// ---- cuBLAS ----

static struct {
    wf_device *device;
    bool is_timed_device;
    void *handle;
    int (*synchronize)(void *stream);
    int (*multiply)(void *, int, int, int, int, int, const void *, const void *, int, int,
                    long long, const void *, int, int, long long, const void *, void *, int, int,
                    long long, int, int, int);
} peer;

static void *symbol(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW), *address = handle ? dlsym(handle, name) : NULL;
    if (!address) require(wf_fail(WF_ERROR_DEVICE, "%s", dlerror()));
    return address;
}

static void open_peer(void) {
    require(wf_device_current(&peer.device));
    peer.is_timed_device = wf_device_cuda_ordinal(peer.device) >= 0;
    if (!peer.is_timed_device) require(wf_device_open("cuda", &peer.device));
    int (*create)(void **) = symbol("libcublas.so.13", "cublasCreate_v2");
    peer.multiply = symbol("libcublas.so.13", "cublasGemmStridedBatchedEx");
    peer.synchronize = symbol("libcuda.so.1", "cuStreamSynchronize");
    if (create(&peer.handle)) require(wf_fail(WF_ERROR_DEVICE, "cuBLAS did not start"));
}

struct shape {
    const char *group;
    int batch, m, n, k;
    const char *layout; // "nt" reads the second operand transposed
    wf_dtype dtype;
};

struct trial {
    struct shape shape;
    wf_array a, b;
    void *pointers[3];
};

static void call_peer(void *user) {
    const struct trial *trial = user;
    const struct shape *s = &trial->shape;
    int type = s->dtype == WF_FLOAT32 ? 0 : s->dtype == WF_FLOAT16 ? 2 : 14, compute_32f = 68;
    bool a_turned = s->layout[0] == 't', b_turned = s->layout[1] == 't';
    float one = 1, zero = 0;
    if (peer.multiply(peer.handle, b_turned, a_turned, s->n, s->m, s->k, &one, trial->pointers[1],
                      type, b_turned ? s->k : s->n, (long long)s->k * s->n, trial->pointers[0],
                      type, a_turned ? s->m : s->k, (long long)s->k * s->m, &zero,
                      trial->pointers[2], type, s->n, (long long)s->m * s->n, s->batch, compute_32f,
                      -1))
        require(wf_fail(WF_ERROR_DEVICE, "cuBLAS failed"));
}

static void wait_for_peer(void) {
    if (peer.synchronize(NULL)) require(wf_fail(WF_ERROR_DEVICE, "cuBLAS's stream failed"));
}

// Returns the array that call_peer writes.
static wf_array lend_to_peer(struct trial *trial) {
    const struct shape *s = &trial->shape;
    wf_to_cuda(trial->a, NULL, &trial->pointers[0]);
    wf_to_cuda(trial->b, NULL, &trial->pointers[1]);
    wf_array result = wf_astype(uniform(3, WF_SHAPE(s->batch, s->m, s->n)), s->dtype);
    result = wf_to_cuda(result, NULL, &trial->pointers[2]);
    require(wf_check(result));
    return result;
}

// ---- Speed ----

static const struct shape shapes[] = {
    {"square", 1, 4096, 4096, 4096, "nn", WF_FLOAT32},
    {"square", 1, 8192, 8192, 8192, "nn", WF_FLOAT32},
    {"float16", 1, 4096, 4096, 4096, "nn", WF_FLOAT16},
    {"bfloat16", 1, 4096, 4096, 4096, "nn", WF_BFLOAT16},
#define MIXED(kind, batch, m, n, k, layout) \
    { "mixed " kind, batch, m, n, k, layout, WF_FLOAT32 }
    MIXED("odd", 1, 127, 129, 131, "nn"),
    MIXED("odd", 1, 511, 513, 509, "nn"),
    MIXED("odd", 1, 1000, 1000, 1000, "nn"),
    MIXED("odd", 1, 1537, 1023, 2049, "nn"),
    MIXED("odd", 1, 3001, 2999, 1001, "nn"),
    MIXED("odd", 1, 4095, 4097, 4093, "nn"),
    MIXED("thin", 1, 8, 4096, 4096, "nn"),
    MIXED("thin", 1, 4096, 16, 4096, "nn"),
    MIXED("thin", 1, 64, 3072, 768, "nn"),
    MIXED("thin", 1, 100000, 64, 64, "nn"),
    MIXED("thin", 1, 4096, 4096, 32, "nn"),
    MIXED("thin", 1, 1000000, 3, 3, "nn"),
    MIXED("long", 1, 16, 16, 1000000, "tn"),
    MIXED("long", 1, 64, 64, 100000, "nn"),
    MIXED("long", 1, 128, 128, 65536, "nt"),
    MIXED("long", 1, 256, 256, 100000, "nn"),
    MIXED("long", 1, 512, 768, 16384, "tn"),
    MIXED("long", 1, 1024, 1024, 32768, "nn"),
    MIXED("transposed", 1, 2048, 2048, 2048, "tn"),
    MIXED("transposed", 1, 2048, 2048, 2048, "nt"),
    MIXED("transposed", 1, 2048, 2048, 2048, "tt"),
    MIXED("transposed", 1, 256, 256, 256, "nt"),
    MIXED("transposed", 1, 512, 50257, 768, "nt"),
    MIXED("transposed", 1, 768, 3072, 1024, "tn"),
    MIXED("batched", 100000, 4, 4, 4, "nn"),
    MIXED("batched", 16384, 16, 16, 16, "nn"),
    MIXED("batched", 4096, 32, 32, 32, "nn"),
    MIXED("batched", 512, 100, 100, 100, "nn"),
    MIXED("batched", 96, 512, 512, 64, "nt"),
    MIXED("batched", 16, 1024, 1024, 1024, "nn"),
};

static wf_array operand(const struct shape *shape, int which) {
    int lines = which ? shape->n : shape->m;
    bool has_k_last = (shape->layout[which] == 't') == which;
    wf_shape sizes = has_k_last ? WF_SHAPE(shape->batch, lines, shape->k)
                                : WF_SHAPE(shape->batch, shape->k, lines);
    return stored(wf_astype(uniform(which, sizes), shape->dtype));
}

static wf_array product(const struct trial *trial) {
    return wf_matmul(trial->shape.layout[0] == 't' ? wf_matrix_transpose(trial->a) : trial->a,
                     trial->shape.layout[1] == 't' ? wf_matrix_transpose(trial->b) : trial->b);
}

static void call_weft(void *trial) {
    wf_scope scope = wf_scope_begin();
    stored(product(trial));
    wf_scope_end(scope);
}

// Some rows of the first and last matrices, on the peer's device.
static wf_array sample(wf_array x) {
    int matrices = (int)fmax(1, (double)wf_dim(x, 0) - 1), rows = (int)(wf_dim(x, 1) / 50 + 1);
    return wf_astype(wf_to_device(wf_slice(x, "::%d, ::-%d", matrices, rows), peer.device),
                     WF_FLOAT32);
}

// Returns the peer's time over Weft's.
static double compare_speed(const struct shape *shape, const char *name) {
    wf_scope scope = wf_scope_begin();
    struct trial ours = {*shape, operand(shape, 0), operand(shape, 1), {0}}, theirs = ours;
    double our_time = time_calls(call_weft, wait_for_weft, &ours);
    wf_device_use(peer.device);
    theirs.a = operand(shape, 0);
    theirs.b = operand(shape, 1);
    wf_array result = lend_to_peer(&theirs);
    double their_time = time_calls(call_peer, wait_for_peer, &theirs);
    wf_array ratios = wf_div(sample(product(&ours)), sample(result));
    double gap = number_in(wf_max(wf_abs(wf_sub(ratios, 1)), WF_ALL));
    wf_device_use(NULL);
    wf_scope_end(scope);
    printf("%-40s %9.1f us %6.1f TFLOP/s   cuBLAS %9.1f us  %5.2fx\n", name, our_time,
           2e-6 * shape->batch * shape->m * shape->n * shape->k / our_time, their_time,
           their_time / our_time);
    if (!(gap < (shape->dtype == WF_FLOAT32 ? 1e-4 : 1e-2)))
        require(wf_fail(WF_ERROR_VALUE, "%s differs from cuBLAS by %g", name, gap));
    return their_time / our_time;
}

// ---- Accuracy ----

enum data {
    NORMAL,
    POSITIVE,
    CANCELLING,   // large partial sums that end near 0
    SCALED_LINES, // rows of the first and columns of the second, over 16 decades
    SCALED_STEPS, // along k, oppositely in the two
    WIDE,         // every element by itself, over 8 decades
    OUTLIERS,     // one element in a thousand is 100 times as large
    DATA_COUNT,
};

static const char *const data_names[] = {"normal",       "positive", "cancelling", "scaled_lines",
                                         "scaled_steps", "wide",     "outliers"};

static wf_array decades(uint64_t seed, wf_shape shape, double count) {
    return wf_pow(10, wf_mul(wf_sub(uniform(seed, shape), 1), count));
}

// [lines, k]
static wf_array test_data(enum data data, int which, int lines, int k) {
    wf_shape shape = WF_SHAPE(lines, k);
    wf_array normal = wf_random_normal(wf_key_of(which, 1), WF_FLOAT32, shape);
    wf_array signs = wf_astype(
        wf_where(wf_less(wf_arange(0, k, 1, WF_INT32), which ? k : k / 2), 1, -1), WF_FLOAT32);
    switch (data) {
    case POSITIVE: return uniform(which, shape);
    case CANCELLING: return wf_mul(uniform(which, shape), signs);
    case SCALED_LINES: return wf_mul(normal, decades(which, WF_SHAPE(lines, 1), 16));
    case SCALED_STEPS: return wf_mul(normal, decades(0, WF_SHAPE(k), which ? 16 : -16));
    case WIDE: return wf_mul(normal, decades(which, shape, 8));
    case OUTLIERS:
        return wf_where(wf_less(uniform(which, shape), 0.501), wf_mul(normal, 100), normal);
    default: return normal;
    }
}

static void compare_errors(enum data data, int lines, int k, const char *name) {
    wf_scope scope = wf_scope_begin();
    wf_device_use(peer.device);
    struct trial trial = {{"", 1, lines, lines, k, "nt", WF_FLOAT32},
                          stored(test_data(data, 0, lines, k)),
                          stored(test_data(data, 1, lines, k)),
                          {0}};
    wf_array a = wf_astype(trial.a, WF_FLOAT64), b = wf_transpose(wf_astype(trial.b, WF_FLOAT64));
    wf_array exact = wf_matmul(a, b), scale = wf_matmul(wf_abs(a), wf_abs(b));
    wf_array results[] = {product(&trial), lend_to_peer(&trial)};
    double times[] = {time_calls(call_weft, wait_for_weft, &trial),
                      time_calls(call_peer, wait_for_peer, &trial)},
           errors[2];
    for (int i = 0; i < 2; i++)
        errors[i] = number_in(wf_max(wf_div(wf_abs(wf_sub(results[i], exact)), scale), WF_ALL));
    printf("%-40s %.1e   cuBLAS %.1e   at %.2fx its speed\n", name, errors[0], errors[1],
           times[1] / times[0]);
    wf_device_use(NULL);
    wf_scope_end(scope);
}

static void run_matching(const char *part) {
    char name[80];
    double logs = 0, worst = INFINITY, count = 0;
    for (const struct shape *s = shapes; s < shapes + COUNT_OF(shapes); s++) {
        (void)snprintf(name, sizeof name, "%s %dx%dx%dx%d %s", s->group, s->batch, s->m, s->n, s->k,
                       s->layout);
        if (!strstr(name, part)) continue;
        double ratio = compare_speed(s, name);
        if (!strstr(name, "mixed")) continue;
        logs += log(ratio);
        worst = fmin(worst, ratio);
        count++;
    }
    if (count > 1)
        printf("%.0f mixed shapes: worst %.2fx, geometric mean %.2fx\n", count, worst,
               exp(logs / count));

    static const int sizes[][2] = {{4096, 256}, {4096, 4096}, {1024, 100000}};
    for (size_t i = 0; i < DATA_COUNT * COUNT_OF(sizes) && peer.is_timed_device; i++) {
        const int *size = sizes[i / DATA_COUNT];
        (void)snprintf(name, sizeof name, "error k%d %s", size[1], data_names[i % DATA_COUNT]);
        if (strstr(name, part)) compare_errors(i % DATA_COUNT, size[0], size[1], name);
    }
}

int main(int argc, char **argv) {
    open_peer();
    run_chosen(argc, argv, run_matching);
    return 0;
}
