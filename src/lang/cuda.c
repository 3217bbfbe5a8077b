// The CUDA dialect. It needs no header, and relies on --fmad=false.
#include "lang/c_family.h"

// A kernel may start before the one ahead of it has ended, and so first waits. The exit, which is
// never taken, keeps the compilers from moving loads of read-only memory above the wait.
static const char await_earlier_kernels[] =
    "#if __CUDA_ARCH__ >= 900\n"
    "    u32 never;\n"
    "    asm volatile(\"griddepcontrol.wait; mov.u32 %0, %%dynamic_smem_size;\"\n"
    "                 : \"=r\"(never) :: \"memory\");\n"
    "    if (never) return;\n"
    "#endif\n";

static const char preamble[] = C_SCALAR_TYPES
    "template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) vec {\n"
    "    T v[N];\n"
    "};\n"
    "#define INLINE static __device__ __forceinline__\n"
    "INLINE f32 from_half(u16 h) { f32 x; asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(x) : \"h\"(h)); "
    "return x; }\n"
    "INLINE u16 to_half(f32 x) { u16 h; asm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(h) : \"f\"(x)); "
    "return h; }\n"
    // ptxas 13.0 takes |x| >= 0 to be true even for NaN, but leaves the opposite test alone.
    "#define UNLESS(test) u32 r; asm(\"set.\" #test \".u32.f32 %0, %1, %2;\" : \"=r\"(r) : "
    "\"f\"(a), \"f\"(b)); return !r\n"
    "INLINE bool less(f32 a, f32 b) { UNLESS(geu); }\n"
    "INLINE bool at_most(f32 a, f32 b) { UNLESS(gtu); }\n"
    "#if __CUDA_ARCH__ >= 800\n"
    "#define PICK(name, order) asm(#name \".NaN.f32 %0, %0, %1;\" : \"+f\"(a) : \"f\"(b)); return "
    "a\n"
    "#else\n"
    "#define PICK(name, order) return a order b || a != a ? a : b\n"
    "#endif\n"
    "INLINE f32 least(f32 a, f32 b) { PICK(min, <); }\n"
    "INLINE f32 greatest(f32 a, f32 b) { PICK(max, >); }\n";

static const struct operation_rule operations[] = {
    {OPERATION_LESS, FLOATS, ALWAYS, "less($0, $1)"},
    {OPERATION_AT_MOST, FLOATS, ALWAYS, "at_most($0, $1)"},
    {OPERATION_MIN, FLOATS, ALWAYS, "least($0, $1)"},
    {OPERATION_MAX, FLOATS, ALWAYS, "greatest($0, $1)"},
    {OPERATION_MIN, DOUBLES, ALWAYS, "($0 < $1 || $0 != $0 ? $0 : $1)"},
    {OPERATION_MAX, DOUBLES, ALWAYS, "($0 > $1 || $0 != $0 ? $0 : $1)"},
    {OPERATION_MULTIPLY_HIGH, UINTS, ALWAYS, "__umulhi($0, $1)"},
    {OPERATION_MULTIPLY_HIGH, ULONGS, ALWAYS, "__umul64hi($0, $1)"},
    {OPERATION_ABS, FLOATS, ALWAYS, "fabsf($0)"},
    {OPERATION_ABS, DOUBLES, ALWAYS, "fabs($0)"},
    {OPERATION_POPCOUNT, WORDS, ALWAYS, "i32(__popc($0))"},
    {OPERATION_POPCOUNT, WIDE, ALWAYS, "i32(__popcll($0))"},
    {OPERATION_LEADING_ZEROS, WORDS, ALWAYS, "i32(__clz($0))"},
    {OPERATION_LEADING_ZEROS, WIDE, ALWAYS, "i32(__clzll($0))"},
    {OPERATION_TRAILING_ZEROS, WORDS, ALWAYS, "i32(__clz(__brev($0)))"},
    {OPERATION_TRAILING_ZEROS, WIDE, ALWAYS, "i32(__clzll(__brevll($0)))"},
    {OPERATION_FMA, FLOATS, ALWAYS, "fmaf($0, $1, $2)"},
    {0},
};

static const struct cast_rule casts[] = {
    {HALVES, FLOATS, ALWAYS, "from_half($0)", 0},
    {FLOATS, HALVES, ALWAYS, "to_half($0)", 0},
    {FLOATS, INTS, ALWAYS, "__float2int_rz($0)", 0},
    {FLOATS, UINTS, ALWAYS, "__float2uint_rz($0)", 0},
    {FLOATS, LONGS, ALWAYS, "($0 != $0 ? 0 : __float2ll_rz($0))", 0},
    {FLOATS, ULONGS, ALWAYS, "($0 != $0 ? 0 : __float2ull_rz($0))", 0},
    {DOUBLES, INTS, ALWAYS, "($0 != $0 ? 0 : __double2int_rz($0))", 0},
    {DOUBLES, UINTS, ALWAYS, "($0 != $0 ? 0 : __double2uint_rz($0))", 0},
    {DOUBLES, LONGS, ALWAYS, "($0 != $0 ? 0 : __double2ll_rz($0))", 0},
    {DOUBLES, ULONGS, ALWAYS, "($0 != $0 ? 0 : __double2ull_rz($0))", 0},
    {ANY, ANY, ALWAYS, "$T($0)", 0},
    {0},
};

static const struct cast_rule bitcasts[] = {
    {FLOATS, ANY, ALWAYS, "__float_as_uint($0)", 0},
    {ANY, FLOATS, ALWAYS, "__uint_as_float($0)", 0},
    {DOUBLES, ANY, ALWAYS, "u64(__double_as_longlong($0))", 0},
    {ANY, DOUBLES, ALWAYS, "__longlong_as_double(i64($0))", 0},
    {0},
};

static const char *type_name(struct printer *printer, struct type type) {
    const char *scalar = print_scalar_type(type.dtype);
    if (type.width == 1) return scalar;
    return FILL(printer, "vec<$0, $1>", scalar, type.width == 2 ? "2" : "4");
}

static void barrier(struct printer *printer) {
    print_line(printer, "__syncthreads();");
}

static const char *shared_name(struct printer *printer, const struct variable *array) {
    struct item *item = print_item(printer, ITEM_GLOBAL, array->id, 0);
    if (item->name) return item->name;
    item->name = print_name(printer, array);
    print_global(printer, FILL_AS(printer, array->type, "__shared__ __align__(16) $T $0;",
                                  c_declarator(printer, array)));
    printer->output->shared_bytes += c_shared_bytes(array);
    return item->name;
}

static const char *reference(struct printer *printer, const struct term *element) {
    const struct variable *array = element->variable;
    const char *text = array->storage == STORAGE_SHARED ? shared_name(printer, array)
                                                        : c_address(printer, array->parameter);
    for (size_t i = 0; i < element->count; i++)
        text = FILL(printer, "$0[$1]", text, print_value(printer, element->operands[i]));
    if (element->type.width == 1) return text;
    return FILL_AS(printer, element->type, "(*($0$T *)&$1)", array->is_const ? "const " : "", text);
}

static void store(struct printer *printer, const struct term *element, const char *value) {
    LINE(printer, "$0 = $1;", reference(printer, element), value);
}

static const char *float_extreme(struct printer *printer, const struct term *term, const char *cell,
                                 const char *value) {
    wf_dtype dtype = term->type.dtype;
    struct type word = lang_scalar(lang_unsigned(dtype_size(dtype)));
    const char *old = print_new_name(printer);
    print_line(printer, FILL_AS(printer, word, "$T $0 = *(volatile $T *)$1;", old, cell));
    print_line(printer, "for (;;) {");
    const char *seen = print_temporary(printer, old);
    const char *operands[] = {print_from_bits(printer, dtype, seen), value};
    const char *result =
        print_operation(printer, (enum operation)term->detail, dtype, ALWAYS, operands);
    print_line(printer,
               FILL_AS(printer, word, "if (($0 = atomicCAS(($T *)$1, $2, $3)) == $2) break;", old,
                       cell, seen, print_to_bits(printer, dtype, result)));
    print_line(printer, "}");
    return print_from_bits(printer, dtype, old);
}

static const char *atomic(struct printer *printer, const struct term *term) {
    static const char *const names[] = {
        [OPERATION_ADD] = "Add",       [OPERATION_MIN] = "Min",
        [OPERATION_MAX] = "Max",       [OPERATION_AND] = "And",
        [OPERATION_OR] = "Or",         [OPERATION_XOR] = "Xor",
        [OPERATION_EXCHANGE] = "Exch", [OPERATION_COMPARE_EXCHANGE] = "CAS",
    };
    enum operation operation = (enum operation)term->detail;
    wf_dtype dtype = term->type.dtype;
    const char *cell =
        print_temporary(printer, FILL(printer, "&$0", reference(printer, term->operands[0])));
    if (operation == OPERATION_LOAD)
        return FILL_AS(printer, term->type, "*(volatile $T *)$0", cell);
    const char *value = print_value(printer, term->operands[1]);
    if (operation == OPERATION_STORE) {
        print_line(printer, FILL_AS(printer, term->type, "*(volatile $T *)$0 = $1;", cell, value));
        return value;
    }
    bool is_extreme = operation == OPERATION_MIN || operation == OPERATION_MAX;
    if (is_extreme && dtype_is_float(dtype)) return float_extreme(printer, term, cell, value);
    if (is_extreme || (operation == OPERATION_ADD && dtype_is_float(dtype)))
        return FILL(printer, "atomic$0($1, $2)", names[operation], cell, value);
    const char *bits[2];
    for (size_t i = 1; i < term->count; i++)
        bits[i - 1] = print_to_bits(printer, dtype, print_value(printer, term->operands[i]));
    return print_from_bits(printer, dtype,
                           FILL_AS(printer, lang_scalar(lang_unsigned(dtype_size(dtype))),
                                   "atomic$0(($T *)$1, $2)", names[operation], cell,
                                   print_join(printer, bits, term->count - 1u)));
}

static const char *shuffle(struct printer *printer, const struct term *term) {
    static const char *const kinds[] = {"", "_xor", "_up", "_down"};
    const char *value = print_value(printer, term->operands[0]);
    return FILL(printer, "__shfl$0_sync(~0u, $1, $2, $3)", kinds[term->detail], value,
                print_value(printer, term->operands[1]), print_number(printer, term->bits));
}

static const char *ballot(struct printer *printer, const struct term *term) {
    const uint32_t *block = printer->module.block;
    uint32_t size = (uint32_t)term->bits;
    const char *votes =
        FILL(printer, "__ballot_sync(~0u, $0)", print_value(printer, term->operands[0]));
    if (size == 32) return votes;
    return FILL(printer,
                "($0 >> ((threadIdx.x + $1 * (threadIdx.y + $2 * threadIdx.z)) & $3) & $4)", votes,
                print_uint(printer, block[0]), print_uint(printer, block[1]),
                print_uint(printer, 32 - size), print_uint(printer, (1u << size) - 1));
}

static const char *kernel_parameter(struct printer *printer, struct lang_field field) {
    const char *name = print_field_name(printer, field);
    if (field.kind != LANG_FIELD_ADDRESS)
        return FILL_AS(printer, lang_scalar(field.dtype), "$T $0", name);
    if (field.parameter == LANG_FAULT_ARRAY) return FILL(printer, "u32 *$0", name);
    const struct variable *array = printer->module.arguments[field.parameter];
    return FILL_AS(printer, array->type, array->is_const ? "const $T *__restrict__ $0" : "$T *$0",
                   name);
}

// Each exit reports for itself, so one that no check comes before costs nothing.
static void finish(struct printer *printer, const char *body) {
    const char *leave = "#define LEAVE return";
    if (printer->uses_fault) {
        const char *faults = c_address(printer, LANG_FAULT_ARRAY);
        const char *slot = c_fault_slot(printer);
        const char *values = "";
        if (printer->fault_words > 1)
            values = FILL(printer, " if (!atomicExch(words + $0, 1u)) {$1 }",
                          print_uint(printer, FAULT_CLAIM),
                          print_fault_values(printer, "words[$0] = $1;"));
        leave = FILL(printer,
                     "#define LEAVE if (fault[0]) { u32 *words = $0 + $1; "
                     "atomicMax(words, fault[0]);$2 } return",
                     faults, slot, values);
        body = FILL(printer, "    u32 fault[$0] = {};\n$1    LEAVE;\n",
                    print_number(printer, printer->fault_words), body);
    }
    print_global(printer, leave);
    size_t count = printer->fields.count;
    const char **parameters = lang_alloc(&printer->compiler, count, sizeof *parameters);
    for (size_t i = 0; i < count; i++)
        parameters[i] = kernel_parameter(printer, ((struct lang_field *)printer->fields.items)[i]);
    struct text *source = &printer->output->source;
    text_format(source, "// %s\n%s", lang_kernel_name(&printer->module), preamble);
    text_append(source, text_string(&printer->globals));
    text_append(source, text_string(&printer->functions));
    text_format(source, "\nextern \"C\" __global__ void __launch_bounds__(%u) weft_main(%s) {\n",
                lang_block_threads(&printer->module), print_join(printer, parameters, count));
    text_append(source, await_earlier_kernels);
    // With these the compiler drops most checks of indices into shared memory.
    for (int axis = 0; axis < 3; axis++)
        if (printer->module.block[axis] > 1)
            text_format(source, "    __builtin_assume(threadIdx.%c < %u);\n", "xyz"[axis],
                        printer -> module.block[axis]);
    text_append(source, body);
    text_append(source, "}\n");
}

const struct dialect lang_cuda = {
    .operations = operations,
    .family_operations = c_operations,
    .casts = casts,
    .bitcasts = bitcasts,
    .positions = {"threadIdx.$0", "blockIdx.$0", "gridDim.$0"},
    .temporary = "const auto $0 = $1;",
    .constant = "const $T $0 = $1;",
    .variable = "$T $0 = $1;",
    .array = "$T $0[$1] = {};",
    .table = "static __device__ const $T $0[$1] = {$2};",
    .vector = "$T{{$0}}",
    .component = "$0.v[$1]",
    .parameter = "$T $0",
    .function = {"INLINE void $0($1)", "INLINE $T $0($1)"},
    .function_start = "",
    .field_parameter = kernel_parameter,
    .fault_parameter = "u32 *fault",
    .leave = "LEAVE;",
    .once = {"do {", "} while (false);"},
    .type_name = type_name,
    .literal = c_literal,
    .field = c_field,
    .loop = c_loop,
    .next_round = c_next_round,
    .barrier = barrier,
    .hold_loads = "asm volatile(\"\" ::: \"memory\");",
    .load = reference,
    .store = store,
    .atomic = atomic,
    .shuffle = shuffle,
    .ballot = ballot,
    .finish = finish,
};
