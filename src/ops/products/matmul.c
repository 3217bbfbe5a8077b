// NumPy's products, as sums over the axes of two broadcast operands.
#include "base/memory.h"
#include "ops/algorithms/algorithms.h"

#include <weft/linalg.h>

struct node *expr_product(struct node *a, struct node *b, uint32_t axes) {
    if (!a || !b) return NULL;
    wf_dtype dtype = promote_nodes(a, b);
    if (a->count > 0 && b->count > 0)
        return op_hold(node_product(expr_cast(a, dtype), expr_cast(b, dtype), axes));
    return expr_cast(expr_sum(expr_binary(OP_MUL, a, b), axes, false), dtype);
}

static struct node *with_rank(struct node *x, int rank) {
    if (!x || x->shape.rank == rank) return x;
    wf_shape shape = {.rank = rank};
    for (int axis = 0, added = rank - x->shape.rank; axis < rank; axis++)
        shape.dims[axis] = axis < added ? 1 : x->shape.dims[axis - added];
    return expr_reshape(x, &shape);
}

static struct node *as_matrix(struct node *x, int64_t rows, int64_t columns) {
    return expr_reshape(x, &(wf_shape){2, {rows, columns}});
}

// For operands that leave no room for the axis that a product adds.
static struct node *with_one_batch_axis(struct node *x, wf_shape batch) {
    const int64_t *matrix = &x->shape.dims[x->shape.rank - 2];
    wf_shape merged = {3, {shape_count(&batch), matrix[0], matrix[1]}};
    batch.dims[batch.rank++] = matrix[0];
    batch.dims[batch.rank++] = matrix[1];
    return expr_reshape(expr_broadcast(x, &batch), &merged);
}

static struct node *matrix_product(struct node *a, struct node *b) {
    if (!a || !b) return NULL;
    int rank = MAX(a->shape.rank, b->shape.rank);
    if (b->shape.rank == 1) return expr_product(a, with_rank(b, rank), 1U << (rank - 1));
    if (a->shape.rank == 1)
        return expr_product(with_rank(expr_expand_dims(a, 1), rank), b, 1U << (rank - 2));
    return expr_product(with_rank(expr_expand_dims(a, a->shape.rank), rank + 1),
                        with_rank(expr_expand_dims(b, b->shape.rank - 2), rank + 1),
                        1U << (rank - 1));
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

    if (MAX(a_rank, b_rank) < WF_MAX_RANK || MIN(a_rank, b_rank) == 1) return matrix_product(a, b);
    return expr_reshape(
        matrix_product(with_one_batch_axis(a, batch), with_one_batch_axis(b, batch)), &shape);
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
    return expr_reshape(expr_matmul(left, expr_move_axis(right, 1, 0)), &shape);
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
    int rank = MAX(a->shape.rank, b->shape.rank);
    return expr_product(with_rank(expr_move_axis(a, a_axis, a->shape.rank - 1), rank),
                        with_rank(expr_move_axis(b, b_axis, b->shape.rank - 1), rank),
                        1U << (rank - 1));
}

wf_array wf_vecdot(wf_array a, wf_array b, int axis) {
    struct op op = op_begin("vecdot");
    struct node *operands[2];
    op_inputs_promoted((wf_array[]){a, b}, 2, operands);
    return op_end(op, vecdot(operands[0], operands[1], axis));
}
