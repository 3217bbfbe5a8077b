// Arrays in WGSL. All memory is 32-bit words, seen through views whose cells hold one, two or four.
// An array parameter has a binding for each view and segment that it needs; shared memory has its
// widest view alone, and a whole word for each narrow element.
#include "base/shape.h"
#include "lang/printer.h"

enum {
    ATOMIC_VIEW = 0, // otherwise a view is named by the words in its cell
    MAX_WORDS = 8,   // in one access
};

struct access {
    const struct variable *array;
    uint32_t element_bytes;
    uint32_t bytes;
    uint32_t view;
    const char *rows;    // the leading indices of shared memory, in brackets
    const char *index;   // of the element, within its row or segment
    const char *segment; // NULL where there is just one
};

static uint32_t element_bytes(const struct variable *array) {
    uint32_t bytes = (uint32_t)dtype_size(array->type.dtype);
    return array->storage == STORAGE_SHARED ? MAX(bytes, 4) : bytes;
}

static uint32_t segment_count(const struct printer *printer, const struct variable *array) {
    const uint32_t *counts = printer->target->segment_counts;
    return counts && array->storage == STORAGE_ARRAY_ARGUMENT ? MAX(counts[array->parameter], 1)
                                                              : 1;
}

// A write of less than a word has to be atomic, for a neighbour may write the rest.
static uint32_t choose_view(const struct variable *array, uint32_t width, bool has_one_view) {
    uint32_t bytes = element_bytes(array);
    bool writes_parts = array->write_widths & (4 / MIN(bytes, 4) - 1);
    if (array->is_atomic || (writes_parts && (has_one_view || width * bytes < 4)))
        return ATOMIC_VIEW;
    if (has_one_view)
        width = 1u << (31 - __builtin_clz(array->read_widths | array->write_widths | 1));
    return MIN(MAX(width * bytes / 4, 1), 4);
}

bool wgsl_needs_shared_bindings(const struct printer *printer) {
    const struct lang_module *module = &printer->module;
    uint64_t bindings = 1; // for faults
    for (size_t i = 0; i < module->parameter_count; i++) {
        const struct variable *array = module->arguments[i];
        uint32_t views = 0;
        for (uint32_t width = 1; array->rank && width <= 4; width *= 2)
            if ((array->read_widths | array->write_widths) & width)
                views |= 1u << choose_view(array, width, false);
        bindings += (uint64_t)__builtin_popcount(views) * segment_count(printer, array);
    }
    return printer->target->max_bindings && bindings > printer->target->max_bindings;
}

static uint32_t cell_words(const struct access *access) {
    return MAX(access->view, 1);
}

static const char *cell_type(const struct access *access) {
    static const char *const names[] = {"atomic<u32>", "u32", "vec2<u32>", NULL, "vec4<u32>"};
    const struct variable *array = access->array;
    return array->is_atomic && array->type.dtype == WF_INT32 ? "atomic<i32>" : names[access->view];
}

const char *wgsl_bind(struct printer *printer, struct lang_binding binding, const char *type) {
    const char *number = print_number(printer, printer->bindings.count);
    *(struct lang_binding *)print_append(printer, &printer->bindings, sizeof binding) = binding;
    const char *name = FILL(printer, "memory$0", number);
    print_global(printer,
                 FILL(printer, "@@group(0) @@binding($0) var<storage, read_write> $1: array<$2>;",
                      number, name, type));
    return name;
}

static const char *declare_shared(struct printer *printer, const struct access *access) {
    const struct variable *array = access->array;
    const char *type = cell_type(access);
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        uint32_t count = array->dims[axis];
        if (axis == array->rank - 1)
            count = count * access->element_bytes / (4 * cell_words(access));
        type = FILL(printer, "array<$0, $1>", type, print_number(printer, count));
    }
    const char *name = print_name(printer, array);
    print_global(printer, FILL(printer, "var<workgroup> $0: $1;", name, type));
    printer->output->shared_bytes += (array->element_count * access->element_bytes + 15) / 16 * 16;
    return name;
}

static const char *view_name(struct printer *printer, const struct access *access,
                             uint32_t segment) {
    const struct variable *array = access->array;
    struct item *item =
        print_item(printer, ITEM_BINDING, array->id, (uint64_t)segment << 8 | access->view);
    if (item->name) return item->name;
    if (array->storage == STORAGE_SHARED) return item->name = declare_shared(printer, access);
    return item->name = wgsl_bind(printer, (struct lang_binding){array->parameter, segment},
                                  cell_type(access));
}

// value * numerator / denominator, both powers of two.
static const char *scale(struct printer *printer, const char *value, uint32_t numerator,
                         uint32_t denominator) {
    if (numerator == denominator) return value;
    int shift = __builtin_ctz(numerator) - __builtin_ctz(denominator);
    return FILL(printer, shift > 0 ? "($0 << $1)" : "($0 >> $1)", value,
                print_uint(printer, (uint32_t)__builtin_abs(shift)));
}

static void split_pair(struct printer *printer, wf_dtype dtype, const char *value,
                       const char *words[2]) {
    bool is_pair = printer->conditions & LACKS_INT64;
    value = print_temporary(printer, print_to_bits(printer, dtype, value));
    words[0] = FILL(printer, is_pair ? "$0.x" : "u32($0)", value);
    words[1] = FILL(printer, is_pair ? "$0.y" : "u32($0 >> 32u)", value);
}

const char *wgsl_from_pair(struct printer *printer, wf_dtype dtype, const char *low,
                           const char *high) {
    bool is_pair = printer->conditions & LACKS_INT64;
    return print_from_bits(
        printer, dtype,
        FILL(printer, is_pair ? "vec2<u32>($0, $1)" : "(u64($0) | (u64($1) << 32u))", low, high));
}

static const char *word_index(struct printer *printer, const struct term *index) {
    if (lang_is_constant(index)) return print_uint(printer, (uint32_t)index->bits);
    return print_cast(printer, index->type.dtype, WF_UINT32, print_value(printer, index));
}

static void find_segment(struct printer *printer, const struct term *index, struct access *access) {
    uint32_t shift =
        (uint32_t)__builtin_ctzll(printer->target->segment_bytes / access->element_bytes);
    const char *words[2] = {NULL, "0u"};
    if (dtype_size(index->type.dtype) == 8)
        split_pair(printer, index->type.dtype, print_value(printer, index), words);
    else
        words[0] = print_temporary(printer, word_index(printer, index));
    uint32_t mask = (uint32_t)next_power_of_two(segment_count(printer, access->array)) - 1;
    access->segment = print_temporary(
        printer, FILL(printer, shift < 32 ? "(($0 >> $2) | ($1 << $3)) & $4" : "($1 >> $2) & $4",
                      words[0], words[1], print_uint(printer, shift % 32),
                      print_uint(printer, (32 - shift) % 32), print_uint(printer, mask)));
    access->index = FILL(printer, "($0 & $1)", words[0],
                         print_uint(printer, (uint32_t)((UINT64_C(1) << shift) - 1)));
}

static struct access locate(struct printer *printer, const struct term *element) {
    const struct variable *array = element->variable;
    uint32_t width = (uint32_t)element->type.width;
    struct access access = {
        .array = array,
        .element_bytes = element_bytes(array),
        .bytes = element_bytes(array) * width,
        .view =
            choose_view(array, width, array->storage == STORAGE_SHARED || printer->shares_bindings),
        .rows = "",
    };
    for (int axis = 0; axis < array->rank - 1; axis++)
        access.rows =
            FILL(printer, "$0[$1]", access.rows, word_index(printer, element->operands[axis]));
    const struct term *last = element->operands[array->rank - 1];
    if (segment_count(printer, array) > 1)
        find_segment(printer, last, &access);
    else
        access.index = word_index(printer, last);
    // A constant is named too: WGSL refuses constant arithmetic that wraps.
    if (access.segment || access.bytes != 4 * cell_words(&access) || lang_is_constant(last))
        access.index = print_temporary(printer, access.index);
    return access;
}

// How many words of an access move at once.
static uint32_t piece_words(const struct access *access) {
    return access->bytes >= 4 * cell_words(access) ? cell_words(access) : 1;
}

// The cell, or the part of one, where the access's word number `word` lies.
static const char *reference(struct printer *printer, const struct access *access, uint32_t word,
                             uint32_t segment) {
    const struct variable *array = access->array;
    uint32_t words = cell_words(access);
    const char *cell = scale(printer, access->index, access->element_bytes, 4 * words);
    if (word >= words) cell = FILL(printer, "$0 + $1", cell, print_uint(printer, word / words));
    if (array->storage == STORAGE_ARRAY_ARGUMENT && !access->segment) {
        const char *offset = print_field(
            printer, (struct lang_field){LANG_FIELD_ADDRESS, array->parameter, 0, WF_UINT32, 0});
        cell = FILL(printer, "$0 + $1",
                    scale(printer, FILL(printer, "arguments.$0", offset), 4, words), cell);
    }
    const char *text =
        FILL(printer, "$0$1[$2]", view_name(printer, access, segment), access->rows, cell);
    if (piece_words(access) == words) return text;
    return FILL(printer, word ? "$0[($1 & $2) + $3]" : "$0[$1 & $2]", text,
                scale(printer, access->index, access->element_bytes, 4),
                print_uint(printer, words - 1), print_uint(printer, word));
}

// Runs a statement in which $0 is the reference, in whichever segment holds it.
static void on_memory(struct printer *printer, const struct access *access, uint32_t word,
                      const char *statement) {
    if (!access->segment) {
        LINE(printer, statement, reference(printer, access, word, 0));
        return;
    }
    print_open_detour(printer);
    LINE(printer, "switch $0 {", access->segment);
    for (uint32_t segment = 0; segment < segment_count(printer, access->array); segment++) {
        const char *label =
            segment ? FILL(printer, "case $0", print_uint(printer, segment)) : "default";
        LINE(printer, "$0 { $1 }", label,
             FILL(printer, statement, reference(printer, access, word, segment)));
    }
    print_line(printer, "}");
    print_close_detour(printer);
}

// The same for an expression, whose value gets a name.
static const char *from_memory(struct printer *printer, const struct access *access, uint32_t word,
                               const char *expression, const char *type) {
    if (!access->segment)
        return print_temporary(printer,
                               FILL(printer, expression, reference(printer, access, word, 0)));
    const char *name = print_new_name(printer);
    LINE(printer, "var $0 = $1();", name, type);
    on_memory(printer, access, word, FILL(printer, "$0 = $1;", name, expression));
    return name;
}

// Where an access of less than a word starts in its word.
static const char *bit_offset(struct printer *printer, const struct access *access) {
    return FILL(printer, "(($0 & $1) * $2)", access->index,
                print_uint(printer, 4 / access->element_bytes - 1),
                print_uint(printer, 8 * access->element_bytes));
}

static const char *unpack(struct printer *printer, const struct access *access,
                          const char *const words[], uint32_t lane) {
    wf_dtype dtype = access->array->type.dtype;
    uint32_t byte = lane * access->element_bytes;
    const char *word = words[byte / 4];
    if (dtype_size(dtype) == 8) return wgsl_from_pair(printer, dtype, word, words[byte / 4 + 1]);
    if (byte % 4) word = FILL(printer, "($0 >> $1)", word, print_uint(printer, byte % 4 * 8));
    if (dtype_kind(dtype) == KIND_SIGNED) return print_cast(printer, WF_UINT32, dtype, word);
    return print_from_bits(printer, dtype,
                           print_cast(printer, WF_UINT32, lang_unsigned(dtype_size(dtype)), word));
}

const char *wgsl_load(struct printer *printer, const struct term *element) {
    struct access access = locate(printer, element);
    uint32_t step = piece_words(&access);
    const char *words[MAX_WORDS] = {0};
    for (uint32_t word = 0; word < MAX(access.bytes / 4, 1); word += step) {
        const char *piece = from_memory(printer, &access, word,
                                        access.view == ATOMIC_VIEW ? "atomicLoad(&$0)" : "$0",
                                        step == 1 ? "u32" : cell_type(&access));
        for (uint32_t i = 0; i < step; i++)
            words[word + i] = step == 1 ? piece : print_component(printer, piece, (int)i);
    }
    if (access.bytes < 4)
        words[0] = FILL(printer, "($0 >> $1)", words[0], bit_offset(printer, &access));
    const char *lanes[4];
    for (int lane = 0; lane < element->type.width; lane++)
        lanes[lane] = unpack(printer, &access, words, (uint32_t)lane);
    return print_vector(printer, element->type, lanes);
}

static void pack(struct printer *printer, const struct access *access, const char *value,
                 const char *words[], uint32_t lane) {
    wf_dtype dtype = access->array->type.dtype;
    uint32_t byte = lane * access->element_bytes;
    const char **word = &words[byte / 4];
    if (dtype_size(dtype) == 8) {
        split_pair(printer, dtype, value, word);
        return;
    }
    value = print_to_bits(printer, dtype, value);
    *word = byte % 4 ? FILL(printer, "($0 | ($1 << $2))", *word, value,
                            print_uint(printer, byte % 4 * 8))
                     : value;
}

// Clears only the bits that end up clear, so threads that write the same value do no harm.
static void store_part(struct printer *printer, const struct access *access, const char *bits) {
    const char *offset = print_temporary(printer, bit_offset(printer, access));
    bits = print_temporary(printer, FILL(printer, "$0 << $1", bits, offset));
    on_memory(printer, access, 0,
              FILL(printer, "atomicAnd(&$0, ~($1 << $2) | $3);", "$0",
                   print_uint(printer, (1u << 8 * access->bytes) - 1), offset, bits));
    on_memory(printer, access, 0, FILL(printer, "atomicOr(&$0, $1);", "$0", bits));
}

void wgsl_store(struct printer *printer, const struct term *element, const char *value) {
    value = print_temporary(printer, value);
    struct access access = locate(printer, element);
    const char *words[MAX_WORDS] = {0};
    for (int lane = 0; lane < element->type.width; lane++)
        pack(printer, &access,
             element->type.width > 1 ? print_component(printer, value, lane) : value, words,
             (uint32_t)lane);
    if (access.bytes < 4) {
        store_part(printer, &access, words[0]);
        return;
    }
    uint32_t step = piece_words(&access);
    for (uint32_t word = 0; word < access.bytes / 4; word += step) {
        const char *piece =
            print_vector(printer, (struct type){WF_UINT32, (int)step}, words + word);
        on_memory(printer, &access, word,
                  FILL(printer, access.view == ATOMIC_VIEW ? "atomicStore(&$0, $1);" : "$0 = $1;",
                       "$0", piece));
    }
}

// Swaps until it succeeds or finds another value: WGSL's own swap may fail for no reason.
static const char *compare_exchange(struct printer *printer, const struct access *access,
                                    const char *expected, const char *wanted) {
    const char *old = print_new_name(printer);
    LINE(printer, "var $0 = $1;", old, expected);
    print_line(printer, "loop {");
    const char *done = print_new_name(printer);
    LINE(printer, "var $0 = false;", done);
    on_memory(printer, access, 0,
              FILL(printer,
                   "{ let swap = atomicCompareExchangeWeak(&$0, $1, $2); $3 = swap.old_value; $4 = "
                   "swap.exchanged; }",
                   "$0", expected, wanted, old, done));
    LINE(printer, "if ($0 | ($1 != $2)) { break; }", done, old, expected);
    print_line(printer, "}");
    return old;
}

static const char *update_float(struct printer *printer, const struct access *access,
                                enum operation operation, const char *value) {
    const char *old = print_new_name(printer);
    LINE(printer, "var $0 = $1;", old, from_memory(printer, access, 0, "atomicLoad(&$0)", "u32"));
    print_line(printer, "loop {");
    const char *operands[] = {print_from_bits(printer, WF_FLOAT32, old), value};
    const char *wanted = print_temporary(
        printer, print_to_bits(printer, WF_FLOAT32,
                               print_operation(printer, operation, WF_FLOAT32, ALWAYS, operands)));
    const char *done = print_new_name(printer);
    LINE(printer, "var $0 = false;", done);
    on_memory(printer, access, 0,
              FILL(printer,
                   "{ let swap = atomicCompareExchangeWeak(&$0, $1, $2); $1 = swap.old_value; $3 = "
                   "swap.exchanged; }",
                   "$0", old, wanted, done));
    LINE(printer, "if ($0) { break; }", done);
    print_line(printer, "}");
    return old;
}

const char *wgsl_atomic(struct printer *printer, const struct term *term) {
    static const char *const names[] = {
        [OPERATION_ADD] = "Add",           [OPERATION_MIN] = "Min",   [OPERATION_MAX] = "Max",
        [OPERATION_AND] = "And",           [OPERATION_OR] = "Or",     [OPERATION_XOR] = "Xor",
        [OPERATION_EXCHANGE] = "Exchange", [OPERATION_LOAD] = "Load",
    };
    enum operation operation = (enum operation)term->detail;
    wf_dtype dtype = term->type.dtype;
    if (dtype_size(dtype) == 8)
        lang_refuse(&printer->compiler, WF_ERROR_UNSUPPORTED, term->token,
                    "WebGPU has no 64-bit atomics; use CUDA, or make '%s' int, uint or float",
                    lang_variable_name(term->operands[0]->variable));
    struct access access = locate(printer, term->operands[0]);
    bool is_float = dtype_is_float(dtype);
    const char *values[3] = {"&$0"};
    for (size_t i = 1; i < term->count; i++) {
        values[i] = print_value(printer, term->operands[i]);
        if (is_float) values[i] = print_to_bits(printer, dtype, values[i]);
    }
    const char *old = values[1];
    if (operation == OPERATION_STORE)
        on_memory(printer, &access, 0, FILL(printer, "atomicStore($0, $1);", values[0], values[1]));
    else if (operation == OPERATION_COMPARE_EXCHANGE)
        old = compare_exchange(printer, &access, values[1], values[2]);
    else if (is_float && operation < OPERATION_EXCHANGE)
        old = update_float(printer, &access, operation, print_value(printer, term->operands[1]));
    else
        old = from_memory(printer, &access, 0,
                          FILL(printer, "atomic$0($1)", names[operation],
                               print_join(printer, values, term->count)),
                          dtype == WF_INT32 ? "i32" : "u32");
    return is_float ? print_from_bits(printer, dtype, old) : old;
}
