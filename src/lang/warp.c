// Warp operations, built from shuffles of 32-bit words. A reduction is the same butterfly on every
// device, so it rounds the same on every back end.
#include "lang/chunk.h"

struct exchange {
    const struct token *name;
    int detail;
    struct term *lane;
    uint32_t size;
};

static struct term *shuffle_word(struct compiler *compiler, const struct exchange *exchange,
                                 struct term *value) {
    struct term *operands[] = {lang_cast(compiler, value, WF_UINT32), exchange->lane};
    struct term *term = lang_term(compiler, TERM_SHUFFLE, lang_scalar(WF_UINT32), 2, operands);
    term->token = exchange->name;
    term->detail = exchange->detail;
    term->bits = exchange->size;
    return lang_temporary(compiler, term);
}

static struct term *shuffle(struct compiler *compiler, const void *exchange, size_t count,
                            struct term *operands[]) {
    (void)count;
    struct term *value = lang_settle(compiler, operands[0]);
    wf_dtype dtype = value->type.dtype;
    struct term *bits = lang_bitcast(compiler, value, lang_unsigned(dtype_size(dtype)));
    if (dtype_size(dtype) < 8)
        return lang_bitcast(compiler, shuffle_word(compiler, exchange, bits), dtype);
    bits = lang_share(compiler, bits);
    struct term *half_width = lang_uint(compiler, 32);
    struct term *low = shuffle_word(compiler, exchange, bits);
    struct term *high = shuffle_word(
        compiler, exchange, lang_binary(compiler, OPERATION_SHIFT_RIGHT, bits, half_width));
    high = lang_binary(compiler, OPERATION_SHIFT_LEFT, lang_cast(compiler, high, WF_UINT64),
                       half_width);
    return lang_bitcast(compiler, lang_binary(compiler, OPERATION_OR, high, low), dtype);
}

static struct term *reduce(struct compiler *compiler, const void *context, size_t count,
                           struct term *operands[]) {
    struct exchange exchange = *(const struct exchange *)context;
    enum operation operation = (enum operation)exchange.detail;
    struct term *value = lang_settle(compiler, operands[0]);
    value = lang_cast(compiler, value, lang_promoted(value->type.dtype));
    exchange.detail = SHUFFLE_XOR;
    for (uint32_t distance = 1; distance < exchange.size; distance *= 2) {
        value = lang_share(compiler, value);
        exchange.lane = lang_uint(compiler, distance);
        value =
            lang_binary(compiler, operation, value, shuffle(compiler, &exchange, count, &value));
    }
    if (exchange.size == 1) return value;
    // Lanes may differ in a zero's sign or a NaN's bits, and a checked kernel counts on them
    // agreeing.
    if (dtype_is_float(value->type.dtype) && !compiler->module->is_unchecked &&
        !lang_is_trusted(compiler)) {
        exchange.detail = SHUFFLE_INDEX;
        exchange.lane = lang_uint(compiler, 0);
        value = shuffle(compiler, &exchange, count, &value);
    }
    value->agreement = (uint8_t)exchange.size;
    return value;
}

static struct exchange begin(struct compiler *compiler, const struct builtin *builtin) {
    struct exchange exchange = {.name = lang_peek(compiler) - 2, .detail = builtin->detail};
    lang_need_threads(compiler, exchange.name);
    return exchange;
}

static uint32_t parse_last_argument(struct compiler *compiler, const struct builtin *builtin) {
    lang_expect_argument(compiler, builtin);
    return lang_parse_warp_size(compiler);
}

struct term *lang_parse_warp_reduce(struct compiler *compiler, const struct builtin *builtin) {
    struct exchange exchange = begin(compiler, builtin);
    struct term *value = lang_parse_value(compiler);
    exchange.size = parse_last_argument(compiler, builtin);
    return lang_map(compiler, reduce, &exchange, 1, &value);
}

struct term *lang_parse_warp_shuffle(struct compiler *compiler, const struct builtin *builtin) {
    struct exchange exchange = begin(compiler, builtin);
    struct term *value = lang_parse_value(compiler);
    lang_expect_argument(compiler, builtin);
    struct term *lane = lang_convert(compiler, lang_parse_value(compiler), lang_scalar(WF_UINT32));
    exchange.size = parse_last_argument(compiler, builtin);
    if (exchange.size == 1) return value;
    struct term *last = lang_uint(compiler, exchange.size - 1);
    if (exchange.detail == SHUFFLE_INDEX || exchange.detail == SHUFFLE_XOR) {
        lane = lang_binary(compiler, OPERATION_AND, lane, last);
    } else {
        // A thread keeps its own value where the distance leads out of the warp.
        lane = lang_share(compiler, lane);
        lane = lang_select(compiler, lang_binary(compiler, OPERATION_AT_MOST, lane, last), lane,
                           lang_uint(compiler, 0));
    }
    exchange.lane = lang_share(compiler, lane);
    return lang_map(compiler, shuffle, &exchange, 1, &value);
}

struct term *lang_parse_warp_ballot(struct compiler *compiler, const struct builtin *builtin) {
    struct exchange exchange = begin(compiler, builtin);
    struct term *vote = lang_convert(compiler, lang_parse_value(compiler), lang_scalar(WF_BOOL));
    exchange.size = parse_last_argument(compiler, builtin);
    struct term *term = lang_term(compiler, TERM_BALLOT, lang_scalar(WF_UINT32), 1, &vote);
    term->token = exchange.name;
    term->bits = exchange.size;
    return lang_temporary(compiler, term);
}
