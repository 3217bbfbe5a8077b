// The text of a script's kernel: script.wk, and for each form the functions that read its numbers.
#include "graph/script/parts.h"

#include <string.h>

extern const char wk_script[], wk_script_reduction[];

static const char *type_of(int dtype) {
    return dtype_table[dtype].kernel_name;
}

// What casts the low bits of a word or a pair to a dtype of 4 or 8 bytes, and back.
static void append_from_bits(struct text *text, wf_dtype dtype) {
    if (dtype_is_float(dtype))
        text_format(text, "%s_from_bits", type_of(dtype));
    else
        text_format(text, "(%s)", type_of(dtype));
}

static void append_to_bits(struct text *text, wf_dtype dtype) {
    text_append(text, !dtype_is_float(dtype)   ? "(ulong)"
                      : dtype_size(dtype) == 8 ? "as_ulong"
                                               : "(ulong)as_uint");
}

// Splits `point` or `term` into the indices of its axes. Moves `word` past their extents.
static void write_indices(struct text *text, const char *flat, int first, int count, int *word) {
    if (count > 0) text_format(text, "    uint i%d = %s;\n", first, flat);
    for (int axis = count - 1; axis > 0; axis--)
        text_format(text, "    uint i%d = i%d %% script[at + %d];\n    i%d /= script[at + %d];\n",
                    first + axis, first, *word + axis - 1, first, *word + axis - 1);
    *word += MAX(count - 1, 0);
}

static void write_steps(struct text *text, int axis_count, int *word) {
    text_append(text, "0u");
    for (int axis = 0; axis < axis_count; axis++)
        text_format(text, " + i%d * script[at + %d]", axis, (*word)++);
}

static void write_element(struct text *text, int dtype, int axis_count, int *word) {
    text_format(text, "all_%s[element(at + %d, ", type_of(dtype), *word);
    *word += 2;
    write_steps(text, axis_count, word);
    text_append(text, ")]");
}

void source_write_operation(struct text *text, const struct form_key *key,
                            const struct form_value *value) {
    char names[ELEMENTWISE_MAX_ARITY][4];
    const char *operands[ELEMENTWISE_MAX_ARITY];
    int arity = elementwise_table[value->op].arity;
    for (int i = 0; i < arity; i++) {
        int number = value->operands[i];
        memcpy(names[i], (char[]){'v', (char)('0' + number / 10), (char)('0' + number % 10), 0}, 4);
        operands[i] = names[i];
    }
    elementwise_write(text, value->op, key->values[value->operands[arity - 1]].dtype, operands);
}

static void write_value(struct text *text, const struct form_key *key,
                        const struct form_value *value, int *word) {
    int axis_count = key->kept_axes + key->reduced_axes;
    wf_dtype wide = dtype_widened(value->dtype);
    switch (value->kind) {
    case FORM_LOAD: write_element(text, value->dtype, axis_count, word); break;
    case FORM_CONSTANT:
        append_from_bits(text, wide);
        text_format(text, dtype_size(wide) == 8 ? "(pair_at(at + %d))" : "(script[at + %d])",
                    *word);
        *word += (int)dtype_size(wide) / 4;
        break;
    case FORM_INDEX:
        text_format(text, "script[at + %d] + ", (*word)++);
        write_steps(text, axis_count, word);
        break;
    case FORM_GATHER:
        text_format(text, "all_%s[element(at + %d, (uint)v%02d)]", type_of(value->dtype), *word,
                    value->operands[0]);
        *word += 2;
        break;
    default: source_write_operation(text, key, value);
    }
}

static void write_reduction(struct text *text, const struct form_key *key, int number) {
    wf_dtype wide = dtype_widened(key->dtype);
    text_format(text, "%s join%d(%s a, %s b) { return ", type_of(wide), number, type_of(wide),
                type_of(wide));
    elementwise_write(text, key->join, wide, (const char *[]){"a", "b"});
    text_append(text, "; }\n");
    struct text words[3] = {0};
    text_format(&words[0], "%d", number);
    append_to_bits(&words[1], wide);
    append_from_bits(&words[2], wide);
    bool is_float_sum = key->join == OP_ADD && dtype_is_float(wide);
    text_fill(text, wk_script_reduction,
              (const char *[]){text_string(&words[0]), type_of(wide),
                               is_float_sum ? "true" : "false", text_string(&words[1]),
                               text_string(&words[2])});
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        text->failed |= words[i].failed;
        text_free(&words[i]);
    }
}

static void write_form(struct text *text, const struct form_key *key, int number) {
    const char *type = type_of(key->values[key->value_count - 1].dtype);
    int first_extent = 2 + key->reduces, word = first_extent;
    text_format(text, "\nvoid put%d(uint at, uint point, %s value) {\n", number,
                key->reduces ? type_of(dtype_widened(key->dtype)) : type);
    write_indices(text, "point", 0, key->kept_axes, &word);
    word += MAX(key->reduced_axes - 1, 0);
    text_append(text, "    ");
    write_element(text, key->dtype, key->kept_axes, &word);
    text_format(text, " = (%s)value;\n}\n", type_of(key->dtype));

    text_format(text, "%s value%d(uint at, uint point, uint term) {\n", type, number);
    write_indices(text, "point", 0, key->kept_axes, &first_extent);
    write_indices(text, "term", key->kept_axes, key->reduced_axes, &first_extent);
    for (int i = 0; i < key->value_count; i++) {
        const char *own = type_of(key->values[i].dtype);
        text_format(text, "    %s v%02d = (%s)(", own, i, own);
        write_value(text, key, &key->values[i], &word);
        text_append(text, ");\n");
    }
    text_format(text, "    return v%02d;\n}\n", key->value_count - 1);
    if (key->reduces)
        write_reduction(text, key, number);
    else
        text_format(text,
                    "void form%d(uint at, uint block, uint blocks) {\n"
                    "    for (uint point = block * THREADS + thread_id.x; point < script[at + 1];\n"
                    "         point += blocks * THREADS)\n"
                    "        put%d(at, point, value%d(at, point, 0u));\n}\n",
                    number, number, number);
}

uint32_t source_dtypes(struct form *const *forms, int count) {
    uint32_t dtypes = 0;
    for (int i = 0; i < count; i++) {
        const struct form_key *key = &forms[i]->key;
        dtypes |= 1U << key->dtype;
        for (const struct form_value *value = key->values; value < key->values + key->value_count;
             value++)
            if (value->kind == FORM_LOAD || value->kind == FORM_GATHER)
                dtypes |= 1U << value->dtype;
    }
    return dtypes;
}

void source_write_forms(struct text *text, struct form *const *forms, int count) {
    for (int i = 0; i < count; i++) write_form(text, &forms[i]->key, i);
}

void source_write(struct text *text, struct form *const *forms, int count, int inline_words) {
    text_append(text, "extern const uint table[];\n");
    for (int i = 0; i < inline_words / 2; i++) text_format(text, "extern ulong pair%d;\n", i);
    uint32_t dtypes = source_dtypes(forms, count);
    for (int dtype = 0; dtype < WF_DTYPE_COUNT; dtype++)
        if (dtypes >> dtype & 1)
            text_format(text, "extern %s all_%s[];\n", type_of(dtype), type_of(dtype));
    text_append(text, wk_script);
    text_append(text, "\nvoid unpack_arguments() {\n");
    for (int i = 0; i < inline_words / 2; i++)
        text_format(text, "    set_pair(%du, pair%d);\n", 2 * i, i);
    text_append(text, "}\n");
    source_write_forms(text, forms, count);
    text_append(text, "\nvoid run_form(uint form, uint at, uint block, uint blocks) {\n");
    for (int i = 0; i < count; i++)
        text_format(text, "    if (form == %d) form%d(at, block, blocks);\n", i, i);
    text_append(text, "}\n");
}
