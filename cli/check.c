// weft check: refuses or accepts the kernels of a file, and prints them for a back end.
#include "commands.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

static const char usage[] =
    "usage: weft check FILE.wk [options]\n"
    "Checks each kernel of the file, with no GPU. Exits with 0 if all are accepted, else 1.\n"
    "  --emit wgsl|cuda|c print the kernels for that back end\n"
    "  --entry NAME       check only this kernel\n"
    "  --define LIST      bind open types and constants, as in 'T=float,TILE=16'\n"
    "  --block X[,Y[,Z]]  threads in a block (default 256)\n";

static const struct option known_options[] = {
    {"emit", required_argument, NULL, 'e'},   {"entry", required_argument, NULL, 'k'},
    {"define", required_argument, NULL, 'd'}, {"block", required_argument, NULL, 'b'},
    {"help", no_argument, NULL, 'h'},         {0},
};

static bool read_block(const char *text, uint32_t block[3]) {
    for (int axis = 0; axis < 3; axis++) {
        char *end;
        long size = strtol(text, &end, 10);
        if (size < 1 || size > INT32_MAX) return false;
        block[axis] = (uint32_t)size;
        if (*end != ',') return !*end;
        text = end + 1;
    }
    return false;
}

static void write_text(const char *text, void *file) {
    fputs(text, file);
}

static int show_usage(FILE *file, int status) {
    fputs(usage, file);
    return status;
}

int command_check(int argc, char **argv) {
    wf_kernel_options options = {0};
    const char *target = NULL;
    for (int option; (option = getopt_long(argc, argv, "h", known_options, NULL)) != -1;) {
        switch (option) {
        case 'e': target = optarg; break;
        case 'k': options.entry = optarg; break;
        case 'd': options.definitions = optarg; break;
        case 'h': return show_usage(stdout, 0);
        case 'b':
            if (read_block(optarg, options.block)) break;
            fprintf(stderr, "weft: '%s' is not a block size\n", optarg);
            return show_usage(stderr, 2);
        default: return show_usage(stderr, 2);
        }
    }
    if (optind != argc - 1) return show_usage(stderr, 2);
    if (wf_kernel_check(wf_source_file(argv[optind]), &options, target, write_text, stdout) !=
        WF_OK) {
        fprintf(stderr, "%s\n", wf_last_error());
        return 1;
    }
    if (fflush(stdout) == 0 && !ferror(stdout)) return 0;
    perror("weft: writing the output");
    return 1;
}
