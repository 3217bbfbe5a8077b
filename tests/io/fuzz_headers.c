// Feeds the input to the parsers of every format, and checks what they accept.
#define _GNU_SOURCE
#include "base/shape.h"
#include "io/archive.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void check_fits(wf_dtype dtype, const wf_shape *shape, uint64_t room) {
    uint64_t bytes;
    if (shape_bytes(shape, wf_dtype_size(dtype), &bytes) != WF_OK || bytes > room) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static int file = -1;
    if (file < 0) {
        file = memfd_create("input", 0);
        setenv("WEFT_DEVICE", "no such device", 1); // a table is parsed before it needs one
    }
    if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != (ssize_t)size) abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    wf_dtype dtype;
    wf_shape shape;
    if (wf_load_header(path, &dtype, &shape) == WF_OK) check_fits(dtype, &shape, size);
    wf_release(wf_load_csv(path, WF_FLOAT32, NULL));
    wf_archive *archive;
    if (wf_archive_open(path, &archive) != WF_OK) return 0;
    for (size_t i = 0; i < wf_archive_count(archive); i++)
        if (wf_archive_header(archive, wf_archive_name(archive, i), &dtype, &shape) == WF_OK)
            check_fits(dtype, &shape, archive->zip ? (size + 1) * 1032 : size);
    wf_archive_close(archive);
    return 0;
}
