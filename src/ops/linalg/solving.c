// Triangular systems, the LU and Cholesky factorizations, and what follows from them.
// NOLINTBEGIN(*-recursion): each level halves the matrix
#include "kernels/factor.h"
#include "ops/core/call.h"
#include "ops/linalg/stacks.h"

#include <math.h>

// ---- Triangular systems ----

wf_array substituted(wf_array a, wf_array b, wf_triangle triangle, bool has_unit_diagonal) {
    wf_shape shape = wf_shape_of(b);
    int64_t half = halving_point(wf_dim(a, 1));
    if (wf_size(b) <= 0) return b;
    if (!half) {
        struct substitution how = {triangle == WF_LOWER, has_unit_diagonal};
        struct node *inputs[] = {op_input(a), op_input(b)};
        return array_of(
            expr_call(&substitute_routine, inputs, 2, wf_dtype_of(b), &shape, &how, sizeof how));
    }
    wf_scope scope = wf_scope_begin();
    const int64_t cuts[] = {0, half, WF_OMITTED};
    int first = triangle == WF_UPPER, second = !first;
    wf_array parts[2];
    for (int part = first, round = 0; round < 2; part = second, round++) {
        wf_array rows = rows_of(a, cuts[part], cuts[part + 1]),
                 sides = rows_of(b, cuts[part], cuts[part + 1]);
        if (part == second)
            sides = wf_sub(sides,
                           wf_matmul(columns_of(rows, cuts[first], cuts[first + 1]), parts[first]));
        parts[part] = substituted(columns_of(rows, cuts[part], cuts[part + 1]), sides, triangle,
                                  has_unit_diagonal);
    }
    return finish_step(scope, wf_concat(wf_list_of(parts, 2), 1));
}

static wf_array unless_singular(wf_array triangles, wf_array result) {
    return unless_any_as(WF_ERROR_LINALG, wf_equal(diagonals_of(triangles), 0), "Singular matrix",
                         result);
}

// The operands of a @ x = b in one dtype, with a matrix of `b` for each of `a`.
struct system {
    wf_array a, b;
    wf_array spread; // `b` before it became a stack
    bool is_vector;
};

static wf_array spread_over(wf_array x, wf_array other) {
    wf_shape shape = wf_shape_of(x), others = wf_shape_of(other);
    RETURN_IF_FAILED(x);
    RETURN_IF_FAILED(other);
    others.dims[others.rank - 1] = others.dims[others.rank - 2] = 1;
    if (shape_broadcast(&shape, &others)) return wf_broadcast_to(x, shape);
    return wf_error_array(WF_ERROR_SHAPE, "the stacks of matrices do not broadcast together");
}

static struct system system_of(wf_array a, wf_array b) {
    bool is_vector = wf_rank(b) == 1;
    a = as_working_float(check_squares(a));
    b = as_working_float(is_vector ? wf_expand_dims(b, 1) : b);
    if (wf_dim(b, -2) != wf_dim(a, -1))
        b = wf_error_array(WF_ERROR_SHAPE, "the right-hand side must have %lld rows",
                           (long long)wf_dim(a, -1));
    wf_dtype dtype = wf_result_type(WF_LIST(a, b));
    b = spread_over(wf_astype(b, dtype), a);
    return (struct system){stack_of(spread_over(wf_astype(a, dtype), b)), stack_of(b), b,
                           is_vector};
}

static wf_array solution_of(const struct system *system, wf_array x) {
    return unstacked(system->is_vector ? picked(x, 2, 0) : x, system->spread);
}

static wf_array solve_triangular(wf_array a, wf_array b, wf_triangle triangle,
                                 bool has_unit_diagonal) {
    RETURN_IF_FAILED(as_lower(check_squares(a), triangle));
    struct system system = system_of(a, b);
    wf_array x = solution_of(&system, substituted(system.a, system.b, triangle, has_unit_diagonal));
    return has_unit_diagonal ? x : unless_singular(a, x);
}

wf_array wf_solve_triangular(wf_array a, wf_array b, wf_triangle triangle, bool has_unit_diagonal) {
    return COMPOSED(solve_triangular(a, b, triangle, has_unit_diagonal), a, b);
}

// ---- LU ----

static wf_lu_result eliminated_on_chip(wf_array a) {
    struct node *panels = op_input(wf_matrix_transpose(a)), *results[2] = {0};
    if (panels) {
        struct call_output outputs[] = {{panels->dtype, panels->shape, NULL},
                                        {WF_UINT32, WF_SHAPE(wf_dim(a, 0), wf_dim(a, 1)), NULL}};
        expr_call_many(
            (struct call_request){&eliminate_routine, NULL, &panels, 1, outputs, 2, NULL, 0},
            results);
    }
    wf_array order = array_of(results[1]);
    return (wf_lu_result){reordered_rows(wf_matrix_transpose(array_of(results[0])), order), order};
}

// `a` is no wider than high.
static wf_lu_result eliminated(wf_array a) {
    int64_t half = halving_point(wf_dim(a, 2));
    if (wf_size(a) == 0)
        return (wf_lu_result){a, wf_zeros(WF_UINT32, WF_SHAPE(wf_dim(a, 0), wf_dim(a, 1)))};
    if (!half) return eliminated_on_chip(a);
    wf_scope scope = wf_scope_begin();
    wf_lu_result left = eliminated(columns_of(a, 0, half));
    wf_array corner = rows_of(left.factors, 0, half),
             below = rows_of(left.factors, half, WF_OMITTED);
    wf_array rest = reordered_rows(columns_of(a, half, WF_OMITTED), left.order);
    wf_array beside = substituted(corner, rows_of(rest, 0, half), WF_LOWER, true);
    wf_lu_result right =
        eliminated(wf_sub(rows_of(rest, half, WF_OMITTED), wf_matmul(below, beside)));
    wf_array later = reordered_rows(rows_of(left.order, half, WF_OMITTED), right.order);
    wf_array order = wf_keep(wf_concat(WF_LIST(rows_of(left.order, 0, half), later), 1));
    wf_array factors =
        four_blocks(corner, beside, reordered_rows(below, right.order), right.factors);
    return (wf_lu_result){finish_step(scope, factors), order};
}

static wf_lu_result lu_of(wf_array a) {
    wf_lu_result lu = eliminated(stack_of_squares(a));
    return (wf_lu_result){unstacked(lu.factors, a), unstacked(wf_astype(lu.order, WF_INT64), a)};
}

wf_lu_result wf_lu(wf_array a) {
    return COMPOSED_STRUCT(wf_lu_result, lu_of(a), a);
}

static wf_array solved(wf_lu_result lu, wf_array b) {
    struct system system = system_of(lu.factors, b);
    wf_array order = stack_like(spread_over(wf_expand_dims(lu.order, -1), system.spread));
    if (wf_dim(order, 1) != wf_dim(system.b, 1))
        return wf_error_array(WF_ERROR_SHAPE, "the order does not go with the factors");
    wf_array x = substituted(system.a, wf_take_along_axis(system.b, order, 1), WF_LOWER, true);
    return solution_of(&system, substituted(system.a, x, WF_UPPER, false));
}

wf_array wf_lu_solve(wf_lu_result lu, wf_array b) {
    return COMPOSED(unless_singular(lu.factors, solved(lu, b)), lu.factors, lu.order, b);
}

static wf_array solve(wf_array a, wf_array b) {
    wf_dtype dtype = wf_promote_types(float_dtype_of(a), float_dtype_of(b));
    return wf_lu_solve(lu_of(wf_astype(a, dtype)), b);
}

wf_array wf_solve(wf_array a, wf_array b) {
    return COMPOSED(solve(a, b), a, b);
}

static wf_array identity_for(wf_array a, wf_dtype dtype) {
    RETURN_IF_FAILED(check_squares(a));
    return wf_eye(wf_dim(a, -1), wf_dim(a, -1), 0, dtype);
}

wf_array inverse_unchecked(wf_array a) {
    return solved(lu_of(a), identity_for(a, float_dtype_of(a)));
}

wf_array wf_inv(wf_array a) {
    return COMPOSED(solve(a, identity_for(a, float_dtype_of(a))), a);
}

static wf_array power(wf_array a, int64_t exponent) {
    RETURN_IF_FAILED(check_squares(a));
    if (exponent == 0) return wf_broadcast_to(identity_for(a, wf_dtype_of(a)), wf_shape_of(a));
    if (exponent < 0) a = wf_inv(a);
    wf_array product = wf_none();
    for (uint64_t rest = exponent < 0 ? -(uint64_t)exponent : (uint64_t)exponent; rest; rest /= 2) {
        if (rest % 2) product = is_absent(product) ? a : wf_matmul(product, a);
        a = wf_matmul(a, a);
    }
    return product;
}

wf_array wf_matrix_power(wf_array a, int64_t exponent) {
    return COMPOSED(power(a, exponent), a);
}

// ---- Determinants ----

// The logarithm is in the default float, or its rounding would show in the determinant.
static wf_slogdet_result slogdet(wf_array a) {
    wf_lu_result lu = eliminated(stack_of_squares(a));
    wf_array pivots = diagonals_of(lu.factors);
    wf_array is_crossed =
        wf_triu(wf_greater(wf_expand_dims(lu.order, 2), wf_expand_dims(lu.order, 1)), 0);
    wf_array is_odd = wf_bitwise_and(wf_sum_as(is_crossed, WF_AXES(1, 2), WF_UINT32), 1);
    wf_array sign = wf_prod(wf_sign(pivots), WF_AXES(1));
    wf_array sizes = wf_astype(wf_abs(pivots), wf_default_float(NULL));
    // Adding 0 leaves no -0.
    return (wf_slogdet_result){unstacked(wf_add(wf_where(is_odd, wf_negative(sign), sign), 0), a),
                               unstacked(wf_sum(wf_log(sizes), WF_AXES(1)), a)};
}

static wf_slogdet_result in_one_dtype(wf_slogdet_result parts) {
    return (wf_slogdet_result){parts.sign, wf_astype(parts.logabsdet, wf_dtype_of(parts.sign))};
}

wf_slogdet_result wf_slogdet(wf_array a) {
    return COMPOSED_STRUCT(wf_slogdet_result, in_one_dtype(slogdet(a)), a);
}

static wf_array multiplied_out(wf_slogdet_result parts) {
    return wf_astype(wf_mul(parts.sign, wf_exp(parts.logabsdet)), wf_dtype_of(parts.sign));
}

wf_array wf_det(wf_array a) {
    return COMPOSED(multiplied_out(slogdet(a)), a);
}

// ---- Cholesky ----

static wf_array lower_factor(wf_array a) {
    wf_shape shape = wf_shape_of(a);
    int64_t half = halving_point(wf_dim(a, 1));
    if (wf_size(a) <= 0) return a;
    if (!half)
        return array_of(expr_call(&cholesky_routine, (struct node *[]){op_input(a)}, 1,
                                  wf_dtype_of(a), &shape, NULL, 0));
    wf_scope scope = wf_scope_begin();
    wf_array corner = lower_factor(columns_of(rows_of(a, 0, half), 0, half)),
             rest = rows_of(a, half, WF_OMITTED);
    wf_array beside =
        substituted(corner, wf_matrix_transpose(columns_of(rest, 0, half)), WF_LOWER, false);
    wf_array below = wf_matrix_transpose(beside);
    wf_array last =
        lower_factor(wf_sub(columns_of(rest, half, WF_OMITTED), wf_matmul(below, beside)));
    return finish_step(scope, four_blocks(corner, wf_zeros_like(beside), below, last));
}

static wf_array cholesky(wf_array a, wf_triangle triangle) {
    wf_array factor = lower_factor(as_lower(stack_of_squares(a), triangle));
    return unless_any_as(WF_ERROR_LINALG, wf_isnan(diagonals_of(factor)),
                         "Matrix is not positive definite",
                         unstacked(as_lower(factor, triangle), a));
}

wf_array wf_cholesky(wf_array a, wf_triangle triangle) {
    return COMPOSED(cholesky(a, triangle), a);
}
// NOLINTEND(*-recursion)
