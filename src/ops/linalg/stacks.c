#include "ops/linalg/stacks.h"

#include "kernels/factor.h"

#include <math.h>

wf_array check_matrices(wf_array a) {
    wf_shape shape = wf_shape_of(a);
    if (wf_failed(a) || shape.rank >= 2) return a;
    return wf_error_array(WF_ERROR_LINALG, "shape %s is no matrix", shape_text(&shape).text);
}

wf_array check_squares(wf_array a) {
    wf_shape shape = wf_shape_of(a = check_matrices(a));
    if (wf_dim(a, -1) == wf_dim(a, -2)) return a;
    return wf_error_array(WF_ERROR_LINALG, "the matrices of shape %s are not square",
                          shape_text(&shape).text);
}

wf_array stack_like(wf_array a) {
    RETURN_IF_FAILED(check_matrices(a));
    wf_shape stack = wf_shape_of(a);
    stack.rank -= 2;
    return wf_reshape(a, WF_SHAPE(shape_count(&stack), wf_dim(a, -2), wf_dim(a, -1)));
}

wf_array stack_of(wf_array a) {
    return stack_like(as_working_float(a));
}

wf_array stack_of_squares(wf_array a) {
    return stack_of(check_squares(a));
}

wf_array unstacked(wf_array x, wf_array like) {
    RETURN_IF_FAILED(x);
    RETURN_IF_FAILED(check_matrices(like));
    wf_shape shape = wf_shape_of(like);
    shape.rank -= 2;
    for (int axis = 1; axis < wf_rank(x); axis++) shape.dims[shape.rank++] = wf_dim(x, axis);
    return wf_reshape(x, shape);
}

wf_array as_lower(wf_array a, wf_triangle triangle) {
    if ((unsigned)triangle > WF_UPPER)
        return wf_error_array(WF_ERROR_VALUE, "%d is no triangle", (int)triangle);
    return triangle == WF_LOWER ? a : wf_matrix_transpose(a);
}

wf_array rows_of(wf_array x, int64_t start, int64_t stop) {
    return sliced(x, 1, start, stop, 1);
}

wf_array columns_of(wf_array x, int64_t start, int64_t stop) {
    return sliced(x, 2, start, stop, 1);
}

wf_array four_blocks(wf_array corner, wf_array beside, wf_array below, wf_array last) {
    RETURN_IF_FAILED(last);
    int64_t top = wf_dim(corner, 1), left = wf_dim(corner, 2);
    wf_shape shape = WF_SHAPE(wf_dim(last, 0), top + wf_dim(last, 1), left + wf_dim(last, 2));
    struct op op = op_begin(NULL);
    struct node *whole = op_hold(node_blank(wf_device_of(last), wf_dtype_of(last), &shape));
    const wf_array blocks[] = {corner, beside, below, last};
    for (int i = 0; i < 4; i++) {
        struct node *block = op_input(blocks[i]);
        if (!block) return op_end(op, NULL);
        struct layout region;
        layout_dense(&region, &shape);
        layout_slice(&region, 1, i / 2 * top, block->shape.dims[1], 1);
        layout_slice(&region, 2, i % 2 * left, block->shape.dims[2], 1);
        whole = expr_update(whole, &region, block);
    }
    return op_end(op, whole);
}

wf_array diagonals_of(wf_array x) {
    return wf_diagonal(x, 0, -2, -1);
}

wf_array identity_like(wf_array x, int64_t rows, int64_t columns) {
    return wf_broadcast_to(wf_eye(rows, columns, 0, wf_dtype_of(x)),
                           WF_SHAPE(wf_dim(x, 0), rows, columns));
}

wf_array reordered_rows(wf_array x, wf_array order) {
    struct node *positions[WF_MAX_RANK] = {
        NULL, op_input(wf_rank(x) == 3 ? wf_expand_dims(order, 2) : order)};
    return array_of(positions[1] ? expr_gather_axes(op_input(x), positions) : NULL);
}

double epsilon_of(wf_array x) {
    return wf_failed(x) ? 0 : ldexp(1, -dtype_table[wf_dtype_of(x)].fraction_bits);
}

wf_array scales_of(wf_array x, wf_axes axes) {
    RETURN_IF_FAILED(x);
    int reach = dtype_table[wf_dtype_of(x)].max_exponent - 1;
    wf_array exponents = wf_negative(wf_frexp_exponent(wf_vector_norm(x, INFINITY, axes)));
    wf_array scales = wf_ldexp(wf_astype(1, wf_dtype_of(x)), wf_clip(exponents, -reach, reach));
    return computed_now(scales);
}

int64_t halving_point(int64_t columns) {
    wf_device *device = op_device();
    if (!device || columns <= MAX(threshold(device_traits(device), FACTOR_MAX_WIDTH), 2)) return 0;
    return next_power_of_two(columns) / 2;
}

wf_array computed_now(wf_array x) {
    struct op op = op_begin(NULL);
    struct node *node = op_input(x);
    wf_release(x);
    return op_end(op, node && graph_evaluate(&node, 1) == WF_OK ? node : NULL);
}

wf_array finish_step(wf_scope scope, wf_array x) {
    return computed_now(wf_scope_return(scope, x));
}
