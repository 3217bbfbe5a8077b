#include "ops/host/element_text.h"

#include "base/memory.h"
#include "ops/core/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FRACTION_DIGITS = 8, // inside an array
    ALL_DIGITS = 20,         // after the point: enough for a scalar of any dtype
};

// A finite number in pieces, which keeps the locale's decimal point out of the result.
struct decimal {
    char whole[24]; // with the sign
    char fraction[ALL_DIGITS + 4];
    int exponent;
};

static struct decimal to_decimal(double value, int fraction_digits, bool is_scientific) {
    static const char digits[] = "0123456789";
    char text[64];
    snprintf(text, sizeof text, is_scientific ? "%.*e" : "%.*f", fraction_digits, value);
    struct decimal decimal = {0};
    size_t whole_length = strspn(text, "-0123456789");
    memcpy(decimal.whole, text, MIN(whole_length, sizeof decimal.whole - 1));
    const char *fraction = text + whole_length + strcspn(text + whole_length, digits);
    memcpy(decimal.fraction, fraction, (size_t)fraction_digits);
    if (is_scientific) decimal.exponent = (int)strtol(strrchr(text, 'e') + 1, NULL, 10);
    return decimal;
}

// The fewest digits after the point that read back as the same value, but no more than `most`.
static struct decimal to_shortest(double value, wf_dtype dtype, int most, bool is_scientific) {
    int count = 0;
    for (; count < most; count++) {
        char text[64];
        snprintf(text, sizeof text, is_scientific ? "%.*e" : "%.*f", count, value);
        if (dtype_round(dtype, strtod(text, NULL)) == value) break;
    }
    struct decimal decimal = to_decimal(value, count, is_scientific);
    while (count > 0 && decimal.fraction[count - 1] == '0') decimal.fraction[--count] = 0;
    return decimal;
}

// From here on, a dtype's digits no longer reach the point.
static double positional_limit(wf_dtype dtype, double for_float64) {
    return dtype == WF_FLOAT64 ? for_float64 : dtype == WF_FLOAT32 ? 1e6 : 1e3;
}

static double float_at(const void *elements, int64_t index, wf_dtype dtype) {
    return number_to_double(
        number_load((const char *)elements + (size_t)index * dtype_size(dtype), dtype));
}

static bool needs_exponents(wf_dtype dtype, const void *elements, int64_t count) {
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < count; i++) {
        double size = fabs(float_at(elements, i, dtype));
        if (size == 0 || !isfinite(size)) continue;
        least = MIN(least, size);
        most = MAX(most, size);
    }
    return most >= positional_limit(dtype, 1e8) || least < dtype_round(dtype, 1e-4) ||
           dtype_round(dtype, most / least) > 1000;
}

// The point and all that follows it.
static int tail_width(const struct element_style *style) {
    return 1 + style->fraction_width + (style->is_scientific ? 2 + style->exponent_width : 0);
}

static const char *nonfinite_text(double value) {
    return isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
}

static struct element_style float_style(wf_dtype dtype, const void *elements, int64_t count) {
    struct element_style style = {dtype, needs_exponents(dtype, elements, count), 0, 0, 2};
    int nonfinite_width = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = float_at(elements, i, dtype);
        if (!isfinite(value)) {
            nonfinite_width = MAX(nonfinite_width, (int)strlen(nonfinite_text(value)));
            continue;
        }
        struct decimal decimal =
            to_shortest(value, dtype, MAX_FRACTION_DIGITS, style.is_scientific);
        style.whole_width = MAX(style.whole_width, (int)strlen(decimal.whole));
        style.fraction_width = MAX(style.fraction_width, (int)strlen(decimal.fraction));
        if (abs(decimal.exponent) >= 100) style.exponent_width = 3;
    }
    style.whole_width = MAX(style.whole_width, nonfinite_width - tail_width(&style));
    return style;
}

struct element_style element_style_for(wf_dtype dtype, const void *elements, int64_t count,
                                       int rank) {
    if (dtype_is_float(dtype)) return float_style(dtype, elements, count);
    struct element_style style = {.dtype = dtype};
    if (dtype == WF_BOOL && rank > 0) style.whole_width = (int)strlen("False");
    for (int64_t i = 0; i < count; i++) {
        const char *element = (const char *)elements + (size_t)i * dtype_size(dtype);
        style.whole_width = (int)strlen(element_text(&style, element).text);
    }
    return style;
}

static struct element_text float_text(const struct element_style *style, double value) {
    struct element_text result;
    if (!isfinite(value)) {
        snprintf(result.text, sizeof result.text, "%*s", style->whole_width + tail_width(style),
                 nonfinite_text(value));
    } else if (style->is_scientific) {
        struct decimal decimal = to_decimal(value, style->fraction_width, true);
        snprintf(result.text, sizeof result.text, "%*s.%se%+0*d", style->whole_width, decimal.whole,
                 decimal.fraction, style->exponent_width + 1, decimal.exponent);
    } else {
        struct decimal decimal = to_shortest(value, style->dtype, MAX_FRACTION_DIGITS, false);
        snprintf(result.text, sizeof result.text, "%*s.%-*s", style->whole_width, decimal.whole,
                 style->fraction_width, decimal.fraction);
    }
    return result;
}

struct element_text element_text(const struct element_style *style, const void *element) {
    wf_array number = number_load(element, style->dtype);
    if (number.kind == WF_KIND_FLOAT) return float_text(style, number_to_double(number));
    struct element_text result;
    int width = style->whole_width;
    if (number.kind == WF_KIND_BOOL)
        snprintf(result.text, sizeof result.text, "%*s", width, number.bits ? "True" : "False");
    else if (number.kind == WF_KIND_INT)
        snprintf(result.text, sizeof result.text, "%*" PRId64, width, (int64_t)number.bits);
    else
        snprintf(result.text, sizeof result.text, "%*" PRIu64, width, number.bits);
    return result;
}

struct element_text element_text_alone(wf_dtype dtype, const void *element) {
    double value = float_at(element, 0, dtype), size = fabs(value);
    if (!dtype_is_float(dtype) || !isfinite(value))
        return element_text(&(struct element_style){.dtype = dtype}, element);
    bool is_scientific = size != 0 && (size < 1e-4 || size >= positional_limit(dtype, 1e16));
    struct decimal decimal = to_shortest(value, dtype, ALL_DIGITS, is_scientific);
    bool has_fraction = decimal.fraction[0] != 0;
    struct element_text result;
    if (is_scientific)
        snprintf(result.text, sizeof result.text, "%s%s%se%+03d", decimal.whole,
                 has_fraction ? "." : "", decimal.fraction, decimal.exponent);
    else
        snprintf(result.text, sizeof result.text, "%s.%s", decimal.whole,
                 has_fraction ? decimal.fraction : "0");
    return result;
}
