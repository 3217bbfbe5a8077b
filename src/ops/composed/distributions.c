// Random orders and choices, and the distributions of lang/prelude/math_distributions.wk.
#include "ops/core/compose.h"

wf_array wf_random_permutation(wf_key key, int64_t count) {
    return COMPOSED_OF_NOTHING(wf_argsort(
        wf_random_between(key, 0, UINT64_MAX, WF_UINT64, WF_SHAPE(count)), 0, WF_ASCENDING));
}

static wf_array choice(wf_key key, wf_array weights, bool replaces, wf_shape shape) {
    RETURN_IF_FAILED(check_rank(weights, 1, "the weights"));
    if (shape_check(&shape) != WF_OK) return array_of(NULL);
    wf_dtype dtype = wf_default_float(NULL);
    weights = wf_astype(weights, dtype);
    int64_t count = shape_count(&shape), needed = replaces ? MIN(count, 1) : count;
    wf_array is_good = wf_logical_and(wf_isfinite(weights), wf_greater_equal(weights, 0));
    RETURN_IF_FAILED(
        unless_any(wf_logical_not(is_good), "a weight is negative or not finite", weights));
    RETURN_IF_FAILED(unless_any(wf_less(wf_count_nonzero(weights, WF_ALL), needed),
                                "too few weights are above 0", weights));
    if (count == 0) return wf_zeros(WF_INT64, shape);
    if (replaces) {
        wf_array ends = wf_cumulative_max(wf_where(weights, wf_cumsum(weights, 0), 0), 0);
        ends = wf_div(ends, picked(ends, 0, -1));
        return wf_searchsorted(ends, wf_random_uniform(key, dtype, shape), WF_RIGHT);
    }
    // The first to finish of a race in which each waits an exponential time (Efraimidis and
    // Spirakis).
    wf_array waits = wf_log1p(wf_negative(wf_random_uniform(key, dtype, wf_shape_of(weights))));
    return wf_reshape(wf_topk(wf_div(wf_abs(waits), weights), count, 0, WF_ASCENDING).indices,
                      shape);
}

wf_array wf_random_choice(wf_key key, wf_array weights, bool replaces, wf_shape shape) {
    return COMPOSED(choice(key, weights, replaces, shape), weights);
}

// The prelude's functions take more operands than a row of elementwise.def can.
#define DRAWS_WITH(real)                                                                       \
#real " gamma(long i, ulong a, ulong b, " #real " k) { return random_gamma(i, a, b, k); }" \
          "long poisson(long i, ulong a, ulong b, " #real                                      \
          " m) { return random_poisson(i, a, b, m); }"                                         \
          "long binomial(long i, ulong a, ulong b, long n, " #real " p) {"                     \
          "    return random_binomial(i, a, b, n, p);"                                         \
          "}"

static const char draws[] = DRAWS_WITH(float) DRAWS_WITH(double);
static const struct user_function gamma_draw = {draws, "gamma"}, poisson_draw = {draws, "poisson"},
                                  binomial_draw = {draws, "binomial"};

static wf_array drawn(const struct user_function *function, wf_key key, wf_list parameters,
                      wf_dtype dtype, wf_shape shape) {
    if (shape_check(&shape) != WF_OK) return array_of(NULL);
    struct node *inputs[APPLY_MAX_INPUTS] = {
        op_input(wf_reshape(counting(shape_count(&shape)), shape)),
        op_input(wf_astype(key.seed, WF_UINT64)), op_input(wf_astype(key.stream, WF_UINT64))};
    for (size_t i = 0; i < parameters.count; i++)
        inputs[3 + i] = op_input(wf_broadcast_to(parameters.items[i], shape));
    return array_of(op_hold(node_apply(function, dtype, inputs, 3 + parameters.count)));
}

static wf_array gamma_variates(wf_key key, wf_array alpha, wf_dtype dtype, wf_shape shape) {
    if (!wf_dtype_is_float(dtype))
        return wf_error_array(WF_ERROR_DTYPE, "the dtype must be a float, not %s",
                              wf_dtype_name(dtype));
    return drawn(&gamma_draw, key, WF_LIST(wf_astype(alpha, promote_half_floats(dtype))), dtype,
                 shape);
}

wf_array(wf_random_gamma)(wf_key key, wf_array alpha, wf_dtype dtype, wf_shape shape) {
    return COMPOSED(gamma_variates(key, alpha, dtype, shape), alpha);
}

wf_array(wf_random_poisson)(wf_key key, wf_array mean, wf_shape shape) {
    return COMPOSED(drawn(&poisson_draw, key,
                          WF_LIST(wf_minimum(wf_astype(mean, wf_default_float(NULL)), 0x1p62)),
                          WF_INT64, shape),
                    mean);
}

wf_array(wf_random_binomial)(wf_key key, wf_array trials, wf_array chance, wf_shape shape) {
    return COMPOSED(
        drawn(&binomial_draw, key,
              WF_LIST(wf_astype(trials, WF_INT64), wf_astype(chance, wf_default_float(NULL))),
              WF_INT64, shape),
        trials, chance);
}
