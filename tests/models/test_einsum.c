#include "reference.h"

// `spelled` is the same equation in the letters a to e alone, with every axis named.
struct einsum_case {
    const char *subscripts;
    const char *spelled[3];
    wf_shape shapes[2];
};

static const struct einsum_case cases[] = {
    {"ij->ji", {"ab", NULL, "ba"}, {{2, {2, 3}}}},
    {"ii", {"aa", NULL, ""}, {{2, {4, 4}}}},
    {"bAa", {"cab", NULL, "abc"}, {{3, {2, 3, 4}}}},
    {"i...i->...i", {"abca", NULL, "bca"}, {{4, {3, 2, 4, 3}}}},
    {"i,i", {"a", "a", ""}, {{1, {7}}, {1, {7}}}},
    {"i, j -> ji", {"a", "b", "ba"}, {{1, {3}}, {1, {4}}}},
    {",ij", {"", "ab", "ab"}, {{0, {0}}, {2, {2, 3}}}},
    {"ij,jk", {"ab", "bc", "ac"}, {{2, {3, 5}}, {2, {5, 4}}}},
    {"...ij,...kj->k...i", {"abcd", "bed", "eabc"}, {{4, {2, 1, 3, 4}}, {3, {5, 2, 4}}}},
    {"iijk,kjl->i", {"aabc", "cbd", "a"}, {{4, {3, 3, 2, 4}}, {3, {4, 2, 5}}}},
    {"ij,jk->ik", {"ab", "bc", "ac"}, {{2, {3, 1}}, {2, {5, 4}}}},
    {"ij,jk->ik", {"ab", "bc", "ac"}, {{2, {3, 0}}, {2, {0, 4}}}},
};

enum {
    LETTERS = 5
};

static int64_t position_of(const char *letters, const wf_shape *shape, const int64_t *indices) {
    int64_t position = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        position = position * shape->dims[axis] + indices[letters[axis] - 'a'] % shape->dims[axis];
    return position;
}

static void check_case(const struct einsum_case *test, uint64_t *seed) {
    size_t operand_count = test->spelled[1] ? 2 : 1;
    wf_shape sizes = {LETTERS, {1, 1, 1, 1, 1}};
    struct sample samples[2] = {0};
    wf_array operands[2];
    for (size_t i = 0; i < operand_count; i++) {
        samples[i] = sample_new(seed, WF_FLOAT32, test->shapes[i]);
        operands[i] = samples[i].array;
        for (int axis = 0; axis < test->shapes[i].rank; axis++)
            if (test->shapes[i].dims[axis] != 1)
                sizes.dims[test->spelled[i][axis] - 'a'] = test->shapes[i].dims[axis];
    }
    wf_shape shape = {(int)strlen(test->spelled[2]), {0}};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = sizes.dims[test->spelled[2][axis] - 'a'];

    number *wanted = numbers_new((size_t)shape_count(&shape));
    for (int64_t point = 0; point < shape_count(&sizes); point++) {
        int64_t indices[LETTERS];
        for (int64_t i = 0, rest = point; i < LETTERS; rest /= sizes.dims[i++])
            indices[i] = rest % sizes.dims[i];
        number product = 1;
        for (size_t i = 0; i < operand_count; i++)
            product *= samples[i].values[position_of(test->spelled[i], &test->shapes[i], indices)];
        wanted[position_of(test->spelled[2], &shape, indices)] += product;
    }
    wf_array result = wf_einsum(test->subscripts, wf_list_of(operands, operand_count));
    assert_near(result, wanted, (size_t)shape_count(&shape));
    wf_shape got_shape = wf_shape_of(result);
    assert_true(shape_equal(&got_shape, &shape));
    free(wanted);
    for (size_t i = 0; i < operand_count; i++) free(samples[i].values);
}

TEST(equations_match_a_loop_over_every_subscript) {
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(cases); i++) check_case(&cases[i], &seed);
}

TEST(sums_keep_the_dtype) {
    wf_array wrapped = wf_einsum("i->", WF_LIST(wf_full(100, WF_INT8, WF_SHAPE(3))));
    wf_array any = wf_einsum("i->", WF_LIST(wf_ones(WF_BOOL, WF_SHAPE(256))));
    int values[2];
    assert_ok(wf_item(wrapped, &values[0]));
    assert_ok(wf_item(any, &values[1]));
    assert_memory_equal(values, ((int[]){44, 1}), sizeof values);
    assert_int_equal(wf_dtype_of(any), WF_BOOL);
}

TEST(bad_subscripts_say_what_is_wrong) {
    static const char *const refusals[][2] = {
        {"ij", "not for 2 operands"},     {"ij,kl,mn", "not for 2 operands"},
        {"i1,jk", "expected a letter"},   {"......,jk", "single '...'"},
        {"i,jk", "do not fit"},           {"ijk,jk", "do not fit"},
        {"ij,jk", "'j' has sizes 3"},     {"ii,jk", "'i' has sizes 2"},
        {"ij,kl->ii", "repeated"},        {"ij,kl->z", "in no operand"},
        {"...,kl->k", "needs a '...'"},   {"ij,kl->i->j", "follows the output"},
        {"ij,kl-i", "expected a letter"}, {"abcdefghijklmnopq,a", "at most 16"},
    };
    wf_array x = wf_zeros(WF_FLOAT32, WF_SHAPE(2, 3));
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        assert_int_not_equal(wf_check(wf_einsum(refusals[i][0], WF_LIST(x, x))), WF_OK);
        if (!strstr(wf_last_error(), refusals[i][1])) fail_msg("%zu: %s", i, wf_last_error());
    }
    assert_int_equal(wf_check(wf_einsum("ab,ab", WF_LIST(x, x, x))), WF_ERROR_VALUE);
    assert_int_equal(wf_check(wf_einsum(NULL, WF_LIST(x))), WF_ERROR_VALUE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equations_match_a_loop_over_every_subscript),
        cmocka_unit_test(sums_keep_the_dtype),
        cmocka_unit_test(bad_subscripts_say_what_is_wrong),
    };
    wf_scope scope = wf_scope_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wf_scope_end(scope);
    return failures;
}
