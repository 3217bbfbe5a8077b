#include "kernels/attention.h"
#include "ops/core/call.h"

#include <math.h>
#include <weft/nn.h>

struct attention {
    struct node *inputs[4]; // the mask is NULL if there is none
    struct attention_settings settings;
};

// Counting from 1 at the last axis. An axis that is left out has size 1.
static int64_t size_from_end(const wf_shape *shape, int place) {
    return place <= shape->rank ? shape->dims[shape->rank - place] : 1;
}

// The query's shape with other sizes for its last three axes.
static wf_shape like_query(const struct node *query, int64_t heads, int64_t rows, int64_t columns) {
    wf_shape shape = query->shape;
    if (shape.rank > 2) shape.dims[shape.rank - 3] = heads;
    shape.dims[shape.rank - 2] = rows;
    shape.dims[shape.rank - 1] = columns;
    return shape;
}

static wf_status measure(struct attention *attention, const wf_attention_options *options) {
    const wf_shape *query = &attention->inputs[QUERY]->shape;
    const wf_shape *key = &attention->inputs[KEY]->shape;
    const wf_shape *value = &attention->inputs[VALUE]->shape;
    struct attention_settings *settings = &attention->settings;
    settings->dtype = attention->inputs[QUERY]->dtype;
    settings->batches = 1;
    for (int axis = 0; axis < query->rank - 3; axis++) settings->batches *= query->dims[axis];
    settings->heads = size_from_end(query, 3);
    settings->queries = size_from_end(query, 2);
    settings->width = size_from_end(query, 1);
    settings->key_heads = size_from_end(key, 3);
    settings->keys = size_from_end(key, 2);
    settings->value_width = size_from_end(value, 1);
    settings->is_causal = options->causal;
    settings->scale = options->scale != 0 ? options->scale : 1 / sqrt((double)settings->width);

    bool heads_fit =
        settings->key_heads ? settings->heads % settings->key_heads == 0 : settings->heads == 0;
    if (query->rank < 2 || key->rank < 2 || value->rank < 2 || !heads_fit || settings->width == 0 ||
        size_from_end(key, 1) != settings->width || size_from_end(value, 2) != settings->keys ||
        size_from_end(value, 3) != settings->key_heads)
        return error_set(WF_ERROR_SHAPE,
                         "query %s, key %s and value %s are not (..., heads, queries, width), "
                         "(..., key_heads, keys, width) and (..., key_heads, keys, value_width), "
                         "with key_heads dividing heads and a width of 1 or more",
                         shape_text(query).text, shape_text(key).text, shape_text(value).text);
    if (settings->width > ATTENTION_MAX_WIDTH || settings->value_width > ATTENTION_MAX_WIDTH)
        return error_set(WF_ERROR_LIMIT, "a head is at most %d wide", ATTENTION_MAX_WIDTH);
    return WF_OK;
}

// Casts the operands to `dtype`, or if that is WF_NO_DTYPE to the float that they promote to.
static wf_status attention_begin(struct attention *attention, const wf_array *operands,
                                 wf_dtype dtype, const wf_attention_options *options) {
    static const wf_attention_options defaults = {0};
    if (!options) options = &defaults;
    struct node **inputs = attention->inputs;
    TRY(op_inputs_promoted(operands, MASK, inputs));
    if (dtype == WF_NO_DTYPE) dtype = promote_node_to_float(inputs[QUERY]);
    for (int i = 0; i < MASK; i++) {
        inputs[i] = expr_cast(inputs[i], dtype);
        if (!inputs[i]) return error_code();
    }
    if (options->mask.kind != WF_KIND_NONE) {
        struct node *mask = op_input(options->mask);
        if (!mask) return error_code();
        if (mask->dtype != WF_BOOL && !dtype_is_float(mask->dtype))
            return error_set(WF_ERROR_DTYPE, "a mask is bool or a float, not %s",
                             wf_dtype_name(mask->dtype));
        inputs[MASK] = mask;
    }
    return measure(attention, options);
}

// Broadcasts the batch axes to the query's, and merges them.
static struct node *with_four_axes(const struct attention *attention, int input, int64_t heads,
                                   int64_t rows, int64_t columns) {
    wf_shape full = like_query(attention->inputs[QUERY], heads, rows, columns);
    wf_shape merged = {4, {attention->settings.batches, heads, rows, columns}};
    return expr_reshape(expr_broadcast(attention->inputs[input], &full), &merged);
}

static struct node *call_kernel(const struct attention_settings *settings, struct node **inputs,
                                size_t input_count, struct node **cache) {
    struct call_output outputs[2] = {{settings->dtype, inputs[QUERY]->shape, NULL}};
    outputs[0].shape.dims[3] = settings->value_width;
    if (cache) outputs[1] = (struct call_output){settings->dtype, (*cache)->shape, *cache};
    struct node *results[2];
    expr_call_many((struct call_request){&attention_routine, NULL, inputs, input_count, outputs,
                                         cache ? 2 : 1, settings, sizeof *settings},
                   results);
    if (cache) *cache = results[1];
    return results[0];
}

// Given a cache, the key and the value are its next row, and it is replaced by the longer one.
static struct node *attend(struct attention *attention, struct node **cache) {
    struct attention_settings *settings = &attention->settings;
    struct node *query = attention->inputs[QUERY];
    int64_t heads = settings->heads;
    int64_t queries = settings->queries;
    int64_t key_rows = cache ? 1 : settings->keys;
    struct node *inputs[] = {
        with_four_axes(attention, QUERY, heads, queries, settings->width),
        with_four_axes(attention, KEY, settings->key_heads, key_rows, settings->width),
        with_four_axes(attention, VALUE, settings->key_heads, key_rows, settings->value_width),
        with_four_axes(attention, MASK, heads, queries, settings->keys)};
    size_t input_count = attention->inputs[MASK] ? 4 : 3;
    for (size_t i = 0; i < input_count; i++)
        if (!inputs[i]) return NULL;
    wf_shape shape = like_query(query, heads, queries, settings->value_width);
    if (query->count == 0 || inputs[VALUE]->count == 0)
        return expr_broadcast(expr_int(query, 0), &shape);

    return expr_reshape(call_kernel(settings, inputs, input_count, cache), &shape);
}

wf_array wf_attention(wf_array query, wf_array key, wf_array value,
                      const wf_attention_options *options) {
    struct op op = op_begin("attention");
    struct attention attention = {0};
    wf_status status =
        attention_begin(&attention, (wf_array[]){query, key, value}, WF_NO_DTYPE, options);
    return op_end(op, status == WF_OK ? attend(&attention, NULL) : NULL);
}

// ---- With a cache ----

static wf_status check_cache(const struct attention *attention, const struct node *cache,
                             int64_t position) {
    const struct attention_settings *settings = &attention->settings;
    int64_t capacity = size_from_end(&cache->shape, 2);
    wf_shape keys =
        like_query(attention->inputs[QUERY], settings->key_heads, capacity, settings->width);
    bool fits = cache->shape.rank == keys.rank + 1 && cache->shape.dims[0] == 2 &&
                settings->value_width == settings->width;
    for (int axis = 0; fits && axis < keys.rank; axis++)
        fits = cache->shape.dims[axis + 1] == keys.dims[axis];
    if (!fits)
        return error_set(WF_ERROR_SHAPE,
                         "the cache is %s, not keys and values of shape %s, stacked",
                         shape_text(&cache->shape).text, shape_text(&keys).text);
    if (position < 0 || position > capacity - settings->keys)
        return error_set(WF_ERROR_INDEX, "%lld keys from position %lld do not fit a cache of %lld",
                         (long long)settings->keys, (long long)position, (long long)capacity);
    return WF_OK;
}

// Rows of the cache's keys (0) or values (1).
static struct layout cache_rows(const struct node *cache, int which, int64_t first, int64_t count) {
    struct layout whole;
    layout_dense(&whole, &cache->shape);
    struct layout rows = {.shape.rank = whole.shape.rank - 1};
    for (int axis = 0; axis < rows.shape.rank; axis++) {
        rows.shape.dims[axis] = whole.shape.dims[axis + 1];
        rows.strides[axis] = whole.strides[axis + 1];
    }
    rows.shape.dims[rows.shape.rank - 2] = count;
    rows.offset = which * whole.strides[0] + first * rows.strides[rows.shape.rank - 2];
    return rows;
}

static struct node *attend_cached(struct attention *attention, struct node **cache,
                                  int64_t position) {
    if (check_cache(attention, *cache, position) != WF_OK) return NULL;
    struct attention_settings *settings = &attention->settings;
    int64_t added = settings->keys;
    int64_t row_bytes = settings->width * (int64_t)dtype_size(promote_half_floats(settings->dtype));
    settings->keys += position;
    // For one token the kernel writes the row itself. No view then depends on the position, so
    // every step replays the same plan.
    if (added == 1 && settings->queries == 1 && settings->heads > 0 && settings->width % 4 == 0 &&
        row_bytes <= ATTENTION_MAX_APPEND_BYTES)
        return attend(attention, cache);
    for (int which = 0; which < 2; which++) {
        struct layout rows = cache_rows(*cache, which, position, added);
        *cache = op_hold(node_update(*cache, &rows, attention->inputs[KEY + which]));
        if (!*cache) return NULL;
    }
    for (int which = 0; which < 2; which++) {
        struct layout rows = cache_rows(*cache, which, 0, settings->keys);
        attention->inputs[KEY + which] = op_hold(node_view(*cache, &rows));
    }
    return attend(attention, NULL);
}

wf_array wf_cached_attention(wf_array query, wf_array key, wf_array value, wf_array cache,
                             int64_t position, const wf_attention_options *options) {
    struct op op = op_begin("cached_attention");
    struct node *contents = op_target(cache);
    if (contents && !dtype_is_float(contents->dtype))
        contents =
            op_fail(WF_ERROR_DTYPE, "a cache holds floats, not %s", wf_dtype_name(contents->dtype));
    struct attention attention = {0};
    if (!contents || attention_begin(&attention, (wf_array[]){query, key, value}, contents->dtype,
                                     options) != WF_OK)
        return op_end(op, NULL);
    struct node *result = attend_cached(&attention, &contents, position);
    if (result && op_end_assignment(op_begin(op.name), cache, contents) != WF_OK) result = NULL;
    return op_end(op, result);
}
