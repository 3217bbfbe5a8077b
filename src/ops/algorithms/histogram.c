#include "kernels/histogram.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/call.h"

#include <inttypes.h>
#include <math.h>
#include <weft/algorithms.h>

// Leaves `weights` NULL if there are none.
static wf_status take_weights(wf_array array, const struct node *x, struct node **weights) {
    *weights = NULL;
    if (array.kind == WF_KIND_NONE) return WF_OK;
    *weights = op_input(array);
    if (!*weights) return error_code();
    if (shape_equal(&(*weights)->shape, &x->shape)) return WF_OK;
    return error_set(WF_ERROR_SHAPE, "the weights have shape %s, and the values %s",
                     shape_text(&(*weights)->shape).text, shape_text(&x->shape).text);
}

wf_status download_extremes(struct node *x, wf_dtype dtype, void *extremes) {
    struct node *flat = expr_flatten(x);
    struct node *parts[] = {expr_reduce(REDUCE_MIN, flat, 1, true),
                            expr_reduce(REDUCE_MAX, flat, 1, true)};
    struct node *both = expr_cast(expr_concat(parts, COUNT_OF(parts), 0), dtype);
    return both ? op_download(both, extremes) : error_code();
}

struct node *expr_count_in_bins(struct node *x, struct node *edges, int64_t bins) {
    if (!x) return NULL;
    wf_shape shape = {1, {bins}};
    if (x->count == 0) return expr_filled(x, 0, WF_INT64, &shape);
    struct node *inputs[] = {x, edges};
    return expr_call(&histogram_routine, inputs, edges ? 2 : 1, WF_INT64, &shape, NULL, 0);
}

static struct node *sum_in_bins(struct node *numbers, struct node *weights, wf_dtype dtype,
                                int64_t bins) {
    struct node *zeros = expr_filled(weights, 0, dtype, &(wf_shape){1, {bins}});
    if (!dtype_is_float(weights->dtype)) weights = expr_cast(weights, dtype);
    return expr_scatter_along(SCATTER_ADD, zeros, 0, expr_flatten(numbers), expr_flatten(weights));
}

static struct node *bincount(struct node *x, wf_array weight_array, int64_t bins) {
    struct node *weights;
    if (!x || take_weights(weight_array, x, &weights) != WF_OK) return NULL;
    if (x->shape.rank != 1)
        return op_fail(WF_ERROR_SHAPE, "takes a vector, not shape %s", shape_text(&x->shape).text);
    if (dtype_is_float(x->dtype))
        return op_fail(WF_ERROR_DTYPE, "takes integers, not %s", wf_dtype_name(x->dtype));
    if (bins < 0) return op_fail(WF_ERROR_VALUE, "min_length is %" PRId64 ", below 0", bins);
    int64_t extremes[2] = {0, -1};
    if (x->count > 0 && download_extremes(x, WF_INT64, extremes) != WF_OK) return NULL;
    if (extremes[0] < 0 && dtype_kind(x->dtype) == KIND_SIGNED)
        return op_fail(WF_ERROR_VALUE, "the element %" PRId64 " is negative", extremes[0]);
    if (x->count > 0 && (uint64_t)extremes[1] >= INT64_MAX)
        return op_fail(WF_ERROR_LIMIT, "the element %" PRIu64 " needs too many bins",
                       (uint64_t)extremes[1]);
    bins = MAX(bins, extremes[1] + 1);
    if (!weights || x->count == 0) return expr_count_in_bins(x, NULL, bins);
    return sum_in_bins(expr_cast(x, WF_INT64), weights,
                       weights->dtype == WF_FLOAT64 ? WF_FLOAT64 : default_float(x->device), bins);
}

wf_array wf_bincount(wf_array x, wf_array weights, int64_t min_length) {
    struct op op = op_begin("bincount");
    return op_end(op, bincount(op_input(x), weights, min_length));
}

static struct node *histogram(struct node *x, struct node *edges, wf_array weight_array) {
    struct node *weights;
    if (!x || !edges || take_weights(weight_array, x, &weights) != WF_OK) return NULL;
    int64_t bins = edges->count - 1;
    wf_dtype dtype = promote_nodes(x, edges);
    edges = expr_cast(edges, weights ? dtype : dtype_widened(dtype));
    if (!edges) return NULL;
    if (!weights) return expr_count_in_bins(x, edges, bins);

    // Two more bins take what lies outside. The last edge belongs to the bin before it.
    x = expr_cast(x, dtype);
    struct node *is_last =
        expr_binary(OP_EQUAL, x, expr_squeeze(expr_slice(edges, 0, bins, 1, 1), 1));
    struct node *numbers = expr_binary(
        OP_MINIMUM, expr_searchsorted(edges, x, true),
        expr_with_int(OP_ADD, expr_cast(expr_unary(OP_LOGICAL_NOT, is_last), WF_INT64), bins));
    return expr_slice(sum_in_bins(numbers, weights, weights->dtype, bins + 2), 0, 1, bins, 1);
}

static wf_status check_edges(struct node *edges) {
    if (!edges) return error_code();
    if (edges->shape.rank != 1 || edges->count < 2)
        return error_set(WF_ERROR_SHAPE, "the edges must be a vector of 2 or more, not shape %s",
                         shape_text(&edges->shape).text);
    struct node *rises = expr_binary(OP_LESS_EQUAL, expr_slice(edges, 0, 0, edges->count - 1, 1),
                                     expr_slice(edges, 0, 1, edges->count - 1, 1));
    struct node *all_rise = expr_reduce(REDUCE_MIN, rises, 1, false);
    bool are_sorted = false;
    TRY(all_rise ? op_download(all_rise, &are_sorted) : error_code());
    return are_sorted ? WF_OK : error_set(WF_ERROR_VALUE, "the edges must never decrease");
}

wf_array wf_histogram_with_edges(wf_array x, wf_array edges, wf_array weights) {
    struct op op = op_begin("histogram");
    struct node *values = op_input(x), *limits = values ? op_input(edges) : NULL;
    return op_end(op, check_edges(limits) == WF_OK ? histogram(values, limits, weights) : NULL);
}

static wf_status find_range(struct node *x, const double *given, double range[2]) {
    range[0] = given ? given[0] : 0;
    range[1] = given ? given[1] : 1;
    if (!given && x->count > 0) TRY(download_extremes(x, WF_FLOAT64, range));
    if (!isfinite(range[1] - range[0]) || range[0] > range[1])
        return error_set(WF_ERROR_VALUE, "the range [%g, %g] is not finite and ascending", range[0],
                         range[1]);
    if (range[0] == range[1]) {
        range[0] -= 0.5;
        range[1] += 0.5;
    }
    return WF_OK;
}

// NumPy's edges, rounding for rounding, since a value that lies on one must fall the same way. It
// spaces them in the data's own float dtype when the data gave the range, and else in float64.
static double equal_edge(const double range[2], int64_t bins, int64_t i, wf_dtype dtype) {
    if (i == bins) return range[1];
    double first = dtype_round(dtype, range[0]);
    double span = dtype_round(dtype, dtype_round(dtype, range[1]) - first);
    double step = dtype_round(dtype, span / (double)bins);
    return dtype_round(dtype, dtype_round(dtype, (double)i * step) + first);
}

static struct node *equal_edges(struct node *x, int64_t bins, const double *given) {
    double range[2];
    if (!x) return NULL;
    if (bins < 1) return op_fail(WF_ERROR_VALUE, "%" PRId64 " bins are too few", bins);
    if (bins >= INT32_MAX) return op_fail(WF_ERROR_LIMIT, "%" PRId64 " bins are too many", bins);
    if (find_range(x, given, range) != WF_OK) return NULL;
    wf_dtype dtype = dtype_is_float(x->dtype) ? x->dtype : default_float(x->device);
    bool is_own = !given && x->count > 0 && dtype == x->dtype;
    double *edges = mem_zeroed((size_t)bins + 1, sizeof *edges);
    if (!edges) return NULL;
    for (int64_t i = 0; i <= bins; i++)
        edges[i] = equal_edge(range, bins, i, is_own ? dtype : WF_FLOAT64);
    bool are_finite = isfinite(edges[bins / 2]);
    struct node *node =
        are_finite ? op_upload(x->device, edges, WF_FLOAT64, &(wf_shape){1, {bins + 1}})
                   : op_fail(WF_ERROR_VALUE, "the range is too wide for %s", wf_dtype_name(dtype));
    mem_free(edges);
    return expr_cast(node, dtype);
}

wf_histogram_result wf_histogram(wf_array x, int64_t bins, const double *range, wf_array weights) {
    struct op op = op_begin("histogram");
    struct node *values = op_input(x), *edges = equal_edges(values, bins, range);
    struct node *results[] = {histogram(values, edges, weights), edges};
    wf_array arrays[2];
    op_end_many(op, WF_OK, results, arrays, 2);
    return (wf_histogram_result){arrays[0], arrays[1]};
}
