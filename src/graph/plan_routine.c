#include "graph/plan_routine.h"

#include "graph/codegen/ports.h"
#include "graph/codegen/traffic.h"
#include "graph/tuned.h"

#include <stdlib.h>

enum {
    // A kernel has a copy of the epilogue for each result of a thread.
    MAX_EPILOGUE_VALUES = 48,
    MAX_EPILOGUE_WORK = 128,
};

struct planner {
    struct fusion *fusion;
    int group, index;
    struct tuned_call tuned;
    struct usage usage;
    struct port_nest ports[MAX_PORTS];
    size_t port_count;
    struct planned_ports *planned;
};

// Takes a copy of fusion->nest as the port of an operand.
static wf_status try_port(struct planner *p, size_t operand, int given, bool *fits) {
    const struct routine_call *call = &p->tuned.call;
    struct port_nest *port = &p->ports[p->port_count];
    *port = (struct port_nest){.port = &p->fusion->facts[p->index].ports[operand],
                               .nest = nest_snapshot(&p->fusion->arena, p->fusion->nest),
                               .given = given};
    if (!port->nest) return WF_ERROR_MEMORY;
    *fits = port_arrange(port, &(given < 0 ? &call->inputs[operand] : call->outputs)->layout.shape,
                         p->fusion->traits);
    p->planned->forms[operand] = port->form;
    p->port_count += *fits;
    return WF_OK;
}

static wf_status add_port(struct planner *p, size_t operand, int given) {
    bool fits;
    TRY(try_port(p, operand, given, &fits));
    return fits ? WF_OK : fusion_cannot_lower(p->fusion, p->index);
}

static void add_result_store(struct nest *nest, int given) {
    const struct value *value = &nest->values[given];
    nest->stores[nest->store_count] = (struct store){.value = given,
                                                     .access = value->access,
                                                     .slot = STEP_SLOT(nest->store_count),
                                                     .dtype = value->dtype};
    nest->store_count++;
}

// ---- Epilogues ----

// The one load of the result, if it takes each element once. Otherwise -1.
static int find_result(const struct nest *nest, const struct node *result) {
    int found = -1;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (!value_reads_array(value) || value->slot != (int)result->walk_index) continue;
        if (found >= 0 || value->kind != VALUE_LOAD || value->axes != nest->roles[AXIS_PARALLEL])
            return -1;
        // All of an array starts at 0, wherever its other views slide.
        struct access access = nest->accesses[value->access];
        access.slides_with = 0;
        if (!access_is_permutation(nest, &access, result->count)) return -1;
        found = i;
    }
    return found;
}

// A routine's threads run along its result, so all else of that size must lie the same way.
static bool runs_along_result(const struct nest *nest, int given) {
    uint32_t axes = nest->roles[AXIS_PARALLEL];
    int inner = traffic_inner_axis(&nest->accesses[nest->values[given].access], axes);
    bool runs = inner != NO_AXIS;
    for (int i = 0; runs && i < nest->store_count; i++)
        runs = nest->accesses[nest->stores[i].access].strides[inner] == 1;
    for (int i = 0; runs && i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (value->kind == VALUE_LOAD && value->axes == axes)
            runs = traffic_inner_axis(&nest->accesses[value->access], axes) == inner;
    }
    return runs;
}

static bool is_light_and_elementwise(const struct fusion *fusion, const struct group *group) {
    const struct nest *nest = group->nest;
    if (!nest || fusion_node(fusion, group->members[0])->kind == NODE_UPDATE ||
        nest->roles[AXIS_WIDE] || nest->roles[AXIS_SHORT])
        return false;
    return nest->value_count <= MAX_EPILOGUE_VALUES && nest_work(nest) <= MAX_EPILOGUE_WORK;
}

// A call's other results are not there until the routine has run.
static bool reads_other_results(const struct planner *p, const struct nest *nest, int given) {
    for (int i = 0; i < nest->value_count; i++)
        if (i != given && value_reads_array(&nest->values[i]) &&
            p->fusion->facts[nest->values[i].slot].group == p->group)
            return true;
    return false;
}

static wf_status try_epilogue(struct planner *p) {
    struct fusion *fusion = p->fusion;
    const struct node *result = p->tuned.results[0].node;
    size_t operand = p->tuned.call.input_count;
    if (p->group + 1 == fusion->group_count || !result || !walk_has(fusion->walk, result) ||
        fusion->facts[p->index].ports[operand].demand != PORT_ANY)
        return WF_OK;
    const struct group *next = &fusion->groups[p->group + 1];
    int given = is_light_and_elementwise(fusion, next) ? find_result(next->nest, result) : -1;
    if (given < 0 || !runs_along_result(next->nest, given) ||
        reads_other_results(p, next->nest, given))
        return WF_OK;
    struct nest *nest = fusion->nest;
    nest_assign(nest, next->nest);
    nest->accesses[nest->values[given].access].slides_with = 0;
    const struct fact *fact = &fusion->facts[result->walk_index];
    bool keeps_result =
        fact_must_last(fusion, (int)result->walk_index) || fact->last_reader > p->group + 1;
    if (keeps_result) add_result_store(nest, given);

    struct usage usage = p->usage;
    usage.bindings -= bindings_for(fusion, node_bytes(result)); // it is not loaded
    usage_add_reads(fusion, nest, &usage);
    usage_add_stores(fusion, nest, &usage);
    if (usage_fits(fusion, usage)) TRY(try_port(p, operand, given, &p->planned->has_epilogue));
    p->planned->drops_result = p->planned->has_epilogue && !keeps_result;
    return WF_OK;
}

// ---- All ports ----

static wf_status add_output_port(struct planner *p) {
    TRY(try_epilogue(p));
    if (p->planned->has_epilogue) return WF_OK;
    const struct tensor *output = &p->tuned.outputs[0];
    struct nest *nest = p->fusion->nest;
    nest_clear(nest);
    struct access span = nest_span(nest, &output->layout);
    int given = nest_add_value(nest, &(struct value){.kind = VALUE_LOAD,
                                                     .dtype = output->dtype,
                                                     .access = nest_add_access(nest, &span)});
    add_result_store(nest, given);
    return add_port(p, p->tuned.call.input_count, given);
}

static wf_status add_ports(struct planner *p) {
    struct fusion *fusion = p->fusion;
    struct node *node = fusion_node(fusion, p->index);
    tuned_describe(node, &p->tuned);
    p->usage = routine_usage(fusion, p->index);
    for (size_t i = 0; i < p->tuned.call.input_count; i++) {
        struct refusal refusal;
        if (!fusion_has_port(fusion, p->index, (int)i)) continue;
        if (!fusion_lower_port(fusion, input_index(node, (int)i), &refusal))
            return fusion_cannot_lower(fusion, p->index);
        usage_add_reads(fusion, fusion->nest, &p->usage);
        TRY(add_port(p, i, -1));
    }
    bool has_output = fusion->facts[p->index].ports[p->tuned.call.input_count].name;
    return has_output ? add_output_port(p) : WF_OK;
}

wf_status plan_ports(struct fusion *fusion, int group, struct arena *arena,
                     const struct planned_ports **planned) {
    int index = fusion->groups[group].members[0];
    *planned = NULL;
    if (!fusion->facts[index].ports) return WF_OK;
    struct planner *p = arena_alloc(&fusion->arena, sizeof *p);
    if (!p || !(p->planned = arena_alloc(arena, sizeof *p->planned))) return WF_ERROR_MEMORY;
    p->fusion = fusion;
    p->group = group;
    p->index = index;
    TRY(add_ports(p));
    TRY(ports_write(p->ports, p->port_count, fusion->traits, arena, &p->planned->code));
    plan_follow_origins(fusion->walk, &p->planned->code);
    *planned = p->planned;
    return WF_OK;
}
