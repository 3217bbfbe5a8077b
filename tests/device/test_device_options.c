#include "fixtures.h"

#include <pthread.h>

TEST(adapters_are_listed_with_limits_and_can_be_opened_by_id) {
    assert_non_null(wf_adapter_at(0));
    for (size_t i = 0; wf_adapter_at(i); i++) {
        const wf_adapter *adapter = wf_adapter_at(i);
        wf_device *device = open_device(wf_adapter_id(adapter));
        assert_string_equal(wf_adapter_name(wf_device_adapter(device)), wf_adapter_name(adapter));
        assert_true(wf_adapter_limit(adapter, WF_LIMIT_BLOCK_THREADS) >= 256);
        for (wf_limit limit = 0; wf_limit_name(limit); limit++)
            assert_true(wf_device_limit(device, limit) <= wf_adapter_limit(adapter, limit));
        wf_device_close(device);
    }
}

TEST(a_missing_back_end_says_why) {
    wf_device *device = NULL;
    const char *problem = wf_backend_problem("cuda");
    if (problem) assert_refused(wf_device_open("cuda", &device), WF_ERROR_DEVICE, problem);
    assert_refused(wf_device_open("webgpu:31", &device), WF_ERROR_DEVICE, "webgpu");
    assert_null(device);
}

TEST(options_lower_the_limits_in_force) {
    wf_device *device = open_device("limits=default, features=none, grid_blocks=100, heap_cap=3M,"
                                    "heap_size=1M, workgroup_size=64, workgroup_size.sort=128,"
                                    "matmul_tile=32, power=low");
    const struct device_traits *traits = device_traits(device);
    assert_int_equal(wf_device_limit(device, WF_LIMIT_BINDINGS), 8);
    assert_int_equal(wf_device_limit(device, WF_LIMIT_SHARED_BYTES), 16384);
    assert_int_equal(wf_device_limit(device, WF_LIMIT_FLOAT64), 0);
    assert_int_equal(wf_stats(device, WF_STAT_BYTES_RESERVED), 1 << 20);
    assert_int_equal(traits->max_grid[1], 100);
    assert_int_equal(traits->heap_cap, 3 << 20);
    assert_int_equal(traits->workgroup_size[FAMILY_SCAN], 64);
    assert_int_equal(traits->workgroup_size[FAMILY_SORT], 128);
    assert_int_equal(traits->matmul_tile, 32);
    wf_device_close(device);
}

TEST(bad_options_are_refused_by_name) {
    static const struct {
        const char *options;
        wf_status code;
        const char *words;
    } cases[] = {
        {"metal", WF_ERROR_VALUE, "cuda, webgpu or cpu, not 'metal'"},
        {"webgpu:", WF_ERROR_VALUE, "index"},
        {"webgpu:-1", WF_ERROR_VALUE, "'-1'"},
        {"colour=red", WF_ERROR_VALUE, "no device option 'colour'"},
        {"power=most", WF_ERROR_VALUE, "high or low"},
        {"heap_cap=1.5G", WF_ERROR_VALUE, "'1.5G'"},
        {"heap_cap=99999999999999999999", WF_ERROR_VALUE, "takes a number"},
        {"heap_cap=99999999999T", WF_ERROR_VALUE, "takes a number"},
        {"workgroup_size.scan=100", WF_ERROR_VALUE, "power of two"},
        {"bindings=1", WF_ERROR_VALUE, "at least 8"},
        {"block_threads=1M", WF_ERROR_LIMIT, "block_threads=1048576"},
        {"block_threads=128,workgroup_size=256", WF_ERROR_LIMIT, "block_threads=128"},
        {"heap_size=2M,heap_cap=1M", WF_ERROR_LIMIT, "past heap_cap"},
    };
    wf_device *device;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(wf_device_open(cases[i].options, &device), cases[i].code, cases[i].words);
    char endless[1000] = {0};
    memset(endless, 'x', sizeof endless - 1);
    assert_refused(wf_device_open(endless, &device), WF_ERROR_VALUE, "too long");
}

static void *current_device(void *device_to_use) {
    wf_device *device = NULL;
    if (device_to_use) wf_device_use(device_to_use);
    return wf_device_current(&device) == WF_OK ? device : NULL;
}

static void *current_device_of_a_thread(wf_device *device_to_use) {
    pthread_t thread;
    void *device;
    assert_int_equal(pthread_create(&thread, NULL, current_device, device_to_use), 0);
    pthread_join(thread, &device);
    return device;
}

TEST(each_thread_chooses_its_own_device) {
    wf_device *first = current_device(NULL), *second = open_device(NULL);
    assert_non_null(first);
    assert_ptr_equal(current_device_of_a_thread(second), second);
    assert_ptr_equal(current_device(second), second);
    assert_ptr_equal(current_device_of_a_thread(NULL), first);
    wf_device_use(NULL);
    assert_ptr_equal(current_device(NULL), first);
    wf_device_set_default(second);
    wf_device_close(second);
    assert_ptr_equal(current_device_of_a_thread(NULL), second);
    assert_ok(device_wait(first));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adapters_are_listed_with_limits_and_can_be_opened_by_id),
        cmocka_unit_test(a_missing_back_end_says_why),
        cmocka_unit_test(options_lower_the_limits_in_force),
        cmocka_unit_test(bad_options_are_refused_by_name),
        cmocka_unit_test(each_thread_chooses_its_own_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
