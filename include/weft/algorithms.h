// Running totals, sorting, sets, scattered sums and histograms. Each gives the same bits on every
// run. A function that fills several results makes all of them error arrays if it fails.
#ifndef WEFT_ALGORITHMS_H
#define WEFT_ALGORITHMS_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// ---- Cumulative operations ----

// The result has the dtype that wf_sum gives.
WF_API wf_array wf_cumsum(wf_array x, int axis);
WF_API wf_array wf_cumprod(wf_array x, int axis);

// Likewise, with the elements cast to `dtype` unless it is WF_NO_DTYPE. `include_initial` puts a 0
// or a 1 in front.
WF_API wf_array wf_cumulative_sum(wf_array x, int axis, wf_dtype dtype, bool include_initial);
WF_API wf_array wf_cumulative_prod(wf_array x, int axis, wf_dtype dtype, bool include_initial);

// NaN wins, from where it stands.
WF_API wf_array wf_cumulative_min(wf_array x, int axis);
WF_API wf_array wf_cumulative_max(wf_array x, int axis);

// ---- Sorting ----

typedef enum wf_order {
    WF_ASCENDING,
    WF_DESCENDING,
} wf_order;

// In either order, equal elements keep their order and NaN goes last. Indices are int64.
WF_API wf_array wf_sort(wf_array x, int axis, wf_order order);
WF_API wf_array wf_argsort(wf_array x, int axis, wf_order order);

// The indices that sort by the last key, and its ties by the one before, and so on.
WF_API wf_array wf_lexsort(wf_list keys, int axis);

typedef struct wf_topk_result {
    wf_array values, indices;
} wf_topk_result;

// The k largest (WF_DESCENDING) or smallest elements along the axis, in that order. NaN counts as
// the largest, and ties go to the first index.
WF_API wf_topk_result wf_topk(wf_array x, int64_t k, int axis, wf_order order);

// ---- Sets ----
//
// All but wf_isin wait for the device, to learn the size of the result.

// Fills `coordinates` with an int64 vector for each axis; `count` is the rank, which is not 0.
WF_API void wf_nonzero(wf_array x, wf_array *coordinates, size_t count);
WF_API wf_array wf_flatnonzero(wf_array x); // row-major positions

typedef struct wf_unique_result {
    wf_array values;          // ascending; every NaN is a value of its own
    wf_array indices;         // the row-major position where each value first appears
    wf_array inverse_indices; // in the shape of `x`: where each element is among the values
    wf_array counts;
} wf_unique_result;

// The members that a function is not named for are wf_none().
WF_API wf_array wf_unique_values(wf_array x);
WF_API wf_unique_result wf_unique_counts(wf_array x);
WF_API wf_unique_result wf_unique_inverse(wf_array x);
WF_API wf_unique_result wf_unique_all(wf_array x);

enum wf_unique_wants {
    WF_UNIQUE_INDICES = 1,
    WF_UNIQUE_INVERSE = 2,
    WF_UNIQUE_COUNTS = 4,
};

// As numpy.unique, for which all NaNs are one value. `wants` is any of those, joined by `|`.
WF_API wf_unique_result wf_unique(wf_array x, int wants);

// Every member, for whole slices along the axis, such as rows, in lexicographic order.
WF_API wf_unique_result wf_unique_slices(wf_array x, int axis);

// The distinct values, ascending, that are in either, in both, in `a` alone, and in just one.
WF_API wf_array wf_union1d(wf_array a, wf_array b);
WF_API wf_array wf_intersect1d(wf_array a, wf_array b);
WF_API wf_array wf_setdiff1d(wf_array a, wf_array b);
WF_API wf_array wf_setxor1d(wf_array a, wf_array b);

// Whether each element of `x` equals any of `candidates`.
WF_API wf_array wf_isin(wf_array x, wf_array candidates);

// ---- Scattered sums and histograms ----

// A copy of `x` with values[..., i, ...] added to x[..., indices[i], ...] along the axis, for every
// i, as numpy.add.at does. `values` is cast to the dtype of `x`, and broadcasts to the shape of
// wf_take(x, indices, axis). An index out of range fails the host call that needs the result.
WF_API wf_array wf_scatter_add(wf_array x, wf_array indices, wf_array values, int axis);

// In these three, `weights` is wf_none() for int64 counts, or else has the shape of `x`, and its
// sums are the result. They are float64 for wf_bincount, and otherwise in the weights' dtype.

// How often each of 0, 1, 2, ... appears in a vector of integers. Waits, to learn the largest.
WF_API wf_array wf_bincount(wf_array x, wf_array weights, int64_t min_length);

typedef struct wf_histogram_result {
    wf_array counts, edges;
} wf_histogram_result;

// Equal bins from range[0] to range[1]; the last one includes its right edge. If `range` is NULL
// they span the data, and the call waits to learn its extremes.
WF_API wf_histogram_result wf_histogram(wf_array x, int64_t bins, const double *range,
                                        wf_array weights);

// The counts between the given edges, a vector that never decreases.
WF_API wf_array wf_histogram_with_edges(wf_array x, wf_array edges, wf_array weights);

WF_END_DECLARATIONS

#define wf_isin(x, candidates) wf_isin(WF_OPERAND(x), WF_OPERAND(candidates))
#define wf_scatter_add(x, indices, values, axis) \
    wf_scatter_add(x, WF_OPERAND(indices), WF_OPERAND(values), axis)

#endif
