// Lloyd's algorithm, in array operations alone. A round is kmeans_tally, then kmeans_centres;
// tallies of separate sets of points can be added up between the two.
#ifndef WEFT_EXAMPLES_KMEANS_H
#define WEFT_EXAMPLES_KMEANS_H

#include <stdlib.h>
#include <string.h>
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
    long long row;
    status = wf_item(wf_argmin(wf_all(wf_isfinite(points), WF_AXES(1)), WF_ALL), &row);
    if (status != WF_OK) return status;
    return wf_fail(WF_ERROR_VALUE, "%s holds NaN or an infinity, in point %lld of %s%lld", name,
                   row + 1, wf_dim(points, 0) < rows ? "this part's " : "",
                   (long long)wf_dim(points, 0));
}

// The first `k` rows that differ from all before them, or as many as there are.
static inline wf_array kmeans_distinct_rows(wf_array points, int64_t k) {
    wf_status status = wf_check(points);
    if (status != WF_OK) return points;
    wf_dtype dtype = wf_dtype_of(points);
    size_t row_bytes = (size_t)wf_dim(points, 1) * wf_dtype_size(dtype), found = 0;
    char *rows = malloc((size_t)wf_dim(points, 0) * row_bytes);
    if (!rows) return wf_error_array(WF_ERROR_MEMORY, "no memory for the first rows");
    // Equal numbers have equal bytes, once -0 is 0.
    status = wf_read(wf_where(wf_equal(points, 0), 0, points), rows,
                     (size_t)wf_dim(points, 0) * row_bytes);
    for (int64_t i = 0; status == WF_OK && i < wf_dim(points, 0) && (int64_t)found < k; i++) {
        const char *row = rows + (size_t)i * row_bytes;
        size_t same = 0;
        while (same < found && memcmp(rows + same * row_bytes, row, row_bytes) != 0) same++;
        if (same == found) memmove(rows + found++ * row_bytes, row, row_bytes);
    }
    wf_array distinct = status == WF_OK
                            ? wf_from_host(rows, dtype, WF_SHAPE((int64_t)found, wf_dim(points, 1)))
                            : wf_error_array(status, "%s", wf_last_error());
    free(rows);
    return distinct;
}

// The first centres, from `points` or, with a `path`, from that .npy file of `rows` rows. It looks
// at few more rows than it needs.
static inline wf_array kmeans_start(wf_array points, const char *path, int64_t rows, int64_t k) {
    for (int64_t count = k;; count = count < rows / 4 ? 4 * count : rows) {
        wf_scope scope = wf_scope_begin();
        wf_array first =
            path ? wf_load_rows(path, 0, count) : wf_slice(points, ":%lld", (long long)count);
        wf_array centres = kmeans_distinct_rows(kmeans_as_floats(first), k);
        if (wf_failed(centres) || wf_dim(centres, 0) == k || count == rows)
            return wf_scope_return(scope, centres);
        wf_scope_end(scope);
    }
}

// Squared, as [point, centre]. The [point, centre, coordinate] differences are never stored.
static inline wf_array kmeans_distances(wf_array points, wf_array centres) {
    return wf_sum(wf_square(wf_sub(wf_slice(points, ":, None"), centres)), WF_AXES(2));
}

static inline wf_array kmeans_labels(wf_array points, wf_array centres) {
    return wf_astype(wf_argmin(kmeans_distances(points, centres), WF_AXES(1)), WF_INT32);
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
    wf_array nearest = kmeans_labels(points, centres);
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
