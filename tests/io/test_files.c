// Bad input, full disks and failed allocations. test_formats.py compares with NumPy's own files.
#include "base/memory.h"
#include "support/test.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft.h>

enum format {
    NPY,
    NPZ,
    DEFLATED_NPZ,
    SAFETENSORS,
    FORMAT_COUNT
};

static const int32_t numbers[] = {1, -2, 3, -4, 5, -6};
static char folder[] = "/tmp/weft-files-XXXXXX";

static wf_array sample(void) {
    return wf_from_host(numbers, WF_INT32, WF_SHAPE(2, 3));
}

static void assert_is_sample(wf_array x) {
    int32_t values[6];
    assert_ok(wf_read(x, values, sizeof values));
    assert_int_equal(wf_dim(x, 1), 3);
    assert_memory_equal(values, numbers, sizeof numbers);
}

static void assert_failure(wf_status status, wf_status code, const char *words) {
    if (status != code || !strstr(wf_last_error(), words))
        fail_msg("expected '%s', but got status %d: %s", words, status, wf_last_error());
}

static wf_status save_as(enum format format, const char *path, wf_array x) {
    wf_named_array named = {"x", x};
    if (format == NPY) return wf_save(path, x);
    if (format != SAFETENSORS) return wf_save_npz(path, &named, 1, format == DEFLATED_NPZ);
    return wf_save_safetensors(path, &named, 1, &(wf_metadata){"key", "value"}, 1);
}

static wf_status load_as(enum format format, const char *path, wf_array *x) {
    wf_archive *archive = NULL;
    if (format != NPY) TRY(wf_archive_open(path, &archive));
    *x = archive ? wf_archive_load(archive, "x") : wf_load(path);
    wf_archive_close(archive);
    return wf_check(*x);
}

static void assert_holds_sample(enum format format, const char *path) {
    wf_array x = wf_none();
    assert_ok(load_as(format, path, &x));
    assert_is_sample(x);
}

static void write_file(const char *path, const void *bytes, size_t count) {
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    fclose(file);
}

static wf_array load_with_header(const char *dictionary) {
    char bytes[512] = "\x93NUMPY\x01";
    size_t length = (size_t)snprintf(bytes + 10, 256, "%s", dictionary);
    bytes[8] = (char)length;
    memcpy(bytes + 10 + length, numbers, sizeof numbers);
    write_file("file", bytes, 10 + length + sizeof numbers);
    return wf_load("file");
}

// Returns how many of the files were drafts.
static int empty_folder(void) {
    int drafts = 0;
    DIR *entries = opendir(".");
    for (struct dirent *entry; (entry = readdir(entries));)
        drafts += unlink(entry->d_name) == 0 && entry->d_name[0] == '.';
    closedir(entries);
    return drafts;
}

TEST(headers_as_other_writers_spell_them) {
    assert_is_sample(
        load_with_header("{\"shape\":(2,3,),\"fortran_order\":False,\"descr\":\"<i4\"}"));
    assert_is_sample(
        load_with_header("{'descr':'=i4', 'fortran_order':False, 'shape':(2L, 3L)}\n"));
    assert_is_sample(load_with_header(" { 'descr':'int32','fortran_order':False,'shape':(2,3), }"));
}

TEST(damaged_headers_are_refused_before_any_allocation_for_data) {
#define WITH_SHAPE(shape) "{'descr': '<i4', 'fortran_order': False, 'shape': " shape "}"
    static const char *const cases[][2] = {
        {WITH_SHAPE("(1000000000000,)"), "needs 4000000000000 bytes of data, and there are 24"},
        {WITH_SHAPE("(4611686018427387904,)"), "more than 2^63 bytes"},
        {WITH_SHAPE("(4294967296, 4294967296)"), "more than 2^63 - 1 elements"},
        {WITH_SHAPE("(9223372036854775808,)"), "a size below 2^63"},
        {WITH_SHAPE("(-1,)"), "a size in the shape"},
        {WITH_SHAPE("(2 3)"), "')'"},
        {WITH_SHAPE("(6,), 'shape': (6,)"), "once each"},
        {WITH_SHAPE("(6,)") " x", "only spaces"},
        {WITH_SHAPE("(6,)") " \r", "copied as text"},
        {"{'descr': '<i4', 'shape': (6,)}", "the keys"},
        {"{'descr': '<i4", "the end of a string"},
        {"", "'{'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wf_status status = wf_check(load_with_header(cases[i][0]));
        assert_failure(status, status == WF_ERROR_SHAPE ? status : WF_ERROR_FORMAT, cases[i][1]);
    }
}

TEST(other_things_are_named) {
    assert_failure(wf_check(wf_load("absent")), WF_ERROR_IO,
                   "'absent': cannot open the file: No such");
    assert_failure(wf_check(wf_load(".")), WF_ERROR_IO, "directory");
    assert_failure(wf_check(wf_load(NULL)), WF_ERROR_VALUE, "NULL");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_failure(wf_check(wf_load("pipe")), WF_ERROR_IO, "pipe or a device");
    assert_failure(wf_save("pipe", sample()), WF_ERROR_IO, "pipe or a device");
    assert_failure(wf_save(".", sample()), WF_ERROR_IO, "directory");
    assert_failure(wf_save("absent/file", sample()), WF_ERROR_IO, "No such file");
    write_file("file", "1,2\n3,4\n", 8);
    assert_failure(wf_load_header("file", NULL, NULL), WF_ERROR_FORMAT, "seems to be text");
    assert_ok(save_as(NPZ, "file", sample()));
    assert_failure(wf_load_header("file", NULL, NULL), WF_ERROR_FORMAT, ".npz");
    assert_ok(save_as(SAFETENSORS, "file", sample()));
    assert_failure(wf_load_header("file", NULL, NULL), WF_ERROR_FORMAT, "safetensors");
    assert_failure(wf_check(wf_load_csv("file", WF_INT8, NULL)), WF_ERROR_FORMAT, "safetensors");
    assert_ok(save_as(NPY, "file", sample()));
    assert_failure(load_as(NPZ, "file", &(wf_array){0}), WF_ERROR_FORMAT, "wf_load reads");
}

TEST(a_file_cut_anywhere_is_refused) {
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        struct stat facts;
        assert_ok(save_as(format, "file", sample()));
        assert_int_equal(stat("file", &facts), 0);
        for (off_t size = facts.st_size - 1; size >= 0; size--) {
            assert_int_equal(truncate("file", size), 0);
            const char *cause = size == 0 ? "empty" : size >= 8 ? "truncated" : "";
            assert_failure(load_as(format, "file", &(wf_array){0}), WF_ERROR_FORMAT, cause);
        }
    }
}

TEST(views_and_host_numbers_are_saved_as_their_values) {
    assert_ok(wf_save("file", wf_transpose(sample())));
    assert_is_sample(wf_transpose(wf_load("file")));
    assert_ok(wf_save("file", wf_broadcast_to(sample(), WF_SHAPE(4, 2, 3))));
    assert_is_sample(wf_slice(wf_load("file"), "3"));
    int value;
    assert_ok(wf_save("file", wf_int(7)));
    assert_ok(wf_item(wf_load("file"), &value));
    assert_int_equal(value, 7);
}

TEST(a_failed_save_leaves_the_old_file) {
    static uint64_t noise[4096];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(noise); i++) noise[i] = random_next(&seed);
    wf_array large = wf_from_host(noise, WF_UINT64, WF_SHAPE(COUNT_OF(noise)));
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        assert_ok(save_as(format, "file", sample()));
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, limit.rlim_max});
        wf_status status = save_as(format, "file", large);
        setrlimit(RLIMIT_FSIZE, &limit);
        assert_failure(status, WF_ERROR_IO, "File too large");
        assert_failure(save_as(format, "file", wf_add(large, sample())), WF_ERROR_SHAPE, "add");
        assert_int_not_equal(wf_set_slice(large, 0, "1, 1"), WF_OK);
        assert_failure(save_as(format, "file", large), WF_ERROR_INDEX, "set_slice");
        assert_holds_sample(format, "file");
    }
    assert_int_equal(empty_folder(), 0);
}

TEST(a_save_keeps_links_and_permissions) {
    write_file("private", "old", 3);
    assert_int_equal(chmod("private", 0640) | symlink("private", "link"), 0);
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        assert_ok(save_as(format, "link", sample()));
        assert_holds_sample(format, "private");
        struct stat facts;
        assert_int_equal(stat("private", &facts), 0);
        assert_int_equal(facts.st_mode & 0777, 0640);
    }
}

TEST(bad_names_are_refused) {
    wf_named_array twice[] = {{"x", sample()}, {"x", sample()}};
    wf_named_array latin = {"\xe9t\xe9", sample()}, reserved = {"__metadata__", sample()};
    assert_failure(wf_save_npz("new", twice, 2, false), WF_ERROR_VALUE, "two arrays");
    assert_failure(wf_save_npz("new", &latin, 1, false), WF_ERROR_VALUE, "UTF-8");
    assert_failure(wf_save_safetensors("new", &latin, 1, NULL, 0), WF_ERROR_VALUE, "UTF-8");
    assert_failure(wf_save_safetensors("new", &reserved, 1, NULL, 0), WF_ERROR_VALUE, "reserves");
    assert_int_not_equal(access("new", F_OK), 0);

    wf_archive *archive;
    wf_shape shape;
    assert_ok(wf_save_npz("file", twice, 1, true));
    assert_ok(wf_archive_open("file", &archive));
    assert_failure(wf_check(wf_archive_load(archive, "y")), WF_ERROR_VALUE, "named 'y'");
    assert_ok(wf_archive_header(archive, "x", NULL, &shape));
    assert_int_equal(shape.dims[1], 3);
    wf_archive_close(archive);
    assert_int_equal(empty_folder(), 0);
}

TEST(a_draft_takes_rows_in_any_order_and_shows_once_committed) {
    wf_draft draft;
    wf_array second = wf_from_host(numbers + 3, WF_INT32, WF_SHAPE(1, 3));
    assert_ok(wf_draft_begin("rows", WF_INT32, WF_SHAPE(2, 3), &draft));
    assert_ok(wf_draft_write_rows(&draft, 1, second));
    assert_ok(wf_draft_write_rows(&draft, 0, wf_from_host(numbers, WF_INT32, WF_SHAPE(1, 3))));
    assert_failure(wf_draft_write_rows(&draft, 2, second), WF_ERROR_SHAPE, "does not fit");
    assert_failure(wf_draft_write_rows(&draft, 0, wf_flatten(second)), WF_ERROR_SHAPE, "(3,)");
    assert_failure(wf_draft_write_rows(&draft, 0, wf_astype(second, WF_INT64)), WF_ERROR_DTYPE,
                   "int64");
    assert_int_not_equal(access("rows", F_OK), 0);
    assert_ok(wf_draft_commit(&draft));
    assert_holds_sample(NPY, "rows");
}

TEST(each_allocation_may_fail) {
    wf_array x = sample();
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        assert_ok(save_as(format, "file", x));
        for (long count = 0, left = -1; left < 0; count++) {
            wf_array loaded = wf_none();
            mem_fail_after(count);
            wf_status status = save_as(format, "file", x);
            if (status == WF_OK) status = load_as(format, "file", &loaded);
            left = mem_fail_after(-1);
            if (status == WF_OK) assert_is_sample(loaded);
            if (status != WF_OK) assert_failure(status, WF_ERROR_MEMORY, "memory");
            assert_holds_sample(format, "file");
        }
    }
    assert_int_equal(empty_folder(), 0);
}

TEST(an_archive_of_one_array_loads_as_that) {
    wf_named_array two[] = {{"x", sample()}, {"y", sample()}};
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        assert_ok(save_as(format, "file", sample()));
        assert_is_sample(wf_load("file"));
    }
    assert_ok(wf_save_npz("file", two, 2, false));
    assert_failure(wf_check(wf_load("file")), WF_ERROR_FORMAT, "2 arrays ('x', 'y')");
    assert_ok(wf_save_npz("file", two, 0, false));
    assert_failure(wf_check(wf_load("file")), WF_ERROR_FORMAT, "no array");
}

TEST(each_allocation_for_tables_and_shards_may_fail) {
    static const char index[] = "{\"weight_map\": {\"x\": \"shard\"}}";
    wf_array x = sample();
    write_file("index", index, strlen(index));
    assert_ok(save_as(SAFETENSORS, "shard", x));
    for (long count = 0, left = -1; left < 0; count++) {
        mem_fail_after(count);
        wf_status status = wf_save_csv("file", wf_load("index"));
        wf_array loaded = status == WF_OK ? wf_load_csv("file", WF_INT32, NULL) : x;
        left = mem_fail_after(-1);
        if (status == WF_OK) status = wf_check(loaded);
        if (status == WF_OK) assert_is_sample(loaded);
        if (status != WF_OK) assert_failure(status, WF_ERROR_MEMORY, "memory");
    }
    assert_int_equal(empty_folder(), 0);
}

TEST(a_saved_table_reads_back_exactly) {
    wf_array x =
        wf_exp(wf_mul(wf_random_normal(wf_key_of(1, 0), WF_FLOAT32, WF_SHAPE(9000, 3)), 15));
    bool is_same = false;
    assert_ok(wf_save_csv("file", x));
    assert_ok(
        wf_item(wf_all(wf_equal(wf_load_csv("file", WF_FLOAT32, NULL), x), WF_ALL), &is_same));
    assert_true(is_same);
    assert_failure(wf_save_csv("file", wf_slice(x, "None")), WF_ERROR_SHAPE, "at most 2 axes");
}

static void count_error(wf_status code, const char *message, void *count) {
    *(int *)count += code != WF_OK && *message;
}

TEST(the_callback_sees_each_error_once) {
    int count = 0;
    wf_on_error(count_error, &count);
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        assert_int_not_equal(save_as(format, "file", wf_load("absent")), WF_OK);
        assert_int_not_equal(save_as(format, "absent/file", sample()), WF_OK);
    }
    wf_on_error(NULL, NULL);
    assert_int_equal(count, 2 * FORMAT_COUNT);
}

static size_t random_piece(uint64_t *seed, size_t left) {
    size_t bytes = (size_t)random_below(seed, (int64_t)4 << random_below(seed, 21));
    return MIN(bytes, left);
}

TEST(streams_take_pieces_of_any_size) {
    enum {
        SIZE = (9 << 20) + 3
    };
    static uint8_t sent[SIZE], received[SIZE];
    for (uint64_t round = 0, seed = 2; round < 4; round++) {
        for (size_t i = 0; i < SIZE; i++) sent[i] = (uint8_t)(i % 251 + round);
        wf_upload *upload = wf_upload_begin(WF_UINT8, WF_SHAPE(SIZE));
        for (size_t done = 0, bytes; done < SIZE; done += bytes) {
            bytes = random_piece(&seed, SIZE - done);
            assert_true(wf_upload_write(upload, sent + done, bytes));
        }
        wf_download *download;
        assert_ok(wf_download_begin(wf_upload_end(upload), &download));
        for (size_t done = 0, bytes; done < SIZE; done += bytes) {
            bytes = random_piece(&seed, SIZE - done);
            assert_ok(wf_download_read(download, received + done, bytes));
        }
        assert_failure(wf_download_read(download, received, 1), WF_ERROR_VALUE, "0 are left");
        wf_download_end(download);
        assert_int_equal(memcmp(sent, received, SIZE), 0);
    }
}

TEST(an_upload_must_be_exact) {
    wf_upload *upload = wf_upload_begin(WF_INT32, WF_SHAPE(7));
    assert_true(wf_upload_write(upload, numbers, sizeof numbers));
    assert_failure(wf_check(wf_upload_end(upload)), WF_ERROR_VALUE, "24 of 28 bytes");
    upload = wf_upload_begin(WF_INT32, WF_SHAPE(5));
    assert_false(wf_upload_write(upload, numbers, sizeof numbers));
    assert_failure(wf_check(wf_upload_end(upload)), WF_ERROR_VALUE, "20 are left");
    upload = wf_upload_begin(WF_INT32, WF_SHAPE(-1));
    assert_failure(wf_check(wf_upload_end(upload)), WF_ERROR_SHAPE, "negative");
}

TEST(a_download_does_not_see_later_assignments) {
    wf_array x = sample();
    wf_download *download;
    assert_ok(wf_download_begin(x, &download));
    wf_set_slice(x, 0, "0");
    assert_ok(wf_eval(x));
    int32_t values[6];
    assert_ok(wf_download_read(download, values, sizeof values));
    wf_download_end(download);
    assert_memory_equal(values, numbers, sizeof numbers);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headers_as_other_writers_spell_them),
        cmocka_unit_test(damaged_headers_are_refused_before_any_allocation_for_data),
        cmocka_unit_test(other_things_are_named),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(views_and_host_numbers_are_saved_as_their_values),
        cmocka_unit_test(a_failed_save_leaves_the_old_file),
        cmocka_unit_test(a_save_keeps_links_and_permissions),
        cmocka_unit_test(bad_names_are_refused),
        cmocka_unit_test(a_draft_takes_rows_in_any_order_and_shows_once_committed),
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(an_archive_of_one_array_loads_as_that),
        cmocka_unit_test(each_allocation_for_tables_and_shards_may_fail),
        cmocka_unit_test(a_saved_table_reads_back_exactly),
        cmocka_unit_test(the_callback_sees_each_error_once),
        cmocka_unit_test(streams_take_pieces_of_any_size),
        cmocka_unit_test(an_upload_must_be_exact),
        cmocka_unit_test(a_download_does_not_see_later_assignments),
    };
    if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
    wf_scope scope = wf_scope_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wf_scope_end(scope);
    empty_folder();
    return rmdir(folder) != 0 || failures;
}
