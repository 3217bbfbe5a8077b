// Runs under mpiexec with any number of ranks. A failed check ends the whole job, which cmocka
// cannot do.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/mpi.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) check(condition, #condition, __LINE__)

enum {
    COLUMNS = 3, // of bytes, so that no part is aligned
    MAX_BYTES = 1 << 14,
    MAX_RANKS = 64,
};

static int rank, size;
static uint8_t whole[MAX_BYTES];

static void check(bool holds, const char *condition, int line) {
    if (holds) return;
    fprintf(stderr, "rank %d, line %d: %s (last error: %s)\n", rank, line, condition,
            wf_last_error());
    MPI_Abort(WORLD, 1);
}

static wf_array rows_of_whole(int64_t first, int64_t end) {
    return wf_from_host(whole + first * COLUMNS, WF_UINT8, WF_SHAPE(end - first, COLUMNS));
}

static bool holds_rows(wf_array x, int64_t first, int64_t end) {
    static uint8_t values[MAX_BYTES];
    return wf_read(x, values, sizeof values) == WF_OK && wf_dtype_of(x) == WF_UINT8 &&
           wf_rank(x) == 2 && wf_dim(x, 0) == end - first && wf_dim(x, 1) == COLUMNS &&
           memcmp(values, whole + first * COLUMNS, (size_t)(end - first) * COLUMNS) == 0;
}

// The same on every rank: a mix of empty, thin and thick parts. Round 0 has no rows at all.
static void random_split(unsigned round, int64_t *starts) {
    static const int64_t choices[] = {0, 0, 1, 2, 5, 7, 30, 61};
    uint64_t state = round;
    starts[0] = 0;
    for (int i = 0; i < size; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        starts[i + 1] = starts[i] + (round ? choices[state >> 61] : 0);
    }
}

static void check_halo(wf_array part, int64_t width, const int64_t *starts, MPI_Comm comm) {
    int64_t first = starts[rank] > width ? starts[rank] - width : 0, before;
    int64_t end = starts[size] - starts[rank + 1] > width ? starts[rank + 1] + width : starts[size];
    CHECK(holds_rows(wf_mpi_halo(part, width, &before, comm), first, end));
    CHECK(before == starts[rank] - first);
}

static void rows_reach_their_places(MPI_Comm comm) {
    for (unsigned round = 0; round < 10; round++) {
        int64_t starts[MAX_RANKS + 1];
        random_split(round, starts);
        int64_t first = starts[rank], end = starts[rank + 1], total = starts[size];
        int root = (int)round % size;
        wf_array part = rows_of_whole(first, end);
        wf_array on_root = rank == root ? rows_of_whole(0, total) : wf_none();
        CHECK(holds_rows(wf_mpi_allgather(part, comm), 0, total));
        CHECK(holds_rows(wf_mpi_gather(part, root, comm), 0, rank == root ? total : 0));
        CHECK(holds_rows(wf_mpi_broadcast(on_root, root, comm), 0, total));
        CHECK(holds_rows(wf_mpi_scatter(on_root, end - first, root, comm), first, end));
        wf_mpi_rows even = wf_mpi_even_rows(total, comm);
        CHECK(even.count == total / size + (rank < total % size));
        CHECK(holds_rows(wf_mpi_scatter(on_root, WF_MPI_EVEN, root, comm), even.first,
                         even.first + even.count));
        static const int64_t widths[] = {1, 3, 0, 20, INT64_MAX};
        check_halo(part, widths[round % 5], starts, comm);
    }
}

static double reduced(double value, wf_dtype dtype, wf_mpi_op op, MPI_Comm comm) {
    double values[37];
    for (size_t i = 0; i < 37; i++) values[i] = value;
    wf_array x = wf_astype(wf_from_host(values, WF_FLOAT64, WF_SHAPE(37)), dtype);
    wf_array result = wf_mpi_allreduce(x, op, comm);
    CHECK(wf_dtype_of(result) == dtype);
    CHECK(wf_read(wf_astype(result, WF_FLOAT64), values, sizeof values) == WF_OK);
    for (size_t i = 1; i < 37; i++)
        CHECK(values[i] == values[0] || (isnan(values[i]) && isnan(*values)));
    return values[0];
}

static void allreduce_follows_numpy(MPI_Comm comm) {
    for (wf_dtype dtype = WF_INT8; dtype < WF_DTYPE_COUNT; dtype++) {
        if (dtype == WF_FLOAT64 && !wf_device_limit(NULL, WF_LIMIT_FLOAT64)) continue;
        CHECK(reduced(rank + 1, dtype, WF_MPI_SUM, comm) == 0.5 * size * (size + 1));
        CHECK(reduced(rank % 2 + 1, dtype, WF_MPI_PROD, comm) == 1 << size / 2);
        CHECK(reduced(rank + 1, dtype, WF_MPI_MAX, comm) == size);
    }
    CHECK(reduced(-rank, WF_INT8, WF_MPI_MIN, comm) == 1 - size);
    CHECK(reduced(200, WF_UINT8, WF_MPI_SUM, comm) == 200 * size % 256);
    CHECK(reduced(rank == 0 ? 0x1p63 : 1, WF_UINT64, WF_MPI_MAX, comm) == 0x1p63);
    CHECK(reduced(1, WF_BOOL, WF_MPI_SUM, comm) == 1);
    CHECK(reduced(rank != 0, WF_BOOL, WF_MPI_PROD, comm) == 0);
    for (int holder = 0; holder < size; holder++) {
        CHECK(isnan(reduced(rank == holder ? NAN : 1, WF_FLOAT32, WF_MPI_MAX, comm)));
        CHECK(isnan(reduced(rank == holder ? NAN : 1, WF_FLOAT16, WF_MPI_MIN, comm)));
    }
    int count;
    CHECK(wf_item(wf_mpi_allreduce(1, WF_MPI_SUM, comm), &count) == WF_OK && count == size);
}

// The error is on every rank, sticks to later calls, and is gone after wf_mpi_check.
static bool all_fail(wf_status status, wf_status code, const char *words) {
    bool is_right = status == code && strstr(wf_last_error(), words);
    if (rank == 0) is_right &= wf_check(wf_mpi_allreduce(1, WF_MPI_SUM, WORLD)) == code;
    is_right &= wf_mpi_check(WF_OK, WORLD) == code && strstr(wf_last_error(), words);
    return wf_mpi_check(WF_OK, WORLD) == WF_OK && is_right;
}

#define ALL_FAIL(array, code, words) CHECK(all_fail(wf_check(array), code, words))

static void one_ranks_error_is_everyones(void) {
    bool is_last = rank == size - 1;
    wf_array good = rows_of_whole(0, 4), bad = is_last ? wf_load("absent") : good;
    ALL_FAIL(wf_mpi_allreduce(bad, WF_MPI_SUM, WORLD), WF_ERROR_IO, "'absent'");
    ALL_FAIL(wf_mpi_broadcast(bad, 0, WORLD), WF_ERROR_IO, "'absent'");
    ALL_FAIL(wf_mpi_halo(bad, 1, NULL, WORLD), WF_ERROR_IO, "'absent'");
    ALL_FAIL(wf_mpi_gather(good, size, WORLD), WF_ERROR_VALUE, "the root is");
    ALL_FAIL(wf_mpi_scatter(good, 5, 0, WORLD), WF_ERROR_SHAPE, "more than the 4 rows");
    ALL_FAIL(wf_mpi_scatter(good, 0, 0, WORLD), WF_ERROR_SHAPE, "only 0 of the 4 rows");
    ALL_FAIL(wf_mpi_broadcast(wf_none(), 0, WORLD), WF_ERROR_VALUE, "no array");
    ALL_FAIL(wf_mpi_allgather(wf_int(1), WORLD), WF_ERROR_SHAPE, "no axes");

    // These show only once the data is needed.
    wf_array faulty =
        wf_take(good, wf_from_host(&(int){is_last ? 9 : 0}, WF_INT32, WF_SHAPE(1)), 0);
    ALL_FAIL(wf_mpi_allgather(faulty, WORLD), WF_ERROR_INDEX, "index");
    if (size > 1) ALL_FAIL(wf_mpi_halo(faulty, 1, NULL, WORLD), WF_ERROR_INDEX, "index");
    wf_array huge = wf_zeros(WF_UINT8, WF_SHAPE(is_last ? (int64_t)1 << 50 : 1));
    ALL_FAIL(wf_mpi_gather(huge, 0, WORLD), WF_ERROR_MEMORY, "memory");
}

static void mismatches_are_errors(void) {
    bool is_last = rank == size - 1;
    wf_array good = rows_of_whole(0, 4);
    ALL_FAIL(wf_mpi_allreduce(rows_of_whole(0, 4 + is_last), WF_MPI_SUM, WORLD), WF_ERROR_SHAPE,
             "(5, 3)");
    ALL_FAIL(wf_mpi_allgather(is_last ? wf_transpose(good) : good, WORLD), WF_ERROR_SHAPE,
             "(3, 4)");
    ALL_FAIL(wf_mpi_allgather(is_last ? wf_astype(good, WF_INT8) : good, WORLD), WF_ERROR_DTYPE,
             "int8");
    ALL_FAIL(wf_mpi_broadcast(good, is_last, WORLD), WF_ERROR_VALUE, "is 0 on rank 0, and 1");
    ALL_FAIL(is_last ? wf_mpi_allgather(good, WORLD) : wf_mpi_gather(good, 0, WORLD),
             WF_ERROR_VALUE, "called wf_mpi_gather");

    // One rank leaves early, and the others carry on regardless.
    for (int step = 0; step < 3 && !is_last; step++)
        CHECK(wf_failed(wf_mpi_halo(good, 1, NULL, WORLD)));
    CHECK(wf_mpi_check(is_last ? wf_fail(WF_ERROR_VALUE, "gave up") : WF_OK, WORLD) ==
          WF_ERROR_VALUE);
    CHECK(strstr(wf_last_error(), "gave up"));
}

static void one_file_for_all(void) {
    char folder[] = "/tmp/weft-mpi-XXXXXX";
    CHECK(rank != 0 || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, WORLD);
    CHECK(chdir(folder) == 0);
    int64_t starts[MAX_RANKS + 1];
    for (unsigned round = 0; round < 4; round++) {
        random_split(round, starts);
        CHECK(wf_mpi_save("x.npy", rows_of_whole(starts[rank], starts[rank + 1]), WORLD) == WF_OK);
        CHECK(holds_rows(wf_load("x.npy"), 0, starts[size]));
        wf_mpi_rows even = wf_mpi_even_rows(starts[size], WORLD);
        wf_stats_reset(NULL);
        CHECK(holds_rows(wf_mpi_load("x.npy", WORLD), even.first, even.first + even.count));
        CHECK(wf_stats(NULL, WF_STAT_BYTES_UPLOADED) == (uint64_t)even.count * COLUMNS);
    }
    bool is_last = rank == size - 1;
    wf_array good = rows_of_whole(0, 4);
    wf_array faulty =
        wf_take(good, wf_from_host(&(int){is_last ? 9 : 0}, WF_INT32, WF_SHAPE(1)), 0);
    CHECK(all_fail(wf_mpi_save("x.npy", faulty, WORLD), WF_ERROR_INDEX, "index"));
    CHECK(all_fail(wf_mpi_save("absent/x.npy", good, WORLD), WF_ERROR_IO, "No such"));
    ALL_FAIL(wf_mpi_load(is_last ? "absent" : "x.npy", WORLD), WF_ERROR_IO, "No such");
    CHECK(holds_rows(wf_load("x.npy"), 0, starts[size]));
    MPI_Barrier(WORLD);
    // A draft left behind would keep the folder.
    CHECK(rank != 0 || (unlink("x.npy") == 0 && rmdir(folder) == 0));
}

static bool ends_with(wf_array x, int64_t count, int last) {
    int value, sum;
    return wf_size(x) == count && wf_item(wf_slice(x, "-1"), &value) == WF_OK && value == last &&
           wf_item(wf_sum(x, WF_ALL), &sum) == WF_OK && sum == last;
}

static void counts_past_2_to_the_31(void) {
    int64_t count = ((int64_t)1 << 31) + 5;
    int last = size - 1;
    wf_array x = wf_zeros(WF_UINT8, WF_SHAPE(rank == last ? count : 0));
    if (rank == last) wf_set_slice(x, 7, "-1");
    wf_set(x, wf_mpi_gather(x, 0, WORLD));
    CHECK(rank != 0 || ends_with(x, count, 7));
    wf_set(x, wf_mpi_scatter(x, rank == last ? count : 0, 0, WORLD));
    CHECK(rank != last || ends_with(x, count, 7));
    wf_scope scope = wf_scope_begin();
    CHECK(ends_with(wf_mpi_halo(x, count, NULL, WORLD), count, 7));
    wf_scope_end(scope);
    wf_set(x, wf_mpi_allgather(x, WORLD));
    CHECK(ends_with(x, count, 7));
    wf_set(x, wf_mpi_broadcast(x, last, WORLD));
    CHECK(ends_with(x, count, 7));
    // Narrow integers travel as int32, so this needs 20 GiB on each rank.
    if (strcmp(getenv("WEFT_LARGE_TESTS"), "all") != 0) return;
    CHECK(ends_with(wf_mpi_allreduce(x, WF_MPI_SUM, WORLD), count, 7 * size));
}

int main(int argc, char **argv) {
    CHECK(wf_mpi_check(WF_OK, WORLD) == WF_ERROR_VALUE); // before MPI_Init
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (size_t i = 0; i < MAX_BYTES; i++) whole[i] = (uint8_t)(i % 251);
    wf_scope scope = wf_scope_begin();
    CHECK(size <= MAX_RANKS && wf_mpi_pick_device(WORLD) == WF_OK);

    // A second communicator, whose tiny pieces cut through parts and rows.
    MPI_Comm piecewise;
    MPI_Comm_dup(WORLD, &piecewise);
    setenv("WEFT_MPI_PIECE_BYTES", "40", 1);
    rows_reach_their_places(piecewise);
    allreduce_follows_numpy(piecewise);
    MPI_Comm_free(&piecewise);

    rows_reach_their_places(WORLD);
    one_ranks_error_is_everyones();
    if (size > 1) mismatches_are_errors();
    one_file_for_all();
    if (getenv("WEFT_LARGE_TESTS")) counts_past_2_to_the_31();
    if (rank == 0)
        printf("%d ranks passed, through %s memory\n", size,
               wf_mpi_passes_device_memory() ? "device" : "host");
    wf_scope_end(scope);
    MPI_Finalize();
    return 0;
}
