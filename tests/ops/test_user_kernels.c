// Building and launching users' kernels and functions. tests/lang covers the language itself.
#include "support/arrays.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static wf_kernel *build(wf_source source, const char *definitions) {
    wf_kernel *kernel;
    assert_ok(wf_kernel_build(source, &(wf_kernel_options){.definitions = definitions}, &kernel));
    return kernel;
}

static const char scale_source[] =
    "kernel void scale(const T x[], T factor, T out[]) {\n"
    "    chunk mine = chunk_of(out, GRID, THREAD, map_linear(1));\n"
    "    if (has(mine, 0)) mine[0] = x[index_of(mine, 0)] * factor;\n"
    "}\n";

static wf_kernel *build_scale(void) {
    return build(wf_source_text(scale_source), " T = int, ");
}

TEST(a_launch_is_lazy_and_outlives_its_kernel) {
    wf_kernel *scale = build_scale();
    wf_array pending = wf_add(wf_transpose(counting(WF_SHAPE(2, 2))), 1);
    uint64_t before = wf_stats(NULL, WF_STAT_LAUNCHES);
    wf_array tens = wf_launch(scale, WF_COVER, pending, 10, wf_zeros_like(pending));
    wf_array twice = wf_launch(scale, WF_COVER, tens, 2, tens);
    wf_kernel_free(scale);
    assert_int_equal(wf_stats(NULL, WF_STAT_LAUNCHES), before);
    assert_array(wf_add(twice, 1), "[[21 61] [41 81]]");
    assert_array(tens, "[[10 30] [20 40]]");
}

TEST(unwritten_elements_keep_the_argument_s_values) {
    wf_kernel *scale = build_scale();
    wf_array x = INTS(1, 2, 3, 4), start = INTS(-1, -2, -3, -4);
    wf_geometry three_threads = wf_geometry_of(WF_SHAPE(1), WF_SHAPE(3), false);
    assert_array(wf_launch(scale, three_threads, x, 2, start), "[2 4 6 -4]");
    assert_array(wf_launch(scale, WF_BLOCKS(0), x, 2, start), "[-1 -2 -3 -4]");
    assert_shape(wf_launch(scale, WF_COVER, x, 2, wf_slice(start, ":0")), "(0,)");
    wf_kernel_free(scale);
}

TEST(a_default_grid_covers_more_blocks_than_one_axis_holds) {
    wf_device *device;
    assert_ok(wf_device_open("grid_blocks=16", &device));
    wf_device_use(device);
    wf_device_close(device);
    wf_kernel *scale = build_scale();
    wf_array x = counting(WF_SHAPE(10000));
    assert_array(wf_sum(wf_launch(scale, WF_COVER, x, 2, wf_zeros_like(x)), WF_ALL), "99990000");
    assert_error(wf_launch(scale, WF_BLOCKS(17), x, 2, x), WF_ERROR_LIMIT, "17 blocks along x");
    wf_kernel_free(scale);

    wf_kernel *by_axis =
        build(WF_KERNEL(kernel void last(atomic uint most[]) { atomic_max(most[0], global_id.x); }),
              NULL);
    assert_error(wf_launch(by_axis, WF_THREADS(10000), wf_zeros(WF_UINT32, WF_SHAPE(1))),
                 WF_ERROR_LIMIT, "40 blocks along x");
    wf_kernel_free(by_axis);
}

TEST(wrong_arguments_are_refused_at_the_call) {
    wf_kernel *scale = build_scale();
    wf_array x = INTS(1, 2);
    assert_error(wf_launch(scale, WF_COVER, x, x), WF_ERROR_VALUE, "scale: the kernel takes 3");
    assert_error(wf_launch(scale, WF_COVER, FLOATS(1), 2, x), WF_ERROR_DTYPE,
                 "x takes an array of");
    assert_error(wf_launch(scale, WF_COVER, x, 0.5, x), WF_ERROR_DTYPE, "factor takes int32");
    assert_error(wf_launch(scale, WF_COVER, x, 1L << 40, x), WF_ERROR_OVERFLOW, "factor: ");
    assert_error(wf_launch(scale, WF_COVER, x, x, x), WF_ERROR_VALUE, "factor takes a host number");
    assert_error(wf_launch(scale, WF_COVER, x, 2, 3), WF_ERROR_VALUE, "out takes an array");
    assert_error(wf_launch(scale, WF_BLOCKS(-1), x, 2, x), WF_ERROR_VALUE, "no size for a grid");
    assert_error(wf_launch(scale, wf_geometry_of(WF_SHAPE(), WF_SHAPE(1L << 32), false), x, 2, x),
                 WF_ERROR_LIMIT, "too large");
    assert_error(wf_launch(scale, WF_COVER, wf_slice(x, "5"), 2, x), WF_ERROR_INDEX, "slice: ");
    assert_error(wf_launch(NULL, WF_COVER, x), WF_ERROR_VALUE, "NULL");
    wf_kernel_free(scale);
}

TEST(a_fault_fails_the_result_and_nothing_else) {
    wf_kernel *scale = build_scale();
    wf_array x = INTS(1, 2);
    wf_array spoilt = wf_launch(scale, WF_COVER, x, 2, INTS(0, 0, 0));
    assert_fails(wf_print(spoilt), WF_ERROR_INDEX, ":3: in kernel 'scale'");
    assert_fails(wf_print(wf_add(spoilt, 1)), WF_ERROR_INDEX, "scale");
    assert_array(wf_launch(scale, WF_COVER, x, 2, x), "[2 4]");
    wf_kernel_free(scale);
}

TEST(several_results_come_in_the_order_of_the_parameters) {
    wf_kernel *split =
        build(WF_KERNEL(kernel void split(atomic int total[], const int x[], bool odd[]) {
                  chunk mine = chunk_of(odd, GRID, THREAD, map_linear(1));
                  if (!has(mine, 0)) return;
                  mine[0] = x[index_of(mine, 0)] % 2 == 1;
                  atomic_add(total[0], x[index_of(mine, 0)]);
              }),
              NULL);
    assert_string_equal(wf_kernel_parameter(split, 2).name, "odd");
    assert_int_equal(wf_kernel_parameter(split, 0).access, WF_ACCESS_ATOMIC);
    assert_null(wf_kernel_parameter(split, 3).name);
    wf_array results[2], arguments[] = {INTS(100), INTS(1, 2, 3), BOOLS(0, 0, 0)};
    wf_launch_all(split, WF_THREADS(3), wf_list_of(arguments, 3), results, 2);
    assert_array(results[0], "[106]");
    assert_array(results[1], "[True False True]");
    assert_error((wf_launch)(split, WF_COVER, wf_list_of(arguments, 3)), WF_ERROR_VALUE,
                 "2 results");
    wf_kernel_free(split);
}

TEST(build_errors_name_their_place) {
    wf_kernel *kernel;
    char place[512];
    snprintf(place, sizeof place, "%s:%d:", __FILE__, __LINE__ + 1);
    wf_source wrong = WF_KERNEL(kernel void wrong(float out[]) { out[0] = 1; });
    assert_fails(wf_kernel_build(wrong, NULL, &kernel), WF_ERROR_COMPILE, place);
    assert_null(kernel);
    assert_fails(wf_kernel_build(wf_source_text(scale_source),
                                 &(wf_kernel_options){.definitions = "T"}, &kernel),
                 WF_ERROR_VALUE, "definitions look like");
    assert_fails(wf_kernel_build(wf_source_text("kernel void idle() {}"), NULL, &kernel),
                 WF_ERROR_COMPILE, "no array to write");
}

TEST(a_kernel_may_come_from_a_file) {
    char path[] = "/tmp/weft-kernel-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    fputs(scale_source, file);
    fclose(file);
    wf_kernel *scale = build(wf_source_file(path), "T=float");
    unlink(path);
    assert_array(wf_launch(scale, WF_COVER, FLOATS(1, 2), 0.5, FLOATS(0, 0)), "[0.5 1.]");
    wf_kernel_free(scale);
    assert_fails(wf_kernel_build(wf_source_file(path), NULL, &scale), WF_ERROR_IO, path);
}

static const wf_function *function(const char *name) {
    static const char source[] =
        "float mix(float a, float b, float t) { return a + (b - a) * t; }\n"
        "int gcd(int a, int b) {\n"
        "    while (b != 0) { int rest = a % b; a = b; b = rest; }\n"
        "    return a;\n"
        "}\n"
        "int newest(int old, int next) { return next != 0 ? next : old; }\n"
        "int broken(int a) { return missing; }\n"
        "int second(float x, int n) { return n; }\n"
        "double exactly(float x, double d) { return d; }\n"
        "int amplify(uchar p, int gain) { return p * gain; }\n"
        "int total(int a, int b) { return a + b; }\n"
        "int size(float a, float b) { return 4; } int size(double a, double b) { return 8; }\n"
        "float2 pair(float a) { return a; }\n";
    const wf_function *built;
    assert_ok(wf_function_build(wf_source_text(source), name, &built));
    return built;
}

TEST(a_function_fuses_like_any_operation) {
    wf_array a = FLOATS(0, 4), b = wf_reshape(FLOATS(8, 12), WF_SHAPE(2, 1));
    wf_array y = wf_sum(wf_apply(function("mix"), WF_NO_DTYPE, wf_mul(a, 2), b, 0.25), WF_AXES(1));
    uint64_t before = wf_stats(NULL, WF_STAT_LAUNCHES);
    assert_array(y, "[10. 12.]");
    assert_int_equal(wf_stats(NULL, WF_STAT_LAUNCHES) - before, 1);
    assert_array(wf_apply(function("gcd"), WF_BOOL, INTS(0, 6), 0), "[False True]");
    assert_ptr_equal(function("mix"), function("mix"));
}

TEST(a_function_reduces_and_scans) {
    wf_array multiples = wf_mul(counting(WF_SHAPE(2, 5000)), 6);
    assert_array(wf_reduce(function("gcd"), 0, multiples, WF_AXES(1)), "[6 6]");
    assert_array(wf_reduce(function("gcd"), 0, wf_slice(multiples, ":0"), WF_ALL), "0");
    assert_array(wf_scan(function("newest"), INTS(0, 3, 0, 0, 5, 0), 0), "[0 3 3 3 5 5]");
}

TEST(the_declared_types_decide) {
    wf_array bytes = wf_astype(INTS(200, 100), WF_UINT8), x = FLOATS(1);
    assert_array(wf_apply(function("second"), WF_NO_DTYPE, x, 123456789), "[123456789]");
    assert_array(wf_apply(function("amplify"), WF_NO_DTYPE, bytes, 1000), "[200000 100000]");
    double tenth;
    assert_ok(wf_read(wf_apply(function("exactly"), WF_NO_DTYPE, x, 0.1), &tenth, sizeof tenth));
    assert_true(tenth == 0.1);
    assert_array(wf_apply(function("size"), WF_NO_DTYPE, x, 0.1), "[4]");
    assert_array(wf_apply(function("size"), WF_NO_DTYPE, wf_astype(x, WF_FLOAT64), 0.1), "[8]");
    assert_array(wf_reduce(function("total"), 0, bytes, WF_ALL), "300");
    assert_array(wf_scan(function("total"), bytes, 0), "[200 300]");
    assert_error(wf_apply(function("amplify"), WF_NO_DTYPE, 256, INTS(1)), WF_ERROR_OVERFLOW,
                 "256");
    assert_error(wf_apply(function("pair"), WF_NO_DTYPE, x), WF_ERROR_COMPILE, "float2");
}

TEST(a_launch_is_not_sized_by_a_result_that_says_too_little) {
    wf_kernel *deposit = build(WF_KERNEL(kernel void deposit(const int cell[], atomic int out[]) {
                                   if (global_id.x < len(cell))
                                       atomic_add(out[cell[global_id.x]], 1);
                               }),
                               NULL);
    wf_kernel *mark = build(WF_KERNEL(unchecked kernel void mark(const int cell[], int out[]) {
                                int at = global_id.x < len(cell) ? cell[global_id.x] : 0;
                                out[at] = 1;
                            }),
                            NULL);
    wf_kernel *by_warps = build(WF_KERNEL(kernel void by_warps(int out[]) {
                                    chunk ours = chunk_of(out, GRID, WARP(32), map_continuous(1));
                                    chunk mine = chunk_of(ours, WARP(32), THREAD, map_linear(1));
                                    if (has(mine, 0)) mine[0] = 1;
                                }),
                                NULL);
    wf_array cells = wf_remainder(wf_arange(0, 20000, 1, WF_INT32), 256);
    wf_array grid = wf_zeros(WF_INT32, WF_SHAPE(256));
    assert_error(wf_launch(deposit, WF_COVER, cells, grid), WF_ERROR_VALUE, "scatters into it");
    assert_error(wf_launch(mark, WF_COVER, cells, grid), WF_ERROR_VALUE, "scatters into it");
    assert_error(wf_launch(by_warps, WF_COVER, grid), WF_ERROR_VALUE, "several threads");
    assert_array(wf_sum(wf_launch(deposit, WF_THREADS(20000), cells, grid), WF_ALL), "20000");
    assert_array(wf_sum(wf_launch(deposit, WF_COVER, wf_slice(cells, ":9"), grid), WF_ALL), "9");
    wf_kernel_free(deposit);
    wf_kernel_free(mark);
    wf_kernel_free(by_warps);
}

#define BY_BLOCKS(map)                                           \
    "chunk ours = chunk_of(out, GRID, BLOCK, " map ");"          \
    "chunk mine = chunk_of(ours, BLOCK, THREAD, map_linear(1));" \
    "if (has(mine, 0)) mine[0] = 1;"

// Each body sets every element of a 24 x 50 result to 1, given enough threads.
static wf_array fill_by_default(const char *body, wf_shape block) {
    char source[1000];
    (void)snprintf(source, sizeof source,
                   "unchecked kernel void fill(const int same[], int out[], uint one) {"
                   "  uint n = len(out), rows = dim(out, 0), columns = dim(out, 1), at = n;"
                   "  uint i = global_id.x, t = thread_id.x, b = block_id.x, y = global_id.y;"
                   "  %s if (at < n) out[at] = 1; }",
                   body);
    wf_kernel *kernel = build(wf_source_text(source), NULL);
    wf_array out =
        wf_launch(kernel, wf_geometry_of(WF_SHAPE(), block, false), wf_arange(0, 1200, 1, WF_INT32),
                  wf_zeros(WF_INT32, WF_SHAPE(24, 50)), 1);
    wf_kernel_free(kernel);
    return out;
}

TEST(a_default_launch_reaches_every_element_or_is_refused) {
    const struct {
        const char *body;
        wf_shape block;
        bool is_refused;
    } cases[] = {
        {"at = i;", WF_SHAPE(), false},
        {"at = n - 1 - (b * 256 + t);", WF_SHAPE(), false},
        {"at = i / 32 * 32 + t % 32;", WF_SHAPE(), false},
        {"if (i < n / 4) store4(out, i << 2, int4(1));", WF_SHAPE(), false},
        {"if (i < n) at = same[i] % n;", WF_SHAPE(), false},
        {"chunk c = chunk_of(same, GRID, THREAD, map_linear(1)); if (has(c, 0)) at = c[0];",
         WF_SHAPE(), false},
        {"at = scope_id(GRID, THREAD);", WF_SHAPE(8, 4, 2), false},
        {"if (i < columns) at = y * columns + i;", WF_SHAPE(16, 16), false},
        {BY_BLOCKS("map_continuous(256)"), WF_SHAPE(), false},
        {"at = b;", WF_SHAPE(1), false},
        {"at = b;", WF_SHAPE(), true},
        {"at = i; at /= 32;", WF_SHAPE(), true},
        {"at = (i + same[0]) / 32;", WF_SHAPE(), true},
        {"at = i >> 5;", WF_SHAPE(), true},
        {"at = scope_id(GRID, WARP(32));", WF_SHAPE(), true},
        {"if (t < 4) at = b * 4 + t;", WF_SHAPE(), true},
        {"if (t < columns) at = b * columns + t;", WF_SHAPE(), true},
        {"if (i % 32 < 2) at = i / 32 * 2 + i % 32;", WF_SHAPE(), true},
        {"if (b < n) at = same[b];", WF_SHAPE(), true},
        {"if (t < 4) at = b * 4 + t;", WF_SHAPE(4), false},
        {"at = i;", WF_SHAPE(16, 16), true},
        {"if (y < columns) at = i * columns + y;", WF_SHAPE(16, 16), true},
        {"if (y < 50) at = i * 50 + y;", WF_SHAPE(16, 16), true},
        {BY_BLOCKS("map_linear(1)"), WF_SHAPE(), true},
        {BY_BLOCKS("map_continuous(one)"), WF_SHAPE(), true},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        wf_array out = fill_by_default(cases[i].body, cases[i].block);
        if ((wf_check(out) != WF_OK) != cases[i].is_refused) fail_msg("%s", cases[i].body);
        if (cases[i].is_refused)
            assert_error(out, WF_ERROR_VALUE, "give the number of threads or blocks");
        else
            assert_array(wf_sum(out, WF_ALL), "1200");
    }
}

TEST(a_wrong_function_is_refused_at_the_call) {
    const wf_function *absent;
    wf_source source = wf_source_text("int f(int a) { return a; }");
    assert_fails(wf_function_build(source, "g", &absent), WF_ERROR_COMPILE,
                 "no function named 'g'");
    assert_fails(wf_function_build(source, "f(1); f", &absent), WF_ERROR_VALUE, "not a function's");
    assert_error(wf_apply(function("broken"), WF_NO_DTYPE, INTS(1)), WF_ERROR_COMPILE, ":7:28:");
    assert_error(wf_scan(function("mix"), FLOATS(1, 2), 0), WF_ERROR_COMPILE, "mix");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCOPED_TEST(a_launch_is_lazy_and_outlives_its_kernel),
        SCOPED_TEST(unwritten_elements_keep_the_argument_s_values),
        SCOPED_TEST(a_default_grid_covers_more_blocks_than_one_axis_holds),
        SCOPED_TEST(wrong_arguments_are_refused_at_the_call),
        SCOPED_TEST(a_fault_fails_the_result_and_nothing_else),
        SCOPED_TEST(several_results_come_in_the_order_of_the_parameters),
        SCOPED_TEST(build_errors_name_their_place),
        SCOPED_TEST(a_kernel_may_come_from_a_file),
        SCOPED_TEST(a_function_fuses_like_any_operation),
        SCOPED_TEST(a_function_reduces_and_scans),
        SCOPED_TEST(the_declared_types_decide),
        SCOPED_TEST(a_launch_is_not_sized_by_a_result_that_says_too_little),
        SCOPED_TEST(a_default_launch_reaches_every_element_or_is_refused),
        SCOPED_TEST(a_wrong_function_is_refused_at_the_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
