// Wrong kernels are refused, each with a message that says what is wrong. No device is needed.
#include "base/memory.h"
#include "lang/lang.h"
#include "support/test.h"

#include <string.h>

struct refusal {
    const char *source;
    const char *message;
};

#define KERNEL(body)                                                             \
    "kernel void k(const float x[], float out[], atomic int counts[], uint n) {" \
    " shared float tile[64]; uint t = thread_id.x; float v = 0; " body "}"
#define MINE "chunk mine = chunk_of(out, GRID, THREAD, map_linear(1));"
#define OWN "chunk own = chunk_of(tile, BLOCK, THREAD, map_linear(1));"
#define PAIRS "chunk pairs = chunk_of(tile, BLOCK, THREAD, map_linear(2));"
#define OURS "chunk ours = chunk_of(out, GRID, BLOCK, map_continuous(64));"
#define GRID_MAP(map) "chunk c = chunk_of(out, GRID, THREAD, " map "); c[0] = 1;"

static const struct refusal chains[] = {
    {KERNEL("n = scope_id(THREAD, BLOCK);"), "no transition from THREAD to BLOCK"},
    {KERNEL("n = scope_dim(WARP(32), WARP(8));"), "no transition from WARP(32) to WARP(8)"},
    {KERNEL("chunk c = chunk_of(out, GRID, GRID, map_linear(1));"),
     "no transition from GRID to GRID"},
    {KERNEL(OURS "chunk c = chunk_of(ours, WARP(32), THREAD, map_linear(1));"),
     "'ours' ends at BLOCK"},
    {KERNEL("chunk w = chunk_of(out, GRID, WARP(32), map_linear(1));"
            "chunk c = chunk_of(w, WARP(16), THREAD, map_linear(1));"),
     "'w' ends at WARP(32)"},
    {KERNEL("chunk c = chunk_of(out, BLOCK, THREAD, map_linear(1));"), "must start at GRID"},
    {KERNEL("chunk c = chunk_of(tile, GRID, THREAD, map_linear(1));"), "must start at BLOCK"},
    {KERNEL("chunk c = chunk_of(tile, WARP(32), THREAD, map_linear(1));"), "must start at BLOCK"},
    {KERNEL("out[global_id.x] = 1;"), "could write the same element of 'out'"},
    {KERNEL("store4(out, 4 * t, float4(1));"), "could write the same element of 'out'"},
    {KERNEL("tile[t] = 1;"), "chunk_of(tile, BLOCK, THREAD"},
    {KERNEL(OURS "ours[t] = 1;"), "chunk_of(ours, BLOCK, THREAD"},
    {KERNEL(MINE "chunk c = chunk_of(out, GRID, THREAD, map_linear(2));"), "already has a chain"},
    {KERNEL(OURS "chunk a = chunk_of(ours, BLOCK, THREAD, map_linear(1));"
                 "chunk b = chunk_of(ours, BLOCK, THREAD, map_linear(2));"),
     "already has a chain"},
    {KERNEL("unroll for (int i = 1; i < 3; i++) {" GRID_MAP("map_linear(i)") "}"),
     "already has a chain"},
    {KERNEL(MINE "mine[0] = out[0];"), "another thread may write"},
    {KERNEL(OURS "v = ours[0];"), "another thread may write"},
    {KERNEL("x[0] = 1;"), "'x' is const"},
    {KERNEL("chunk c = chunk_of(x, GRID, THREAD, map_linear(1)); c[0] = 1;"), "'x' is const"},
    {KERNEL("counts[0] += 1;"), "'counts' is atomic"},
    {KERNEL(MINE "atomic_add(mine[0], 1);"), "an element of an atomic array"},
    {KERNEL("chunk c = chunk_of(v, GRID, THREAD, map_linear(1));"), "chunk_of takes the name"},
    {KERNEL("chunk a = chunk_of(out, GRID, BLOCK, map_2d(8));"
            "chunk b = chunk_of(a, BLOCK, THREAD, map_linear(1));"),
     "it ends its chain"},
    {KERNEL(MINE "store4(mine, 0, float4(1));"), "aligned runs of 4"},
};

static const struct refusal maps[] = {
    {KERNEL(GRID_MAP("map_linear(0)")), "map_linear needs a width from 1"},
    {KERNEL(GRID_MAP("map_continuous(-1)")), "must be from 0 to"},
    {KERNEL(GRID_MAP("map_linear(1.5)")), "arguments are integers"},
    {KERNEL(GRID_MAP("map_reshape(local(2), threads(2, 2), order(i0, t0))")),
     "must name all 3 axes"},
    {KERNEL(GRID_MAP("map_reshape(local(2), threads(2), order(i0, i0))")), "names this axis twice"},
    {KERNEL(GRID_MAP("map_reshape(local(2), threads(2), order(i0, t1))")), "expected an axis"},
    {KERNEL(GRID_MAP("map_linear(t + 1)")), "may differ between the threads of a GRID"},
    {KERNEL(GRID_MAP("map_continuous(block_id.x)")), "may differ between the threads of a GRID"},
    {KERNEL("if (t < 3) n = 2;" GRID_MAP("map_linear(n)")), "may differ"},
    {KERNEL("for (uint i = 0; i < block_id.x; i++) n++;" GRID_MAP("map_linear(n)")), "may differ"},
    {KERNEL("uint w[2]; w[t & 1] = 2;" GRID_MAP("map_linear(w[0])")), "may differ"},
    {KERNEL(GRID_MAP("map_linear(atomic_add(counts[0], 1))")), "may differ"},
    {KERNEL(GRID_MAP("map_reshape(local(1), threads(64), offset((uint)x[t]))")), "may differ"},
    {"uint f(uint a) { if (a > 1) return 1; return 2; }" KERNEL(GRID_MAP("map_linear(f(t))")),
     "may differ"},
    {KERNEL("chunk c = chunk_of(tile, BLOCK, THREAD, map_linear(1 + scope_id(BLOCK, WARP(32))));"),
     "may differ between the threads of a BLOCK"},
    {KERNEL("chunk w = chunk_of(out, GRID, WARP(32), map_continuous(64));"
            "chunk c = chunk_of(w, WARP(32), THREAD, map_linear(warp_sum(t, 16)));"),
     "may differ between the threads of a WARP(32)"},
    {KERNEL("for (uint i = 1; i < n; i++) {" GRID_MAP("map_linear(i)") "}"),
     "may change from round to round"},
    {KERNEL("while (v < 3) { uint w = n * 2;" GRID_MAP("map_linear(w)") "n++; }"), "may change"},
    {KERNEL("for (int i = 0; i < 3; i++) {" GRID_MAP("map_linear(i > 1 ? len(x) / n : 1)") "}"),
     "may change"},
};

static const struct refusal divergence[] = {
    {KERNEL("if (t < 32) barrier();"), "only some threads of a block may reach this barrier"},
    {KERNEL("if (t >= n) return; barrier();"), "only some threads"},
    {KERNEL("for (uint i = t; i < n; i += 64) barrier();"), "only some threads"},
    {KERNEL("for (;;) { barrier(); if (x[t] > 0) break; }"), "only some threads"},
    {KERNEL("for (;;) { barrier(); if (x[t] > 0) return; }"), "only some threads"},
    {KERNEL("for (int i = 0; i < 3; i++) { if (t == i) continue; barrier(); }"),
     "only some threads"},
    {KERNEL("unroll for (int i = 0; i < 3; i++) { barrier(); if (t == i) break; }"),
     "only some threads"},
    {KERNEL("uint a = 0, b = 0; for (int i = 0; i < 3; i++) { if (a) barrier(); a = b; b = t; }"),
     "only some threads"},
    {KERNEL("if (scope_id(BLOCK, WARP(32)) == 0) v = warp_sum(v, 32);"), "may reach this warp_sum"},
    {KERNEL("v = t < 5 ? warp_shuffle(v, 0, 8) : 0;"), "may reach this warp_shuffle"},
    {KERNEL("n = t < 5 && warp_ballot(true, 8);"), "may reach this warp_ballot"},
    {KERNEL("if (atomic_load(counts[0])) barrier();"), "only some threads"},
    {"void wait() { barrier(); }" KERNEL("if (t) wait();"), "only some threads"},
    {"void wait(uint a) { if (a) barrier(); }" KERNEL("wait(n); wait(t);"), "only some threads"},
    {"void wait() { barrier(); }" KERNEL("if (t) return; wait();"), "only some threads"},
    {KERNEL("v = warp_sum(v, 12);"), "must be a power of two"},
    {KERNEL("v = warp_sum(v, n);"), "must be a constant"},
};

static const struct refusal hazards[] = {
    {KERNEL(OWN "own[0] = 1; v = tile[63 - t];"),
     "is read while other threads may still be writing"},
    {KERNEL(OWN "v = tile[63 - t]; own[0] = v;"),
     "is written while other threads may still be reading"},
    {KERNEL(OWN "own[0] += tile[0];"), "may still be reading"},
    {KERNEL(OWN "for (uint i = 0; i < n; i++) { own[0] = 1; barrier(); v += tile[i]; }"),
     "may still be reading"},
    {KERNEL(OWN "own[0] = 1; if (n) barrier(); v = tile[0];"), "may still be writing"},
    {KERNEL(OWN "own[0] = 1; for (uint i = 0; i < n; i++) barrier(); v = tile[0];"),
     "may still be writing"},
    {KERNEL(OWN "if (t) own[0] = 1; else v = tile[1];"), "may still be writing"},
    {KERNEL(OWN "if (t) { own[0] = 1; return; } v = tile[1];"), "may still be writing"},
    {KERNEL(OWN "for (;;) { own[0] = 1; if (n) break; barrier(); } v = tile[0];"),
     "may still be writing"},
    {KERNEL(OWN "while (n--) { v = tile[0]; barrier(); own[0] = 1; if (n) continue; barrier(); }"),
     "may still be writing"},
    {KERNEL(OWN "own[0] = 1; v = warp_sum(v, 32); v = tile[0];"), "may still be writing"},
    {KERNEL("chunk w = chunk_of(tile, BLOCK, WARP(32), map_continuous(32));"
            "chunk c = chunk_of(w, WARP(32), THREAD, map_linear(1)); c[0] = 1; v = w[0];"),
     "may still be writing"},
    {"shared int s[64]; int first() { return s[0]; }" KERNEL(
         "chunk c = chunk_of(s, BLOCK, THREAD, map_linear(1)); c[0] = 1; v = first();"),
     "may still be writing"},
    {KERNEL(OWN "own[0] = 1;" PAIRS), "is chunked anew"},
    {KERNEL(OWN "v = own[0];" PAIRS), "is chunked anew"},
    {KERNEL("for (uint i = 1; i < n; i++) { chunk c = chunk_of(tile, BLOCK, THREAD, "
            "map_linear(i)); c[0] = 1; }"),
     "is chunked anew"},
    {KERNEL("if (t) {" OWN "own[0] = 1; } else {" PAIRS "pairs[0] = 1; }"), "is chunked anew"},
    {KERNEL(OWN "barrier();" PAIRS "own[0] = 1;"), "the chunk 'own' has ended"},
    {KERNEL(OWN "if (n) {" PAIRS "} own[0] = 1;"), "the chunk 'own' has ended"},
    {KERNEL(OWN "while (n--) { own[0] = 1; barrier();" PAIRS "}"), "the chunk 'own' has ended"},
};

static const struct refusal language[] = {
    {"", "there is no kernel"},
    {"kernel void a() {} kernel void b() {}", "several kernels"},
    {"#define N 3", "no preprocessor"},
    {"kernel void k(float *x) {}", "there are no pointers"},
    {"kernel int k() {}", "a kernel returns void"},
    {"kernel void k(T x[]) {}", "unknown type 'T'"},
    {"kernel void k(float4 x[]) {}", "read vectors with load4"},
    {"kernel void k(atomic short x[]) {}", "atomics work on scalars of 32 or 64 bits"},
    {KERNEL("static int calls = 0;"), "cannot keep its value between calls"},
    {KERNEL("long double y = 0;"), "there is no long double"},
    {KERNEL("unsigned signed y = 0;"), "'signed' does not go with"},
    {KERNEL("long long long y = 0;"), "'long' does not go with"},
    {KERNEL("short long y = 0;"), "'long' does not go with"},
    {KERNEL("char int y = 0;"), "'int' does not go with"},
    {"int f(int a) { return f(a); }" KERNEL("n = f(1);"), "no recursion"},
    {"int f(int a) { if (a) return 1; }" KERNEL("n = f(1);"), "can reach its end without a result"},
    {"int f(int a[]) { return 1; }" KERNEL("n = f(1);"), "a helper takes scalars and vectors"},
    {"const int A = B, B = A;" KERNEL("n = A;"), "in terms of itself"},
    {"int counter;" KERNEL("n = counter;"), "must be a const scalar or table"},
    {KERNEL("goto end;"), "there is no 'goto'"},
    {KERNEL("v = TILE;"), "unknown name 'TILE'"},
    {KERNEL("v = _to_int(v);"), "unknown function '_to_int'"},
    {KERNEL("v = native_exp(v);"), "unknown function"},
    {KERNEL("v = sqrt(v, v);"), "does not take these 2 arguments"},
    {KERNEL("v = 1 v = 2;"), "expected ';'"},
    {KERNEL("v = (1;"), "expected ')' to close"},
    {KERNEL("/* v"), "never ends"},
    {KERNEL("v = 1.5.2;"), "malformed"},
    {KERNEL("n = 99999999999999999999;"), "too large"},
    {KERNEL("int t;"), "already declared"},
    {KERNEL("v = v % 2;"), "use fmod(a, b) or remainder"},
    {KERNEL("v = x[v];"), "an index is an integer"},
    {KERNEL("v = x;"), "needs 1 index"},
    {KERNEL("v = tile[64];"), "the index 64 is outside 'tile'"},
    {KERNEL("v = float2(1).z;"), "no such component"},
    {KERNEL("v = float4(1)[t];"), "must be constant"},
    {KERNEL("v = float4(1);"), "cannot be converted"},
    {KERNEL("v = barrier();"), "gives no value"},
    {KERNEL("float a[n];"), "must be a constant"},
    {KERNEL("unroll for (uint i = 0; i < n; i++) v++;"), "constant start, bound and step"},
    {KERNEL("break;"), "outside any loop"},
};

static const struct refusal limits[] = {
    {KERNEL("shared float big[12288];"), "bytes of shared memory"},
    {KERNEL("float big[65][64];"), "4096 elements at most"},
    {KERNEL("unroll for (int i = 0; i < 2; i += 0) v++;"), "once it is unrolled"},
    {"int a(int v) { return v + 1; }"
     "int b(int v) { unroll for (int i = 0; i < 99; i++) v = a(v); return v; }"
     "int c(int v) { unroll for (int i = 0; i < 99; i++) v = b(v); return v; }" KERNEL(
         "unroll for (int i = 0; i < 99; i++) n = c(n);"),
     "unrolled and inlined"},
};

static void check(const char *source, wf_status code, const char *message) {
    struct lang_module *module;
    wf_status status =
        lang_compile(&(struct lang_request){.source = source, .block = {64}}, &module);
    if (status == WF_OK) fail_msg("accepted: %.999s", source);
    if (status != code || !strstr(error_message(), message))
        fail_msg("%.999s\nexpected \"%s\" in:\n%s", source, message, error_message());
    assert_null(module);
}

#define CHECK_ALL(table, code) \
    for (size_t i = 0; i < COUNT_OF(table); i++) check((table)[i].source, code, (table)[i].message)

TEST(broken_chains) {
    CHECK_ALL(chains, WF_ERROR_COMPILE);
}

TEST(bad_map_arguments) {
    CHECK_ALL(maps, WF_ERROR_COMPILE);
}

TEST(barriers_that_only_some_threads_reach) {
    CHECK_ALL(divergence, WF_ERROR_COMPILE);
}

TEST(races_in_shared_memory) {
    CHECK_ALL(hazards, WF_ERROR_COMPILE);
}

TEST(what_the_language_lacks) {
    CHECK_ALL(language, WF_ERROR_COMPILE);
}

static void check_repeated(const char *opening, const char *closing, int count,
                           const char *message) {
    struct text source = {0};
    text_append(&source, "kernel void k(int n) {");
    for (int i = 0; i < count; i++) text_append(&source, opening);
    text_append(&source, "n");
    for (int i = 0; i < count; i++) text_append(&source, closing);
    text_append(&source, ";}");
    check(text_string(&source), WF_ERROR_LIMIT, message);
    text_free(&source);
}

TEST(sizes_past_the_limits) {
    CHECK_ALL(limits, WF_ERROR_LIMIT);
    check_repeated("(", ")", 100000, "nest more than 256 deep");
    check_repeated("~", "", 100000, "nest more than 256 deep");
    check_repeated("n = ", "", 100000, "nest more than 256 deep");
    check_repeated("if (n) ", "", 101, "nest more than 100 deep");
    check_repeated("n", "", 255, "255 characters at most");
    check_repeated("n + ", "", 1 << 18, "1048576 bytes at most");
}

TEST(an_error_shows_its_place) {
    struct lang_request request = {.source =
                                       "kernel void k(float out[]) {\n\t/* é */ out[0] = 1;\n}",
                                   .file = "a.c",
                                   .first_line = 40};
    struct lang_module *module;
    assert_int_equal(lang_compile(&request, &module), WF_ERROR_COMPILE);
    assert_string_equal(
        error_message(),
        "a.c:41:10: error: threads could write the same element of 'out'; write through a chunk "
        "that "
        "ends at THREAD, as in 'chunk mine = chunk_of(out, GRID, THREAD, map_linear(1));'\n"
        "   41 |  /* é */ out[0] = 1;\n"
        "      |          ^");
}

TEST(an_import_keeps_its_names_to_itself) {
    struct lang_import import = {
        "apply",
        "const int N = 3; int h(int a) { return a * N; } int f(int a) { return h(a); }"
        "int g(int a) { return thread_id.x; }",
        "f"};
    struct lang_request request = {.source = "kernel void k(int n) { n = apply(N); }",
                                   .imports = &import,
                                   .import_count = 1,
                                   .definitions = &(struct lang_definition){"N", "1 + 1"},
                                   .definition_count = 1};
    struct lang_module *module;
    assert_ok(lang_compile(&request, &module));
    lang_module_free(module);
    import.function = "g";
    assert_int_equal(lang_compile(&request, &module), WF_ERROR_COMPILE);
    assert_non_null(strstr(error_message(), "works on its arguments alone"));
    request.source = "kernel void k(int n) { n = h(n); }";
    assert_int_equal(lang_compile(&request, &module), WF_ERROR_COMPILE);
    assert_non_null(strstr(error_message(), "unknown function 'h'"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broken_chains),
        cmocka_unit_test(bad_map_arguments),
        cmocka_unit_test(barriers_that_only_some_threads_reach),
        cmocka_unit_test(races_in_shared_memory),
        cmocka_unit_test(what_the_language_lacks),
        cmocka_unit_test(sizes_past_the_limits),
        cmocka_unit_test(an_error_shows_its_place),
        cmocka_unit_test(an_import_keeps_its_names_to_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
