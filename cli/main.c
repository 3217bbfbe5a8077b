#include "commands.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
    "usage: weft info\n"
    "           list the devices, with their limits and features\n"
    "       weft test [DEVICE]\n"
    "           check a device against answers computed on the host\n"
    "       weft check FILE.wk [--emit wgsl|cuda|c]\n"
    "           check a kernel, with no GPU; `weft check --help` has more\n";

int main(int argc, char **argv) {
    const char *command = argc > 1 ? argv[1] : "";
    if (strcmp(command, "info") == 0) return command_info(argc - 1, argv + 1);
    if (strcmp(command, "test") == 0) return command_test(argc - 1, argv + 1);
    if (strcmp(command, "check") == 0) return command_check(argc - 1, argv + 1);
    if (strcmp(command, "--help") == 0 || strcmp(command, "-h") == 0) {
        fputs(usage, stdout);
        return 0;
    }
    if (*command) fprintf(stderr, "weft: there is no command '%s'\n", command);
    fputs(usage, stderr);
    return 2;
}
