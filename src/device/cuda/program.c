// Programs. NVRTC takes tens of milliseconds for each, and a plan or a routine asks for all of its
// kernels before it launches any. So compiling waits for that launch, and then runs on many
// threads.
#include "base/memory.h"
#include "device/cuda/compiler.h"
#include "device/cuda/queue.h"
#include "device/threads.h"

#include <string.h>

enum {
    MAX_COMPILING_THREADS = 8
};

struct compilation {
    struct cuda_program *program;
    int capability;
    struct text cubin;
    wf_status status;
    pthread_t thread;
    bool has_thread;
};

static wf_status load(struct cuda_program *program, const struct text *cubin) {
    CUmodule module;
    TRY(cuda_check(cuda.cuModuleLoadData(&module, cubin->data), "loading a kernel"));
    CUresult found = cuda.cuModuleGetFunction(&program->function, module, program->entry);
    if (found != CUDA_SUCCESS) {
        cuda.cuModuleUnload(module);
        if (found != CUDA_ERROR_NOT_FOUND) return cuda_failure(found, "loading a kernel");
        return error_set(WF_ERROR_COMPILE, "there is no kernel named %s", program->entry);
    }
    program->module = module;
    text_free(&program->source);
    return WF_OK;
}

static void *run_compilation(void *argument) {
    struct compilation *job = argument;
    job->status = cuda_compile(job->program->source.data, job->capability, &job->cubin);
    return NULL;
}

static wf_status build(const struct cuda_queue *queue, struct cuda_program *program) {
    if (program->module) return WF_OK;
    struct compilation job = {.program = program, .capability = queue->capability};
    run_compilation(&job);
    if (job.status == WF_OK) job.status = load(program, &job.cubin);
    text_free(&job.cubin);
    return job.status;
}

// What fails here stays unbuilt.
static void build_together(struct compilation *jobs, size_t count) {
    for (size_t i = 1; i < count; i++)
        jobs[i].has_thread = thread_start(&jobs[i].thread, run_compilation, &jobs[i]);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].has_thread)
            pthread_join(jobs[i].thread, NULL);
        else
            run_compilation(&jobs[i]);
        if (jobs[i].status == WF_OK) (void)load(jobs[i].program, &jobs[i].cubin);
        text_free(&jobs[i].cubin);
    }
}

static wf_status build_waiting(struct cuda_queue *queue) {
    struct compilation jobs[MAX_COMPILING_THREADS];
    size_t count = 0, most = MIN(thread_processors(), MAX_COMPILING_THREADS);
    for (; count < most && queue->waiting; queue->waiting = queue->waiting->next_waiting)
        jobs[count++] =
            (struct compilation){.program = queue->waiting, .capability = queue->capability};
    build_together(jobs, count);
    // A second try on this thread gives a failure its message.
    for (size_t i = 0; i < count; i++) TRY(build(queue, jobs[i].program));
    return WF_OK;
}

wf_status cuda_program_prepare(struct cuda_queue *queue, struct cuda_program *program) {
    while (queue->waiting) TRY(build_waiting(queue));
    return build(queue, program);
}

static void program_free(struct cuda_program *program) {
    if (program->module) cuda.cuModuleUnload(program->module);
    text_free(&program->source);
    mem_free(program);
}

static wf_status start(struct cuda_queue *queue, struct cuda_program *program, const char *source,
                       bool may_wait, bool *was_on_disk) {
    struct text cubin = {0};
    *was_on_disk = cuda_find_compiled(source, queue->capability, &cubin);
    if (*was_on_disk) {
        wf_status status = load(program, &cubin);
        text_free(&cubin);
        return status;
    }
    text_append(&program->source, source);
    TRY(text_status(&program->source));
    if (!may_wait) return build(queue, program);
    program->next_waiting = queue->waiting;
    queue->waiting = program;
    return WF_OK;
}

wf_status cuda_program_create(struct cuda_queue *queue, const char *source, const char *entry,
                              bool may_wait, struct cuda_program **result, bool *was_on_disk) {
    struct cuda_program *program = mem_zeroed(1, sizeof *program);
    if (!program) return WF_ERROR_MEMORY;
    program->entry = entry;
    wf_status status = start(queue, program, source, may_wait, was_on_disk);
    if (status != WF_OK) {
        program_free(program);
        return status;
    }
    program->next = queue->programs;
    *result = queue->programs = program;
    return WF_OK;
}

void cuda_drop_programs(struct cuda_queue *queue) {
    for (struct cuda_program *program; (program = queue->programs);) {
        queue->programs = program->next;
        program_free(program);
    }
    map_clear(&queue->native_programs, NULL);
}
