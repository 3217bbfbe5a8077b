// The WGSL dialect, as wgpu's naga reads it.
#include "lang/printer.h"

#include <math.h>

static wf_dtype held_as(const struct printer *printer, wf_dtype dtype) {
    if (dtype == WF_FLOAT64 && printer->conditions & LACKS_FLOAT64) return WF_UINT64;
    if (dtype == WF_BOOL || dtype_size(dtype) >= 4) return dtype;
    return dtype_kind(dtype) == KIND_SIGNED ? WF_INT32 : WF_UINT32;
}

static bool is_pair(const struct printer *printer, wf_dtype dtype) {
    return dtype_size(dtype) == 8 && printer->conditions & LACKS_INT64;
}

static const char *type_name(struct printer *printer, struct type type) {
    bool has_pairs = is_pair(printer, type.dtype);
    const char *scalar = has_pairs ? "vec2<u32>" : print_scalar_type(held_as(printer, type.dtype));
    if (type.width == 1) return scalar;
    return FILL(printer, has_pairs ? "array<$0, $1>" : "vec$1<$0>", scalar,
                type.width == 2 ? "2" : "4");
}

// Zeros, infinities and NaN are hidden, since the driver would fold them by the rules of algebra.
// So are 1 and 2: as a factor they turn an fma into a sum, which the driver then reassociates.
static const char *float_literal(struct printer *printer, wf_dtype dtype, uint64_t bits) {
    double value = lang_constant_value(dtype, bits);
    bool is_single = dtype == WF_FLOAT32;
    bool splits_fma = printer->target->is_nvidia && (fabs(value) == 1 || fabs(value) == 2);
    if (isfinite(value) && fabs(value) >= (is_single ? 0x1p-126 : 0x1p-1022) && !splits_fma)
        return print_decimal(printer, dtype, bits, is_single ? "f" : "lf");
    return FILL(printer, is_single ? "bitcast<f32>($0u + zero)" : "bitcast<f64>($0lu + u64(zero))",
                print_number(printer, bits));
}

static const char *literal(struct printer *printer, wf_dtype dtype, uint64_t bits) {
    if (is_pair(printer, dtype))
        return FILL(printer, "vec2<u32>($0, $1)", print_uint(printer, (uint32_t)bits),
                    print_uint(printer, (uint32_t)(bits >> 32)));
    dtype = held_as(printer, dtype);
    if (dtype == WF_BOOL) return bits ? "true" : "false";
    if (dtype_is_float(dtype)) return float_literal(printer, dtype, bits);
    if (dtype_kind(dtype) == KIND_SIGNED && (int64_t)bits < 0)
        return FILL_AS(printer, lang_scalar(dtype), bits << 1 ? "$T(-$0)" : "$T(-$0 - 1)",
                       print_number(printer, bits << 1 ? -bits : ~bits));
    return FILL(printer, "$0$1$2", print_number(printer, bits), dtype_size(dtype) == 8 ? "l" : "",
                dtype_kind(dtype) == KIND_SIGNED ? "i" : "u");
}

static const char *field(struct printer *printer, const char *name, wf_dtype dtype) {
    const char *value = FILL(printer, "arguments.$0", name);
    if (dtype_size(dtype) == 4) return value;
    return wgsl_from_pair(printer, dtype, FILL(printer, "$0.x", value),
                          FILL(printer, "$0.y", value));
}

static void loop(struct printer *printer, const struct statement *statement) {
    print_line(printer, "loop {");
    print_block(printer, &statement->body);
    if (statement->other.first) {
        print_line(printer, "continuing {");
        print_block(printer, &statement->other);
        print_line(printer, "}");
    }
    print_line(printer, "}");
}

static void next_round(struct printer *printer) {
    print_line(printer, "continue;");
}

// Only a user's unchecked kernel, or one that says so, passes values between threads through an
// array.
static void barrier(struct printer *printer) {
    const struct lang_module *module = &printer->module;
    bool may_pass_values = false;
    for (size_t i = 0; i < module->parameter_count; i++) {
        const struct variable *array = module->arguments[i];
        may_pass_values |= array->is_atomic || (array->read_widths && array->write_widths);
    }
    if (module->barriers_order_arrays ||
        (may_pass_values && module->is_unchecked && !module->is_trusted))
        print_line(printer, "storageBarrier();");
    print_line(printer, "workgroupBarrier();");
}

// Shows every thread's word to the block, until the barrier in `end_exchange`.
static void begin_exchange(struct printer *printer, const char *word) {
    struct item *item = print_item(printer, ITEM_EXCHANGE, 0, 0);
    uint32_t threads = lang_block_threads(&printer->module);
    if (!item->name) {
        item->name = "exchange";
        print_global(printer, FILL(printer, "var<workgroup> exchange: array<u32, $0>;",
                                   print_number(printer, threads)));
        printer->output->shared_bytes += (4 * threads + 15) / 16 * 16;
    }
    LINE(printer, "exchange[rank] = $0;", word);
    print_line(printer, "workgroupBarrier();");
}

static const char *end_exchange(struct printer *printer, const char *result) {
    result = print_temporary(printer, result);
    print_line(printer, "workgroupBarrier();");
    return result;
}

static const char *shuffle(struct printer *printer, const struct term *term) {
    // The rank of the thread to read from. $0 is the lane or distance, $1 the warp's last lane.
    static const char *const sources[] = {
        [SHUFFLE_INDEX] = "((rank & ~$1) | $0)",
        [SHUFFLE_XOR] = "(rank ^ $0)",
        [SHUFFLE_UP] = "select(rank, rank - $0, (rank & $1) >= $0)",
        [SHUFFLE_DOWN] = "select(rank, rank + $0, (rank & $1) + $0 <= $1)",
    };
    uint32_t subgroup = printer->target->subgroup_size;
    const char *word = print_value(printer, term->operands[0]);
    const struct term *lane = term->operands[1];
    if (term->detail == SHUFFLE_XOR && lang_is_constant(lane) && lane->bits < subgroup)
        return FILL(printer, "subgroupShuffleXor($0, $1)", word, print_value(printer, lane));
    const char *source = FILL(printer, sources[term->detail], print_value(printer, lane),
                              print_uint(printer, (uint32_t)term->bits - 1));
    if (term->bits <= subgroup)
        return FILL(printer, "subgroupShuffle($0, $1 & $2)", word, source,
                    print_uint(printer, subgroup - 1));
    begin_exchange(printer, word);
    return end_exchange(printer, FILL(printer, "exchange[$0]", source));
}

// Subgroups vote first where they exist, and shared memory joins those that are too narrow.
static const char *ballot(struct printer *printer, const struct term *term) {
    uint32_t subgroup = printer->target->subgroup_size;
    uint32_t size = (uint32_t)term->bits;
    uint32_t step = MIN(MAX(subgroup, 1), size);
    const char *votes = print_value(printer, term->operands[0]);
    if (step == 1)
        votes = FILL(printer, "u32($0)", votes);
    else
        votes =
            FILL(printer, "((subgroupBallot($0)[(rank & $1) >> 5u] >> (rank & $2)) & $3)", votes,
                 print_uint(printer, subgroup - 1), print_uint(printer, (subgroup - step) & 31),
                 print_uint(printer, UINT32_MAX >> (32 - step)));
    if (step == size) return votes;
    begin_exchange(printer, votes);
    const char *first =
        print_temporary(printer, FILL(printer, "rank & ~$0", print_uint(printer, size - 1)));
    votes = FILL(printer, "exchange[$0]", first);
    for (uint32_t lane = step; lane < size; lane += step)
        votes = FILL(printer, "$0 | (exchange[$1 + $2] << $2)", votes, first,
                     print_uint(printer, lane));
    return end_exchange(printer, votes);
}

// Once lavapipe has run out of patience with a thread's loops, it ends each after one round.
static const char *detect_cut_loops(struct printer *printer) {
    if (!printer->target->is_software || !printer->module.has_untrusted_loop) return "";
    struct lang_fault_site site = {
        WF_ERROR_LIMIT,
        lang_format(&printer->compiler,
                    "in kernel '%s': the software driver cut a loop short, as it does after some "
                    "65,000 rounds in one thread; spread the work over more threads",
                    lang_kernel_name(&printer->module)),
        false};
    return FILL(printer,
                "    var rounds = 0u;\n"
                "    loop {\n"
                "        if (rounds > arguments.zero + 1u) { break; }\n"
                "        rounds = rounds * 2u + 1u;\n"
                "    }\n"
                "    if (rounds < 2u) { fault[0] = $0; }\n",
                print_fault_number(printer, &site));
}

static const char *report_fault(struct printer *printer) {
    if (!printer->uses_fault) return "";
    const char *faults =
        wgsl_bind(printer, (struct lang_binding){LANG_FAULT_ARRAY, 0}, "atomic<u32>");
    const char *slot = print_field(
        printer, (struct lang_field){LANG_FIELD_FAULT_SLOT, LANG_FAULT_ARRAY, 0, WF_UINT32, 0});
    print_global(printer, FILL(printer, "var<private> fault: array<u32, $0>;",
                               print_number(printer, printer->fault_words)));
    const char *word = FILL(printer, "&$0[arguments.$1", faults, slot);
    const char *values = "";
    if (printer->fault_words > 1) {
        const char *store = FILL(printer, "atomicStore($0 + $1], $2);", word, "$0", "$1");
        values = FILL(printer, " if (atomicExchange($0 + $1], 1u) == 0u) {$2 }", word,
                      print_uint(printer, FAULT_CLAIM), print_fault_values(printer, store));
    }
    return FILL(printer, "    if (fault[0] != 0u) { atomicMax($0], fault[0]);$1 }\n", word, values);
}

static void declare_arguments(struct printer *printer) {
    struct lang_output *output = printer->output;
    print_field(printer,
                (struct lang_field){LANG_FIELD_CONSTANT, LANG_FAULT_ARRAY, 0, WF_UINT32, 0});
    text_append(&output->source, "struct Arguments {\n");
    uint32_t alignment = 4;
    for (size_t i = 0; i < printer->fields.count; i++) {
        struct lang_field member = ((struct lang_field *)printer->fields.items)[i];
        bool is_wide = dtype_size(member.dtype) == 8;
        if (is_wide) alignment = 8;
        text_append(&output->source, FILL_AS(printer, lang_scalar(member.dtype),
                                             is_wide ? "    $0: vec2<u32>,\n" : "    $0: $T,\n",
                                             print_field_name(printer, member)));
    }
    output->argument_bytes = (output->argument_bytes + alignment - 1) / alignment * alignment;
    output->uses_push_constants = output->argument_bytes <= printer->target->push_constant_bytes;
    text_format(&output->source, "}\n%s arguments: Arguments;\n",
                output->uses_push_constants ? "var<push_constant>"
                                            : "@group(1) @binding(0) var<uniform>");
}

static void finish(struct printer *printer, const char *body) {
    const char *detection = detect_cut_loops(printer);
    const char *report = report_fault(printer);
    struct text *source = &printer->output->source;
    text_format(source, "// %s\n", lang_kernel_name(&printer->module));
    declare_arguments(printer);
    text_append(source, "var<private> thread_id: vec3<u32>;\n"
                        "var<private> block_id: vec3<u32>;\n"
                        "var<private> grid_dim: vec3<u32>;\n"
                        "var<private> rank: u32;\n");
    text_append(source, text_string(&printer->globals));
    text_append(source, text_string(&printer->functions));
    text_append(source, FILL(printer, "\nfn body() {\n$0}\n", body));
    const uint32_t *block = printer->module.block;
    text_format(source,
                "\n@compute @workgroup_size(%u, %u, %u)\n"
                "fn weft_main(@builtin(local_invocation_id) t: vec3<u32>,\n"
                "             @builtin(workgroup_id) b: vec3<u32>,\n"
                "             @builtin(num_workgroups) g: vec3<u32>,\n"
                "             @builtin(local_invocation_index) r: u32) {\n"
                "    thread_id = t; block_id = b; grid_dim = g; rank = r;\n"
                "    body();\n%s%s}\n",
                block[0], block[1], block[2], detection, report);
}

const struct dialect lang_wgsl = {
    .operations = wgsl_operations,
    .casts = wgsl_casts,
    .bitcasts = wgsl_bitcasts,
    .positions = {"thread_id.$0", "block_id.$0", "grid_dim.$0"},
    .temporary = "let $0 = $1;",
    .constant = "let $0 = $1;",
    .variable = "var $0 = $1;",
    .array = "var $0 = array<$T, $1>();",
    .table = "var<private> $0: array<$T, $1> = array($2);",
    .vector = "$T($0)",
    .component = "$0[$1]",
    .parameter = "$0: $T",
    .function = {"fn $0($1)", "fn $0($1) -> $T"},
    .function_start = "    let zero = arguments.zero; let never = zero != 0u;\n"
                      "    let one = bitcast<f32>(0x3f800000u + zero);"
                      " let minus_zero = bitcast<f32>(0x80000000u + zero);\n",
    .leave = "return;",
    .once = {"switch 0u { default {", "} }"},
    .type_name = type_name,
    .literal = literal,
    .field = field,
    .loop = loop,
    .next_round = next_round,
    .barrier = barrier,
    .load = wgsl_load,
    .store = wgsl_store,
    .atomic = wgsl_atomic,
    .shuffle = shuffle,
    .ballot = ballot,
    .finish = finish,
};
