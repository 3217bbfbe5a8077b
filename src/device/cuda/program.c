// Programs: CUDA C, compiled or found on disk, and loaded into the context.
#include "base/memory.h"
#include "device/cuda/compiler.h"
#include "device/cuda/queue.h"

static wf_status load(struct cuda_program *program, const struct text *cubin, const char *entry) {
    TRY(cuda_check(cuda.cuModuleLoadData(&program->module, cubin->data), "loading a kernel"));
    CUresult found = cuda.cuModuleGetFunction(&program->function, program->module, entry);
    if (found == CUDA_SUCCESS) return WF_OK;
    cuda.cuModuleUnload(program->module);
    if (found != CUDA_ERROR_NOT_FOUND) return cuda_failure(found, "loading a kernel");
    return error_set(WF_ERROR_COMPILE, "there is no kernel named %s", entry);
}

wf_status cuda_program_create(const struct cuda_queue *queue, const char *source, const char *entry,
                              struct cuda_program **result, bool *was_on_disk) {
    struct cuda_program *program = mem_zeroed(1, sizeof *program);
    if (!program) return WF_ERROR_MEMORY;
    struct text cubin = {0};
    *was_on_disk = cuda_find_compiled(source, queue->capability, &cubin);
    wf_status status = *was_on_disk ? WF_OK : cuda_compile(source, queue->capability, &cubin);
    if (status == WF_OK) {
        bool was_pushed = cuda_enter(queue);
        status = cuda_leave(was_pushed, load(program, &cubin, entry));
    }
    text_free(&cubin);
    if (status == WF_OK)
        *result = program;
    else
        mem_free(program);
    return status;
}

void cuda_program_free(void *pointer) {
    struct cuda_program *program = pointer;
    cuda.cuModuleUnload(program->module);
    mem_free(program);
}
