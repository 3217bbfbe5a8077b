// The CUDA back end, on the driver API.
#include "base/memory.h"
#include "device/cuda/compiler.h"
#include "device/cuda/native.h"
#include "device/cuda/queue.h"

#include <stdio.h>
#include <string.h>

bool cuda_enter(const struct cuda_queue *queue) {
    CUcontext current = NULL;
    cuda.cuCtxGetCurrent(&current);
    return current != queue->context && cuda.cuCtxPushCurrent(queue->context) == CUDA_SUCCESS;
}

wf_status cuda_leave(bool was_pushed, wf_status status) {
    CUcontext popped;
    if (was_pushed) cuda.cuCtxPopCurrent(&popped);
    return status;
}

// ---- Adapters ----

static uint64_t attribute(CUdevice card, CUdevice_attribute which) {
    int value = 0;
    cuda.cuDeviceGetAttribute(&value, which, card);
    return (uint64_t)value;
}

static wf_status describe(int ordinal, struct wf_adapter *adapter) {
    CUdevice card;
    size_t memory = 0;
    int version = 0;
    TRY(cuda_check(cuda.cuDeviceGet(&card, ordinal), "listing the cards"));
    TRY(cuda_check(cuda.cuDeviceTotalMem(&memory, card), "listing the cards"));
    *adapter = (struct wf_adapter){
        .backend = &cuda_backend,
        .kind =
            attribute(card, CU_DEVICE_ATTRIBUTE_INTEGRATED) ? ADAPTER_INTEGRATED : ADAPTER_DISCRETE,
        .capability = (int)(attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                            attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
    };
    uint64_t *limits = adapter->limits;
    limits[WF_LIMIT_MEMORY_BYTES] = memory;
    limits[WF_LIMIT_BINDING_BYTES] = (uint64_t)1 << 62;
    limits[WF_LIMIT_BINDINGS] = MAX_BINDINGS;
    limits[WF_LIMIT_BLOCK_THREADS] = attribute(card, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    limits[WF_LIMIT_SHARED_BYTES] =
        attribute(card, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    limits[WF_LIMIT_GRID_BLOCKS] = attribute(card, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
    limits[WF_LIMIT_ARGUMENT_BYTES] = limits[WF_LIMIT_PUSH_CONSTANT_BYTES] = MAX_ARGUMENT_BYTES;
    limits[WF_LIMIT_PROCESSORS] = attribute(card, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    limits[WF_LIMIT_SUBGROUP_SIZE] = 32;
    limits[WF_LIMIT_FLOAT64] = limits[WF_LIMIT_INT64] = limits[WF_LIMIT_TIMESTAMPS] = 1;
    limits[WF_LIMIT_FORWARD_PROGRESS] = adapter->capability >= 70;
    cuda.cuDeviceGetName(adapter->name, sizeof adapter->name, card);
    cuda.cuDriverGetVersion(&version);
    const char *compiler = cuda_compiler_version(adapter->capability);
    adapter->is_unusable = !compiler;
    snprintf(adapter->driver, sizeof adapter->driver, "CUDA %d.%d, NVRTC %s, sm_%d", version / 1000,
             version % 1000 / 10, compiler ? compiler : "missing", adapter->capability);
    return WF_OK;
}

static wf_status check_compiler(const struct wf_adapter *adapter) {
    if (cuda_compiler_check(adapter->capability) == WF_OK) return WF_OK;
    return error_set(WF_ERROR_DEVICE, "%s: %s", adapter->name, error_message());
}

// In CUDA's order, so that "cuda:1" means what it does to other libraries.
static wf_status list(struct wf_adapter *adapters, size_t capacity, size_t *count) {
    int cards = 0;
    TRY(cuda_driver_load());
    TRY(cuda_check(cuda.cuDeviceGetCount(&cards), "counting the cards"));
    if (cards <= 0) return error_set(WF_ERROR_DEVICE, "NVIDIA's driver found no card");
    (void)cuda_compiler_load(native_cuda_driver_major()); // a card has the better advice
    *count = MIN((size_t)cards, capacity);
    for (size_t i = 0; i < *count; i++) TRY(describe((int)i, &adapters[i]));
    for (size_t i = 0; i < *count; i++)
        if (!adapters[i].is_unusable) return WF_OK;
    return check_compiler(&adapters[0]);
}

static void state_traits(const struct wf_adapter *adapter, struct device_traits *traits) {
    (void)adapter;
    traits->has_atomics64 = traits->coalesces_accesses = true;
    traits->math_branches = traits->divides_slowly = true;
}

// ---- The queue ----

static wf_status create_stream(struct cuda_queue *queue) {
    TRY(cuda_check(cuda.cuStreamCreate(&queue->stream, CU_STREAM_NON_BLOCKING),
                   "creating a stream"));
    TRY(cuda_check(cuda.cuEventCreate(&queue->ordering, CU_EVENT_DISABLE_TIMING),
                   "creating an event"));
    return cuda_create_stage(queue, (uint64_t)CUDA_INLINE_CHUNKS * CUDA_INLINE_CHUNK_BYTES, true,
                             (void **)&queue->inline_memory);
}

static wf_status open_queue(const struct opening *opening, void **result) {
    const struct wf_adapter *adapter = opening->adapter;
    TRY(check_compiler(adapter));
    struct cuda_queue *queue = *result = mem_zeroed(1, sizeof *queue);
    if (!queue) return WF_ERROR_MEMORY;
    pthread_mutex_init(&queue->native_lock, NULL);
    queue->tickets = opening->tickets;
    queue->capability = adapter->capability;
    TRY(cuda_check(cuda.cuDeviceGet(&queue->card, adapter->index), "opening the card"));
    TRY(cuda_check(cuda.cuDevicePrimaryCtxRetain(&queue->context, queue->card),
                   "opening the card"));
    bool was_pushed = cuda_enter(queue);
    return cuda_leave(was_pushed, create_stream(queue));
}

static void destroy_event(CUevent event) {
    if (event) cuda.cuEventDestroy(event);
}

static void release_resources(struct cuda_queue *queue) {
    if (queue->stream) cuda.cuStreamSynchronize(queue->stream);
    cuda_drop_replays(queue);
    if (queue->attachment.free_state) queue->attachment.free_state(queue->attachment.state);
    map_clear(&queue->native_programs, cuda_program_free);
    if (queue->inline_memory) cuda.cuMemFreeHost(queue->inline_memory);
    for (size_t i = 0; i < CUDA_MARKS; i++) destroy_event(queue->marks[i].event);
    for (size_t i = 0; i < TIMER_COUNT; i++) {
        destroy_event(queue->timers[i][0]);
        destroy_event(queue->timers[i][1]);
    }
    destroy_event(queue->ordering);
    if (queue->stream) cuda.cuStreamDestroy(queue->stream);
}

static void close_queue(void *state) {
    struct cuda_queue *queue = state;
    if (queue->context) {
        bool was_pushed = cuda_enter(queue);
        release_resources(queue);
        cuda_leave(was_pushed, WF_OK);
        cuda.cuDevicePrimaryCtxRelease(queue->card);
    }
    pthread_mutex_destroy(&queue->native_lock);
    mem_free(queue);
}

static wf_status submit(void *queue) {
    bool was_pushed = cuda_enter(queue);
    return cuda_leave(was_pushed, cuda_submit(queue));
}

static wf_status poll_queue(void *queue) {
    bool was_pushed = cuda_enter(queue);
    return cuda_leave(was_pushed, cuda_poll(queue));
}

// ---- Memory ----

static wf_status allocate(void *queue, uint64_t bytes, void **block) {
    CUdeviceptr address = 0;
    bool was_pushed = cuda_enter(queue);
    CUresult result = cuda.cuMemAlloc(&address, bytes);
    *block = (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
    return cuda_leave(was_pushed, cuda_check(result, "allocating"));
}

static void free_block(void *queue, void *block) {
    bool was_pushed = cuda_enter(queue);
    cuda.cuMemFree((CUdeviceptr)(uintptr_t)block);
    cuda_leave(was_pushed, WF_OK);
}

// A kernel that touched a bad pointer would take the whole context down, so both ends are checked.
static wf_status adopt(void *state, void *block, uint64_t bytes, uint64_t *block_bytes) {
    const struct cuda_queue *queue = state;
    uint64_t ends[] = {0, bytes ? bytes - 1 : 0};
    bool is_ours = true;
    bool was_pushed = cuda_enter(queue);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        int ordinal = -1;
        cuda.cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   cuda_address((struct span){block, ends[i], 0}));
        is_ours &= ordinal == queue->card;
    }
    cuda_leave(was_pushed, WF_OK);
    *block_bytes = bytes;
    if (is_ours) return WF_OK;
    return error_set(WF_ERROR_VALUE, "the %llu bytes at %p are not memory of cuda:%d",
                     (unsigned long long)bytes, block, queue->card);
}

static wf_status copy(void *state, struct span target, struct span source) {
    struct cuda_queue *queue = state;
    bool was_pushed = cuda_enter(queue);
    wf_status status = cuda_flush(queue);
    if (status == WF_OK)
        status = cuda_check(cuda.cuMemcpyDtoDAsync(cuda_address(target), cuda_address(source),
                                                   target.bytes, queue->stream),
                            "copying");
    return cuda_leave(was_pushed, status);
}

static wf_status zero(void *state, struct span target) {
    struct cuda_queue *queue = state;
    bool was_pushed = cuda_enter(queue);
    wf_status status = cuda_flush(queue);
    if (status == WF_OK)
        status = cuda_check(
            cuda.cuMemsetD8Async(cuda_address(target), 0, target.bytes, queue->stream), "clearing");
    return cuda_leave(was_pushed, status);
}

// ---- Programs ----

static wf_status compile(void *queue, const struct program_source *source, void **result,
                         bool *was_on_disk) {
    const struct lang_output *output = source->output;
    struct cuda_program *program = NULL;
    wf_status status =
        cuda_program_create(queue, output->source.data, "weft_main", &program, was_on_disk);
    if (status != WF_OK) return error_set(status, "kernel %s: %s", source->name, error_message());
    memcpy(program->block, source->block, sizeof program->block);
    // The driver refuses the padding after the last parameter.
    for (size_t i = 0; i < output->field_count; i++)
        program->argument_bytes = output->fields[i].offset + dtype_size(output->fields[i].dtype);
    *result = program;
    return WF_OK;
}

static void free_program(void *state, void *program) {
    struct cuda_queue *queue = state;
    queue->has_stale_replays = true;
    bool was_pushed = cuda_enter(queue);
    cuda_program_free(program);
    cuda_leave(was_pushed, WF_OK);
}

wf_status cuda_timer_mark(struct cuda_queue *queue, int timer, bool is_end) {
    if (timer == NO_TIMER) return WF_OK;
    CUevent *events = queue->timers[timer];
    for (int i = 0; i < 2; i++)
        if (!events[i]) TRY(cuda_check(cuda.cuEventCreate(&events[i], 0), "creating a timer"));
    return cuda_check(cuda.cuEventRecord(events[is_end], queue->stream), "timing a kernel");
}

static wf_status launch(void *queue, const struct dispatch *dispatch) {
    bool was_pushed = cuda_enter(queue);
    return cuda_leave(was_pushed, cuda_launch(queue, dispatch));
}

static wf_status read_timers(void *state, struct interval *intervals, size_t count) {
    struct cuda_queue *queue = state;
    bool was_pushed = cuda_enter(queue);
    CUresult result = CUDA_SUCCESS;
    double now = 0;
    // Each time is taken from the one before, since the driver gives only a float.
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        float gap = 0, duration = 0;
        if (i > 0) cuda.elapsed_time(&gap, queue->timers[i - 1][1], queue->timers[i][0]);
        result = cuda.elapsed_time(&duration, queue->timers[i][0], queue->timers[i][1]);
        intervals[i].start = now + gap * 1e3;
        intervals[i].end = now = intervals[i].start + duration * 1e3;
    }
    return cuda_leave(was_pushed, cuda_check(result, "reading a timer"));
}

const struct backend cuda_backend = {
    .name = "cuda",
    .dialect = LANG_CUDA,
    .fixed_limits = 1U << WF_LIMIT_BINDING_BYTES | 1U << WF_LIMIT_PUSH_CONSTANT_BYTES |
                    1U << WF_LIMIT_SUBGROUP_SIZE | 1U << WF_LIMIT_INT64,
    .stage_bytes = CUDA_STAGE_BYTES,
    .frees_wait = true,
    .state_traits = state_traits,
    .list = list,
    .open = open_queue,
    .close = close_queue,
    .allocate = allocate,
    .free = free_block,
    .adopt = adopt,
    .create_stage = cuda_create_stage,
    .free_stage = cuda_free_stage,
    .map_stage = cuda_map_stage,
    .unmap_stage = cuda_unmap_stage,
    .send = cuda_send,
    .fetch = cuda_fetch,
    .upload_inline = cuda_upload_inline,
    .copy = copy,
    .zero = zero,
    .compile = compile,
    .free_program = free_program,
    .launch = launch,
    .submit = submit,
    .poll = poll_queue,
    .read_timers = read_timers,
};
