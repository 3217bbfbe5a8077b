#include "device/cuda/compiler.h"
#include "device/disk_cache.h"
#include "fixtures.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char root[64];

static int set_up(void **state) {
    (void)state;
    snprintf(root, sizeof root, "/tmp/weft-cache-XXXXXX");
    unsetenv("WEFT_CACHE_BYTES");
    return mkdtemp(root) ? setenv("WEFT_CACHE_DIR", root, 1) : -1;
}

enum outcome {
    MISS,
    HIT,
    WRONG,
};

// Entry `number` has a key and some 4,000 bytes of value of its own.
static enum outcome visit(int number, bool put_first) {
    struct text key = {0}, value = {0}, found = {0};
    text_format(&key, "key %d", number);
    for (int i = 0; i < 500; i++) text_format(&value, "%7d ", number + i);
    if (put_first) disk_cache_put(&key, &value);
    enum outcome outcome = MISS;
    if (disk_cache_get(&key, &found)) outcome = strcmp(found.data, value.data) == 0 ? HIT : WRONG;
    text_free(&key);
    text_free(&value);
    text_free(&found);
    return outcome;
}

static glob_t list(const char *pattern) {
    char path[128];
    glob_t files = {0};
    snprintf(path, sizeof path, "%s/%s", root, pattern);
    glob(path, 0, NULL, &files);
    return files;
}

static int tear_down(void **state) {
    (void)state;
    for (int depth = 2; depth > 0; depth--) {
        glob_t files = list(depth == 2 ? "*/*" : "*");
        for (size_t i = 0; i < files.gl_pathc; i++) remove(files.gl_pathv[i]);
        globfree(&files);
    }
    return remove(root);
}

static struct stat status_of(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status;
}

static size_t cache_bytes(void) {
    glob_t files = list("*/*");
    size_t total = 0;
    for (size_t i = 0; i < files.gl_pathc; i++)
        total += (size_t)status_of(files.gl_pathv[i]).st_size;
    globfree(&files);
    return total;
}

TEST(entries_are_private_and_a_shared_folder_is_not_trusted) {
    assert_int_equal(visit(1, false), MISS);
    assert_int_equal(visit(1, true), HIT);
    glob_t folders = list("*"), files = list("*/*");
    assert_int_equal(status_of(folders.gl_pathv[0]).st_mode & 0777, 0700);
    assert_int_equal(status_of(files.gl_pathv[0]).st_mode & 0777, 0600);
    chmod(folders.gl_pathv[0], 0777);
    assert_int_equal(visit(1, true), MISS);
    globfree(&folders);
    globfree(&files);
}

TEST(damaged_entries_miss_and_are_replaced) {
    assert_int_equal(visit(1, true), HIT);
    glob_t files = list("*/*");
    const char *path = files.gl_pathv[0];
    off_t bytes = status_of(path).st_size;
    for (off_t place = 0; place < bytes; place += place < 40 ? 1 : 499) {
        int file = open(path, O_WRONLY);
        assert_int_equal(pwrite(file, "\xfe\xfe\xfe", 3, place), 3);
        close(file);
        assert_int_equal(visit(1, false), MISS);
        assert_int_equal(visit(1, true), HIT);
        assert_int_equal(truncate(path, place), 0);
        assert_int_equal(visit(1, false), MISS);
        assert_int_equal(visit(1, true), HIT);
    }
    globfree(&files);
}

TEST(the_cache_stays_within_its_bound) {
    setenv("WEFT_CACHE_BYTES", "256K", 1);
    for (int i = 0; i < 300; i++) assert_int_equal(visit(i, true), HIT);
    assert_between(cache_bytes(), 128 << 10, 256 << 10);
}

TEST(an_unusable_folder_only_misses) {
    setenv("WEFT_CACHE_DIR", "/dev/null/weft", 1);
    assert_int_equal(visit(1, true), MISS);
    setenv("WEFT_CACHE_DIR", "", 1);
    assert_int_equal(visit(1, true), MISS);
}

TEST(processes_share_it_and_may_be_killed_while_writing) {
    setenv("WEFT_CACHE_BYTES", "128K", 1);
    for (int round = 0; round < 10; round++) {
        pid_t children[4];
        for (size_t i = 0; i < COUNT_OF(children); i++) {
            children[i] = fork();
            assert_true(children[i] >= 0);
            for (int n = 0; children[i] == 0; n++)
                if (visit(n % 40, true) == WRONG) _exit(1);
        }
        for (int n = 0; n < 40; n++) assert_int_not_equal(visit(n, n % 2), WRONG);
        for (size_t i = 0; i < COUNT_OF(children); i++) {
            int status;
            kill(children[i], SIGKILL);
            waitpid(children[i], &status, 0);
            assert_true(WIFSIGNALED(status));
        }
    }
    for (int n = 0; n < 200; n++) assert_int_equal(visit(n, true), HIT);
    assert_true(cache_bytes() <= 128 << 10);
}

TEST(cubins_are_keyed_by_source_and_card) {
#ifdef WEFT_WITH_CUDA
    static const struct {
        const char *source;
        int capability;
        bool is_on_disk;
    } steps[] = {
        {"extern \"C\" __global__ void k(int *x) { *x = 1; }", 90, false},
        {"extern \"C\" __global__ void k(int *x) { *x = 1; }", 90, true},
        {"extern \"C\" __global__ void k(int *x) { *x = 2; }", 90, false},
        {"extern \"C\" __global__ void k(int *x) { *x = 1; }", 80, false},
    };
    if (cuda_compiler_load(99) != WF_OK) skip();
    struct text cubin = {0};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        bool is_on_disk = cuda_find_compiled(steps[i].source, steps[i].capability, &cubin);
        assert_int_equal(is_on_disk, steps[i].is_on_disk);
        if (!is_on_disk) assert_ok(cuda_compile(steps[i].source, steps[i].capability, &cubin));
        assert_memory_equal(cubin.data, "\177ELF", 4);
        text_free(&cubin);
    }
    assert_refused(cuda_compile("int x = unheard_of;", 90, &cubin), WF_ERROR_COMPILE, "unheard_of");
#else
    skip();
#endif
}

TEST(a_card_that_no_compiler_knows_is_told_what_to_install) {
#ifdef WEFT_WITH_CUDA
    if (cuda_compiler_load(99) != WF_OK) skip();
    assert_ok(cuda_compiler_check(90));
    assert_refused(cuda_compiler_check(30), WF_ERROR_DEVICE, "weft-gpu[cuda12]");
    assert_refused(cuda_compiler_check(990), WF_ERROR_DEVICE, "weft-gpu[cuda13]");
    assert_null(cuda_compiler_version(990));
#else
    skip();
#endif
}

#define CACHE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(entries_are_private_and_a_shared_folder_is_not_trusted),
        CACHE_TEST(damaged_entries_miss_and_are_replaced),
        CACHE_TEST(the_cache_stays_within_its_bound),
        CACHE_TEST(an_unusable_folder_only_misses),
        CACHE_TEST(processes_share_it_and_may_be_killed_while_writing),
        CACHE_TEST(cubins_are_keyed_by_source_and_card),
        cmocka_unit_test(a_card_that_no_compiler_knows_is_told_what_to_install),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
