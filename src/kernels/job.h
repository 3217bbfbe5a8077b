// What launch rules are written with. A job's first failure is sticky: later calls do nothing, and
// job_end reports it.
#ifndef WEFT_KERNELS_JOB_H
#define WEFT_KERNELS_JOB_H

#include "base/memory.h"
#include "kernels/routine.h"

enum {
    JOB_MAX_SCRATCH = 8,
    JOB_MAX_DEFINITIONS = 32,
    SCALAR_STEP_WORK = 64, // a few instructions of a CPU that fill no vector, as a job's `work`
};

struct job {
    wf_device *device;
    const struct device_traits *traits;
    wf_status status;
    uint64_t work; // of the next launch, where that can be far more than the bytes it moves
    struct buffer *scratch[JOB_MAX_SCRATCH];
    size_t scratch_count;
};

struct job job_begin(wf_device *device);
wf_status job_end(struct job *job);

// Records the outcome of a step that the job did not run itself.
void job_check(struct job *job, wf_status status);

// Undefined contents, until the job ends.
struct buffer *job_scratch(struct job *job, int64_t count, wf_dtype dtype);
// The buffer holds whole words.
void job_zero(struct job *job, struct buffer *buffer);

// ---- Kernels ----

// An open type, or an open constant where `type` is NULL.
struct definition {
    const char *name;
    const char *type;
    int number;
};

#define DEFINE_TYPE(name, dtype) \
    { #name, dtype_table[dtype].kernel_name, 0 }
#define DEFINE_VECTOR(name, dtype) \
    { #name, dtype_table[dtype].vector_name, 0 }
#define DEFINE(name, number) \
    { #name, NULL, (int)(number) }

// Every kernel also gets THREADS, and WARP_SIZE: the width for its warp operations.
struct kernel_variant {
    const char *source;
    const char *entry;
    uint32_t threads;
    struct definition definitions[JOB_MAX_DEFINITIONS];
    const struct lang_import *import; // may be NULL
    const struct port_code *ports;    // likewise
};

void variant_define(struct kernel_variant *variant, const struct definition *added, size_t count);

#define ADD_DEFINITIONS(variant, ...)                    \
    do {                                                 \
        const struct definition added[] = {__VA_ARGS__}; \
        variant_define(variant, added, COUNT_OF(added)); \
    } while (0)

// Kernels that are asked for before any is launched compile side by side.
struct kernel *job_kernel(struct job *job, const struct kernel_variant *variant);

// `ports` are those of the kernel's variant.
void job_launch(struct job *job, const struct port_code *ports, struct kernel *kernel,
                int64_t blocks, const struct argument *arguments, size_t argument_count);

#define JOB_LAUNCH(job, ...) JOB_LAUNCH_WITH(job, NULL, __VA_ARGS__)
#define JOB_LAUNCH_WITH(job, ports, kernel, blocks, ...)                                \
    do {                                                                                \
        const struct argument launched_with[] = {__VA_ARGS__};                          \
        job_launch(job, ports, kernel, blocks, launched_with, COUNT_OF(launched_with)); \
    } while (0)

#define ARRAY(memory) \
    { .buffer = (memory) }
#define NUMBER(integer) \
    { .value.i = (int64_t)(integer) }

// ---- Sizes ----

// Whether a temporary that only buys speed is small beside the memory that is free.
bool has_room_for(wf_device *device, double bytes);

// The user's workgroup size for the family, or else `preferred`, within the device's limit.
uint32_t block_threads(const struct device_traits *traits, enum kernel_family family,
                       uint32_t preferred);
uint32_t warp_size(const struct device_traits *traits);

// How far to unroll. A software driver takes some 10 ms to compile each access to memory, and has
// no latency to hide.
static inline uint32_t unrolled(const struct device_traits *traits, uint32_t on_gpu,
                                uint32_t on_software) {
    return traits->compiles_slowly ? on_software : on_gpu;
}

// index_dtype_on for positions that are stored, whose dtype must not depend on the device.
static inline wf_dtype index_dtype(int64_t count) {
    return count <= INT32_MAX ? WF_UINT32 : WF_UINT64;
}

// A dense array seen as [outer, length, inner] around one axis.
struct axis_extents {
    int64_t outer, length, inner;
};

struct axis_extents axis_extents(const wf_shape *shape, int axis);

#endif
