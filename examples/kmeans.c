// Clusters the rows of a table around K centres, starting from its first K distinct rows.
//
//     kmeans [POINTS [K]] [--labels FILE] [--centres FILE]
//
// POINTS is a .npy file, an archive of one array, or a CSV file. Without it, the program clusters
// points that it generates. A FILE that ends in .csv is written as that, and any other as .npy.
#include "kmeans.h"

#include "common.h"

#include <strings.h>

static const char usage[] = "usage: kmeans [POINTS [K]] [--labels FILE] [--centres FILE]";

struct request {
    const char *points, *labels, *centres;
    int64_t k;
};

static wf_status read_request(int argc, char **argv, struct request *request) {
    int k_index = argc;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--labels") == 0 && i + 1 < argc)
            request->labels = argv[++i];
        else if (strcmp(argv[i], "--centres") == 0 && i + 1 < argc)
            request->centres = argv[++i];
        else if (strncmp(argv[i], "--", 2) == 0 || k_index < argc)
            return wf_fail(WF_ERROR_VALUE, "%s", usage);
        else if (request->points)
            k_index = i;
        else
            request->points = argv[i];
    }
    return read_count(argc, argv, k_index, "K", &request->k);
}

static wf_status save(const char *what, const char *path, wf_array x) {
    if (!path) return WF_OK;
    const char *ending = strrchr(path, '.');
    bool is_csv = ending && strcasecmp(ending, ".csv") == 0;
    wf_status status = is_csv ? wf_save_csv(path, x) : wf_save(path, x);
    if (status == WF_OK) printf("%s: %s\n", what, path);
    return status;
}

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
    struct request request = {.k = 10};
    wf_status status = read_request(argc, argv, &request);
    if (status == WF_OK) status = print_device();
    if (status != WF_OK) return status;
    const char *path = request.points;
    int64_t k = request.k;
    wf_array points = kmeans_as_floats(path ? wf_load(path) : kmeans_generate(100000, 16, k));
    status = kmeans_check(points, wf_dim(points, 0), path ? path : "the data", k);
    if (status != WF_OK) return status;

    double start = seconds_now(), inertia;
    wf_array centres = kmeans_start(points, NULL, wf_dim(points, 0), k);
    if (wf_failed(centres)) return wf_check(centres);
    printf("points: %lld x %lld %s, in %lld clusters%s\n", (long long)wf_dim(points, 0),
           (long long)wf_dim(points, 1), wf_dtype_name(wf_dtype_of(points)),
           (long long)wf_dim(centres, 0),
           wf_dim(centres, 0) < k ? ", as only that many points are distinct" : "");
    int rounds;
    status = cluster(points, centres, &rounds);
    if (status == WF_OK) status = wf_item(kmeans_inertia(points, centres), &inertia);
    double seconds = seconds_now() - start;
    if (status == WF_OK) status = save("labels", request.labels, kmeans_labels(points, centres));
    if (status == WF_OK) status = save("centres", request.centres, centres);
    if (status != WF_OK) return status;
    printf("rounds: %d\ntime: %.3f s\ninertia: %.10g\n", rounds, seconds, inertia);
    return WF_OK;
}

int main(int argc, char **argv) {
    return run_example(run, argc, argv);
}
