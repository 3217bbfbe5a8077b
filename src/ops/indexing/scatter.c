#include "kernels/scatter.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/call.h"
#include "ops/indexing/selection.h"

#include <weft/algorithms.h>

enum {
    MAX_ATOMICS_PER_PLACE = 4096,
    MAX_COMPARISONS = 1 << 20, // that take less time than a launch
    MAX_CPU_COMPARISONS = 1 << 12,
    MIN_VALUES_PER_EXACT_SUM = 2, // with fewer, its accumulators cost more than a sort
};

static bool is_constant_along(struct node *values, int axis) {
    struct layout layout;
    node_base(values, &layout);
    return layout.strides[axis] == 0 || layout.shape.dims[axis] == 1;
}

// ---- Without a sort. These read and write all of `base`. ----

// [size, count]: whether each position names each place.
static struct node *matches(struct node *positions, int64_t size) {
    return expr_binary(
        OP_EQUAL, expr_cast(expr_iota(positions->device, size, 0, 2), positions->dtype), positions);
}

struct node *expr_scatter_max(struct node *positions, struct node *values, int64_t size) {
    return expr_call(&scatter_max_routine, (struct node *[]){values, positions}, 2, WF_UINT32,
                     &(wf_shape){1, {size}}, NULL, 0);
}

// For each place, 1 + the index of the last position that names it, or 0.
static struct node *find_lasts(struct node *positions, int64_t size, bool compares) {
    struct node *numbers = expr_with_int(
        OP_ADD, expr_cast(expr_iota(positions->device, positions->count, 0, 1), WF_UINT32), 1);
    if (!numbers) return NULL;
    if (!compares) return expr_scatter_max(positions, numbers, size);
    return expr_reduce(REDUCE_MAX,
                       expr_where(matches(positions, size), numbers, expr_int(numbers, 0)), 1U << 1,
                       false);
}

static struct node *gather_last_values(struct node *base, int axis, struct node *lasts,
                                       struct node *values) {
    wf_shape along = base->shape;
    for (int i = 0; i < along.rank; i++) along.dims[i] = i == axis ? along.dims[i] : 1;
    lasts = expr_reshape(lasts, &along);
    struct node *sources[WF_MAX_RANK] = {0};
    sources[axis] = expr_with_int(OP_SUB, expr_with_int(OP_MAXIMUM, lasts, 1), 1);
    return sources[axis]
               ? expr_where(expr_cast(lasts, WF_BOOL), expr_gather_axes(values, sources), base)
               : NULL;
}

static struct node *add_matching_values(struct node *base, int axis, struct node *positions,
                                        struct node *values) {
    wf_dtype dtype = promote_half_floats(base->dtype);
    struct node *is_named = expr_expand_dims(matches(positions, base->shape.dims[axis]), 2);
    struct node *terms = expr_cast(expr_expand_dims(expr_around_axis(values, axis), 1), dtype);
    if (!terms) return NULL;
    struct node *sums = expr_reshape(
        expr_sum(expr_where(is_named, terms, expr_int(terms, 0)), 1U << 2, false), &base->shape);
    struct node *added = expr_cast(expr_binary(OP_ADD, expr_cast(base, dtype), sums), base->dtype);
    return expr_where(expr_with_int(OP_EQUAL, sums, 0), base, added); // keeps a negative zero
}

// ---- In place ----

static struct node *run_scatter(const struct routine *routine, struct node *base, int axis,
                                struct node *const *inputs, size_t input_count) {
    if (!base) return NULL;
    struct call_output output = {base->dtype, base->shape, base};
    struct node *result;
    expr_call_many(
        (struct call_request){routine, NULL, inputs, input_count, &output, 1, &axis, sizeof axis},
        &result);
    return result;
}

static struct node *scatter_sorted(const struct routine *routine, struct node *base, int axis,
                                   struct node *positions, struct node *values) {
    if (!base) return NULL;
    struct node *inputs[3] = {expr_cast(values, base->dtype)};
    inputs[1] = expr_sort_rows(positions, base->shape.dims[axis], &inputs[2]);
    // A solver scatters by the same indices in every step.
    if (!inputs[1] || !inputs[2] ||
        graph_memoise(positions, base->shape.dims[axis], &inputs[1]) != WF_OK)
        return NULL;
    for (int i = 1; i < 3; i++) inputs[i] = op_hold(inputs[i]);
    return run_scatter(routine, base, axis, inputs, 3);
}

// Atomics on one address run one after another.
static bool suits_atomics(const struct node *positions, int64_t size) {
    return positions->count / size <
           threshold(device_traits(positions->device), MAX_ATOMICS_PER_PLACE);
}

static bool suits_comparing(const struct node *base, const struct node *positions) {
    const struct device_traits *traits = device_traits(base->device);
    int64_t most = traits->vector_bytes ? MAX_CPU_COMPARISONS : MAX_COMPARISONS;
    return base->count <= threshold(traits, most) / positions->count;
}

static struct node *set_along(struct node *base, int axis, struct node *positions,
                              struct node *values) {
    int64_t size = base->shape.dims[axis], count = positions->count;
    if (is_constant_along(values, axis))
        return run_scatter(&scatter_routine, base, axis, (struct node *[]){values, positions}, 2);
    bool compares = suits_comparing(base, positions);
    if (compares || (suits_atomics(positions, size) && size / 2 <= count && count <= INT32_MAX))
        return gather_last_values(base, axis, find_lasts(positions, size, compares), values);
    return scatter_sorted(&scatter_routine, base, axis, positions, values);
}

static struct node *add_along(struct node *base, int axis, struct node *positions,
                              struct node *values) {
    int64_t size = base->shape.dims[axis], count = positions->count;
    bool is_ordered = scatter_adds_in_order(device_traits(base->device), base->dtype, size, count);
    if (!is_ordered && base->dtype != WF_BOOL && suits_comparing(base, positions))
        return add_matching_values(base, axis, positions, expr_cast(values, base->dtype));
    struct node *wide = expr_cast(base, promote_half_floats(base->dtype)), *sums;
    bool has_words = !dtype_is_float(base->dtype) && dtype_size(base->dtype) >= 4;
    // One sort of the positions serves all columns, so it is cheap where those are many.
    bool is_exact = promote_half_floats(values->dtype) == WF_FLOAT32 &&
                    count / size >= MIN_VALUES_PER_EXACT_SUM && base->count / size <= 4;
    if (is_ordered)
        sums = run_scatter(
            &scatter_add_in_order_routine, wide, axis,
            (struct node *[]){expr_cast(values, promote_half_floats(base->dtype)), positions}, 2);
    else if (has_words && suits_atomics(positions, size))
        sums =
            run_scatter(&scatter_add_routine, wide, axis, (struct node *[]){values, positions}, 2);
    else if (is_exact)
        sums = run_scatter(&scatter_add_exactly_routine, wide, axis,
                           (struct node *[]){expr_cast(values, WF_FLOAT32), positions}, 2);
    else
        sums = scatter_sorted(&scatter_add_routine, wide, axis, positions, values);
    return expr_cast(sums, base->dtype);
}

struct node *expr_scatter_along(enum scatter_mode mode, struct node *base, int axis,
                                struct node *positions, struct node *values) {
    if (!base || axis < 0 || !positions || !values) return NULL;
    wf_shape shape = base->shape;
    shape.dims[axis] = positions->count;
    values = expr_broadcast(values, &shape);
    if (!values) return NULL;
    if (values->count == 0 || base->count == 0) return base;
    if (mode == SCATTER_SET_DISTINCT)
        return run_scatter(&scatter_routine, base, axis, (struct node *[]){values, positions}, 2);
    positions = expr_cast(positions, index_dtype(base->shape.dims[axis]));
    return positions ? (mode == SCATTER_ADD ? add_along : set_along)(base, axis, positions, values)
                     : NULL;
}

static struct node *scatter_add(struct node *x, struct node *indices, struct node *values,
                                int axis) {
    if (!x || !indices || !values || axis < 0) return NULL;
    if (x->shape.rank - 1 + indices->shape.rank > WF_MAX_RANK)
        return op_fail(WF_ERROR_LIMIT, "the values would have more than %d axes", WF_MAX_RANK);
    if (x->shape.dims[axis] == 0 && indices->count > 0)
        return op_fail(WF_ERROR_INDEX, "every index is out of range for an axis of size 0");
    wf_shape taken = {0}, merged = x->shape;
    for (int i = 0; i < x->shape.rank; i++) {
        if (i != axis) taken.dims[taken.rank++] = x->shape.dims[i];
        for (int j = 0; i == axis && j < indices->shape.rank; j++)
            taken.dims[taken.rank++] = indices->shape.dims[j];
    }
    merged.dims[axis] = indices->count;
    struct node *positions = expr_flatten(
        selection_checked_index(&(struct picker){indices, axis, axis}, x->shape.dims[axis]));
    if (!positions) return NULL;
    return expr_scatter_along(SCATTER_ADD, x, axis, positions,
                              expr_reshape(expr_broadcast(values, &taken), &merged));
}

wf_array(wf_scatter_add)(wf_array x, wf_array indices, wf_array values, int axis) {
    struct op op = op_begin("scatter_add");
    struct node *base = op_input(x), *places = NULL;
    if (base && indices.kind == WF_KIND_INT)
        places = expr_number(base->device, WF_INT64, indices);
    else if (base)
        places = op_input(indices);
    struct node *added = places ? op_input_like(values, base) : NULL;
    return op_end(op, added ? scatter_add(base, places, added, op_axis(base, axis)) : NULL);
}
