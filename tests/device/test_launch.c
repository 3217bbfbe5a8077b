#include "fixtures.h"

#include <jansson.h>
#include <math.h>
#include <unistd.h>

static void add_many_times(const char *options, uint32_t count, uint32_t rounds) {
    wf_device *device = open_device(options);
    uint64_t seed = count;
    uint32_t *words = random_bytes(&seed, (size_t)count * 4);
    struct buffer *value = buffer_of(device, words, (size_t)count * 4);
    for (uint32_t step = 0; step < rounds; step++) {
        struct buffer *next = buffer_of(device, NULL, value->bytes);
        assert_ok(launch_add(next, value, step, count));
        buffer_release(value);
        value = next;
    }
    for (uint32_t i = 0; i < count; i++) words[i] += rounds * (rounds - 1) / 2;
    assert_holds(value, words);
    assert_int_equal(wf_stats(device, WF_STAT_LAUNCHES), rounds);
    assert_int_equal(wf_stats(device, WF_STAT_KERNEL_HITS), rounds - 1);
    assert_between(wf_stats(device, WF_STAT_COMPILES), 1, 2);
    buffer_release(value);
    wf_device_close(device);
    free(words);
}

TEST(dependent_launches_run_in_order) {
    add_many_times(NULL, 100, 5000);
    add_many_times("limits=default,features=none", 100, 5000);
}

// Launches are batched, and both back ends treat what comes between them specially.
TEST(launches_and_transfers_interleave_in_order) {
    enum {
        ARRAYS = 4,
        WORDS = 1500
    };
    wf_device *device = open_device(NULL);
    static uint32_t model[ARRAYS][WORDS];
    struct buffer *arrays[ARRAYS];
    uint64_t seed = 5;
    for (int i = 0; i < ARRAYS; i++) arrays[i] = buffer_of(device, model[i], sizeof model[i]);
    for (uint32_t step = 0; step < 6000; step++) {
        int64_t to = random_below(&seed, ARRAYS), from = (to + 1 + step % 3) % ARRAYS;
        uint32_t count = 1 + (uint32_t)random_below(&seed, WORDS);
        switch (random_below(&seed, 80)) {
        case 0:
            assert_ok(buffer_zero(arrays[to]));
            memset(model[to], 0, sizeof model[to]);
            break;
        case 1:
            assert_ok(buffer_copy(arrays[to], arrays[from]));
            memcpy(model[to], model[from], sizeof model[to]);
            break;
        case 2:
            assert_ok(buffer_upload(arrays[to], 0, model[from], (size_t)count * 4));
            memcpy(model[to], model[from], (size_t)count * 4);
            break;
        case 3: assert_holds(arrays[to], model[to]); break;
        default:
            assert_ok(launch_add(arrays[to], arrays[from], step, count));
            for (uint32_t i = 0; i < count; i++) model[to][i] = model[from][i] + step;
        }
    }
    for (int i = 0; i < ARRAYS; i++) {
        assert_holds(arrays[i], model[i]);
        buffer_release(arrays[i]);
    }
    wf_device_close(device);
}

TEST(arrays_span_bindings_and_grids_fold) {
    add_many_times("binding_bytes=16K,grid_blocks=8", 12289, 3);
}

TEST(folded_grids_cover_the_count_with_little_over) {
    wf_device *device = open_device("grid_blocks=20");
    struct launch launch = {0};
    for (uint64_t blocks = 1; blocks <= 8000; blocks++) {
        assert_ok(launch_set_blocks(&launch, device, blocks));
        for (int axis = 0; axis < 3; axis++) assert_between(launch.grid[axis], 1, 20);
        assert_between((uint64_t)launch.grid[0] * launch.grid[1] * launch.grid[2], blocks,
                       blocks + blocks / 10);
    }
    assert_refused(launch_set_blocks(&launch, device, 8001), WF_ERROR_LIMIT, "grid_blocks=20");
    wf_device_close(device);
}

TEST(scalars_and_sizes_arrive) {
    wf_device *device = open_device(NULL);
    struct kernel *kernel = kernel_of(
        device, "unchecked kernel void echo(float out[], const int x[], const int none[], char a,"
                "                           long b, half c, bfloat d, float e, bool f) {"
                "    if (thread_id.x != 0) return;"
                "    out[0] = a; out[1] = (float)(b >> 32); out[2] = c; out[3] = d; out[4] = e;"
                "    out[5] = f; out[6] = len(x); out[7] = dim(x, 1); out[8] = len(none);"
                "}");
    // Through float, these two would first round down to a tie, and then to the even 1.
    double half = 1 + ldexp(1, -11) + ldexp(1, -40), bfloat = 1 + ldexp(1, -8) + ldexp(1, -40);
    float expected[] = {-5, -3, 1 + 0x1p-10F, 1 + 0x1p-7F, 0.1F, 1, 6, 3, 0};
    struct buffer *out = buffer_of(device, NULL, sizeof expected), *x = buffer_of(device, NULL, 24);
    struct argument arguments[] = {{.buffer = out},
                                   {.buffer = x, .shape = &(wf_shape){2, {2, 3}}},
                                   {.buffer = NULL},
                                   {.value.i = -5},
                                   {.value.i = -3 * ((int64_t)1 << 32)},
                                   {.value.f = half},
                                   {.value.f = bfloat},
                                   {.value.f = 0.1},
                                   {.value.u = 1}};
    struct launch launch = {.arguments = arguments, .argument_count = COUNT_OF(arguments)};
    assert_ok(kernel_launch(kernel, &launch));
    assert_holds(out, expected);
    arguments[1].shape = &(wf_shape){1, {6}};
    assert_refused(kernel_launch(kernel, &launch), WF_ERROR_SHAPE, "dim(x, 1)");
    launch.grid[1] = 70000000;
    assert_refused(kernel_launch(kernel, &launch), WF_ERROR_LIMIT, "along y");
    launch.argument_count--;
    assert_refused(kernel_launch(kernel, &launch), WF_ERROR_VALUE, "takes 9 arguments");
    buffer_release(out);
    buffer_release(x);
    wf_device_close(device);
}

TEST(the_subgroup_size_is_the_real_one) {
    wf_device *device = open_device(NULL);
    uint32_t size = MAX(device_traits(device)->subgroup_size, 4), expected[64];
    char source[200];
    snprintf(source, sizeof source,
             "unchecked kernel void sums(uint out[]) {"
             "    out[thread_id.x] = warp_sum(thread_id.x, %u);"
             "}",
             size);
    for (uint32_t i = 0; i < 64; i++) expected[i] = i / size * size * size + size * (size - 1) / 2;
    struct argument out = {.buffer = buffer_of(device, NULL, sizeof expected)};
    assert_ok(kernel_launch(kernel_of(device, source),
                            &(struct launch){.arguments = &out, .argument_count = 1}));
    assert_holds(out.buffer, expected);
    buffer_release(out.buffer);
    wf_device_close(device);
}

TEST(kernels_are_cached_by_their_whole_request) {
    wf_device *device = open_device(NULL);
    struct lang_definition definition = {"N", "1"};
    struct lang_request request = {.source = "unchecked kernel void put(int out[]) { out[0] = N; }",
                                   .definitions = &definition,
                                   .definition_count = 1};
    struct kernel *first, *second;
    assert_ok(kernel_get(device, &request, &first));
    assert_ok(kernel_get(device, &request, &second));
    assert_ptr_equal(first, second);
    definition.value = "2";
    assert_ok(kernel_get(device, &request, &second));
    assert_ptr_not_equal(first, second);
    assert_int_equal(wf_stats(device, WF_STAT_COMPILES), 2);
    wf_device_close(device);
}

TEST(kernels_past_a_limit_name_it) {
    wf_device *device = open_device("limits=default,binding_bytes=4K");
    struct kernel *kernel;
    struct lang_request request = {.source = "unchecked kernel void big(float out[]) {"
                                             "    shared float tile[5000];"
                                             "    tile[thread_id.x] = 1; barrier();"
                                             "    out[0] = tile[1];"
                                             "}",
                                   .block = {64}};
    assert_refused(kernel_get(device, &request, &kernel), WF_ERROR_LIMIT, "shared_bytes");
    request.block[1] = 8;
    assert_refused(kernel_get(device, &request, &kernel), WF_ERROR_LIMIT, "block_threads=512");
    request.source = "kernel void broken(";
    assert_int_equal(kernel_get(device, &request, &kernel), WF_ERROR_COMPILE);
    struct buffer *large = buffer_of(device, NULL, 40000);
    if (device_traits(device)->uses_bindings)
        assert_refused(launch_add(large, large, 1, 10000), WF_ERROR_LIMIT, "binding_bytes=4096");
    buffer_release(large);
    assert_ok(device_wait(device));
    wf_device_close(device);
}

TEST(every_fault_comes_back_once_and_in_order) {
    wf_device *device = open_device(NULL);
    struct kernel *kernel = kernel_of(device, "unchecked kernel void judge(uint n) {"
                                              "    if (n % 1000 == 7) fail(\"seven\");"
                                              "    if (n % 1000 == 9) fail_index(\"nine\");"
                                              "}");
    for (uint64_t n = 0; n < 9000; n++) {
        assert_int_equal(device_fault_serial(device), n);
        struct argument argument = {.value.u = n};
        assert_ok(
            kernel_launch(kernel, &(struct launch){.arguments = &argument, .argument_count = 1}));
    }
    struct fault fault;
    for (uint64_t i = 0; i < 18; i++) {
        assert_ok(device_take_fault(device, &fault));
        assert_int_equal(fault.serial, i / 2 * 1000 + (i % 2 ? 9 : 7));
        assert_int_equal(fault.code, i % 2 ? WF_ERROR_INDEX : WF_ERROR_VALUE);
        assert_non_null(strstr(fault.message, i % 2 ? "nine" : "seven"));
    }
    assert_ok(device_take_fault(device, &fault));
    assert_int_equal(fault.code, WF_OK);
    wf_device_close(device);
}

static void assert_trace_has_kernels(const char *path, int expected, bool are_timed) {
    json_t *events = json_load_file(path, 0, NULL), *event;
    size_t index;
    int kernels = 0;
    double busy = 0, free_at = 0;
    json_array_foreach(events, index, event) {
        const char *category, *name;
        double start, duration;
        int bytes;
        if (json_unpack(event, "{s:s, s:s, s:F, s:F, s:{s:i}}", "cat", &category, "name", &name,
                        "ts", &start, "dur", &duration, "args", "bytes", &bytes) != 0 ||
            strcmp(category, "kernel") != 0)
            continue;
        assert_string_equal(name, "add");
        assert_int_equal(bytes, 8000);
        assert_true(start >= free_at - 0.001);
        free_at = start + duration;
        busy += duration;
        kernels++;
    }
    assert_int_equal(kernels, expected);
    assert_true(busy > 0 || !are_timed);
    json_decref(events);
}

TEST(the_trace_is_whole_json_with_every_kernel) {
    char path[] = "/tmp/weft-trace-XXXXXX";
    close(mkstemp(path));
    setenv("WEFT_TRACE", path, 1);
    wf_device *device = open_device(NULL), *refused;
    struct buffer *a = buffer_of(device, NULL, 4000), *b = buffer_of(device, NULL, 4000);
    for (int i = 0; i < 600; i++) assert_ok(launch_add(a, b, 1, 1000));
    assert_ok(device_wait(device));
    assert_trace_has_kernels(path, 600, wf_device_limit(device, WF_LIMIT_TIMESTAMPS));
    buffer_release(a);
    buffer_release(b);
    wf_device_close(device);
    unlink(path);
    setenv("WEFT_TRACE", "/no/such/folder/trace.json", 1);
    assert_refused(wf_device_open(NULL, &refused), WF_ERROR_IO, "/no/such/folder");
    unsetenv("WEFT_TRACE");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dependent_launches_run_in_order),
        cmocka_unit_test(launches_and_transfers_interleave_in_order),
        cmocka_unit_test(arrays_span_bindings_and_grids_fold),
        cmocka_unit_test(folded_grids_cover_the_count_with_little_over),
        cmocka_unit_test(scalars_and_sizes_arrive),
        cmocka_unit_test(the_subgroup_size_is_the_real_one),
        cmocka_unit_test(kernels_are_cached_by_their_whole_request),
        cmocka_unit_test(kernels_past_a_limit_name_it),
        cmocka_unit_test(every_fault_comes_back_once_and_in_order),
        cmocka_unit_test(the_trace_is_whole_json_with_every_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
