// Weft's own threads each give the library a tile, and it must take no others. So a process's quota
// holds, no second pool competes for the processors, and results do not depend on their number.
#include "kernels/blas.h"

#include "device/cpu/native.h"
#include "device/package.h"
#include "kernels/product.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROW_MAJOR = 101,
    AS_IT_LIES = 111,
    TRANSPOSED = 112,
    MAX_SIDE = 1024,
    MIN_SIDE = 256,
    WANTED_TILES = 8,
    PRODUCTS_PER_NANOSECOND = 32,
};

// ---- The library ----

#define GEMM(type)                                                                        \
    void(int order, int a_way, int b_way, int m, int n, int k, type scale, const type *a, \
         int a_leading, const type *b, int b_leading, type kept, type *c, int c_leading)

static struct {
    __typeof__(GEMM(float)) *floats;
    __typeof__(GEMM(double)) *doubles;
    // MKL and Accelerate have a setting for each thread. OpenBLAS has one for the process.
    int (*set_own_threads)(int count);
    void (*set_threads)(int count);
    int (*get_threads)(void);
} blas;

static void *find(void *library, const char *prefix, const char *name) {
    char whole[64];
    (void)snprintf(whole, sizeof whole, "%s%s", prefix, name);
    return dlsym(library, whole);
}

// A build of OpenBLAS with no threads cannot be called by several at once.
static bool open_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) return false;
    const char *prefix = dlsym(library, "scipy_cblas_sgemm") ? "scipy_" : "";
    int (*has_threads)(void) = find(library, prefix, "openblas_get_parallel");
    blas.set_threads = find(library, prefix, "openblas_set_num_threads");
    blas.get_threads = find(library, prefix, "openblas_get_num_threads");
    blas.set_own_threads = dlsym(library, "MKL_Set_Num_Threads_Local");
    if (!blas.set_own_threads) blas.set_own_threads = dlsym(library, "BLASSetThreading");
    if (!blas.set_own_threads &&
        !(has_threads && has_threads() && blas.set_threads && blas.get_threads))
        return false;
    blas.doubles = find(library, prefix, "cblas_dgemm");
    blas.floats = blas.doubles ? find(library, prefix, "cblas_sgemm") : NULL;
    return blas.floats;
}

static void load(void) {
    static const char *const names[] = {
        "/System/Library/Frameworks/Accelerate.framework/Accelerate", "libopenblas.so.0",
        "libmkl_rt.so.2"};
    char wheel[PATH_MAX];
    const char *wanted = getenv("WEFT_BLAS");
    if (wanted) {
        if (*wanted) open_library(wanted);
        return;
    }
    if (package_beside("scipy_openblas32/lib/libscipy_openblas.so", wheel) && open_library(wheel))
        return;
    for (size_t i = 0; i < COUNT_OF(names) && !open_library(names[i]); i++) {
    }
}

bool blas_is_available(const wf_device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!device_traits(device)->shares_host_memory) return false;
    pthread_once(&once, load);
    return blas.floats;
}

// The host may use the same library, and gets its setting back once no tile is in work.
static int keep_to_one_thread(bool begins, int earlier) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int users, hosts_count;
    if (blas.set_own_threads) return blas.set_own_threads(begins ? 1 : earlier);
    pthread_mutex_lock(&lock);
    if (begins && users++ == 0) hosts_count = blas.get_threads();
    if (begins || --users == 0) blas.set_threads(begins ? 1 : hosts_count);
    pthread_mutex_unlock(&lock);
    return 0;
}

// ---- Tiles ----

struct matrix {
    char *start;
    int64_t strides[3]; // in bytes
    int leading, way;
};

struct tiles {
    struct matrix a, b, c;
    struct matmul_sizes sizes;
    int64_t rows, columns;
    bool has_doubles;
};

static void *element_of(const struct matrix *matrix, int64_t batch, int64_t row, int64_t column) {
    return matrix->start + batch * matrix->strides[0] + row * matrix->strides[1] +
           column * matrix->strides[2];
}

static void multiply_tiles(const void *settings, uint64_t first, uint64_t end, void *scratch) {
    (void)scratch;
    const struct tiles *t = settings;
    int64_t across = ceil_div(t->sizes.n, t->columns), down = ceil_div(t->sizes.m, t->rows);
    int earlier = keep_to_one_thread(true, 0);
    for (int64_t tile = (int64_t)first; tile < (int64_t)end; tile++) {
        int64_t column = tile % across * t->columns, row = tile / across % down * t->rows;
        int64_t batch = tile / across / down;
        int m = (int)MIN(t->sizes.m - row, t->rows), n = (int)MIN(t->sizes.n - column, t->columns);
        void *a = element_of(&t->a, batch, row, 0), *b = element_of(&t->b, batch, 0, column);
        void *c = element_of(&t->c, batch, row, column);
        if (t->has_doubles)
            blas.doubles(ROW_MAJOR, t->a.way, t->b.way, m, n, (int)t->sizes.k, 1, a, t->a.leading,
                         b, t->b.leading, 0, c, t->c.leading);
        else
            blas.floats(ROW_MAJOR, t->a.way, t->b.way, m, n, (int)t->sizes.k, 1, a, t->a.leading, b,
                        t->b.leading, 0, c, t->c.leading);
    }
    keep_to_one_thread(false, earlier);
}

static struct matrix matrix_of(const struct tensor *tensor) {
    int64_t size = (int64_t)dtype_size(tensor->dtype);
    bool is_transposed;
    struct matrix matrix = {
        .start = (char *)buffer_host_address(tensor->buffer) + tensor->layout.offset * size,
        .leading = (int)layout_leading_dimension(&tensor->layout, &is_transposed)};
    matrix.way = is_transposed ? TRANSPOSED : AS_IT_LIES;
    for (int axis = 0; axis < 3; axis++) matrix.strides[axis] = tensor->layout.strides[axis] * size;
    return matrix;
}

void blas_multiply(struct job *job, const struct tensor operands[2], const struct tensor *result) {
    const int64_t *dims = result->layout.shape.dims;
    struct matmul_sizes sizes = {dims[0], dims[1], dims[2], operands[0].layout.shape.dims[2]};
    int64_t down = ceil_div(sizes.m, MAX_SIDE), across = ceil_div(sizes.n, MAX_SIDE);
    while (sizes.batch * down * across < WANTED_TILES &&
           MAX(sizes.m / down, sizes.n / across) >= 2 * threshold(job->traits, MIN_SIDE))
        *(sizes.m / down >= sizes.n / across ? &down : &across) *= 2;
    struct tiles tiles = {
        matrix_of(&operands[0]), matrix_of(&operands[1]),   matrix_of(result),          sizes,
        ceil_div(sizes.m, down), ceil_div(sizes.n, across), result->dtype == WF_FLOAT64};
    struct cpu_work work = {.run = multiply_tiles,
                            .settings = &tiles,
                            .settings_bytes = sizeof tiles,
                            .items = (uint64_t)(sizes.batch * ceil_div(sizes.m, tiles.rows) *
                                                ceil_div(sizes.n, tiles.columns)),
                            .nanoseconds = (double)shape_count(&result->layout.shape) *
                                           (double)sizes.k / PRODUCTS_PER_NANOSECOND};
    uint64_t bytes = operands[0].buffer->bytes + operands[1].buffer->bytes + result->buffer->bytes;
    job_check(job, native_cpu_run(job->device, "blas", bytes, &work));
}
