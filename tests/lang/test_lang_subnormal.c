// On a driver that flushes, a value gets care wherever it could be subnormal, and nowhere else.
#include "harness.h"

#include <math.h>

#define SOURCE                                                                      \
    "float same(float v) { return v; }"                                             \
    "unchecked kernel void k(const float in[], float given, uint n, float out[]) {" \
    "  shared float room[2]; uint i = thread_id.x; float loaded = in[0], x;"        \
    "  float computed = loaded * given; %s"                                         \
    "  out[2 * i] = x > 0; out[2 * i + 1] = sqrt(x); }"

// Each leaves in x what it was given as `v`.
static const char *const routes[] = {
    "x = v;",
    "x = n > 1 ? v : INFINITY;",
    "x = -min(-abs(v), 1.0f);",
    "x = same(v);",
    "x = copysign(v, 1.0f);",
    "x = warp_shuffle_xor(v, 1, 2);",
    "room[i] = v; barrier(); x = room[1 - i];",
    "float4 all = float4(1, v, 2, 3); x = all.y;",
    "float all[3] = {1, 2, v}; x = all[n - 1];",
    "float y = 1, z = 1; for (uint j = 0; j < n; j++) { x = y; y = z; z = v; }",
};

static const char *const subnormals[] = {
    "loaded",
    "given",
    "0x1p-130f",
    "as_float(n << 18)",
    "(float)(bfloat)loaded",
    "nextafter(computed, 1.0f)",
};

static const char *const others[] = {"computed", "exp(loaded)", "sin(computed)", "(float)n"};

static void write_source(char source[static 1000], const char *value, const char *route) {
    char body[200];
    snprintf(body, sizeof body, "float v = %s; %s", value, route);
    snprintf(source, 1000, SOURCE, body);
}

static bool takes_care(const char *value, const char *route) {
    char source[1000];
    write_source(source, value, route);
    struct lang_module *module;
    struct lang_output output;
    assert_ok(lang_compile(&(struct lang_request){.source = source, .block = {2}}, &module));
    struct lang_target target = {.subgroup_size = 32, .flaws = LANG_FLUSHES_SUBNORMALS};
    assert_ok(lang_print(module, &target, &output));
    bool compares = strstr(text_string(&output.source), "_exact_less");
    assert_int_equal(compares, strstr(text_string(&output.source), "_is_subnormal") != NULL);
    lang_output_free(&output);
    lang_module_free(module);
    return compares;
}

TEST(only_values_that_may_be_subnormal_get_care) {
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        for (size_t j = 0; j < COUNT_OF(subnormals); j++)
            if (!takes_care(subnormals[j], routes[i])) fail_msg("%s %s", subnormals[j], routes[i]);
        for (size_t j = 0; j < COUNT_OF(others); j++)
            if (takes_care(others[j], routes[i])) fail_msg("%s %s", others[j], routes[i]);
    }
}

TEST(a_subnormal_number_keeps_its_value_along_each_route) {
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        char source[1000];
        write_source(source, "loaded", routes[i]);
        float in[] = {0x1p-130f}, out[4] = {0};
        struct job job = {
            .source = source,
            .block = {2},
            .operands = {ARRAY(in), {.value.f = 1}, {.value.u = 3}, ARRAY(out)},
        };
        assert_ok(run(devices[FULL_DEVICE], &job));
        if (out[0] != 1 || out[1] != 0x1p-65f) fail_msg("%s: %a, %a", routes[i], out[0], out[1]);
    }
}

static bool is_same(float got, float wanted) {
    return isnan(wanted) ? isnan(got) : got == wanted;
}

TEST(min_and_max_with_an_argument_are_those_with_an_element) {
    float x[] = {0, -0.0f, 0x1p-149f, -0x1p-149f, 0x1p-130f, -0x1p-130f, 0x1p-126f, -0x1p-126f,
                 1, -1,    2.5f,      -2.5f,      INFINITY,  -INFINITY,  NAN,       -NAN};
    for (uint32_t j = 0; j < COUNT_OF(x); j++) {
        float out[COUNT_OF(x)][6] = {0};
        struct job job = {
            "unchecked kernel void k(const float x[], float bound, uint j, float out[]) {"
            "  float a = x[thread_id.x], b = x[j];"
            "  float all[] = {max(a, b), min(a, b), max(a, bound), min(a, bound), max(bound, a), "
            "min(bound, a)};"
            "  unroll for (uint i = 0; i < 6; i++) out[thread_id.x * 6 + i] = all[i]; }",
            .block = {COUNT_OF(x)},
            .operands = {ARRAY(x), {.value.f = x[j]}, {.value.u = j}, ARRAY(out)},
        };
        assert_ok(run(devices[FULL_DEVICE], &job));
        for (size_t i = 0; i < COUNT_OF(x); i++) {
            for (int form = 0; form < 6; form++) {
                float got = out[i][form], wanted = (form % 2 ? fminf : fmaxf)(x[i], x[j]);
                bool zero_differs =
                    form < 4 && got == 0 && !signbit(got) != !signbit(out[i][form % 2]);
                if (!is_same(got, isnan(x[i]) || isnan(x[j]) ? NAN : wanted) || zero_differs)
                    fail_msg("form %d of %a and %a gave %a", form, x[i], x[j], got);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_values_that_may_be_subnormal_get_care),
        cmocka_unit_test(a_subnormal_number_keeps_its_value_along_each_route),
        cmocka_unit_test(min_and_max_with_an_argument_are_those_with_an_element),
    };
    return cmocka_run_group_tests(tests, open_devices, close_devices);
}
