// The front end must not crash, hang or leak on any text, and what it accepts must print for both
// targets. An input that starts with a byte above 127 picks its way through a small grammar, which
// reaches much deeper than mutated text. accepted.wk makes a good seed.
//
// With WEFT_FUZZ_COMPILE=1, wgpu and NVRTC compile what was printed. That is slow: use it to replay
// a corpus, with -runs=0.
#include "base/memory.h"
#include "device/device.h"
#include "nvrtc_check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/device.h>

// In a production, @ and a letter stand for one of that letter's productions. The first ends it.
static const char *const productions[] = {
    ['S'] = ";`@S @S`@S @S @S`@P = @E;`@P @A @E;`@P++;`{ @T v = @E; @S }`{ @T@W u = @V; @S }`"
            "{ const @T v = @E; @S }`if (@E) { @S }`if (@E) { @S } else { @S }`"
            "for (@T j = @E; j < @E; j++) { @L }`while (@E) { @L }`"
            "unroll for (int j = 0; j < 2; j++) { @L }`barrier();`return;`fail(\"no\");`u = @V;`"
            "store@W(own, @I, @E);`store4(mine, @I, @V);`atomic_store(z[@I], @E);`"
            "{ chunk own = chunk_of(tile, BLOCK, THREAD, @M); @S }`{ @T a[2][2] = {{@E}, {@E, 1}}; "
            "v = a[@I][1]; }",
    ['L'] = "break;`continue;`@S`@S @L`if (@E) { @L } @S`{ int t = j; @L }",
    ['P'] = "v`n`u.y`a[@I]`mine[@I]`own[@I]",
    ['A'] = "+=`-=`*=`/=",
    ['E'] =
        "v`n`t`@C`@P`@I`x[@I]`tile[1][@I]`table[@I]`(@E @O @E)`(@E ? @E : @E)`(@T)@E`(-@E)`!@E`"
        "@F(@E)`min(@E, @E)`max(@E, @E)`fma(@E, @E, @E)`helper(@E)`(@V).y`(@P = @E)`"
        "as_float(@I)`as_double(@I)`as_half(@I)`warp_sum(@E, 2)`warp_max(@E, 32)`"
        "warp_shuffle_up(@E, @I, 16)`atomic_@X(z[@I], @E)`atomic_compare_exchange(z[@I], @E, @E)",
    ['I'] = "t`0`1`2u`3l`n`(int)@E`(ulong)@E`(char)@E`(bool)@E`(@I @B @I)`(@I @B "
            "(long)@C)`~@I`@G(@I)`mul_hi(@I, @I)`"
            "len(x)`block_id.y`scope_id(GRID, WARP(8))`has(mine, @I)`index_of(own, "
            "@I)`warp_ballot(@E, 16)`as_uint((float)@E)",
    ['V'] = "u`float4(@E)`(@T4)u`load4(x, @I)`load4(tile[0], @I)`(@V * @V)`(@V * @E)`(@V ? @V : "
            "@E)`@F(@V)`"
            "long4(@E, @E, 1, 2)`warp_shuffle(@V, @I, 4)",
    ['C'] = "0`1`(-1)`0.5`1e38f`1e-40f`1e300`NAN`INFINITY`true`0x7fffffff`0xffffffffu`(-"
            "0x7fffffffffffffff - 1)`(1 << 31)`64",
    ['O'] = "+`-`*`/`<`>=`==`!=`&&`||",
    ['B'] = "+`-`*`/`%`&`|`^`<<`>>`<",
    ['F'] = "abs`isnan`floor`sqrt`fabsf`cbrt",
    ['G'] = "clz`ctz`popcount`abs",
    ['X'] = "add`min`max`exchange",
    ['T'] = "float`bool`char`short`int`long`uchar`ushort`uint`ulong`half`bfloat`double",
    ['Z'] = "float`int`uint",
    ['W'] = "4`2",
    ['M'] =
        "map_linear(4)`map_linear(@I)`map_continuous(@I)`map_continuous(n)`"
        "map_reshape(local(4, n: @I), threads(@I, 4), order(i0, reversed(t1), t0, i1), offset(n))",
    ['K'] = "unchecked kernel`kernel",
};

static const char frame[] = "const @T table[] = {@C, @C, @C, @C};"
                            "@T helper(@T v) { if (v > @C) return @C; return v + 1; }"
                            "@K void k(const @T x[], @T y[], atomic @Z z[], @T v, int n) {"
                            "  uint t = thread_id.x; shared @T tile[2][64]; @T a[4]; @T4 u;"
                            "  chunk mine = chunk_of(y, GRID, THREAD, map_linear(4));"
                            "  chunk own = chunk_of(tile, BLOCK, THREAD, map_linear(4));"
                            "  @S @S }";

struct choices {
    const uint8_t *next;
    const uint8_t *end;
};

static void expand(struct text *source, const char *pattern, struct choices *choices, int depth) {
    for (const char *at = pattern; *at && *at != '`'; at++) {
        if (*at != '@') {
            text_append_bytes(source, at, 1);
            continue;
        }
        const char *all = productions[(int)*++at];
        const char *chosen = all;
        int skips = choices->next < choices->end && depth < 12 ? *choices->next++ : 0;
        while (skips--) chosen = strchr(chosen, '`') ? strchr(chosen, '`') + 1 : all;
        expand(source, chosen, choices, depth + 1);
    }
}

static void need(wf_status status, const struct lang_request *request) {
    // Arithmetic in float64 is refused where it is missing, and a device has limits of its own.
    if (status == WF_OK || status == WF_ERROR_UNSUPPORTED || status == WF_ERROR_LIMIT) return;
    fprintf(stderr, "%s\n%s\n", request->source, error_message());
    abort();
}

static void compile_for_real(const struct lang_request *request) {
    static const char *const options[] = {"webgpu", "webgpu, features=none"};
    static wf_device *devices[COUNT_OF(options)];
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        struct kernel *kernel;
        if (!devices[i] && wf_device_open(options[i], &devices[i]) != WF_OK) abort();
        need(kernel_get(devices[i], request, &kernel), request);
    }
    struct text source = {0};
    if (!has_nvrtc()) abort();
    need(append_as_cuda(&source, request), request);
    need(compile_with_nvrtc(&source), request);
    fputs("compiled\n", stdout);
}

static void print_for_all(const struct lang_module *module, const struct lang_request *request) {
    static uint32_t segment_counts[1024] = {2, 3, 2};
    static const struct lang_target targets[] = {
        {.dialect = LANG_CUDA},
        {.has_int64 = true,
         .has_float64 = true,
         .is_nvidia = true,
         .subgroup_size = 32,
         .flaws = LANG_ROUGH_DIVISION | LANG_ROUGH_ROOT | LANG_FLUSHES_SUBNORMALS},
        {.is_software = true,
         .flaws = UINT32_MAX,
         .feigns_flaws = true,
         .max_bindings = 8,
         .segment_counts = segment_counts,
         .segment_bytes = 4096},
    };
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        struct lang_output output;
        need(lang_print(module, &targets[i], &output), request);
        lang_output_free(&output);
    }
    if (getenv("WEFT_FUZZ_COMPILE")) compile_for_real(request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct text source = {0}, names = {0};
    if (size && data[0] > 127)
        expand(&source, frame, &(struct choices){data + 1, data + size}, 0);
    else
        text_append_bytes(&source, data, size);
    struct lang_request request = {.source = text_string(&source), .block = {32, 2}};
    // A source of several kernels is tried with one of them.
    if (lang_list_kernels(&request, &names) == WF_OK && names.length) {
        request.entry = names.data + size % names.length;
        while (request.entry > names.data && request.entry[-1]) request.entry--;
    }
    struct lang_module *module;
    if (lang_compile(&request, &module) == WF_OK) print_for_all(module, &request);
    lang_module_free(module);
    text_free(&names);
    text_free(&source);
    return 0;
}
