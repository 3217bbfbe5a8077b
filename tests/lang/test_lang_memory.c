// Loads, stores, atomics, warp operations and run-time faults, on every kind of device.
#include "harness.h"
#include "nvrtc_check.h"

static void check_copies(wf_device *device, wf_dtype dtype) {
    enum {
        BYTES = 3 * 4096
    };
    static unsigned char source[BYTES], target[BYTES];
    size_t size = dtype_size(dtype);
    uint64_t seed = dtype;
    for (size_t i = 0; i < BYTES; i++)
        source[i] = random_next(&seed) & (dtype == WF_BOOL ? 1 : 0xff);
    memset(target, 1, sizeof target);
    // In each run of 256, neighbours write single elements, pairs and fours, and reverse the run.
    struct job job = {
        .source = "unchecked kernel void mirror(const T x[], T y[]) {"
                  "  shared T tile[4][64];"
                  "  uint t = thread_id.x; ulong first = block_id.x * 256;"
                  "  store4(tile[t / 16], t % 16 * 4, load4(x, first + t * 4));"
                  "  barrier();"
                  "  tile[0][t] = x[first + t];"
                  "  y[first + 255 - t] = tile[0][t];"
                  "  if (t < 32) store2(y, first + 190 - 2 * t, T2(load2(tile[1], 2 * t).y, "
                  "load2(x, first + 64 + 2 * t).x));"
                  "  if (t < 32) { T4 v = load4(tile[2 + t / 16], t % 16 * 4);"
                  "                store4(y, first + 124 - 4 * t, T4(v.w, v.z, v.y, v.x)); }"
                  "}",
        .block = {64},
        .grid = {(uint32_t)(BYTES / size / 256)},
        .operands = {ARRAY(source), ARRAY(target)},
    };
    char pair[16], four[16];
    snprintf(pair, sizeof pair, "%s2", dtype_table[dtype].kernel_name);
    snprintf(four, sizeof four, "%s4", dtype_table[dtype].kernel_name);
    job.definitions[0] = (struct lang_definition){"T", dtype_table[dtype].kernel_name};
    job.definitions[1] = (struct lang_definition){"T2", pair};
    job.definitions[2] = (struct lang_definition){"T4", four};
    assert_ok(run(device, &job));
    for (size_t i = 0; i < BYTES / size; i++)
        if (memcmp(target + (i ^ 255) * size, source + i * size, size) != 0)
            fail_msg("%s: element %zu was not copied", wf_dtype_name(dtype), i);
}

TEST(every_size_is_copied_bit_for_bit_by_scalars_and_vectors) {
    const wf_dtype dtypes[] = {WF_BOOL, WF_INT8, WF_FLOAT16, WF_FLOAT32, WF_FLOAT64};
    for (int i = 0; i < device_count; i++)
        for (size_t j = 0; j < COUNT_OF(dtypes); j++) check_copies(devices[i], dtypes[j]);
}

TEST(atomics_lose_no_update) {
    for (int i = 0; i < device_count; i++) {
        static int32_t signs[2048];
        uint32_t words[6] = {0, UINT32_MAX, 0, 0, 0, 0};
        float floats[4] = {0, 1, 1, 0};
        memset(signs, 0, sizeof signs);
        struct job job = {
            "kernel void count(atomic int signs[], atomic uint words[], atomic float floats[]) {"
            "  shared atomic uint bins[2][2];"
            "  int i = global_id.x;"
            "  if (thread_id.x < 4) atomic_store(bins[thread_id.x / 2][i & 1], 0);"
            "  barrier();"
            "  atomic_add(bins[1][i & 1], 1);"
            "  barrier();"
            "  if (thread_id.x == 0) atomic_add(words[0], atomic_load(bins[1][1]));"
            "  atomic_min(signs[0], -i); atomic_max(signs[2047], i - 9);"
            "  atomic_and(words[1], ~(1u << i % 8)); atomic_or(words[2], 1u << i % 8);"
            "  atomic_xor(words[3], i + 1);"
            "  if (atomic_compare_exchange(words[4], 0, 7) == 0) atomic_add(words[5], 1);"
            "  atomic_add(floats[0], 0.5); atomic_min(floats[1], -i); atomic_max(floats[2], i);"
            "  if (atomic_exchange(floats[3], 2.5) == 0) atomic_add(words[5], 10);"
            "}",
            .block = {64},
            .grid = {4},
            .operands = {ARRAY(signs), ARRAY(words), ARRAY(floats)},
        };
        assert_ok(run(devices[i], &job));
        assert_int_equal(signs[0], -255);
        assert_int_equal(signs[2047], 246);
        assert_memory_equal(words, ((uint32_t[]){128, 0xffffff00, 0xff, 256, 7, 11}), sizeof words);
        assert_memory_equal(floats, ((float[]){128, -255, 255, 2.5f}), sizeof floats);
    }
}

static void check_warps(wf_device *device, int size, const char *size_text) {
    enum {
        THREADS = 96
    };
    int64_t x[THREADS], out[THREADS][8] = {0};
    uint64_t seed = 1;
    for (int i = 0; i < THREADS; i++) x[i] = (int64_t)random_next(&seed) >> 20;
    struct job job = {
        .source = "unchecked kernel void warps(const long x[], long out[]) {"
                  "  uint rank = scope_id(BLOCK, THREAD); long v = x[rank];"
                  "  long results[] = {warp_sum(v, S), warp_min((char)v, S), "
                  "warp_max((float)(short)v, S),"
                  "    warp_ballot(v > 0, S), warp_shuffle(v, rank * 3, S), "
                  "warp_shuffle_xor((int)v, S - 1, S),"
                  "    warp_shuffle_up((short)v, 1, S), warp_shuffle_down(v > 0, 3, S)};"
                  "  unroll for (int i = 0; i < 8; i++) out[rank * 8 + i] = results[i];"
                  "}",
        .definitions = {{"S", size_text}},
        .block = {12, 4, 2},
        .trusted = true,
        .operands = {ARRAY(x), ARRAY(out)},
    };
    assert_ok(run(device, &job));
    for (int rank = 0; rank < THREADS; rank++) {
        int lane = rank % size;
        const int64_t *warp = x + rank - lane;
        int64_t wanted[8] = {0,
                             INT8_MAX,
                             INT16_MIN,
                             0,
                             warp[rank * 3 % size],
                             (int32_t)warp[size - 1 - lane],
                             (int16_t)warp[MAX(lane - 1, 0)],
                             warp[lane + 3 < size ? lane + 3 : lane] > 0};
        for (int i = 0; i < size; i++) {
            wanted[0] += warp[i];
            wanted[1] = MIN(wanted[1], (int8_t)warp[i]);
            wanted[2] = MAX(wanted[2], (int16_t)warp[i]);
            wanted[3] |= (int64_t)(warp[i] > 0) << i;
        }
        assert_memory_equal(out[rank], wanted, sizeof wanted);
    }
}

TEST(warps_of_any_size_work_with_and_without_subgroups) {
    for (int i = 0; i < MIN(device_count, CRAMPED_DEVICE); i++) {
        check_warps(devices[i], 1, "1");
        check_warps(devices[i], 4, "4");
        check_warps(devices[i], 32, "32");
    }
}

TEST(a_bad_access_is_skipped_and_reported) {
    const char *source =
        "unchecked kernel void poke(const int x[], int y[], atomic int z[], int which, long at) {\n"
        "  shared int tile[2][4]; int own[4];\n"
        "  if (which == 0) y[0] = x[at];\n"
        "  if (which == 1) y[(int)at] = 9;\n"
        "  if (which == 2) atomic_add(z[at], 1);\n"
        "  if (which == 3) tile[0][at] = 1;\n"
        "  if (which == 4) own[at] = 1;\n"
        "  if (which == 5) store4(y, at, int4(9));\n"
        "  if (which == 6) fail(\"50% \\ $0 @x\");\n"
        "}";
    const struct {
        int which;
        int64_t at;
        const char *message;
    } cases[] = {
        {0, 6, "test.wk:3: in kernel 'poke': a read of 'x' is out of range"},
        {0, 1LL << 32, "a read of 'x'"},
        {1, -1, "test.wk:4: in kernel 'poke': a write to 'y' is out of range"},
        {2, 0, "a use of 'z'"},
        {3, 4, "a write to 'tile'"},
        {4, -1, "a write to 'own'"},
        {5, 4, "out of range or misaligned"},
        {5, 1, "out of range or misaligned"},
        {6, 0, "test.wk:9: in kernel 'poke': 50% \\ $0 @x"},
        {0, 5, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int32_t x[6] = {0}, y[6] = {0};
        struct job job = {
            .source = source,
            .operands = {
                ARRAY(x), ARRAY(y), {0}, {.value.i = cases[i].which}, {.value.i = cases[i].at}}};
        wf_status wanted = cases[i].which == 6 ? WF_ERROR_VALUE : WF_ERROR_INDEX;
        assert_int_equal(run(devices[FULL_DEVICE], &job), cases[i].message ? wanted : WF_OK);
        if (cases[i].message) assert_message(cases[i].message);
        assert_memory_equal(x, y, sizeof x);
    }
}

TEST(extensions_add_parameters_that_their_functions_use) {
    enum {
        COUNT = 5120
    };
    static float x[COUNT];
    static uint8_t y[COUNT];
    const char *loads = "extern const T x[]; extern int unused, n;"
                        "T4 four(int i) { if (i >= n) fail_index(\"past n\"); return load4(x, i); }"
                        "T one(int i) { return twice(four(i & ~3).x) + x[i]; }";
    const char *stores = "extern uchar y[]; extern float gain;"
                         "void put(int i, float value) { y[i] = value * gain; }";
    struct job job = {
        .source =
            "kernel void copy(int shift) {"
            "  int i = global_id.x; if (false) absent(i);"
            "  if (false && absent(i) > 0 || i >= 0) store(i, load(i) + load_four(0).y + shift);"
            "}",
        .definitions = {{"T", "float"}, {"T4", "float4"}},
        .imports = {{"load", loads, "one"},
                    {"store", stores, "put"},
                    {"load_four", loads, "four"},
                    {"twice", "float f(float T) { return 2 * T; }", "f"}},
        .block = {64},
        .grid = {COUNT / 64},
        .trusted = true,
        .operands = {{.value.i = 3}, ARRAY(x), {0}, {.value.i = COUNT}, ARRAY(y), {.value.f = 2}},
    };
    for (int i = 0; i < COUNT; i++) x[i] = (float)(i % 31);
    for (int device = 0; device < device_count; device++) {
        memset(y, 0, sizeof y);
        assert_ok(run(devices[device], &job));
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(y[i], 2 * (2 * ((i & ~3) % 31) + i % 31 + 1 + 3));
    }
    struct lang_request request = job_request(&job);
    struct text cuda = {0};
    assert_ok(append_as_cuda(&cuda, &request));
    if (has_nvrtc()) assert_ok(compile_with_nvrtc(&cuda));
    text_free(&cuda);
    job.operands[3].value.i = 8;
    assert_int_equal(run(devices[FULL_DEVICE], &job), WF_ERROR_INDEX);
    job.trusted = false;
    assert_int_equal(run(devices[FULL_DEVICE], &job), WF_ERROR_COMPILE);
    assert_message("there is no 'extern'");
}

TEST(a_fault_tells_the_values_of_one_thread) {
    struct job job = {
        .source = "kernel void look(const long at[], long name) {"
                  "  long i = at[thread_id.x];"
                  "  if (i < 0) fail_index(\"{name}: {} is not {}.\", name, i, -i);"
                  "}",
        .block = {4},
        .trusted = true,
    };
    for (int i = 0; i < device_count; i++) {
        int64_t at[] = {0, 1, -(INT64_C(1) << 40), 3};
        job.operands[0] = (struct operand)ARRAY(at);
        job.operands[1].value.u = lang_number_name("look up");
        assert_int_equal(run(devices[i], &job), WF_ERROR_INDEX);
        assert_string_equal(error_message(), "look up: -1099511627776 is not 1099511627776.");
        at[2] = 2;
        assert_ok(run(devices[i], &job));
    }
    struct lang_request request = job_request(&job);
    struct text cuda = {0};
    assert_ok(append_as_cuda(&cuda, &request));
    if (has_nvrtc()) assert_ok(compile_with_nvrtc(&cuda));
    text_free(&cuda);
}

TEST(a_long_loop_runs_to_its_end_or_is_reported) {
    for (uint32_t rounds = 1000; rounds <= 1000000; rounds *= 10) {
        uint32_t out[1] = {0};
        struct job job = {.source = "unchecked kernel void spin(uint out[], uint rounds) {"
                                    "  uint state = 1;"
                                    "  for (uint i = 0; i < rounds; i++) state = state * 5 + i;"
                                    "  barrier();"
                                    "  if (thread_id.x == 0) out[0] = state;"
                                    "}",
                          .block = {32},
                          .operands = {ARRAY(out), {.value.u = rounds}}};
        wf_status status = run(devices[FULL_DEVICE], &job);
        if (status != WF_OK && rounds > 60000 &&
            device_traits(devices[FULL_DEVICE])->max_loop_rounds) {
            assert_int_equal(status, WF_ERROR_LIMIT);
            assert_message("cut a loop short");
            continue;
        }
        assert_ok(status);
        uint32_t wanted = 1;
        for (uint32_t i = 0; i < rounds; i++) wanted = wanted * 5 + i;
        assert_int_equal(out[0], wanted);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_is_copied_bit_for_bit_by_scalars_and_vectors),
        cmocka_unit_test(atomics_lose_no_update),
        cmocka_unit_test(warps_of_any_size_work_with_and_without_subgroups),
        cmocka_unit_test(a_bad_access_is_skipped_and_reported),
        cmocka_unit_test(extensions_add_parameters_that_their_functions_use),
        cmocka_unit_test(a_fault_tells_the_values_of_one_thread),
        cmocka_unit_test(a_long_loop_runs_to_its_end_or_is_reported),
    };
    return cmocka_run_group_tests(tests, open_devices, close_devices);
}
