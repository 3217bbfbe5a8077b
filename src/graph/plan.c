// Turns fusion's groups into steps: which buffers each one takes over or needs, and its launches.
#include "graph/plan.h"

#include "graph/codegen/interior.h"
#include "graph/codegen/pieces.h"
#include "graph/codegen/split.h"
#include "graph/pipeline/pipeline.h"
#include "graph/plan_routine.h"
#include "graph/plan_scripts.h"

#include <stdlib.h>
#include <string.h>

enum {
    // Reusing a smaller buffer saves too little memory to be worth a second form of the kernel.
    MIN_DONATED_BYTES = 1 << 24,
    // Below this, one copy of everything beats several launches that copy only what is needed.
    MIN_ELEMENTS_TO_COPY_AROUND = 1 << 20,
};

struct builder {
    struct fusion *fusion;
    struct plan *plan;
    int group;
    struct step step;
    struct planned_buffer buffers[STEP_MAX_BUFFERS];
    struct planned_launch *launches;
    size_t launch_capacity;
};

void plan_follow_origins(const struct walk *walk, struct fused_kernel *fused) {
    for (size_t i = 0; i < fused->argument_count; i++) {
        struct argument_source *source = &fused->arguments[i];
        if (source->kind == SOURCE_SLIDING)
            source->number -= (uint64_t)walk->entries[source->slot].origin;
    }
}

static struct planned_launch *begin_launch(struct builder *b) {
    if (!mem_reserve(&b->launches, &b->launch_capacity, (size_t)b->step.launch_count + 1,
                     sizeof *b->launches))
        return NULL;
    b->launches[b->step.launch_count] = (struct planned_launch){0};
    return &b->launches[b->step.launch_count++];
}

static wf_status end_launch(struct builder *b, struct planned_launch *launch) {
    plan_follow_origins(b->fusion->walk, &launch->fused);
    b->plan->bytes += strlen(launch->fused.request.source) + sizeof *launch;
    return WF_OK;
}

static wf_status add_launch(struct builder *b, const struct nest *nest,
                            const struct schedule *schedule) {
    struct planned_launch *launch = begin_launch(b);
    if (!launch) return WF_ERROR_MEMORY;
    TRY(codegen_write(nest, schedule, b->fusion->traits, &b->plan->arena, &launch->fused));
    for (size_t i = 0; i < launch->fused.argument_count; i++) {
        struct argument_source *source = &launch->fused.arguments[i];
        if (source->kind == SOURCE_BUFFER)
            source->window = pieces_window(nest, b->fusion->traits, source->slot);
    }
    return end_launch(b, launch);
}

static wf_status add_piece(struct builder *b) {
    struct fusion *fusion = b->fusion;
    struct schedule schedule;
    if (!schedule_nest(fusion->nest, fusion->traits, true, &schedule)) schedule.splits = 1;
    if (schedule.splits == 1) return add_launch(b, fusion->nest, &schedule);
    uint64_t scratch_bytes[NEST_SPARE];
    int count =
        split_nest(fusion->nest, &schedule, fusion->trial, b->step.buffer_count, scratch_bytes);
    for (int i = 0; i < count; i++)
        b->buffers[b->step.buffer_count++] =
            (struct planned_buffer){scratch_bytes[i], NO_NODE, NO_NODE};
    TRY(add_launch(b, fusion->nest, &schedule));
    schedule_nest(fusion->trial, fusion->traits, false, &schedule);
    return add_launch(b, fusion->trial, &schedule);
}

static wf_status add_pieces(struct builder *b) {
    struct fusion *fusion = b->fusion;
    struct pieces pieces = pieces_choose(fusion->nest, fusion->traits);
    if (pieces.count == 1) return add_piece(b);
    const struct nest *whole = nest_snapshot(&fusion->arena, fusion->nest);
    if (!whole) return WF_ERROR_MEMORY;
    for (int64_t i = 0; i < pieces.count; i++) {
        nest_assign(fusion->nest, whole);
        pieces_narrow(&pieces, i, fusion->nest);
        TRY(add_piece(b));
    }
    return WF_OK;
}

// Uses up fusion->nest.
static wf_status add_nest(struct builder *b) {
    struct fusion *fusion = b->fusion;
    struct interior interior;
    TRY(interior_choose(fusion->nest, fusion->traits, &fusion->arena, &interior));
    if (!interior.axes) return add_pieces(b);
    const struct nest *whole = nest_snapshot(&fusion->arena, fusion->nest);
    if (!whole) return WF_ERROR_MEMORY;
    TRY(interior_narrow(&interior, &fusion->arena, fusion->nest));
    if (!nest_has_room(fusion, fusion->nest, 0)) {
        nest_assign(fusion->nest, whole);
        return add_pieces(b);
    }
    TRY(add_pieces(b));
    FOR_EACH_BIT (axis, interior.axes) {
        nest_assign(fusion->nest, whole);
        interior_narrow_to_border(&interior, axis, fusion->nest);
        TRY(add_pieces(b));
    }
    return WF_OK;
}

static bool is_dead_after_step(const struct builder *b, int index) {
    const struct fact *fact = &b->fusion->facts[index];
    const struct node *node = fusion_node(b->fusion, index);
    return !fact->survives && fact->last_reader == b->group && fact->group != b->group &&
           (node->kind != NODE_STORED || node_owns_buffer(node));
}

static void take_buffer(struct builder *b, struct nest *nest, int output, int donor) {
    b->buffers[output].donor = donor;
    for (int i = 0; i < nest->value_count; i++)
        if (value_reads_array(&nest->values[i]) && nest->values[i].slot == donor)
            nest->values[i].slot = STEP_SLOT(output);
}

// An output can take the buffer of a dying input that is read at the very same positions.
static void take_dead_inputs(struct builder *b, struct nest *nest) {
    uint32_t points = nest->roles[AXIS_PARALLEL] | nest->roles[AXIS_WIDE];
    // Until a view is stored, other threads can reach its base.
    for (int output = 0; output < nest->store_count; output++)
        if (fusion_node(b->fusion, b->buffers[output].node)->kind == NODE_VIEW) return;
    for (int output = 0; output < nest->store_count; output++) {
        const struct store *store = &nest->stores[output];
        for (int i = 0; i < nest->value_count && b->buffers[output].donor == NO_NODE; i++) {
            const struct value *load = &nest->values[i];
            if (load->kind != VALUE_LOAD || load->slot < 0 || load->access != store->access ||
                load->dtype != store->dtype || (points & ~load->axes))
                continue;
            uint64_t bytes = node_bytes(fusion_node(b->fusion, load->slot));
            if (bytes == b->buffers[output].bytes &&
                (int64_t)bytes >= threshold(b->fusion->traits, MIN_DONATED_BYTES) &&
                is_dead_after_step(b, load->slot) && fusion_can_overwrite(nest, load->slot, store))
                take_buffer(b, nest, output, load->slot);
        }
    }
}

static wf_status add_copy(struct builder *b, int base, const struct layout *region) {
    if (shape_count(&region->shape) == 0) return WF_OK;
    const struct node *node = fusion_node(b->fusion, base);
    struct nest *nest = b->fusion->nest;
    nest_clear(nest);
    struct access span = nest_span(nest, region);
    struct value load = {.kind = VALUE_LOAD,
                         .dtype = node->dtype,
                         .slot = base,
                         .access = nest_add_access(nest, &span),
                         .is_foreign = node_is_foreign(node)};
    nest->stores[nest->store_count++] =
        (struct store){.value = nest_add_value(nest, &load),
                       .access = load.access,
                       .slot = STEP_SLOT(0),
                       .dtype = node->dtype,
                       .is_padded = shape_count(&region->shape) == node->count};
    return add_nest(b);
}

// The same elements with positive strides, largest first. False if its rows interleave.
static bool sort_region(const struct layout *region, struct layout *sorted) {
    *sorted = (struct layout){.offset = region->offset};
    for (int axis = 0; axis < region->shape.rank; axis++) {
        int64_t size = region->shape.dims[axis], stride = llabs(region->strides[axis]);
        if (size == 1) continue;
        if (region->strides[axis] < 0) sorted->offset -= stride * (size - 1);
        int place = sorted->shape.rank++;
        for (; place > 0 && sorted->strides[place - 1] < stride; place--) {
            sorted->strides[place] = sorted->strides[place - 1];
            sorted->shape.dims[place] = sorted->shape.dims[place - 1];
        }
        sorted->strides[place] = stride;
        sorted->shape.dims[place] = size;
    }
    int64_t span = 1;
    for (int axis = sorted->shape.rank - 1; axis >= 0; axis--) {
        if (sorted->strides[axis] < span) return false;
        span += sorted->strides[axis] * (sorted->shape.dims[axis] - 1);
    }
    return true;
}

// Copies into the step's output at least what the update leaves of its base.
static wf_status copy_around(struct builder *b, const struct node *update) {
    int base = input_index(update, 0);
    struct layout region = update_region(update), sorted;
    if (update->count < threshold(b->fusion->traits, MIN_ELEMENTS_TO_COPY_AROUND) ||
        update->inputs[1]->count * 2 < update->count || !sort_region(&region, &sorted))
        return add_copy(b, base, &(struct layout){{1, {update->count}}, {1}, 0});
    int64_t span = 1;
    for (int axis = sorted.shape.rank - 1; axis >= 0; axis--) {
        int64_t gap = sorted.strides[axis] - span;
        if (gap > 0) {
            // The last row of the region has no gap after it, and leaves room for the gap's axis.
            struct layout gaps = sorted;
            gaps.offset += span;
            gaps.shape.dims[axis]--;
            gaps.shape.rank = axis + 2;
            if (gaps.shape.rank > WF_MAX_RANK)
                return add_copy(b, base, &(struct layout){{1, {update->count}}, {1}, 0});
            gaps.shape.dims[axis + 1] = gap;
            gaps.strides[axis + 1] = 1;
            TRY(add_copy(b, base, &gaps));
        }
        span += sorted.strides[axis] * (sorted.shape.dims[axis] - 1);
    }
    int64_t end = sorted.offset + span;
    TRY(add_copy(b, base, &(struct layout){{1, {sorted.offset}}, {1}, 0}));
    return add_copy(b, base, &(struct layout){{1, {update->count - end}}, {1}, end});
}

static void add_buffer(struct builder *b, int node) {
    b->buffers[b->step.buffer_count++] =
        (struct planned_buffer){node_bytes(fusion_node(b->fusion, node)), node, NO_NODE};
}

static void add_buffers(struct builder *b, const struct group *group) {
    for (int i = 0; i < group->member_count; i++) add_buffer(b, group->members[i]);
}

OUT_OF_LINE static wf_status try_pipeline(struct builder *b) {
    struct pipeline pipeline;
    struct tiling tiling;
    TRY(pipeline_gather(b->fusion, b->group, &pipeline));
    if (!pipeline_tile(&pipeline, &tiling)) return WF_OK;
    for (int i = 0; i < tiling.output_count; i++)
        add_buffer(b, pipeline.fields[tiling.outputs[i]].node);
    b->step.stages = tiling.group_count;
    b->group += tiling.group_count - 1;
    struct planned_launch *launch = begin_launch(b);
    if (!launch) return WF_ERROR_MEMORY;
    TRY(pipeline_write(&pipeline, &tiling, &b->plan->arena, &launch->fused));
    return end_launch(b, launch);
}

static wf_status add_routine(struct builder *b) {
    TRY(plan_ports(b->fusion, b->group, &b->plan->arena, &b->step.ports));
    if (!b->step.ports) return WF_OK;
    b->plan->bytes += strlen(b->step.ports->code.request.source);
    if (b->step.ports->has_epilogue) add_buffers(b, &b->fusion->groups[++b->group]);
    return WF_OK;
}

static wf_status build_step(struct builder *b) {
    const struct group *group = &b->fusion->groups[b->group];
    const struct node *first = fusion_node(b->fusion, group->members[0]);
    b->step = (struct step){.routine = b->fusion->facts[group->members[0]].routine,
                            .tuned = group->members[0],
                            .group = b->group};
    if (b->step.routine) return add_routine(b);
    if (group->nest && pipeline_may_pay(b->fusion, b->group)) TRY(try_pipeline(b));
    if (b->step.stages) return WF_OK;
    add_buffers(b, group);
    if (!group->nest) return WF_OK;

    int base = first->kind == NODE_UPDATE ? input_index(first, 0) : NO_NODE;
    if (base == NO_NODE)
        take_dead_inputs(b, group->nest);
    else if (is_dead_after_step(b, base) &&
             fusion_can_overwrite(group->nest, base, &group->nest->stores[0]))
        take_buffer(b, group->nest, 0, base);
    else
        TRY(copy_around(b, first));
    nest_assign(b->fusion->nest, group->nest);
    return add_nest(b);
}

static wf_status build_steps(struct builder *b) {
    struct plan *plan = b->plan;
    plan->steps = arena_alloc(&plan->arena, (size_t)b->fusion->group_count * sizeof *plan->steps);
    if (!plan->steps) return WF_ERROR_MEMORY;
    for (; b->group < b->fusion->group_count; b->group++) {
        struct step *step = &b->step;
        TRY(build_step(b));
        step->buffers =
            arena_copy(&plan->arena, b->buffers, (size_t)step->buffer_count * sizeof *b->buffers);
        step->launches =
            arena_copy(&plan->arena, b->launches, (size_t)step->launch_count * sizeof *b->launches);
        if (!step->buffers || !step->launches) return WF_ERROR_MEMORY;
        plan->steps[plan->step_count++] = *step;
    }
    return plan_scripts(b->fusion, plan);
}

wf_status plan_build(struct fusion *fusion, struct plan **plan) {
    *plan = mem_zeroed(1, sizeof **plan);
    if (!*plan) return WF_ERROR_MEMORY;
    struct builder builder = {.fusion = fusion, .plan = *plan};
    wf_status status = build_steps(&builder);
    mem_free(builder.launches);
    if (status != WF_OK) {
        plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

wf_status plan_compile(struct plan *plan, wf_device *device) {
    for (int i = 0; i < plan->step_count; i += MAX(plan->steps[i].script.step_count, 1)) {
        for (int k = 0; k < plan->steps[i].launch_count && !plan->steps[i].script.step_count; k++) {
            struct planned_launch *planned = &plan->steps[i].launches[k];
            if (planned->kernel) continue;
            planned->launch.argument_count = planned->fused.argument_count;
            planned->launch.bytes_moved = planned->fused.bytes_moved;
            planned->launch.work = planned->fused.work;
            TRY(launch_set_blocks(&planned->launch, device, planned->fused.blocks));
            struct kernel *kernel;
            TRY(kernel_get(device, &planned->fused.request, &kernel));
            kernel_retain(planned->kernel = kernel);
        }
    }
    return WF_OK;
}

void plan_free(void *pointer) {
    struct plan *plan = pointer;
    if (!plan) return;
    for (int i = 0; i < plan->step_count; i++)
        for (int k = 0; k < plan->steps[i].launch_count; k++)
            kernel_release(plan->steps[i].launches[k].kernel);
    arena_free(&plan->arena);
    mem_free(plan);
}
