// The calls of native.h that put other code's work on the stream.
#include "device/cuda/native.h"

#include "base/memory.h"
#include "device/cuda/queue.h"
#include "device/internal.h"

#include <string.h>

int native_cuda_ordinal(const wf_device *device) {
    return device->backend == &cuda_backend ? device->adapter.index : -1;
}

int native_cuda_capability(const wf_device *device) {
    return device->backend == &cuda_backend ? device->adapter.capability : 0;
}

void *native_cuda_pointer(const struct buffer *buffer) {
    struct span span = buffer_stored(buffer)->segments[0].span;
    return (char *)span.block + span.offset;
}

static wf_status check_backend(const wf_device *device) {
    if (device->backend == &cuda_backend) return WF_OK;
    return error_set(WF_ERROR_UNSUPPORTED, "%s is not a CUDA device", device->adapter.id);
}

static wf_status enter(wf_device *device, bool *was_pushed) {
    TRY(check_backend(device));
    TRY(device_enter(device));
    wf_status status = queue_make_room(device);
    *was_pushed = cuda_enter(device->queue);
    if (status == WF_OK) status = cuda_flush(device->queue);
    return status == WF_OK ? WF_OK : device_leave(device, cuda_leave(*was_pushed, status));
}

static wf_status order_streams(wf_device *device, CUstream other, bool is_ours_first) {
    bool was_pushed;
    TRY(enter(device, &was_pushed));
    const struct cuda_queue *queue = device->queue;
    CUresult result = cuda.cuEventRecord(queue->ordering, is_ours_first ? queue->stream : other);
    if (result == CUDA_SUCCESS)
        result = cuda.cuStreamWaitEvent(is_ours_first ? other : queue->stream, queue->ordering, 0);
    return device_leave(device, cuda_leave(was_pushed, cuda_check(result, "ordering two streams")));
}

wf_status native_cuda_wait_for(wf_device *device, void *stream) {
    return order_streams(device, stream, false);
}

wf_status native_cuda_signal(wf_device *device, void *stream) {
    return order_streams(device, stream, true);
}

static wf_status run_traced(wf_device *device, const struct native_cuda_call *call) {
    struct cuda_queue *queue = device->queue;
    int timer = trace_prepare(device);
    TRY(cuda_timer_mark(queue, timer, false));
    TRY(call->run(queue->stream, call->user));
    TRY(cuda_timer_mark(queue, timer, true));
    trace_commit(device, call->name, call->bytes_moved, 0);
    device->stats[WF_STAT_LAUNCHES]++;
    return cuda_weigh(queue, call->bytes_moved, 0, false) ? cuda_submit(queue) : WF_OK;
}

wf_status native_cuda_run(wf_device *device, const struct native_cuda_call *call) {
    bool was_pushed;
    TRY(enter(device, &was_pushed));
    return device_leave(device, cuda_leave(was_pushed, run_traced(device, call)));
}

static wf_status add_program(wf_device *device, const struct native_cuda_kernel *kernel,
                             const struct text *key, struct cuda_program **program) {
    struct cuda_queue *queue = device->queue;
    bool was_on_disk;
    TRY(cuda_program_create(queue, kernel->source, kernel->entry, program, &was_on_disk));
    wf_status status = map_put(&queue->native_programs, key->data, key->length, *program);
    if (status != WF_OK) {
        bool was_pushed = cuda_enter(queue);
        cuda_program_free(*program);
        return cuda_leave(was_pushed, status);
    }
    device_lock(device);
    device->stats[WF_STAT_COMPILES]++;
    device->stats[WF_STAT_DISK_HITS] += was_on_disk;
    device_unlock(device);
    return WF_OK;
}

static wf_status find_program(wf_device *device, const struct native_cuda_kernel *kernel,
                              struct cuda_program **program) {
    struct cuda_queue *queue = device->queue;
    struct text key = {0};
    text_append_bytes(&key, kernel->entry, strlen(kernel->entry) + 1);
    text_append(&key, kernel->source);
    wf_status status = text_status(&key);
    pthread_mutex_lock(&queue->native_lock);
    if (status == WF_OK && !(*program = map_get(&queue->native_programs, key.data, key.length)))
        status = add_program(device, kernel, &key, program);
    pthread_mutex_unlock(&queue->native_lock);
    text_free(&key);
    return status;
}

struct native_launch {
    const struct native_cuda_kernel *kernel;
    struct cuda_program *program;
};

static wf_status run_kernel(void *stream, void *user) {
    const struct native_launch *launch = user;
    const struct native_cuda_kernel *kernel = launch->kernel;
    struct cuda_program *program = launch->program;
    if (kernel->dynamic_shared_bytes > program->dynamic_shared_bytes) {
        TRY(cuda_check(cuda.cuFuncSetAttribute(program->function,
                                               CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                               (int)kernel->dynamic_shared_bytes),
                       "raising a kernel's shared memory"));
        program->dynamic_shared_bytes = kernel->dynamic_shared_bytes;
    }
    return cuda_check(cuda.cuLaunchKernel(program->function, MAX(kernel->grid[0], 1),
                                          MAX(kernel->grid[1], 1), MAX(kernel->grid[2], 1),
                                          kernel->block_threads, 1, 1, kernel->dynamic_shared_bytes,
                                          stream, kernel->parameters, NULL),
                      "launching a kernel");
}

wf_status native_cuda_launch(wf_device *device, const struct native_cuda_kernel *kernel) {
    struct native_launch launch = {.kernel = kernel};
    TRY(check_backend(device));
    TRY(process_check(device->backend));
    TRY(find_program(device, kernel, &launch.program));
    return native_cuda_run(device, &(struct native_cuda_call){kernel->entry, kernel->bytes_moved,
                                                              run_kernel, &launch});
}

struct device_attachment *native_cuda_attachment(wf_device *device) {
    if (device->backend != &cuda_backend) return NULL;
    return &((struct cuda_queue *)device->queue)->attachment;
}
