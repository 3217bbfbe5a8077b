// Two kinds of steps are given to scripts: many that need little but stored arrays, as an
// optimizer's do, and tiny ones in a row, as the boundaries after a sweep are.
#include "graph/plan_scripts.h"

#include "graph/script/script.h"

enum {
    MAX_POOLED_POINTS = 256 << 10, // a larger kernel takes longer than its launch
    MAX_POOLED_DEPTH = 2,
    MIN_POOLED_LAUNCHES = 8,
    MIN_LAUNCHES_IN_A_ROW = 3,
    STATEMENTS_PER_LAUNCH = 2, // that take as long
};

struct size {
    int64_t points; // INT64_MAX where no script can take the step
    int launches, statements;
};

static struct size size_of(const struct fusion *fusion, const struct step *step) {
    const struct nest *nest = fusion->groups[step->group].nest;
    struct size size = {step->routine || step->stages ? INT64_MAX : 0, step->launch_count, 0};
    if (size.points || !nest) return size;
    const struct node *first = fusion_node(fusion, step->buffers[0].node);
    size.points = nest_extent(nest, nest->roles[AXIS_PARALLEL] | nest->roles[AXIS_WIDE] |
                                        nest->roles[AXIS_SHORT]);
    if (step->buffers[0].donor == NO_NODE) size.points = MAX(size.points, first->count);
    size.statements = MAX(nest->store_count, step->launch_count);
    for (const struct value *value = nest->values; value < nest->values + nest->value_count;
         value++) {
        size.statements += value->kind == VALUE_REDUCE;
        if (value->node >= 0 && !value_reads_array(value) &&
            !script_takes(fusion_node(fusion, value->node)))
            size.points = INT64_MAX;
        if (value->is_foreign) size.points = INT64_MAX;
    }
    return size;
}

static wf_status give_to_script(struct plan *plan, int first, int count) {
    int *nodes = arena_alloc(&plan->arena, (size_t)count * NEST_MAX_STORES * sizeof *nodes);
    if (!nodes) return WF_ERROR_MEMORY;
    struct planned_script *script = &plan->steps[first].script;
    *script = (struct planned_script){.step_count = count, .nodes = nodes};
    for (const struct step *step = &plan->steps[first]; step < &plan->steps[first + count]; step++)
        for (int i = 0; i < step->buffer_count && step->buffers[i].node != NO_NODE; i++)
            nodes[script->node_count++] = step->buffers[i].node;
    return WF_OK;
}

// How many pooled steps lead up to this one, with itself; 0 if it cannot go first.
static int pooled_depth(const struct fusion *fusion, const struct step *step, const int *depths) {
    const struct nest *nest = fusion->groups[step->group].nest;
    if (!nest || size_of(fusion, step).points > threshold(fusion->traits, MAX_POOLED_POINTS) ||
        fusion_node(fusion, step->buffers[0].node)->kind == NODE_UPDATE)
        return 0;
    for (int i = 0; i < step->buffer_count; i++)
        if (step->buffers[i].donor != NO_NODE) return 0;
    int depth = 1;
    for (const struct value *value = nest->values; value < nest->values + nest->value_count;
         value++) {
        if (value->kind == VALUE_REDUCE) return 0;
        int group = value_reads_array(value) ? fusion->facts[value->slot].group : NO_GROUP;
        if (group == NO_GROUP) continue;
        if (depths[group] == 0 || depths[group] == MAX_POOLED_DEPTH) return 0;
        depth = MAX(depth, depths[group] + 1);
    }
    return depth;
}

static wf_status pool_steps(struct fusion *fusion, struct plan *plan, int *pooled) {
    int *depths = arena_alloc(&fusion->arena, (size_t)fusion->group_count * sizeof *depths);
    const struct step *steps =
        arena_copy(&fusion->arena, plan->steps, (size_t)plan->step_count * sizeof *steps);
    if (!depths || !steps) return WF_ERROR_MEMORY;
    int count = 0;
    for (int i = 0; i < plan->step_count; i++) {
        depths[steps[i].group] = pooled_depth(fusion, &steps[i], depths);
        count += depths[steps[i].group] > 0;
    }
    if (count < MIN_POOLED_LAUNCHES) return WF_OK;
    for (int i = 0, others = count; i < plan->step_count; i++)
        plan->steps[depths[steps[i].group] ? (*pooled)++ : others++] = steps[i];
    return give_to_script(plan, 0, count);
}

wf_status plan_scripts(struct fusion *fusion, struct plan *plan) {
    if (works_alone(fusion->traits, FAMILY_ELEMENTWISE)) return WF_OK; // a launch is only a call
    int first = 0;
    if (plan->step_count >= MIN_POOLED_LAUNCHES) TRY(pool_steps(fusion, plan, &first));
    for (int end; first < plan->step_count; first = MAX(end, first + 1)) {
        int launches = 0, statements = 0;
        for (end = first; end < plan->step_count; end++) {
            struct size size = size_of(fusion, &plan->steps[end]);
            if (size.points > threshold(fusion->traits, SCRIPT_BLOCK_POINTS)) break;
            launches += size.launches;
            statements += size.statements;
        }
        if (launches >= MIN_LAUNCHES_IN_A_ROW && statements <= launches * STATEMENTS_PER_LAUNCH)
            TRY(give_to_script(plan, first, end - first));
    }
    return WF_OK;
}
