// weft.hpp.
#include <weft.hpp>

#include <sstream>

extern "C" {
#include "support/test.h"
}

using floats = std::vector<float>;
using weft::array;

#define assert_holds(x, ...) assert_true(weft::to_vector<float>(x) == floats(__VA_ARGS__))

static array grid() {
    return weft::reshape(array{0.0F, 1.0F, 2.0F, 3.0F, 4.0F, 5.0F}, {2, 3});
}

template <class F> static wf_status status_of(F attempt) {
    try {
        attempt();
    } catch (const weft::error &error) {
        return error.status();
    }
    return WF_OK;
}

TEST(operators_have_numpys_meanings) {
    array n = {-7, 2, 5};
    assert_int_equal(n.dtype(), WF_INT32);
    assert_holds(n / 2, {-3.5, 1, 2.5});
    assert_holds(n % 3, {2, 2, 2});
    assert_holds(1 - n * 2 + -n + +n, {15, -3, -9});
    assert_holds((~n & 6) | (n << 3U >> 1 ^ 1), {-25, 13, 23});
    assert_holds((n < 2) + (n <= 2) * 2 + (n == 2) * 4 + (n != 2) * 8, {11, 6, 8});
    assert_holds((n > 2) + (n >= 2) * 2 + ~(n > 0), {1, 2, 3});
    assert_int_equal((grid() * 0.5).dtype(), WF_FLOAT32);
    assert_true(weft::any(n < 0) && !weft::all(n < 0));
}

TEST(subscripts_read) {
    const array x = grid(), columns = {2, 0};
    assert_holds(x[1], {3, 4, 5});
    assert_holds(x[0], {0, 1, 2});
    assert_holds(x(size_t{1}, -1), {5});
    assert_holds(x["::-1, 1"], {4, 1});
    assert_holds(x[std::string(":, 2")], {2, 5});
    assert_holds(x(weft::ellipsis, weft::slice({}, {}, -2)), {2, 0, 5, 3});
    assert_int_equal(x(weft::newaxis, weft::slice(1)).rank(), 3);
    assert_holds(x(weft::slice(), columns) * 2, {4, 0, 10, 6});
    assert_holds(x[1][columns[columns > 0]], {5});
    assert_holds(-x[x > 3], {-4, -5});
}

TEST(subscripts_write) {
    array x = grid();
    x[0] = x[1];
    x(1, 0) = 9;
    x[":, 2"] *= 2;
    assert_holds(x, {3, 4, 10, 9, 4, 10});
    x[x == 4] = 0;
    x[x > 9] -= 3;
    x[1][array{0}] = x[0][array{2}];
    assert_holds(x, {3, 0, 7, 7, 0, 7});
    array row = x[0];
    row += 1;
    (x -= 1) /= 2;
    assert_holds(x, {1.5, 0, 3.5, 3, -0.5, 3});
}

TEST(copies_are_independent) {
    array x = grid(), copy = x, none;
    auto large = x[x > 3];
    x += 1;
    none = array(none);
    assert_holds(copy, {0, 1, 2, 3, 4, 5});
    assert_holds(large, {4, 5});
    copy = x[0];
    copy = copy + 1;
    copy += 1;
    assert_holds(x, {1, 2, 3, 4, 5, 6});
}

TEST(functions_take_and_give_cplusplus_values) {
    array x = grid();
    assert_holds(weft::sum(x), {15});
    assert_holds(weft::sum(x, 1), {3, 12});
    assert_int_equal(weft::max(x, WF_KEEP(0, 1)).rank(), 2);
    assert_int_equal(weft::zeros(WF_INT8, {}).rank(), 0);
    assert_holds(weft::concat({x[0], x[1] * 2}, 0), {0, 1, 2, 6, 8, 10});
    assert_holds(weft::clip(x, wf_none(), 2), {0, 1, 2, 2, 2, 2});
    auto [values, indices] = weft::topk(x[1], 2, 0, WF_DESCENDING);
    assert_holds(values * 10 + indices, {52, 41});
    std::vector<array> rows(2);
    weft::unstack(x, 0, rows, rows.size());
    assert_holds(weft::stack(rows, 1), {0, 3, 1, 4, 2, 5});
    assert_true(weft::to_vector<bool>(x[0]) == std::vector<bool>({false, true, true}));
    assert_int_equal(array(std::vector<uint8_t>{1, 2}).dtype(), WF_UINT8);
    assert_int_equal(weft::item<int64_t>(array{INT64_MAX}), INT64_MAX);
    std::ostringstream text;
    text << x[x > 3];
    assert_true(text.str() == "[4. 5.]");
}

TEST(errors_are_thrown_once) {
    array x = grid(), n = {1, 2};
    std::vector<array> three(3);
    assert_int_equal(status_of([&] { x + n; }), WF_ERROR_SHAPE);
    assert_int_equal(status_of([&] { x[2]; }), WF_ERROR_INDEX);
    assert_int_equal(status_of([&] { x[0] = n; }), WF_ERROR_SHAPE);
    assert_int_equal(status_of([&] { n /= 2; }), WF_ERROR_DTYPE);
    assert_int_equal(status_of([&] { weft::topk(x, 1, 5, WF_ASCENDING); }), WF_ERROR_AXIS);
    assert_int_equal(status_of([&] { weft::unstack(x, 7, three, 3); }), WF_ERROR_AXIS);
    assert_int_equal(status_of([&] { weft::load(std::string("/no/such.npy")); }), WF_ERROR_IO);
    assert_int_equal(status_of([&] { array() + 1; }), WF_ERROR_HANDLE);
    assert_holds(n, {1, 2});
}

TEST(arrays_mix_with_c_calls) {
    array outlives_the_scope;
    wf_scope scope = wf_scope_begin();
    wf_array handle = wf_arange(0, 3, 1, WF_FLOAT32);
    {
        array x = handle;
        x += 1;
        outlives_the_scope = wf_mul(x + handle, 2);
        assert_ok(wf_set_slice(outlives_the_scope, x[0], "%d", 0));
        assert_ok(wf_eval(x, handle));
    }
    assert_holds(handle, {0, 1, 2});
    wf_scope_end(scope);
    assert_holds(outlives_the_scope, {1, 6, 10});
}

TEST(nothing_is_held_or_stored_needlessly) {
    uint64_t before = wf_stats(nullptr, WF_STAT_BYTES_IN_USE);
    {
        array x = array(floats(64 * 64, 1).data(), {64, 64});
        wf_stats_reset(nullptr);
        weft::eval(weft::exp(x) / weft::sum(weft::exp(x), WF_KEEP(-1)));
        assert_int_equal(wf_stats(nullptr, WF_STAT_LAUNCHES), 1);
        assert_int_equal(wf_stats(nullptr, WF_STAT_PEAK_BYTES), before + 2 * 64 * 64 * 4);
        for (int step = 0; step < 1000; step++) x = x * 0.5 + 1;
        assert_holds(weft::max(x), {2});
    }
    weft::sync();
    assert_int_equal(wf_stats(nullptr, WF_STAT_BYTES_IN_USE), before);
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(operators_have_numpys_meanings),
        cmocka_unit_test(subscripts_read),
        cmocka_unit_test(subscripts_write),
        cmocka_unit_test(copies_are_independent),
        cmocka_unit_test(functions_take_and_give_cplusplus_values),
        cmocka_unit_test(errors_are_thrown_once),
        cmocka_unit_test(arrays_mix_with_c_calls),
        cmocka_unit_test(nothing_is_held_or_stored_needlessly),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
