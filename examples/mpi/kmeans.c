// ../kmeans.c with the points spread over the ranks, which add up their tallies each round.
//
//     mpirun -n 4 mpi_kmeans [points.npy [K]]
#include "../kmeans.h"

#include "common.h"

static wf_array total(wf_array x) {
    return wf_mpi_allreduce(x, WF_MPI_SUM, WORLD);
}

static wf_status cluster(wf_array points, wf_array centres, int *rounds) {
    wf_array labels = kmeans_no_labels(points);
    wf_status status = WF_OK;
    int64_t changed = 1;
    for (*rounds = 0; status == WF_OK && changed > 0 && *rounds < KMEANS_MAX_ROUNDS; ++*rounds) {
        wf_scope scope = wf_scope_begin();
        struct kmeans_tally tally = kmeans_tally(points, centres, labels);
        status = wf_eval(labels, tally.sums, tally.counts, tally.changed);
        if (status == WF_OK) {
            tally.sums = total(tally.sums);
            tally.counts = total(tally.counts);
            wf_set(centres, kmeans_centres(centres, tally));
            status = wf_item(total(tally.changed), &changed);
        }
        wf_scope_end(scope);
    }
    return status;
}

static wf_status run(int argc, char **argv) {
    if (argc > 3) return wf_fail(WF_ERROR_VALUE, "usage: mpi_kmeans [points.npy [K]]");
    int64_t k = 10, rows = 0;
    wf_status status = read_count(argc, argv, 2, "K", &k);
    if (status != WF_OK) return status;
    wf_array generated = argc > 1 ? wf_none() : kmeans_generate(100000, 16, k);
    wf_array points =
        kmeans_as_floats(argc > 1 ? wf_mpi_load(argv[1], WORLD) : own_rows(generated));
    status = wf_item(total(wf_int(wf_dim(points, 0))), &rows);
    if (status == WF_OK) status = kmeans_check(points, rows, argc > 1 ? argv[1] : "the data", k);
    if (status != WF_OK) return status;

    double start = seconds_now(), inertia;
    int rounds;
    wf_array centres = kmeans_start(generated, argv[1], rows, k);
    status = cluster(points, centres, &rounds);
    if (status == WF_OK) status = wf_item(total(kmeans_inertia(points, centres)), &inertia);
    if (status == WF_OK && is_first_rank())
        printf("rounds: %d\ntime: %.3f s\ninertia: %.10g\n", rounds, seconds_now() - start,
               inertia);
    return status;
}

int main(int argc, char **argv) {
    return run_mpi_example(run, argc, argv);
}
