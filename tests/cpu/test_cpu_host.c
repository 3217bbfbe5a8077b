// What the CPU back end owes its host: its quota, its folders, its rounding and its children.
#include "device/cpu/machine.h"
#include "device/cpu/workshop.h"
#include "device/threads.h"
#include "support/arrays.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct workshop root;

static int open_cpu(void **state) {
    (void)state;
    wf_device *device;
    assert_ok(wf_device_open("cpu", &device));
    wf_device_set_default(device);
    wf_device_close(device);
    return 0;
}

static void put(const char *file, const char *contents) {
    assert_ok(workshop_write(&root, file, contents, strlen(contents)));
}

TEST(the_least_limit_of_the_groups_above_a_process_holds) {
    assert_ok(workshop_open(&root));
    struct workshop_path list = workshop_path(&root, "cgroup"), inner = workshop_path(&root, "a");
    put("cgroup", "nonsense\n0::/a/gone\n");
    assert_int_equal(machine_processors(root.folder, list.text), thread_processors());
    assert_int_equal(mkdir(inner.text, 0700), 0);
    put("a/cpu.max", "max 100000\n");
    put("a/memory.max", "4096\n");
    put("memory.max", "max\n");
    assert_int_equal(machine_processors(root.folder, list.text), thread_processors());
    assert_int_equal(machine_memory_bytes(root.folder, list.text), 4096);
    put("cpu.max", "50000 100000\n");
    assert_int_equal(machine_processors(root.folder, list.text), 1);
    workshop_close(&root);
    assert_int_not_equal(access(root.folder, F_OK), 0);
}

TEST(the_first_version_of_groups_has_a_quota_too) {
    assert_ok(workshop_open(&root));
    put("cgroup", "4::/\n");
    put("cpu.cfs_period_us", "100000\n");
    put("cpu.cfs_quota_us", "100000\n");
    assert_int_equal(machine_processors(root.folder, workshop_path(&root, "cgroup").text), 1);
    workshop_close(&root);
}

static bool works_inside_root(mode_t mode) {
    struct workshop shop;
    struct stat status;
    assert_int_equal(chmod(root.folder, mode), 0);
    assert_ok(workshop_open(&shop));
    assert_int_equal(stat(shop.folder, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    workshop_close(&shop);
    return strncmp(shop.folder, root.folder, strlen(root.folder)) == 0;
}

TEST(code_is_not_loaded_from_where_others_could_replace_it) {
    assert_ok(workshop_open(&root));
    char *earlier = getenv("TMPDIR") ? strdup(getenv("TMPDIR")) : NULL;
    setenv("TMPDIR", root.folder, 1);
    assert_true(works_inside_root(0755));
    assert_true(works_inside_root(01777));
    assert_false(works_inside_root(0777));
    assert_false(works_inside_root(0770));
    assert_int_equal(earlier ? setenv("TMPDIR", earlier, 1) : unsetenv("TMPDIR"), 0);
    free(earlier);
    workshop_close(&root);
}

TEST(kernels_ignore_the_hosts_rounding_and_leave_it) {
    float results[2];
    wf_array x = wf_add(wf_mul(FLOATS(1, 0x1p-120F), 0x1p-20F), FLOATS(1e-30F, 0));
    fesetround(FE_UPWARD);
    wf_status status = wf_read(x, results, sizeof results);
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    assert_ok(status);
    assert_int_equal(rounding, FE_UPWARD);
    assert_true(results[0] == 0x1p-20F && results[1] == 0x1p-140F);
}

static bool sums_to(wf_array x, int64_t expected) {
    int64_t total;
    return wf_item(wf_sum(x, WF_ALL), &total) == WF_OK && total == expected;
}

TEST(a_forked_child_has_the_arrays_and_threads_of_its_own) {
    const int64_t count = 1 << 22, total = count * (count - 1) / 2;
    wf_array x = wf_arange(0, count, 1, WF_INT64);
    assert_ok(wf_eval(x)); // still queued at the fork
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        _exit(!(sums_to(x, total) && sums_to(wf_mul(x, 2), 2 * total)));
    }
    int status = -1;
    assert_true(sums_to(x, total));
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_limit_of_the_groups_above_a_process_holds),
        cmocka_unit_test(the_first_version_of_groups_has_a_quota_too),
        cmocka_unit_test(code_is_not_loaded_from_where_others_could_replace_it),
        SCOPED_TEST(kernels_ignore_the_hosts_rounding_and_leave_it),
        SCOPED_TEST(a_forked_child_has_the_arrays_and_threads_of_its_own),
    };
    return cmocka_run_group_tests(tests, open_cpu, NULL);
}
