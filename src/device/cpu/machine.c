#include "device/cpu/machine.h"

#include "base/memory.h"
#include "device/threads.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    MAX_LINE_BYTES = 4096
};

// ---- The processor ----

#ifdef __x86_64__

void machine_name(char *name, size_t capacity) {
    unsigned words[13] = {0};
    for (unsigned i = 0; i < 12; i += 4)
        __get_cpuid(0x80000002 + i / 4, &words[i], &words[i + 1], &words[i + 2], &words[i + 3]);
    const char *start = (const char *)words + strspn((const char *)words, " ");
    int length = (int)strlen(start);
    while (length > 0 && start[length - 1] == ' ') length--;
    snprintf(name, capacity, "%.*s", length ? length : 6, length ? start : "x86-64");
}

void machine_describe(struct text *text) {
    static const unsigned leaves[][2] = {{0, 0}, {1, 0}, {7, 0}, {7, 1}, {0x80000001, 0}};
    for (size_t i = 0; i < COUNT_OF(leaves); i++) {
        unsigned a = 0, b = 0, c = 0, d = 0;
        __get_cpuid_count(leaves[i][0], leaves[i][1], &a, &b, &c, &d);
        text_format(text, "%x %x %x %x\n", a, leaves[i][0] == 1 ? 0 : b, c, d); // not which core
    }
    text_format(text, "%u\n", machine_vector_bytes());
}

uint32_t machine_vector_bytes(void) {
    return __builtin_cpu_supports("avx512vl") ? 64 : __builtin_cpu_supports("avx2") ? 32 : 16;
}

uint32_t machine_vector_registers(void) {
    return machine_vector_bytes() == 64 ? 32 : 16;
}

#else

void machine_name(char *name, size_t capacity) {
    snprintf(name, capacity, "AArch64");
}

void machine_describe(struct text *text) {
    text_append(text, "AArch64\n"); // code is compiled for the base architecture
}

uint32_t machine_vector_bytes(void) {
    return 16;
}

uint32_t machine_vector_registers(void) {
    return 32;
}

#endif

// ---- Control groups ----

// The first number of the file, over the second if there is one. Infinite for "max", -1 or no file.
static double read_ratio(const char *folder, const char *name) {
    char path[PATH_MAX + 32], line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return INFINITY;
    bool was_read = fgets(line, sizeof line, file);
    fclose(file);
    char *rest;
    long long first = strtoll(line, &rest, 10), second = strtoll(rest, NULL, 10);
    return was_read && first > 0 ? (double)first / (double)MAX(second, 1) : INFINITY;
}

static double processors_in(const char *folder) {
    double quota = read_ratio(folder, "cpu.cfs_quota_us");
    double period = read_ratio(folder, "cpu.cfs_period_us");
    return isfinite(quota) && isfinite(period) ? quota / period : read_ratio(folder, "cpu.max");
}

static double memory_in(const char *folder) {
    return fmin(read_ratio(folder, "memory.max"), read_ratio(folder, "memory.limit_in_bytes"));
}

// The least limit of the process's groups and of those above them. A line is ID:CONTROLLERS:PATH.
static double least_limit(const char *root, const char *membership,
                          double (*limit_in)(const char *folder)) {
    double least = INFINITY;
    char line[MAX_LINE_BYTES], folder[PATH_MAX];
    FILE *file = fopen(membership, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *controllers = strchr(line, ':'),
             *path = controllers ? strchr(controllers + 1, ':') : NULL;
        if (!path) continue;
        *path++ = '\0';
        path[strcspn(path, "\n")] = '\0';
        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            *end = '\0';
            if (snprintf(folder, sizeof folder, "%s/%s%s", root, controllers + 1, path) < PATH_MAX)
                least = fmin(least, limit_in(folder));
        }
    }
    if (file) fclose(file);
    return least;
}

unsigned machine_processors(const char *root, const char *membership) {
    return (unsigned)fmin(thread_processors(), ceil(least_limit(root, membership, processors_in)));
}

uint64_t machine_memory_bytes(const char *root, const char *membership) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (uint64_t)fmin(installed, least_limit(root, membership, memory_in));
}
