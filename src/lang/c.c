// The dialect of plain C, for GCC and Clang. It needs no header, and relies on -ffp-contract=off.
#include "lang/c_simd.h"
#include "lang/c_threads.h"

static const char preamble[] = C_SCALAR_TYPES
    "typedef _Bool bool;\n"
    "enum { false, true };\n"
    "#define bool(x) ((bool)(x))\n"
    "#define i8(x) ((i8)(x))\n"
    "#define i16(x) ((i16)(x))\n"
    "#define i32(x) ((i32)(x))\n"
    "#define i64(x) ((i64)(x))\n"
    "#define u8(x) ((u8)(x))\n"
    "#define u16(x) ((u16)(x))\n"
    "#define u32(x) ((u32)(x))\n"
    "#define u64(x) ((u64)(x))\n"
    "#define f32(x) ((f32)(x))\n"
    "#define f64(x) ((f64)(x))\n"
    "#define BITS(From, To, x) ((union { From from; To to; }){x}.to)\n"
    "#define REAL(name, x) __builtin_choose_expr(sizeof(x) == 4, __builtin_##name##f(x), "
    "__builtin_##name(x))\n"
    "#define floor(x) REAL(floor, x)\n"
    "#define ceil(x) REAL(ceil, x)\n"
    "#define trunc(x) REAL(trunc, x)\n"
    "#define rint(x) REAL(rint, x)\n"
    "#define sqrt(x) REAL(sqrt, x)\n"
    "#define RELAXED __ATOMIC_RELAXED\n"
    "#define WAIT(number) own->resume = number; return true; resume##number:\n"
    "static u32 *const rare = 0;\n"
    "struct triple { u32 x, y, z; };\n"
    "struct position { struct triple thread, block, grid; u32 rank; };\n"
    "static inline u32 ballot(const u32 *votes, u32 count) {\n"
    "    u32 bits = 0;\n"
    "    for (u32 i = 0; i < count; i++) bits |= votes[i] << i;\n"
    "    return bits;\n"
    "}\n";

// Only a loop with no call left in it can be vectorised.
static const char simd_preamble[] =
    "#define INLINE static inline __attribute__((always_inline))\n"
    "#ifdef __clang__\n"
    "#define SIMD _Pragma(\"clang loop vectorize(assume_safety) unroll(disable)\")\n"
    "#else\n"
    "#define SIMD _Pragma(\"omp simd\")\n"
    "#endif\n";

static const struct operation_rule operations[] = {
    {OPERATION_MIN, REALS, ALWAYS, "(($0 < $1) | ($0 != $0) ? $0 : $1)"},
    {OPERATION_MAX, REALS, ALWAYS, "(($0 > $1) | ($0 != $0) ? $0 : $1)"},
    {OPERATION_MIN, ANY, ALWAYS, "($0 < $1 ? $0 : $1)"},
    {OPERATION_MAX, ANY, ALWAYS, "($0 > $1 ? $0 : $1)"},
    {OPERATION_MULTIPLY_HIGH, UINTS, ALWAYS, "u32(u64($0) * $1 >> 32)"},
    {OPERATION_MULTIPLY_HIGH, ULONGS, ALWAYS, "u64((unsigned __int128)$0 * $1 >> 64)"},
    {OPERATION_ABS, FLOATS, ALWAYS, "__builtin_fabsf($0)"},
    {OPERATION_ABS, DOUBLES, ALWAYS, "__builtin_fabs($0)"},
    {OPERATION_POPCOUNT, WORDS, ALWAYS, "__builtin_popcount($0)"},
    {OPERATION_POPCOUNT, WIDE, ALWAYS, "__builtin_popcountll($0)"},
    {OPERATION_LEADING_ZEROS, WORDS, ALWAYS, "($0 ? __builtin_clz($0) : 32)"},
    {OPERATION_LEADING_ZEROS, WIDE, ALWAYS, "($0 ? __builtin_clzll($0) : 64)"},
    {OPERATION_TRAILING_ZEROS, WORDS, ALWAYS, "($0 ? __builtin_ctz($0) : 32)"},
    {OPERATION_TRAILING_ZEROS, WIDE, ALWAYS, "($0 ? __builtin_ctzll($0) : 64)"},
    {OPERATION_FMA, FLOATS, ALWAYS, "__builtin_fmaf($0, $1, $2)"},
    {OPERATION_FMA, DOUBLES, ALWAYS, "__builtin_fma($0, $1, $2)"},
    {0},
};

static const struct cast_rule casts[] = {
    {HALVES, FLOATS, ALWAYS, "@_half_to_float($0)", 0},
    {FLOATS, HALVES, ALWAYS, "@_float_to_half($0)", 0},
    {REALS, INTS, ALWAYS, "@_to_int($0)", 0},
    {REALS, UINTS, ALWAYS, "@_to_uint($0)", 0},
    {REALS, LONGS, ALWAYS, "@_to_long($0)", 0},
    {REALS, ULONGS, ALWAYS, "@_to_ulong($0)", 0},
    {WIDE, DOUBLES, LACKS_FLOAT64, "$T($0)", 0},
    {WIDE, DOUBLES, ALWAYS, "@_halves_to_double($0)", 0},
    {ANY, ANY, ALWAYS, "$T($0)", 0},
    {0},
};

static const struct cast_rule bitcasts[] = {
    {FLOATS, ANY, ALWAYS, "BITS(f32, u32, $0)", 0},
    {ANY, FLOATS, ALWAYS, "BITS(u32, f32, $0)", 0},
    {DOUBLES, ANY, ALWAYS, "BITS(f64, u64, $0)", 0},
    {ANY, DOUBLES, ALWAYS, "BITS(u64, f64, $0)", 0},
    {0},
};

static const char *type_name(struct printer *printer, struct type type) {
    const char *scalar = print_scalar_type(type.dtype);
    if (type.width == 1) return scalar;
    // 16-bit floats share the type of their bits.
    struct item *item = print_item(printer, ITEM_GLOBAL, (uintptr_t)scalar, (uint64_t)type.width);
    if (item->name) return item->name;
    item->name = FILL(printer, type.width == 2 ? "$0x2" : "$0x4", scalar);
    print_global(printer, FILL(printer, "typedef struct { $0 $1; } $2;", scalar,
                               type.width == 2 ? "c0, c1" : "c0, c1, c2, c3", item->name));
    return item->name;
}

static void need_position(struct printer *printer) {
    c_context(printer, C_POSITION);
}

// ---- Memory ----

static const char *cell_of(struct printer *printer, const struct term *element) {
    const struct variable *array = element->variable;
    const char *text = array->storage == STORAGE_SHARED ? c_shared_name(printer, array)
                                                        : c_address(printer, array->parameter);
    for (size_t i = 0; i < element->count; i++)
        text = FILL(printer, "$0[$1]", text, print_value(printer, element->operands[i]));
    return text;
}

static const char *address_of(struct printer *printer, const struct term *element) {
    return print_temporary(printer, FILL(printer, "&$0", cell_of(printer, element)));
}

static const char *load(struct printer *printer, const struct term *element) {
    const char *pattern = element->type.dtype == WF_BOOL ? "($0 != 0)" : "$0";
    if (element->type.width == 1) return FILL(printer, pattern, cell_of(printer, element));
    const char *address = address_of(printer, element), *components[4];
    for (int i = 0; i < element->type.width; i++)
        components[i] = FILL(printer, pattern,
                             FILL(printer, "$0[$1]", address, print_number(printer, (uint64_t)i)));
    return print_vector(printer, element->type, components);
}

static void store(struct printer *printer, const struct term *element, const char *value) {
    if (element->type.width == 1) {
        LINE(printer, "$0 = $1;", cell_of(printer, element), value);
        return;
    }
    const char *vector = print_temporary(printer, value), *address = address_of(printer, element);
    for (int i = 0; i < element->type.width; i++)
        LINE(printer, "$0[$1] = $2;", address, print_number(printer, (uint64_t)i),
             print_component(printer, vector, i));
}

static const char *updated(struct printer *printer, const struct term *term, const char *old) {
    wf_dtype dtype = term->type.dtype;
    const char *operands[] = {old, print_value(printer, term->operands[term->count - 1])};
    if (term->detail == OPERATION_EXCHANGE || term->detail == OPERATION_STORE) return operands[1];
    if (term->detail != OPERATION_COMPARE_EXCHANGE)
        return print_operation(printer, (enum operation)term->detail, dtype, ALWAYS, operands);
    const char *expected = print_to_bits(printer, dtype, print_value(printer, term->operands[1]));
    return FILL(printer, "($0 == $1 ? $2 : $3)", print_to_bits(printer, dtype, old), expected,
                operands[1], old);
}

// One processor runs all of a block, so shared memory needs no atomic instruction.
static const char *atomic(struct printer *printer, const struct term *term) {
    const char *cell = address_of(printer, term->operands[0]);
    if (term->operands[0]->variable->storage == STORAGE_SHARED) {
        const char *old = print_temporary(printer, FILL(printer, "*$0", cell));
        if (term->detail != OPERATION_LOAD)
            LINE(printer, "*$0 = $1;", cell, updated(printer, term, old));
        return old;
    }
    if (term->detail == OPERATION_ADD && !dtype_is_float(term->type.dtype))
        return FILL(printer, "__atomic_fetch_add($0, $1, RELAXED)", cell,
                    print_value(printer, term->operands[1]));
    const char *old = print_new_name(printer);
    print_line(printer,
               FILL_AS(printer, term->type, "$T $0; __atomic_load($1, &$0, RELAXED);", old, cell));
    if (term->detail == OPERATION_LOAD) return old;
    print_line(printer, "for (;;) {");
    const char *next = print_temporary(printer, updated(printer, term, old));
    print_line(printer, FILL_AS(printer, term->type,
                                "if (__atomic_compare_exchange($0, &$1, ($T *)&$2, true, RELAXED, "
                                "RELAXED)) break;",
                                cell, old, next));
    print_line(printer, "}");
    return old;
}

// ---- The source around the kernel ----

static const char *declare_field(struct printer *printer, struct lang_field field) {
    if (field.parameter == C_CONTEXT) return c_context_parameter((enum c_context)field.detail);
    const char *name = print_field_name(printer, field);
    if (field.kind != LANG_FIELD_ADDRESS)
        return FILL_AS(printer, lang_scalar(field.dtype), "$T $0", name);
    if (field.parameter == LANG_FAULT_ARRAY) return FILL(printer, "u32 *$0", name);
    const struct variable *array = printer->module.arguments[field.parameter];
    return FILL(printer, array->is_const ? "const $0 *restrict $1" : "$0 *$1",
                c_memory_type(array->type.dtype), name);
}

static const char *fault_report(struct printer *printer) {
    if (!printer->uses_fault) return "";
    const char *values = "";
    if (printer->fault_words > 1)
        values =
            FILL(printer, "        if (!__atomic_exchange_n(words + $0, 1, RELAXED)) {$1 }\n",
                 print_uint(printer, FAULT_CLAIM), print_fault_values(printer, "words[$0] = $1;"));
    const char *faults = c_address(printer, LANG_FAULT_ARRAY);
    return FILL(printer,
                "    if (fault[0]) {\n"
                "        u32 *words = $0 + $1, seen = 0;\n"
                "        while (seen < fault[0] && !__atomic_compare_exchange_n(words, &seen, "
                "fault[0], true, RELAXED, RELAXED)) {}\n$2"
                "    }\n",
                faults, c_fault_slot(printer), values);
}

static void write_declarations(struct printer *printer, struct text *source) {
    text_format(source, "// %s\n%s", lang_kernel_name(&printer->module), preamble);
    bool has_simd = printer->output->has_simd_loops;
    text_append(source, has_simd ? simd_preamble : "#define INLINE static inline\n");
    if (has_simd && printer->c->doubts_simd) text_append(source, "#undef SIMD\n#define SIMD\n");
    text_append(source, text_string(&printer->globals));
    c_write_structs(printer, source);
    text_append(source, text_string(&printer->functions));
}

static void finish(struct printer *printer, const char *body) {
    const char *report = fault_report(printer);
    size_t count = printer->fields.count;
    const char **parameters = lang_alloc(&printer->compiler, count + 3, sizeof *parameters);
    const char **values = lang_alloc(&printer->compiler, count + 3, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        struct lang_field field = ((struct lang_field *)printer->fields.items)[i];
        parameters[i] = declare_field(printer, field);
        values[i] = FILL(printer, "given.$0", print_field_name(printer, field));
    }
    for (size_t i = 0; i < 3; i++) {
        parameters[count + i] = c_context_parameter((enum c_context)i);
        values[count + i] = (const char *[]){"here", "&scratch->block", "own"}[i];
    }
    struct text *source = &printer->output->source;
    write_declarations(printer, source);
    text_append(source, "\nstruct arguments {\n");
    for (size_t i = 0; i < count; i++) text_format(source, "    %s;\n", parameters[i]);
    text_format(source, "};\n\n// Whether the thread waits.\nINLINE bool run_thread(%s) {\n",
                print_join(printer, parameters, count + 3));
    c_write_resumption(printer, source);
    text_format(source, "%sleave:\n%s%s    return false;\n}\n", body, report,
                printer->c->resume_count ? "    own->resume = ~0u;\n" : "");
    text_append(source, "\nvoid weft_main(const struct arguments *arguments, const u32 *grid, "
                        "u64 first, u64 end, struct scratch *scratch) {\n"
                        "    const struct arguments given = *arguments;\n");
    c_write_block_loop(printer, source,
                       FILL(printer, "run_thread($0)", print_join(printer, values, count + 3)));
    text_append(source, "}\n");
}

const struct dialect lang_c = {
    .operations = operations,
    .family_operations = c_operations,
    .casts = casts,
    .bitcasts = bitcasts,
    .positions = {"here.thread.$0", "here.block.$0", "here.grid.$0"},
    .temporary = "const __auto_type $0 = $1;",
    .constant = "const $T $0 = $1;",
    .variable = "$T $0 = $1;",
    .array = "_Alignas(64) $T $0[$1] = {0};",
    .table = "static const $T $0[$1] = {$2};",
    .vector = "(($T){$0})",
    .component = "$0.c$1",
    .parameter = "$T $0",
    .function = {"INLINE void $0($1)", "INLINE $T $0($1)"},
    .function_start = "",
    .field_parameter = declare_field,
    .fault_parameter = "u32 *fault",
    .leave = "goto leave;",
    .once = {"do {", "} while (false);"},
    .indexes_by_longs = true,
    .clear = "__builtin_memset($0, 0, sizeof $0);",
    .type_name = type_name,
    .literal = c_literal,
    .field = c_field,
    .loop = c_any_loop,
    .next_round = c_next_round,
    .barrier = c_barrier,
    .prefetch = "__builtin_prefetch(&$0);",
    .load = load,
    .store = store,
    .atomic = atomic,
    .shuffle = c_shuffle,
    .ballot = c_ballot,
    .begin = c_begin,
    .home = c_home,
    .inline_call = c_inline_call,
    .rarely = c_rarely,
    .need_position = need_position,
    .finish = finish,
};
