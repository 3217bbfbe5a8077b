// weft test: checks a device against answers computed on the host, and prints a report.
#include "commands.h"
#include "expect.h"
#include "groups.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static const char usage[] =
    "usage: weft test [DEVICE]\n"
    "Checks a device against answers computed on the host. Exits with 0 if all are right, else 1.\n"
    "DEVICE is a list of options, as in WEFT_DEVICE: webgpu, or cuda:1.\n";

static const struct {
    const char *name;
    void (*checks)(void);
} groups[] = {
    {"transfers", check_transfers},
    {"float32 arithmetic", check_float32_arithmetic},
    {"float32 functions", check_float32_functions},
    {"float64 arithmetic", check_float64_arithmetic},
    {"float64 functions", check_float64_functions},
    {"16-bit floats", check_16_bit_floats},
    {"64-bit integers", check_64_bit_integers},
    {"narrow integers", check_narrow_integers},
    {"long loops", check_long_loops},
    {"device limits", check_device_limits},
    {"reductions", check_reductions},
    {"scans", check_scans},
    {"sorts", check_sorts},
    {"scatters", check_scatters},
    {"products", check_products},
    {"attention", check_attention},
    {"user kernels", check_user_kernels},
    {"index faults", check_index_faults},
};

static void print_device(const wf_device *device, const char *options) {
    static const wf_limit limits[] = {
        WF_LIMIT_BINDING_BYTES, WF_LIMIT_BINDINGS,      WF_LIMIT_BLOCK_THREADS,
        WF_LIMIT_SHARED_BYTES,  WF_LIMIT_SUBGROUP_SIZE, WF_LIMIT_PUSH_CONSTANT_BYTES,
        WF_LIMIT_FLOAT64,       WF_LIMIT_INT64,
    };
    const wf_adapter *adapter = wf_device_adapter(device);
    printf("adapter  %s, %s\n", wf_adapter_id(adapter), wf_adapter_name(adapter));
    printf("driver   %s\n", wf_adapter_driver(adapter));
    const char *inherited = getenv("WEFT_DEVICE");
    if (inherited && *inherited) printf("options  WEFT_DEVICE=%s\n", inherited);
    if (options) printf("options  %s\n", options);
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        printf("%s%s=%" PRIu64 "%s", i % 4 ? ", " : "limits   ", wf_limit_name(limits[i]),
               wf_device_limit(device, limits[i]), i % 4 == 3 ? "\n" : "");
    if (!wf_device_flaw(device, 0)) puts("probe    no flaw found");
    for (size_t i = 0; wf_device_flaw(device, i); i++)
        printf("probe    %s\n", wf_device_flaw(device, i));
    putchar('\n');
}

int command_test(int argc, char **argv) {
    const char *options = argv[1];
    if (argc > 2 || (options && *options == '-')) {
        bool is_asked = strcmp(options, "--help") == 0 || strcmp(options, "-h") == 0;
        fputs(usage, is_asked ? stdout : stderr);
        return is_asked ? 0 : 2;
    }
    struct utsname system = {0};
    uname(&system);
    printf("weft     %s, on %s %s\n", WEFT_VERSION, system.sysname, system.machine);
    wf_device *device;
    if (wf_device_open(options, &device) != WF_OK) {
        printf("FAILED to open a device: %s\n", wf_last_error());
        return 1;
    }
    wf_device_use(device);
    print_device(device, options);
    size_t failed = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        failed += !run_group(groups[i].name, groups[i].checks);
    if (failed)
        printf("\n%zu of %zu groups FAILED. Please put all of this in a report.\n", failed,
               COUNT_OF(groups));
    else
        puts("\nAll checks passed.");
    wf_device_use(NULL);
    wf_device_close(device);
    return failed > 0;
}
