// GPT-2, of any size. Like any Weft program it checks nothing on the way: an error travels in the
// arrays, to the host call that reads the result.
#ifndef WEFT_EXAMPLES_GPT2_MODEL_H
#define WEFT_EXAMPLES_GPT2_MODEL_H

#include <stdio.h>
#include <weft.h>

enum {
    GPT2_HEAD_WIDTH = 64,
    GPT2_MAX_LAYERS = 48,
    GPT2_NAME_BYTES = 64,
};

struct gpt2_sizes {
    int64_t vocabulary, context, width;
    int layers;
};

// Gives the array that the published files hold under this name.
struct gpt2_source {
    wf_array (*load)(const char *name, wf_shape shape, void *user);
    void *user;
};

struct gpt2_affine {
    wf_array weight, bias;
};

struct gpt2_layer {
    struct gpt2_affine attention_norm, attention_in, attention_out;
    struct gpt2_affine mlp_norm, mlp_in, mlp_out;
    wf_array cache; // the keys and values of the tokens so far
};

struct gpt2 {
    struct gpt2_sizes sizes;
    wf_array token_embedding, position_embedding;
    struct gpt2_layer layers[GPT2_MAX_LAYERS];
    struct gpt2_affine final_norm;
    int64_t position; // how many tokens the caches hold
};

// `inputs` is 0 for the gain and bias of a norm, and `layer` is negative outside the layers.
static inline struct gpt2_affine gpt2_load_affine(struct gpt2_source source, int layer,
                                                  const char *part, int64_t inputs,
                                                  int64_t outputs) {
    char prefix[16] = "";
    char name[GPT2_NAME_BYTES];
    if (layer >= 0) (void)snprintf(prefix, sizeof prefix, "h.%d.", layer);
    struct gpt2_affine affine;
    (void)snprintf(name, sizeof name, "%s%s.bias", prefix, part);
    affine.bias = source.load(name, WF_SHAPE(outputs), source.user);
    (void)snprintf(name, sizeof name, "%s%s.weight", prefix, part);
    affine.weight =
        source.load(name, inputs ? WF_SHAPE(inputs, outputs) : WF_SHAPE(outputs), source.user);
    if (inputs) {
        // Stored with a row for each output, which is what one token reads fastest.
        wf_array rows = wf_flatten(wf_transpose(affine.weight));
        wf_release(affine.weight);
        affine.weight = wf_reshape(rows, WF_SHAPE(outputs, inputs));
    }
    wf_status status = wf_eval(affine.weight, affine.bias);
    if (status != WF_OK) affine.weight = wf_error_array(status, "%s", wf_last_error());
    return affine;
}

// The arrays belong to the current scope.
static inline void gpt2_load(struct gpt2 *model, struct gpt2_sizes sizes,
                             struct gpt2_source source) {
    int64_t width = sizes.width;
    model->sizes = sizes;
    model->position = 0;
    model->token_embedding =
        source.load("wte.weight", WF_SHAPE(sizes.vocabulary, width), source.user);
    model->position_embedding =
        source.load("wpe.weight", WF_SHAPE(sizes.context, width), source.user);
    model->final_norm = gpt2_load_affine(source, -1, "ln_f", 0, width);
    for (int i = 0; i < sizes.layers; i++) {
        struct gpt2_layer *layer = &model->layers[i];
        layer->attention_norm = gpt2_load_affine(source, i, "ln_1", 0, width);
        layer->attention_in = gpt2_load_affine(source, i, "attn.c_attn", width, 3 * width);
        layer->attention_out = gpt2_load_affine(source, i, "attn.c_proj", width, width);
        layer->mlp_norm = gpt2_load_affine(source, i, "ln_2", 0, width);
        layer->mlp_in = gpt2_load_affine(source, i, "mlp.c_fc", width, 4 * width);
        layer->mlp_out = gpt2_load_affine(source, i, "mlp.c_proj", 4 * width, width);
        layer->cache = wf_zeros(
            WF_FLOAT32, WF_SHAPE(2, width / GPT2_HEAD_WIDTH, sizes.context, GPT2_HEAD_WIDTH));
    }
}

static inline wf_array gpt2_norm(wf_array x, struct gpt2_affine norm) {
    return wf_layer_norm(x, norm.weight, norm.bias, 1e-5);
}

static inline wf_array gpt2_linear(wf_array x, struct gpt2_affine linear) {
    return wf_add(wf_matmul(x, wf_transpose(linear.weight)), linear.bias);
}

// `x` is [tokens, width], and so is the result.
static inline wf_array gpt2_layer(struct gpt2_layer *layer, wf_array x, int64_t position) {
    wf_scope scope = wf_scope_begin();
    wf_array packed = gpt2_linear(gpt2_norm(x, layer->attention_norm), layer->attention_in);
    packed = wf_reshape(packed, WF_SHAPE(wf_dim(x, 0), 3, -1, GPT2_HEAD_WIDTH));
    wf_array parts[3]; // query, key and value, each [heads, tokens, head width]
    wf_unstack(wf_permute_dims(packed, WF_AXES(1, 2, 0, 3)), 0, parts, 3);
    wf_array heads = wf_cached_attention(parts[0], parts[1], parts[2], layer->cache, position,
                                         &(wf_attention_options){.causal = true});
    wf_array joined = wf_reshape(wf_swapaxes(heads, 0, 1), wf_shape_of(x));
    x = wf_add(x, gpt2_linear(joined, layer->attention_out));
    wf_array hidden = wf_gelu(gpt2_linear(gpt2_norm(x, layer->mlp_norm), layer->mlp_in));
    return wf_scope_return(scope, wf_add(x, gpt2_linear(hidden, layer->mlp_out)));
}

// Takes in a vector of token ids, and gives the logits of the one after them, as [1, vocabulary].
static inline wf_array gpt2_logits(struct gpt2 *model, wf_array tokens) {
    wf_scope scope = wf_scope_begin();
    int64_t count = wf_dim(tokens, 0);
    wf_array positions = wf_arange(model->position, model->position + count, 1, WF_INT64);
    wf_array x = wf_add(wf_take(model->token_embedding, tokens, 0),
                        wf_take(model->position_embedding, positions, 0));
    for (int i = 0; i < model->sizes.layers; i++)
        x = gpt2_layer(&model->layers[i], x, model->position);
    model->position += count;
    wf_array last = gpt2_norm(wf_slice(x, "-1:"), model->final_norm);
    return wf_scope_return(scope, wf_matmul(last, wf_transpose(model->token_embedding)));
}

// Replaces `tokens` by the likeliest next one. It stays on the device, so the host can run ahead.
WF_MUST_CHECK static inline wf_status gpt2_step(struct gpt2 *model, wf_array tokens) {
    wf_scope scope = wf_scope_begin();
    wf_set(tokens, wf_argmax(gpt2_logits(model, tokens), WF_AXES(1)));
    wf_scope_end(scope);
    return wf_eval(tokens);
}

#endif
