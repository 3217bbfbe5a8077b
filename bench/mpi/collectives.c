// The cost of each collective against its size, from a stored array to a stored array.
//
//     mpirun -n 2 bench_mpi_collectives [LARGEST_BYTES]
//
// The size is what each rank holds or gets; for a halo, what goes to each neighbour.
#include "../../examples/mpi/common.h"

enum collective {
    ALLREDUCE,
    BROADCAST,
    ALLGATHER,
    GATHER,
    SCATTER,
    HALO,
    COLLECTIVE_COUNT
};

enum {
    MOST_CALLS = 50,
    SIZE_FACTOR = 32,
};

// `part` is one row, and `whole` a row for each rank.
static wf_array call(enum collective collective, wf_array part, wf_array whole) {
    switch (collective) {
    case ALLREDUCE: return wf_mpi_allreduce(part, WF_MPI_SUM, WORLD);
    case BROADCAST: return wf_mpi_broadcast(part, 0, WORLD);
    case ALLGATHER: return wf_mpi_allgather(part, WORLD);
    case GATHER: return wf_mpi_gather(part, 0, WORLD);
    case SCATTER: return wf_mpi_scatter(whole, WF_MPI_EVEN, 0, WORLD);
    default: return wf_mpi_halo(part, 1, NULL, WORLD);
    }
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median over the calls, each ending when all ranks have finished. The first one warms up.
static wf_status measure(enum collective collective, wf_array part, wf_array whole, int calls,
                         double *median) {
    double times[MOST_CALLS + 1];
    for (int i = 0; i <= calls; i++) {
        wf_scope scope = wf_scope_begin();
        double start = seconds_now();
        wf_status status = wf_eval(call(collective, part, whole));
        status = wf_mpi_check(status == WF_OK ? wf_sync() : status, WORLD);
        times[i] = seconds_now() - start;
        wf_scope_end(scope);
        if (status != WF_OK) return status;
    }
    qsort(times + 1, (size_t)calls, sizeof *times, compare_times);
    *median = times[1 + calls / 2];
    return WF_OK;
}

static wf_status print_row(int64_t bytes, int ranks) {
    wf_scope scope = wf_scope_begin();
    wf_array row = wf_arange(0, bytes / 4, 1, WF_FLOAT32);
    wf_array part = wf_expand_dims(row, 0);
    wf_array whole = is_first_rank() ? wf_add(row, wf_zeros(WF_FLOAT32, WF_SHAPE(ranks, 1))) : part;
    wf_status status = wf_mpi_check(wf_eval(part, whole), WORLD);
    if (is_first_rank()) printf("%10lld", (long long)bytes);
    for (enum collective each = 0; status == WF_OK && each < COLLECTIVE_COUNT; each++) {
        double seconds;
        status = measure(each, part, whole, bytes > 1 << 20 ? 3 : MOST_CALLS, &seconds);
        if (status == WF_OK && is_first_rank()) printf(" %10.0f", seconds * 1e6);
    }
    if (is_first_rank()) printf("\n");
    wf_scope_end(scope);
    return status;
}

static wf_status run(int argc, char **argv) {
    int64_t largest = 128 << 20;
    wf_status status = read_count(argc, argv, 1, "LARGEST_BYTES", &largest);
    int ranks;
    MPI_Comm_size(WORLD, &ranks);
    if (is_first_rank())
        printf("%d ranks, passing %s memory; microseconds\n"
               "     bytes  allreduce  broadcast  allgather     gather    scatter       halo\n",
               ranks, wf_mpi_passes_device_memory() ? "device" : "host");
    for (int64_t bytes = 4; status == WF_OK && bytes <= largest; bytes *= SIZE_FACTOR)
        status = print_row(bytes, ranks);
    return status;
}

int main(int argc, char **argv) {
    return run_mpi_example(run, argc, argv);
}
