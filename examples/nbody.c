// Follows a spinning disc of stars that all attract each other, and draws it from above.
//
//     nbody [BODIES [STEPS [picture.ppm]]]
#include "common.h"

#define SOFTENING 0.01 // added to squared distances, so that close passes stay finite
#define TIME_STEP 0.01
#define PICTURE_SIZE 512

// Each is [body, coordinate], but `mass`, which is [body].
struct bodies {
    wf_array position, velocity, mass;
};

// From every body to every other: [body, other, coordinate], and never stored.
static wf_array separations(wf_array position) {
    return wf_sub(wf_slice(position, "None"), wf_slice(position, ":, None"));
}

static wf_array softened_squares(wf_array separation) {
    return wf_add(wf_sum(wf_square(separation), WF_AXES(2)), SOFTENING);
}

// Runs as one kernel.
static wf_array accelerations(struct bodies bodies) {
    wf_array separation = separations(bodies.position);
    wf_array squares = softened_squares(separation);
    wf_array pull = wf_div(bodies.mass, wf_mul(squares, wf_sqrt(squares)));
    return wf_sum(wf_mul(separation, wf_slice(pull, "..., None")), WF_AXES(1));
}

static wf_array energy(struct bodies bodies) {
    wf_array depth = wf_div(bodies.mass, wf_sqrt(softened_squares(separations(bodies.position))));
    wf_array per_mass =
        wf_sub(wf_sum(wf_square(bodies.velocity), WF_AXES(1)), wf_sum(depth, WF_AXES(1)));
    return wf_mul(wf_sum(wf_mul(bodies.mass, per_mass), WF_ALL), 0.5);
}

static void drift_half_step(struct bodies bodies) {
    wf_set(bodies.position, wf_add(bodies.position, wf_mul(bodies.velocity, TIME_STEP / 2)));
}

// Leapfrog, which keeps the energy from drifting.
static void advance(struct bodies bodies) {
    wf_scope scope = wf_scope_begin();
    drift_half_step(bodies);
    wf_set(bodies.velocity, wf_add(bodies.velocity, wf_mul(accelerations(bodies), TIME_STEP)));
    drift_half_step(bodies);
    wf_scope_end(scope);
}

// A thin disc of total mass 1, with each body near a circular orbit.
static struct bodies make_disc(int64_t count) {
    wf_array scatter = wf_random_normal(wf_key_of(1, 0), WF_FLOAT32, WF_SHAPE(count, 3));
    wf_array extent = wf_from_host((float[]){0.5F, 0.5F, 0.03F}, WF_FLOAT32, WF_SHAPE(3));
    struct bodies bodies = {.position = wf_mul(scatter, extent),
                            .mass = wf_full(1 / (double)count, WF_FLOAT32, WF_SHAPE(count))};
    wf_array x = wf_slice(bodies.position, ":, 0"), y = wf_slice(bodies.position, ":, 1");
    wf_array spin = wf_pow(wf_add(wf_add(wf_square(x), wf_square(y)), 0.4), -0.75);
    bodies.velocity =
        wf_stack(WF_LIST(wf_negative(wf_mul(y, spin)), wf_mul(x, spin), wf_zeros_like(x)), 1);
    return bodies;
}

// A blurred dot for each body: the product of its bell curves along the two axes.
static wf_array brightness(wf_array position) {
    wf_array grid = wf_slice(wf_linspace(-2, 2, PICTURE_SIZE, true, WF_FLOAT32), ":, None");
    wf_array offsets = wf_sub(wf_slice(wf_transpose(position), ":2, None"), grid);
    wf_array bells = wf_exp(wf_mul(wf_square(offsets), -1e4)); // [axis, pixel, body]
    wf_array light = wf_matmul(wf_slice(bells, "1"), wf_transpose(wf_slice(bells, "0")));
    return wf_sqrt(wf_div(light, wf_max(light, WF_ALL)));
}

static wf_status print_progress(struct bodies bodies, int64_t step, int64_t steps) {
    wf_scope scope = wf_scope_begin();
    double total;
    wf_status status = wf_eval(bodies.position, bodies.velocity);
    if (status == WF_OK) status = wf_item(energy(bodies), &total);
    if (status == WF_OK)
        printf("step %lld of %lld: energy %.6f\n", (long long)step, (long long)steps, total);
    wf_scope_end(scope);
    return status;
}

static wf_status run(int argc, char **argv) {
    if (argc > 4) return wf_fail(WF_ERROR_VALUE, "usage: nbody [BODIES [STEPS [picture.ppm]]]");
    int64_t count = 2048, steps = 300;
    wf_status status = read_count(argc, argv, 1, "BODIES", &count);
    if (status == WF_OK) status = read_count(argc, argv, 2, "STEPS", &steps);
    if (status == WF_OK) status = print_device();
    if (status != WF_OK) return status;

    struct bodies bodies = make_disc(count);
    status = print_progress(bodies, 0, steps);
    double start = seconds_now();
    for (int64_t step = 1; step <= steps && status == WF_OK; step++) {
        advance(bodies);
        if (is_milestone(step, steps)) status = print_progress(bodies, step, steps);
    }
    if (status != WF_OK) return status;
    printf("time: %.3f s\n", seconds_now() - start);
    return write_picture(argc > 3 ? argv[3] : "nbody.ppm", brightness(bodies.position));
}

int main(int argc, char **argv) {
    return run_example(run, argc, argv);
}
