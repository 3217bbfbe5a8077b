// Every family on more than 2^32 elements. It takes a GPU with 40 GiB, so it runs only on request:
//     WEFT_HUGE=65539 test_huge      the side of a square array, which is odd
#include "arrays.h"

enum {
    PERIOD = 5,
    PEAK = 200,
};

static int64_t side, count, peak;
static wf_array x; // uint8: element i is i mod 5, but for one peak near the end
static wf_scope scope;

static int64_t value_at(int64_t i) {
    return i == peak ? PEAK : i % PERIOD;
}

static int64_t total(void) {
    int64_t rest = count % PERIOD;
    return count / PERIOD * 10 + rest * (rest - 1) / 2 + PEAK - peak % PERIOD;
}

static int64_t element(wf_array array, int64_t i) {
    return integer_of(wf_index(wf_flatten(array), WF_SUBSCRIPTS(wf_at(i))));
}

static wf_array stored(wf_array array) {
    assert_ok(wf_eval(array));
    return array;
}

static int set_up(void **state) {
    (void)state;
    scope = wf_scope_begin();
    wf_array positions = wf_arange(0, count, 1, WF_INT64);
    x = wf_astype(wf_where(wf_equal(positions, peak), PEAK, wf_remainder(positions, PERIOD)),
                  WF_UINT8);
    return wf_eval(x) != WF_OK;
}

static int tear_down(void **state) {
    (void)state;
    wf_scope_end(scope);
    return 0;
}

TEST(elementwise_views_and_reductions) {
    wf_array square = wf_reshape(x, WF_SHAPE(side, side));
    assert_int_equal(element(stored(wf_add(wf_flip(x, WF_ALL), 1)), count - 1 - peak), PEAK + 1);
    assert_int_equal(
        element(stored(wf_flatten(wf_transpose(square))), peak % side * side + peak / side), PEAK);
    assert_int_equal(integer_of(wf_sum(x, WF_ALL)), total());
    assert_int_equal(integer_of(wf_argmax(x, WF_ALL)), peak);
    assert_int_equal(element(stored(wf_max(square, WF_AXES(0))), peak % side), PEAK);
}

TEST(matmul) {
    wf_array square = stored(wf_reshape(wf_astype(x, WF_FLOAT16), WF_SHAPE(side, side)));
    // A product with the last columns of the identity picks out those of the matrix.
    for (int64_t width = 1; width <= 48; width += 47) {
        wf_array picker = stored(wf_eye(side, width, width - side, WF_FLOAT16));
        wf_array product = stored(wf_matmul(square, picker));
        assert_int_equal(element(product, side * width - 1), value_at(count - 1));
        assert_int_equal(element(product, side * width - width - 1), value_at(count - side - 1));
    }
    wf_array tall = stored(wf_slice(square, ":, -2:"));
    wf_array outer = stored(wf_matmul(tall, wf_transpose(tall)));
    int64_t a = value_at(count - 2), b = value_at(count - 1);
    assert_int_equal(element(outer, count - 1), a * a + b * b);
}

TEST(gather_and_scatter) {
    int64_t places[] = {peak, 7, count - 1, peak};
    wf_array indices = wf_from_host(places, WF_INT64, WF_SHAPE(4));
    assert_int_equal(element(stored(wf_take(x, indices, 0)), 3), PEAK);
    assert_int_equal(element(stored(wf_take(indices, wf_remainder(x, 3), 0)), peak),
                     places[PEAK % 3]);
    wf_array added = stored(wf_scatter_add(x, indices, 3, 0));
    assert_int_equal(element(added, peak), PEAK + 6);
    wf_release(added);
    assert_ok(wf_set_index(x, 9, WF_SUBSCRIPTS(wf_by(indices))));
    assert_int_equal(element(x, count - 1), 9);
    assert_int_equal(element(x, count - 2), value_at(count - 2));
}

TEST(scan_compaction_and_histogram) {
    assert_int_equal(element(stored(wf_cumulative_sum(x, 0, WF_UINT8, false)), count - 1),
                     total() % 256);
    assert_int_equal(integer_of(wf_flatnonzero(wf_greater(x, PERIOD))), peak);
    assert_int_equal(element(wf_bincount(wf_floor_divide(x, PERIOD), wf_none(), 0), 0), count - 1);
}

TEST(sort) {
    wf_array sorted = stored(wf_sort(x, 0, WF_ASCENDING));
    assert_int_equal(element(sorted, count - 1), PEAK);
    assert_int_equal(integer_of(wf_sum(sorted, WF_ALL)), total());
    assert_false(
        integer_of(wf_any(wf_less(wf_slice(sorted, "1:"), wf_slice(sorted, ":-1")), WF_ALL)));
}

TEST(transfer) {
    uint8_t *host = malloc((size_t)count);
    assert_ok(wf_read(x, host, (size_t)count));
    assert_int_equal(host[peak], PEAK);
    assert_true(
        integer_of(wf_all(wf_equal(wf_from_host(host, WF_UINT8, WF_SHAPE(count)), x), WF_ALL)));
    free(host);
}

#define HUGE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const char *setting = getenv("WEFT_HUGE");
    if (!setting) {
        puts("skipped: WEFT_HUGE is not set");
        return 0;
    }
    side = strtoll(setting, NULL, 10);
    count = side * side;
    peak = count - 100;
    const struct CMUnitTest tests[] = {
        HUGE_TEST(elementwise_views_and_reductions),
        HUGE_TEST(matmul),
        HUGE_TEST(gather_and_scatter),
        HUGE_TEST(scan_compaction_and_histogram),
        HUGE_TEST(sort),
        HUGE_TEST(transfer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
