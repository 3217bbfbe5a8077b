// Mixed operations on random shapes leave memory flat. WEFT_SOAK=1000000 runs a million of them.
#include "arrays.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

enum {
    LIVE_ARRAYS = 8,
    OPERATIONS_PER_STEP = 10,
    PHASES = 8,
    MAX_PHASES = 64,
    FLAT_BYTES = 4096,
};

static bool is_long_run;

// 0 where the allocator does not tell, as under the sanitizers.
static uint64_t host_bytes(void) {
#ifdef __GLIBC__
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
#else
    return 0;
#endif
}

static wf_array transformed(wf_array x, uint64_t *seed) {
    int64_t rows = wf_dim(x, 0);
    switch (random_below(seed, is_long_run ? 8 : 5)) {
    case 0: return wf_sub(x, wf_mean(x, WF_KEEP(1)));
    case 1: return wf_div(x, wf_max(x, WF_KEEP_ALL));
    case 2: return wf_take(x, wf_arange(rows - 1, -1, -1, WF_INT32), 0);
    case 3: return wf_add(x, wf_zeros(WF_FLOAT32, WF_SHAPE(1, 1000))); // an error
    case 4: x = wf_copy(x); return wf_set_slice(x, 2, "::2") == WF_OK ? x : wf_none();
    // These take long to compile without a GPU.
    case 5: return wf_cumsum(x, 1);
    case 6: return wf_matmul(x, wf_transpose(x));
    default: return wf_sort(x, 1, WF_ASCENDING);
    }
}

static void step(wf_array *live, uint64_t *seed) {
    static float data[64 * 64] = {1, 2, 3};
    wf_scope scope = wf_scope_begin();
    wf_array *slot = &live[random_below(seed, LIVE_ARRAYS)];
    wf_shape shape = WF_SHAPE(33 + random_below(seed, 32), 33 + random_below(seed, 32));
    wf_array x = wf_add(wf_mul(wf_from_host(data, WF_FLOAT32, shape), random_unit(seed)), 1);
    assert_ok(wf_eval(x));
    wf_array y = transformed(x, seed);
    if (!wf_failed(y)) {
        assert_ok(wf_eval(y));
        assert_ok(wf_set(*slot, y));
    }
    float corner;
    if (random_below(seed, 16) == 0) assert_ok(wf_item(wf_slice(*slot, "0, 0"), &corner));
    wf_scope_end(scope);
}

static void run_phase(long steps, uint64_t seed) {
    wf_scope scope = wf_scope_begin();
    wf_array live[LIVE_ARRAYS];
    for (int i = 0; i < LIVE_ARRAYS; i++) live[i] = wf_ones(WF_FLOAT32, WF_SHAPE(1, 1));
    for (long i = 0; i < steps; i++) step(live, &seed);
    wf_scope_end(scope);
    assert_ok(wf_sync());
    assert_int_equal(wf_stats(NULL, WF_STAT_BYTES_IN_USE), 0);
}

// The first half fills the caches. A short run cannot, so it repeats its shapes. The drivers' pools
// grow now and then until they suffice, which takes longer on a card that others use,
// whereas a leak grows in every phase.
TEST(memory_stays_flat) {
    const char *setting = getenv("WEFT_SOAK");
    long operations = setting ? strtol(setting, NULL, 10) : 20000;
    int64_t host[MAX_PHASES], reserved[MAX_PHASES], least_growth = INT64_MAX;
    is_long_run = setting != NULL;
    for (int phase = 0; phase < PHASES || (phase < MAX_PHASES && least_growth >= FLAT_BYTES);
         phase++) {
        run_phase(operations / OPERATIONS_PER_STEP / PHASES, is_long_run ? (uint64_t)phase : 0);
        host[phase] = (int64_t)host_bytes();
        reserved[phase] = (int64_t)wf_stats(NULL, WF_STAT_BYTES_RESERVED);
        if (phase >= PHASES / 2) least_growth = MIN(least_growth, host[phase] - host[phase - 1]);
        print_message("host %lld, device %lld\n", (long long)host[phase],
                      (long long)reserved[phase]);
    }
    assert_true(reserved[PHASES - 1] <= reserved[PHASES / 2 - 1]);
    assert_true(least_growth < FLAT_BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_stays_flat)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
