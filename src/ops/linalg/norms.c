// Norms, and the ranks and least squares that follow from singular values.
#include "ops/linalg/stacks.h"

#include <math.h>

// Of sizes, so that it is 0 where there are none.
static wf_array greatest(wf_array sizes, wf_axes axes) {
    return wf_size(sizes) ? wf_max(sizes, axes) : wf_sum(sizes, axes);
}

static wf_array vector_norm(wf_array x, double order, wf_axes axes) {
    wf_array sizes = wf_abs(as_working_float(x));
    if (isinf(order)) return order > 0 ? greatest(sizes, axes) : wf_min(sizes, axes);
    if (order == 0) return wf_count_nonzero(sizes, axes);
    return wf_pow(wf_sum(wf_pow(sizes, order), axes), 1 / order);
}

wf_array wf_vector_norm(wf_array x, double order, wf_axes axes) {
    return COMPOSED(wf_astype(vector_norm(x, order, axes), float_dtype_of(x)), x);
}

static wf_array matrix_norm(wf_array a, wf_norm norm) {
    RETURN_IF_FAILED(a = as_working_float(check_matrices(a)));
    wf_axes last = WF_AXES(-1);
    switch (norm) {
    case WF_NORM_FROBENIUS: return vector_norm(a, 2, WF_AXES(-2, -1));
    case WF_NORM_GREATEST_COLUMN: return greatest(vector_norm(a, 1, WF_AXES(-2)), last);
    case WF_NORM_LEAST_COLUMN: return wf_min(vector_norm(a, 1, WF_AXES(-2)), last);
    case WF_NORM_GREATEST_ROW: return greatest(vector_norm(a, 1, last), last);
    case WF_NORM_LEAST_ROW: return wf_min(vector_norm(a, 1, last), last);
    case WF_NORM_NUCLEAR: return wf_sum(wf_svdvals(a), last);
    case WF_NORM_GREATEST_SINGULAR: return greatest(wf_svdvals(a), last);
    case WF_NORM_LEAST_SINGULAR: return wf_min(wf_svdvals(a), last);
    }
    return wf_error_array(WF_ERROR_VALUE, "%d is no norm", (int)norm);
}

wf_array wf_matrix_norm(wf_array a, wf_norm norm) {
    return COMPOSED(wf_astype(matrix_norm(a, norm), float_dtype_of(a)), a);
}

static wf_array condition(wf_array a, wf_norm norm) {
    RETURN_IF_FAILED(check_matrices(a));
    if (wf_dim(a, -1) == 0 || wf_dim(a, -2) == 0)
        return wf_error_array(WF_ERROR_LINALG, "the matrices are empty");
    wf_array ratio;
    if (norm == WF_NORM_GREATEST_SINGULAR || norm == WF_NORM_LEAST_SINGULAR) {
        wf_array s = wf_svdvals(a), first = wf_slice(s, "..., 0"), last = wf_slice(s, "..., -1");
        ratio = norm == WF_NORM_GREATEST_SINGULAR ? wf_div(first, last) : wf_div(last, first);
    } else {
        wf_array inverse = inverse_unchecked(a),
                 exists = wf_all(wf_isfinite(inverse), WF_KEEP(-2, -1));
        ratio = wf_mul(matrix_norm(a, norm), matrix_norm(wf_where(exists, inverse, 0), norm));
        ratio = wf_where(wf_slice(exists, "..., 0, 0"), ratio, NAN);
    }
    return wf_where(wf_greater(wf_isnan(ratio), wf_any(wf_isnan(a), WF_AXES(-2, -1))), INFINITY,
                    ratio);
}

wf_array wf_cond(wf_array a, wf_norm norm) {
    return COMPOSED(condition(a, norm), a);
}

// ---- Ranks and least squares ----

static wf_array are_significant(wf_array a, wf_array s, wf_array tolerance) {
    tolerance =
        or_else(tolerance, wf_float(epsilon_of(s) * (double)MAX(wf_dim(a, -1), wf_dim(a, -2))));
    return wf_greater(s, wf_expand_dims(wf_mul(greatest(s, WF_AXES(-1)), tolerance), -1));
}

wf_array(wf_matrix_rank)(wf_array a, wf_array tolerance) {
    return COMPOSED(wf_count_nonzero(are_significant(a, wf_svdvals(a), tolerance), WF_AXES(-1)), a,
                    OPTIONAL(tolerance));
}

// The pseudo-inverse times b, from `projected`, which is U.T @ b.
static wf_array undone(wf_svd_result svd, wf_array is_kept, wf_array projected) {
    wf_array scaled = wf_div(projected, wf_expand_dims(svd.s, -1));
    return wf_matmul(wf_matrix_transpose(svd.vh), wf_where(wf_expand_dims(is_kept, -1), scaled, 0));
}

static wf_array pseudo_inverse(wf_array a, wf_array tolerance) {
    wf_svd_result svd = wf_svd(a, false);
    return undone(svd, are_significant(a, svd.s, tolerance), wf_matrix_transpose(svd.u));
}

wf_array(wf_pinv)(wf_array a, wf_array tolerance) {
    return COMPOSED(pseudo_inverse(a, tolerance), a, OPTIONAL(tolerance));
}

static wf_lstsq_result least_squares(wf_array a, wf_array b, wf_array tolerance) {
    bool is_vector = wf_rank(b) == 1;
    b = check_matrices(as_working_float(is_vector ? wf_expand_dims(b, 1) : b));
    a = check_matrices(wf_astype(a, wf_promote_types(float_dtype_of(a), wf_dtype_of(b))));
    if (wf_dim(a, -2) != wf_dim(b, -2))
        a = wf_error_array(WF_ERROR_LINALG, "the two sides differ in their rows");
    wf_svd_result svd = wf_svd(a, false);
    wf_array is_kept = are_significant(a, svd.s, tolerance);
    wf_array x = undone(svd, is_kept, wf_matmul(wf_matrix_transpose(svd.u), b));
    wf_array residuals = wf_sum(wf_square(wf_sub(b, wf_matmul(a, x))), WF_AXES(-2));
    return (wf_lstsq_result){is_vector ? wf_slice(x, "..., 0") : x, residuals,
                             wf_count_nonzero(is_kept, WF_AXES(-1)), svd.s};
}

wf_lstsq_result(wf_lstsq)(wf_array a, wf_array b, wf_array tolerance) {
    return COMPOSED_STRUCT(wf_lstsq_result, least_squares(a, b, tolerance), a, b,
                           OPTIONAL(tolerance));
}

// The columns of powers differ greatly in size, so each is scaled to a length of 1.
static wf_lstsq_result fit(wf_array x, wf_array y, int64_t degree, wf_array weights,
                           wf_array tolerance) {
    wf_array powers = degree >= 0 && degree < INT64_MAX
                          ? wf_vander(wf_astype(x, wf_default_float(NULL)), degree + 1, false)
                          : wf_error_array(WF_ERROR_VALUE, "the degree must be 0 or more");
    if (!is_absent(weights)) {
        powers = wf_mul(powers, laid_along(weights, 0, 2));
        y = wf_mul(y, laid_along(weights, 0, MAX(wf_rank(y), 1)));
    }
    wf_array lengths = vector_norm(powers, 2, WF_AXES(0));
    lengths = wf_where(lengths, lengths, 1);
    wf_lstsq_result result = least_squares(
        wf_div(powers, lengths), y,
        or_else(tolerance, wf_float(epsilon_of(as_working_float(x)) * (double)wf_size(x))));
    result.x = wf_div(result.x, laid_along(lengths, 0, MAX(wf_rank(y), 1)));
    return result;
}

wf_lstsq_result(wf_polyfit)(wf_array x, wf_array y, int64_t degree, wf_array weights,
                            wf_array tolerance) {
    return COMPOSED_STRUCT(wf_lstsq_result, fit(x, y, degree, weights, tolerance), x, y,
                           OPTIONAL(weights), OPTIONAL(tolerance));
}
