// The four maps from a local index to an element. Each is one-to-one for as long as its arithmetic
// does not wrap, so every step that could wrap adds a condition to the index's validity.
#include "lang/chunk.h"

static const char *const map_names[] = {"map_linear", "map_continuous", "map_2d", "map_reshape"};

static struct term *both(struct compiler *compiler, struct term *a, struct term *b) {
    return lang_binary(compiler, OPERATION_AND, a, b);
}

static struct term *fits_uint(struct compiler *compiler, struct term *value) {
    wf_dtype dtype = value->type.dtype;
    if (dtype == WF_UINT32) return lang_bool(compiler, true);
    return lang_binary(compiler, OPERATION_AT_MOST,
                       lang_cast(compiler, value, lang_unsigned(dtype_size(dtype))),
                       lang_uint(compiler, dtype == WF_INT32 ? INT32_MAX : UINT32_MAX));
}

// ---- Parsing ----

static struct term *parse_argument(struct compiler *compiler, struct index_map *map) {
    const struct token *token = lang_peek(compiler);
    struct term *value = lang_parse_value(compiler);
    if (value->type.width != 1 || dtype_is_float(value->type.dtype))
        lang_error(compiler, token, "a map's arguments are integers");
    value = lang_capture(compiler, lang_cast(compiler, value, lang_promoted(value->type.dtype)));
    value->token = token;
    map->arguments[map->argument_count++] = value;
    map->is_sound = both(compiler, map->is_sound, fits_uint(compiler, value));
    return lang_share(compiler, lang_cast(compiler, value, WF_UINT32));
}

static void open_part(struct compiler *compiler, const char *word) {
    if (!lang_accept_word(compiler, word))
        lang_error(compiler, lang_peek(compiler),
                   "expected '%s(...)', as in map_reshape(local(4), threads(8, 32), "
                   "order(t0, i0, t1), offset(16))",
                   word);
    lang_expect(compiler, '(', "'('");
}

// axes = word "(" value (":" value)? ("," value (":" value)?)* ")"
static void parse_axes(struct compiler *compiler, struct index_map *map, const char *word) {
    open_part(compiler, word);
    int first = map->axis_count;
    do {
        if (map->axis_count - first == MAX_MAP_AXES)
            lang_refuse(compiler, WF_ERROR_LIMIT, lang_peek(compiler),
                        "'%s' takes %d sizes at most", word, MAX_MAP_AXES);
        map->order[map->axis_count] = map->axis_count;
        struct map_axis *axis = &map->axes[map->axis_count++];
        axis->size = parse_argument(compiler, map);
        axis->target = lang_accept(compiler, ':') ? parse_argument(compiler, map) : axis->size;
    } while (lang_accept(compiler, ','));
    lang_expect(compiler, ')', "')'");
}

static int parse_axis_name(struct compiler *compiler, const struct index_map *map) {
    for (int axis = 0; axis < map->axis_count; axis++) {
        bool is_local = axis < map->local_count;
        char name[] = {is_local ? 'i' : 't',
                       (char)('0' + (is_local ? axis : axis - map->local_count)), 0};
        if (lang_accept_word(compiler, name)) return axis;
    }
    lang_error(compiler, lang_peek(compiler), "expected an axis: i0 to i%d, or t0 to t%d",
               map->local_count - 1, map->axis_count - map->local_count - 1);
}

// order = "order" "(" entry ("," entry)* ")";  entry = axis | "reversed" "(" axis ")"
static void parse_order(struct compiler *compiler, struct index_map *map) {
    const struct token *token = lang_peek(compiler);
    open_part(compiler, "order");
    uint32_t seen = 0;
    int count = 0;
    do {
        bool is_reversed = lang_accept_word(compiler, "reversed");
        if (is_reversed) lang_expect(compiler, '(', "'('");
        int axis = parse_axis_name(compiler, map);
        if (seen & 1u << axis)
            lang_error(compiler, lang_peek(compiler) - 1, "the order names this axis twice");
        if (is_reversed) lang_expect(compiler, ')', "')'");
        seen |= 1u << axis;
        map->order[count++] = axis;
        map->axes[axis].is_reversed = is_reversed;
    } while (lang_accept(compiler, ','));
    if (count < map->axis_count)
        lang_error(compiler, token, "the order must name all %d axes, fastest first",
                   map->axis_count);
    lang_expect(compiler, ')', "')'");
}

// reshape = axes("local") "," axes("threads") ("," order)? ("," "offset" "(" value ")")?
static void parse_reshape(struct compiler *compiler, struct index_map *map) {
    parse_axes(compiler, map, "local");
    map->local_count = map->axis_count;
    lang_expect(compiler, ',', "', threads(...)'");
    parse_axes(compiler, map, "threads");
    map->width = lang_uint(compiler, 0);
    if (!lang_accept(compiler, ',')) return;
    if (!lang_is_word(lang_peek(compiler), "offset")) {
        parse_order(compiler, map);
        if (!lang_accept(compiler, ',')) return;
    }
    open_part(compiler, "offset");
    map->width = parse_argument(compiler, map);
    lang_expect(compiler, ')', "')'");
}

// map = ("map_linear" | "map_continuous" | "map_2d") "(" value ")" | "map_reshape" "(" reshape ")"
void lang_parse_map(struct compiler *compiler, struct index_map *map) {
    while (!lang_accept_word(compiler, map_names[map->kind]))
        if (map->kind++ == MAP_RESHAPE)
            lang_error(compiler, lang_peek(compiler),
                       "expected a map: map_linear, map_continuous, map_2d or map_reshape");
    lang_expect(compiler, '(', "'('");
    map->is_sound = lang_bool(compiler, true);
    if (map->kind == MAP_RESHAPE)
        parse_reshape(compiler, map);
    else
        map->width = parse_argument(compiler, map);
    if (map->kind == MAP_LINEAR)
        map->is_sound = both(compiler, map->is_sound, lang_cast(compiler, map->width, WF_BOOL));
    map->is_sound = lang_share(compiler, map->is_sound);
    lang_expect(compiler, ')', "')'");
}

// ---- Arithmetic that knows when it wraps ----

void lang_require(struct mapping *mapping, struct term *condition) {
    if (mapping->is_valid)
        mapping->is_valid = both(mapping->compiler, mapping->is_valid, condition);
}

static struct bounded bounded(struct term *value, uint64_t most) {
    return (struct bounded){
        value, (uint32_t)(lang_is_constant(value) ? value->bits : MIN(most, UINT32_MAX))};
}

static uint32_t most_of(struct term *value) {
    return bounded(value, UINT32_MAX).most;
}

void lang_require_below(struct mapping *mapping, struct bounded *index, struct term *bound) {
    if (!mapping->is_valid || (lang_is_constant(bound) && index->most < bound->bits)) return;
    index->value = lang_share(mapping->compiler, index->value);
    lang_require(mapping, lang_binary(mapping->compiler, OPERATION_LESS, index->value, bound));
    *index = bounded(index->value, MIN(index->most, most_of(bound) - 1));
}

struct bounded lang_local_index(struct mapping *mapping, struct term *index) {
    struct compiler *compiler = mapping->compiler;
    index = lang_share(compiler, index);
    lang_require(mapping, fits_uint(compiler, index));
    return bounded(lang_cast(compiler, index, WF_UINT32),
                   index->type.dtype == WF_INT32 ? INT32_MAX : UINT32_MAX);
}

// a * b + c
static struct bounded step(struct mapping *mapping, struct bounded a, struct term *b,
                           struct bounded c) {
    struct compiler *compiler = mapping->compiler;
    uint64_t most = (uint64_t)a.most * most_of(b) + c.most;
    bool may_wrap = most > UINT32_MAX && mapping->is_valid;
    if (may_wrap) {
        a.value = lang_share(compiler, a.value);
        b = lang_share(compiler, b);
        c.value = lang_share(compiler, c.value);
        struct term *wide = lang_cast(compiler, a.value, WF_UINT64);
        lang_require(mapping, fits_uint(compiler, lang_multiply_add(compiler, wide, b, c.value)));
    }
    return bounded(lang_multiply_add(compiler, a.value, b, c.value), most);
}

// Takes the lowest digit off the number.
static struct bounded split(struct mapping *mapping, struct bounded *number, struct term *base) {
    struct compiler *compiler = mapping->compiler;
    bool is_known = lang_is_constant(base) && base->bits;
    struct bounded whole = {lang_share(compiler, number->value), number->most};
    if (is_known && whole.most < base->bits) {
        *number = bounded(lang_uint(compiler, 0), 0);
        return whole;
    }
    *number = bounded(lang_binary(compiler, OPERATION_DIVIDE, whole.value, base),
                      is_known ? whole.most / base->bits : whole.most);
    return bounded(lang_binary(compiler, OPERATION_REMAINDER, whole.value, base),
                   MIN(whole.most, most_of(base) - 1));
}

// ---- The maps ----

static struct bounded member_id(struct compiler *compiler, const struct chunk *chunk, int axis) {
    struct term *count = lang_scope_dim(compiler, chunk->transition, axis);
    return bounded(lang_scope_id(compiler, chunk->transition, axis), most_of(count) - 1);
}

// The index that the member has in round `round`, where all members take one in each round.
static struct bounded interleave(struct mapping *mapping, const struct chunk *chunk, int axis,
                                 struct bounded round) {
    struct compiler *compiler = mapping->compiler;
    return step(mapping, round, lang_scope_dim(compiler, chunk->transition, axis),
                member_id(compiler, chunk, axis));
}

static void find_digits(struct mapping *mapping, const struct map_axis axes[], int count,
                        struct bounded number, struct bounded digits[]) {
    for (int i = 0; i < count; i++) {
        digits[i] = i == count - 1 ? number : split(mapping, &number, axes[i].size);
        lang_require_below(mapping, &digits[i], axes[i].size);
        if (axes[i].target != axes[i].size) lang_require_below(mapping, &digits[i], axes[i].target);
        if (!axes[i].is_reversed) continue;
        struct compiler *compiler = mapping->compiler;
        struct term *last =
            lang_binary(compiler, OPERATION_SUBTRACT, axes[i].target, lang_uint(compiler, 1));
        digits[i] = bounded(lang_binary(compiler, OPERATION_SUBTRACT, last, digits[i].value),
                            most_of(last));
    }
}

void lang_place_member(struct compiler *compiler, struct chunk *chunk) {
    const struct index_map *map = &chunk->map;
    if (map->kind != MAP_RESHAPE) return;
    struct mapping mapping = {.compiler = compiler, .is_valid = lang_bool(compiler, true)};
    int count = map->axis_count - map->local_count;
    find_digits(&mapping, map->axes + map->local_count, count,
                member_id(compiler, chunk, LINEAR_AXIS), chunk->member_digits);
    for (int i = 0; i < count; i++)
        chunk->member_digits[i].value = lang_share(compiler, chunk->member_digits[i].value);
    chunk->has_member = lang_share(compiler, mapping.is_valid);
}

static struct bounded reshape(struct mapping *mapping, const struct chunk *chunk,
                              struct bounded index) {
    struct compiler *compiler = mapping->compiler;
    const struct index_map *map = &chunk->map;
    struct bounded digits[2 * MAX_MAP_AXES];
    find_digits(mapping, map->axes, map->local_count, index, digits);
    for (int i = map->local_count; i < map->axis_count; i++)
        digits[i] = chunk->member_digits[i - map->local_count];
    lang_require(mapping, chunk->has_member);
    struct bounded element = bounded(lang_uint(compiler, 0), 0);
    for (int i = map->axis_count - 1; i >= 0; i--)
        element = step(mapping, element, map->axes[map->order[i]].target, digits[map->order[i]]);
    return step(mapping, element, lang_uint(compiler, 1), bounded(map->width, UINT32_MAX));
}

struct bounded lang_apply_map(struct mapping *mapping, const struct chunk *chunk,
                              const struct bounded indices[]) {
    struct term *width = chunk->map.width;
    struct bounded index = indices[0];
    lang_require(mapping, chunk->map.is_sound);
    switch (chunk->map.kind) {
    case MAP_LINEAR: {
        struct bounded within = split(mapping, &index, width);
        return step(mapping, interleave(mapping, chunk, LINEAR_AXIS, index), width, within);
    }
    case MAP_CONTINUOUS:
        lang_require_below(mapping, &index, width);
        return step(mapping, member_id(mapping->compiler, chunk, LINEAR_AXIS), width, index);
    case MAP_2D:
        mapping->column = interleave(mapping, chunk, 0, index);
        mapping->row = interleave(mapping, chunk, 1, indices[1]);
        lang_require_below(mapping, &mapping->column, width);
        return step(mapping, mapping->row, width, mapping->column);
    default: return reshape(mapping, chunk, index);
    }
}

struct term *lang_keeps_runs(struct compiler *compiler, const struct index_map *map,
                             uint32_t width) {
    struct term *sizes = map->width;
    if (map->kind == MAP_2D || map->order[0] != 0 || map->axes[0].is_reversed)
        return lang_bool(compiler, false);
    if (map->kind == MAP_RESHAPE)
        sizes = lang_binary(
            compiler, OPERATION_OR, sizes,
            lang_binary(compiler, OPERATION_OR, map->axes[0].size, map->axes[0].target));
    return lang_binary(compiler, OPERATION_EQUAL,
                       both(compiler, sizes, lang_uint(compiler, width - 1)),
                       lang_uint(compiler, 0));
}
