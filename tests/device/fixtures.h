// Small steps that the device tests share.
#ifndef WEFT_TESTS_DEVICE_FIXTURES_H
#define WEFT_TESTS_DEVICE_FIXTURES_H

#include "base/memory.h"
#include "device/device.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/device.h>

#define assert_refused(call, code, words)                                          \
    do {                                                                           \
        assert_int_equal((call), (code));                                          \
        if (!strstr(error_message(), words))                                       \
            fail_msg("expected '%s' in the message '%s'", words, error_message()); \
    } while (0)

#define assert_between(value, least, most) assert_true((value) >= (least) && (value) <= (most))

// The drivers synchronise in ways that the sanitizer cannot see, since they were built without it.
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void) { // NOLINT
    return "called_from_lib:libwgpu_native.so\n"
           "called_from_lib:libvulkan_lvp.so\n"
           "called_from_lib:libLLVM\n"
           "called_from_lib:libvulkan.so\n"
           "called_from_lib:libgcc_s.so\n" // it locks for the driver, and unlocks in a tail call
           "race:libcuda.so\n";
}

static inline wf_device *open_device(const char *options) {
    wf_device *device = NULL;
    assert_ok(wf_device_open(options, &device));
    return device;
}

static inline struct buffer *buffer_of(wf_device *device, const void *data, size_t bytes) {
    struct buffer *buffer = NULL;
    assert_ok(buffer_create(device, bytes, &buffer));
    if (data) assert_ok(buffer_upload(buffer, 0, data, bytes));
    return buffer;
}

static inline void assert_holds(struct buffer *buffer, const void *expected) {
    char *found = malloc(buffer->bytes + 1);
    found[buffer->bytes] = 'g';
    assert_ok(buffer_download(buffer, 0, found, buffer->bytes));
    assert_true(memcmp(found, expected, buffer->bytes) == 0);
    assert_int_equal(found[buffer->bytes], 'g');
    free(found);
}

static inline struct kernel *kernel_of(wf_device *device, const char *source) {
    struct kernel *kernel = NULL;
    struct lang_request request = {.source = source, .block = {64}, .trusted = true};
    assert_ok(kernel_get(device, &request, &kernel));
    return kernel;
}

// out[i] = a[i] + step, for the first `count` words.
static inline wf_status launch_add(struct buffer *out, struct buffer *a, uint32_t step,
                                   uint32_t count) {
    struct kernel *kernel =
        kernel_of(out->device, "unchecked kernel void add(uint out[], const uint a[], uint step,"
                               "                          uint count) {"
                               "    uint i = scope_id(GRID, BLOCK) * 64 + thread_id.x;"
                               "    if (i < count) out[i] = a[i] + step;"
                               "}");
    struct argument arguments[] = {
        {.buffer = out}, {.buffer = a}, {.value.u = step}, {.value.u = count}};
    struct launch launch = {.arguments = arguments, .argument_count = COUNT_OF(arguments)};
    TRY(launch_set_blocks(&launch, out->device, (count + 63) / 64));
    return kernel_launch(kernel, &launch);
}

static inline void *random_bytes(uint64_t *seed, size_t bytes) {
    uint64_t *words = malloc(bytes + 8);
    for (size_t i = 0; i <= bytes / 8; i++) words[i] = random_next(seed);
    return words;
}

#endif
