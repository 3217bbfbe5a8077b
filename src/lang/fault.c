#include "lang/fault.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static _Atomic(const char *) names[64];

uint32_t lang_number_name(const char *name) {
    uint32_t number = 0;
    for (; number < COUNT_OF(names); number++) {
        const char *found = NULL;
        if (atomic_compare_exchange_strong(&names[number], &found, name)) break;
        if (strcmp(found, name) == 0) break;
    }
    return number;
}

static const char *name_of(uint32_t number) {
    const char *name = number < COUNT_OF(names) ? atomic_load(&names[number]) : NULL;
    return name ? name : "an operation";
}

int lang_find_placeholder(const char **text) {
    for (; **text; ++*text) {
        if (strncmp(*text, FAULT_NUMBER, strlen(FAULT_NUMBER)) == 0) return 2;
        if (strncmp(*text, FAULT_NAME, strlen(FAULT_NAME)) == 0) return 1;
    }
    return 0;
}

static void fill_in(const char *pattern, const uint32_t *values, char *message, size_t capacity) {
    for (size_t length = 0; length < capacity;) {
        const char *start = pattern;
        int words = lang_find_placeholder(&pattern);
        char number[24] = "";
        if (words == 2)
            snprintf(number, sizeof number, "%" PRId64,
                     (int64_t)((uint64_t)values[1] << 32 | values[0]));
        length +=
            (size_t)snprintf(message + length, capacity - length, "%.*s%s", (int)(pattern - start),
                             start, words == 1 ? name_of(*values) : number);
        if (!words) return;
        pattern = strchr(pattern, '}') + 1;
        values += words;
    }
}

wf_status lang_describe_fault(const struct lang_fault_site *sites, size_t site_count,
                              const uint32_t words[LANG_FAULT_WORDS], char *message,
                              size_t capacity) {
    size_t index = (size_t)words[FAULT_LAST_SITE] - 1;
    if (index < site_count && sites[index].has_values) index = (size_t)words[FAULT_OWN_SITE] - 1;
    struct lang_fault_site site = {WF_ERROR_VALUE, "a kernel wrote outside its arrays", false};
    if (index < site_count) site = sites[index];
    if (site.has_values)
        fill_in(site.message, words + FAULT_FIRST_VALUE, message, capacity);
    else
        snprintf(message, capacity, "%s", site.message);
    return site.code;
}
