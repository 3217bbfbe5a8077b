#include "graph/codegen/writer.h"

#include "graph/codegen/gathers.h"

#include <string.h>

static const char PLACEHOLDER[] = "_";

#define WRITER_TEXTS(w) \
    { &(w)->signature, &(w)->declarations, &(w)->body, &(w)->loop, &(w)->scratch, &(w)->expression }

struct writer *writer_create(const struct device_traits *traits) {
    struct writer *w = mem_zeroed(1, sizeof *w);
    if (w) w->traits = traits;
    return w;
}

void writer_free(struct writer *w) {
    struct text *texts[] = WRITER_TEXTS(w);
    for (size_t i = 0; i < COUNT_OF(texts); i++) text_free(texts[i]);
    map_clear(&w->expressions, NULL);
    mem_free(w->parameters);
    mem_free(w->imports);
    arena_free(&w->arena);
    mem_free(w);
}

void writer_use(struct writer *w, const struct nest *nest, const struct schedule *schedule) {
    w->nest = nest;
    w->schedule = schedule;
    w->can_fault = nest_can_fault(nest);
    w->turns = schedule->wide_repeats;
    w->index_type = schedule->has_long_index ? "ulong" : "uint";
    bool has_whole_lanes = !schedule->is_ragged && !schedule->shifted_to;
    for (int i = 0; i < nest->value_count; i++)
        w->gathers_vectors[i] =
            has_whole_lanes && gather_run(nest, i, schedule->lane_axis) == GATHER_VECTORS;
}

bool writer_begin_function(struct writer *w) {
    map_clear(&w->expressions, NULL);
    text_truncate(&w->body, 0);
    return writer_begin_values(w);
}

bool writer_begin_values(struct writer *w) {
    w->copy_total = 0;
    for (int i = 0; i < w->nest->value_count; i++)
        w->copy_total += fold_points(w, folds_of(w, w->nest->values[i].axes));
    struct copy *next = writer_alloc(w, w->copy_total, sizeof *next);
    for (int i = 0; next && i < w->nest->value_count; i++) {
        w->copies[i] = next;
        next += fold_points(w, folds_of(w, w->nest->values[i].axes));
    }
    return !w->failed;
}

wf_status writer_publish(struct writer *w, struct arena *arena, const char *source,
                         struct fused_kernel *kernel) {
    struct text *texts[] = WRITER_TEXTS(w);
    for (size_t i = 0; i < COUNT_OF(texts); i++) w->failed |= texts[i]->failed;
    struct argument_source *arguments = arena_alloc(arena, w->parameter_count * sizeof *arguments);
    struct lang_import *imports = arena_alloc(arena, w->import_count * sizeof *imports);
    source = arena_copy(arena, source, strlen(source) + 1);
    if (w->failed || !source || !arguments || !imports) return WF_ERROR_MEMORY;
    for (size_t i = 0; i < w->parameter_count; i++) arguments[i] = w->parameters[i].source;
    for (size_t i = 0; i < w->import_count; i++) {
        const char *alias = arena_format(arena, "%s", w->imports[i].alias);
        if (!alias) return WF_ERROR_MEMORY;
        imports[i] =
            w->imports[i].source ? w->imports[i] : (struct lang_import){NULL, source, alias};
        imports[i].alias = alias;
    }
    *kernel = (struct fused_kernel){
        .request = {.source = source,
                    .imports = imports,
                    .import_count = w->import_count,
                    .trusted = true},
        .arguments = arguments,
        .argument_count = w->parameter_count,
    };
    return WF_OK;
}

wf_status writer_publish_kernel(struct writer *w, struct arena *arena, const char *name,
                                struct fused_kernel *kernel) {
    const char *source = writer_format(w, "unchecked kernel void %s(%s) {\n%s%s}\n", name,
                                       text_string(&w->signature), text_string(&w->declarations),
                                       text_string(&w->body));
    return writer_publish(w, arena, source, kernel);
}

void *writer_alloc(struct writer *w, size_t count, size_t item_bytes) {
    void *block = arena_alloc(&w->arena, count * item_bytes);
    w->failed |= !block;
    return block;
}

static const char *keep_scratch(struct writer *w) {
    const char *kept = arena_copy(&w->arena, text_string(&w->scratch), w->scratch.length + 1);
    w->failed |= !kept;
    return kept ? kept : PLACEHOLDER;
}

const char *writer_format(struct writer *w, const char *format, ...) {
    text_truncate(&w->scratch, 0);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&w->scratch, format, arguments);
    va_end(arguments);
    return keep_scratch(w);
}

const char *writer_new_name(struct writer *w) {
    return writer_format(w, "v%d", w->name_count++);
}

struct text *writer_text(struct writer *w, uint32_t axes) {
    return w->is_looping && (axes & w->nest->roles[AXIS_WIDE]) ? &w->loop : &w->body;
}

void write_line(struct writer *w, const char *format, ...) {
    text_append(&w->body, writer_indent(w, &w->body));
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&w->body, format, arguments);
    va_end(arguments);
    text_append(&w->body, "\n");
}

const char *define(struct writer *w, uint32_t axes, const char *type, const char *format, ...) {
    text_truncate(&w->scratch, 0);
    text_append(&w->scratch, type);
    size_t type_length = w->scratch.length;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&w->scratch, format, arguments);
    va_end(arguments);
    size_t expression_length = w->scratch.length - type_length;
    const char *name = map_get(&w->expressions, text_string(&w->scratch), w->scratch.length);
    struct text *text = writer_text(w, axes);
    if (!name && text == &w->loop) { // a name made in a loop ends with that loop
        text_format(&w->scratch, "@%d", w->loop_count);
        name = map_get(&w->expressions, text_string(&w->scratch), w->scratch.length);
    }
    if (name) return name;

    size_t length = w->scratch.length;
    const char *key = keep_scratch(w);
    if (w->failed || w->scratch.failed) return PLACEHOLDER;
    name = writer_new_name(w);
    w->failed |= map_put(&w->expressions, key, length, (void *)name) != WF_OK;
    text_format(text, "%s%s %s = ", writer_indent(w, text), type, name);
    text_append_bytes(text, key + type_length, expression_length);
    text_append(text, ";\n");
    return name;
}

const char *snapshot(struct writer *w, const char *type, const char *variable) {
    if (!w->is_looping) return variable;
    const char *name = writer_new_name(w);
    text_format(&w->loop, "        %s %s = %s;\n", type, name, variable);
    return name;
}

const char *define_both(struct writer *w, uint32_t axes, const char *first, const char *second) {
    if (!first || !second) return first ? first : second;
    return define(w, axes, "bool", "%s && %s", first, second);
}

static const char *parameter(struct writer *w, struct argument_source source, int group,
                             const char *qualifier, const char *type) {
    static const char *const prefixes[] = {"a", "c", "n", "s"};
    for (size_t i = 0; i < w->parameter_count; i++) {
        const struct parameter *known = &w->parameters[i];
        if (known->source.kind == source.kind && known->source.slot == source.slot &&
            known->source.number == source.number && known->group == group)
            return known->name;
    }
    if (!mem_reserve(&w->parameters, &w->parameter_capacity, w->parameter_count + 1,
                     sizeof *w->parameters)) {
        w->failed = true;
        return PLACEHOLDER;
    }
    const char *name = writer_format(w, "%s%d", prefixes[source.kind], (int)w->parameter_count);
    const char *before = w->writes_ports ? "extern " : w->parameter_count ? ", " : "";
    text_format(&w->signature, "%s%s%s %s%s%s", before, qualifier, type, name,
                source.kind == SOURCE_BUFFER ? "[]" : "", w->writes_ports ? ";\n" : "");
    w->parameters[w->parameter_count++] = (struct parameter){source, group, name};
    return name;
}

// A negative stride wraps, and so does the arithmetic that uses it.
const char *number_parameter(struct writer *w, int group, int64_t number) {
    uint64_t bits = w->schedule->has_long_index ? (uint64_t)number : (uint32_t)number;
    return parameter(w, (struct argument_source){.kind = SOURCE_NUMBER, .number = bits}, group, "",
                     w->index_type);
}

const char *offset_parameter(struct writer *w, const struct access *access) {
    if (!access->slides_with)
        return access->offset ? number_parameter(w, GROUP_OFFSET, access->offset) : NULL;
    struct argument_source source = {.kind = SOURCE_SLIDING,
                                     .slot = (int)access->slides_with - 1,
                                     .number = (uint64_t)access->offset};
    return parameter(w, source, GROUP_OFFSET, "", w->index_type);
}

const char *extent_parameter(struct writer *w, int axis) {
    return number_parameter(w, GROUP_EXTENT + axis, w->nest->extents[axis]);
}

const char *written_array_parameter(struct writer *w, int slot, wf_dtype dtype) {
    return parameter(w, (struct argument_source){.kind = SOURCE_BUFFER, .slot = slot}, 0, "",
                     type_name(dtype));
}

const char *array_parameter(struct writer *w, int slot, wf_dtype dtype) {
    for (int i = 0; i < w->nest->store_count; i++)
        if (w->nest->stores[i].slot == slot) return written_array_parameter(w, slot, dtype);
    return parameter(w, (struct argument_source){.kind = SOURCE_BUFFER, .slot = slot}, 0, "const ",
                     type_name(dtype));
}

const char *constant_parameter(struct writer *w, int slot, wf_dtype dtype) {
    wf_dtype passed = dtype_widened(dtype);
    const char *name = parameter(w, (struct argument_source){.kind = SOURCE_CONSTANT, .slot = slot},
                                 0, "", type_name(passed));
    return passed == dtype ? name
                           : define(w, 0, type_name(dtype), "(%s)%s", type_name(dtype), name);
}

void writer_import(struct writer *w, struct lang_import import) {
    if (mem_reserve(&w->imports, &w->import_capacity, w->import_count + 1, sizeof *w->imports))
        w->imports[w->import_count++] = import;
    else
        w->failed = true;
}

const char *imported_function(struct writer *w, const struct user_function *function) {
    for (size_t i = 0; i < w->import_count; i++)
        if (w->imports[i].source == function->source && w->imports[i].function == function->name)
            return w->imports[i].alias;
    const char *alias = writer_format(w, "f%zu", w->import_count);
    writer_import(w, (struct lang_import){alias, function->source, function->name});
    return alias;
}

static int fold_size(const struct writer *w, int fold) {
    switch (fold) {
    case FOLD_REPEAT: return w->schedule->repeats;
    case FOLD_TURN: return w->turns;
    case FOLD_LANE: return LANES;
    default: return (int)w->nest->extents[fold];
    }
}

static bool has_axis(uint32_t axes, int axis) {
    return axis != NO_AXIS && (axes >> axis & 1);
}

uint32_t folds_of(const struct writer *w, uint32_t axes) {
    if (w->schedule->is_flat) return (uint32_t)(axes != 0) << FOLD_REPEAT;
    return (axes & w->nest->roles[AXIS_SHORT]) |
           (uint32_t)has_axis(axes, w->schedule->repeat_axis) << FOLD_REPEAT |
           (uint32_t)((axes & w->nest->roles[AXIS_WIDE]) != 0) << FOLD_TURN |
           (uint32_t)has_axis(axes, w->schedule->lane_axis) << FOLD_LANE;
}

size_t fold_points(const struct writer *w, uint32_t folds) {
    size_t points = 1;
    FOR_EACH_BIT (fold, folds) {
        points *= (size_t)fold_size(w, fold);
    }
    return points;
}

bool next_point(const struct writer *w, uint32_t folds, struct point *point) {
    while (folds) {
        int fold = 31 - __builtin_clz(folds);
        if (++point->at[fold] < fold_size(w, fold)) return true;
        point->at[fold] = 0;
        folds &= ~(1U << fold);
    }
    return false;
}

struct copy *copy_at(struct writer *w, int value, const struct point *point) {
    size_t place = 0;
    FOR_EACH_BIT (fold, folds_of(w, w->nest->values[value].axes)) {
        place = place * (size_t)fold_size(w, fold) + point->at[fold];
    }
    return &w->copies[value][place];
}
