// DLPack, native handles and strided regions, from C.
#include "base/memory.h"
#include "support/test.h"

#include <dlpack/dlpack.h>
#include <weft.h>

static int32_t numbers[64];
static int deletions;

static void count_deletion(DLManagedTensorVersioned *tensor) {
    (void)tensor;
    deletions++;
}

static void count_release(void *user) {
    ++*(int *)user;
}

static DLManagedTensorVersioned host_tensor(int32_t rank, int64_t *shape, int64_t *strides,
                                            uint64_t first) {
    for (int i = 0; i < 64; i++) numbers[i] = i;
    deletions = 0;
    return (DLManagedTensorVersioned){
        .version = {1, 0},
        .deleter = count_deletion,
        .dl_tensor = {numbers, {kDLCPU, 0}, rank, {kDLInt, 32, 1}, shape, strides, 4 * first}};
}

static void check_elements(wf_array x, const int32_t *expected, size_t bytes) {
    int32_t actual[64];
    assert_int_equal(4 * wf_size(x), bytes);
    assert_ok(wf_read(x, actual, sizeof actual));
    assert_memory_equal(actual, expected, bytes);
}

#define assert_elements(x, ...) \
    check_elements(x, (int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}))

static wf_array counting(void) {
    return wf_from_host((int32_t[]){0, 1, 2, 3, 4, 5}, WF_INT32, WF_SHAPE(2, 3));
}

static wf_device *current(void) {
    wf_device *device;
    assert_ok(wf_device_current(&device));
    return device;
}

static wf_array import_strided(int64_t *strides, uint64_t first) {
    DLManagedTensorVersioned tensor = host_tensor(2, (int64_t[]){2, 3}, strides, first);
    wf_array x = wf_from_dlpack(&tensor, WF_COPY, NULL);
    assert_int_equal(deletions, 1);
    for (int i = 0; i < 64; i++) numbers[i] = -1;
    return x;
}

TEST(host_tensors_come_in_with_any_strides) {
    assert_elements(import_strided(NULL, 1), 1, 2, 3, 4, 5, 6);
    assert_elements(import_strided((int64_t[]){1, 2}, 0), 0, 2, 4, 1, 3, 5);
    assert_elements(import_strided((int64_t[]){-3, -1}, 9), 9, 8, 7, 6, 5, 4);
    assert_elements(import_strided((int64_t[]){0, 1}, 0), 0, 1, 2, 0, 1, 2);
    assert_elements(import_strided((int64_t[]){30, -10}, 21), 21, 11, 1, 51, 41, 31);
}

static void assert_refused(DLManagedTensorVersioned tensor, wf_sharing sharing, wf_status code) {
    deletions = 0;
    assert_int_equal(wf_check(wf_from_dlpack(&tensor, sharing, NULL)), code);
    assert_int_equal(deletions, 1);
}

TEST(a_bad_tensor_is_refused_and_deleted) {
    const DLManagedTensorVersioned good = host_tensor(1, (int64_t[]){3}, NULL, 0);
    DLManagedTensorVersioned bad;
#define assert_spoilt(member, value, code) \
    (bad = good, bad.member = (value), assert_refused(bad, WF_COPY, code))
    assert_spoilt(version.major, 2, WF_ERROR_UNSUPPORTED);
    assert_spoilt(dl_tensor.ndim, 17, WF_ERROR_LIMIT);
    assert_spoilt(dl_tensor.shape, NULL, WF_ERROR_VALUE);
    assert_spoilt(dl_tensor.data, NULL, WF_ERROR_VALUE);
    assert_spoilt(dl_tensor.strides, &(int64_t){INT64_MAX}, WF_ERROR_INDEX);
    assert_spoilt(dl_tensor.byte_offset, UINT64_MAX, WF_ERROR_LIMIT);
    assert_spoilt(dl_tensor.dtype.lanes, 4, WF_ERROR_DTYPE);
    assert_spoilt(dl_tensor.dtype.code, kDLComplex, WF_ERROR_DTYPE);
    assert_spoilt(dl_tensor.device.device_type, kDLMetal, WF_ERROR_DEVICE);
    assert_spoilt(dl_tensor.device, ((DLDevice){kDLCUDA, 99}), WF_ERROR_DEVICE);
    if (!wf_device_shares_host_memory(current())) assert_refused(good, WF_SHARE, WF_ERROR_VALUE);
    assert_int_equal(wf_check(wf_from_dlpack(NULL, WF_COPY, NULL)), WF_ERROR_VALUE);
}

TEST(a_host_copy_is_dense_and_aligned) {
    DLManagedTensorVersioned *tensor;
    assert_ok(wf_to_host_dlpack(wf_transpose(counting()), &tensor));
    assert_int_equal(tensor->flags, DLPACK_FLAG_BITMASK_IS_COPIED);
    assert_int_equal((uintptr_t)tensor->dl_tensor.data % 256, 0);
    assert_memory_equal(tensor->dl_tensor.strides, ((int64_t[]){2, 1}), 16);
    assert_elements(wf_from_dlpack(tensor, WF_COPY, NULL), 0, 3, 1, 4, 2, 5);
}

TEST(device_tensors_go_out_and_come_back) {
    for (int way = 0; way < 4; way++) {
        uint64_t in_use = wf_stats(NULL, WF_STAT_BYTES_IN_USE);
        wf_scope scope = wf_scope_begin();
        wf_sharing out = way / 2 ? WF_SHARE : WF_COPY, in = way % 2 ? WF_SHARE : WF_COPY;
        wf_array x = counting(), view = wf_slice(x, "::-1, 1:");
        DLManagedTensorVersioned *tensor;
        assert_ok(wf_to_dlpack(view, out, NULL, &tensor));
        wf_release(view);
        assert_int_equal(tensor->flags, out == WF_SHARE ? DLPACK_FLAG_BITMASK_READ_ONLY
                                                        : DLPACK_FLAG_BITMASK_IS_COPIED);
        assert_int_equal(tensor->dl_tensor.strides[0], out == WF_SHARE ? -3 : 2);
        // The consumer keeps the value that it was given.
        assert_ok(wf_set_slice(x, 9, "0"));
        assert_ok(wf_eval(x));
        assert_elements(wf_add(wf_from_dlpack(tensor, in, NULL), 1), 5, 6, 2, 3);
        wf_scope_end(scope);
        assert_ok(wf_sync());
        assert_int_equal(wf_stats(NULL, WF_STAT_BYTES_IN_USE), in_use);
    }
}

#ifdef WEFT_WITH_WEBGPU
#include <webgpu.h>

TEST(webgpu_buffers_are_wrapped_and_copied) {
    WGPUDevice device = wf_device_wgpu(current());
    if (!device) skip();
    WGPUBufferDescriptor descriptor = {.usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc |
                                                WGPUBufferUsage_CopyDst,
                                       .size = 20};
    WGPUBuffer buffer = wgpuDeviceCreateBuffer(device, &descriptor);
    WGPUQueue queue = wgpuDeviceGetQueue(device);
    wgpuQueueWriteBuffer(queue, buffer, 0, (int32_t[]){1, 2, 3, 4, 5}, 20);
    wf_array copied = wf_from_wgpu(buffer, 0, WF_INT32, WF_SHAPE(5), WF_COPY);
    wf_array shared = wf_from_wgpu(buffer, 4, WF_INT32, WF_SHAPE(4), WF_SHARE);
    wf_array bytes = wf_from_wgpu(buffer, 0, WF_UINT8, WF_SHAPE(5), WF_COPY);
    wf_array kept = wf_snapshot(shared);
    wgpuQueueWriteBuffer(queue, buffer, 4, (int32_t[]){7}, 4);
    assert_int_not_equal(wf_check(wf_from_wgpu(buffer, 4, WF_INT32, WF_SHAPE(5), WF_SHARE)), WF_OK);
    assert_int_not_equal(wf_check(wf_from_wgpu(buffer, 2, WF_INT32, WF_SHAPE(1), WF_SHARE)), WF_OK);
    wgpuQueueRelease(queue);
    wgpuBufferRelease(buffer);
    assert_elements(copied, 1, 2, 3, 4, 5);
    assert_elements(wf_astype(bytes, WF_INT32), 1, 0, 0, 0, 2);
    assert_elements(kept, 2, 3, 4, 5);
    assert_elements(wf_mul(shared, 2), 14, 6, 8, 10);

    uint64_t offset;
    assert_ok(wf_check(wf_to_wgpu(wf_transpose(counting()), &buffer, &offset)));
    assert_elements(wf_from_wgpu(buffer, offset, WF_INT32, WF_SHAPE(6), WF_COPY), 0, 3, 1, 4, 2, 5);
}
#endif

TEST(cuda_pointers_are_wrapped_only_on_cuda) {
    int releases = 0;
    void *pointer;
    wf_array holder = wf_to_cuda(wf_transpose(counting()), NULL, &pointer);
    wf_array x = wf_from_cuda(pointer, WF_INT32, WF_SHAPE(5), WF_SHARE, NULL,
                              (wf_owner){count_release, &releases});
    if (wf_device_cuda_ordinal(current()) < 0) {
        assert_int_equal(wf_check(holder), WF_ERROR_DEVICE);
        assert_int_equal(wf_check(x), WF_ERROR_DEVICE);
    } else {
        assert_elements(x, 0, 3, 1, 4, 2);
        assert_int_equal(releases, 0);
        wf_release(x);
        assert_ok(wf_sync());
    }
    assert_int_equal(releases, 1);
}

TEST(running_out_of_memory_deletes_the_tensor_once) {
    for (long allowed = 0;; allowed++) {
        DLManagedTensorVersioned tensor = host_tensor(1, (int64_t[]){2}, (int64_t[]){9}, 0), *out;
        wf_scope scope = wf_scope_begin();
        mem_fail_after(allowed);
        wf_status status =
            wf_to_dlpack(wf_from_dlpack(&tensor, WF_COPY, NULL), WF_COPY, NULL, &out);
        wf_array x = status == WF_OK ? wf_from_dlpack(out, WF_SHARE, NULL) : wf_none();
        bool has_failed = mem_fail_after(-1) < 0;
        assert_int_equal(deletions, 1);
        if (!has_failed) assert_elements(x, 0, 9);
        wf_scope_end(scope);
        if (!has_failed) break;
    }
}

TEST(regions_read_and_write_their_array) {
    wf_array x = counting(), stand_in = wf_stand_in(x, NULL);
    wf_region column, reversed, unused;
    assert_true(wf_region_of(wf_slice(stand_in, ":, 1"), stand_in, &column));
    assert_false(wf_region_of(wf_flatten(wf_transpose(stand_in)), stand_in, &unused));
    stand_in = wf_stand_in(x, &column);
    assert_true(wf_region_of(wf_flip(stand_in, WF_ALL), stand_in, &reversed));
    assert_ok(wf_set_strided(x, wf_as_strided(x, &column), &reversed));
    assert_elements(x, 0, 4, 2, 3, 1, 5);

    wf_region windows = {WF_SHAPE(2, 2), {1, 1}, 0}, outside = {WF_SHAPE(3), {3}, 0};
    assert_elements(wf_as_strided(x, &windows), 0, 4, 4, 2);
    assert_int_equal(wf_check(wf_as_strided(x, &outside)), WF_ERROR_INDEX);
    assert_int_equal(wf_set_strided(x, wf_int(0), &windows), WF_ERROR_VALUE);
    assert_int_equal(wf_take_error(), WF_ERROR_VALUE);
    assert_elements(x, 0, 4, 2, 3, 1, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_tensors_come_in_with_any_strides),
        cmocka_unit_test(a_bad_tensor_is_refused_and_deleted),
        cmocka_unit_test(a_host_copy_is_dense_and_aligned),
        cmocka_unit_test(device_tensors_go_out_and_come_back),
#ifdef WEFT_WITH_WEBGPU
        cmocka_unit_test(webgpu_buffers_are_wrapped_and_copied),
#endif
        cmocka_unit_test(cuda_pointers_are_wrapped_only_on_cuda),
        cmocka_unit_test(running_out_of_memory_deletes_the_tensor_once),
        cmocka_unit_test(regions_read_and_write_their_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
