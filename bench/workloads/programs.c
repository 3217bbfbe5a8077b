#include "programs.h"

#include <string.h>

static size_t add(const wf_array *in, wf_array *out) {
    out[0] = wf_add(in[0], in[1]);
    return 1;
}

static size_t gelu(const wf_array *in, wf_array *out) {
    wf_array y = wf_add(wf_mul(in[0], in[1]), in[2]);
    wf_array cube = wf_mul(wf_mul(y, y), y);
    wf_array inner = wf_mul(0.7978845608028654, wf_add(y, wf_mul(0.044715, cube)));
    out[0] = wf_mul(wf_mul(0.5, y), wf_add(1, wf_tanh(inner)));
    return 1;
}

static wf_array normal_cdf(wf_array x) {
    return wf_mul(0.5, wf_add(1, wf_erf(wf_mul(x, 0.7071067811865476))));
}

static size_t black_scholes(const wf_array *in, wf_array *out) {
    const double rate = 0.02, volatility = 0.3;
    wf_array spot = in[0], strike = in[1], time = in[2];
    wf_array spread = wf_mul(volatility, wf_sqrt(time));
    wf_array drift = wf_mul(rate + 0.5 * volatility * volatility, time);
    wf_array d1 = wf_div(wf_add(wf_log(wf_div(spot, strike)), drift), spread);
    wf_array n1 = normal_cdf(d1), n2 = normal_cdf(wf_sub(d1, spread));
    wf_array discounted = wf_mul(strike, wf_exp(wf_mul(-rate, time)));
    out[0] = wf_sub(wf_mul(spot, n1), wf_mul(discounted, n2));
    out[1] = wf_sub(wf_mul(discounted, wf_sub(1, n2)), wf_mul(spot, wf_sub(1, n1)));
    return 2;
}

static size_t sum_all(const wf_array *in, wf_array *out) {
    out[0] = wf_sum(in[0], WF_ALL);
    return 1;
}

static size_t sum_rows(const wf_array *in, wf_array *out) {
    out[0] = wf_sum(in[0], WF_AXES(1));
    return 1;
}

static size_t sum_cols(const wf_array *in, wf_array *out) {
    out[0] = wf_sum(in[0], WF_AXES(0));
    return 1;
}

static size_t softmax(const wf_array *in, wf_array *out) {
    wf_array e = wf_exp(wf_sub(in[0], wf_max(in[0], WF_KEEP(-1))));
    out[0] = wf_div(e, wf_sum(e, WF_KEEP(-1)));
    return 1;
}

static size_t layer_norm(const wf_array *in, wf_array *out) {
    wf_array centred = wf_sub(in[0], wf_mean(in[0], WF_KEEP(-1)));
    wf_array variance = wf_mean(wf_mul(centred, centred), WF_KEEP(-1));
    out[0] = wf_add(wf_mul(wf_div(centred, wf_sqrt(wf_add(variance, 1e-5))), in[1]), in[2]);
    return 1;
}

static size_t stencil(const wf_array *in, wf_array *out) {
    wf_array total = wf_add(wf_slice(in[0], ":-2, 1:-1"), wf_slice(in[0], "2:, 1:-1"));
    total = wf_add(wf_add(total, wf_slice(in[0], "1:-1, :-2")), wf_slice(in[0], "1:-1, 2:"));
    out[0] = wf_mul(0.25, total);
    return 1;
}

static size_t transpose(const wf_array *in, wf_array *out) {
    out[0] = wf_contiguous(wf_transpose(in[0]));
    return 1;
}

static size_t nbody(const wf_array *in, wf_array *out) {
    wf_array d = wf_sub(wf_slice(in[0], "None"), wf_slice(in[0], ":, None"));
    wf_array r = wf_add(wf_sum(wf_mul(d, d), WF_AXES(2)), 0.01);
    wf_array pull = wf_div(in[1], wf_mul(r, wf_sqrt(r)));
    out[0] = wf_sum(wf_mul(d, wf_slice(pull, "..., None")), WF_AXES(1));
    return 1;
}

static size_t nearest(const wf_array *in, wf_array *out) {
    wf_array d = wf_sub(wf_slice(in[0], ":, None"), in[1]);
    out[0] = wf_argmin(wf_sum(wf_mul(d, d), WF_AXES(2)), WF_AXES(1));
    return 1;
}

static size_t cumsum(const wf_array *in, wf_array *out) {
    out[0] = wf_cumsum(in[0], 0);
    return 1;
}

static size_t sort(const wf_array *in, wf_array *out) {
    out[0] = wf_sort(in[0], 0, WF_ASCENDING);
    return 1;
}

static size_t matmul(const wf_array *in, wf_array *out) {
    out[0] = wf_matmul(in[0], in[1]);
    return 1;
}

static size_t lorenz_step(const wf_array *in, wf_array *out) {
    const double dt = 0.01;
    wf_array x = in[0], y = in[1], z = in[2];
    out[0] = wf_add(x, wf_mul(dt, wf_mul(10, wf_sub(y, x))));
    out[1] = wf_add(y, wf_mul(dt, wf_sub(wf_mul(x, wf_sub(28, z)), y)));
    out[2] = wf_add(z, wf_mul(dt, wf_sub(wf_mul(x, y), wf_mul(8.0 / 3, z))));
    return 3;
}

static size_t cg_step(const wf_array *in, wf_array *out) {
    wf_array diagonal = in[0], x = in[1], r = in[2], p = in[3];
    wf_array product = wf_mul(diagonal, p), norm = wf_sum(wf_mul(r, r), WF_ALL);
    wf_array alpha = wf_div(norm, wf_sum(wf_mul(p, product), WF_ALL));
    out[0] = wf_add(x, wf_mul(alpha, p));
    out[1] = wf_sub(r, wf_mul(alpha, product));
    wf_array beta = wf_div(wf_sum(wf_mul(out[1], out[1]), WF_ALL), norm);
    out[2] = wf_add(out[1], wf_mul(beta, p));
    return 3;
}

program *find_program(const char *name) {
#define ENTRY(function) \
    { #function, function }
    static const struct {
        const char *name;
        program *run;
    } programs[] = {ENTRY(add),           ENTRY(gelu),
                    ENTRY(black_scholes), ENTRY(sum_all),
                    ENTRY(sum_rows),      ENTRY(sum_cols),
                    ENTRY(softmax),       ENTRY(layer_norm),
                    ENTRY(stencil),       ENTRY(transpose),
                    ENTRY(nbody),         ENTRY(nearest),
                    ENTRY(cumsum),        ENTRY(sort),
                    ENTRY(matmul),        ENTRY(lorenz_step),
                    ENTRY(cg_step),       ENTRY(logistic_regression),
                    ENTRY(monte_carlo),   ENTRY(game_of_life),
                    ENTRY(image_filter),  ENTRY(nearest_neighbours),
                    ENTRY(page_rank)};
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        if (strcmp(programs[i].name, name) == 0) return programs[i].run;
    return NULL;
}
