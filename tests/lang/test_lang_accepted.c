// The kernels of accepted.wk pass the checks, compute the right thing, and compile as CUDA C.
#include "harness.h"
#include "nvrtc_check.h"

enum {
    ROWS = 19,
    COLUMNS = 37,
    COUNT = ROWS * COLUMNS,
};

extern const char wk_accepted[];

static float x[COUNT];

static float doubled(int i) {
    return 2 * x[i];
}

static float reversed(int i) {
    return x[COUNT - 1 - i];
}

static float transposed(int i) {
    return x[i % ROWS * COLUMNS + i / ROWS];
}

static float running_sum(int i) {
    float sum = 0;
    for (int j = i - i % COLUMNS; j <= i; j++) sum += x[j];
    return sum;
}

static float row_sum(int row) {
    return running_sum(row * COLUMNS + COLUMNS - 1);
}

static float bin_count(int bin) {
    float count = 0;
    for (int i = 0; i < COUNT; i++) count += x[i] == (float)bin;
    return count;
}

static float neighbour_sum(int i) {
    return (i ? x[i - 1] : 0) + (i + 1 < COUNT ? x[i + 1] : 0);
}

static float gram(int i) {
    float sum = 0;
    for (int k = 0; k < COLUMNS; k++) sum += x[i / ROWS * COLUMNS + k] * x[i % ROWS * COLUMNS + k];
    return sum;
}

static const struct example {
    const char *entry;
    uint32_t block[3];
    uint32_t grid[3];
    int count;
    float (*expected)(int i);
} examples[] = {
    {"doubled", {64}, {11}, COUNT, doubled},
    {"doubled_in_strides", {4, 2, 2}, {2, 1, 2}, COUNT, doubled},
    {"doubled_after_early_return", {64}, {12}, COUNT, doubled},
    {"doubled_in_fours", {64}, {3}, COUNT, doubled},
    {"doubled_in_two_dimensions", {8, 4}, {2, 2}, COUNT, doubled},
    {"doubled_through_every_scope", {64}, {6}, COUNT, doubled},
    {"doubled_with_a_width_for_each_block", {64}, {3}, COUNT, doubled},
    {"doubled_with_the_chunk_in_the_loop", {32}, {1}, COUNT, doubled},
    {"reversed_by_hand", {64}, {11}, COUNT, reversed},
    {"reversed_by_the_map", {64}, {11}, COUNT, reversed},
    {"transposed_by_the_map", {64}, {11}, COUNT, transposed},
    {"transposed_through_a_tile", {8, 8}, {3, 5}, COUNT, transposed},
    {"row_sums_by_warps", {64}, {10}, ROWS, row_sum},
    {"row_sums_by_a_tree", {64}, {ROWS}, ROWS, row_sum},
    {"row_sums_by_a_helper", {64}, {ROWS + 1}, ROWS, row_sum},
    {"row_sums_by_atomics", {64}, {11}, ROWS, row_sum},
    {"row_sums_until_all_are_done", {32}, {2}, ROWS, row_sum},
    {"histogram", {64}, {3}, 16, bin_count},
    {"running_sums_in_two_buffers", {64}, {ROWS}, COUNT, running_sum},
    {"running_sums_by_shuffles", {32}, {5}, COUNT, running_sum},
    {"neighbour_sums_with_a_halo", {64}, {11}, COUNT, neighbour_sum},
    {"doubled_after_chunking_anew", {64}, {11}, COUNT, doubled},
    {"gram_by_tiles", {8, 8}, {3, 3}, ROWS *ROWS, gram},
    {"doubled_with_reserved_names", {64}, {11}, COUNT, doubled},
};

static struct job job_of(const struct example *example, float *out) {
    struct job job = {
        .source = wk_accepted,
        .entry = example->entry,
        .operands = {{x, sizeof x, .shape = {2, {ROWS, COLUMNS}}},
                     {.data = out, .bytes = (size_t)example->count * sizeof *out}},
    };
    memcpy(job.block, example->block, sizeof job.block);
    memcpy(job.grid, example->grid, sizeof job.grid);
    return job;
}

static void check_results(bool trusted) {
    uint64_t seed = 7;
    for (int i = 0; i < COUNT; i++) x[i] = (float)random_below(&seed, 16);
    for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++) {
        float out[COUNT] = {0};
        struct job job = job_of(each, out);
        job.trusted = trusted;
        assert_ok(run(devices[FULL_DEVICE], &job));
        for (int i = 0; i < each->count; i++)
            if (out[i] != each->expected(i))
                fail_msg("%s: out[%d] is %g, not %g", each->entry, i, out[i], each->expected(i));
    }
}

TEST(each_gives_its_result) {
    check_results(false);
}

TEST(each_gives_its_result_without_run_time_checks) {
    check_results(true);
}

TEST(each_compiles_as_cuda) {
    if (!has_nvrtc()) skip();
    struct text sources = {0};
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct job job = job_of(&examples[i], NULL);
        struct lang_request request = job_request(&job);
        assert_ok(append_as_cuda(&sources, &request));
    }
    assert_ok(compile_with_nvrtc(&sources));
}

TEST(running_out_of_memory_is_an_error_and_leaks_nothing) {
    struct lang_request request = {.source = wk_accepted,
                                   .entry = "row_sums_by_a_helper",
                                   .block = {64},
                                   .imports =
                                       &(struct lang_import){"f", "int g() { return 1; }", "g"},
                                   .import_count = 1};
    for (long count = 0;; count++) {
        struct lang_module *module = NULL;
        struct lang_output output = {0};
        mem_fail_after(count);
        wf_status status = lang_compile(&request, &module);
        if (status == WF_OK) status = lang_print(module, &(struct lang_target){0}, &output);
        bool has_failed = mem_fail_after(-1) < 0;
        lang_output_free(&output);
        lang_module_free(module);
        assert_int_equal(status, has_failed ? WF_ERROR_MEMORY : WF_OK);
        if (!has_failed) break;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_out_of_memory_is_an_error_and_leaks_nothing),
        cmocka_unit_test(each_gives_its_result),
        cmocka_unit_test(each_gives_its_result_without_run_time_checks),
        cmocka_unit_test(each_compiles_as_cuda),
    };
    return cmocka_run_group_tests(tests, open_devices, close_devices);
}
