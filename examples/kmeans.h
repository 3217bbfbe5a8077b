// Lloyd's algorithm, in array operations alone. A round is kmeans_tally, then kmeans_centres;
// tallies of separate sets of points can be added up between the two.
#ifndef WEFT_EXAMPLES_KMEANS_H
#define WEFT_EXAMPLES_KMEANS_H

#include <weft.h>

enum {
    KMEANS_MAX_ROUNDS = 300
};

// float32, unless that would round the data and the device has float64.
static inline wf_array kmeans_as_floats(wf_array points) {
    bool needs_float64 = !wf_can_cast(wf_dtype_of(points), WF_FLOAT32) &&
                         wf_device_limit(wf_device_of(points), WF_LIMIT_FLOAT64);
    return wf_astype(points, needs_float64 ? WF_FLOAT64 : WF_FLOAT32);
}

// `points` is all or part of data that has `rows` rows.
static inline wf_status kmeans_check(wf_array points, int64_t rows, const char *name, int64_t k) {
    wf_status status = wf_eval(points);
    if (status != WF_OK) return status;
    if (wf_rank(points) != 2)
        return wf_fail(
            WF_ERROR_SHAPE,
            "%s has the wrong shape: it is %d-D, and must be 2-D with a point in each row", name,
            wf_rank(points));
    if (rows < k || wf_dim(points, 1) == 0)
        return wf_fail(WF_ERROR_SHAPE,
                       "%s has shape (%lld, %lld), and needs a column and K = %lld rows at least",
                       name, (long long)rows, (long long)wf_dim(points, 1), (long long)k);
    bool is_finite;
    status = wf_item(wf_all(wf_isfinite(points), WF_ALL), &is_finite);
    if (status != WF_OK || is_finite) return status;
    return wf_fail(WF_ERROR_VALUE, "%s holds NaN or an infinity", name);
}

// Squared, as [point, centre]. The [point, centre, coordinate] differences are never stored.
static inline wf_array kmeans_distances(wf_array points, wf_array centres) {
    return wf_sum(wf_square(wf_sub(wf_slice(points, ":, None"), centres)), WF_AXES(2));
}

// Labels that every point will differ from.
static inline wf_array kmeans_no_labels(wf_array points) {
    return wf_full(-1, WF_INT32, WF_SHAPE(wf_dim(points, 0)));
}

struct kmeans_tally {
    wf_array sums;    // [centre, coordinate], over the points nearest to each centre
    wf_array counts;  // [centre], of those points
    wf_array changed; // how many labels did
};

// Also assigns each point's nearest centre to `labels`.
static inline struct kmeans_tally kmeans_tally(wf_array points, wf_array centres, wf_array labels) {
    wf_array nearest =
        wf_astype(wf_argmin(kmeans_distances(points, centres), WF_AXES(1)), WF_INT32);
    wf_array is_member =
        wf_equal(wf_slice(nearest, ":, None"), wf_arange(0, wf_dim(centres, 0), 1, WF_INT32));
    wf_array members = wf_where(wf_slice(is_member, "..., None"), wf_slice(points, ":, None"), 0);
    struct kmeans_tally tally = {
        .sums = wf_sum(members, WF_AXES(0)),
        .counts = wf_sum(is_member, WF_AXES(0)),
        .changed = wf_sum(wf_not_equal(nearest, labels), WF_ALL),
    };
    wf_set(labels, nearest);
    return tally;
}

// An empty cluster keeps its centre.
static inline wf_array kmeans_centres(wf_array centres, struct kmeans_tally tally) {
    wf_array counts = wf_astype(wf_slice(tally.counts, ":, None"), wf_dtype_of(tally.sums));
    return wf_where(wf_greater(counts, 0), wf_div(tally.sums, counts), centres);
}

static inline wf_array kmeans_inertia(wf_array points, wf_array centres) {
    return wf_sum(wf_min(kmeans_distances(points, centres), WF_AXES(1)), WF_ALL);
}

// Points around `clusters` random centres, the same on every run.
static inline wf_array kmeans_generate(int64_t count, int64_t coordinates, int64_t clusters) {
    wf_key key = wf_key_of(1, 0);
    wf_array centres =
        wf_random_normal(wf_key_next(&key), WF_FLOAT32, WF_SHAPE(clusters, coordinates));
    wf_array owners = wf_random_integers(wf_key_next(&key), 0, clusters, WF_INT32, WF_SHAPE(count));
    wf_array noise = wf_random_normal(wf_key_next(&key), WF_FLOAT32, WF_SHAPE(count, coordinates));
    return wf_add(wf_take(centres, owners, 0), noise);
}

#endif
