#include "kernels/sort.h"
#include "kernels/histogram.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/call.h"

#include <inttypes.h>
#include <math.h>
#include <weft/algorithms.h>

enum {
    MIN_ELEMENTS_TO_SELECT = 1 << 21, // fewer are sorted in the time that the extra launches take
    MIN_STRETCH = 16,
};

// Gives the first `wanted` elements of each sorted row, and their places unless `order` is NULL.
static struct node *sort_last_axis(struct sort sort, struct node *x, int64_t wanted,
                                   struct node **order) {
    if (order) *order = NULL;
    if (!x) return NULL;
    int last = x->shape.rank - 1;
    struct axis_extents extents = axis_extents(&x->shape, last);
    sort.rows = extents.outer;
    sort.length = extents.length;
    sort.keep = sort_keep(x->device, x->dtype, sort.length, wanted);
    struct call_output outputs[] = {{x->dtype, x->shape, NULL},
                                    {index_dtype(x->count), x->shape, NULL}};
    outputs[0].shape.dims[last] = outputs[1].shape.dims[last] = sort.keep;
    struct node *results[2];
    expr_call_many((struct call_request){&sort_routine, NULL, &x, 1, outputs, order ? 2 : 1, &sort,
                                         sizeof sort},
                   results);
    if (order) *order = expr_slice(results[1], last, 0, wanted, 1);
    return expr_slice(results[0], last, 0, wanted, 1);
}

struct node *expr_sort_rows(struct node *x, int64_t bound, struct node **order) {
    struct sort sort = {.key_bits = bound ? __builtin_ctzll(next_power_of_two(MAX(bound, 2))) : 0};
    return sort_last_axis(sort, x, x ? x->shape.dims[x->shape.rank - 1] : 0, order);
}

// ---- The first few of long rows ----

// What would come first in each stretch of the last axis.
static struct node *leaders(struct node *stretches, bool is_descending) {
    if (!stretches) return NULL;
    uint32_t axis = 1U << (stretches->shape.rank - 1);
    if (is_descending || !dtype_is_float(stretches->dtype))
        return expr_reduce(is_descending ? REDUCE_MAX : REDUCE_MIN, stretches, axis, false);
    // NaN sorts last, but would win a minimum.
    struct node *is_nan = expr_unary(OP_ISNAN, stretches);
    struct node *least = expr_reduce(
        REDUCE_MIN, expr_where(is_nan, expr_float(stretches, INFINITY), stretches), axis, false);
    return expr_where(expr_reduce(REDUCE_MIN, is_nan, axis, false), expr_float(stretches, NAN),
                      least);
}

// The first k elements of a row lie in the k stretches whose leaders come first, or in what is
// left after the last stretch. Gives the places of those in ascending order, as [rows, places].
static struct node *candidate_places(struct sort sort, struct node *rows, int64_t k,
                                     int64_t stretch) {
    int64_t count = rows->shape.dims[0], length = rows->shape.dims[1],
            whole = length / stretch * stretch;
    struct node *chosen;
    sort_last_axis(sort,
                   leaders(expr_reshape(expr_slice(rows, 1, 0, whole, 1),
                                        &(wf_shape){3, {count, -1, stretch}}),
                           sort.is_descending),
                   k, &chosen);
    chosen = expr_cast(expr_sort_rows(chosen, 0, NULL), WF_INT64);
    struct node *number = expr_iota(rows->device, k * stretch + length - whole, 1, 2);
    int shift = __builtin_ctzll(stretch);
    struct node *rank = expr_with_int(OP_BITWISE_RIGHT_SHIFT, number, shift);
    struct node *places[] = {NULL, expr_with_int(OP_MINIMUM, rank, k - 1)};
    if (!chosen || !places[1]) return NULL;
    struct node *start =
        expr_where(expr_with_int(OP_LESS, rank, k),
                   expr_with_int(OP_BITWISE_LEFT_SHIFT, expr_gather_axes(chosen, places), shift),
                   expr_int(chosen, whole));
    return expr_binary(OP_ADD, start, expr_with_int(OP_BITWISE_AND, number, stretch - 1));
}

// Like sort_last_axis, with one quick pass over the rows where k is small.
static struct node *select_first(struct sort sort, struct node *x, int64_t k, struct node **order) {
    if (!x || !order || k == 0 || x->count < MIN_ELEMENTS_TO_SELECT)
        return sort_last_axis(sort, x, k, order);
    wf_shape shape = x->shape;
    int64_t length = shape.dims[shape.rank - 1];
    // This leaves about as many leaders as candidates.
    int64_t stretch = next_power_of_two((int64_t)sqrt((double)length / (double)k) / 2 + 1);
    if (stretch < MIN_STRETCH) return sort_last_axis(sort, x, k, order);
    struct node *rows = expr_reshape(x, &(wf_shape){2, {-1, length}}), *picked;
    struct node *places = *order = rows ? candidate_places(sort, rows, k, stretch) : NULL;
    if (!places) return NULL;
    struct node *values =
        sort_last_axis(sort, expr_gather_axes(rows, (struct node *[]){NULL, places}), k, &picked);
    shape.dims[shape.rank - 1] = k;
    *order = picked
                 ? expr_reshape(expr_gather_axes(places, (struct node *[]){NULL, picked}), &shape)
                 : NULL;
    return expr_reshape(values, &shape);
}

// What the public functions share. A negative `k` stands for the whole axis.
static struct node *sort_along(struct node *x, int axis, wf_order order, int64_t k,
                               struct node **indices) {
    if (indices) *indices = NULL;
    axis = op_axis(x, axis);
    if (!x || axis < 0) return NULL;
    if (order != WF_ASCENDING && order != WF_DESCENDING)
        return op_fail(WF_ERROR_VALUE, "%d is neither WF_ASCENDING nor WF_DESCENDING", (int)order);
    int64_t length = x->shape.dims[axis];
    if (k > length)
        return op_fail(WF_ERROR_VALUE, "k is %" PRId64 ", more than axis %d of shape %s holds", k,
                       axis, shape_text(&x->shape).text);
    struct sort sort = {.is_descending = order == WF_DESCENDING,
                        .puts_nan_first = order == WF_DESCENDING && k >= 0};
    int last = x->shape.rank - 1;
    struct node *values =
        select_first(sort, expr_move_axis(x, axis, last), k < 0 ? length : k, indices);
    if (indices) {
        *indices = expr_cast(*indices, WF_INT64);
        if (*indices) (*indices)->index_bound = length;
        *indices = expr_move_axis(*indices, last, axis);
    }
    return expr_move_axis(values, last, axis);
}

wf_array wf_sort(wf_array x, int axis, wf_order order) {
    struct op op = op_begin("sort");
    return op_end(op, sort_along(op_input(x), axis, order, -1, NULL));
}

wf_array wf_argsort(wf_array x, int axis, wf_order order) {
    struct op op = op_begin("argsort");
    struct node *indices;
    sort_along(op_input(x), axis, order, -1, &indices);
    return op_end(op, indices);
}

wf_topk_result wf_topk(wf_array x, int64_t k, int axis, wf_order order) {
    struct op op = op_begin("topk");
    struct node *input = op_input(x), *results[2];
    if (input && k < 0) input = op_fail(WF_ERROR_VALUE, "k is %" PRId64 ", below 0", k);
    results[0] = sort_along(input, axis, order, k, &results[1]);
    wf_array arrays[2];
    op_end_many(op, WF_OK, results, arrays, 2);
    return (wf_topk_result){arrays[0], arrays[1]};
}

struct node *expr_searchsorted(struct node *sorted, struct node *values, bool after_equals) {
    if (!sorted || !values) return NULL;
    if (sorted->count == 0) return expr_filled(values, 0, WF_INT64, &values->shape);
    struct node *inputs[] = {sorted, values};
    return expr_call(&search_routine, inputs, 2, WF_INT64, &values->shape, &after_equals,
                     sizeof after_equals);
}
