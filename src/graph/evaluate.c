// Finds or makes the plan for a walk, and runs it. One thread at a time evaluates on a device, and
// it lets go of graph_lock while it compiles or launches, so that others can go on recording.
#include "graph/run.h"
#include "graph/script/script.h"

enum {
    MAX_PLANS = 1024,
    MAX_PLAN_BYTES = 16 << 20,
};

void graph_forget_plans(struct graph *graph) {
    map_clear(&graph->plans, plan_free);
    graph->plan_bytes = 0;
}

void graph_claim(struct graph *graph) {
    if (graph->is_evaluating) graph_await(&graph->is_evaluating);
    graph->is_evaluating = true;
}

void graph_unclaim(struct graph *graph) {
    graph_clear(&graph->is_evaluating);
}

static wf_status compile(struct plan *plan, const struct graph *graph) {
    struct graph_pause pause = graph_pause();
    wf_status status = plan_compile(plan, graph->device);
    graph_resume(pause);
    return status;
}

OUT_OF_LINE static wf_status make_plan(const struct walk *walk, struct plan **made) {
    struct graph *graph = walk->graph;
    size_t key_bytes = walk->key_words * sizeof *walk->key;
    if (graph->plans.count >= MAX_PLANS || graph->plan_bytes >= MAX_PLAN_BYTES)
        graph_forget_plans(graph);
    struct fusion fusion;
    struct plan *plan = NULL;
    wf_status status = fusion_decide(walk, &fusion);
    if (status == WF_OK) status = plan_build(&fusion, &plan);
    arena_free(&fusion.arena);
    TRY(status);
    status = compile(plan, graph);
    if (status == WF_OK) status = map_put(&graph->plans, walk->key, key_bytes, plan);
    if (status != WF_OK) {
        plan_free(plan);
        return status;
    }
    graph->plan_bytes += plan->bytes + key_bytes;
    *made = plan;
    return WF_OK;
}

static void mark_computed(const struct walk *walk) {
    for (int i = 0; i < walk->count; i++)
        walk->entries[i].node->was_computed = walk->entries[i].node->kind != NODE_STORED;
}

OUT_OF_LINE static wf_status run_as_script(const struct walk *walk, bool *has_run) {
    struct script *script;
    TRY(script_write_walk(walk, &script));
    walk->graph->was_script = script != NULL;
    if (!script) return WF_OK;
    mark_computed(walk);
    return script_run(script, has_run);
}

// Moves `step` past them, or leaves them compiled, to be run one by one from now on.
OUT_OF_LINE static wf_status run_scripted_steps(const struct walk *walk, struct plan *plan,
                                                int *step) {
    struct planned_script *planned = &plan->steps[*step].script, kept = *planned;
    struct script *script;
    bool has_run = false;
    TRY(script_write_nodes(walk, planned->nodes, planned->node_count, &script));
    if (script) TRY(script_run(script, &has_run));
    if (has_run) {
        *step += planned->step_count;
        return WF_OK;
    }
    planned->step_count = 0;
    wf_status status = compile(plan, walk->graph);
    if (status != WF_OK) *planned = kept;
    return status;
}

// Stops early if another thread has taken hold of a node that the plan counts as dead.
static wf_status run_walk(const struct walk *walk, bool *is_finished) {
    struct graph *graph = walk->graph;
    struct plan *plan = map_get(&graph->plans, walk->key, walk->key_words * sizeof *walk->key);
    if (!plan) TRY(run_as_script(walk, is_finished));
    if (*is_finished) return WF_OK;
    device_count_plan(graph->device, plan != NULL);
    if (!plan) TRY(make_plan(walk, &plan));
    if (graph->is_walk_stale) return WF_OK;
    mark_computed(walk);
    for (int i = 0; i < plan->step_count;) {
        if (graph->is_walk_stale) return WF_OK;
        if (plan->steps[i].script.step_count)
            TRY(run_scripted_steps(walk, plan, &i));
        else
            TRY(run_step(walk, &plan->steps[i++]));
    }
    *is_finished = true;
    return WF_OK;
}

wf_status graph_evaluate_claimed(struct graph *graph, struct node *const *nodes, size_t count,
                                 int64_t view_shrinkage) {
    for (bool is_finished = false; !is_finished;) {
        struct walk walk;
        TRY(walk_graph(graph, nodes, count, view_shrinkage, &walk));
        if (walk.count == 0) break;
        graph->was_cut = graph->was_script = false;
        TRY(run_walk(&walk, &is_finished));
    }
    return WF_OK;
}

wf_status graph_evaluate(struct node *const *nodes, size_t count) {
    size_t stored = 0;
    while (stored < count && nodes[stored]->kind == NODE_STORED) stored++;
    if (stored == count) return WF_OK;
    struct graph *graph = nodes[0]->graph;
    graph_claim(graph);
    wf_status status = graph_evaluate_claimed(graph, nodes, count, VIEW_SHRINKAGE);
    graph_unclaim(graph);
    return status;
}

wf_status graph_dense_buffer(struct node *node, struct buffer **buffer) {
    *buffer = NULL;
    struct node *dense =
        node_is_small_view(node, VIEW_SHRINKAGE) ? node_retain(node) : node_dense_source(node);
    if (!dense) return error_code();
    wf_status status = graph_evaluate(&dense, 1);
    if (status == WF_OK && dense->buffer) *buffer = buffer_retain(dense->buffer);
    node_release(dense);
    return status;
}
