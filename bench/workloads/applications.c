// One step of six programs that the scheduler was not tuned on, written as a user would write them.
// bench/workloads/applications.py has their twins.
#include "programs.h"

size_t logistic_regression(const wf_array *in, wf_array *out) {
    wf_array x = in[0], labels = in[1], weights = in[2];
    wf_array p = wf_div(1, wf_add(1, wf_exp(wf_negative(wf_matmul(x, weights)))));
    wf_array gradient = wf_div(wf_matmul(wf_sub(p, labels), x), wf_dim(x, 0));
    out[0] = wf_sub(weights, wf_mul(0.1, gradient));
    wf_array likelihood = wf_where(wf_greater(labels, 0.5), p, wf_sub(1, p));
    out[1] = wf_negative(wf_mean(wf_log(likelihood), WF_ALL));
    return 2;
}

// An Asian call, from two uniform numbers for each step of each path.
size_t monte_carlo(const wf_array *in, wf_array *out) {
    wf_array radius = wf_sqrt(wf_mul(-2, wf_log(wf_sub(1.5, in[0]))));
    wf_array normal = wf_mul(radius, wf_cos(wf_mul(6.283185307179586, in[1])));
    wf_array prices = wf_mul(100, wf_exp(wf_cumsum(wf_add(0.0002, wf_mul(0.02, normal)), 1)));
    out[0] = wf_mean(wf_maximum(wf_sub(wf_mean(prices, WF_AXES(1)), 100), 0), WF_ALL);
    return 1;
}

size_t game_of_life(const wf_array *in, wf_array *out) {
    wf_array board = in[0], neighbours = wf_int(0);
    for (int down = -1; down <= 1; down++)
        for (int right = -1; right <= 1; right++)
            if (down || right)
                neighbours =
                    wf_add(neighbours, wf_roll(board, WF_SHAPE(down, right), WF_AXES(0, 1)));
    wf_array survives = wf_logical_and(wf_equal(board, 1), wf_equal(neighbours, 2));
    out[0] = wf_astype(wf_logical_or(wf_equal(neighbours, 3), survives), WF_UINT8);
    return 1;
}

// Sharpens an RGB image against its 5 x 5 Gaussian blur.
size_t image_filter(const wf_array *in, wf_array *out) {
    static const double taps[] = {0.0625, 0.25, 0.375, 0.25, 0.0625};
    wf_array image = in[0], blur = wf_int(0);
    wf_array padded = wf_pad(image, WF_SHAPE(2, 2, 0), WF_SHAPE(2, 2, 0), WF_PAD_CONSTANT, 0);
    int height = (int)wf_dim(image, 0), width = (int)wf_dim(image, 1);
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5; j++)
            blur = wf_add(blur, wf_mul(taps[i] * taps[j], wf_slice(padded, "%d:%d, %d:%d", i,
                                                                   i + height, j, j + width)));
    out[0] = wf_clip(wf_add(image, wf_mul(1.5, wf_sub(image, blur))), 0.5, 1.5);
    return 1;
}

size_t nearest_neighbours(const wf_array *in, wf_array *out) {
    wf_array d = wf_sub(wf_slice(in[0], ":, None"), in[1]);
    out[0] = wf_topk(wf_sum(wf_mul(d, d), WF_AXES(2)), 10, 1, WF_ASCENDING).values;
    return 1;
}

size_t page_rank(const wf_array *in, wf_array *out) {
    wf_array sources = in[0], targets = in[1], rank = in[2], degree = in[3];
    wf_array flow = wf_take(wf_div(rank, degree), sources, 0);
    out[0] = wf_add(0.15, wf_mul(0.85, wf_scatter_add(wf_zeros_like(rank), targets, flow, 0)));
    return 1;
}
