#include "base/map.h"
#include "base/memory.h"
#include "base/shape.h"
#include "base/text.h"
#include "support/test.h"

TEST(map_finds_every_key_after_growing) {
    static int values[1000];
    struct map map = {0};
    for (int i = 0; i < 1000; i++) assert_ok(map_put(&map, &i, sizeof i, &values[i]));
    for (int i = 0; i < 1000; i++) assert_ptr_equal(map_get(&map, &i, sizeof i), &values[i]);
    assert_null(map_get(&map, "absent", 6));
    map_clear(&map, NULL);
}

TEST(text_holds_long_pieces_and_reports_failure_once_asked) {
    struct text text = {0};
    text_format(&text, "%1000d", 7);
    assert_int_equal(text.length, 1000);
    assert_string_equal(text_string(&text) + 998, " 7");
    mem_fail_after(0);
    text_format(&text, "%9000d", 7);
    text_append(&text, "more");
    assert_int_equal(text_status(&text), WF_ERROR_MEMORY);
    text_free(&text);
}

TEST(shape_past_63_bits_is_refused) {
    assert_int_equal(shape_check(&(wf_shape){3, {1LL << 32, 0, 1LL << 31}}), WF_ERROR_SHAPE);
    assert_ok(shape_check(&(wf_shape){2, {1LL << 32, 1LL << 30}}));
}

TEST(reshape_is_a_view_only_where_strides_allow) {
    struct layout transposed = {{2, {6, 4}}, {1, 6}, 0};
    assert_false(layout_reshape(&transposed, &(wf_shape){1, {24}}));
    assert_true(layout_reshape(&transposed, &(wf_shape){3, {2, 3, 4}}));
    assert_memory_equal(transposed.strides, ((int64_t[]){3, 1, 6}), 3 * sizeof(int64_t));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_finds_every_key_after_growing),
        cmocka_unit_test(text_holds_long_pieces_and_reports_failure_once_asked),
        cmocka_unit_test(shape_past_63_bits_is_refused),
        cmocka_unit_test(reshape_is_a_view_only_where_strides_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
