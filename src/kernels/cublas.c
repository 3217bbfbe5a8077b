// The few parts of cuBLASLt's binary interface that are needed are declared here, so that building
// takes none of its headers. They are the same in CUDA 12 and 13.
#include "kernels/cublas.h"

#include "base/map.h"
#include "device/cuda/native.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum {
    STATUS_ALLOC_FAILED = 3,
    STATUS_EXECUTION_FAILED = 13,
    STATUS_NOT_SUPPORTED = 15,
    COMPUTE_32F = 68, // never TF32
    COMPUTE_64F = 70,
    DESCRIPTION_TRANSPOSE_A = 3, // and B next
    LAYOUT_BATCH_COUNT = 5,
    LAYOUT_BATCH_STRIDE = 6,
    PREFERENCE_WORKSPACE = 1,
    PREFERENCE_REDUCTIONS = 3,
    PREFERENCE_ALIGNMENT_A = 5,    // and B, C and D next
    REDUCTION_IN_COMPUTE_TYPE = 2, // splits of k are not rounded to 16 bits
};

enum {
    MAX_WORKSPACE_BYTES = 32 << 20,
    MAX_PLANS = 1024,
};

struct heuristic {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int state;
    float waves;
    int reserved[4];
};

typedef int set_attribute(void *object, int attribute, const void *value, size_t bytes);
typedef int destroy(void *object);

#define LIBRARY_FUNCTIONS(X)                                                                       \
    X(Create, int(void **))                                                                        \
    X(Destroy, destroy)                                                                            \
    X(MatmulDescCreate, int(void **, int, int))                                                    \
    X(MatmulDescSetAttribute, set_attribute)                                                       \
    X(MatmulDescDestroy, destroy)                                                                  \
    X(MatrixLayoutCreate, int(void **, int, uint64_t, uint64_t, int64_t))                          \
    X(MatrixLayoutSetAttribute, set_attribute)                                                     \
    X(MatrixLayoutDestroy, destroy)                                                                \
    X(MatmulPreferenceCreate, int(void **))                                                        \
    X(MatmulPreferenceSetAttribute, set_attribute)                                                 \
    X(MatmulPreferenceDestroy, destroy)                                                            \
    X(MatmulAlgoGetHeuristic,                                                                      \
      int(void *, void *, void *, void *, void *, void *, void *, int, struct heuristic *, int *)) \
    X(Matmul,                                                                                      \
      int(void *, void *, const void *, const void *, void *, const void *, void *, const void *,  \
          const void *, void *, void *, void *, const void *, void *, size_t, void *))

static struct {
#define DECLARE(name, type) __typeof__(type) *name; // NOLINT(bugprone-macro-parentheses)
    LIBRARY_FUNCTIONS(DECLARE)
#undef DECLARE
    bool is_loaded;
} cublas;

static bool find(void *library, const char *name, void *function_address) {
    void *symbol = dlsym(library, name);
    memcpy(function_address, &symbol, sizeof symbol);
    return symbol != NULL;
}

static void load_library(void) {
    void *library = native_cuda_library("cublasLt", "cublas", native_cuda_driver_major());
    if (!library) return;
    cublas.is_loaded = true;
#define FIND(name, type) cublas.is_loaded &= find(library, "cublasLt" #name, &cublas.name);
    LIBRARY_FUNCTIONS(FIND)
#undef FIND
}

bool cublas_is_available(wf_device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!native_cuda_capability(device)) return false;
    pthread_once(&once, load_library);
    return cublas.is_loaded;
}

// ---- Plans ----

// The library's matrices are column-major, so it is given the transposed product: B, A, C.
struct problem {
    struct {
        int64_t rows, columns, leading, batch_stride, alignment, is_transposed;
    } matrices[3];
    int64_t batch, dtype, workspace_bytes;
};

struct plan {
    void *description, *layouts[3];
    struct heuristic choice;
};

struct session {
    void *handle;
    struct map plans; // by struct problem
};

static void free_plan(void *pointer) {
    struct plan *plan = pointer;
    if (plan->description) cublas.MatmulDescDestroy(plan->description);
    for (size_t i = 0; i < COUNT_OF(plan->layouts); i++)
        if (plan->layouts[i]) cublas.MatrixLayoutDestroy(plan->layouts[i]);
    mem_free(plan);
}

static void free_session(void *pointer) {
    struct session *session = pointer;
    map_clear(&session->plans, free_plan);
    if (session->handle) cublas.Destroy(session->handle);
    mem_free(session);
}

// Only a failed launch says anything about the device. After any other refusal, such as of a card
// that this release of the library has dropped, Weft's tiles serve.
static wf_status check(int status) {
    if (status == 0) return WF_OK;
    wf_status code = status == STATUS_ALLOC_FAILED       ? WF_ERROR_MEMORY
                     : status == STATUS_EXECUTION_FAILED ? WF_ERROR_DEVICE
                                                         : WF_ERROR_UNSUPPORTED;
    return error_set(code, "cuBLASLt failed with status %d", status);
}

#define SET(kind, object, attribute, type, value) \
    TRY(check(cublas.kind##SetAttribute(object, attribute, &(type){(type)(value)}, sizeof(type))))

static int data_type(wf_dtype dtype) {
    return dtype == WF_FLOAT32 ? 0 : dtype == WF_FLOAT64 ? 1 : dtype == WF_FLOAT16 ? 2 : 14;
}

static wf_status describe(struct plan *plan, const struct problem *problem, void *preference) {
    wf_dtype dtype = (wf_dtype)problem->dtype;
    int compute = dtype == WF_FLOAT64 ? COMPUTE_64F : COMPUTE_32F;
    TRY(check(
        cublas.MatmulDescCreate(&plan->description, compute, data_type(dtype_widened(dtype)))));
    for (int i = 0; i < 3; i++) {
        __auto_type matrix = &problem->matrices[i];
        TRY(check(cublas.MatrixLayoutCreate(&plan->layouts[i], data_type(dtype), matrix->rows,
                                            matrix->columns, matrix->leading)));
        SET(MatrixLayout, plan->layouts[i], LAYOUT_BATCH_COUNT, int32_t, problem->batch);
        SET(MatrixLayout, plan->layouts[i], LAYOUT_BATCH_STRIDE, int64_t, matrix->batch_stride);
        SET(MatmulPreference, preference, PREFERENCE_ALIGNMENT_A + i, uint32_t, matrix->alignment);
        if (i < 2)
            SET(MatmulDesc, plan->description, DESCRIPTION_TRANSPOSE_A + i, int32_t,
                matrix->is_transposed);
    }
    SET(MatmulPreference, preference, PREFERENCE_ALIGNMENT_A + 3, uint32_t,
        problem->matrices[2].alignment);
    SET(MatmulPreference, preference, PREFERENCE_WORKSPACE, uint64_t, problem->workspace_bytes);
    if (dtype_size(dtype) == 2)
        SET(MatmulPreference, preference, PREFERENCE_REDUCTIONS, uint32_t,
            REDUCTION_IN_COMPUTE_TYPE);
    return WF_OK;
}

static wf_status fill_plan(struct plan *plan, void *handle, const struct problem *problem) {
    void *preference;
    int found = 0;
    TRY(check(cublas.MatmulPreferenceCreate(&preference)));
    wf_status status = describe(plan, problem, preference);
    if (status == WF_OK)
        status = check(cublas.MatmulAlgoGetHeuristic(
            handle, plan->description, plan->layouts[0], plan->layouts[1], plan->layouts[2],
            plan->layouts[2], preference, 1, &plan->choice, &found));
    cublas.MatmulPreferenceDestroy(preference);
    return status == WF_OK && !found ? check(STATUS_NOT_SUPPORTED) : status;
}

static wf_status find_plan(struct session *session, const struct problem *problem,
                           struct plan **plan) {
    if ((*plan = map_get(&session->plans, problem, sizeof *problem))) return WF_OK;
    if (session->plans.count >= MAX_PLANS) map_clear(&session->plans, free_plan);
    if (!session->handle) TRY(check(cublas.Create(&session->handle)));
    if (!(*plan = mem_zeroed(1, sizeof **plan))) return WF_ERROR_MEMORY;
    wf_status status = fill_plan(*plan, session->handle, problem);
    if (status == WF_OK) status = map_put(&session->plans, problem, sizeof *problem, *plan);
    if (status != WF_OK) free_plan(*plan);
    return status;
}

// ---- Running ----

struct product {
    struct device_attachment *attachment;
    struct problem problem;
    void *matrices[3], *workspace;
};

static wf_status run_product(void *stream, void *user) {
    const struct product *product = user;
    struct device_attachment *attachment = product->attachment;
    if (!attachment->state) {
        if (!(attachment->state = mem_zeroed(1, sizeof(struct session)))) return WF_ERROR_MEMORY;
        attachment->free_state = free_session;
    }
    struct session *session = attachment->state;
    struct plan *plan;
    TRY(find_plan(session, &product->problem, &plan));
    static const double wide_one = 1, zero = 0; // also a float's zero
    static const float narrow_one = 1;
    const void *one = product->problem.dtype == WF_FLOAT64 ? (const void *)&wide_one : &narrow_one;
    return check(cublas.Matmul(session->handle, plan->description, one, product->matrices[0],
                               plan->layouts[0], product->matrices[1], plan->layouts[1], &zero,
                               product->matrices[2], plan->layouts[2], product->matrices[2],
                               plan->layouts[2], plan->choice.algorithm, product->workspace,
                               product->problem.workspace_bytes, stream));
}

static void add_matrix(struct product *product, int index, const struct tensor *tensor) {
    const struct layout *layout = &tensor->layout;
    int rank = layout->shape.rank;
    int64_t size = (int64_t)dtype_size(tensor->dtype);
    bool is_transposed = false;
    __auto_type matrix = &product->problem.matrices[index];
    matrix->leading = layout_leading_dimension(layout, &is_transposed);
    matrix->is_transposed = is_transposed;
    matrix->rows = layout->shape.dims[rank - 1 - is_transposed];
    matrix->columns = layout->shape.dims[rank - 2 + is_transposed];
    matrix->batch_stride = product->problem.batch > 1 ? layout->strides[rank - 3] : 0;
    product->matrices[index] = (char *)native_cuda_pointer(tensor->buffer) + layout->offset * size;
    int64_t multiples = (intptr_t)product->matrices[index] | matrix->leading * size |
                        matrix->batch_stride * size | BUFFER_ALIGNMENT;
    matrix->alignment = multiples & -multiples;
}

bool cublas_multiply(struct job *job, const struct tensor operands[2],
                     const struct tensor *result) {
    const wf_shape *shape = &result->layout.shape;
    struct product product = {.attachment = native_cuda_attachment(job->device)};
    product.problem.batch = shape->dims[shape->rank - 3];
    product.problem.dtype = result->dtype;
    product.problem.workspace_bytes =
        MIN((int64_t)(job->traits->heap_cap / 64), MAX_WORKSPACE_BYTES);
    add_matrix(&product, 0, &operands[1]);
    add_matrix(&product, 1, &operands[0]);
    add_matrix(&product, 2, result);
    if (!product.problem.matrices[0].leading || !product.problem.matrices[1].leading) return false;
    struct buffer *workspace = job_scratch(job, product.problem.workspace_bytes, WF_UINT8);
    if (!workspace) return true;
    product.workspace = native_cuda_pointer(workspace);
    uint64_t bytes = operands[0].buffer->bytes + operands[1].buffer->bytes + result->buffer->bytes;
    wf_status status = native_cuda_run(
        job->device, &(struct native_cuda_call){"cublasLt", bytes, run_product, &product});
    if (status == WF_ERROR_UNSUPPORTED) return false;
    job_check(job, status);
    return true;
}
