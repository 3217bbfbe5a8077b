// Slices, subscripts and assignment. The expected values are NumPy 2's.
#include "support/arrays.h"

// Checks the status, and that the next host call repeats it once.
#define assert_refused(call, code, part)     \
    do {                                     \
        assert_fails(call, code, part);      \
        assert_fails(wf_sync(), code, part); \
        assert_ok(wf_sync());                \
    } while (0)

TEST(slice_strings_follow_python) {
    wf_array x = counting(WF_SHAPE(6));
    assert_array(wf_slice(x, "1:-1:2"), "[1 3]");
    assert_array(wf_slice(x, " ::-2 , "), "[5 3 1]");
    assert_array(wf_slice(x, "%d:%d:-1", 99, -99), "[5 4 3 2 1 0]");
    assert_array(wf_slice(x, "-99999999999999999999::99999999999999999999"), "[0]");
    assert_array(wf_slice(x, "-2"), "4");
    assert_shape(wf_slice(x, "4:2"), "(0,)");
    assert_shape(wf_slice(x, "None, ..., newaxis"), "(1, 6, 1)");
    assert_shape(wf_slice(wf_slice(x, ":0"), "::-1"), "(0,)");
}

TEST(bad_subscripts_are_named) {
    wf_array x = counting(WF_SHAPE(2, 3));
    assert_error(wf_slice(x, "0, 3"), WF_ERROR_INDEX, "index 3 is out of range for axis 1");
    assert_error(wf_slice(x, "0, 0, 0"), WF_ERROR_INDEX, "3 indices are too many for shape (2, 3)");
    assert_error(wf_slice(x, "..., ..."), WF_ERROR_INDEX, "ellipsis");
    assert_error(wf_slice(x, "::0"), WF_ERROR_VALUE, "step is 0");
    assert_error(wf_slice(x, "1;2"), WF_ERROR_VALUE, "column 2");
    assert_error(wf_slice(x, "1,,2"), WF_ERROR_VALUE, "column 3");
    assert_error(wf_slice(x, "1:2:3:4"), WF_ERROR_VALUE, "column 6");
    assert_error(wf_slice(x, "%5000d", 1), WF_ERROR_LIMIT, "longer than");
    assert_error(wf_index(x, WF_SUBSCRIPTS(wf_by(FLOATS(0)))), WF_ERROR_INDEX, "float32");
    assert_error(wf_index(x, WF_SUBSCRIPTS(wf_by(BOOLS(1, 0, 1)))), WF_ERROR_INDEX, "mask");
    assert_error(wf_index(x, WF_SUBSCRIPTS(wf_by(INTS(0, 1)), wf_by(INTS(0, 1, 2)))),
                 WF_ERROR_INDEX, "do not broadcast");
}

TEST(arrays_place_their_axes_as_in_numpy) {
    wf_array x = counting(WF_SHAPE(2, 3, 4));
    wf_subscript five = wf_by(INTS(0, 1, 0, 1, -1));
    assert_shape(wf_index(x, WF_SUBSCRIPTS(WF_COLON, five, five)), "(2, 5)");
    assert_shape(wf_index(x, WF_SUBSCRIPTS(WF_COLON, wf_at(0), five)), "(2, 5)");
    assert_shape(wf_index(x, WF_SUBSCRIPTS(WF_COLON, five, WF_NEW_AXIS, five)), "(5, 2, 1)");
    assert_shape(wf_index(x, WF_SUBSCRIPTS(WF_COLON, five, WF_ELLIPSIS, five)), "(5, 2)");
    assert_array(wf_index(x, WF_SUBSCRIPTS(wf_at(1), WF_COLON, wf_by(INTS(3, -4)))),
                 "[[15 19 23] [12 16 20]]");
    assert_shape(wf_index(x, WF_SUBSCRIPTS(wf_by(wf_bool(false)))), "(0, 2, 3, 4)");
}

TEST(masks_read_through_views) {
    wf_array x = wf_slice(wf_transpose(counting(WF_SHAPE(3, 4))), "::-1");
    assert_array(wf_index(x, WF_SUBSCRIPTS(wf_by(wf_greater(x, 6)))), "[7 11 10 9 8]");
    assert_shape(wf_index(x, WF_SUBSCRIPTS(wf_by(wf_less(x, 0)))), "(0,)");
}

TEST(an_index_on_the_device_is_checked) {
    wf_array x = INTS(5, 6, 7);
    assert_fails(wf_print(wf_take(x, wf_add(INTS(0, 2), 1), 0)), WF_ERROR_INDEX,
                 "take: index 3 is out of range for an axis of size 3");
    assert_fails(wf_print(wf_take(x, VECTOR_OF(uint64_t, WF_UINT64, UINT64_MAX), 0)),
                 WF_ERROR_INDEX, "");
    assert_array(wf_take(x, INTS(0, -3), 0), "[5 5]");
    assert_error(wf_take(wf_slice(x, ":0"), INTS(0), 0), WF_ERROR_INDEX, "size 0");
}

TEST(assignment_never_changes_another_handle) {
    wf_array x = counting(WF_SHAPE(5));
    wf_array copy = wf_copy(x), view = wf_slice(x, ":2"), pending = wf_add(x, 10);
    wf_set_slice(x, wf_slice(x, ":-1"), "1:");
    wf_set_slice(x, 9.7, "0");
    assert_array(x, "[9 0 1 2 3]");
    assert_array(copy, "[0 1 2 3 4]");
    assert_array(view, "[0 1]");
    assert_array(pending, "[10 11 12 13 14]");

    wf_array square = counting(WF_SHAPE(100, 100));
    wf_set(square, wf_add(square, wf_transpose(square)));
    assert_array(wf_all(wf_equal(square, wf_transpose(square)), WF_ALL), "True");
    wf_set(copy, 2);
    assert_array(copy, "[2 2 2 2 2]");
}

TEST(a_selection_waits_only_when_its_count_is_needed) {
    wf_array x = counting(WF_SHAPE(2, 3));
    wf_subscripts odd = WF_SUBSCRIPTS(wf_by(wf_equal(wf_remainder(x, 2), 1)));
    wf_stats_reset(NULL);
    wf_array picked = wf_index(x, odd), kept = wf_copy(picked);
    assert_ok(wf_in_place(picked, wf_mul, wf_sum(picked, WF_ALL)));
    assert_ok(wf_set_index(x, wf_negative(picked), odd));
    assert_ok(wf_check(kept));
    assert_true(wf_rank(kept) == 1 && wf_dtype_of(kept) == wf_dtype_of(x) && wf_is_uncounted(kept));
    assert_ok(wf_eval(x));
    assert_int_equal(wf_stats(NULL, WF_STAT_BYTES_DOWNLOADED), 0);
    assert_array(wf_flatten(x), "[0 -9 2 -27 4 -45]");
    assert_int_equal(wf_size(kept), 3);
    assert_false(wf_is_uncounted(kept));
    assert_ok(wf_set_slice(x, picked, "0"));
    assert_array(wf_concat(WF_LIST(kept, wf_slice(x, "0")), 0), "[1 3 5 9 27 45]");

    wf_array spoilt = wf_index(kept, WF_SUBSCRIPTS(wf_by(wf_greater(wf_take(kept, kept, 0), 0))));
    assert_int_equal(wf_size(spoilt), -1);
    assert_fails(wf_take_error(), WF_ERROR_INDEX, "out of");
}

TEST(assignment_by_arrays_and_masks) {
    wf_array x = counting(WF_SHAPE(3, 2));
    wf_set_index(x, wf_reshape(INTS(10, 11, 20, 21, 30, 31), WF_SHAPE(3, 2)),
                 WF_SUBSCRIPTS(wf_by(INTS(2, 0, -1))));
    assert_array(x, "[[20 21] [2 3] [30 31]]");
    wf_set_index(x, -1, WF_SUBSCRIPTS(wf_by(BOOLS(1, 0, 1)), wf_at(1)));
    assert_array(x, "[[20 -1] [2 3] [30 -1]]");
    wf_set_index(x, INTS(7, 8), WF_SUBSCRIPTS(wf_by(wf_less(x, 0))));
    assert_array(x, "[[20 7] [2 3] [30 8]]");
    wf_set_index(x, INTS(4), WF_SUBSCRIPTS(wf_range(1, WF_OMITTED, 1), wf_by(INTS(0))));
    assert_array(x, "[[20 7] [4 3] [4 8]]");
}

TEST(a_failed_assignment_keeps_the_old_value) {
    wf_array x = INTS(1, 2, 3);
    assert_refused(wf_set_slice(x, INTS(1, 2), ":"), WF_ERROR_SHAPE, "(2,) does not broadcast");
    assert_refused(wf_set_slice(x, 1L << 40, "0"), WF_ERROR_OVERFLOW, "int32");
    assert_refused(wf_set(x, wf_slice(x, "7")), WF_ERROR_INDEX, "slice: index 7");
    assert_refused(wf_set_index(x, 0, WF_SUBSCRIPTS(wf_by(INTS(0, -4)))), WF_ERROR_INDEX, "size 3");
    wf_array number = wf_int(3);
    assert_refused(wf_set(number, x), WF_ERROR_HANDLE, "not the handle of an array");
    assert_array(x, "[1 2 3]");
}

TEST(a_write_to_a_view_reaches_what_it_came_from) {
    wf_array x = wf_zeros(WF_INT32, WF_SHAPE(2, 3)), before = wf_copy(x), parts[3];
    wf_scope scope = wf_scope_begin();
    wf_set_slice(wf_slice(wf_transpose(x), "0"), 1, "1");
    wf_scope_end(scope);
    assert_array(x, "[[0 0 0] [1 0 0]]");

    wf_array flat = wf_retain(wf_flatten(x)), tail = wf_flip(wf_slice(flat, "4:"), WF_ALL);
    assert_ok(wf_eval(flat, tail));
    wf_set_slice(tail, INTS(2, 3), ":");
    assert_array(tail, "[2 3]");
    assert_array(flat, "[0 0 0 1 3 2]");
    assert_array(x, "[[0 0 0] [1 3 2]]");
    wf_release(flat);

    wf_unstack(x, 1, parts, 3);
    wf_set(parts[0], 4);
    wf_set_index(parts[2], 5, WF_SUBSCRIPTS(wf_by(INTS(0))));
    wf_set_slice(wf_as_strided(x, &(wf_region){{1, {2}}, {3}, 1}), 6, "0");
    assert_array(x, "[[4 6 5] [4 3 2]]");
    assert_array(before, "[[0 0 0] [0 0 0]]");
}

static wf_array random_view(wf_array x, uint64_t *seed) {
    if (wf_rank(x) == 0) return wf_expand_dims(x, 0);
    int axis = (int)random_below(seed, wf_rank(x));
    switch (random_below(seed, 8)) {
    case 0: return wf_flip(x, WF_AXES(axis));
    case 1: return wf_transpose(x);
    case 2: return wf_moveaxis(x, WF_AXES(axis), WF_AXES(-1));
    case 3: return wf_swapaxes(x, axis, 0);
    case 4: return wf_slice(x, "..., ::-2");
    case 5: return wf_slice(x, "%d", (int)random_below(seed, wf_dim(x, 0)));
    case 6: return wf_squeeze(x, WF_ALL);
    default: return wf_reshape(x, WF_SHAPE(-1, 1, wf_dim(x, -1)));
    }
}

// Each element starts as its own position, so a view's values say where its write must land.
TEST(writes_land_where_random_views_look) {
    uint64_t seed = 5;
    int landed = 0;
    for (int round = 0; round < 60; round++) {
        wf_array backwards = wf_sub(23, counting(WF_SHAPE(2, 3, 4)));
        wf_array x = wf_copy(wf_flip(backwards, WF_ALL)), view = x;
        for (int step = 0; step < 4; step++) view = random_view(view, &seed);
        int32_t seen[24], expected[24], found[24];
        assert_ok(wf_read(view, seen, sizeof seen));
        for (int i = 0; i < 24; i++) expected[i] = i;
        if (wf_in_place(view, wf_add, 100) == WF_OK) {
            for (int i = 0; i < wf_size(view); i++) expected[seen[i]] += 100;
            landed++;
        } else {
            assert_fails(wf_take_error(), WF_ERROR_VALUE, "read-only");
        }
        assert_ok(wf_read(x, found, sizeof found));
        assert_memory_equal(found, expected, sizeof found);
    }
    assert_true(landed > 45);
}

TEST(a_write_reaches_past_handles_that_have_ended) {
    wf_array base = counting(WF_SHAPE(8)), odd = wf_slice(base, "1::2");
    wf_array middle = wf_reshape(odd, WF_SHAPE(2, 2)), column = wf_slice(middle, ":, 1");
    wf_release(base);
    wf_release(middle);
    wf_set_slice(column, -1, "0");
    assert_array(odd, "[1 -1 5 7]");

    wf_array copied = wf_copy(counting(WF_SHAPE(2, 2))), turned = wf_transpose(copied);
    wf_array flat = wf_flatten(turned);
    wf_release(copied);
    wf_release(turned);
    wf_set_slice(wf_slice(flat, "1:"), 9, "0");
    assert_array(flat, "[0 9 1 3]");
}

TEST(a_write_that_cannot_reach_the_base_is_refused) {
    wf_array x = counting(WF_SHAPE(2, 2)), pair[2];
    wf_broadcast_arrays(WF_LIST(wf_slice(x, "0"), x), pair);
    wf_array views[] = {wf_flatten(wf_transpose(x)),
                        wf_slice(wf_broadcast_to(x, WF_SHAPE(3, 2, 2)), "1"),
                        wf_sliding_window_view(x, WF_SHAPE(2), WF_AXES(0)), pair[0],
                        wf_as_strided(x, &(wf_region){{2, {2, 2}}, {1, 1}, 0})};
    for (size_t i = 0; i < sizeof views / sizeof *views; i++) {
        assert_refused(wf_set_slice(views[i], 9, "0"), WF_ERROR_VALUE, "read-only");
        assert_refused(wf_in_place(views[i], wf_add, 1), WF_ERROR_VALUE, "read-only");
        assert_ok(wf_set_slice(wf_copy(views[i]), 9, "0"));
    }
    wf_set_slice(pair[1], 7, "0, 0");
    assert_array(x, "[[7 1] [2 3]]");
}

TEST(set_gives_a_variable_another_array) {
    wf_array x = counting(WF_SHAPE(4)), head = wf_slice(x, ":2"), tail = wf_slice(x, "2:");
    wf_set(head, FLOATS(1, 2, 3));
    wf_set_slice(head, 9, "0");
    assert_array(x, "[0 1 2 3]");
    wf_set(x, INTS(5));
    wf_set_slice(tail, 9, "0");
    assert_array(x, "[5]");
    assert_array(tail, "[9 3]");
}

TEST(in_place_operations_keep_the_dtype_and_shape) {
    wf_array x = wf_astype(counting(WF_SHAPE(2, 2)), WF_INT8), row = wf_slice(x, "1");
    wf_in_place(x, wf_mul, 2);
    wf_in_place(row, wf_add, INTS(256, 1));
    assert_int_equal(wf_dtype_of(x), WF_INT8);
    assert_array(x, "[[0 2] [4 7]]");
    assert_refused(wf_in_place(x, wf_div, 2), WF_ERROR_DTYPE, "to int8");
    assert_refused(wf_in_place(row, wf_add, x), WF_ERROR_SHAPE, "cannot replace");
    assert_refused(wf_in_place(row, wf_add, INTS(1, 2, 3)), WF_ERROR_SHAPE, "add: ");
    wf_in_place(x, wf_matmul, x);
    assert_array(x, "[[8 14] [28 57]]");
}

TEST(indices_from_the_host_are_checked_at_the_call) {
    wf_array x = counting(WF_SHAPE(2, 3));
    assert_error(wf_take(x, INTS(0, 3), 1), WF_ERROR_INDEX,
                 "take: index 3 is out of bounds for axis 1 with size 3");
    assert_error(wf_index(x, WF_SUBSCRIPTS(wf_by(INTS(1, -3)))), WF_ERROR_INDEX,
                 "index -3 is out of bounds for axis 0 with size 2");
    assert_error(wf_take(x, wf_int(2), 0), WF_ERROR_INDEX, "index 2 ");
    assert_error(wf_take_along_axis(INTS(1), INTS(1), 0), WF_ERROR_INDEX, "index 1 ");
}

TEST(assignment_reuses_the_storage) {
    wf_array x = counting(WF_SHAPE(1000, 250));
    wf_stats_reset(NULL);
    uint64_t before = wf_stats(NULL, WF_STAT_BYTES_IN_USE);
    wf_set_slice(x, -1, "3");
    wf_set_index(x, -2, WF_SUBSCRIPTS(wf_by(INTS(5, 6))));
    wf_set_slice(x, -3, "4");
    assert_array(wf_slice(x, "2:8, 0"), "[500 -1 -3 -2 -2 1750]");
    assert_true(wf_stats(NULL, WF_STAT_PEAK_BYTES) < before + 500000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCOPED_TEST(slice_strings_follow_python),
        SCOPED_TEST(bad_subscripts_are_named),
        SCOPED_TEST(arrays_place_their_axes_as_in_numpy),
        SCOPED_TEST(masks_read_through_views),
        SCOPED_TEST(a_selection_waits_only_when_its_count_is_needed),
        SCOPED_TEST(an_index_on_the_device_is_checked),
        SCOPED_TEST(assignment_never_changes_another_handle),
        SCOPED_TEST(assignment_by_arrays_and_masks),
        SCOPED_TEST(a_failed_assignment_keeps_the_old_value),
        SCOPED_TEST(a_write_to_a_view_reaches_what_it_came_from),
        SCOPED_TEST(writes_land_where_random_views_look),
        SCOPED_TEST(a_write_reaches_past_handles_that_have_ended),
        SCOPED_TEST(a_write_that_cannot_reach_the_base_is_refused),
        SCOPED_TEST(set_gives_a_variable_another_array),
        SCOPED_TEST(in_place_operations_keep_the_dtype_and_shape),
        SCOPED_TEST(indices_from_the_host_are_checked_at_the_call),
        SCOPED_TEST(assignment_reuses_the_storage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
