// Continues a list of GPT-2 token ids with the likeliest ones. gpt2.py fetches the weights, and
// turns text into ids and back.
//
//     gpt2 model.safetensors 20 15496 11 314 716
//     gpt2 model.safetensors logits.npy 15496 11 314 716
#include "gpt2_model.h"

#include <stdlib.h>
#include <string.h>

static wf_array load_weight(const char *name, wf_shape shape, void *archive) {
    wf_array weight = wf_archive_load(archive, name);
    if (wf_failed(weight)) return weight;
    wf_shape found = wf_shape_of(weight);
    if (wf_dtype_of(weight) != WF_FLOAT32 || found.rank != shape.rank ||
        memcmp(found.dims, shape.dims, sizeof *shape.dims * (size_t)shape.rank) != 0)
        return wf_error_array(WF_ERROR_FORMAT, "%s is not float32 of the shape GPT-2 has", name);
    return weight;
}

static wf_status read_sizes(wf_archive *archive, struct gpt2_sizes *sizes) {
    wf_shape tokens;
    wf_shape positions;
    wf_status status = wf_archive_header(archive, "wte.weight", NULL, &tokens);
    if (status == WF_OK) status = wf_archive_header(archive, "wpe.weight", NULL, &positions);
    if (status != WF_OK) return status;
    if (tokens.rank != 2 || positions.rank != 2)
        return wf_fail(WF_ERROR_FORMAT, "the embeddings are not matrices");
    *sizes = (struct gpt2_sizes){tokens.dims[0], positions.dims[0], tokens.dims[1], 0};
    for (;; sizes->layers++) {
        char name[GPT2_NAME_BYTES];
        (void)snprintf(name, sizeof name, "h.%d.ln_1.weight", sizes->layers);
        if (!wf_archive_has(archive, name)) return WF_OK;
        if (sizes->layers == GPT2_MAX_LAYERS)
            return wf_fail(WF_ERROR_LIMIT, "the model has over %d layers", GPT2_MAX_LAYERS);
    }
}

static wf_status load_model(const char *path, struct gpt2 *model) {
    wf_archive *archive = NULL;
    struct gpt2_sizes sizes = {0};
    wf_status status = wf_archive_open(path, &archive);
    if (status == WF_OK) status = read_sizes(archive, &sizes);
    if (status == WF_OK) gpt2_load(model, sizes, (struct gpt2_source){load_weight, archive});
    wf_archive_close(archive);
    return status;
}

// -1 unless the text is a number from 0 to `largest`.
static int64_t parse_number(const char *text, int64_t largest) {
    char *end;
    long long number = strtoll(text, &end, 10);
    return end == text || *end || number < 0 || number > largest ? -1 : number;
}

static wf_array parse_tokens(char **words, int count, int64_t vocabulary) {
    int64_t ids[count];
    for (int i = 0; i < count; i++) {
        ids[i] = parse_number(words[i], vocabulary - 1);
        if (ids[i] < 0) return wf_error_array(WF_ERROR_VALUE, "\"%s\" is no token id", words[i]);
    }
    return wf_from_host(ids, WF_INT64, WF_SHAPE(count));
}

static wf_status run(char **arguments, int id_count) {
    static struct gpt2 model;
    wf_status status = load_model(arguments[0], &model);
    if (status != WF_OK) return status;
    int64_t room = model.sizes.context - id_count;
    if (room < 0) return wf_fail(WF_ERROR_LIMIT, "the prompt is longer than the model's context");
    wf_array tokens = parse_tokens(arguments + 2, id_count, model.sizes.vocabulary);
    status = wf_check(tokens);
    if (status != WF_OK) return status;
    if (strstr(arguments[1], ".npy")) return wf_save(arguments[1], gpt2_logits(&model, tokens));

    int64_t count = parse_number(arguments[1], room + 1);
    if (count < 0)
        return wf_fail(WF_ERROR_VALUE, "the count must be from 0 to %lld", (long long)room + 1);
    for (int64_t i = 0; i < count; i++) {
        long long id = 0;
        status = gpt2_step(&model, tokens);
        if (status == WF_OK) status = wf_item(tokens, &id);
        if (status != WF_OK) return status;
        printf("%lld\n", id);
        (void)fflush(stdout);
    }
    return WF_OK;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        (void)fputs("usage: gpt2 WEIGHTS COUNT ID...       prints the next COUNT token ids\n"
                    "       gpt2 WEIGHTS FILE.npy ID...    saves the next token's logits\n",
                    stderr);
        return 2;
    }
    wf_scope scope = wf_scope_begin();
    wf_status status = run(argv + 1, argc - 3);
    if (status != WF_OK) (void)fprintf(stderr, "gpt2: %s\n", wf_last_error());
    wf_scope_end(scope);
    return status != WF_OK;
}
