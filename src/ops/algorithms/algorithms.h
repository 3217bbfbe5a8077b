// The expressions that run as tuned kernels. They follow the rules of expr.h.
#ifndef WEFT_OPS_ALGORITHMS_H
#define WEFT_OPS_ALGORITHMS_H

#include "ops/core/expr.h"

// The inclusive running sum, product, minimum or maximum of `x` cast to `dtype`.
struct node *expr_scan(enum reduce_op op, struct node *x, int axis, wf_dtype dtype);
struct node *expr_cumsum(struct node *x, int axis); // in the dtype of `x`
// `function` is associative, and need not be commutative or have an identity.
struct node *expr_scan_with(const struct user_function *function, struct node *x, int axis);

// The int64 row-major positions of the elements that are not zero. Waits for their count.
struct node *expr_flat_nonzero(struct node *x);

// The rows of the last axis in stable ascending order, NaN last. `order` gets the place in its row
// that each element came from, as an unsigned integer. `bound` is 0, or above every element of an
// unsigned `x`.
struct node *expr_sort_rows(struct node *x, int64_t bound, struct node **order);

// The int64 place of each of `values` in the ascending vector `sorted`, of the same dtype.
struct node *expr_searchsorted(struct node *sorted, struct node *values, bool after_equals);

// The int64 counts of `x` between `edges`. If those are NULL, `x` holds the numbers of the bins.
struct node *expr_count_in_bins(struct node *x, struct node *edges, int64_t bins);

// The least and the greatest element, as two of `dtype`. Waits.
wf_status download_extremes(struct node *x, wf_dtype dtype, void *extremes);

enum scatter_mode {
    SCATTER_SET,          // of repeated positions, the last wins
    SCATTER_SET_DISTINCT, // faster, when the caller knows that none repeats
    SCATTER_ADD,          // the same bits on every run
};

// base[..., positions[i], ...] = values[..., i, ...] along `axis`, in place when nothing else sees
// `base`. `positions` is an integer vector, known to be in range. `values` has the dtype of `base`
// (or is a narrower float, for sums), and broadcasts to its shape with the length of `positions` at
// `axis`.
struct node *expr_scatter_along(enum scatter_mode mode, struct node *base, int axis,
                                struct node *positions, struct node *values);

// For each of `size` places, the greatest of the uint32 `values` whose position names it, or 0.
// Both are vectors of 1 to 2^31 - 1 elements, and the positions are unsigned and in range.
struct node *expr_scatter_max(struct node *positions, struct node *values, int64_t size);

// node_product, with promotion, and for operands with no elements too.
struct node *expr_product(struct node *a, struct node *b, uint32_t axes);

// NumPy's matmul, with promotion.
struct node *expr_matmul(struct node *a, struct node *b);

#endif
