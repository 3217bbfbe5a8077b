#include "kernels/reference.h"

static uint64_t seed = 2;

struct ranked {
    int nan_rank;
    number key, value;
    int64_t index;
};

static int compare_ranked(const void *first, const void *second) {
    const struct ranked *a = first, *b = second;
    if (a->nan_rank != b->nan_rank) return a->nan_rank - b->nan_rank;
    if (a->nan_rank == 0 && a->key != b->key) return a->key < b->key ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

// Checks the first `k` of each sorted row of a matrix. Either result may be wf_none().
static void check_rows(wf_array x, wf_order order, int nan_rank, int64_t k, wf_array values,
                       wf_array indices) {
    int64_t rows = wf_dim(x, 0), length = wf_dim(x, 1);
    number *input = download(x), *sorted = calloc(2 * rows * k + 1, sizeof *sorted),
           *places = sorted + rows * k;
    struct ranked *items = calloc(length + 1, sizeof *items);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = 0; i < length; i++) {
            number value = input[row * length + i];
            items[i] = (struct ranked){isnan(value) ? nan_rank : 0,
                                       order == WF_DESCENDING ? -value : value, value, i};
        }
        qsort(items, length, sizeof *items, compare_ranked);
        for (int64_t i = 0; i < k; i++) {
            sorted[row * k + i] = items[i].value;
            places[row * k + i] = (number)items[i].index;
        }
    }
    if (values.kind != WF_KIND_NONE) assert_numbers(values, sorted, rows * k, true);
    if (indices.kind != WF_KIND_NONE) assert_numbers(indices, places, rows * k, false);
    free(items);
    free(sorted);
    free(input);
}

static void check_sort(wf_dtype dtype, int64_t rows, int64_t length, enum filling filling,
                       bool with_values) {
    wf_array x = random_array(&seed, dtype, WF_SHAPE(rows, length), filling);
    wf_order order = (wf_order)random_below(&seed, 2);
    check_rows(x, order, 1, length, with_values ? wf_sort(x, -1, order) : wf_none(),
               wf_argsort(x, 1, order));
}

static void check_topk(int64_t rows, int64_t length, int64_t k, wf_order order,
                       enum filling filling) {
    wf_array x = random_array(&seed, WF_FLOAT32, WF_SHAPE(rows, length), filling);
    wf_topk_result top = wf_topk(x, k, 1, order);
    check_rows(x, order, order == WF_DESCENDING ? -1 : 1, k, top.values, top.indices);
}

TEST(nan_sorts_last_and_zeros_tie) {
    wf_array x = FLOATS(1, NAN, 2, 0);
    assert_holds(wf_sort(x, 0, WF_ASCENDING), 0, 1, 2, NAN);
    assert_holds(wf_sort(x, 0, WF_DESCENDING), 2, 1, 0, NAN);
    assert_holds(wf_argsort(FLOATS(0.0F, -0.0F, 0.0F, -1), 0, WF_ASCENDING), 3, 0, 1, 2);
}

TEST(rows_of_every_length) {
    const int64_t lengths[] = {1,   2,    8,    9,    10,   19,   100,  576,
                               577, 1024, 2304, 2305, 4096, 4608, 4609, 8193};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_sort(WF_FLOAT32, 2 + 3000 / lengths[i], lengths[i], ANY_BITS, true);
    check_sort(WF_FLOAT32, 1, runs_long() ? 1000003 : 70001, ANY_BITS, true);
    check_sort(WF_FLOAT32, 1, 20000, NEAR_ONE, true);
    check_sort(WF_FLOAT32, 2, 20001, MOSTLY_ZEROS, true);
}

TEST(every_dtype) {
    for (wf_dtype dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) {
        if (!runs_long() && dtype != WF_FLOAT16 && dtype != WF_INT64) continue;
        for (int round = 0; round < 4; round++) {
            check_sort(dtype, 5, 77, ANY_BITS, runs_long());
            if (runs_long() || dtype == WF_INT64)
                check_sort(dtype, 1, 5001, round % 2 ? ANY_BITS : SMALL_WHOLE, runs_long());
        }
    }
}

TEST(other_axes_and_empty_arrays) {
    wf_array x = wf_reshape(FLOATS(3, 1, 2, 5, 0, 4), WF_SHAPE(3, 2));
    assert_holds(wf_sort(x, 0, WF_ASCENDING), 0, 1, 2, 4, 3, 5);
    assert_holds(wf_argsort(x, 0, WF_DESCENDING), 0, 1, 1, 2, 2, 0);
    assert_numbers(wf_sort(wf_zeros(WF_INT32, WF_SHAPE(3, 0)), 1, WF_ASCENDING), NULL, 0, false);
    assert_numbers(wf_topk(x, 0, 0, WF_ASCENDING).indices, NULL, 0, false);
    assert_refused(wf_sort(x, 2, WF_ASCENDING), WF_ERROR_AXIS, "sort");
    assert_refused(wf_sort(x, 0, (wf_order)7), WF_ERROR_VALUE, "WF_ASCENDING");
    assert_refused(wf_topk(x, 4, 0, WF_ASCENDING).values, WF_ERROR_VALUE, "k is 4");
    assert_refused(wf_topk(x, -1, 0, WF_ASCENDING).indices, WF_ERROR_VALUE, "k is -1");
}

TEST(topk_of_short_and_long_rows) {
    check_topk(40, 50, 7, WF_DESCENDING, ANY_BITS);
    check_topk(3, 50257, 1, WF_DESCENDING, BELL);
    check_topk(2, 50257, 50, WF_ASCENDING, SMALL_WHOLE);
    check_topk(1, 60000, 140, WF_DESCENDING, BELL);
    check_topk(2, 9000, 1100, WF_DESCENDING, ANY_BITS);
    check_topk(1, 9000, 8000, WF_DESCENDING, ANY_BITS);
}

// Enough elements that only the stretches with the best leaders are sorted.
TEST(topk_of_large_arrays_keeps_ties_and_nan_in_order) {
    enum {
        ROWS = 101,
        LENGTH = 21001,
        K = 9
    };
    wf_array x = random_array(&seed, WF_FLOAT32, WF_SHAPE(ROWS, LENGTH), BELL);
    assert_ok(wf_set_slice(x, wf_round(wf_slice(x, "::2")), "::2"));
    assert_ok(wf_set_slice(x, NAN, ":3, :-20"));
    assert_ok(wf_set_slice(x, INFINITY, "1, 5000::4000"));
    assert_ok(wf_set_slice(x, INFINITY, "1, -20:"));
    assert_ok(wf_set_slice(x, NAN, "3:9, ::7001"));
    assert_ok(wf_set_slice(x, -9, "5:20, -1"));
    for (wf_order order = 0; order < 2; order++) {
        wf_topk_result top = wf_topk(x, K, 1, order);
        check_rows(x, order, order == WF_DESCENDING ? -1 : 1, K, top.values, top.indices);
    }
}

static void check_nonzero(int64_t count, enum filling filling) {
    wf_array mask = random_array(&seed, WF_BOOL, WF_SHAPE(count), filling);
    number *positions = download(mask);
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        if (positions[i] != 0) positions[found++] = (number)i;
    assert_numbers(wf_flatnonzero(mask), positions, found, false);
    free(positions);
}

TEST(nonzero) {
    const int64_t counts[] = {0, 1, 15, 16, 17, 1024, 4095, 4097, 300001};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        check_nonzero(counts[i], ANY_BITS);
        check_nonzero(counts[i], MOSTLY_ZEROS);
    }
    wf_array places[2];
    wf_nonzero(wf_zeros(WF_BOOL, WF_SHAPE(3)), places, 1);
    assert_numbers(places[0], NULL, 0, false);
    wf_nonzero(wf_reshape(FLOATS(0, NAN, -0.0F, 2, 0, -1), WF_SHAPE(2, 3)), places, 2);
    assert_holds(places[0], 0, 1, 1);
    assert_holds(places[1], 1, 0, 2);
    wf_nonzero(FLOATS(1), places, 2);
    assert_refused(places[1], WF_ERROR_VALUE, "room for 1");
    wf_array too_many[40];
    wf_nonzero(FLOATS(1), too_many, COUNT_OF(too_many));
    assert_refused(too_many[39], WF_ERROR_VALUE, "not 40");
}

TEST(unique) {
    wf_array x = wf_reshape(FLOATS(3, NAN, 0, 3, -0.0F, NAN, -1, 3), WF_SHAPE(2, 4));
    wf_unique_result all = wf_unique_all(x);
    assert_holds(all.values, -1, 0, 3, NAN, NAN);
    assert_holds(all.indices, 6, 2, 0, 1, 5);
    assert_holds(all.inverse_indices, 2, 3, 1, 2, 1, 4, 0, 2);
    assert_int_equal(wf_rank(all.inverse_indices), 2);
    assert_holds(all.counts, 1, 2, 3, 1, 1);
    assert_holds(wf_unique_values(x), -1, 0, 3, NAN, NAN);
    assert_holds(wf_unique_counts(FLOATS(7)).counts, 1);
    assert_holds(wf_unique_inverse(FLOATS(7, 7)).inverse_indices, 0, 0);
    wf_unique_result none = wf_unique_all(wf_zeros(WF_FLOAT32, WF_SHAPE(0, 2)));
    assert_numbers(none.values, NULL, 0, false);
    assert_numbers(none.counts, NULL, 0, false);
    assert_numbers(none.inverse_indices, NULL, 0, false);
}

TEST(searching) {
    wf_array sorted = FLOATS(-1, 2, 2, 5, NAN), values = FLOATS(2, -3, 9, NAN);
    assert_holds(wf_searchsorted(sorted, values, WF_LEFT), 1, 0, 4, 4);
    assert_holds(wf_searchsorted(sorted, values, WF_RIGHT), 3, 0, 4, 5);
    assert_holds(wf_isin(values, FLOATS(9, NAN, 2)), 1, 0, 1, 0);
    assert_holds(wf_isin(values, wf_slice(sorted, ":0")), 0, 0, 0, 0);
}

static void check_a_few(void) {
    check_sort(WF_FLOAT32, 2, 11001, ANY_BITS, false);
    if (!runs_long()) return;
    check_sort(WF_FLOAT32, 90, 200, ANY_BITS, false);
    check_nonzero(70001, ANY_BITS);
    check_sort(WF_FLOAT64, 1, 11001, ANY_BITS, true);
}

TEST(unusual_devices) {
    on_unusual_devices(check_a_few);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCOPED(nan_sorts_last_and_zeros_tie),
        SCOPED(rows_of_every_length),
        SCOPED(every_dtype),
        SCOPED(other_axes_and_empty_arrays),
        SCOPED(topk_of_short_and_long_rows),
        SCOPED(topk_of_large_arrays_keeps_ties_and_nan_in_order),
        SCOPED(nonzero),
        SCOPED(unique),
        SCOPED(searching),
        SCOPED(unusual_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
