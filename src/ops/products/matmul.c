// Chooses how a matrix product runs, and defines the other products through it.
#include "kernels/matmul.h"
#include "kernels/cublas.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/call.h"

#include <weft/linalg.h>

enum {
    SHORT_SUM = 32, // the fuser unrolls sums up to this long
    THIN_SIDE = 16,
    FEW_RESULTS = 16,
};

// The operands have one dtype. Bool's sum is "any".
static struct node *sum_of_products(struct node *a, struct node *b, int axis) {
    if (!a || !b) return NULL;
    wf_dtype dtype = a->dtype, wide = dtype == WF_BOOL ? WF_INT32 : promote_half_floats(dtype);
    struct node *products = expr_binary(OP_MUL, expr_cast(a, wide), expr_cast(b, wide));
    return expr_cast(expr_sum(products, 1U << axis, false), dtype);
}

static struct node *swap_matrix_axes(struct node *x) {
    return x ? expr_move_axis(x, x->shape.rank - 1, x->shape.rank - 2) : NULL;
}

// ---- Batches ----

// Gives both operands, which have one batch shape, exactly MATMUL_BATCH_AXES batch axes, of which
// only the last `usable` are above 1. False if their strides do not allow that.
static bool merge_batch_axes(struct layout layouts[2], int usable) {
    struct layout merged[2] = {{.shape = {MATMUL_BATCH_AXES + 2, {1, 1, 1}}}};
    merged[1] = merged[0];
    int rank = layouts[0].shape.rank, slot = MATMUL_BATCH_AXES;
    for (int axis = rank - 3; axis >= 0; axis--) {
        int64_t size = layouts[0].shape.dims[axis];
        if (size == 1) continue;
        bool continues = slot < MATMUL_BATCH_AXES;
        for (int i = 0; continues && i < 2; i++)
            continues =
                layouts[i].strides[axis] == merged[i].strides[slot] * merged[i].shape.dims[slot];
        if (!continues && --slot < MATMUL_BATCH_AXES - usable) return false;
        for (int i = 0; i < 2; i++) {
            merged[i].shape.dims[slot] *= size;
            if (!continues) merged[i].strides[slot] = layouts[i].strides[axis];
        }
    }
    for (int i = 0; i < 2; i++) {
        for (int axis = 0; axis < 2; axis++) {
            merged[i].shape.dims[MATMUL_BATCH_AXES + axis] = layouts[i].shape.dims[rank - 2 + axis];
            merged[i].strides[MATMUL_BATCH_AXES + axis] = layouts[i].strides[rank - 2 + axis];
        }
        merged[i].offset = layouts[i].offset;
        layouts[i] = merged[i];
    }
    return true;
}

static bool view_with_merged_batch(struct node *operands[2], int usable) {
    if (!operands[0] || !operands[1]) return false;
    struct layout layouts[2];
    struct node *bases[] = {node_base(operands[0], &layouts[0]),
                            node_base(operands[1], &layouts[1])};
    if (!merge_batch_axes(layouts, usable)) return false;
    for (int i = 0; i < 2; i++) operands[i] = op_hold(node_view(bases[i], &layouts[i]));
    return operands[0] && operands[1];
}

// Reshapes the operands, which copies them, only where no view will do.
static bool arrange_batch(struct node *operands[2], int usable) {
    if (view_with_merged_batch(operands, usable)) return true;
    if (!operands[0] || !operands[1]) return false;
    for (int i = 0; i < 2; i++) {
        const wf_shape *shape = &operands[i]->shape;
        struct axis_extents rows = axis_extents(shape, shape->rank - 2);
        operands[i] =
            expr_reshape(operands[i], &(wf_shape){3, {rows.outer, rows.length, rows.inner}});
    }
    return view_with_merged_batch(operands, usable);
}

// ---- The ways to run. Each gives the right elements in row-major order, in any shape. ----

static bool prefers_fusion(const struct device_traits *traits, struct matmul_sizes sizes) {
    int64_t narrower = MIN(sizes.m, sizes.n);
    if (narrower <= 1) return true;
    if (traits->matmul_tile) return false;
    if (sizes.k <= SHORT_SUM) return narrower <= THIN_SIDE || sizes.k <= 4;
    return sizes.m * sizes.n <= FEW_RESULTS;
}

static struct node *fused_product(struct node *operands[2]) {
    if (operands[0]->shape.rank == WF_MAX_RANK && !arrange_batch(operands, MATMUL_BATCH_AXES))
        return NULL;
    int rank = operands[0]->shape.rank;
    return sum_of_products(expr_expand_dims(operands[0], rank),
                           expr_expand_dims(operands[1], rank - 2), rank - 1);
}

// The fuser adds up the splits, together with whatever is done to the result.
static struct node *sum_of_splits(const struct routine *routine, struct node *const *inputs,
                                  size_t input_count, const struct matmul_tiling *tiling) {
    wf_dtype dtype = inputs[0]->dtype;
    struct matmul_sizes sizes = matmul_sizes(&inputs[0]->shape, &inputs[1]->shape);
    wf_shape shape = {4, {tiling->splits, sizes.batch, sizes.m, sizes.n}};
    bool is_split = tiling->splits > 1;
    struct node *parts =
        expr_call(routine, inputs, input_count, is_split ? register_dtype(dtype) : dtype, &shape,
                  tiling, sizeof *tiling);
    return is_split ? expr_cast(expr_sum(parts, 1, false), dtype) : parts;
}

static struct node *library_product(struct node *operands[2], const wf_shape *shape) {
    if (!arrange_batch(operands, 1)) return NULL;
    wf_dtype dtype = operands[0]->dtype;
    for (int i = 0; i < 2; i++) {
        struct layout layout;
        node_base(operands[i], &layout);
        bool is_transposed;
        if (!cublas_leading_dimension(&layout, &is_transposed))
            operands[i] = op_hold(node_elementwise(OP_POSITIVE, dtype, &operands[i]));
    }
    return expr_call(&matmul_library_routine, operands, 2, dtype, shape, NULL, 0);
}

static struct node *halves_product(struct node *operands[2], const struct matmul_tiling *tiling) {
    if (!arrange_batch(operands, 1)) return NULL;
    struct node *inputs[] = {
        operands[0],
        operands[1],
        expr_reduce(REDUCE_MAX, expr_unary(OP_ABS, operands[0]), 1U << (MATMUL_BATCH_AXES + 1),
                    false),
        expr_reduce(REDUCE_MAX, expr_unary(OP_ABS, operands[1]), 1U << MATMUL_BATCH_AXES, false),
    };
    return sum_of_splits(&matmul_halves_routine, inputs, COUNT_OF(inputs), tiling);
}

// The operands have one dtype and one batch shape, and are not empty.
static struct node *batched_product(struct node *a, struct node *b) {
    if (!a || !b) return NULL;
    struct node *operands[] = {a, b};
    struct matmul_sizes sizes = matmul_sizes(&a->shape, &b->shape);
    wf_shape shape = {3, {sizes.batch, sizes.m, sizes.n}};
    if (prefers_fusion(device_traits(a->device), sizes)) return fused_product(operands);
    struct matmul_tiling tiling;
    if (matmul_prefers_halves(a->device, a->dtype, sizes, &tiling))
        return halves_product(operands, &tiling);
    if (matmul_prefers_library(a->device, a->dtype, sizes))
        return library_product(operands, &shape);
    if (!arrange_batch(operands, MATMUL_BATCH_AXES)) return NULL;
    tiling = matmul_tiling(a->device, a->dtype, sizes);
    return sum_of_splits(&matmul_tiled_routine, operands, 2, &tiling);
}

// ---- NumPy's rules ----

static struct node *broadcast_batch(struct node *x, wf_shape batch) {
    batch.dims[batch.rank++] = x->shape.dims[x->shape.rank - 2];
    batch.dims[batch.rank++] = x->shape.dims[x->shape.rank - 1];
    return expr_broadcast(x, &batch);
}

static struct node *as_matrix(struct node *x, int64_t rows, int64_t columns) {
    return expr_reshape(x, &(wf_shape){2, {rows, columns}});
}

static struct node *matrix_product(struct node *a, struct node *b, const wf_shape *batch) {
    if (!a || !b) return NULL;
    struct matmul_sizes sizes = matmul_sizes(&a->shape, &b->shape);
    int64_t k = sizes.k, b_batch = b->count / k / sizes.n;
    // A matrix that the whole batch shares makes one larger product.
    if (b_batch == 1 && sizes.batch > 1)
        return batched_product(as_matrix(a, a->count / k, k), as_matrix(b, k, sizes.n));
    if (sizes.batch == 1 && b_batch > 1 && sizes.n == 1)
        return batched_product(as_matrix(b, b_batch, k),
                               swap_matrix_axes(as_matrix(a, sizes.m, k)));
    return batched_product(broadcast_batch(a, *batch), broadcast_batch(b, *batch));
}

static struct node *mismatch(const struct node *a, const struct node *b, const char *reason) {
    return op_fail(WF_ERROR_SHAPE, "shapes %s and %s do not fit: %s", shape_text(&a->shape).text,
                   shape_text(&b->shape).text, reason);
}

static wf_shape batch_shape(const struct node *x) {
    wf_shape shape = x->shape;
    shape.rank = MAX(shape.rank - 2, 0);
    return shape;
}

struct node *expr_matmul(struct node *a, struct node *b) {
    if (!a || !b) return NULL;
    int a_rank = a->shape.rank, b_rank = b->shape.rank;
    if (a_rank == 0 || b_rank == 0) return mismatch(a, b, "an operand has no axes");
    if (a->shape.dims[a_rank - 1] != b->shape.dims[MAX(b_rank - 2, 0)])
        return mismatch(a, b, "the summed axes differ in size");
    wf_shape batch = batch_shape(a), b_batch = batch_shape(b);
    if (!shape_broadcast(&batch, &b_batch))
        return mismatch(a, b, "the batch axes do not broadcast");
    wf_shape shape = batch;
    if (a_rank > 1) shape.dims[shape.rank++] = a->shape.dims[a_rank - 2];
    if (b_rank > 1) shape.dims[shape.rank++] = b->shape.dims[b_rank - 1];
    if (shape_check(&shape) != WF_OK) return NULL;
    if (a->device != b->device)
        return op_fail(WF_ERROR_DEVICE, "the operands are on different devices");

    wf_dtype dtype = promote_nodes(a, b);
    if (a->count == 0 || b->count == 0) return expr_filled(a, 0, dtype, &shape);
    a = expr_cast(a_rank > 1 ? a : expr_expand_dims(a, 0), dtype);
    b = expr_cast(b_rank > 1 ? b : expr_expand_dims(b, 1), dtype);
    return expr_reshape(matrix_product(a, b, &batch), &shape);
}

wf_array wf_matmul(wf_array a, wf_array b) {
    struct op op = op_begin("matmul");
    struct node *left = op_input(a);
    return op_end(op, left ? expr_matmul(left, op_input(b)) : NULL);
}

// `x` as a matrix with a row for each index of the axes that are not summed, whose sizes are
// appended to `shape`.
static struct node *rows_to_sum(struct node *x, const wf_axes *summed, wf_shape *shape) {
    uint32_t bits = op_axes(x, summed);
    if (bits == AXES_FAILED) return NULL;
    int order[WF_MAX_RANK], kept = 0, rank = x->shape.rank;
    int64_t rows = 1, columns = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (bits >> axis & 1) continue;
        if (shape->rank == WF_MAX_RANK)
            return op_fail(WF_ERROR_LIMIT, "the result would have more than %d axes", WF_MAX_RANK);
        order[kept++] = axis;
        rows *= shape->dims[shape->rank++] = x->shape.dims[axis];
    }
    for (int i = 0; i < summed->count; i++) {
        order[kept + i] = op_axis(x, summed->axes[i]);
        columns *= x->shape.dims[order[kept + i]];
    }
    return as_matrix(expr_permute(x, order), rows, columns);
}

static struct node *tensordot(struct node *a, struct node *b, const wf_axes *a_axes,
                              const wf_axes *b_axes) {
    if (!a || !b) return NULL;
    if (a_axes->count != b_axes->count || a_axes->count < 0)
        return op_fail(WF_ERROR_VALUE, "the two lists must name equally many axes");
    wf_shape shape = {0};
    struct node *left = rows_to_sum(a, a_axes, &shape);
    struct node *right = left ? rows_to_sum(b, b_axes, &shape) : NULL;
    if (!right) return NULL;
    for (int i = 0; i < a_axes->count; i++)
        if (a->shape.dims[op_axis(a, a_axes->axes[i])] !=
            b->shape.dims[op_axis(b, b_axes->axes[i])])
            return mismatch(a, b, "the summed axes differ in size");
    return expr_reshape(expr_matmul(left, swap_matrix_axes(right)), &shape);
}

wf_array wf_tensordot(wf_array a, wf_array b, wf_axes a_axes, wf_axes b_axes) {
    struct op op = op_begin("tensordot");
    struct node *left = op_input(a);
    return op_end(op, left ? tensordot(left, op_input(b), &a_axes, &b_axes) : NULL);
}

static struct node *dot(struct node *a, struct node *b) {
    if (!a || !b) return NULL;
    if (a->shape.rank == 0 || b->shape.rank == 0) return expr_binary(OP_MUL, a, b);
    return tensordot(a, b, &(wf_axes){.count = 1, .axes = {-1}},
                     &(wf_axes){.count = 1, .axes = {MAX(b->shape.rank - 2, 0)}});
}

wf_array(wf_dot)(wf_array a, wf_array b) {
    struct op op = op_begin("dot");
    struct node *operands[2];
    op_inputs_promoted((wf_array[]){a, b}, 2, operands);
    return op_end(op, dot(operands[0], operands[1]));
}

static struct node *vecdot(struct node *a, struct node *b, int axis) {
    if (!a || !b) return NULL;
    int a_axis = op_axis(a, axis), b_axis = a_axis < 0 ? -1 : op_axis(b, axis);
    if (b_axis < 0) return NULL;
    if (a->shape.dims[a_axis] != b->shape.dims[b_axis])
        return mismatch(a, b, "the summed axes differ in size");
    return sum_of_products(expr_move_axis(a, a_axis, a->shape.rank - 1),
                           expr_move_axis(b, b_axis, b->shape.rank - 1),
                           MAX(a->shape.rank, b->shape.rank) - 1);
}

wf_array wf_vecdot(wf_array a, wf_array b, int axis) {
    struct op op = op_begin("vecdot");
    struct node *operands[2];
    op_inputs_promoted((wf_array[]){a, b}, 2, operands);
    return op_end(op, vecdot(operands[0], operands[1], axis));
}
