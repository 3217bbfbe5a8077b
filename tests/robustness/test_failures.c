// A lost device, fork, mixed devices and errors that arrive late: each is an error, and no more.
#include "arrays.h"
#include "device/cuda/native.h"
#include "device/webgpu/native.h"

#include <sys/wait.h>
#include <unistd.h>

static void assert_all_fails(wf_array stored, wf_array pending) {
    int64_t value;
    assert_int_equal(wf_item(wf_sum(pending, WF_ALL), &value), WF_ERROR_DEVICE);
    assert_refused(wf_item(wf_slice(stored, "0"), &value), WF_ERROR_DEVICE, "lost");
    assert_refused(wf_sync(), WF_ERROR_DEVICE, "lost");
    assert_int_equal(wf_check(wf_from_host(&value, WF_INT64, WF_SHAPE())), WF_ERROR_DEVICE);
}

#ifdef WEFT_WITH_WEBGPU
#include <webgpu.h>
#include <wgpu.h>

static void keep_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message,
                        void *target, void *unused) {
    (void)status, (void)message, (void)unused;
    *(WGPUDevice *)target = device;
}

static void ignore_loss(const WGPUDevice *device, WGPUDeviceLostReason reason,
                        WGPUStringView message, void *first, void *second) {
    (void)device, (void)reason, (void)message, (void)first, (void)second;
}

// With WebGPU's default limits and no optional feature.
static void use_own_wgpu_device(void) {
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Primary};
    WGPUInstance instance =
        wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    WGPUAdapter adapters[64];
    WGPUDevice own = NULL;
    size_t count = wgpuInstanceEnumerateAdapters(instance, NULL, adapters);
    assert_true(count > 0);
    wgpuAdapterRequestDevice(
        adapters[0], &(WGPUDeviceDescriptor){.deviceLostCallbackInfo.callback = ignore_loss},
        (WGPURequestDeviceCallbackInfo){.callback = keep_device, .userdata1 = &own});
    wf_device *device;
    assert_ok(wf_device_open_wgpu(adapters[0], own, NULL, &device));
    assert_int_equal(wf_device_limit(device, WF_LIMIT_BINDINGS), 8);
    assert_int_equal(wf_device_limit(device, WF_LIMIT_FLOAT64), 0);
    assert_ptr_equal(native_wgpu_device(device), own);
    wf_device_use(device);
    wf_device_close(device);
    wgpuDeviceRelease(own);
    while (count) wgpuAdapterRelease(adapters[--count]);
    wgpuInstanceRelease(instance);
}

TEST(a_lost_webgpu_device_fails_every_call) {
    if (wf_backend_problem("webgpu")) skip();
    for (int variant = 0; variant < 6; variant++) {
        if (variant % 2)
            use_own_wgpu_device();
        else
            use_new_device("webgpu");
        wf_scope scope = wf_scope_begin();
        wf_array x = stored_ramp(1000), y = wf_add(x, 1);
        assert_int_equal(integer_of(wf_sum(x, WF_ALL)), 499500);
        // The loss finds the queue idle, recording, or running.
        if (variant >= 2) assert_ok(wf_eval(y));
        if (variant >= 4) assert_ok(device_submit(wf_device_of(x)));
        wgpuDeviceDestroy(native_wgpu_device(wf_device_of(x)));
        if (variant >= 4) (void)device_wait(wf_device_of(x));
        assert_all_fails(x, y);
        wf_scope_end(scope);
    }
    use_new_device("webgpu");
    assert_int_equal(integer_of(wf_sum(stored_ramp(10), WF_ALL)), 45);
    wf_device_use(NULL);
}
#endif

// CUDA cannot recover from this in a process, so it runs last.
TEST(a_lost_cuda_context_fails_every_call) {
    if (wf_backend_problem("cuda")) skip();
    wf_device *device = use_new_device("cuda");
    wf_scope scope = wf_scope_begin();
    wf_array x = stored_ramp(1000);
    struct native_cuda_kernel trap = {
        "extern \"C\" __global__ void stop() { asm volatile(\"trap;\"); }", "stop",
        .block_threads = 1};
    assert_ok(native_cuda_launch(device, &trap));
    assert_all_fails(x, wf_add(x, 1));
    wf_scope_end(scope);
    wf_device_use(NULL);
}

static bool all_is_refused_after_fork(const char *backend, wf_scope scope, wf_array x) {
    int64_t value;
    wf_device *device;
    bool is_refused = wf_item(wf_sum(x, WF_ALL), &value) == WF_ERROR_DEVICE &&
                      strstr(wf_last_error(), "fork") && wf_sync() == WF_ERROR_DEVICE &&
                      wf_device_open(backend, &device) == WF_ERROR_DEVICE;
    wf_scope_end(scope);
    wf_device_use(NULL);
    return is_refused;
}

TEST(use_after_fork_is_an_error_and_the_parent_goes_on) {
    const char *backend = wf_backend_problem("cuda") ? "webgpu" : "cuda";
    if (wf_backend_problem(backend)) skip();
    use_new_device(backend);
    wf_scope scope = wf_scope_begin();
    wf_array x = wf_add(stored_ramp(1000), 1);
    assert_ok(wf_eval(x));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!all_is_refused_after_fork(backend, scope, x));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(integer_of(wf_sum(x, WF_ALL)), 500500);
    wf_scope_end(scope);
    wf_device_use(NULL);
}

TEST(devices_do_not_mix_but_arrays_move_between_them) {
    wf_scope scope = wf_scope_begin();
    wf_array here = stored_ramp(1000);
    for (size_t i = 0; wf_adapter_at(i); i++) {
        wf_device *other = open_device(wf_adapter_id(wf_adapter_at(i)));
        wf_array there = wf_to_device(wf_flip(here, WF_ALL), other);
        wf_device_close(other);
        assert_refused(wf_check(wf_add(here, there)), WF_ERROR_DEVICE, "device");
        assert_refused(wf_check(wf_matmul(here, there)), WF_ERROR_DEVICE, "device");
        wf_array back = wf_to_device(wf_mul(there, 2), NULL);
        assert_int_equal(integer_of(wf_slice(wf_add(back, here), "1")), 998 * 2 + 1);
    }
    wf_scope_end(scope);
}

TEST(a_late_fault_is_reported_even_if_its_array_is_gone) {
    wf_scope scope = wf_scope_begin();
    wf_array x = stored_ramp(100);
    wf_array spoilt = wf_take(x, wf_add(x, 1), 0);
    assert_ok(wf_eval(spoilt));
    wf_release(spoilt);
    // More launches that can fault than the device has words for.
    for (int i = 0; i < 5000; i++) {
        wf_array sound = wf_take(x, x, 0);
        assert_ok(wf_eval(sound));
        wf_release(sound);
    }
    assert_int_equal(wf_sync(), WF_ERROR_INDEX);
    assert_ok(wf_sync());
    wf_scope_end(scope);
}

int main(void) {
    const struct CMUnitTest tests[] = {
#ifdef WEFT_WITH_WEBGPU
        cmocka_unit_test(a_lost_webgpu_device_fails_every_call),
#endif
        cmocka_unit_test(use_after_fork_is_an_error_and_the_parent_goes_on),
        cmocka_unit_test(devices_do_not_mix_but_arrays_move_between_them),
        cmocka_unit_test(a_late_fault_is_reported_even_if_its_array_is_gone),
        cmocka_unit_test(a_lost_cuda_context_fails_every_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
