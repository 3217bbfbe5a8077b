// Copies and clears on the device. WebGPU's own commands for them end the compute pass, which costs
// as much as twenty launches; they reach a quarter of an H100's bandwidth; and they cannot copy
// within one buffer. So a kernel does most cases.
#include "base/memory.h"
#include "device/webgpu/queue.h"

#include <string.h>

extern const char wgsl_mover[];

enum {
    MOVER_THREADS = 256,
    MOVER_MAX_BLOCKS = 65535,
    LARGE_BYTES = 1 << 20,
    VECTOR_BYTES = 16,
};

// As in mover.wgsl.
enum job_kind {
    JOB_COPY,
    JOB_CLEAR,
    JOB_WRITE,
};

struct job {
    uint32_t target_start, source_start, count, kind;
    char words[WEBGPU_MOVER_WRITE_BYTES];
};

static struct span whole_block(struct span span) {
    return (struct span){span.block, 0, wgpuBufferGetSize(span.block) & ~(uint64_t)3};
}

static bool can_bind(const struct webgpu_queue *queue, struct span span) {
    uint64_t bytes = whole_block(span).bytes;
    return bytes >= VECTOR_BYTES && bytes <= queue->max_binding_bytes;
}

bool webgpu_mover_pays(const struct webgpu_queue *queue, struct span target) {
    bool pays = target.bytes < LARGE_BYTES ? queue->batch.pass != NULL : !queue->is_software;
    return pays && can_bind(queue, target);
}

static wf_status prepare_mover(struct webgpu_queue *queue) {
    if (queue->mover) return WF_OK;
    struct lang_output output = {.source = {(char *)wgsl_mover, strlen(wgsl_mover), 0, false},
                                 .argument_bytes = sizeof(struct job),
                                 .binding_count = 4};
    bool was_on_disk;
    return webgpu_compile(queue, &(struct program_source){.name = "mover", .output = &output},
                          &queue->mover, &was_on_disk);
}

static wf_status move(struct webgpu_queue *queue, enum job_kind kind, struct span target,
                      struct span source, const void *words) {
    TRY(prepare_mover(queue));
    struct job job;
    job.target_start = (uint32_t)(target.offset / 4);
    job.source_start = (uint32_t)(source.offset / 4);
    job.count = (uint32_t)(webgpu_whole_words(target.bytes) / 4);
    job.kind = kind;
    if (words) memcpy(job.words, words, target.bytes);
    struct span bindings[] = {whole_block(target), whole_block(target), whole_block(source),
                              whole_block(source)};
    uint32_t blocks = MIN(job.count / (MOVER_THREADS * 4) + 1, MOVER_MAX_BLOCKS);
    struct dispatch dispatch = {queue->mover,     {blocks, 1, 1}, &job, bindings,
                                target.bytes * 2, NO_TIMER,       0,    false};
    return webgpu_dispatch(queue, &dispatch,
                           (uint32_t)(offsetof(struct job, words) + (words ? target.bytes : 0)));
}

wf_status webgpu_mover_write(struct webgpu_queue *queue, struct span target, const void *source) {
    return move(queue, JOB_WRITE, target, target, source);
}

wf_status webgpu_copy(void *queue, struct span target, struct span source) {
    if (target.block == source.block ||
        (webgpu_mover_pays(queue, target) && can_bind(queue, source)))
        return move(queue, JOB_COPY, target, source, NULL);
    TRY(webgpu_record_copy(queue, target, source));
    return webgpu_recorded(queue, target.bytes * 2);
}

wf_status webgpu_zero(void *queue, struct span target) {
    if (webgpu_mover_pays(queue, target)) return move(queue, JOB_CLEAR, target, target, NULL);
    WGPUCommandEncoder encoder;
    TRY(webgpu_encoder(queue, &encoder));
    wgpuCommandEncoderClearBuffer(encoder, target.block, target.offset,
                                  webgpu_whole_words(target.bytes));
    return webgpu_recorded(queue, target.bytes);
}
