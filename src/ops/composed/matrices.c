// Diagonals, and the products that are a multiplication and a sum.
#include "ops/core/compose.h"

wf_array wf_outer(wf_array a, wf_array b) {
    return COMPOSED(wf_mul(wf_expand_dims(wf_flatten(a), 1), wf_flatten(b)), a, b);
}

wf_array wf_inner(wf_array a, wf_array b) {
    return COMPOSED(wf_rank(a) && wf_rank(b) ? wf_tensordot(a, b, WF_AXES(-1), WF_AXES(-1))
                                             : wf_mul(wf_copy(a), wf_copy(b)),
                    a, b);
}

wf_array wf_vdot(wf_array a, wf_array b) {
    return COMPOSED(wf_matmul(wf_flatten(a), wf_flatten(b)), a, b);
}

static wf_array kron(wf_array a, wf_array b) {
    wf_shape shape = {.rank = MAX(wf_rank(a), wf_rank(b))}, coarse = {0}, fine = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        int back = shape.rank - axis;
        int64_t blocks = back <= wf_rank(a) ? wf_dim(a, -back) : 1;
        int64_t block = back <= wf_rank(b) ? wf_dim(b, -back) : 1;
        if (__builtin_mul_overflow(blocks, block, &shape.dims[axis]) ||
            coarse.rank + (blocks != 1) + (block != 1) > WF_MAX_RANK)
            return wf_error_array(WF_ERROR_LIMIT,
                                  "the operands are too large, or have too many axes");
        if (blocks != 1) coarse.dims[coarse.rank++] = blocks, fine.dims[fine.rank++] = 1;
        if (block != 1) coarse.dims[coarse.rank++] = 1, fine.dims[fine.rank++] = block;
    }
    return wf_reshape(wf_mul(wf_reshape(a, coarse), wf_reshape(b, fine)), shape);
}

wf_array wf_kron(wf_array a, wf_array b) {
    return COMPOSED(kron(a, b), a, b);
}

// A vector in the plane has 0 as its third component.
static wf_array component(wf_array x, int which) {
    return which < wf_dim(x, -1) ? picked(x, wf_rank(x) - 1, which)
                                 : wf_zeros_like(picked(x, wf_rank(x) - 1, 0));
}

static wf_array cross(wf_array a, wf_array b) {
    int64_t least = MIN(wf_dim(a, -1), wf_dim(b, -1)), most = MAX(wf_dim(a, -1), wf_dim(b, -1));
    if (least < 2 || most > 3)
        return wf_error_array(WF_ERROR_SHAPE, "the vectors must have 2 or 3 components");
    wf_array parts[3];
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        parts[i] = wf_sub(wf_mul(component(a, j), component(b, k)),
                          wf_mul(component(a, k), component(b, j)));
    }
    return most == 2 ? parts[2] : wf_stack(wf_list_of(parts, 3), -1);
}

wf_array wf_cross(wf_array a, wf_array b) {
    return COMPOSED(cross(a, b), a, b);
}

static struct node *diagonal(struct node *x, int64_t offset, int first, int second) {
    uint32_t axes = op_axes(x, &(wf_axes){.count = 2, .axes = {first, second}});
    if (axes == AXES_FAILED) return NULL;
    struct layout old, new = {0};
    struct node *base = node_base(x, &old);
    first = op_axis(x, first), second = op_axis(x, second);
    int64_t rows = old.shape.dims[first], columns = old.shape.dims[second];
    offset = MAX(-rows, MIN(offset, columns));
    int64_t length = offset < 0 ? MIN(rows + offset, columns) : MIN(rows, columns - offset);
    layout_slice(&old, offset < 0 ? first : second, offset < 0 ? -offset : offset, length, 1);
    for (int axis = 0; axis < old.shape.rank; axis++) {
        if (axes >> axis & 1) continue;
        new.strides[new.shape.rank] = old.strides[axis];
        new.shape.dims[new.shape.rank++] = old.shape.dims[axis];
    }
    new.strides[new.shape.rank] = old.strides[first] + old.strides[second];
    new.shape.dims[new.shape.rank++] = length;
    new.offset = old.offset;
    return op_hold(node_view(base, &new));
}

wf_array wf_diagonal(wf_array x, int64_t offset, int first_axis, int second_axis) {
    struct op op = op_begin("diagonal");
    return op_end_view(op, diagonal(op_input(x), offset, first_axis, second_axis), x, NULL);
}

wf_array wf_trace(wf_array x, int64_t offset, int first_axis, int second_axis, wf_dtype dtype) {
    return COMPOSED(wf_sum_as(wf_diagonal(x, offset, first_axis, second_axis), WF_AXES(-1), dtype),
                    x);
}

static wf_array diag(wf_array x, int64_t offset) {
    if (wf_rank(x) == 2) return wf_diagonal(x, offset, 0, 1);
    if (wf_rank(x) != 1) return wf_error_array(WF_ERROR_SHAPE, "it takes a vector or a matrix");
    offset = MAX(offset, -INT64_MAX);
    wf_array row =
        wf_pad(x, WF_SHAPE(MAX(offset, 0)), WF_SHAPE(MAX(-offset, 0)), WF_PAD_CONSTANT, 0);
    RETURN_IF_FAILED(row);
    return wf_where(wf_eye(wf_size(row), wf_size(row), offset, WF_BOOL), row, wf_bool(false));
}

wf_array wf_diag(wf_array x, int64_t offset) {
    return COMPOSED(diag(x, offset), x);
}

static wf_array vander(wf_array x, int64_t columns, bool increasing) {
    RETURN_IF_FAILED(check_rank(x, 1, "x"));
    if (columns < 0) return wf_error_array(WF_ERROR_VALUE, "the count of columns is negative");
    wf_array powers = wf_pow(wf_expand_dims(x, 1), counting(columns));
    return increasing ? powers : wf_flip(powers, WF_AXES(1));
}

wf_array wf_vander(wf_array x, int64_t columns, bool increasing) {
    return COMPOSED(vander(x, columns, increasing), x);
}
