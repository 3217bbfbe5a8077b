// Pipelines, their bind groups, and dispatches.
#include "base/memory.h"
#include "device/webgpu/queue.h"

enum {
    MAX_BIND_GROUPS = 4096
};

wf_status webgpu_programs_open(struct webgpu_queue *queue) {
    WGPUBindGroupLayoutEntry slot = {
        .visibility = WGPUShaderStage_Compute,
        .buffer = {.type = WGPUBufferBindingType_Uniform, .hasDynamicOffset = true}};
    WGPUBindGroupEntry entry = {.buffer = queue->inline_buffer, .size = MAX_ARGUMENT_BYTES};
    webgpu_catch(queue);
    queue->argument_layout = wgpuDeviceCreateBindGroupLayout(
        queue->device, &(WGPUBindGroupLayoutDescriptor){.entryCount = 1, .entries = &slot});
    queue->argument_group = wgpuDeviceCreateBindGroup(
        queue->device, &(WGPUBindGroupDescriptor){
                           .layout = queue->argument_layout, .entryCount = 1, .entries = &entry});
    return webgpu_caught(queue, WF_ERROR_DEVICE, "preparing for arguments");
}

static void release_bind_group(void *group) {
    wgpuBindGroupRelease(group);
}

void webgpu_drop_bind_groups(struct webgpu_queue *queue) {
    map_clear(&queue->bind_groups, release_bind_group);
    queue->batch.group = NULL;
}

void webgpu_free_program(void *queue, void *pointer) {
    (void)queue;
    struct webgpu_program *program = pointer;
    wgpuComputePipelineRelease(program->pipeline);
    mem_free(program);
}

void webgpu_programs_close(struct webgpu_queue *queue) {
    webgpu_drop_bind_groups(queue);
    if (queue->mover) webgpu_free_program(queue, queue->mover);
    for (size_t i = 0; i < COUNT_OF(queue->layouts); i++)
        if (queue->layouts[i]) wgpuBindGroupLayoutRelease(queue->layouts[i]);
    if (queue->argument_group) wgpuBindGroupRelease(queue->argument_group);
    if (queue->argument_layout) wgpuBindGroupLayoutRelease(queue->argument_layout);
}

// ---- Compiling ----

static wf_status prepare_layout(struct webgpu_queue *queue, uint32_t count) {
    if (queue->layouts[count]) return WF_OK;
    WGPUBindGroupLayoutEntry entries[MAX_BINDINGS];
    for (uint32_t i = 0; i < count; i++)
        entries[i] = (WGPUBindGroupLayoutEntry){.binding = i,
                                                .visibility = WGPUShaderStage_Compute,
                                                .buffer.type = WGPUBufferBindingType_Storage};
    webgpu_catch(queue);
    WGPUBindGroupLayout layout = wgpuDeviceCreateBindGroupLayout(
        queue->device, &(WGPUBindGroupLayoutDescriptor){.entryCount = count, .entries = entries});
    wf_status status = webgpu_caught(queue, WF_ERROR_LIMIT, "laying out bindings");
    // Another thread's compile may have come first.
    WGPUBindGroupLayout none = NULL;
    if (status != WF_OK || !atomic_compare_exchange_strong(&queue->layouts[count], &none, layout))
        wgpuBindGroupLayoutRelease(layout);
    return status;
}

static bool uses_argument_buffer(const struct webgpu_program *program) {
    return program->argument_bytes && !program->uses_push_constants;
}

static WGPUPipelineLayout create_pipeline_layout(struct webgpu_queue *queue,
                                                 const struct webgpu_program *program) {
    WGPUBindGroupLayout groups[] = {queue->layouts[program->binding_count], queue->argument_layout};
    WGPUPushConstantRange range = {WGPUShaderStage_Compute, 0, program->argument_bytes};
    WGPUPipelineLayoutExtras extras = {.chain.sType = (WGPUSType)WGPUSType_PipelineLayoutExtras,
                                       .pushConstantRangeCount = 1,
                                       .pushConstantRanges = &range};
    WGPUPipelineLayoutDescriptor descriptor = {
        .nextInChain = program->uses_push_constants ? &extras.chain : NULL,
        .bindGroupLayoutCount = uses_argument_buffer(program) ? 2 : 1,
        .bindGroupLayouts = groups};
    return wgpuDeviceCreatePipelineLayout(queue->device, &descriptor);
}

static wf_status create_pipeline(struct webgpu_queue *queue, const struct text *code,
                                 struct webgpu_program *program) {
    WGPUShaderSourceWGSL source = {.chain.sType = WGPUSType_ShaderSourceWGSL,
                                   .code = {code->data, code->length}};
    webgpu_catch(queue);
    WGPUShaderModule module = wgpuDeviceCreateShaderModule(
        queue->device, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
    wf_status status = webgpu_caught(queue, WF_ERROR_COMPILE, "checking its WGSL");
    if (status == WF_OK) {
        webgpu_catch(queue);
        WGPUComputePipelineDescriptor descriptor = {
            .layout = create_pipeline_layout(queue, program),
            .compute = {.module = module, .entryPoint = webgpu_string("weft_main")}};
        program->pipeline = wgpuDeviceCreateComputePipeline(queue->device, &descriptor);
        status = webgpu_caught(queue, WF_ERROR_COMPILE, "compiling it");
        wgpuPipelineLayoutRelease(descriptor.layout);
        if (status != WF_OK) wgpuComputePipelineRelease(program->pipeline);
    }
    wgpuShaderModuleRelease(module);
    return status;
}

// wgpu-native cannot hand out compiled code. The drivers keep their own caches on disk.
wf_status webgpu_compile(void *state, const struct program_source *source, void **result,
                         bool *was_on_disk) {
    struct webgpu_queue *queue = state;
    const struct lang_output *output = source->output;
    struct webgpu_program *program = mem_alloc(sizeof *program);
    if (!program) return WF_ERROR_MEMORY;
    *program = (struct webgpu_program){.binding_count = (uint32_t)output->binding_count,
                                       .argument_bytes = output->argument_bytes,
                                       .uses_push_constants =
                                           output->uses_push_constants && output->argument_bytes};
    wf_status status = prepare_layout(queue, program->binding_count);
    if (status == WF_OK) status = create_pipeline(queue, &output->source, program);
    if (status != WF_OK) {
        mem_free(program);
        return error_set(status, "kernel %s: %s", source->name, error_message());
    }
    *result = program;
    *was_on_disk = false;
    return WF_OK;
}

// ---- Launching ----

static wf_status find_bind_group(struct webgpu_queue *queue, const struct span *spans,
                                 uint32_t count, WGPUBindGroup *group) {
    size_t key_bytes = count * sizeof *spans;
    if ((*group = map_get(&queue->bind_groups, spans, key_bytes))) return WF_OK;
    if (queue->bind_groups.count >= MAX_BIND_GROUPS) webgpu_drop_bind_groups(queue);
    WGPUBindGroupEntry entries[MAX_BINDINGS];
    for (uint32_t i = 0; i < count; i++)
        entries[i] = (WGPUBindGroupEntry){.binding = i,
                                          .buffer = spans[i].block,
                                          .offset = spans[i].offset,
                                          .size = spans[i].bytes};
    webgpu_catch(queue);
    *group = wgpuDeviceCreateBindGroup(queue->device,
                                       &(WGPUBindGroupDescriptor){.layout = queue->layouts[count],
                                                                  .entryCount = count,
                                                                  .entries = entries});
    wf_status status = webgpu_caught(queue, WF_ERROR_VALUE, "binding arrays");
    if (status == WF_OK) status = map_put(&queue->bind_groups, spans, key_bytes, *group);
    if (status != WF_OK) wgpuBindGroupRelease(*group);
    return status;
}

static wf_status prepare_timers(struct webgpu_queue *queue) {
    if (!queue->timer_results)
        TRY(webgpu_create_buffer(queue, sizeof(uint64_t[TIMER_COUNT][2]),
                                 WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc,
                                 &queue->timer_results));
    if (queue->timers) return WF_OK;
    webgpu_catch(queue);
    queue->timers = wgpuDeviceCreateQuerySet(
        queue->device,
        &(WGPUQuerySetDescriptor){.type = WGPUQueryType_Timestamp, .count = TIMER_COUNT * 2});
    return webgpu_caught(queue, WF_ERROR_DEVICE, "creating timers");
}

wf_status webgpu_dispatch(struct webgpu_queue *queue, const struct dispatch *dispatch,
                          uint32_t argument_bytes) {
    struct webgpu_batch *batch = &queue->batch;
    const struct webgpu_program *program = dispatch->program;
    WGPUBindGroup group;
    WGPUComputePassEncoder pass;
    uint32_t offset = 0;
    if (batch->work && batch->work + dispatch->work > queue->max_batch_work)
        TRY(webgpu_submit(queue));
    if (dispatch->timer != NO_TIMER) TRY(prepare_timers(queue));
    TRY(find_bind_group(queue, dispatch->bindings, program->binding_count, &group));
    if (uses_argument_buffer(program))
        TRY(webgpu_place_inline(queue, dispatch->arguments, argument_bytes, &offset));
    TRY(webgpu_pass(queue, dispatch->timer, &pass));

    if (batch->pipeline != program->pipeline)
        wgpuComputePassEncoderSetPipeline(pass, batch->pipeline = program->pipeline);
    if (batch->group != group)
        wgpuComputePassEncoderSetBindGroup(pass, 0, batch->group = group, 0, NULL);
    if (program->uses_push_constants)
        wgpuComputePassEncoderSetPushConstants(pass, 0, argument_bytes, dispatch->arguments);
    if (uses_argument_buffer(program))
        wgpuComputePassEncoderSetBindGroup(pass, 1, queue->argument_group, 1, &offset);
    wgpuComputePassEncoderDispatchWorkgroups(pass, dispatch->grid[0], dispatch->grid[1],
                                             dispatch->grid[2]);
    batch->work += dispatch->work;
    if (batch->work >= queue->max_batch_work) return webgpu_submit(queue);
    return webgpu_recorded(queue, dispatch->bytes_moved);
}

wf_status webgpu_launch(void *queue, const struct dispatch *dispatch) {
    const struct webgpu_program *program = dispatch->program;
    return webgpu_dispatch(queue, dispatch, program->argument_bytes);
}
