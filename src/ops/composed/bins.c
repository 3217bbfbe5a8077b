// Binning in ways that build on searching and on the histogram of one axis.
#include "ops/algorithms/algorithms.h"
#include "ops/core/compose.h"

static wf_array neighbours_satisfy(wf_array (*comparison)(wf_array, wf_array), wf_array x) {
    return comparison(sliced(x, 0, 0, -1, 1), sliced(x, 0, 1, WF_OMITTED, 1));
}

static wf_array digitize(wf_array x, wf_array edges, bool right) {
    RETURN_IF_FAILED(check_rank(edges, 1, "the edges"));
    wf_array rises = wf_any(neighbours_satisfy(wf_less, edges), WF_ALL);
    wf_array falls = wf_any(neighbours_satisfy(wf_greater, edges), WF_ALL);
    wf_array moves = wf_any(neighbours_satisfy(wf_not_equal, edges), WF_ALL);
    bool does[3] = {false, false, false};
    if (!read_as(wf_stack(WF_LIST(rises, falls, moves), 0), WF_BOOL, does)) return array_of(NULL);
    if (does[0] && does[1]) return wf_error_array(WF_ERROR_VALUE, "the edges both rise and fall");
    wf_side side = right ? WF_LEFT : WF_RIGHT;
    if (does[0] || !does[2]) return wf_searchsorted(edges, x, side);
    return wf_sub(wf_size(edges), wf_searchsorted(wf_flip(edges, WF_ALL), x, side));
}

wf_array wf_digitize(wf_array x, wf_array edges, bool right) {
    return COMPOSED(digitize(x, edges, right), x, edges);
}

static wf_array check_edges(wf_list edges, size_t rank) {
    if (!edges.items || edges.count != rank || rank < 1 || rank > WF_MAX_RANK)
        return wf_error_array(WF_ERROR_SHAPE, "each of 1 to %d axes needs its edges", WF_MAX_RANK);
    for (size_t axis = 0; axis < rank; axis++) {
        wf_array own = wf_copy(edges.items[axis]);
        RETURN_IF_FAILED(check_rank(own, 1, "the edges"));
        if (wf_size(own) < 2) return wf_error_array(WF_ERROR_SHAPE, "a bin needs two edges");
    }
    return wf_none();
}

// Each axis gets two more bins, for what lies outside.
static wf_array count_in_grid(wf_list coordinates, wf_list edges, wf_array weights) {
    RETURN_IF_FAILED(check_edges(edges, coordinates.count));
    wf_shape grid = {.rank = (int)edges.count};
    wf_array cells = wf_int(0);
    for (int axis = 0; axis < grid.rank; axis++) {
        wf_array x = coordinates.items[axis], own = edges.items[axis];
        RETURN_IF_FAILED(check_rank(x, 1, "the coordinates"));
        if (wf_size(x) != wf_size(coordinates.items[0]))
            return wf_error_array(WF_ERROR_SHAPE, "the vectors of coordinates differ in length");
        wf_array bins = wf_sub(wf_searchsorted(own, x, WF_RIGHT), wf_equal(x, picked(own, 0, -1)));
        grid.dims[axis] = wf_size(own) + 1;
        cells = unless_any(neighbours_satisfy(wf_greater, own), "the edges must never decrease",
                           wf_add(wf_mul(cells, grid.dims[axis]), bins));
    }
    if (shape_check(&grid) != WF_OK) return array_of(NULL);
    int64_t size = shape_count(&grid);
    wf_array counts = is_absent(weights) ? array_of(expr_count_in_bins(op_input(cells), NULL, size))
                                         : wf_bincount(cells, weights, size);
    counts = wf_reshape(counts, grid);
    for (int axis = 0; axis < grid.rank; axis++) counts = sliced(counts, axis, 1, -1, 1);
    return wf_astype(counts, wf_default_float(NULL));
}

wf_array wf_histogramdd(wf_list coordinates, wf_list edges, wf_array weights) {
    return COMPOSED_OF_LIST(count_in_grid(coordinates, edges, weights), coordinates);
}

static wf_array density(wf_array counts, wf_list edges) {
    int rank = wf_rank(counts);
    RETURN_IF_FAILED(check_edges(edges, (size_t)rank));
    wf_array result = wf_astype(counts, wf_default_float(NULL));
    for (int axis = 0; axis < rank; axis++)
        result = wf_div(result, laid_along(wf_diff(edges.items[axis], 1, 0), axis, rank));
    return wf_div(result, wf_sum(counts, WF_ALL));
}

wf_array wf_histogram_density(wf_array counts, wf_list edges) {
    return COMPOSED(density(counts, edges), counts);
}
