#include "kernels/reference.h"

static uint64_t seed = 3;

static wf_array random_indices(int64_t count, int64_t low, int64_t high) {
    int64_t *indices = calloc(count + 1, sizeof *indices);
    for (int64_t i = 0; i < count; i++) indices[i] = low + random_below(&seed, high - low);
    wf_array x = wf_from_host(indices, WF_INT64, WF_SHAPE(count));
    free(indices);
    return x;
}

// Scatters along the middle axis of [outer, size, inner].
static void check_scatter(bool adds, wf_dtype dtype, wf_shape shape, int64_t count) {
    int64_t size = shape.dims[1], inner = shape.dims[2];
    wf_array x = random_array(&seed, dtype, shape, SMALL_WHOLE),
             indices = random_indices(count, -size, size);
    wf_array values =
        random_array(&seed, dtype, WF_SHAPE(shape.dims[0], count, inner), SMALL_WHOLE);
    number *expected = download(x), *places = download(indices), *sources = download(values);
    for (int64_t i = 0, total = wf_size(values); i < total; i++) {
        int64_t place = ((int64_t)places[i / inner % count] + size) % size;
        number *target = &expected[(i / inner / count * size + place) * inner + i % inner];
        *target = adds ? wrapped(dtype, *target + sources[i]) : sources[i];
    }
    if (adds)
        x = wf_scatter_add(x, indices, values, 1);
    else
        assert_ok(wf_set_index(x, values, WF_SUBSCRIPTS(WF_COLON, wf_by(indices))));
    assert_numbers(x, expected, shape_count(&shape), false);
    free(expected);
    free(places);
    free(sources);
}

TEST(the_last_assignment_wins_and_sums_take_all) {
    const int64_t counts[] = {0, 1, 7, 8, 9, 65, 513, 20001};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        check_scatter(i % 2, WF_FLOAT32, WF_SHAPE(1, 1, 1), counts[i / 2]);
        check_scatter(i % 2, WF_FLOAT32, WF_SHAPE(2, 5, 3), counts[i / 2]);
        check_scatter(i % 2, WF_FLOAT32, WF_SHAPE(1, 70000, 1), counts[i / 2]);
    }
    check_scatter(true, WF_FLOAT32, WF_SHAPE(2, 300, 2), 9001);
    check_scatter(true, WF_FLOAT32, WF_SHAPE(1, 70000, 1), 150001);
    check_scatter(true, WF_FLOAT32, WF_SHAPE(2, 50, 7), 9001);
    check_scatter(false, WF_FLOAT32, WF_SHAPE(2, 300, 2), 9001);
}

TEST(every_dtype) {
    for (wf_dtype dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) {
        if (!runs_long() && dtype != WF_BOOL && dtype != WF_INT64) continue;
        check_scatter(true, dtype, WF_SHAPE(1, 51, 3), 300);
        check_scatter(true, dtype, WF_SHAPE(1, 2001, 3), 4100);
        check_scatter(false, dtype, WF_SHAPE(1, 51, 3), 20);
        check_scatter(false, dtype, WF_SHAPE(1, 2001, 3), 300);
        if (runs_long()) check_scatter(false, dtype, WF_SHAPE(1, 51, 3), 300);
    }
}

TEST(scattered_sums_are_pairwise_and_repeatable) {
    wf_array values = random_array(&seed, WF_FLOAT32, WF_SHAPE(300000), NEAR_ONE);
    wf_array indices = random_indices(300000, 0, 3), zeros = wf_zeros(WF_FLOAT32, WF_SHAPE(3));
    number *terms = download(values), *places = download(indices), expected[3] = {0};
    for (int i = 0; i < 300000; i++) expected[(int)places[i]] += terms[i];
    number *got = download(wf_scatter_add(zeros, indices, values, 0));
    for (int i = 0; i < 3; i++) assert_true(fabsl(got[i] - expected[i]) <= 3e-7 * expected[i]);
    assert_numbers(wf_scatter_add(zeros, indices, values, 0), got, 3, true);
    free(terms);
    free(places);
    free(got);
}

// Each column is one place's terms. Zeros make up a count that takes integer atomics.
static void check_special_sums(void) {
    static const float terms[][8] = {{INFINITY, INFINITY, NAN, 3e38F, 1e-30F, 1e20F, 0, -INFINITY},
                                     {1, -INFINITY, 1, 3e38F, 2e-30F, 3, 0, -INFINITY},
                                     {2, 1, 1, -3e38F, -1e-30F, -1e20F, 0, 5}};
    wf_array values = wf_pad(wf_from_host(terms, WF_FLOAT32, WF_SHAPE(24)), WF_SHAPE(0),
                             WF_SHAPE(200000), WF_PAD_CONSTANT, 0);
    wf_array indices = wf_remainder(wf_arange(0, wf_size(values), 1, WF_INT32), 8);
    wf_array sums = wf_scatter_add(FLOATS(0, 0, 0, 0, 0, 1, 7, 0), indices, values, 0);
    assert_holds(sums, INFINITY, NAN, NAN, 3e38F, 2e-30F, 4, 7, -INFINITY);
}

TEST(scattered_sums_keep_infinities_and_cancel_exactly) {
    check_special_sums();
    on_device("features=none", check_special_sums);
}

TEST(indices_are_checked_against_each_axis_that_they_are_used_on) {
    wf_array indices = INTS(0, -4, 2), computed = wf_mul(indices, 1);
    assert_ok(wf_eval(computed));
    for (int round = 0; round < 4; round++) {
        wf_array used = round % 2 ? computed : indices, four = FLOATS(1, 2, 3, 4),
                 three = FLOATS(1, 2, 3);
        assert_ok(wf_set_index(four, FLOATS(7, 8, 9), WF_SUBSCRIPTS(wf_by(used))));
        assert_holds(four, 8, 2, 9, 4);
        assert_int_equal(wf_set_index(three, 0, WF_SUBSCRIPTS(wf_by(used))), WF_ERROR_INDEX);
        assert_int_equal(wf_sync(), WF_ERROR_INDEX);
        assert_holds(three, 1, 2, 3);
    }
}

TEST(scatter_add_leaves_its_input_and_checks_indices) {
    wf_array x = FLOATS(1, 2, 3);
    assert_holds(wf_scatter_add(x, wf_reshape(INTS(0, 2, -1, 0), WF_SHAPE(2, 2)), 10, 0), 21, 2,
                 23);
    assert_holds(wf_scatter_add(x, 1, 0.5, 0), 1, 2.5, 3);
    float unused[3];
    assert_int_equal(wf_read(wf_scatter_add(x, INTS(0, 3), 1, 0), unused, sizeof unused),
                     WF_ERROR_INDEX);
    assert_holds(x, 1, 2, 3);
    assert_refused(wf_scatter_add(x, INTS(0, 1), x, 0), WF_ERROR_SHAPE, "(3,)");
    assert_int_not_equal(wf_check(wf_scatter_add(x, x, x, 0)), WF_OK);
    assert_refused(wf_scatter_add(wf_slice(x, ":0"), INTS(0), 1, 0), WF_ERROR_INDEX, "size 0");
}

static void check_bincount(int64_t count, int64_t bins) {
    wf_array x = random_indices(count, 0, bins);
    number *values = download(x), *expected = calloc(bins, sizeof *expected);
    for (int64_t i = 0; i < count; i++) expected[(int64_t)values[i]]++;
    assert_numbers(wf_bincount(x, wf_none(), bins), expected, bins, false);
    free(values);
    free(expected);
}

TEST(bincount) {
    check_bincount(0, 3);
    check_bincount(100001, 1);
    check_bincount(100001, 3000);
    check_bincount(50001, 70000);
    assert_holds(wf_bincount(INTS(3, 0, 3), wf_none(), 0), 1, 0, 0, 2);
    assert_refused(wf_bincount(INTS(3, -1), wf_none(), 0), WF_ERROR_VALUE, "-1 is negative");
    assert_refused(wf_bincount(FLOATS(1), wf_none(), 0), WF_ERROR_DTYPE, "float32");
    assert_refused(wf_bincount(INTS(1), FLOATS(1, 2), 0), WF_ERROR_SHAPE, "weights");
    if (!wf_device_limit(NULL, WF_LIMIT_FLOAT64)) return;
    assert_holds(wf_bincount(INTS(2, 0, 2), FLOATS(0.5F, 4, 0.25F), 4), 4, 0, 0.75, 0);
    // The sums have more digits than the weights.
    wf_array bins = wf_remainder(wf_arange(0, 1000002, 1, WF_INT32), 2);
    wf_array weights = wf_full(0.1F, WF_FLOAT32, WF_SHAPE(1000002));
    assert_holds(wf_bincount(bins, weights, 0), 500001 * (double)0.1F, 500001 * (double)0.1F);
}

static void check_counts(wf_array x, wf_array edge_array, wf_array counts) {
    int64_t bins = wf_size(counts);
    number *values = download(x), *edges = download(edge_array),
           *expected = calloc(bins, sizeof *expected);
    for (int64_t i = 0, count = wf_size(x); i < count; i++) {
        int64_t bin = bins - 1;
        while (bin >= 0 && edges[bin] > values[i]) bin--;
        if (bin >= 0 && values[i] <= edges[bins]) expected[bin]++;
    }
    assert_numbers(counts, expected, bins, false);
    free(values);
    free(edges);
    free(expected);
}

static void check_histogram(void) {
    wf_array x = random_array(&seed, WF_FLOAT32, WF_SHAPE(201, 150), BELL);
    wf_histogram_result result = wf_histogram(x, 77, (double[]){-1.3, 2}, wf_none());
    check_counts(x, result.edges, result.counts);
    // Values on the edges are the ones that a guess can get wrong.
    check_counts(result.edges, result.edges,
                 wf_histogram_with_edges(result.edges, result.edges, wf_none()));
}

TEST(histogram) {
    check_histogram();
    wf_array x = FLOATS(1, 2, 2, 4, 5), with_nan = FLOATS(1, NAN, 3, 7, 0, -1),
             edges = FLOATS(0, 1, 1, 7);
    wf_histogram_result spanning = wf_histogram(x, 4, NULL, wf_none());
    assert_holds(spanning.edges, 1, 2, 3, 4, 5);
    assert_holds(spanning.counts, 1, 2, 0, 2);
    assert_holds(wf_histogram(FLOATS(3, 3), 2, NULL, wf_none()).edges, 2.5, 3, 3.5);
    assert_holds(wf_histogram(wf_slice(x, ":0"), 2, NULL, wf_none()).counts, 0, 0);
    assert_holds(wf_histogram_with_edges(with_nan, edges, wf_none()), 1, 0, 3);
    assert_holds(wf_histogram_with_edges(with_nan, edges, FLOATS(1, 2, 4, 8, 16, 32)), 16, 0, 13);
    assert_refused(wf_histogram(with_nan, 2, NULL, wf_none()).counts, WF_ERROR_VALUE, "not finite");
    assert_refused(wf_histogram(x, 0, NULL, wf_none()).edges, WF_ERROR_VALUE, "too few");
    assert_refused(wf_histogram_with_edges(x, FLOATS(1, 0), wf_none()), WF_ERROR_VALUE, "decrease");
    if (wf_device_limit(NULL, WF_LIMIT_FLOAT64))
        assert_holds(wf_histogram(INTS(0, 1, 2, 3), 2, NULL, wf_none()).counts, 2, 2);
}

static void check_a_few(void) {
    check_histogram();
    if (!runs_long()) return;
    check_scatter(true, WF_FLOAT32, WF_SHAPE(1, 300, 70), 250);
    check_scatter(false, WF_UINT8, WF_SHAPE(1, 70000, 1), 9001);
}

TEST(unusual_devices) {
    on_unusual_devices(check_a_few);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCOPED(the_last_assignment_wins_and_sums_take_all),
        SCOPED(every_dtype),
        SCOPED(scattered_sums_are_pairwise_and_repeatable),
        SCOPED(scatter_add_leaves_its_input_and_checks_indices),
        SCOPED(scattered_sums_keep_infinities_and_cancel_exactly),
        SCOPED(indices_are_checked_against_each_axis_that_they_are_used_on),
        SCOPED(bincount),
        SCOPED(histogram),
        SCOPED(unusual_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
