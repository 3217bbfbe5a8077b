// Prints how many tokens a second GPT-2 small generates with random weights. gpt2.py runs this.
#include "../examples/gpt2_model.h"

#include <stdlib.h>
#include <time.h>

static wf_array random_weight(const char *name, wf_shape shape, void *key) {
    (void)name;
    wf_array weight = wf_mul(wf_random_normal(wf_key_next(key), WF_FLOAT32, shape), 0.02);
    wf_status status = wf_eval(weight);
    return status == WF_OK ? weight : wf_error_array(status, "%s", wf_last_error());
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The prompt is not timed.
static wf_status generate(struct gpt2 *model, long prompt, long count, double *rate) {
    wf_array tokens = wf_arange(0, prompt, 1, WF_INT64);
    model->position = 0;
    wf_status status = gpt2_step(model, tokens);
    if (status == WF_OK) status = wf_sync();
    double start = seconds();
    for (long i = 0; i < count && status == WF_OK; i++) status = gpt2_step(model, tokens);
    long long last;
    if (status == WF_OK) status = wf_item(tokens, &last);
    *rate = (double)count / (seconds() - start);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        (void)fputs("usage: bench_gpt2 PROMPT_TOKENS NEW_TOKENS RUNS\n", stderr);
        return 2;
    }
    static struct gpt2 model;
    wf_key key = wf_key_of(0, 0);
    gpt2_load(&model, (struct gpt2_sizes){50257, 1024, 768, 12},
              (struct gpt2_source){random_weight, &key});
    for (long run = strtol(argv[3], NULL, 10); run > 0; run--) {
        double rate;
        if (generate(&model, strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10), &rate)) {
            (void)fprintf(stderr, "%s\n", wf_last_error());
            return 1;
        }
        printf("%.1f\n", rate);
    }
    return 0;
}
