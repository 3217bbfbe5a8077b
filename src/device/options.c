#include "device/options.h"

#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define NO_DEFAULT UINT64_MAX

enum {
    MAX_OPTION_LENGTH = 80
};

struct limit_info {
    const char *name;
    uint64_t least;
    uint64_t portable; // what every device has
    bool is_feature;
};

static const struct limit_info limit_table[LIMIT_COUNT] = {
    [WF_LIMIT_MEMORY_BYTES] = {"heap_cap", BUFFER_ALIGNMENT, NO_DEFAULT, false},
    [WF_LIMIT_BINDING_BYTES] = {"binding_bytes", 4096, 128 << 20, false},
    [WF_LIMIT_BINDINGS] = {"bindings", 8, 8, false},
    [WF_LIMIT_BLOCK_THREADS] = {"block_threads", 64, 256, false},
    [WF_LIMIT_SHARED_BYTES] = {"shared_bytes", 16384, 16384, false},
    [WF_LIMIT_GRID_BLOCKS] = {"grid_blocks", 8, 65535, false},
    [WF_LIMIT_ARGUMENT_BYTES] = {"argument_bytes", 1024, NO_DEFAULT, false},
    [WF_LIMIT_PUSH_CONSTANT_BYTES] = {"push_constant_bytes", 0, NO_DEFAULT, true},
    [WF_LIMIT_PROCESSORS] = {"processors", 1, NO_DEFAULT, false},
    [WF_LIMIT_SUBGROUP_SIZE] = {"subgroup_size", 0, NO_DEFAULT, true},
    [WF_LIMIT_FLOAT64] = {"float64", 0, NO_DEFAULT, true},
    [WF_LIMIT_INT64] = {"int64", 0, NO_DEFAULT, true},
    [WF_LIMIT_FORWARD_PROGRESS] = {"forward_progress", 0, NO_DEFAULT, true},
    [WF_LIMIT_TIMESTAMPS] = {"timestamps", 0, NO_DEFAULT, true},
};

static const char *const family_options[FAMILY_COUNT] = {
    [FAMILY_ELEMENTWISE] = "workgroup_size.elementwise",
    [FAMILY_REDUCTION] = "workgroup_size.reduction",
    [FAMILY_SCAN] = "workgroup_size.scan",
    [FAMILY_SORT] = "workgroup_size.sort",
    [FAMILY_SCATTER] = "workgroup_size.scatter",
    [FAMILY_MATMUL] = "workgroup_size.matmul",
};

const char *wf_limit_name(wf_limit limit) {
    return (unsigned)limit < LIMIT_COUNT ? limit_table[limit].name : NULL;
}

bool options_parse_number(const char *text, uint64_t *number) {
    static const char units[] = "KMGT";
    if (!isdigit((unsigned char)*text)) return false;
    for (*number = 0; isdigit((unsigned char)*text); text++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *text - '0', number))
            return false;
    if (!*text) return true;
    const char *unit = strchr(units, toupper((unsigned char)*text));
    return unit && !text[1] &&
           !__builtin_mul_overflow(*number, (uint64_t)1024 << (10 * (unit - units)), number);
}

static wf_status parse_number(const char *name, const char *value, uint64_t *number) {
    if (options_parse_number(value, number)) return WF_OK;
    return error_set(WF_ERROR_VALUE, "%s takes a number such as 256 or 64M, not '%s'", name, value);
}

static wf_status parse_power_of_two(const char *name, const char *value, uint32_t least,
                                    uint32_t most, uint32_t *result) {
    uint64_t number;
    TRY(parse_number(name, value, &number));
    if (number && (number < least || number > most || (number & (number - 1))))
        return error_set(WF_ERROR_VALUE, "%s takes a power of two from %u to %u, not %s", name,
                         least, most, value);
    *result = (uint32_t)number;
    return WF_OK;
}

static wf_status parse_choice(const char *name, const char *value, const char *off, const char *on,
                              bool *result) {
    *result = strcmp(value, on) == 0;
    if (*result || strcmp(value, off) == 0) return WF_OK;
    return error_set(WF_ERROR_VALUE, "%s is %s or %s, not '%s'", name, off, on, value);
}

static wf_status parse_setting(struct options *options, const char *name, const char *value) {
    if (strcmp(name, "power") == 0)
        return parse_choice(name, value, "high", "low", &options->prefers_low_power);
    if (strcmp(name, "limits") == 0)
        return parse_choice(name, value, "adapter", "default", &options->has_default_limits);
    if (strcmp(name, "features") == 0)
        return parse_choice(name, value, "all", "none", &options->has_no_features);
    if (strcmp(name, "arithmetic") == 0)
        return parse_choice(name, value, "native", "rough", &options->has_rough_arithmetic);
    if (strcmp(name, "heap_size") == 0) return parse_number(name, value, &options->heap_size);
    if (strcmp(name, "matmul_tile") == 0)
        return parse_power_of_two(name, value, 8, 128, &options->matmul_tile);
    if (strcmp(name, "thresholds") == 0)
        return parse_power_of_two(name, value, 1, 1 << 30, &options->threshold_divisor);
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        if (strcmp(name, limit_table[limit].name) != 0) continue;
        options->has_limit[limit] = true;
        return parse_number(name, value, &options->limits[limit]);
    }
    bool is_known = false;
    for (int family = 0; family < FAMILY_COUNT; family++) {
        if (strcmp(name, family_options[family]) != 0 && strcmp(name, "workgroup_size") != 0)
            continue;
        TRY(parse_power_of_two(name, value, 32, 1024, &options->workgroup_size[family]));
        is_known = true;
    }
    return is_known ? WF_OK : error_set(WF_ERROR_VALUE, "there is no device option '%s'", name);
}

static wf_status parse_adapter(struct options *options, char *name) {
    char *colon = strchr(name, ':');
    if (colon) *colon = '\0';
    int place = backend_find(name);
    if (place < 0) return error_code();
    options->backend = backend_table[place]->name;
    options->has_index = colon != NULL;
    return colon ? parse_number("the adapter's index", colon + 1, &options->index) : WF_OK;
}

static wf_status parse_option(struct options *options, const char *text, size_t length) {
    char option[MAX_OPTION_LENGTH + 1];
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        if (isspace((unsigned char)text[i])) continue;
        if (kept == MAX_OPTION_LENGTH)
            return error_set(WF_ERROR_VALUE, "the device option '%.20s...' is too long", text);
        option[kept++] = text[i];
    }
    option[kept] = '\0';
    char *equals = strchr(option, '=');
    if (!equals) return kept ? parse_adapter(options, option) : WF_OK;
    *equals = '\0';
    return parse_setting(options, option, equals + 1);
}

wf_status options_parse(struct options *options, const char *list) {
    while (list && *list) {
        size_t length = strcspn(list, ",");
        TRY(parse_option(options, list, length));
        list += length + (list[length] == ',');
    }
    return WF_OK;
}

static wf_status resolve_limit(const struct options *options, const struct wf_adapter *adapter,
                               wf_limit limit, uint64_t *result) {
    const struct limit_info *info = &limit_table[limit];
    uint64_t most = adapter->limits[limit];
    uint64_t asked = options->limits[limit];
    *result = most;
    if (adapter->backend->fixed_limits >> limit & 1) return WF_OK;
    if (options->has_default_limits) *result = MIN(most, info->portable);
    if (options->has_no_features && info->is_feature) *result = 0;
    if (!options->has_limit[limit]) return WF_OK;
    if (asked < info->least)
        return error_set(WF_ERROR_VALUE, "%s must be at least %" PRIu64 ", not %" PRIu64,
                         info->name, info->least, asked);
    // A cap above the memory there is asks for nothing that the adapter lacks.
    if (limit == WF_LIMIT_MEMORY_BYTES) asked = MIN(asked, most);
    if (asked > most || (limit == WF_LIMIT_SUBGROUP_SIZE && asked && asked != most))
        return error_set(WF_ERROR_LIMIT, "%s=%" PRIu64 " was asked for, but %s has %" PRIu64,
                         info->name, asked, adapter->name, most);
    *result = asked;
    return WF_OK;
}

wf_status options_resolve(const struct options *options, const struct wf_adapter *adapter,
                          uint64_t limits[LIMIT_COUNT]) {
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        TRY(resolve_limit(options, adapter, limit, &limits[limit]));
    // WGSL reaches a double's bits through a 64-bit integer.
    if (!limits[WF_LIMIT_INT64]) limits[WF_LIMIT_FLOAT64] = 0;
    // Kernels find an element's segment with a shift.
    uint64_t *binding_bytes = &limits[WF_LIMIT_BINDING_BYTES];
    *binding_bytes = (uint64_t)1 << (63 - __builtin_clzll(*binding_bytes));
    for (int family = 0; family < FAMILY_COUNT; family++)
        if (options->workgroup_size[family] > limits[WF_LIMIT_BLOCK_THREADS])
            return error_set(WF_ERROR_LIMIT, "%s=%u is past the limit block_threads=%" PRIu64,
                             family_options[family], options->workgroup_size[family],
                             limits[WF_LIMIT_BLOCK_THREADS]);
    if (options->heap_size > limits[WF_LIMIT_MEMORY_BYTES])
        return error_set(WF_ERROR_LIMIT, "heap_size=%" PRIu64 " is past heap_cap=%" PRIu64,
                         options->heap_size, limits[WF_LIMIT_MEMORY_BYTES]);
    return WF_OK;
}
