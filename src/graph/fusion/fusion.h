// Decides which nodes of a walk are stored, and which of those share a kernel.
#ifndef WEFT_GRAPH_FUSION_FUSION_H
#define WEFT_GRAPH_FUSION_FUSION_H

#include "graph/nest.h"
#include "graph/walk.h"

// Why a node is stored. explain.c has the words for each.
enum cut {
    CUT_NONE,
    CUT_ALREADY_STORED,
    CUT_REQUESTED,
    CUT_NEEDS_MEMORY,
    CUT_NOT_FUSABLE,
    CUT_READ_BY_ROUTINE,
    CUT_NOT_AFFINE,
    CUT_NESTED_REDUCTION,
    CUT_OTHER_ROWS,
    CUT_FEW_LONG_ROWS,
    CUT_SCAN,
    CUT_SWITCH,
    CUT_KERNEL_FULL,
    CUT_BROADCAST,
    CUT_READ_TWICE,
    CUT_SHARED,
    CUT_COMPUTED_BEFORE,
    CUT_REPLACES_INPUT,
    CUT_CHEAP_TO_KEEP,
    CUT_OVERLAP,
    CUT_READ_BEFORE_UPDATE,
    CUT_COUNT,
};

enum {
    NO_GROUP = -1,
    PORT_GROUP = -2,
    MAX_SUM_SPLITS = 3,
};

struct fact {
    enum cut cut;
    const struct routine *routine; // that computes it, or NULL
    struct port *ports;            // for each of its inputs and its first output, or NULL
    // A fused product's summed axes are taken apart after so many of their terms, for an operand
    // that strides could not follow otherwise.
    int64_t sum_splits[MAX_SUM_SPLITS];
    // What computing the node from stored ones takes.
    int operations;
    int loads;
    int weight;       // of those two, without inputs so small that neighbouring elements share them
    uint64_t sources; // the stored nodes of its own size that it reads, hashed to bits
    bool has_reduction;
    // It comes from ranges and sizes alone. Storing it would hide from the plan what it is.
    bool is_position;

    bool survives;                 // something will still hold it after the evaluation
    bool is_kept;                  // and not just as a temporary whose scope has yet to end
    int group;                     // that stores it
    int first_reader, last_reader; // groups that compute or load it
};

// A kernel with its nest, or a node that is no kernel: a routine's, or a blank.
struct group {
    int member_count;
    int members[NEST_MAX_STORES]; // one for each store
    struct nest *nest;
};

struct fusion {
    const struct walk *walk;
    const struct device_traits *traits;
    struct arena arena;
    struct fact *facts;
    int *order; // of the walk's nodes, with every update as late as it can be
    struct group *groups;
    int group_count;
    struct nest *nest, *trial; // scratch
    struct lowering_frame *stack;
};

// The caller frees fusion->arena, also on failure.
wf_status fusion_decide(const struct walk *walk, struct fusion *fusion);

// False if the node was stored already.
bool fusion_store(struct fusion *fusion, int index, enum cut cut);
wf_status fusion_cannot_lower(const struct fusion *fusion, int index);

static inline bool fusion_has_port(const struct fusion *fusion, int index, int input) {
    const struct node *node = fusion->walk->entries[index].node;
    return (node->kind != NODE_CALL || (size_t)input < node->call->input_count) &&
           (fusion->facts[index].routine->ported_inputs >> input & 1);
}

// Whether a nest reads `slot` only where it could also write `store` to it.
bool fusion_can_overwrite(const struct nest *nest, int slot, const struct store *store);

static inline struct node *fusion_node(const struct fusion *fusion, int index) {
    return fusion->walk->entries[index].node;
}

static inline int input_index(const struct node *node, int input) {
    return (int)node->inputs[input]->walk_index;
}

// The region of an update, over its base.
struct layout update_region(const struct node *update);

// ---- facts.c ----

void facts_measure(struct fusion *fusion);
void facts_find_survivors(struct fusion *fusion);
void facts_find_readers(struct fusion *fusion);
// Whether computing the node once more costs more than storing it and loading it back.
bool fact_is_costly(const struct fusion *fusion, int index);

// Whether a routine's result must be stored even if only its epilogue reads it.
bool fact_must_last(const struct fusion *fusion, int index);

// ---- lower*.c ----

// The node to store so that lowering can succeed, or -1 where that would not help.
struct refusal {
    int node;
    enum cut cut;
    // Unless 0: lowering may get further if this axis of the nest is two, the second this long.
    int64_t inner_extent;
    int axis;
    bool has_split_sum; // lowering may get further as it is
};

// What a lowering found already in the nest.
struct sharing {
    bool has_row;   // a value that varies along every parallel axis
    bool has_point; // one that varies along the wide axes too
};

struct lowering_frame *lowering_stack(struct fusion *fusion);

// Adds the store of `root` at `access` to fusion->nest, which is that of `group` or is new
// (NO_GROUP, or PORT_GROUP for a routine's input). On failure the nest is spoilt.
bool lower_store(struct fusion *fusion, int group, int root, const struct access *access,
                 struct sharing *sharing, struct refusal *refusal);

// What to store so that fusion->nest, which has a wide scan, shrinks towards that scan alone.
int lower_scan_to_store(const struct fusion *fusion, int root);

// ---- lower_root.c ----

// These make fusion->nest anew: the kernel that stores a node, and the port that gives it.
bool fusion_lower_alone(struct fusion *fusion, int index, struct refusal *refusal);
bool fusion_lower_port(struct fusion *fusion, int index, struct refusal *refusal);
bool fusion_can_schedule(struct fusion *fusion);

// ---- routines.c ----

// Asks a node's routine for its ports, and stores the inputs that it needs in memory.
wf_status routines_describe(struct fusion *fusion, int index);
bool routines_fit_ports(struct fusion *fusion, int index, struct refusal *refusal);

// ---- limits.c ----

// What a kernel asks of the device, estimated from above.
struct usage {
    int64_t bindings, argument_bytes;
};

struct usage routine_usage(const struct fusion *fusion, int index); // besides that of its ports
int64_t bindings_for(const struct fusion *fusion, uint64_t bytes);
void usage_add_reads(const struct fusion *fusion, const struct nest *nest, struct usage *usage);
void usage_add_stores(const struct fusion *fusion, const struct nest *nest, struct usage *usage);
bool usage_fits(const struct fusion *fusion, struct usage usage);

// Cutting large elementwise work costs a pass over memory, so its kernel may grow further.
bool nest_is_dear_to_cut(const struct fusion *fusion, const struct nest *nest);

// Whether the nest stays within the device's bindings and argument bytes with one more store.
bool nest_has_room(const struct fusion *fusion, const struct nest *nest, uint64_t output_bytes);

#endif
