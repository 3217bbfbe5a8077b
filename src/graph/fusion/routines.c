// What of a routine's inputs is stored, and what its ports compute.
#include "graph/fusion/fusion.h"
#include "graph/tuned.h"

enum {
    // Operations for each element, over all of its reads, that take as long as storing it would.
    MAX_REPEATED_OPERATIONS = 100,
    // For each read of an element that takes more bytes than it is computed from.
    MAX_WIDENING_OPERATIONS = 48,
    SCATTERED_READ_OPERATIONS = 64, // what a read at a position from memory costs
    ROUTINE_ARGUMENT_BYTES = 128,
};

// What an input is a view of, or the input itself.
static int base_of(const struct fusion *fusion, int index) {
    const struct node *node = fusion_node(fusion, index);
    bool passes = node->kind == NODE_VIEW && fusion->facts[index].cut == CUT_NONE;
    return passes ? input_index(node, 0) : index;
}

// A call changes its outputs in place only when nothing else reads what they start as.
static bool is_initial_value(const struct node *node, int slot) {
    if (node->kind != NODE_CALL) return false;
    for (int i = (int)node->call->input_count; i < node->input_count; i++)
        if (input_index(node, i) == slot) return true;
    return false;
}

static void store_what_is_demanded(struct fusion *fusion, int index, int input) {
    const struct node *node = fusion_node(fusion, index);
    int operand = input_index(node, input), base = base_of(fusion, operand);
    enum port_demand demand = PORT_IN_MEMORY;
    if (fusion_has_port(fusion, index, input))
        demand =
            is_initial_value(node, base) ? PORT_DENSE : fusion->facts[index].ports[input].demand;
    if (demand != PORT_ANY)
        fusion_store(fusion, demand == PORT_DENSE ? operand : base, CUT_NEEDS_MEMORY);
}

wf_status routines_describe(struct fusion *fusion, int index) {
    struct node *node = fusion_node(fusion, index);
    struct fact *fact = &fusion->facts[index];
    if (fact->routine->describe_ports) {
        struct tuned_call tuned;
        tuned_describe(node, &tuned);
        for (int i = 0; i < node->input_count; i++)
            tuned.inputs[i].is_computed =
                fusion->facts[base_of(fusion, input_index(node, i))].cut == CUT_NONE;
        fact->ports = arena_alloc(&fusion->arena, (node->input_count + 1U) * sizeof *fact->ports);
        if (!fact->ports) return WF_ERROR_MEMORY;
        fact->routine->describe_ports(&tuned.call, fact->ports);
    }
    for (int i = 0; i < node->input_count; i++) store_what_is_demanded(fusion, index, i);
    return WF_OK;
}

// Whether the port in fusion->nest should compute the pending node `base`.
static bool is_worth_computing(const struct fusion *fusion, int index, int input, int base) {
    const struct node *node = fusion_node(fusion, index), *computed = fusion_node(fusion, base);
    int64_t reads = MAX(fusion->facts[index].ports[input].reads, 1) *
                    MIN(MAX(node->inputs[input]->count / computed->count, 1), INT16_MAX);
    uint64_t source_bytes = 0;
    int operations = fusion->facts[base].operations;
    for (int i = 0; i < fusion->nest->value_count; i++) {
        const struct value *value = &fusion->nest->values[i];
        if (!value_reads_array(value)) continue;
        const struct node *source = fusion_node(fusion, value->slot);
        // As that routine's epilogue, each element is computed once, and stored in its place.
        bool is_epilogue = source->count == computed->count && value->kind == VALUE_LOAD &&
                           (fusion->facts[value->slot].routine || source->kind == NODE_RESULT);
        if (is_initial_value(node, value->slot) || (is_epilogue && reads > 1)) return false;
        source_bytes = MAX(source_bytes, node_bytes(source));
        if (value->kind == VALUE_GATHER &&
            !fusion->facts[input_index(fusion_node(fusion, value->node), 1)].is_position)
            operations += SCATTERED_READ_OPERATIONS;
    }
    return reads == 1 || MIN(reads, INT32_MAX) * operations <= MAX_REPEATED_OPERATIONS ||
           (node_bytes(computed) > source_bytes && operations <= MAX_WIDENING_OPERATIONS);
}

// Work that cannot be in a port, such as a sum, takes a kernel. That kernel finishes the input,
// unless it has far less to read.
static int node_to_store(const struct fusion *fusion, const struct refusal *refusal, int base) {
    if (refusal->node < 0) return base;
    const struct node *whole = fusion_node(fusion, base),
                      *part = fusion_node(fusion, refusal->node);
    bool finishes = refusal->cut == CUT_NEEDS_MEMORY && !node_is_expanded(whole) &&
                    MAX(part->count, part->inputs[0]->count) > whole->count / 4;
    return finishes ? base : refusal->node;
}

struct usage routine_usage(const struct fusion *fusion, int index) {
    return (struct usage){fusion->facts[index].routine->own_bindings, ROUTINE_ARGUMENT_BYTES};
}

bool routines_fit_ports(struct fusion *fusion, int index, struct refusal *refusal) {
    const struct node *node = fusion_node(fusion, index);
    struct usage total = routine_usage(fusion, index);
    total.bindings += bindings_for(
        fusion, node->kind == NODE_CALL ? array_bytes(shape_count(&node->call->results[0].shape),
                                                      node->call->results[0].dtype)
                                        : node_bytes(node));
    int heaviest = -1, most_values = 0;
    for (int i = 0; i < node->input_count; i++) {
        if (!fusion_has_port(fusion, index, i)) continue;
        int base = base_of(fusion, input_index(node, i));
        bool is_pending = fusion->facts[base].cut == CUT_NONE;
        if (!fusion_lower_port(fusion, input_index(node, i), refusal)) {
            refusal->node = is_pending ? node_to_store(fusion, refusal, base) : refusal->node;
            return false;
        }
        *refusal = (struct refusal){.node = base, .cut = CUT_READ_BY_ROUTINE};
        if (is_pending && !is_worth_computing(fusion, index, i, base)) return false;
        usage_add_reads(fusion, fusion->nest, &total);
        if (is_pending && fusion->nest->value_count > most_values)
            heaviest = base, most_values = fusion->nest->value_count;
    }
    *refusal = (struct refusal){.node = heaviest, .cut = CUT_KERNEL_FULL};
    return heaviest < 0 || usage_fits(fusion, total);
}
