// Upload and download speed from ordinary host memory, on the device that WEFT_DEVICE picks.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft.h>

enum {
    REPEATS = 7
};

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double times[REPEATS]) {
    qsort(times, REPEATS, sizeof *times, compare);
    return times[REPEATS / 2];
}

static wf_status round_trip(const uint32_t *source, uint32_t *target, size_t bytes, double *upload,
                            double *download) {
    memset(target, 0xff, bytes);
    double start = seconds();
    wf_array x = wf_from_host(source, WF_UINT32, WF_SHAPE((int64_t)bytes / 4));
    wf_status status = wf_sync();
    *upload = seconds() - start;
    if (status == WF_OK) status = wf_read(x, target, bytes);
    *download = seconds() - start - *upload;
    wf_release(x);
    if (status == WF_OK && memcmp(source, target, bytes) != 0)
        return wf_fail(WF_ERROR_VALUE, "the bytes came back changed");
    return status;
}

static wf_status measure(size_t bytes) {
    double uploads[REPEATS], downloads[REPEATS];
    uint32_t *source = malloc(bytes * 2);
    if (!source) return wf_fail(WF_ERROR_MEMORY, "out of host memory");
    for (size_t i = 0; i < bytes / 4; i++) source[i] = (uint32_t)i * 2654435761U;
    wf_status status = WF_OK;
    for (int i = 0; i < REPEATS && status == WF_OK; i++)
        status = round_trip(source, source + bytes / 4, bytes, &uploads[i], &downloads[i]);
    free(source);
    if (status != WF_OK) return status;
    double up = median(uploads), down = median(downloads);
    printf("%10zu %10.1f %8.2f %12.1f %8.2f\n", bytes >> 10, up * 1e6, (double)bytes / up / 1e9,
           down * 1e6, (double)bytes / down / 1e9);
    return WF_OK;
}

int main(void) {
    const wf_adapter *adapter = wf_device_adapter(NULL);
    printf("%s, %s; medians of %d\n", wf_adapter_id(adapter), wf_adapter_name(adapter), REPEATS);
    printf("%10s %10s %8s %12s %8s\n", "KiB", "upload us", "GB/s", "download us", "GB/s");
    for (size_t bytes = 4 << 10; bytes <= 256 << 20; bytes *= 16) {
        if (measure(bytes) == WF_OK) continue;
        fprintf(stderr, "%s\n", wf_last_error());
        return 1;
    }
    return 0;
}
