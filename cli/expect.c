#include "expect.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SHOWN = 3 // wrong elements of one check
};

struct allocation {
    struct allocation *next;
    max_align_t items[];
};

static struct group {
    struct allocation *allocations;
    uint64_t seed;
    size_t values;
    bool has_failed;
} group;

void *group_alloc(size_t count, size_t item_bytes) {
    struct allocation *block = calloc(1, sizeof *block + count * item_bytes);
    if (!block) {
        fputs("weft: out of host memory\n", stderr);
        exit(1);
    }
    block->next = group.allocations;
    group.allocations = block;
    return block->items;
}

// The upper halves of two steps of Knuth's congruential generator.
uint64_t next_random(void) {
    uint64_t bits = 0;
    for (int half = 0; half < 2; half++) {
        group.seed = group.seed * 6364136223846793005U + 1442695040888963407U;
        bits = bits << 32 | group.seed >> 32;
    }
    return bits;
}

// ---- Formats ----

static int places_of(wf_dtype dtype) {
    return wf_dtype_describe(dtype)->fraction_bits;
}

static int bias_of(wf_dtype dtype) {
    return wf_dtype_describe(dtype)->max_exponent;
}

static long double least_normal(wf_dtype dtype) {
    return ldexpl(1, 1 - bias_of(dtype));
}

static long double spacing(long double x, wf_dtype dtype) {
    return ldexpl(1, ilogbl(fmaxl(fabsl(x), least_normal(dtype))) - places_of(dtype));
}

bool is_subnormal(long double x, wf_dtype dtype) {
    return x != 0 && fabsl(x) < least_normal(dtype);
}

long double rounded(long double x, wf_dtype dtype) {
    if (!isfinite(x)) return x;
    x = rintl(x / spacing(x, dtype)) * spacing(x, dtype);
    return x != 0 && ilogbl(x) > bias_of(dtype) ? copysignl(INFINITY, x) : x;
}

uint64_t wrapped(uint64_t bits, wf_dtype dtype) {
    int spare = 64 - 8 * (int)wf_dtype_size(dtype);
    return is_signed(dtype) ? (uint64_t)((int64_t)(bits << spare) >> spare)
                            : bits << spare >> spare;
}

static long double decode_float(uint64_t bits, wf_dtype dtype) {
    int places = places_of(dtype), bias = bias_of(dtype);
    int exponent = (int)(bits >> places) & (2 * bias + 1);
    long double size = ldexpl((long double)(bits & ((1ULL << places) - 1)), -places);
    if (exponent > 2 * bias)
        size = size == 0 ? INFINITY : NAN;
    else
        size = exponent ? ldexpl(1 + size, exponent - bias) : size * least_normal(dtype);
    return bits >> (8 * wf_dtype_size(dtype) - 1) ? -size : size;
}

static uint64_t encode_float(long double x, wf_dtype dtype) {
    int places = places_of(dtype), bias = bias_of(dtype);
    long double size = fabsl(rounded(x, dtype));
    uint64_t bits = (uint64_t)(2 * bias + 1) << places | (uint64_t) !!isnan(x) << (places - 1);
    if (isfinite(size))
        bits = ((uint64_t)(ilogbl(fmaxl(size, least_normal(dtype))) + bias - 1) << places) +
               (uint64_t)(size / spacing(size, dtype));
    return bits | (uint64_t) !!signbit(x) << (8 * wf_dtype_size(dtype) - 1);
}

wf_array upload(const number *items, wf_dtype dtype, wf_shape shape) {
    size_t count = 1, size = wf_dtype_size(dtype);
    for (int axis = 0; axis < shape.rank; axis++) count *= (size_t)shape.dims[axis];
    char *bytes = group_alloc(count, size);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits =
            wf_dtype_is_float(dtype) ? encode_float(items[i].real, dtype) : items[i].bits;
        memcpy(bytes + i * size, &bits, size);
    }
    return wf_from_host(bytes, dtype, shape);
}

// ---- Comparing ----

static void begin_failure(void) {
    fputs(group.has_failed ? "    " : "FAILED\n    ", stdout);
    group.has_failed = true;
}

void expect_that(bool holds, const char *format, ...) {
    group.values++;
    if (holds) return;
    begin_failure();
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

static bool is_right(const struct check *check, number got, number wanted, wf_dtype dtype) {
    if (!wf_dtype_is_float(dtype)) return wrapped(got.bits, dtype) == wrapped(wanted.bits, dtype);
    long double nearest = rounded(wanted.real, dtype), error = fabsl(got.real - wanted.real);
    if (isnan(nearest)) return isnan(got.real);
    if (error <= check->absolute && check->absolute > 0) return true;
    if (got.real == nearest) return !signbit(got.real) == !signbit(nearest);
    if (isinf(nearest) || (check->is_exact_if_possible && nearest == wanted.real)) return false;
    return error <= check->ulps * spacing(wanted.real, dtype);
}

static void print_number(const char *before, number x, wf_dtype dtype) {
    if (wf_dtype_is_float(dtype))
        printf("%s%.*Lg", before, dtype == WF_FLOAT64 ? 17 : 9, rounded(x.real, dtype));
    else
        printf(is_signed(dtype) ? "%s%" PRId64 : "%s%" PRIu64, before, wrapped(x.bits, dtype));
}

static void print_wrong(const struct check *check, size_t index, number got, wf_dtype dtype) {
    begin_failure();
    if (check->operands[0]) {
        printf("%s %s", wf_dtype_name(check->operand_dtype), check->name);
        for (int i = 0; i < 2 && check->operands[i]; i++)
            print_number(i ? ", " : "(", check->operands[i][index], check->operand_dtype);
        putchar(')');
    } else {
        printf("%s %s, element %zu", wf_dtype_name(dtype), check->name, index);
    }
    print_number(": got ", got, dtype);
    print_number(", wanted ", check->wanted[index], dtype);
    putchar('\n');
}

void expect(struct check check) {
    wf_dtype dtype = wf_dtype_of(check.got);
    size_t size = wf_dtype_size(dtype), wrong = 0;
    char *bytes = group_alloc(check.count, size);
    if (wf_read(check.got, bytes, check.count * size) != WF_OK) {
        expect_that(false, "%s: %s", check.name, wf_last_error());
        return;
    }
    for (size_t i = 0; i < check.count; i++) {
        if (check.is_open && check.is_open[i]) continue;
        number got = {0};
        memcpy(&got.bits, bytes + i * size, size);
        if (wf_dtype_is_float(dtype)) got.real = decode_float(got.bits, dtype);
        group.values++;
        if (!is_right(&check, got, check.wanted[i], dtype) && wrong++ < MAX_SHOWN)
            print_wrong(&check, i, got, dtype);
    }
    if (wrong > MAX_SHOWN) printf("    and %zu more of its %zu\n", wrong - MAX_SHOWN, check.count);
}

bool run_group(const char *name, void (*checks)(void)) {
    // The name goes out first, so that a driver that hangs or crashes shows where.
    printf("%-22s", name);
    fflush(stdout);
    group = (struct group){.seed = 1};
    wf_scope scope = wf_scope_begin();
    checks();
    wf_scope_end(scope);
    for (struct allocation *block = group.allocations, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    if (!group.has_failed && group.values) printf("ok, %zu values\n", group.values);
    if (!group.values) puts("skipped: the device lacks it");
    return !group.has_failed;
}
