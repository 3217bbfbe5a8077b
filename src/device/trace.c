// WEFT_TRACE: kernels, compiles and transfers in the JSON trace format that Perfetto opens.
// Each device is a process there, with one track for its queue and one for the host.
#include "base/memory.h"
#include "device/clock.h"
#include "device/internal.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TRACK_QUEUE = 1,
    TRACK_HOST = 2,
};

struct traced_launch {
    char name[96]; // the kernel may be gone when this is written
    uint64_t bytes;
    uint32_t block_threads;
    double queued_at;
};

struct trace {
    int process;
    double queue_free_at;
    size_t count;
    struct traced_launch launches[TIMER_COUNT];
};

// One file serves all devices. It ends in a bracket after every event, so it is whole at any time.
static struct {
    pthread_mutex_t lock;
    FILE *file;
    int users;
    int processes;
    int error;
    bool has_events;
    double origin;
} output = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void write_event(json_t *event) {
    static const char ending[] = "\n]\n";
    pthread_mutex_lock(&output.lock);
    errno = ENOMEM;
    if (!event || fputs(output.has_events ? ",\n" : "[\n", output.file) < 0 ||
        json_dumpf(event, output.file, JSON_COMPACT | JSON_REAL_PRECISION(13)) != 0 ||
        fputs(ending, output.file) < 0 || fseek(output.file, -(long)strlen(ending), SEEK_CUR) != 0)
        output.error = errno;
    output.has_events = true;
    pthread_mutex_unlock(&output.lock);
    json_decref(event);
}

static void write_name(const struct trace *trace, const char *kind, int track, const char *name) {
    write_event(json_pack("{s:s, s:s, s:i, s:i, s:{s:s}}", "ph", "M", "name", kind, "pid",
                          trace->process, "tid", track, "args", "name", name));
}

static void write_slice(const struct trace *trace, int track, const char *category,
                        const char *name, struct interval time, uint64_t bytes,
                        uint32_t block_threads) {
    double duration = MAX(time.end - time.start, 0);
    double speed = duration > 0 ? (double)bytes / duration / 1e3 : 0;
    write_event(json_pack("{s:s, s:s, s:s, s:i, s:i, s:f, s:f, s:{s:I, s:f, s:o*}}", "ph", "X",
                          "cat", category, "name", name, "pid", trace->process, "tid", track, "ts",
                          time.start - output.origin, "dur", duration, "args", "bytes",
                          (json_int_t)bytes, "GB/s", speed, "workgroup_size",
                          block_threads ? json_integer(block_threads) : NULL));
}

// "%p" stands for the process id, so that the ranks of one job keep their traces apart.
static wf_status open_output(const char *pattern) {
    if (output.users > 0) return WF_OK;
    struct text path = {0};
    const char *mark = strstr(pattern, "%p");
    if (mark)
        text_format(&path, "%.*s%ld%s", (int)(mark - pattern), pattern, (long)getpid(), mark + 2);
    else
        text_append(&path, pattern);
    wf_status status = text_status(&path);
    // A device that opens after the last one closed goes on with the same file.
    static struct text last_path;
    bool is_same = output.file && strcmp(text_string(&path), text_string(&last_path)) == 0;
    if (status == WF_OK && !is_same) {
        if (output.file) fclose(output.file);
        output.file = fopen(path.data, "we");
        output.has_events = false;
        output.error = 0;
        output.origin = clock_microseconds();
        if (!output.file)
            status = error_set(WF_ERROR_IO, "WEFT_TRACE: cannot write %s: %s", path.data,
                               strerror(errno));
    }
    text_free(status == WF_OK ? &last_path : &path);
    if (status == WF_OK) last_path = path;
    return status;
}

wf_status trace_open(wf_device *device) {
    const char *pattern = getenv("WEFT_TRACE");
    if (!pattern || !*pattern) return WF_OK;
    struct trace *trace = mem_zeroed(1, sizeof *trace);
    if (!trace) return WF_ERROR_MEMORY;
    pthread_mutex_lock(&output.lock);
    wf_status status = open_output(pattern);
    output.users += status == WF_OK;
    trace->process = ++output.processes;
    pthread_mutex_unlock(&output.lock);
    if (status != WF_OK) {
        mem_free(trace);
        return status;
    }
    device->trace = trace;
    write_name(trace, "process_name", TRACK_QUEUE, device->adapter.name);
    write_name(trace, "thread_name", TRACK_QUEUE, device->adapter.id);
    write_name(trace, "thread_name", TRACK_HOST, "host");
    return trace_flush(device);
}

void trace_close(wf_device *device) {
    if (!device->trace) return;
    if (!device->is_lost) (void)trace_flush(device);
    pthread_mutex_lock(&output.lock);
    output.users--;
    pthread_mutex_unlock(&output.lock);
    mem_free(device->trace);
    device->trace = NULL;
}

void trace_abandon(wf_device *device) {
    mem_free(device->trace);
    device->trace = NULL;
}

// The device's clock is set against the host's so that no kernel starts before it was queued.
static void write_launches(struct trace *trace, const struct interval *intervals) {
    double shift = trace->queue_free_at - intervals[0].start;
    for (size_t i = 0; i < trace->count; i++)
        shift = MAX(shift, trace->launches[i].queued_at - intervals[i].start);
    for (size_t i = 0; i < trace->count; i++) {
        struct interval time = {MAX(intervals[i].start + shift, trace->queue_free_at),
                                intervals[i].end + shift};
        trace->queue_free_at = MAX(time.start, time.end);
        write_slice(trace, TRACK_QUEUE, "kernel", trace->launches[i].name, time,
                    trace->launches[i].bytes, trace->launches[i].block_threads);
    }
}

wf_status trace_flush(wf_device *device) {
    struct trace *trace = device->trace;
    if (!trace) return WF_OK;
    if (trace->count && queue_is_idle(device)) {
        struct interval intervals[TIMER_COUNT];
        // Without timestamps a kernel shows as the moment when it was queued.
        for (size_t i = 0; i < trace->count; i++)
            intervals[i].start = intervals[i].end = trace->launches[i].queued_at;
        if (device->limits[WF_LIMIT_TIMESTAMPS])
            TRY(device->backend->read_timers(device->queue, intervals, trace->count));
        write_launches(trace, intervals);
        trace->count = 0;
    }
    pthread_mutex_lock(&output.lock);
    int error = output.error;
    output.error = 0;
    pthread_mutex_unlock(&output.lock);
    if (!error) return WF_OK;
    return error_set(WF_ERROR_IO, "WEFT_TRACE: cannot write the trace: %s", strerror(error));
}

bool trace_is_full(const wf_device *device) {
    return device->trace->count == TIMER_COUNT;
}

int trace_prepare(wf_device *device) {
    struct trace *trace = device->trace;
    if (!trace) return NO_TIMER;
    trace->launches[trace->count].queued_at = clock_microseconds();
    return device->limits[WF_LIMIT_TIMESTAMPS] ? (int)trace->count : NO_TIMER;
}

void trace_commit(wf_device *device, const char *name, uint64_t bytes_moved,
                  uint32_t block_threads) {
    struct trace *trace = device->trace;
    if (!trace) return;
    snprintf(trace->launches[trace->count].name, sizeof trace->launches->name, "%s", name);
    trace->launches[trace->count].block_threads = block_threads;
    trace->launches[trace->count++].bytes = bytes_moved;
}

void trace_host_work(wf_device *device, const char *category, const char *name, double start,
                     uint64_t bytes) {
    if (device->trace)
        write_slice(device->trace, TRACK_HOST, category, name,
                    (struct interval){start, clock_microseconds()}, bytes, 0);
}
