// weft info: every adapter's limits, and beside them those in force on the default device.
#include "commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <weft.h>

static void print_value(wf_limit limit, uint64_t value) {
    static const char *const units[] = {"", " KiB", " MiB", " GiB"};
    char text[32];
    int unit = 0;
    bool is_size = strstr(wf_limit_name(limit), "bytes") || limit == WF_LIMIT_MEMORY_BYTES;
    if (limit >= WF_LIMIT_FLOAT64 && limit <= WF_LIMIT_TIMESTAMPS) {
        snprintf(text, sizeof text, "%s", value ? "yes" : "no");
    } else if (value >= (uint64_t)1 << 62) {
        snprintf(text, sizeof text, "no limit");
    } else {
        for (; is_size && value && value % 1024 == 0 && unit < 3; unit++) value /= 1024;
        snprintf(text, sizeof text, "%" PRIu64 "%s", value, units[unit]);
    }
    printf("%16s", text);
}

static void print_adapter(const wf_adapter *adapter, const wf_device *device) {
    bool is_default =
        device && strcmp(wf_adapter_id(adapter), wf_adapter_id(wf_device_adapter(device))) == 0;
    printf("%s  %s%s\n  %s\n", wf_adapter_id(adapter), wf_adapter_name(adapter),
           is_default ? "  (default)" : "", wf_adapter_driver(adapter));
    printf("  %-20s%16s%s\n", "", "adapter", is_default ? "        in force" : "");
    for (wf_limit limit = 0; wf_limit_name(limit); limit++) {
        printf("  %-20s", wf_limit_name(limit));
        print_value(limit, wf_adapter_limit(adapter, limit));
        if (is_default) print_value(limit, wf_device_limit(device, limit));
        putchar('\n');
    }
    putchar('\n');
}

int command_info(int argc, char **argv) {
    if (argc > 1) {
        fprintf(stderr, "weft info takes no arguments, but got '%s'\n", argv[1]);
        return 2;
    }
    wf_device *device = NULL;
    if (wf_device_current(&device) != WF_OK) fprintf(stderr, "weft: %s\n", wf_last_error());
    for (size_t i = 0; wf_adapter_at(i); i++) print_adapter(wf_adapter_at(i), device);
    for (size_t i = 0; wf_backend_name(i); i++)
        if (wf_backend_problem(wf_backend_name(i)))
            printf("%s is not available: %s\n", wf_backend_name(i),
                   wf_backend_problem(wf_backend_name(i)));
    return device ? 0 : 1;
}
