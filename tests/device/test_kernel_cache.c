// Kernels in memory: compiled once among threads, dropped when unwanted, and batched by their work.
#include "device/internal.h"
#include "fixtures.h"

enum {
    THREADS = 6
};

static wf_status get_numbered(wf_device *device, int number, struct kernel **kernel) {
    char source[100];
    snprintf(source, sizeof source, "unchecked kernel void put(uint out[]) { out[0] = %du; }",
             number);
    return kernel_get(device, &(struct lang_request){.source = source, .trusted = true}, kernel);
}

static wf_status launch_on(struct kernel *kernel, struct buffer *out, uint64_t work) {
    struct argument argument = {.buffer = out};
    return kernel_launch(
        kernel, &(struct launch){.arguments = &argument, .argument_count = 1, .work = work});
}

TEST(unwanted_kernels_are_dropped_and_kept_ones_stay) {
    wf_device *device = open_device(NULL);
    struct buffer *out = buffer_of(device, NULL, 4);
    struct kernel *kept, *kernel;
    assert_ok(get_numbered(device, 0, &kept));
    kernel_retain(kept);
    assert_ok(get_numbered(device, 1, &kernel));
    assert_ok(launch_on(kernel, out, 0));
    for (int number = 2; number < 3000; number++) {
        assert_ok(get_numbered(device, number, &kernel));
        assert_true(device->kernels.by_request.count <= 1024);
        variant_forget(kernel->plain); // compiling them all would take long
    }
    assert_holds(out, &(uint32_t){1});
    assert_int_equal(device->leftover_count, 0);
    assert_ok(launch_on(kept, out, 0));
    assert_holds(out, &(uint32_t){0});
    wf_stats_reset(device);
    assert_ok(get_numbered(device, 0, &kernel));
    assert_ptr_equal(kernel, kept);
    assert_ok(get_numbered(device, 1, &kernel));
    assert_int_equal(wf_stats(device, WF_STAT_COMPILES), 1);
    assert_ok(launch_on(kernel, out, 0));
    assert_holds(out, &(uint32_t){1});
    kernel_release(kept);
    buffer_release(out);
    wf_device_close(device);
}

struct asker {
    pthread_t thread;
    int number;
    struct buffer *out;
    wf_status status, refusal;
};

static void *ask(void *argument) {
    struct asker *asker = argument;
    wf_device *device = asker->out->device;
    struct kernel *common, *own;
    asker->refusal = kernel_get(device, &(struct lang_request){.source = "kernel void"}, &own);
    wf_status status = get_numbered(device, 100, &common);
    if (status == WF_OK) status = get_numbered(device, asker->number, &own);
    if (status == WF_OK) status = launch_on(common, asker->out, 0);
    asker->status = status == WF_OK ? launch_on(own, asker->out, 0) : status;
    return NULL;
}

TEST(threads_compile_each_kernel_once) {
    wf_device *device = open_device(NULL);
    struct asker askers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        askers[i] = (struct asker){.number = i, .out = buffer_of(device, NULL, 4)};
        assert_int_equal(pthread_create(&askers[i].thread, NULL, ask, &askers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(askers[i].thread, NULL);
        assert_ok(askers[i].status);
        assert_int_equal(askers[i].refusal, WF_ERROR_COMPILE);
        assert_holds(askers[i].out, &(uint32_t){(uint32_t)i});
        buffer_release(askers[i].out);
    }
    assert_int_equal(wf_stats(device, WF_STAT_COMPILES), THREADS + 1);
    wf_device_close(device);
}

TEST(a_heavy_launch_has_a_submission_to_itself) {
    if (wf_backend_problem("webgpu")) skip();
    wf_device *device = open_device("webgpu");
    struct buffer *out = buffer_of(device, NULL, 4);
    struct kernel *kernel;
    assert_ok(get_numbered(device, 7, &kernel));
    const uint64_t works[] = {100, (uint64_t)1 << 42}, launches = 100;
    for (int is_heavy = 0; is_heavy < 2; is_heavy++) {
        assert_ok(device_wait(device));
        uint64_t before = device->tickets.issued;
        for (uint64_t i = 0; i < launches; i++) assert_ok(launch_on(kernel, out, works[is_heavy]));
        uint64_t submissions = device->tickets.issued - before;
        assert_true(is_heavy ? submissions == launches : submissions < launches / 4);
        assert_true(device->tickets.issued - device->tickets.finished <= MAX_IN_FLIGHT + 2);
    }
    assert_holds(out, &(uint32_t){7});
    buffer_release(out);
    wf_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unwanted_kernels_are_dropped_and_kept_ones_stay),
        cmocka_unit_test(threads_compile_each_kernel_once),
        cmocka_unit_test(a_heavy_launch_has_a_submission_to_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
