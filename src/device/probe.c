// One small launch, printed as for a flawless driver, whose results the host compares with its own.
#include "device/probe.h"

#include "base/memory.h"
#include "device/internal.h"

#include <math.h>
#include <string.h>

// Each thread has a case of each type: two operands, then room for the results.
enum {
    LEFT,
    RIGHT,
    LONE_FMA,
    RESIDUAL, // a driver may fuse a lone fma, and yet split one whose product it already has
    QUOTIENT,
    ROOT,
    SUM,
    ORDER,
    CASE_VALUES,
};

enum {
    CASES = 64,
    HEAP_BYTES = 1 << 16,
};

#define TEST_TYPE(T, name)                                                                  \
    "{ " T " a = " name "[at], b = " name "[at + 1], product = a * b;"                      \
    "  " name "[at + 2] = fma(a, a, -b); " name "[at + 3] = fma(a, b, -product);"           \
    "  " name "[at + 4] = a / b; " name "[at + 5] = sqrt(a); " name "[at + 6] = a + b;"     \
    "  " name "[at + 7] = (a < b ? 1 : 0) + (a <= b ? 0 : 2) + (a == b) * 4 + (a != a) * 8" \
    "    + (abs(a) >= 0) * 16; }"

static const char source[] = "unchecked kernel void probe(float floats[], double doubles[]) {"
                             "uint at = thread_id.x * 8;" TEST_TYPE("float", "floats") //
    "if (HAS_DOUBLES)" TEST_TYPE("double", "doubles") "}";

struct cases {
    float floats[CASES][CASE_VALUES];
    double doubles[CASES][CASE_VALUES];
};

static const struct {
    enum lang_flaw flaw;
    const char *names[2];
} flaw_names[] = {
    {LANG_SPLITS_FMA, {"float32 fma is not fused", "float64 fma is not fused"}},
    {LANG_ROUGH_DIVISION, {"float32 division is approximate", "float64 division is approximate"}},
    {LANG_ROUGH_ROOT, {"float32 sqrt is approximate", "float64 sqrt is approximate"}},
    {LANG_FLUSHES_SUBNORMALS, {"float32 subnormals are flushed", "float64 subnormals are flushed"}},
    {LANG_COMPARES_NAN_WRONGLY, {"float32 comparisons miss NaN", "float64 comparisons miss NaN"}},
};

// The first is subnormal. No other case has a subnormal operand, quotient or sum.
static void choose_operands(int index, bool is_single, double operands[2]) {
    double tiny = is_single ? 0x1p-140 : 0x1p-1060, huge = is_single ? 0x1.8p127 : 0x1.8p1023;
    const double special[][2] = {
        {tiny, tiny}, {NAN, 1}, {1, NAN},      {-4, 1},       {49, 49},     {141, 141},
        {0, 0},       {1, 0},   {INFINITY, 2}, {2, INFINITY}, {huge, huge}, {huge, 0.5},
    };
    operands[0] = 1 + index * M_SQRT2;
    operands[1] = 1 + index * M_LN2;
    if (index < (int)COUNT_OF(special)) memcpy(operands, special[index], sizeof *special);
}

// Rounding to double and then to float is the same as rounding once, for all of these but fma.
static bool is_right(double got, double wanted, bool is_single) {
    return isnan(wanted) ? isnan(got) : got == (is_single ? (float)wanted : wanted);
}

static double fused(double a, double b, double c, bool is_single) {
    return is_single ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
}

static uint32_t judge(const double got[CASE_VALUES], bool is_subnormal, bool is_single) {
    double a = got[LEFT], b = got[RIGHT], product = is_single ? (float)(a * b) : a * b;
    if (is_subnormal) return got[SUM] != 0 ? 0 : LANG_FLUSHES_SUBNORMALS;
    int order = (a < b) + !(a <= b) * 2 + (a == b) * 4 + (isnan(a) ? 8 : 16);
    bool is_fused = is_right(got[LONE_FMA], fused(a, a, -b, is_single), is_single) &&
                    is_right(got[RESIDUAL], fused(a, b, -product, is_single), is_single);
    return (is_fused || !isfinite(product) ? 0 : LANG_SPLITS_FMA) |
           (is_right(got[QUOTIENT], a / b, is_single) ? 0 : LANG_ROUGH_DIVISION) |
           (is_right(got[ROOT], sqrt(a), is_single) ? 0 : LANG_ROUGH_ROOT) |
           (got[ORDER] == order ? 0 : LANG_COMPARES_NAN_WRONGLY);
}

static wf_status run_cases(wf_device *device, struct cases *cases, struct argument arguments[2]) {
    struct lang_request request = {
        .source = source,
        .definitions =
            &(struct lang_definition){"HAS_DOUBLES", device->traits.has_float64 ? "1" : "0"},
        .definition_count = 1,
        .block = {CASES},
        .trusted = true,
    };
    void *data[] = {cases->floats, cases->doubles};
    const uint64_t bytes[] = {sizeof cases->floats, sizeof cases->doubles};
    for (int i = 0; i < 2; i++) {
        TRY(buffer_create(device, bytes[i], &arguments[i].buffer));
        TRY(buffer_upload(arguments[i].buffer, 0, data[i], bytes[i]));
    }
    struct kernel *kernel;
    TRY(kernel_get(device, &request, &kernel));
    TRY(kernel_launch(kernel, &(struct launch){.arguments = arguments, .argument_count = 2}));
    for (int i = 0; i < 2; i++) TRY(buffer_download(arguments[i].buffer, 0, data[i], bytes[i]));
    return WF_OK;
}

// The user's cap is not for the probe, which leaves nothing in the heap or the counters.
static wf_status run_unseen(wf_device *device, struct cases *cases) {
    uint64_t cap = device->heap.cap;
    device->heap.cap = HEAP_BYTES;
    struct argument arguments[2] = {0};
    wf_status status = run_cases(device, cases, arguments);
    for (int i = 0; i < 2; i++) buffer_release(arguments[i].buffer);
    heap_trim(&device->heap);
    device->heap.cap = cap;
    wf_stats_reset(device);
    return status;
}

wf_status probe_arithmetic(wf_device *device) {
    // The others specify their arithmetic.
    if (device->target.dialect != LANG_WGSL) return WF_OK;
    struct cases cases = {0};
    for (int i = 0; i < CASES; i++) {
        choose_operands(i, true, cases.doubles[i]);
        for (int j = LEFT; j <= RIGHT; j++) cases.floats[i][j] = (float)cases.doubles[i][j];
        choose_operands(i, false, cases.doubles[i]);
    }
    TRY(run_unseen(device, &cases));
    for (int i = 0; i < CASES; i++) {
        double widened[CASE_VALUES];
        for (int j = 0; j < CASE_VALUES; j++) widened[j] = cases.floats[i][j];
        device->target.flaws |= judge(widened, i == 0, true);
        if (device->traits.has_float64)
            device->target.flaws |=
                lang_flaw_of(judge(cases.doubles[i], i == 0, false), WF_FLOAT64);
    }
    return WF_OK;
}

const char *probe_flaw_name(const wf_device *device, size_t index) {
    for (size_t i = 0; i < 2 * COUNT_OF(flaw_names); i++)
        if (device->target.flaws & (uint32_t)flaw_names[i / 2].flaw << i % 2 && index-- == 0)
            return flaw_names[i / 2].names[i % 2];
    return NULL;
}
