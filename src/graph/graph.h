// The lazy graph: immutable values, built from a few primitives and computed on demand.
//
// Call everything here under graph_lock. A constructor borrows its inputs and returns a new
// reference, or NULL with an error recorded; given a NULL input it returns NULL and keeps that
// error. Constructors check shapes and devices. Promotion and NumPy's other rules are the caller's.
#ifndef WEFT_GRAPH_GRAPH_H
#define WEFT_GRAPH_GRAPH_H

#include "graph/elementwise.h"
#include "graph/lock.h"
#include "kernels/routine.h"

enum node_kind {
    NODE_STORED,   // dense in `buffer`; every pending node becomes this once it is stored
    NODE_CONSTANT, // one number, passed as a launch argument
    NODE_FIXED,    // one integer, which is part of the plan
    NODE_IOTA,     // 0, 1, 2, ...
    NODE_BLANK,    // storage with no contents yet
    NODE_VIEW,
    NODE_ELEMENTWISE,
    NODE_REDUCE,
    NODE_PRODUCT, // with a function for its terms, it is a reduction over all pairs
    NODE_SCAN,
    NODE_SWITCH,
    NODE_GATHER,
    NODE_UPDATE,
    NODE_CALL,
    NODE_RESULT,
};

enum reduce_op {
    REDUCE_SUM,
    REDUCE_PROD,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_ARGMIN,
    REDUCE_ARGMAX,
    REDUCE_CUSTOM,
};

// A user's function in the kernel language, interned for the life of the process.
struct user_function {
    const char *source;
    const char *name;
};

// Other layers read `device`, `dtype`, `count` and `shape`, and keep `index_bound` and
// `true_count`; the rest is the graph's.
struct node {
    wf_device *device;
    wf_dtype dtype;
    uint8_t kind;
    uint8_t op;    // an enum elementwise_op, or a reduction's or scan's enum reduce_op
    uint8_t place; // of a switch along its axis, or of a result among its call's
    uint8_t input_count;
    bool was_computed; // inside some kernel, without being stored
    bool is_recent;    // made since the graph was last cut to its bounds
    bool pins;         // it kept a stored array alive when that was last measured
    uint32_t references;
    uint32_t consumers; // the references that pending nodes hold
    uint32_t anchors;
    uint32_t depth;          // pending nodes on the longest path below
    uint32_t expanded_depth; // likewise, through nodes far larger than their footprint
    uint32_t walk_index;
    uint64_t walk_stamp;
    int64_t count;
    int64_t footprint; // elements of the largest stored array that this is computed from
    union {
        int64_t index_bound; // 0, or a size of axis in which every element was found to be an index
        int64_t true_count;  // of bools: 0, or how many were found to be true
    };
    struct node **inputs;
    struct node *inline_inputs[ELEMENTWISE_MAX_ARITY];
    struct node *older, *newer; // among the device's pending nodes
    struct graph *graph;
    struct memo *memo; // of a stored node, or NULL
    union {
        struct buffer *buffer;
        union scalar value;
        struct call *call;
        const struct user_function *function;
    };
    uint32_t axes; // of a reduction, product, scan or switch, as bits
    wf_shape shape;
    // A view's or an update's region, over the dense layout of inputs[0].
    int64_t offset;
    int64_t strides[WF_MAX_RANK];
};

enum {
    APPLY_MAX_INPUTS = 8,
    MAX_STENCIL_REACH = 16, // a shift of up to this many elements may be part of a stencil
};

struct node *node_retain(struct node *node);
void node_release(struct node *node); // takes NULL

// Marks a node as a program's state (a handle that was kept, retained or assigned) and not a
// temporary. When the pending graph outgrows its bounds, anchored nodes are the ones stored.
static inline void node_anchor(struct node *node) {
    node->anchors++;
}

static inline void node_unanchor(struct node *node) {
    node->anchors--;
}

static inline bool node_is_foreign(const struct node *node) {
    return node->kind == NODE_STORED && node->buffer && node->buffer->is_foreign;
}

static inline bool node_is_range(const struct node *node) {
    return node->kind == NODE_IOTA;
}

static inline bool node_is_gather(const struct node *node) {
    return node->kind == NODE_GATHER;
}

// Whether its consumers' kernels can compute it in passing.
static inline bool node_is_fusable(const struct node *node) {
    return node->kind >= NODE_VIEW && node->kind < NODE_UPDATE;
}

// Whether the node is stored, or views one that is, in memory that no other library changes.
bool node_is_private(const struct node *node);

// ---- Leaves ----

// Retains `buffer`, which holds the elements densely and may be NULL when there are none.
struct node *node_stored(wf_device *device, struct buffer *buffer, wf_dtype dtype,
                         const wf_shape *shape);
// Rank 0. An integer must fit the dtype; a float is rounded to it on the way to the kernel.
struct node *node_constant(wf_device *device, wf_dtype dtype, union scalar value);
// Likewise for an integer from 0 to INT32_MAX that seldom changes, such as a size. Plans are made
// for its value, so they can reason about positions that are computed from it.
struct node *node_fixed(wf_device *device, wf_dtype dtype, int64_t value);
// int64, rank 1.
struct node *node_iota(wf_device *device, int64_t count);
// A base for updates that together write every element, as in a concatenation.
struct node *node_blank(wf_device *device, wf_dtype dtype, const wf_shape *shape);

// ---- Views ----

// Returns the node that `node` is a view of (itself if it is none), borrowed, and where its
// elements lie in that node's dense layout. Edit the layout and pass both to node_view.
struct node *node_base(struct node *node, struct layout *layout);
// `layout` must stay inside the dense layout of `base`, which may be any node.
struct node *node_view(struct node *base, const struct layout *layout);
struct node *node_broadcast(struct node *node, const wf_shape *shape);
struct node *node_reshape(struct node *node, const wf_shape *shape);
// The same elements in the same order, perhaps in another shape, in a node that is no view.
struct node *node_dense_source(struct node *node);

// ---- Computation ----

// The inputs broadcast together and already have the dtypes that the operation takes.
struct node *node_elementwise(enum elementwise_op op, wf_dtype dtype, struct node *const *inputs);
struct node *node_cast(struct node *node, wf_dtype dtype);
struct node *node_apply(const struct user_function *function, wf_dtype dtype,
                        struct node *const *inputs, size_t input_count);

// Reduces the axes whose bits are set, in the input's dtype (bool for all and any, through min and
// max). argmin and argmax give the int64 row-major index within those axes. Reducing no elements
// gives 0 or 1 for a sum or product, and an error otherwise.
struct node *node_reduce(enum reduce_op op, struct node *input, uint32_t axes, bool keep_dims);
// `function` is associative and commutative, and `identity` is a constant.
struct node *node_reduce_with(const struct user_function *function, struct node *identity,
                              struct node *input, uint32_t axes, bool keep_dims);

// The sum of a * b over the axes whose bits are set, which the result lacks. The operands have one
// dtype and rank, and elements. They have equal sizes along those axes, and broadcast along the
// others. Narrow dtypes are summed in 32 bits, and a sum of bools is true if any term is.
struct node *node_product(struct node *a, struct node *b, uint32_t axes);

// The running sum, product, minimum or maximum along an axis longer than 1, in the input's dtype.
struct node *node_scan(enum reduce_op op, struct node *input, int axis);
// `function` is associative.
struct node *node_scan_with(const struct user_function *function, struct node *input, int axis);

// Has `before` at the first `place` indices of an axis of at most 32, and `after` at the rest. Both
// broadcast to `shape`. A thread takes the whole axis, so the choice costs nothing.
struct node *node_switch(struct node *before, struct node *after, const wf_shape *shape, int axis,
                         int place);

// Has the shape of `index`: int64 positions in the dense layout of `source`, made safe by
// OP_CHECK_INDEX. It fuses with its index and its consumers; `source` is stored.
struct node *node_gather(struct node *source, struct node *index);

// Where each element of a pending node comes from the same element of some operands, and cannot
// fault: gives those, borrowed, and their count. Otherwise 0.
size_t node_operands(const struct node *node, struct node **operands);
// The operation of such a node, on other operands of the same dtypes.
struct node *node_redo(const struct node *node, struct node *const *operands);

// Whether they are one node, or the same short pending expression, written twice.
bool node_is_same(const struct node *a, const struct node *b);

// `base` with `region` of its dense layout, where no element appears twice, replaced by `value`,
// which has the same dtype and broadcasts to the region. In place when nothing else sees `base`.
struct node *node_update(struct node *base, const struct layout *region, struct node *value);

struct call_output {
    wf_dtype dtype;
    wf_shape shape;
    // NULL leaves the contents to the routine. Otherwise they start as this node's, of the same
    // dtype and shape: in place when nothing else sees it.
    struct node *initial;
};

struct call_request {
    const struct routine *routine;
    wf_device *device;
    struct node *const *inputs;
    size_t input_count;
    const struct call_output *outputs;
    size_t output_count;
    const void *settings; // copied; on failure free_settings is not called
    size_t settings_bytes;
};

// Gives one new reference for each output. The routine does not run if all of them are empty.
wf_status node_call(const struct call_request *request, struct node **results);

// ---- Evaluation ----

// Call after each public operation, once its result has its owner. Stores what it must to keep the
// pending graph bounded. A failure leaves the nodes pending, to fail again when they are needed.
void graph_bound(wf_device *device);

// Queues the work that stores these nodes, all of one device. A view only has its base stored,
// unless it is a tiny part of that. These two pause (see lock.h), so the caller holds the nodes.
wf_status graph_evaluate(struct node *const *nodes, size_t count);

// Evaluates, and gives a new reference to a buffer that holds the elements densely, or NULL when
// there are none.
wf_status graph_dense_buffer(struct node *node, struct buffer **buffer);

enum {
    MEMO_RESULTS = 2
};

// `results` depend on `input` and `setting` alone. Replaces them with new references: to the same
// nodes or, where this was asked before of an unchanged array, to stored equals. It may pause.
wf_status graph_memoise(struct node *input, int64_t setting, struct node *results[MEMO_RESULTS]);

// Waits for launches that can fault, if any are unchecked. Fails with the fault that spoilt
// `buffer` (which may be NULL), every time; else with any fault not yet reported, once.
wf_status graph_check_faults(wf_device *device, const struct buffer *buffer);

// Describes the kernels that graph_evaluate would launch, and why each cut is there.
wf_status graph_explain(struct node *const *nodes, size_t count, struct text *text);

#endif
