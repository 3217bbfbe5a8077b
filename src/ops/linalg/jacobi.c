// Singular values and symmetric eigenproblems, by one-sided Jacobi: pairs of rows are rotated until
// all are orthogonal. The same rotations of an identity matrix, which lies beside them, give
// vectors.
#include "ops/linalg/stacks.h"

#include <math.h>

enum {
    MAX_SWEEPS = 60,    // some 10 are usual
    STRICT_SWEEPS = 25, // after these, the check may be seeing its own rounding errors
};

// The matrices' greatest elements are near 1, so a row this short is less than their rounding.
static wf_array is_negligible(wf_array squared_length) {
    return wf_less(squared_length, pow(epsilon_of(squared_length) / 16, 2));
}

static wf_array are_orthogonal(wf_array first, wf_array second, wf_array product,
                               double tolerance) {
    wf_array bound = wf_mul(wf_sqrt(wf_mul(first, second)), tolerance * epsilon_of(product));
    return wf_logical_or(wf_less_equal(wf_abs(product), bound),
                         is_negligible(wf_minimum(first, second)));
}

// Rotates the rows `firsts` with the rows `seconds`, and interleaves them.
static wf_array rotated(wf_array x, wf_array firsts, wf_array seconds, int64_t length) {
    wf_array p = reordered_rows(x, firsts), q = reordered_rows(x, seconds);
    wf_array counts = wf_less(counting(wf_dim(x, 2)), length);
    wf_array pp = wf_sum(wf_where(counts, wf_square(p), 0), WF_KEEP(2));
    wf_array qq = wf_sum(wf_where(counts, wf_square(q), 0), WF_KEEP(2));
    wf_array pq = wf_sum(wf_where(counts, wf_mul(p, q), 0), WF_KEEP(2));
    wf_array gap = wf_mul(wf_sub(qq, pp), 0.5);
    wf_array tangent =
        wf_div(pq, wf_add(gap, wf_copysign(wf_sqrt(wf_add(wf_square(gap), wf_square(pq))), gap)));
    tangent = wf_where(are_orthogonal(pp, qq, pq, 1), 0, tangent);
    // Rutishauser's form, in which a cosine that rounds to 1 does not stretch the rows.
    wf_array secant = wf_sqrt(wf_add(wf_square(tangent), 1));
    wf_array sine = wf_div(tangent, secant), half = wf_div(tangent, wf_add(secant, 1));
    wf_array pairs = wf_stack(WF_LIST(wf_sub(p, wf_mul(sine, wf_add(q, wf_mul(half, p)))),
                                      wf_add(q, wf_mul(sine, wf_sub(p, wf_mul(half, q))))),
                              2);
    return wf_reshape(pairs, wf_shape_of(x));
}

// Each row meets every other, as in a tournament where all but the first move round a table.
// They end where they began. Takes over `x`, which has an even count of them.
static wf_array swept(wf_array x, int64_t length) {
    int64_t pairs = wf_dim(x, 1) / 2;
    wf_array places = wf_expand_dims(wf_arange(0, 2 * pairs, 2, WF_INT64), 0);
    wf_array firsts =
        wf_where(wf_less_equal(places, 2), wf_floor_divide(places, 2), wf_sub(places, 2));
    wf_array seconds =
        wf_where(wf_less(places, 2 * pairs - 2), wf_add(places, 3), MAX(2 * pairs - 2, 1));
    for (int64_t round = 1; round < 2 * pairs && !wf_failed(x); round++) {
        wf_scope scope = wf_scope_begin();
        wf_array next = rotated(x, firsts, seconds, length);
        wf_release(x);
        x = finish_step(scope, next);
    }
    return x;
}

// Waits. Gives `x`, or an error.
static wf_array check_progress(wf_array x, int64_t length, int sweep, bool *is_done) {
    double tolerance = (2 + sqrt((double)length) / 2) * MAX(1, sweep - STRICT_SWEEPS);
    wf_array rows = columns_of(x, 0, length), products = wf_matmul(rows, wf_matrix_transpose(rows));
    wf_array squares = diagonals_of(products);
    wf_array is_open = wf_logical_not(are_orthogonal(
        wf_expand_dims(squares, 1), wf_expand_dims(squares, 2), products, tolerance));
    wf_array states[] = {wf_any(wf_triu(is_open, 1), WF_ALL), wf_all(wf_isfinite(squares), WF_ALL)};
    bool holds[2];
    if (!read_as(wf_stack(wf_list_of(states, 2), 0), WF_BOOL, holds)) return array_of(NULL);
    *is_done = !holds[0];
    return holds[1] ? x : wf_error_array(WF_ERROR_LINALG, "a matrix holds NaN or an infinity");
}

// For square matrices: G @ a with orthogonal rows, and beside it the orthogonal G if that is
// wanted.
static wf_array orthogonalized(wf_array a, bool wants_rotations) {
    int64_t order = wf_dim(a, 1);
    if (wants_rotations) a = wf_concat(WF_LIST(a, identity_like(a, order, order)), 2);
    if (wf_size(a) <= 0) return a;
    wf_array x = wf_pad(a, WF_SHAPE(0, 0, 0), WF_SHAPE(0, order % 2, 0), WF_PAD_CONSTANT, 0);
    bool is_done = false;
    for (int sweep = 0; !is_done && !wf_failed(x); sweep++) {
        if (sweep == MAX_SWEEPS)
            return wf_error_array(WF_ERROR_LINALG, "the iteration did not converge");
        wf_scope scope = wf_scope_begin();
        x = wf_scope_return(scope, check_progress(swept(x, order), order, sweep, &is_done));
    }
    return rows_of(x, 0, order);
}

// ---- Singular values ----

static wf_array careful_lengths(wf_array rows) {
    wf_array scales = scales_of(rows, WF_KEEP(2));
    return picked(wf_div(wf_vector_norm(wf_mul(rows, scales), 2, WF_KEEP(2)), scales), 2, 0);
}

// a = Q R, G R = diag(s) V.T, and so U = Q G.T. `a` is no wider than high.
static wf_svd_result svd_of_tall(wf_array a, bool wants_vectors, bool is_complete) {
    int64_t order = wf_dim(a, 2);
    wf_array scales = scales_of(a, WF_KEEP(1, 2)), packed = reflected(wf_mul(a, scales));
    wf_array x = orthogonalized(wf_triu(rows_of(packed, 0, order), 0), wants_vectors);
    wf_array lengths = careful_lengths(columns_of(x, 0, order)),
             ranking = wf_argsort(lengths, 1, WF_DESCENDING);
    wf_svd_result svd = {.s = wf_div(reordered_rows(lengths, ranking), picked(scales, 2, 0))};
    if (!wants_vectors) return svd;
    x = reordered_rows(x, ranking);
    // Dividing by the lengths would leave no directions for those that are 0.
    wf_array second = reflected(wf_matrix_transpose(columns_of(x, 0, order)));
    wf_array signs = wf_copysign(1, wf_expand_dims(diagonals_of(second), 1));
    svd.vh = wf_matrix_transpose(wf_mul(orthogonal_factor(second, order), signs));
    wf_array q = orthogonal_factor(packed, is_complete ? wf_dim(a, 1) : order);
    svd.u =
        wf_matmul(columns_of(q, 0, order), wf_matrix_transpose(columns_of(x, order, WF_OMITTED)));
    if (is_complete) svd.u = wf_concat(WF_LIST(svd.u, columns_of(q, order, WF_OMITTED)), 2);
    return svd;
}

static wf_svd_result svd_of(wf_array a, bool wants_vectors, bool is_complete) {
    bool is_wide = wf_dim(a, -1) > wf_dim(a, -2);
    wf_array stack = stack_of(a);
    wf_svd_result svd =
        svd_of_tall(is_wide ? wf_matrix_transpose(stack) : stack, wants_vectors, is_complete);
    svd.s = unstacked(svd.s, a);
    if (!wants_vectors) return svd;
    wf_array u = is_wide ? wf_matrix_transpose(svd.vh) : svd.u,
             vh = is_wide ? wf_matrix_transpose(svd.u) : svd.vh;
    return (wf_svd_result){unstacked(u, a), svd.s, unstacked(vh, a)};
}

wf_svd_result wf_svd(wf_array a, bool is_complete) {
    return COMPOSED_STRUCT(wf_svd_result, svd_of(a, true, is_complete), a);
}

wf_array wf_svdvals(wf_array a) {
    return COMPOSED(svd_of(a, false, false).s, a);
}

// ---- Eigenvalues ----

// Shifted so that no eigenvalue is negative, a matrix has its eigenvectors as singular vectors.
// The shift costs accuracy, so it is a close bound: the fourth root of the fourth power's norm.
static wf_eigh_result eigh(wf_array given, wf_triangle triangle) {
    wf_array a = as_lower(stack_of_squares(given), triangle);
    int64_t order = wf_dim(a, 1);
    a = wf_add(wf_tril(a, 0), wf_matrix_transpose(wf_tril(a, -1)));
    wf_array scales = scales_of(a, WF_KEEP(1, 2));
    a = wf_mul(a, scales);
    wf_array shift = wf_sqrt(wf_sqrt(wf_vector_norm(wf_matrix_power(a, 4), 2, WF_KEEP(1, 2))));
    wf_array x = orthogonalized(wf_add(a, wf_mul(shift, identity_like(a, order, order))), true);
    wf_array vectors = columns_of(x, order, WF_OMITTED);
    vectors = wf_div(vectors, wf_vector_norm(vectors, 2, WF_KEEP(2)));
    wf_array values = wf_sum(wf_mul(wf_matmul(vectors, a), vectors), WF_AXES(2));
    wf_array ranking = wf_argsort(values, 1, WF_ASCENDING);
    values = wf_div(reordered_rows(values, ranking), picked(scales, 2, 0));
    return (wf_eigh_result){
        unstacked(values, given),
        unstacked(wf_matrix_transpose(reordered_rows(vectors, ranking)), given)};
}

wf_eigh_result wf_eigh(wf_array a, wf_triangle triangle) {
    return COMPOSED_STRUCT(wf_eigh_result, eigh(a, triangle), a);
}
