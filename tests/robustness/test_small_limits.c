// Every family of operations, on devices whose limits make small arrays take the paths of huge
// ones. Each result is compared with plain loops on the host.
#include "arrays.h"

#include <jansson.h>
#include <unistd.h>

enum {
    ROWS = 131,
    COLUMNS = 197,
    COUNT = ROWS * COLUMNS, // 101 KiB of int32
    BOUND = 1000,
};

static int32_t values[COUNT], places[COUNT];
static int64_t expected[COUNT];
static const char *device_options;
static char trace_path[] = "/tmp/weft-trace-XXXXXX";
static wf_scope scope;
static wf_array vector, matrix, indices;

static int set_up(void **state) {
    (void)state;
    uint64_t seed = 4;
    for (int i = 0; i < COUNT; i++) {
        values[i] = (int32_t)random_below(&seed, BOUND);
        places[i] = (int32_t)random_below(&seed, COUNT);
    }
    values[COUNT - 5] = BOUND;
    use_new_device(device_options);
    scope = wf_scope_begin();
    vector = wf_from_host(values, WF_INT32, WF_SHAPE(COUNT));
    matrix = wf_reshape(vector, WF_SHAPE(ROWS, COLUMNS));
    indices = wf_from_host(places, WF_INT32, WF_SHAPE(COUNT));
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    wf_scope_end(scope);
    wf_device_use(NULL);
    return 0;
}

// Compares with the first `count` of `expected`, which it then clears.
static void assert_expected(wf_array x, int count) {
    static union {
        int64_t wide[COUNT];
        int32_t narrow[COUNT];
        float real[COUNT];
        uint8_t bytes[COUNT];
    } found;
    assert_ok(wf_read(x, &found, sizeof found));
    assert_int_equal(wf_size(x), count);
    wf_dtype dtype = wf_dtype_of(x);
    for (int i = 0; i < count; i++) {
        int64_t value = dtype == WF_INT64     ? found.wide[i]
                        : dtype == WF_INT32   ? found.narrow[i]
                        : dtype == WF_FLOAT32 ? (int64_t)found.real[i]
                                              : found.bytes[i];
        if (value != expected[i])
            fail_msg("element %d is %lld, not %lld", i, (long long)value, (long long)expected[i]);
    }
    memset(expected, 0, sizeof expected);
}

TEST(elementwise) {
    for (int i = 0; i < COUNT; i++) expected[i] = values[i] * 3 + places[i];
    assert_expected(wf_add(wf_mul(vector, 3), indices), COUNT);
    for (int i = 0; i < COUNT; i++) expected[i] = (uint8_t)values[i];
    assert_expected(wf_astype(vector, WF_UINT8), COUNT);
}

TEST(more_arrays_than_bindings) {
    wf_array total = vector;
    for (int i = 0; i < 12; i++) total = wf_add(total, stored_ramp(COUNT));
    for (int i = 0; i < COUNT; i++) expected[i] = values[i] + 12 * i;
    assert_expected(total, COUNT);
}

TEST(views_and_assignment) {
    for (int i = 0; i < COUNT; i++) expected[i % COLUMNS * ROWS + i / COLUMNS] = values[i];
    assert_expected(wf_transpose(matrix), COUNT);
    wf_array changed = wf_copy(vector);
    assert_ok(wf_set_slice(changed, wf_slice(indices, "-2::-2"), "1::2"));
    for (int i = 0; i < COUNT; i++) expected[i] = i % 2 ? places[COUNT - 1 - i] : values[i];
    assert_expected(changed, COUNT);
}

TEST(reductions) {
    for (int i = 0; i < COUNT; i++) expected[0] += values[i];
    assert_expected(wf_sum(vector, WF_ALL), 1);
    for (int i = 0; i < COUNT; i++) expected[i % COLUMNS] += values[i];
    assert_expected(wf_sum(wf_astype(matrix, WF_FLOAT32), WF_AXES(0)), COLUMNS);
    for (int i = 0; i < COUNT; i++) expected[i / COLUMNS] = MAX(expected[i / COLUMNS], values[i]);
    assert_expected(wf_max(matrix, WF_AXES(1)), ROWS);
    assert_int_equal(integer_of(wf_argmax(vector, WF_ALL)), COUNT - 5);
}

TEST(matmul) {
    wf_array bits = wf_astype(wf_remainder(matrix, 4), WF_FLOAT32);
    for (int i = 0; i < ROWS * ROWS; i++)
        for (int k = 0; k < COLUMNS; k++)
            expected[i] += (int64_t)(values[i / ROWS * COLUMNS + k] % 4) *
                           (values[i % ROWS * COLUMNS + k] % 4);
    assert_expected(wf_matmul(bits, wf_transpose(bits)), ROWS * ROWS);
}

TEST(gather_and_scatter) {
    for (int i = 0; i < COUNT; i++) expected[i] = values[places[i]];
    assert_expected(wf_take(vector, indices, 0), COUNT);
    for (int i = 0; i < COUNT; i++) expected[places[i]] += values[i];
    assert_expected(wf_scatter_add(wf_zeros_like(vector), indices, vector, 0), COUNT);
    for (int i = 0; i < COUNT; i++) expected[places[i]] += values[i];
    wf_array floats = wf_astype(vector, WF_FLOAT32);
    assert_expected(wf_scatter_add(wf_zeros_like(floats), indices, floats, 0), COUNT);
    wf_array target = wf_zeros_like(vector);
    assert_ok(wf_set_index(target, vector, WF_SUBSCRIPTS(wf_by(indices))));
    for (int i = 0; i < COUNT; i++) expected[places[i]] = values[i];
    assert_expected(target, COUNT);
}

TEST(scan_and_compaction) {
    for (int i = 0; i < COUNT; i++) expected[i] = values[i] + (i ? expected[i - 1] : 0);
    assert_expected(wf_cumulative_sum(vector, 0, WF_INT32, false), COUNT);
    int kept = 0;
    for (int i = 0; i < COUNT; i++)
        if (values[i] > BOUND / 2) expected[kept++] = i;
    assert_expected(wf_flatnonzero(wf_greater(vector, BOUND / 2)), kept);
}

TEST(sort_and_histogram) {
    int sorted = 0;
    for (int i = 0; i < COUNT; i++) expected[values[i]]++;
    assert_expected(wf_bincount(vector, wf_none(), 0), BOUND + 1);
    for (int value = 0; value <= BOUND; value++)
        for (int i = 0; i < COUNT; i++)
            if (values[i] == value) expected[sorted++] = value;
    assert_expected(wf_sort(vector, 0, WF_ASCENDING), COUNT);
}

TEST(files) {
    char path[] = "/tmp/weft-limits-XXXXXX";
    close(mkstemp(path));
    assert_ok(wf_save(path, vector));
    for (int i = 0; i < COUNT; i++) expected[i] = values[i];
    assert_expected(wf_load(path), COUNT);
    unlink(path);
}

// Each array lies in 26 bindings, and a kernel has 8.
TEST(elementwise_work_is_not_bounded_by_bindings) {
    for (int i = 0; i < COUNT; i++) expected[i] = values[i] - places[COUNT - 1 - i];
    assert_expected(wf_sub(vector, wf_slice(indices, "::-1")), COUNT);
    for (int i = 0; i < COUNT; i++) expected[i % COLUMNS * ROWS + i / COLUMNS] = (uint8_t)values[i];
    assert_expected(wf_astype(wf_transpose(matrix), WF_UINT8), COUNT);
    for (int i = 0; i < COUNT - 7; i++) expected[i] = values[i + 7] - values[i];
    assert_expected(wf_sub(wf_slice(vector, "7:"), wf_slice(vector, ":-7")), COUNT - 7);
}

TEST(each_family_had_its_workgroup_size) {
    static const struct {
        const char *kernel;
        int threads;
    } families[] = {{"fused_elementwise", 32}, {"fused_reduction", 128}, {"scan_rows", 32},
                    {"move_by_digit", 128},    {"scatter_add", 32},      {"matmul", 128}};
    json_t *events = json_load_file(trace_path, 0, NULL), *event;
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        size_t index, launches = 0;
        json_array_foreach(events, index, event) {
            const char *name;
            int threads;
            if (json_unpack(event, "{s:s, s:{s:i}}", "name", &name, "args", "workgroup_size",
                            &threads) == 0)
                launches += strcmp(name, families[family].kernel) == 0 &&
                            threads == families[family].threads;
        }
        if (!launches)
            fail_msg("%s never had %d threads", families[family].kernel, families[family].threads);
    }
    json_decref(events);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(elementwise),
        cmocka_unit_test(more_arrays_than_bindings),
        cmocka_unit_test(views_and_assignment),
        cmocka_unit_test(reductions),
        cmocka_unit_test(matmul),
        cmocka_unit_test(gather_and_scatter),
        cmocka_unit_test(scan_and_compaction),
        cmocka_unit_test(sort_and_histogram),
        cmocka_unit_test(files),
    };
    const struct CMUnitTest trace_tests[] = {cmocka_unit_test(each_family_had_its_workgroup_size)};
    device_options = "limits=default, features=none";
    int failures = cmocka_run_group_tests_name("default limits", tests, set_up, tear_down);
    const struct CMUnitTest piece_tests[] = {
        cmocka_unit_test(elementwise_work_is_not_bounded_by_bindings)};
    device_options = "binding_bytes=4K, bindings=8";
    failures += cmocka_run_group_tests(piece_tests, set_up, tear_down);
    close(mkstemp(trace_path));
    setenv("WEFT_TRACE", trace_path, 1);
    device_options =
        "binding_bytes=64K, grid_blocks=16, workgroup_size.elementwise=32,"
        "workgroup_size.reduction=128, workgroup_size.scan=32, workgroup_size.sort=128,"
        "workgroup_size.scatter=32, workgroup_size.matmul=128, matmul_tile=64";
    failures += cmocka_run_group_tests_name("small bindings", tests, set_up, tear_down);
    failures += cmocka_run_group_tests(trace_tests, NULL, NULL);
    unlink(trace_path);
    return failures != 0;
}
