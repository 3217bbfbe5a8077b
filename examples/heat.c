// Solves the heat equation on a plate, and draws the temperatures.
//
//     heat [SIZE [STEPS [picture.ppm]]]
#include "heat.h"

#include "common.h"

static wf_status print_progress(wf_array u, int64_t step, int64_t steps) {
    wf_scope scope = wf_scope_begin();
    double hottest;
    wf_status status = wf_item(wf_max(u, WF_ALL), &hottest);
    if (status == WF_OK)
        printf("step %lld of %lld: hottest %.4f\n", (long long)step, (long long)steps, hottest);
    wf_scope_end(scope);
    return status;
}

static wf_status run(int argc, char **argv) {
    if (argc > 4) return wf_fail(WF_ERROR_VALUE, "usage: heat [SIZE [STEPS [picture.ppm]]]");
    int64_t size = 512, steps = 1000;
    wf_status status = read_count(argc, argv, 1, "SIZE", &size);
    if (status == WF_OK) status = read_count(argc, argv, 2, "STEPS", &steps);
    if (status == WF_OK) status = print_device();
    if (status != WF_OK) return status;

    wf_array u = heat_start(size);
    status = wf_eval(u);
    double start = seconds_now(), mean;
    for (int64_t step = 1; step <= steps && status == WF_OK; step++) {
        heat_step(u);
        if (is_milestone(step, steps)) status = print_progress(u, step, steps);
    }
    if (status != WF_OK) return status;
    printf("time: %.3f s\n", seconds_now() - start);

    status = write_picture(argc > 3 ? argv[3] : "heat.ppm", u);
    if (status == WF_OK) status = wf_item(wf_mean(u, WF_ALL), &mean);
    if (status == WF_OK) printf("mean: %.7g\n", mean);
    return status;
}

int main(int argc, char **argv) {
    return run_example(run, argc, argv);
}
