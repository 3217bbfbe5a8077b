// The operations that run as tuned kernels, on graph nodes. They follow the rules of the
// constructors in graph/graph.h: under graph_lock, borrowed inputs, a new reference or NULL, and a
// NULL input passes through. Axes are already in range and not negative.
#ifndef WEFT_OPS_ALGORITHMS_H
#define WEFT_OPS_ALGORITHMS_H

#include "graph/graph.h"

// The inclusive running sum, product, minimum or maximum, with the input cast to `dtype`.
struct node *node_scan(enum reduce_op op, struct node *input, int axis, wf_dtype dtype);
// `function` is associative, and need not be commutative or have an identity.
struct node *node_scan_with(const struct user_function *function, struct node *input, int axis);

// The int64 row-major positions of the elements that are not zero. Waits for their count.
struct node *node_nonzero(struct node *input);

// The int64 indices that sort `input` stably, NaN last.
struct node *node_argsort(struct node *input, int axis, bool descending);
struct node *node_sort(struct node *input, int axis, bool descending);

// The int64 place of each of `values` in the ascending 1-D `sorted`, of the same dtype.
struct node *node_searchsorted(struct node *sorted, struct node *values, bool after_equals);

enum scatter_mode {
    SCATTER_SET,          // of repeated indices, the last wins
    SCATTER_SET_DISTINCT, // faster, when the caller knows that no index repeats
    SCATTER_ADD,          // the same bits on every run
};

// base[..., index[i], ...] = values[..., i, ...] along `axis`. `index` is 1-D, int64 and made safe
// by OP_CHECK_INDEX. `values` has the dtype of `base`, and broadcasts to its shape with the length
// of `index` at `axis`. For single elements, flatten `base`; for whole rows, merge only the indexed
// axes, which costs one index a row. In place when nothing else sees `base`.
struct node *node_scatter(enum scatter_mode mode, struct node *base, int axis, struct node *index,
                          struct node *values);

// [..., m, k] times [..., k, n]: one dtype, rank 2 or more, and batch axes that broadcast.
struct node *node_matmul(struct node *a, struct node *b);

#endif
