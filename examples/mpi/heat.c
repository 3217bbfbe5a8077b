// ../heat.c with the plate's rows spread over the ranks.
//
//     mpirun -n 4 mpi_heat [SIZE [STEPS [picture.ppm]]]
#include "../heat.h"

#include "common.h"

enum {
    // Each step spoils one more row of the halo, so a halo this wide lasts as many steps.
    STEPS_PER_EXCHANGE = 16
};

static wf_status advance(wf_array part, int64_t steps) {
    wf_scope scope = wf_scope_begin();
    int64_t before;
    wf_array u = wf_mpi_halo(part, steps, &before, WORLD);
    for (int64_t step = 0; step < steps; step++) heat_step(u);
    wf_set(part, wf_index(u, WF_SUBSCRIPTS(wf_range(before, before + wf_dim(part, 0), 1))));
    wf_scope_end(scope);
    return wf_eval(part);
}

static wf_status run(int argc, char **argv) {
    if (argc > 4) return wf_fail(WF_ERROR_VALUE, "usage: mpi_heat [SIZE [STEPS [picture.ppm]]]");
    int64_t size = 512, steps = 1000;
    wf_status status = read_count(argc, argv, 1, "SIZE", &size);
    if (status == WF_OK) status = read_count(argc, argv, 2, "STEPS", &steps);

    wf_array part = own_rows(heat_start(size));
    double start = seconds_now(), mean;
    for (int64_t left = steps; left > 0 && status == WF_OK; left -= STEPS_PER_EXCHANGE)
        status = advance(part, left < STEPS_PER_EXCHANGE ? left : STEPS_PER_EXCHANGE);
    if (status != WF_OK) return status;
    wf_array u = wf_mpi_gather(part, 0, WORLD);
    if (!is_first_rank()) return wf_check(u);
    printf("time: %.3f s\n", seconds_now() - start);

    status = write_picture(argc > 3 ? argv[3] : "heat.ppm", u);
    if (status == WF_OK) status = wf_item(wf_mean(u, WF_ALL), &mean);
    if (status == WF_OK) printf("mean: %.7g\n", mean);
    return status;
}

int main(int argc, char **argv) {
    return run_mpi_example(run, argc, argv);
}
