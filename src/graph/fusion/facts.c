// Sweeps over the walk that say what each node costs and who needs it.
#include "graph/fusion/fusion.h"

enum {
    MOST = 1 << 20, // costs count shared inputs again, and would overflow
    // A device does about this many operations while it moves one element.
    MEMORY_COST = 40,
    POSITION_COST = 8,
    LOAD_WEIGHT = 4,
};

static void add_input(struct fusion *fusion, struct fact *fact, const struct node *node,
                      int input) {
    int index = input_index(node, input);
    const struct fact *source = &fusion->facts[index];
    fact->is_position &= source->is_position && source->cut == CUT_NONE;
    if (node->inputs[input]->count >= node->count / TINY_EXTENT || node->kind == NODE_GATHER ||
        node->kind == NODE_VIEW)
        fact->weight =
            MIN(fact->weight + (source->cut != CUT_NONE ? LOAD_WEIGHT : source->weight), MOST);
    if (source->cut != CUT_NONE) {
        fact->loads++;
        if (node->inputs[input]->count * 2 > node->count) fact->sources |= 1ULL << (index % 64);
        return;
    }
    fact->operations = MIN(fact->operations + source->operations, MOST);
    fact->loads = MIN(fact->loads + source->loads, MOST);
    fact->sources |= source->sources;
    fact->has_reduction |= source->has_reduction;
}

void facts_measure(struct fusion *fusion) {
    for (int i = 0; i < fusion->walk->count; i++) {
        const struct node *node = fusion_node(fusion, i);
        struct fact *fact = &fusion->facts[i];
        fact->operations = node->kind == NODE_ELEMENTWISE ? operation_cost(node->op, node->function)
                                                          : node->kind == NODE_GATHER;
        fact->weight = fact->operations;
        fact->loads = 0;
        fact->sources = 0;
        fact->has_reduction = false;
        fact->is_position = node->kind == NODE_IOTA || node->kind == NODE_FIXED ||
                            node->kind == NODE_VIEW ||
                            (node->kind == NODE_ELEMENTWISE && fact->operations <= 2 &&
                             !dtype_is_float(node->dtype));
        for (int input = 0; input < node->input_count; input++)
            if (input == 0 || node->inputs[input] != node->inputs[input - 1])
                add_input(fusion, fact, node, input);
        // Its inputs are few and shared, and would be counted many times over.
        if (fact->is_position) {
            fact->operations = MIN(fact->operations, POSITION_COST);
            fact->weight = MIN(fact->weight, POSITION_COST);
        }
        if (node->kind == NODE_SCAN) {
            fact->operations += SCAN_COST;
            fact->weight += SCAN_COST;
            fact->has_reduction |= node->shape.dims[__builtin_ctz(node->axes)] > TINY_EXTENT;
        }
        if (node->kind != NODE_REDUCE && node->kind != NODE_PRODUCT) continue;
        wf_shape kept;
        int64_t extent = shape_reduce(&node->inputs[0]->shape, node->axes, false, &kept);
        extent = MIN(extent, MOST);
        fact->operations += node->kind == NODE_PRODUCT;
        fact->operations = (int)MIN((fact->operations + fact->loads + 1) * extent, MOST);
        fact->weight = fact->operations + LOAD_WEIGHT * fact->loads;
        fact->has_reduction |= extent > TINY_EXTENT;
    }
}

bool fact_is_costly(const struct fusion *fusion, int index) {
    const struct fact *fact = &fusion->facts[index];
    const struct node *node = fusion_node(fusion, index);
    if (node->kind == NODE_VIEW || node_is_expanded(node)) return false;
    int cost = fact->operations + MEMORY_COST * __builtin_popcountll(fact->sources);
    return fact->has_reduction || cost > MEMORY_COST * 5 / 2;
}

bool fact_must_last(const struct fusion *fusion, int index) {
    const struct fact *fact = &fusion->facts[index];
    return fusion_node(fusion, index)->kind == NODE_RESULT ? fact->survives : fact->is_kept;
}

void facts_find_survivors(struct fusion *fusion) {
    const struct walk *walk = fusion->walk;
    for (int i = 0; i < walk->count; i++) {
        const struct walk_entry *entry = &walk->entries[i];
        const struct node *node = entry->node;
        struct fact *fact = &fusion->facts[i];
        fact->survives = entry->is_root || walk_is_held(entry);
        fact->is_kept = entry->is_root || node->anchors > 0 || node->consumers > entry->uses ||
                        (fact->survives && node->was_computed);
    }
    for (int i = walk->count - 1; i >= 0; i--) {
        const struct node *node = fusion_node(fusion, i);
        const struct fact *fact = &fusion->facts[i];
        bool may_stay_pending = fact->cut == CUT_NONE || (fact->routine && !fact->is_kept);
        for (int input = 0; fact->survives && may_stay_pending && input < node->input_count;
             input++) {
            struct fact *source = &fusion->facts[input_index(node, input)];
            source->survives = true;
            source->is_kept |= fact->is_kept;
        }
    }
}

void facts_find_readers(struct fusion *fusion) {
    for (int i = 0; i < fusion->walk->count; i++) {
        fusion->facts[i].first_reader = fusion->group_count;
        fusion->facts[i].last_reader = NO_GROUP;
    }
    for (int i = fusion->walk->count - 1; i >= 0; i--) {
        const struct node *node = fusion_node(fusion, i);
        const struct fact *fact = &fusion->facts[i];
        int first = fact->cut != CUT_NONE ? fact->group : fact->first_reader;
        int last = fact->cut != CUT_NONE ? fact->group : fact->last_reader;
        for (int input = 0; input < node->input_count; input++) {
            struct fact *source = &fusion->facts[input_index(node, input)];
            source->first_reader = MIN(source->first_reader, first);
            source->last_reader = MAX(source->last_reader, last);
        }
    }
}
