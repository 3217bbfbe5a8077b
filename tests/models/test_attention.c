#include "reference.h"

enum mask_kind {
    NO_MASK,
    BOOL_MASK,
    ADDED_MASK
};

struct problem {
    wf_dtype dtype;
    int64_t batches, heads, key_heads, queries, keys, width, value_width;
    bool causal;
    enum mask_kind mask;
};

struct operands {
    struct sample query, key, value, mask;
};

static void solve_row(const struct problem *p, const struct operands *operands, int64_t row,
                      number *result) {
    int64_t place = row % p->queries;
    int64_t first_key = row / p->queries / (p->heads / p->key_heads) * p->keys;
    number total = 0;
    for (int64_t j = 0; j < p->keys - (p->causal ? p->queries - 1 - place : 0); j++) {
        number score = 0;
        for (int64_t i = 0; i < p->width; i++)
            score += operands->query.values[row * p->width + i] *
                     operands->key.values[(first_key + j) * p->width + i];
        number entry = operands->mask.values[place * p->keys + j];
        if (p->mask == BOOL_MASK && (entry < 0 || place == 1)) continue;
        number weight = expl(score / sqrtl(p->width) + (p->mask == ADDED_MASK ? entry : 0));
        total += weight;
        for (int64_t i = 0; i < p->value_width; i++)
            result[i] += weight * operands->value.values[(first_key + j) * p->value_width + i];
    }
    for (int64_t i = 0; total > 0 && i < p->value_width; i++) result[i] /= total;
}

// The same values, stored with the last two axes swapped and an offset.
static wf_array strided(wf_array x) {
    wf_array padded =
        wf_pad(wf_matrix_transpose(x), WF_SHAPE(1), WF_SHAPE(0), WF_PAD_CONSTANT, NAN);
    return wf_matrix_transpose(wf_slice(padded, "1:, 1:, 1:, 1:"));
}

// Takes the tokens through a cache: all but four at once, then one at a time.
static wf_array attend_in_steps(const struct problem *p, const struct operands *operands) {
    wf_array cache =
        wf_full(NAN, p->dtype, WF_SHAPE(2, p->batches, p->key_heads, p->keys + 3, p->width));
    wf_array results[5];
    for (int step = 0; step < 5; step++) {
        long long end = p->keys - 4 + step;
        long long first = step ? end - 1 : 0;
        results[step] =
            wf_cached_attention(wf_slice(operands->query.array, "..., %lld:%lld, :", first, end),
                                wf_slice(operands->key.array, "..., %lld:%lld, :", first, end),
                                wf_slice(operands->value.array, "..., %lld:%lld, :", first, end),
                                cache, first, &(wf_attention_options){.causal = true});
        wf_stats_reset(NULL);
        assert_ok(wf_eval(results[step]));
        if (step > 0 && p->keys <= 1024) assert_int_equal(wf_stats(NULL, WF_STAT_LAUNCHES), 1);
    }
    return wf_concat(wf_list_of(results, 5), 2);
}

static void check(struct problem p, bool uses_cache) {
    wf_scope scope = wf_scope_begin();
    uint64_t seed = 1;
    struct operands operands = {
        sample_new(&seed, p.dtype, WF_SHAPE(p.batches, p.heads, p.queries, p.width)),
        sample_new(&seed, p.dtype, WF_SHAPE(p.batches, p.key_heads, p.keys, p.width)),
        sample_new(&seed, p.dtype, WF_SHAPE(p.batches, p.key_heads, p.keys, p.value_width)),
        sample_new(&seed, p.dtype, WF_SHAPE(p.queries, p.keys))};
    int64_t rows = p.batches * p.heads * p.queries;
    number *wanted = numbers_new((size_t)(rows * p.value_width));
    for (int64_t row = 0; row < rows; row++)
        solve_row(&p, &operands, row, &wanted[row * p.value_width]);

    wf_attention_options options = {.causal = p.causal};
    if (p.mask == ADDED_MASK) options.mask = operands.mask.array;
    if (p.mask == BOOL_MASK) {
        options.mask = wf_greater_equal(operands.mask.array, 0);
        assert_ok(wf_set_slice(options.mask, false, "1"));
    }
    wf_array result = uses_cache ? attend_in_steps(&p, &operands)
                                 : wf_attention(operands.query.array, strided(operands.key.array),
                                                operands.value.array, &options);
    assert_near(result, wanted, (size_t)(rows * p.value_width));
    free(wanted);
    free(operands.query.values);
    free(operands.key.values);
    free(operands.value.values);
    free(operands.mask.values);
    wf_scope_end(scope);
}

TEST(few_queries_match_the_formula) {
    check((struct problem){WF_FLOAT32, 2, 4, 2, 3, 150, 20, 9, true, BOOL_MASK}, false);
    check((struct problem){WF_FLOAT16, 1, 2, 1, 1, 77, 64, 64, false, ADDED_MASK}, false);
}

TEST(many_queries_match_the_formula) {
    check((struct problem){WF_FLOAT32, 2, 4, 2, 70, 131, 40, 150, true, BOOL_MASK}, false);
    check((struct problem){WF_BFLOAT16, 1, 2, 2, 60, 45, 16, 16, true, ADDED_MASK}, false);
}

TEST(long_rows_of_keys_are_split_and_merged) {
    check((struct problem){WF_FLOAT32, 1, 1, 1, 2, 5000, 8, 8, true, BOOL_MASK}, false);
    check((struct problem){WF_FLOAT32, 1, 1, 1, 12, 70000, 8, 8, true, NO_MASK}, false);
}

TEST(float64_keeps_its_digits) {
    if (!wf_device_limit(NULL, WF_LIMIT_FLOAT64)) skip();
    check((struct problem){WF_FLOAT64, 1, 1, 1, 33, 40, 5, 5, false, NO_MASK}, false);
}

TEST(a_cache_gives_the_same_as_the_whole_sequence) {
    check((struct problem){WF_FLOAT32, 2, 4, 2, 21, 21, 12, 12, true, NO_MASK}, true);
}

TEST(the_scores_are_never_stored) {
    wf_array x = wf_random_normal(wf_key_of(1, 0), WF_FLOAT32, WF_SHAPE(1024, 8));
    assert_ok(wf_eval(x));
    wf_stats_reset(NULL);
    uint64_t before = wf_stats(NULL, WF_STAT_BYTES_IN_USE);
    assert_ok(wf_eval(wf_attention(x, x, x, NULL)));
    assert_true(wf_stats(NULL, WF_STAT_PEAK_BYTES) - before <= 2 * sizeof(float[1024][8]));
}

TEST(nan_in_a_query_spoils_its_row_alone) {
    const int64_t counts[] = {2, 70};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        wf_array x = wf_ones(WF_FLOAT32, WF_SHAPE(counts[i], 8));
        wf_array query = wf_copy(x);
        assert_ok(wf_set_slice(query, NAN, "1, 3"));
        wf_array spoilt = wf_isnan(wf_attention(query, x, x, NULL));
        assert_near(wf_astype(wf_sum(spoilt, WF_ALL), WF_FLOAT32), (number[]){8}, 1);
    }
}

TEST(no_keys_give_zeros) {
    wf_array none = wf_zeros(WF_FLOAT32, WF_SHAPE(0, 2));
    assert_near(wf_attention(wf_ones(WF_FLOAT32, WF_SHAPE(1, 2)), none, none, NULL),
                (number[]){0, 0}, 2);
}

TEST(bad_operands_are_refused_and_leave_the_cache) {
    wf_array x = wf_ones(WF_FLOAT32, WF_SHAPE(4, 1, 2));
    wf_array three_heads = wf_slice(x, ":3");
    wf_attention_options counted = {.mask = wf_ones(WF_INT32, WF_SHAPE(1))};
    wf_attention_options too_long = {.mask = wf_ones(WF_BOOL, WF_SHAPE(5))};
    assert_int_equal(wf_check(wf_attention(x, three_heads, three_heads, NULL)), WF_ERROR_SHAPE);
    assert_int_equal(wf_check(wf_attention(x, wf_slice(x, "..., 1:"), x, NULL)), WF_ERROR_SHAPE);
    assert_int_equal(wf_check(wf_attention(wf_flatten(x), x, x, NULL)), WF_ERROR_SHAPE);
    assert_int_equal(wf_check(wf_attention(x, x, x, &counted)), WF_ERROR_DTYPE);

    wf_array cache = wf_zeros(WF_FLOAT32, WF_SHAPE(2, 4, 3, 2));
    assert_int_equal(wf_check(wf_cached_attention(x, x, x, cache, 3, NULL)), WF_ERROR_INDEX);
    assert_int_equal(wf_check(wf_cached_attention(x, x, x, cache, -1, NULL)), WF_ERROR_INDEX);
    assert_int_equal(wf_check(wf_cached_attention(x, x, x, x, 0, NULL)), WF_ERROR_SHAPE);
    assert_int_equal(wf_check(wf_cached_attention(x, x, x, cache, 0, &too_long)), WF_ERROR_SHAPE);
    assert_near(wf_sum(cache, WF_ALL), (number[]){0}, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_queries_match_the_formula),
        cmocka_unit_test(many_queries_match_the_formula),
        cmocka_unit_test(long_rows_of_keys_are_split_and_merged),
        cmocka_unit_test(float64_keeps_its_digits),
        cmocka_unit_test(a_cache_gives_the_same_as_the_whole_sequence),
        cmocka_unit_test(the_scores_are_never_stored),
        cmocka_unit_test(nan_in_a_query_spoils_its_row_alone),
        cmocka_unit_test(no_keys_give_zeros),
        cmocka_unit_test(bad_operands_are_refused_and_leave_the_cache),
    };
    wf_scope scope = wf_scope_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wf_scope_end(scope);
    return failures;
}
