// NumPy's semantics on nodes, for use inside an operation: op.h says who owns the results and how
// failure travels. Axes here are already checked, and count from 0; a negative one fails quietly.
#ifndef WEFT_OPS_EXPR_H
#define WEFT_OPS_EXPR_H

#include "ops/core/op.h"

// ---- Dtypes ----

wf_dtype promote_dtypes(wf_dtype a, wf_dtype b);
wf_dtype promote_to_float(wf_dtype dtype);    // as exp does: int8 gives float16
wf_dtype promote_for_sum(wf_dtype dtype);     // of the result: int8 gives int64
wf_dtype promote_half_floats(wf_dtype dtype); // to compute in: 16-bit floats give float32

// What stands for NumPy's float64 wherever no operand has that dtype: float32 if the device has no
// float64 arithmetic. The two after it are promote_dtypes and promote_to_float under that rule.
wf_dtype default_float(const wf_device *device);
wf_dtype promote_nodes(const struct node *a, const struct node *b);
wf_dtype promote_node_to_float(const struct node *x);

// ---- Leaves ----

// A host number in a dtype. An integer must fit it; a float is converted as by a cast.
struct node *expr_number(wf_device *device, wf_dtype dtype, wf_array number);

// Rank 0, with the dtype and device of `like`.
struct node *expr_int(const struct node *like, int64_t value);
struct node *expr_size(const struct node *like, int64_t size); // `like` has 4 or 8 bytes
struct node *expr_float(const struct node *like, double value);

// The dtype and device of `like`, and a shape with no elements.
struct node *expr_empty(const struct node *like, const wf_shape *shape);

// 0, 1, 2, ... as int64 along `axis` of `rank` axes; the others have size 1.
struct node *expr_iota(wf_device *device, int64_t count, int axis, int rank);

// ---- Elementwise, with broadcasting, promotion and the operation's type rule ----

struct node *expr_cast(struct node *x, wf_dtype dtype);
struct node *expr_unary(enum elementwise_op op, struct node *x);
struct node *expr_binary(enum elementwise_op op, struct node *a, struct node *b);
struct node *expr_where(struct node *condition, struct node *if_true, struct node *if_false);

// The second operand takes the dtype of the first.
struct node *expr_with_int(enum elementwise_op op, struct node *x, int64_t value);
// Likewise for a size, stride or margin, which the plan may depend on (see node_fixed).
struct node *expr_with_size(enum elementwise_op op, struct node *x, int64_t size);
struct node *expr_with_float(enum elementwise_op op, struct node *x, double value);

// ---- Reductions, over axes given as bits ----

// In the dtype of `x`, though 16-bit floats accumulate in float32.
struct node *expr_reduce(enum reduce_op op, struct node *x, uint32_t axes, bool keep_dims);
struct node *expr_sum(struct node *x, uint32_t axes, bool keep_dims);
struct node *expr_mean(struct node *x, uint32_t axes, bool keep_dims);

static inline uint32_t expr_every_axis(const struct node *x) {
    return x ? (1U << x->shape.rank) - 1 : AXES_FAILED;
}

// ---- Views ----

struct node *expr_reshape(struct node *x, const wf_shape *shape); // one size may be -1
struct node *expr_flatten(struct node *x);
struct node *expr_broadcast(struct node *x, const wf_shape *shape);
struct node *expr_permute(struct node *x, const int *order); // axis i of the result is order[i]
struct node *expr_move_axis(struct node *x, int from, int to);
struct node *expr_expand_dims(struct node *x, int axis);
struct node *expr_squeeze(struct node *x, uint32_t axes);
struct node *expr_flip(struct node *x, uint32_t axes);

// Elements start, start + step, ... of one axis, all of which exist.
struct node *expr_slice(struct node *x, int axis, int64_t start, int64_t count, int64_t step);
void layout_slice(struct layout *layout, int axis, int64_t start, int64_t count, int64_t step);

// The axis becomes a count of windows, `step` apart, and a new last axis runs along one: `window`
// elements, `dilation` apart. Fails if no window fits.
struct node *expr_windows(struct node *x, int axis, int64_t window, int64_t step, int64_t dilation);

// As [everything before the axis, the axis, everything after it]. `x` has elements.
struct node *expr_around_axis(struct node *x, int axis);

// ---- Joining and indexing ----

// The parts have one dtype.
struct node *expr_concat(struct node *const *parts, size_t count, int axis);

// `before` and `after` have a width for each axis. `fill` has the dtype of `x`, and broadcasts to
// the result.
struct node *expr_pad(struct node *x, const int64_t *before, const int64_t *after,
                      struct node *fill);

// `x` with a region of its dense layout replaced by `value`, of the same dtype, which is broadcast.
struct node *expr_update(struct node *x, const struct layout *region, struct node *value);

// Integers of any dtype as int64 positions in an axis of `size`. Negative ones wrap, and one out of
// range faults when it is computed.
struct node *expr_checked_index(struct node *indices, int64_t size);

// Elements of `x` at row-major positions, which are int64 and known to be in range.
struct node *expr_gather(struct node *x, struct node *positions);

// Likewise where none repeats, so that it never pays to store an expression `x` first.
struct node *expr_gather_once(struct node *x, struct node *positions);

// x[mask], for a mask that fits the first axes. Waits.
struct node *expr_select(struct node *x, struct node *mask);

// Picks along any axes at once. For each axis, `positions` has NULL to leave it as it is, or
// integer positions in range whose rank is that of `x`. They and the other axes broadcast together.
struct node *expr_gather_axes(struct node *x, struct node *const *positions);

struct node *expr_take(struct node *x, struct node *indices, int axis);
struct node *expr_take_along_axis(struct node *x, struct node *indices, int axis);

#endif
