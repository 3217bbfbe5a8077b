// What the examples share: a clock, arguments, progress and pictures.
#ifndef WEFT_EXAMPLES_COMMON_H
#define WEFT_EXAMPLES_COMMON_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft.h>

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Reads argv[index] if it is there, and otherwise leaves the default in `count`.
static inline wf_status read_count(int argc, char **argv, int index, const char *name,
                                   int64_t *count) {
    if (index >= argc) return WF_OK;
    char *end;
    long long value = strtoll(argv[index], &end, 10);
    if (*end || value < 1 || value > INT32_MAX)
        return wf_fail(WF_ERROR_VALUE, "%s must be a whole number from 1 to %d, not \"%s\"", name,
                       INT32_MAX, argv[index]);
    *count = value;
    return WF_OK;
}

static inline wf_status print_device(void) {
    wf_device *device;
    wf_status status = wf_device_current(&device);
    if (status != WF_OK) return status;
    const wf_adapter *adapter = wf_device_adapter(device);
    printf("device: %s (%s)\n", wf_adapter_name(adapter), wf_adapter_id(adapter));
    return WF_OK;
}

// Whether step `done` of `total` completes another tenth of the work.
static inline bool is_milestone(int64_t done, int64_t total) {
    return done * 10 / total > (done - 1) * 10 / total;
}

static inline wf_status write_ppm(const char *path, wf_shape shape, const void *pixels,
                                  size_t bytes) {
    FILE *file = fopen(path, "wb");
    bool is_written = file &&
                      fprintf(file, "P6\n%lld %lld\n255\n", (long long)shape.dims[1],
                              (long long)shape.dims[0]) > 0 &&
                      fwrite(pixels, 1, bytes, file) == bytes;
    if (file && fclose(file) != 0) is_written = false;
    if (!is_written) return wf_fail(WF_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    printf("picture: %s\n", path);
    return WF_OK;
}

// Draws a matrix of values from 0 to 1, running from black through red and yellow to white.
static inline wf_status write_picture(const char *path, wf_array values) {
    wf_array channels =
        wf_sub(wf_mul(wf_slice(values, "..., None"), 3), wf_arange(0, 3, 1, WF_INT8));
    wf_array colours = wf_astype(wf_round(wf_mul(wf_clip(channels, 0, 1), 255)), WF_UINT8);
    wf_status status = wf_check(colours);
    if (status != WF_OK) return status;
    size_t bytes = (size_t)wf_size(colours);
    void *pixels = malloc(bytes);
    if (!pixels) return wf_fail(WF_ERROR_MEMORY, "no memory for the picture");
    status = wf_read(colours, pixels, bytes);
    if (status == WF_OK) status = write_ppm(path, wf_shape_of(colours), pixels, bytes);
    free(pixels);
    return status;
}

// Runs a program inside a scope, and turns its status into a message and an exit code.
static inline int run_example(wf_status (*run)(int, char **), int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    wf_scope scope = wf_scope_begin();
    wf_status status = run(argc, argv);
    if (status != WF_OK) fprintf(stderr, "%s: %s\n", argv[0], wf_last_error());
    wf_scope_end(scope);
    return status != WF_OK;
}

#endif
