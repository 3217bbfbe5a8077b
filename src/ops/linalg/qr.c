// Householder's QR. A packed matrix has R, and below the diagonal the vectors of the reflections,
// whose first elements are 1. A column of zeros there stands for no reflection.
#include "ops/linalg/stacks.h"

#include <math.h>

// Applies the reflections, or their transpose, as I - V inverse(S) V.T. S is the upper triangle of
// V.T V with its diagonal halved (Joffrain and others, 2006).
static wf_array times_reflections(wf_array packed, wf_array x, bool is_transposed) {
    int64_t count = MIN(wf_dim(packed, 1), wf_dim(packed, 2));
    wf_array tails = wf_tril(columns_of(packed, 0, count), -1);
    wf_array heads = wf_mul(identity_like(x, wf_dim(x, 1), count), wf_any(tails, WF_KEEP(1)));
    wf_array vectors = wf_add(tails, heads), across = wf_matrix_transpose(vectors);
    wf_array overlaps = wf_matmul(across, vectors);
    overlaps =
        wf_where(identity_like(x, count, count), wf_mul(wf_maximum(overlaps, 1), 0.5), overlaps);
    wf_array amounts =
        substituted(overlaps, wf_matmul(across, x), is_transposed ? WF_LOWER : WF_UPPER, false);
    return wf_sub(x, wf_matmul(vectors, amounts));
}

// Clears column k below the diagonal, in two passes over `a`.
static wf_array reflected_once(wf_array a, int64_t k) {
    wf_array rows = laid_along(counting(wf_dim(a, 1)), 1, 3), columns = counting(wf_dim(a, 2));
    wf_array tail = wf_where(wf_greater(rows, k), columns_of(a, k, k + 1), 0),
             row = rows_of(a, k, k + 1);
    wf_array products = wf_sum(wf_mul(tail, a), WF_KEEP(1));
    wf_array head = columns_of(row, k, k + 1), squares = columns_of(products, k, k + 1);
    // The columns were scaled, so what underflows is far below their rounding errors.
    wf_array is_idle = wf_less(squares, pow(epsilon_of(a), 4));
    wf_array peak = wf_negative(wf_copysign(wf_sqrt(wf_add(wf_square(head), squares)), head));
    wf_array gap = wf_sub(head, peak);
    wf_array vector = wf_where(is_idle, 0, wf_where(wf_equal(rows, k), 1, wf_div(tail, gap)));
    wf_array amounts = wf_where(is_idle, 0, wf_div(wf_add(wf_mul(row, gap), products), peak));
    wf_array later = wf_where(wf_greater(columns, k), wf_add(a, wf_mul(vector, amounts)), a);
    wf_array own = wf_where(wf_equal(rows, k), wf_where(is_idle, head, peak), vector);
    return wf_where(wf_logical_and(wf_equal(columns, k), wf_greater_equal(rows, k)), own, later);
}

static wf_array packed_qr(wf_array a) { // NOLINT(*-recursion): each level halves the matrix
    int64_t half = MIN(halving_point(wf_dim(a, 2)), wf_dim(a, 1));
    if (wf_size(a) <= 0 || wf_dim(a, 1) == 1) return a;
    if (!half) {
        a = wf_copy(a);
        for (int64_t k = 0; k < MIN(wf_dim(a, 1) - 1, wf_dim(a, 2)); k++) {
            wf_scope scope = wf_scope_begin();
            wf_array next = reflected_once(a, k);
            wf_release(a);
            a = finish_step(scope, next);
        }
        return a;
    }
    wf_scope scope = wf_scope_begin();
    wf_array left = packed_qr(columns_of(a, 0, half));
    wf_array rest = times_reflections(left, columns_of(a, half, WF_OMITTED), true);
    wf_array last = packed_qr(rows_of(rest, half, WF_OMITTED));
    return finish_step(scope, four_blocks(rows_of(left, 0, half), rows_of(rest, 0, half),
                                          rows_of(left, half, WF_OMITTED), last));
}

wf_array reflected(wf_array a) {
    RETURN_IF_FAILED(a);
    wf_array scales = scales_of(a, WF_KEEP(1)), packed = packed_qr(wf_mul(a, scales));
    wf_array is_in_r = wf_triu(wf_ones(WF_BOOL, WF_SHAPE(wf_dim(a, 1), wf_dim(a, 2))), 0);
    return wf_where(is_in_r, wf_div(packed, scales), packed);
}

wf_array orthogonal_factor(wf_array packed, int64_t columns) {
    RETURN_IF_FAILED(packed);
    return times_reflections(packed, identity_like(packed, wf_dim(packed, 1), columns), false);
}

static wf_qr_result qr(wf_array a, bool is_complete) {
    wf_array packed = reflected(stack_of(a));
    int64_t inner = is_complete ? wf_dim(a, -2) : MIN(wf_dim(a, -2), wf_dim(a, -1));
    return (wf_qr_result){unstacked(orthogonal_factor(packed, inner), a),
                          unstacked(wf_triu(rows_of(packed, 0, inner), 0), a)};
}

wf_qr_result wf_qr(wf_array a, bool is_complete) {
    return COMPOSED_STRUCT(wf_qr_result, qr(a, is_complete), a);
}
