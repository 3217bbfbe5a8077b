// Runs one kernel on host arrays, on each of the devices that the language has to serve.
#ifndef WEFT_TESTS_LANG_HARNESS_H
#define WEFT_TESTS_LANG_HARNESS_H

#include "base/memory.h"
#include "device/device.h"
#include "support/test.h"

#include <stdio.h>
#include <string.h>
#include <weft/device.h>

// An array, which is read back after the launch, or else a scalar.
struct operand {
    void *data;
    size_t bytes;
    wf_shape shape; // rank 0 stands for a flat array
    union scalar value;
};

#define ARRAY(name) \
    { .data = (name), .bytes = sizeof(name) }

struct job {
    const char *source;
    const char *entry;
    struct lang_definition definitions[4];
    struct lang_import imports[4];
    uint32_t block[3];
    uint32_t grid[3];
    bool trusted;
    struct operand operands[10];
};

// The device as it comes; one with no optional feature; and one with tiny and few bindings.
enum {
    FULL_DEVICE,
    BARE_DEVICE,
    CRAMPED_DEVICE,
    DEVICE_KINDS,
};

static wf_device *devices[DEVICE_KINDS];
static int device_count;

static inline int open_devices(void **state) {
    (void)state;
    const char *options[] = {"", "features=none", "binding_bytes=4096, bindings=8"};
    for (device_count = 0; device_count < DEVICE_KINDS; device_count++) {
        if (device_count && !device_traits(devices[0])->uses_bindings) break;
        assert_ok(wf_device_open(options[device_count], &devices[device_count]));
    }
    return 0;
}

static inline int close_devices(void **state) {
    (void)state;
    for (int i = 0; i < device_count; i++) wf_device_close(devices[i]);
    return 0;
}

static inline struct lang_request job_request(const struct job *job) {
    struct lang_request request = {.source = job->source,
                                   .file = "test.wk",
                                   .entry = job->entry,
                                   .definitions = job->definitions,
                                   .imports = job->imports,
                                   .trusted = job->trusted};
    memcpy(request.block, job->block, sizeof request.block);
    while (request.definition_count < COUNT_OF(job->definitions) &&
           job->definitions[request.definition_count].name)
        request.definition_count++;
    while (request.import_count < COUNT_OF(job->imports) &&
           job->imports[request.import_count].alias)
        request.import_count++;
    return request;
}

// Returns the first error, which may be a fault at run time.
static inline wf_status run(wf_device *device, const struct job *job) {
    struct lang_request request = job_request(job);
    struct kernel *kernel;
    TRY(kernel_get(device, &request, &kernel));
    struct argument arguments[COUNT_OF(job->operands)] = {0};
    struct launch launch = {.arguments = arguments};
    memcpy(launch.grid, job->grid, sizeof launch.grid);
    struct lang_module *module;
    assert_ok(lang_compile(&request, &module));
    lang_parameters(module, &launch.argument_count);
    lang_module_free(module);
    for (size_t i = 0; i < launch.argument_count; i++) {
        const struct operand *operand = &job->operands[i];
        arguments[i].value = operand->value;
        arguments[i].shape = operand->shape.rank ? &operand->shape : NULL;
        if (!operand->bytes) continue;
        assert_ok(buffer_create(device, operand->bytes, &arguments[i].buffer));
        assert_ok(buffer_upload(arguments[i].buffer, 0, operand->data, operand->bytes));
    }
    wf_status status = kernel_launch(kernel, &launch);
    for (size_t i = 0; i < launch.argument_count; i++) {
        const struct operand *operand = &job->operands[i];
        if (operand->bytes)
            assert_ok(buffer_download(arguments[i].buffer, 0, operand->data, operand->bytes));
        buffer_release(arguments[i].buffer);
    }
    TRY(status);
    struct fault fault;
    assert_ok(device_take_fault(device, &fault));
    return fault.code ? error_set(fault.code, "%s", fault.message) : WF_OK;
}

static inline void assert_message(const char *expected) {
    if (!strstr(error_message(), expected))
        fail_msg("expected \"%s\" in:\n%s", expected, error_message());
}

#endif
