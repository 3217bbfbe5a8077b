// Arrays never change, so what was worked out from one holds for as long as it lives. A stored
// array of integers keeps the recipe of the last such work, and the results once that was asked for
// twice.
#include "graph/state.h"
#include "kernels/job.h"

#include <string.h>

enum {
    MAX_RECIPE_NODES = 24,
};

struct recipe {
    struct node *source;
    int nodes;
    struct text words;
};

static bool describe(struct recipe *recipe, struct node *node) { // NOLINT(*-recursion): bounded
    bool is_leaf = node->kind == NODE_CONSTANT || node->kind == NODE_FIXED;
    if (node->kind == NODE_STORED) {
        if (dtype_is_float(node->dtype) || !node->buffer || node->buffer->is_shared ||
            (recipe->source && recipe->source != node))
            return false;
        recipe->source = node;
    } else if (!is_leaf && node->kind != NODE_VIEW &&
               (node->kind != NODE_ELEMENTWISE || node->function)) {
        return false;
    }
    int64_t head[] = {node->kind, node->op, node->dtype, node->shape.rank,
                      is_leaf                   ? node->value.i
                      : node->kind == NODE_VIEW ? node->offset
                                                : 0};
    size_t bytes = (size_t)node->shape.rank * sizeof(int64_t);
    text_append_bytes(&recipe->words, head, sizeof head);
    text_append_bytes(&recipe->words, node->shape.dims, bytes);
    if (node->kind == NODE_VIEW) text_append_bytes(&recipe->words, node->strides, bytes);
    for (size_t i = 0; i < node->input_count; i++)
        if (++recipe->nodes > MAX_RECIPE_NODES || !describe(recipe, node->inputs[i])) return false;
    return true;
}

static bool has_recipe(const struct memo *memo, const struct text *words) {
    return memo->recipe.length == words->length &&
           memcmp(memo->recipe.data, words->data, words->length) == 0;
}

static wf_status consult(struct recipe *recipe, struct node *results[MEMO_RESULTS]) {
    struct node *source = recipe->source;
    if (!source->memo && !(source->memo = mem_zeroed(1, sizeof *source->memo)))
        return WF_ERROR_MEMORY;
    struct memo *memo = source->memo;
    if (!has_recipe(memo, &recipe->words)) {
        struct memo old = *memo;
        *memo = (struct memo){.recipe = recipe->words};
        recipe->words = old.recipe;
        for (int i = 0; i < MEMO_RESULTS; i++) node_release(old.results[i]);
        return WF_OK;
    }
    double bytes = (double)node_bytes(results[0]) * MEMO_RESULTS;
    if (!memo->results[0] && !has_room_for(source->device, bytes)) return WF_OK;
    // A pending result would hold the array that holds it. Other threads run meanwhile.
    if (!memo->results[0]) TRY(graph_evaluate(results, MEMO_RESULTS));
    bool is_kept = has_recipe(memo, &recipe->words);
    for (int i = 0; i < MEMO_RESULTS; i++)
        is_kept &= memo->results[i] || results[i]->kind == NODE_STORED;
    for (int i = 0; i < MEMO_RESULTS && is_kept; i++) {
        if (!memo->results[i]) memo->results[i] = node_retain(results[i]);
        results[i] = memo->results[i];
    }
    return WF_OK;
}

wf_status graph_memoise(struct node *input, int64_t setting, struct node *results[MEMO_RESULTS]) {
    struct recipe recipe = {0};
    text_append_bytes(&recipe.words, &setting, sizeof setting);
    // While another thread evaluates, a launch may be overwriting the source.
    bool has_source = !input->graph->is_evaluating && describe(&recipe, input) && recipe.source;
    struct node *source = has_source ? node_retain(recipe.source) : NULL;
    wf_status status = text_status(&recipe.words);
    if (status == WF_OK && source) status = consult(&recipe, results);
    for (int i = 0; i < MEMO_RESULTS; i++)
        results[i] = status == WF_OK ? node_retain(results[i]) : NULL;
    node_release(source);
    text_free(&recipe.words);
    return status;
}
