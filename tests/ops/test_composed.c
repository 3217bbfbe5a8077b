// What every composed operation owes its caller, whatever goes wrong inside it. Their values are
// compared with NumPy's in tests/python and through the tables of docs/numpy.md.
#include "base/memory.h"
#include "support/arrays.h"

// `x` is a matrix of 3 by 4, and `v` a rising vector of 4.
// clang-format off
#define CALLS(X)                                                                                  \
    X(wf_vstack(WF_LIST(v, x))) X(wf_column_stack(WF_LIST(v, wf_transpose(x))))                   \
    X(wf_array_split(x, 3, 1, 1)) X(wf_rot90(x, 1, 0, 1)) X(wf_resize(x, WF_SHAPE(5, 5)))         \
    X(wf_insert(x, 1, v, 0)) X(wf_delete(x, 1, 1)) X(wf_trim_zeros(x, true, true, 1))             \
    X(wf_margin(x, 9, true, WF_MARGIN_ODD_REFLECT, 0, 1))                                         \
    X(wf_margin(x, 2, false, WF_MARGIN_RAMP, 5, 0)) X(wf_kron(x, v)) X(wf_outer(x, v))            \
    X(wf_cross(wf_transpose(x), wf_slice(v, ":3"))) X(wf_trace(x, 0, 0, 1, WF_NO_DTYPE))          \
    X(wf_diag(wf_flatten(x), 1)) X(wf_vander(wf_flatten(x), 2, true))                             \
    X(wf_average(x, v, WF_AXES(1))) X(wf_nanstd(x, WF_ALL, 1)) X(wf_nanargmax(x, WF_ALL))         \
    X(wf_cov(x, 1, v, v, WF_FLOAT32)) X(wf_corrcoef(x, WF_FLOAT32)) X(wf_median(x, WF_AXES(0)))   \
    X(wf_nanquantile(x, (double[]){0.2, 0.5}, 2, WF_ALL, WF_QUANTILE_HAZEN, WF_NO_DTYPE))         \
    X(wf_digitize(x, v, true)) X(wf_histogramdd(WF_LIST(wf_flatten(x)), WF_LIST(v), wf_none()))   \
    X(wf_linspace_between(x, v, 3, true)) X(wf_gradient(x, v, 2, 1)) X(wf_trapezoid(x, v, 1))     \
    X(wf_interp(x, v, v, 0, wf_none())) X(wf_interp_periodic(x, v, v, 7)) X(wf_polyval(v, x))     \
    X(wf_convolve(v, wf_flatten(x), WF_OVERLAP_FULL)) X(wf_unwrap(x, 0, 1.5, 0))                  \
    X(wf_isclose(x, v, 0.5, 0, true)) X(wf_array_equal(x, x, false)) X(wf_round_decimals(x, -1))  \
    X(wf_nan_to_num(x, 1, 2, wf_none())) X(wf_ldexp(x, 3)) X(wf_bitcast(x, WF_UINT16))            \
    X(wf_bitcast(x, WF_INT64)) X(wf_packbits(wf_greater(x, 3), 0, true)) X(wf_argwhere(x))        \
    X(wf_choose(wf_greater(x, 3), WF_LIST(v, x), WF_INDEX_RAISE)) X(wf_compress(v, x, 1))         \
    X(wf_select(WF_LIST(wf_greater(x, 3)), WF_LIST(v), 1)) X(wf_setxor1d(x, v))                   \
    X(wf_lexsort(WF_LIST(x, x), 0)) X(wf_unique_slices(x, 1).values) X(wf_fold(wf_hypot, x, 0))   \
    X(wf_accumulate(wf_fmax, x, 1)) X(wf_reduceat(wf_add, x, wf_arange(0, 2, 1, WF_INT32), 1))    \
    X(wf_scatter_with(wf_mul, v, wf_flatten(wf_zeros_like(wf_astype(x, WF_INT32))), wf_int(2)))   \
    X(wf_einsum("ij,j,j", WF_LIST(x, v, v))) X(wf_random_poisson(wf_key_of(1, 2), x, WF_SHAPE(3, 4))) \
    X(wf_random_draw(wf_key_of(1, 2), WF_DRAW_LAPLACE, WF_LIST(x, v), WF_FLOAT32, WF_SHAPE(3, 4))) \
    X(wf_random_multinomial(wf_key_of(1, 2), x, wf_div(wf_slice(v, ":2"), 4), WF_SHAPE(3, 4)))    \
    X(wf_var(wf_index(x, WF_SUBSCRIPTS(wf_by(wf_greater(x, 3)))), WF_ALL, 1))                     \
    X(wf_flatten(wf_negative(wf_index(x, WF_SUBSCRIPTS(wf_by(wf_greater(x, 3)))))))               \
    X(wf_solve(wf_slice(x, ":, :3"), x)) X(wf_det(wf_slice(x, ":, :3")))                          \
    X(wf_cholesky(wf_matmul(x, wf_transpose(x)), WF_UPPER)) X(wf_qr(x, false).q)                  \
    X(wf_place(x, wf_greater(x, 3), v)) X(wf_putmask(x, x, v))                                    \
    X(wf_pad_with_margins(x, WF_SHAPE(1, 2), WF_SHAPE(0, 1), WF_MARGIN_MEAN, (double[]){2, 2, 9, 9})) \
    X(wf_scatter_with(wf_minimum, v, wf_flatten(wf_astype(wf_greater(x, 3), WF_INT32)), wf_int(2))) \
    X(wf_random_choice(wf_key_of(1, 2), wf_flatten(x), false, WF_SHAPE(2)))
// clang-format on

#define TEXT(...) #__VA_ARGS__,
static const char *const texts[] = {CALLS(TEXT)};

static wf_array call(size_t number, wf_array x, wf_array v) {
#define RUN(...) \
    if (number-- == 0) return __VA_ARGS__;
    CALLS(RUN)
    return wf_none();
}

static wf_array stored(wf_shape shape) {
    return wf_from_host((float[]){1, 2, 4, 5, 0, 3, 9, 1, 7, 7, 2, 6}, WF_FLOAT32, shape);
}

TEST(each_allocation_can_fail) {
    wf_array x = stored(WF_SHAPE(3, 4)), v = stored(WF_SHAPE(4));
    for (size_t number = 0; number < COUNT_OF(texts); number++) {
        wf_array expected = call(number, x, v);
        if (wf_eval(expected) != WF_OK) fail_msg("%s: %s", texts[number], wf_last_error());
        for (long count = 0, has_failed = true; has_failed; count++) {
            wf_scope scope = wf_scope_begin();
            mem_fail_after(count);
            wf_array result = call(number, x, v);
            has_failed = mem_fail_after(-1) < 0;
            wf_status status = wf_check(result);
            bool is_same = false;
            if (status == WF_OK)
                assert_ok(wf_item(wf_array_equal(result, expected, true), &is_same));
            if (!is_same && (status != WF_ERROR_MEMORY || !has_failed))
                fail_msg("%s, allocation %ld: %s", texts[number], count, wf_last_error());
            wf_scope_end(scope);
        }
    }
}

static void count_error(wf_status code, const char *message, void *count) {
    (void)code, (void)message;
    ++*(int *)count;
}

TEST(an_error_array_passes_through_as_it_is) {
    wf_array bad = wf_error_array(WF_ERROR_IO, "earlier"), v = stored(WF_SHAPE(4));
    int errors = 0;
    wf_on_error(count_error, &errors);
    for (size_t number = 0; number < COUNT_OF(texts); number++)
        if (wf_check(call(number, bad, v)) != WF_ERROR_IO || errors)
            fail_msg("%s: %s", texts[number], wf_last_error());
    wf_on_error(NULL, NULL);
}

TEST(operands_of_any_shape_give_a_value_or_one_error) {
    wf_array odd[] = {wf_none(),
                      wf_int(2),
                      stored(WF_SHAPE()),
                      stored(WF_SHAPE(0)),
                      stored(WF_SHAPE(0, 4)),
                      stored(WF_SHAPE(3, 0)),
                      stored(WF_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1))};
    wf_array x = stored(WF_SHAPE(3, 4)), v = stored(WF_SHAPE(4));
    for (size_t number = 0; number < COUNT_OF(texts); number++) {
        for (size_t i = 0; i < 2 * COUNT_OF(odd); i++) {
            wf_array result = call(number, i % 2 ? x : odd[i / 2], i % 2 ? odd[i / 2] : v);
            assert_true(wf_failed(result) || wf_rank(result) >= 0);
            assert_ok(wf_take_error());
        }
    }
    int errors = 0;
    wf_on_error(count_error, &errors);
    assert_int_equal(wf_check(wf_nanvar(x, WF_AXES(2), 0)), WF_ERROR_AXIS);
    wf_on_error(NULL, NULL);
    assert_int_equal(errors, 1);
}

TEST(a_write_reaches_the_input_only_through_a_view) {
    wf_array x = stored(WF_SHAPE(3, 4)), copy = wf_resize(x, WF_SHAPE(3, 4));
    float corner = 0;
    assert_ok(wf_set_slice(wf_rot90(x, 1, 0, 1), 50, "-1, 0"));
    assert_ok(wf_set(copy, 60));
    assert_ok(wf_item(wf_slice(x, "0, 0"), &corner));
    assert_true(corner == 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_can_fail),
        cmocka_unit_test(an_error_array_passes_through_as_it_is),
        cmocka_unit_test(operands_of_any_shape_give_a_value_or_one_error),
        cmocka_unit_test(a_write_reaches_the_input_only_through_a_view),
    };
    wf_scope scope = wf_scope_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wf_scope_end(scope);
    return failures;
}
