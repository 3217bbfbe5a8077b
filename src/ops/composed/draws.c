// NumPy's distributions, as functions of uniform, normal and gamma variates.
#include "ops/core/compose.h"
#include "ops/core/number.h"

#include <math.h>

enum {
    MAX_PARAMETERS = 3
};

struct draw {
    wf_key key;
    wf_dtype dtype; // to compute in
    wf_shape shape;
    wf_array a, b, c; // the parameters
};

// The caller's next key has the next stream, so further keys of one draw have other seeds.
static wf_key fresh_key(struct draw *draw) {
    wf_key key = draw->key;
    draw->key.seed += 0xd1b54a32d192ed03;
    return key;
}

// ---- What the rest are made from ----

static wf_array unit(struct draw *draw) {
    return wf_random_uniform(fresh_key(draw), draw->dtype, draw->shape);
}

static wf_array open_unit(struct draw *draw) {
    wf_array u = unit(draw);
    return wf_where(u, u, 0.5);
}

static wf_array bell(struct draw *draw) {
    return wf_random_normal(fresh_key(draw), draw->dtype, draw->shape);
}

static wf_array waiting_time(struct draw *draw) {
    return wf_abs(wf_log1p(wf_negative(unit(draw))));
}

static wf_array gamma_of(struct draw *draw, wf_array alpha) {
    return wf_random_gamma(fresh_key(draw), alpha, draw->dtype, draw->shape);
}

// Where alpha is small, the variate itself is often too small for a float.
static wf_array log_gamma_of(struct draw *draw, wf_array alpha) {
    wf_array raised = wf_log(gamma_of(draw, wf_add(alpha, 1)));
    return wf_sub(raised, wf_div(waiting_time(draw), alpha));
}

static wf_array mean_square(struct draw *draw, wf_array freedom) {
    wf_array half = wf_mul(freedom, 0.5);
    return wf_div(gamma_of(draw, half), half);
}

static wf_array placed(const struct draw *draw, wf_array standard) {
    return wf_add(draw->a, wf_mul(draw->b, standard));
}

// ---- The distributions. C leaves the order of arguments open, so a call has at most one draw.
// ----

static wf_array uniform(struct draw *draw) {
    return wf_add(draw->a, wf_mul(wf_sub(draw->b, draw->a), unit(draw)));
}

static wf_array normal(struct draw *draw) {
    return placed(draw, bell(draw));
}

static wf_array lognormal(struct draw *draw) {
    return wf_exp(normal(draw));
}

static wf_array exponential(struct draw *draw) {
    return wf_mul(draw->a, waiting_time(draw));
}

static wf_array rayleigh(struct draw *draw) {
    return wf_mul(draw->a, wf_sqrt(wf_mul(2, waiting_time(draw))));
}

static wf_array laplace(struct draw *draw) {
    wf_array side = wf_sub(wf_mul(2, open_unit(draw)), 1);
    return placed(draw, wf_copysign(wf_log1p(wf_negative(wf_abs(side))), side));
}

static wf_array gumbel(struct draw *draw) {
    return placed(draw, wf_negative(wf_log(wf_negative(wf_log(open_unit(draw))))));
}

static wf_array logistic(struct draw *draw) {
    return placed(draw, wf_mul(2, wf_atanh(wf_sub(wf_mul(2, open_unit(draw)), 1))));
}

static wf_array cauchy(struct draw *draw) {
    return wf_tan(wf_mul(M_PI, wf_sub(open_unit(draw), 0.5)));
}

static wf_array pareto(struct draw *draw) {
    return wf_expm1(wf_div(waiting_time(draw), draw->a));
}

static wf_array weibull(struct draw *draw) {
    return wf_where(draw->a, wf_pow(waiting_time(draw), wf_reciprocal(draw->a)), 0);
}

static wf_array power(struct draw *draw) {
    return wf_exp(wf_div(wf_negative(waiting_time(draw)), draw->a));
}

static wf_array triangular(struct draw *draw) {
    wf_array u = unit(draw), width = wf_sub(draw->c, draw->a), rise = wf_sub(draw->b, draw->a);
    wf_array is_rising = wf_less(wf_mul(u, width), rise);
    wf_array area =
        wf_where(is_rising, wf_mul(u, rise), wf_mul(wf_sub(1, u), wf_sub(draw->c, draw->b)));
    wf_array reach = wf_sqrt(wf_mul(area, width));
    return wf_where(is_rising, wf_add(draw->a, reach), wf_sub(draw->c, reach));
}

static wf_array scaled_gamma(struct draw *draw) {
    return wf_mul(gamma_of(draw, draw->a), draw->b);
}

static wf_array chisquare(struct draw *draw) {
    return wf_mul(2, gamma_of(draw, wf_mul(draw->a, 0.5)));
}

static wf_array student(struct draw *draw) {
    wf_array above = bell(draw);
    return wf_mul(above, wf_rsqrt(mean_square(draw, draw->a)));
}

static wf_array fisher(struct draw *draw) {
    wf_array above = mean_square(draw, draw->a);
    return wf_div(above, mean_square(draw, draw->b));
}

static wf_array beta(struct draw *draw) {
    wf_array first = log_gamma_of(draw, draw->a);
    return wf_sigmoid(wf_sub(first, log_gamma_of(draw, draw->b)));
}

static wf_array dirichlet(struct draw *draw) {
    return wf_softmax(log_gamma_of(draw, draw->a), -1);
}

static wf_array poisson(struct draw *draw) {
    return wf_random_poisson(fresh_key(draw), draw->a, draw->shape);
}

static wf_array binomial(struct draw *draw) {
    return wf_random_binomial(fresh_key(draw), draw->a, draw->b, draw->shape);
}

static wf_array negative_binomial(struct draw *draw) {
    draw->a = wf_mul(gamma_of(draw, draw->a), wf_div(wf_sub(1, draw->b), draw->b));
    return poisson(draw);
}

static wf_array geometric(struct draw *draw) {
    wf_array rate = wf_abs(wf_log1p(wf_negative(draw->a)));
    return wf_maximum(wf_ceil(wf_div(waiting_time(draw), rate)), 1);
}

struct parameter {
    const char *name;
    enum requirement low, high;
};

// clang-format off
#define ANY(name) {name, ANY_VALUE, ANY_VALUE}
#define FROM_0(name) {name, NOT_NEGATIVE, ANY_VALUE}
#define ABOVE_0(name) {name, POSITIVE, ANY_VALUE}
// clang-format on

static const struct {
    wf_array (*function)(struct draw *);
    struct parameter parameters[MAX_PARAMETERS];
} distributions[] = {
    [WF_DRAW_UNIFORM] = {uniform, {ANY("low"), ANY("high")}},
    [WF_DRAW_NORMAL] = {normal, {ANY("loc"), FROM_0("scale")}},
    [WF_DRAW_LOGNORMAL] = {lognormal, {ANY("mean"), FROM_0("sigma")}},
    [WF_DRAW_EXPONENTIAL] = {exponential, {FROM_0("scale")}},
    [WF_DRAW_RAYLEIGH] = {rayleigh, {FROM_0("scale")}},
    [WF_DRAW_LAPLACE] = {laplace, {ANY("loc"), FROM_0("scale")}},
    [WF_DRAW_GUMBEL] = {gumbel, {ANY("loc"), FROM_0("scale")}},
    [WF_DRAW_LOGISTIC] = {logistic, {ANY("loc"), FROM_0("scale")}},
    [WF_DRAW_CAUCHY] = {.function = cauchy},
    [WF_DRAW_PARETO] = {pareto, {ABOVE_0("a")}},
    [WF_DRAW_WEIBULL] = {weibull, {FROM_0("a")}},
    [WF_DRAW_POWER] = {power, {ABOVE_0("a")}},
    [WF_DRAW_TRIANGULAR] = {triangular, {ANY("left"), ANY("mode"), ANY("right")}},
    [WF_DRAW_GAMMA] = {scaled_gamma, {FROM_0("shape"), FROM_0("scale")}},
    [WF_DRAW_CHISQUARE] = {chisquare, {ABOVE_0("df")}},
    [WF_DRAW_T] = {student, {ABOVE_0("df")}},
    [WF_DRAW_F] = {fisher, {ABOVE_0("dfnum"), ABOVE_0("dfden")}},
    [WF_DRAW_BETA] = {beta, {ABOVE_0("a"), ABOVE_0("b")}},
    [WF_DRAW_DIRICHLET] = {dirichlet, {ABOVE_0("alpha")}},
    [WF_DRAW_POISSON] = {poisson, {{"lam", NOT_NEGATIVE, COUNTABLE}}},
    [WF_DRAW_BINOMIAL] = {binomial, {FROM_0("n"), {"p", NOT_NEGATIVE, AT_MOST_ONE}}},
    [WF_DRAW_NEGATIVE_BINOMIAL] = {negative_binomial, {ABOVE_0("n"), {"p", POSITIVE, AT_MOST_ONE}}},
    [WF_DRAW_GEOMETRIC] = {geometric, {{"p", POSITIVE, AT_MOST_ONE}}},
};

static wf_array gap(wf_array low, wf_array high) {
    if (is_number(low) && is_number(high))
        return wf_float(number_to_double(high) - number_to_double(low));
    return wf_sub(as_working_float(high), as_working_float(low));
}

static wf_array drawn(wf_key key, wf_distribution which, wf_list given, wf_dtype dtype,
                      wf_shape shape) {
    if ((unsigned)which >= COUNT_OF(distributions))
        return wf_error_array(WF_ERROR_VALUE, "%d is no distribution", (int)which);
    size_t count = 0;
    while (count < MAX_PARAMETERS && distributions[which].parameters[count].name) count++;
    if (given.count != count)
        return wf_error_array(WF_ERROR_VALUE, "the distribution has %zu parameters, not %zu", count,
                              given.count);
    bool counts = which >= WF_DRAW_POISSON;
    if (dtype == WF_NO_DTYPE) dtype = counts ? WF_INT64 : wf_default_float(NULL);
    if (op_check_dtype(dtype) != WF_OK) return array_of(NULL);
    if (!counts && !dtype_is_float(dtype))
        return wf_error_array(WF_ERROR_DTYPE, "the dtype must be a float, not %s",
                              wf_dtype_name(dtype));
    struct draw draw = {.key = key,
                        .dtype = counts ? wf_default_float(NULL) : promote_half_floats(dtype),
                        .shape = shape};
    wf_array *parameters[] = {&draw.a, &draw.b, &draw.c};
    for (size_t i = 0; i < count; i++) {
        struct parameter rule = distributions[which].parameters[i];
        wf_array x = given.items[i];
        if (!is_number(x)) RETURN_IF_FAILED(wf_broadcast_to(x, shape));
        RETURN_IF_FAILED(require(x, rule.low, rule.name));
        RETURN_IF_FAILED(require(x, rule.high, rule.name));
        *parameters[i] = which == WF_DRAW_BINOMIAL ? x : wf_astype(x, draw.dtype);
    }
    if (which == WF_DRAW_TRIANGULAR) {
        RETURN_IF_FAILED(require(gap(given.items[0], given.items[1]), NOT_NEGATIVE, "mode - left"));
        RETURN_IF_FAILED(
            require(gap(given.items[1], given.items[2]), NOT_NEGATIVE, "right - mode"));
        RETURN_IF_FAILED(require(gap(given.items[0], given.items[2]), POSITIVE, "right - left"));
    }
    return wf_astype(distributions[which].function(&draw), dtype);
}

wf_array wf_random_draw(wf_key key, wf_distribution distribution, wf_list parameters,
                        wf_dtype dtype, wf_shape shape) {
    return COMPOSED_OF_LIST(drawn(key, distribution, parameters, dtype, shape), parameters);
}

// ---- Trials among several outcomes ----

// The trials fall to the two halves of `chances`, whose size is a power of two, then to the halves
// of those, and so on. Gives [draws, outcomes].
static wf_array dealt_out(struct draw *draw, wf_array trials, wf_array chances) {
    int64_t draws = wf_dim(trials, 0);
    for (int64_t parts = 1; parts < wf_size(chances) && !wf_failed(trials); parts *= 2) {
        wf_array halves = wf_sum(wf_reshape(chances, WF_SHAPE(parts, 2, -1)), WF_AXES(2));
        wf_array wholes = wf_sum(halves, WF_AXES(1));
        wf_array shares = wf_where(wholes, wf_div(picked(halves, 1, 0), wholes), 0);
        wf_array firsts =
            wf_random_binomial(fresh_key(draw), trials, shares, WF_SHAPE(draws, parts));
        trials = wf_reshape(wf_stack(WF_LIST(firsts, wf_sub(trials, firsts)), 2),
                            WF_SHAPE(draws, 2 * parts));
    }
    return trials;
}

static wf_array multinomial(wf_key key, wf_array trials, wf_array chances, wf_shape shape) {
    RETURN_IF_FAILED(check_rank(chances, 1, "the chances"));
    int64_t count = wf_size(chances);
    if (count == 0) return wf_error_array(WF_ERROR_SHAPE, "there is no outcome");
    RETURN_IF_FAILED(require(trials, NOT_NEGATIVE, "the trials"));
    RETURN_IF_FAILED(trials = wf_expand_dims(wf_full(trials, WF_INT64, shape), -1));
    wf_array others = wf_astype(sliced(chances, 0, 0, -1, 1), wf_default_float(NULL));
    wf_array rest = wf_sub(1, wf_sum(others, WF_ALL));
    wf_array is_good = wf_logical_and(wf_greater_equal(chances, 0), wf_greater(rest, -1e-6));
    RETURN_IF_FAILED(
        unless_any(wf_logical_not(is_good), "the chances must be 0 or more, and sum to 1", rest));
    chances = wf_pad(others, WF_SHAPE(0), WF_SHAPE(1), WF_PAD_CONSTANT, wf_maximum(rest, 0));
    chances = wf_pad(chances, WF_SHAPE(0), WF_SHAPE(next_power_of_two(count) - count),
                     WF_PAD_CONSTANT, 0);
    shape = wf_shape_of(trials);
    shape.dims[shape.rank - 1] = count;
    trials = dealt_out(&(struct draw){.key = key}, wf_reshape(trials, WF_SHAPE(wf_size(trials), 1)),
                       chances);
    return wf_reshape(sliced(trials, 1, 0, count, 1), shape);
}

wf_array(wf_random_multinomial)(wf_key key, wf_array trials, wf_array chances, wf_shape shape) {
    return COMPOSED(multinomial(key, trials, chances, shape), trials, chances);
}
