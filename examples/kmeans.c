// Clusters the rows of a 2-D .npy file around K centres, starting from its first K rows.
//
//     kmeans [points.npy [K]]
//
// Without a file it clusters points that it generates.
#include "kmeans.h"

#include "common.h"

// Moves the centres until no label changes.
static wf_status cluster(wf_array points, wf_array centres, int *rounds) {
    wf_array labels = kmeans_no_labels(points);
    wf_status status = WF_OK;
    int64_t changed = 1;
    for (*rounds = 0; status == WF_OK && changed > 0 && *rounds < KMEANS_MAX_ROUNDS; ++*rounds) {
        wf_scope scope = wf_scope_begin();
        struct kmeans_tally tally = kmeans_tally(points, centres, labels);
        wf_set(centres, kmeans_centres(centres, tally));
        status = wf_eval(labels, centres, tally.changed);
        if (status == WF_OK) status = wf_item(tally.changed, &changed);
        wf_scope_end(scope);
    }
    return status;
}

static wf_status run(int argc, char **argv) {
    if (argc > 3 || (argc > 1 && strcmp(argv[1], "--help") == 0))
        return wf_fail(WF_ERROR_VALUE, "usage: kmeans [points.npy [K]]");
    int64_t k = 10;
    wf_status status = read_count(argc, argv, 2, "K", &k);
    if (status == WF_OK) status = print_device();
    if (status != WF_OK) return status;
    wf_array points =
        kmeans_as_floats(argc > 1 ? wf_load(argv[1]) : kmeans_generate(100000, 16, k));
    status = kmeans_check(points, wf_dim(points, 0), argc > 1 ? argv[1] : "the data", k);
    if (status != WF_OK) return status;
    printf("points: %lld x %lld %s, in %lld clusters\n", (long long)wf_dim(points, 0),
           (long long)wf_dim(points, 1), wf_dtype_name(wf_dtype_of(points)), (long long)k);

    double start = seconds_now(), inertia;
    int rounds;
    wf_array centres = wf_copy(wf_slice(points, ":%lld", (long long)k));
    status = cluster(points, centres, &rounds);
    if (status == WF_OK) status = wf_item(kmeans_inertia(points, centres), &inertia);
    if (status != WF_OK) return status;
    printf("rounds: %d\ntime: %.3f s\ninertia: %.10g\n", rounds, seconds_now() - start, inertia);
    return WF_OK;
}

int main(int argc, char **argv) {
    return run_example(run, argc, argv);
}
