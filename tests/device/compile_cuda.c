// Compiles each .cu file of a WEFT_DUMP_DIR with NVRTC, so that a machine without a GPU can check
// the CUDA text of every kernel that the tests ran.
//
//     compile_cuda FOLDER [PART PARTS]
#include "base/error.h"
#include "device/cuda/compiler.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HOPPER = 90,
    SKIPPED = 77,
};

static wf_status compile_file(const char *path) {
    struct text source = {0}, cubin = {0};
    char piece[4096];
    FILE *file = fopen(path, "r");
    if (!file) return error_set(WF_ERROR_IO, "cannot read it");
    for (size_t bytes; (bytes = fread(piece, 1, sizeof piece, file));)
        text_append_bytes(&source, piece, bytes);
    fclose(file);
    wf_status status = WF_OK;
    if (!cuda_find_compiled(text_string(&source), HOPPER, &cubin))
        status = cuda_compile(text_string(&source), HOPPER, &cubin);
    text_free(&source);
    text_free(&cubin);
    return status;
}

int main(int argc, char **argv) {
    size_t part = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    size_t parts = argc == 4 ? strtoul(argv[3], NULL, 10) : 1;
    if ((argc != 2 && argc != 4) || part >= parts) {
        fputs("usage: compile_cuda FOLDER [PART PARTS]\n", stderr);
        return 2;
    }
    if (cuda_compiler_load(99) != WF_OK) {
        puts(error_message());
        return SKIPPED;
    }
    char pattern[4096];
    glob_t files = {0};
    snprintf(pattern, sizeof pattern, "%s/*.cu", argv[1]);
    glob(pattern, 0, NULL, &files);
    size_t compiled = 0, refused = 0;
    for (size_t i = part; i < files.gl_pathc; i += parts) {
        wf_status status = compile_file(files.gl_pathv[i]);
        if (status != WF_OK) printf("%s: %s\n", files.gl_pathv[i], error_message());
        ++*(status == WF_OK ? &compiled : &refused);
    }
    printf("%zu kernels compiled, %zu were refused\n", compiled, refused);
    globfree(&files);
    return refused || !compiled;
}
