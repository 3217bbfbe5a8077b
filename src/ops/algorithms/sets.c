#include "kernels/compact.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/call.h"

#include <weft/algorithms.h>

enum {
    MIN_ELEMENTS_TO_NARROW = 1 << 16, // fewer are sorted in the time that a wait takes
};

// ---- Compaction ----

struct node *expr_flat_nonzero(struct node *x) {
    struct node *inputs[2] = {expr_cast(x, WF_BOOL)};
    if (!inputs[0]) return NULL;
    wf_shape shape = {1, {compact_tiles(x->device, x->count)}};
    if (x->count == 0) return expr_filled(x, 0, WF_INT64, &shape);
    wf_dtype index = index_dtype(x->count);
    inputs[1] = expr_call(&compact_count_routine, inputs, 1, index, &shape, NULL, 0);
    union {
        uint32_t narrow;
        int64_t wide;
    } total;
    if (inputs[0]->true_count) {
        shape.dims[0] = inputs[0]->true_count;
    } else {
        if (op_download(expr_slice(inputs[1], 0, shape.dims[0] - 1, 1, 1), &total) != WF_OK)
            return NULL;
        shape.dims[0] = index == WF_UINT32 ? total.narrow : total.wide;
        if (node_is_private(inputs[0])) inputs[0]->true_count = shape.dims[0];
    }
    return expr_call(&compact_routine, inputs, 2, WF_INT64, &shape, NULL, 0);
}

wf_array wf_flatnonzero(wf_array x) {
    struct op op = op_begin("flatnonzero");
    return op_end(op, expr_flat_nonzero(op_input(x)));
}

static wf_status find_coordinates(struct node *x, struct node **coordinates, size_t count) {
    if (!x) return error_code();
    if (x->shape.rank == 0)
        return error_set(WF_ERROR_VALUE, "an array of rank 0 has no coordinates");
    if (count != (size_t)x->shape.rank)
        return error_set(WF_ERROR_VALUE, "shape %s needs room for %d results, not %zu",
                         shape_text(&x->shape).text, x->shape.rank, count);
    // Narrow division is several times as fast.
    struct node *rest = expr_flat_nonzero(x);
    if (count > 1) rest = expr_cast(rest, index_dtype(x->count));
    for (size_t axis = count - 1; axis > 0; axis--) {
        int64_t size = x->count ? x->shape.dims[axis] : 1;
        coordinates[axis] = expr_cast(expr_with_int(OP_REMAINDER, rest, size), WF_INT64);
        rest = expr_with_int(OP_FLOOR_DIVIDE, rest, size);
    }
    coordinates[0] = expr_cast(rest, WF_INT64);
    return WF_OK;
}

void wf_nonzero(wf_array x, wf_array *coordinates, size_t count) {
    struct op op = op_begin("nonzero");
    struct node *results[WF_MAX_RANK] = {0};
    op_end_many(op, find_coordinates(op_input(x), results, count), results, coordinates, count);
}

// ---- Unique values ----

// Whether each element of a sorted vector differs from the one before it.
static struct node *run_starts(struct node *sorted, bool merges_nan) {
    if (!sorted) return NULL;
    if (sorted->count <= 1) return expr_filled(sorted, true, WF_BOOL, &sorted->shape);
    struct node *places = expr_iota(sorted->device, sorted->count, 0, 1);
    struct node *before =
        expr_gather(sorted, expr_with_int(OP_MAXIMUM, expr_with_int(OP_SUB, places, 1), 0));
    struct node *differs = expr_binary(OP_NOT_EQUAL, sorted, before);
    if (merges_nan)
        differs = expr_binary(OP_LOGICAL_AND, differs, expr_binary(OP_EQUAL, before, before));
    return expr_binary(OP_LOGICAL_OR, expr_with_int(OP_EQUAL, places, 0), differs);
}

static struct node *run_lengths(struct node *firsts, int64_t total) {
    if (!firsts || firsts->count == 0) return firsts;
    struct node *ends[] = {expr_slice(firsts, 0, 1, firsts->count - 1, 1),
                           expr_filled(firsts, total, WF_INT64, &(wf_shape){1, {1}})};
    return expr_binary(OP_SUB, expr_concat(ends, COUNT_OF(ends), 0), firsts);
}

static struct node *run_numbers_unsorted(struct node *x, struct node *starts, struct node *order) {
    if (!x || !starts) return NULL;
    struct node *numbers = expr_with_int(OP_SUB, expr_scan(REDUCE_SUM, starts, 0, WF_INT64), 1);
    struct node *blank = op_hold(node_blank(x->device, WF_INT64, &starts->shape));
    return expr_reshape(expr_scatter_along(SCATTER_SET_DISTINCT, blank, 0, order, numbers),
                        &x->shape);
}

// Labels and counts seldom fill their dtype, and a sort takes a pass for each byte. Where many
// integers lie close, `x` becomes their uint32 distances from `lowest`, which are below the result.
static int64_t narrow_range(struct node **x, struct node **lowest) {
    if (!*x || dtype_is_float((*x)->dtype) || dtype_size((*x)->dtype) < 4 ||
        (*x)->count < threshold(device_traits((*x)->device), MIN_ELEMENTS_TO_NARROW))
        return 0;
    uint64_t ends[2];
    if (download_extremes(*x, WF_UINT64, ends) != WF_OK) return *x = NULL, 0;
    if (ends[1] - ends[0] >= INT32_MAX) return 0;
    *lowest = expr_cast(expr_number((*x)->device, WF_UINT64, wf_uint(ends[0])), (*x)->dtype);
    *x = expr_cast(expr_binary(OP_SUB, *x, *lowest), WF_UINT32);
    return (int64_t)(ends[1] - ends[0]) + 1;
}

static wf_unique_result find_unique(const char *name, wf_array array, int wants, bool merges_nan) {
    struct op op = op_begin(name);
    struct node *x = op_input(array), *order = NULL, *lowest = NULL;
    int64_t bound = narrow_range(&x, &lowest);
    bool needs_order = wants & (WF_UNIQUE_INDICES | WF_UNIQUE_INVERSE);
    struct node *sorted = expr_sort_rows(expr_flatten(x), bound, needs_order ? &order : NULL);
    struct node *starts = run_starts(sorted, merges_nan), *firsts = expr_flat_nonzero(starts);
    struct node *results[4] = {expr_gather(sorted, firsts)};
    if (lowest) results[0] = expr_binary(OP_ADD, expr_cast(results[0], lowest->dtype), lowest);
    size_t count = 1;
    if (wants & WF_UNIQUE_INDICES)
        results[count++] = expr_cast(expr_gather(order, firsts), WF_INT64);
    if (wants & WF_UNIQUE_INVERSE) results[count++] = run_numbers_unsorted(x, starts, order);
    if (wants & WF_UNIQUE_COUNTS) results[count++] = run_lengths(firsts, x ? x->count : 0);

    wf_array arrays[4];
    op_end_many(op, WF_OK, results, arrays, count);
    wf_unique_result unique = {.values = arrays[0]};
    if (wants & WF_UNIQUE_COUNTS) unique.counts = arrays[--count];
    if (wants & WF_UNIQUE_INVERSE) unique.inverse_indices = arrays[--count];
    if (wants & WF_UNIQUE_INDICES) unique.indices = arrays[--count];
    return unique;
}

wf_array wf_unique_values(wf_array x) {
    return find_unique("unique_values", x, 0, false).values;
}

wf_unique_result wf_unique_counts(wf_array x) {
    return find_unique("unique_counts", x, WF_UNIQUE_COUNTS, false);
}

wf_unique_result wf_unique_inverse(wf_array x) {
    return find_unique("unique_inverse", x, WF_UNIQUE_INVERSE, false);
}

wf_unique_result wf_unique_all(wf_array x) {
    return find_unique("unique_all", x, WF_UNIQUE_INDICES | WF_UNIQUE_INVERSE | WF_UNIQUE_COUNTS,
                       false);
}

wf_unique_result wf_unique(wf_array x, int wants) {
    return find_unique("unique", x, wants, true);
}
