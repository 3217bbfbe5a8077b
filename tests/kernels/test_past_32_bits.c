// Needs a GPU with some 30 GiB, so it runs only with WEFT_TEST_HUGE set.
#include "kernels/reference.h"

#define COUNT (((int64_t)1 << 32) + 1003)

// 0, 1, ..., 250, 0, 1, ...
static wf_array sawtooth(int64_t count) {
    if (!getenv("WEFT_TEST_HUGE")) skip();
    wf_array x = wf_astype(wf_remainder(wf_arange(0, count, 1, WF_INT64), 251), WF_UINT8);
    assert_ok(wf_eval(x));
    return x;
}

static int64_t occurrences(int64_t value) {
    return COUNT / 251 + (value < COUNT % 251);
}

TEST(scans) {
    wf_array x = sawtooth(COUNT), sums = wf_cumulative_sum(x, 0, WF_UINT8, false);
    assert_holds(wf_all(wf_equal(wf_diff(sums, 1, 0), wf_slice(x, "1:")), WF_ALL), true);
    wf_array columns = wf_reshape(wf_slice(x, "3:"), WF_SHAPE(-1, 8));
    sums = wf_cumulative_sum(columns, 0, WF_UINT8, false);
    assert_holds(wf_all(wf_equal(wf_diff(sums, 1, 0), wf_slice(columns, "1:")), WF_ALL), true);
}

TEST(counting) {
    wf_array x = sawtooth(COUNT), zeros = wf_flatnonzero(wf_equal(x, 0));
    assert_int_equal(wf_size(zeros), occurrences(0));
    assert_holds(wf_slice(zeros, "-1"), (number)((occurrences(0) - 1) * 251));
    assert_holds(wf_slice(wf_bincount(x, wf_none(), 0), "::250"), occurrences(0), occurrences(250));
    assert_holds(wf_bincount(wf_zeros_like(x), wf_none(), 0), COUNT);
}

TEST(sorting) {
    wf_array x = sawtooth(COUNT), sorted = wf_sort(x, 0, WF_ASCENDING);
    assert_holds(wf_all(wf_less_equal(wf_slice(sorted, ":-1"), wf_slice(sorted, "1:")), WF_ALL),
                 true);
    assert_holds(wf_searchsorted(sorted, VECTOR_OF(uint8_t, WF_UINT8, 1, 250, 251), WF_LEFT),
                 occurrences(0), COUNT - occurrences(250), COUNT);
    assert_ok(wf_set_slice(x, 255, "-2"));
    assert_holds(wf_topk(x, 2, 0, WF_DESCENDING).indices, COUNT - 2, 250);
}

TEST(scattering) {
    wf_array x = sawtooth(COUNT), places = VECTOR_OF(int64_t, WF_INT64, -1, 0, -1);
    wf_array values = VECTOR_OF(uint8_t, WF_UINT8, 1, 2, 3);
    assert_ok(wf_set_index(x, values, WF_SUBSCRIPTS(wf_by(places))));
    assert_holds(wf_take(wf_scatter_add(x, places, values, 0), places, 0), 7, 4, 7);
}

TEST(products) {
    wf_array a = wf_reshape(sawtooth((COUNT / 64) * 64), WF_SHAPE(-1, 64));
    wf_array reversal = wf_flip(wf_eye(64, 64, 0, WF_UINT8), WF_AXES(0));
    assert_holds(wf_all(wf_equal(wf_matmul(a, reversal), wf_flip(a, WF_AXES(1))), WF_ALL), true);
}

int main(void) {
    const struct CMUnitTest tests[] = {SCOPED(scans), SCOPED(counting), SCOPED(sorting),
                                       SCOPED(scattering), SCOPED(products)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
