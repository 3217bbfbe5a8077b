#include "io/npy_header.h"

#include "base/dtype.h"
#include "base/memory.h"
#include "base/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SIGNATURE "\x93NUMPY"

enum {
    SIGNATURE_BYTES = 6,
    MAX_HEADER_BYTES = 1 << 20,
    DATA_ALIGNMENT = 64,
    GROWTH_DIGITS = 21, // NumPy leaves room for the first axis to grow this long
    MAX_SHOWN_BYTES = 40,
};

struct span {
    const char *at, *end;
};

static bool span_is(struct span span, const char *word) {
    size_t length = strlen(word);
    return (size_t)(span.end - span.at) == length && memcmp(span.at, word, length) == 0;
}

static bool is_one_of(char character, const char *set) {
    return character && strchr(set, character);
}

static void skip_space(struct span *text) {
    while (text->at < text->end && is_one_of(*text->at, " \t\r\n")) text->at++;
}

static bool take(struct span *text, const char *word) {
    skip_space(text);
    size_t length = strlen(word);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0)
        return false;
    text->at += length;
    return true;
}

static wf_status malformed(const char *expected) {
    return error_set(WF_ERROR_FORMAT, "the header is damaged: expected %s", expected);
}

// Only printable ASCII is let through, so a message can quote it.
static wf_status parse_string(struct span *text, struct span *string) {
    bool is_single = take(text, "'");
    if (!is_single && !take(text, "\"")) return malformed("a string");
    for (string->at = text->at; text->at < text->end; text->at++) {
        if (*text->at < ' ' || *text->at > '~') break;
        if (*text->at != (is_single ? '\'' : '"')) continue;
        string->end = text->at++;
        return WF_OK;
    }
    return malformed("the end of a string");
}

static const char *unsupported_kind(char code) {
    switch (code) {
    case 'O': return "an object array (pickled Python values)";
    case 'S':
    case 'U':
    case 'T': return "a string array";
    case 'c': return "a complex array";
    case 'M': return "a datetime array";
    case 'm': return "a timedelta array";
    case 'V': return "a void (raw bytes) array";
    case 'f': return "a long double or 8-bit float array";
    default: return "an array of unknown type";
    }
}

static wf_status parse_dtype(struct span *text, struct io_header *header) {
    if (take(text, "[") || take(text, "("))
        return error_set(WF_ERROR_DTYPE, "it holds a structured array, which Weft does not read; "
                                         "save each field on its own");
    struct span whole;
    TRY(parse_string(text, &whole));
    struct span code = whole;
    header->is_big_endian = *code.at == '>';
    if (is_one_of(*code.at, "<>|=")) code.at++;
    for (wf_dtype dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) {
        header->dtype = dtype;
        if (span_is(code, dtype_table[dtype].npy_name) || span_is(whole, wf_dtype_name(dtype)))
            return WF_OK;
    }
    header->dtype = WF_BOOL;
    if (span_is(code, "?")) return WF_OK;
    return error_set(WF_ERROR_DTYPE, "it holds %s, dtype '%.*s', which Weft does not read",
                     unsupported_kind(*code.at), (int)MIN(whole.end - whole.at, MAX_SHOWN_BYTES),
                     whole.at);
}

static wf_status parse_order(struct span *text, struct io_header *header) {
    header->is_fortran_order = take(text, "True");
    return header->is_fortran_order || take(text, "False") ? WF_OK : malformed("True or False");
}

static wf_status parse_size(struct span *text, int64_t *size) {
    skip_space(text);
    const char *start = text->at;
    for (*size = 0; text->at < text->end && is_one_of(*text->at, "0123456789"); text->at++)
        if (__builtin_mul_overflow(*size, 10, size) ||
            __builtin_add_overflow(*size, *text->at - '0', size))
            return malformed("a size below 2^63");
    if (text->at == start) return malformed("a size in the shape");
    take(text, "L"); // Python 2's long integers
    return WF_OK;
}

// shape: "(" [size {"," size} [","]] ")"
static wf_status parse_shape(struct span *text, struct io_header *header) {
    wf_shape *shape = &header->shape;
    if (!take(text, "(")) return malformed("a shape");
    while (!take(text, ")")) {
        if (shape->rank == WF_MAX_RANK)
            return error_set(WF_ERROR_LIMIT, "the array has more than %d axes", WF_MAX_RANK);
        TRY(parse_size(text, &shape->dims[shape->rank++]));
        if (!take(text, ",")) return take(text, ")") ? WF_OK : malformed("')' after the shape");
    }
    return WF_OK;
}

static const struct {
    const char *key;
    wf_status (*parse)(struct span *text, struct io_header *header);
} fields[] = {{"descr", parse_dtype}, {"fortran_order", parse_order}, {"shape", parse_shape}};

// field: string ":" value
static wf_status parse_field(struct span *text, struct io_header *header, unsigned *seen) {
    struct span key;
    TRY(parse_string(text, &key));
    if (!take(text, ":")) return malformed("':'");
    for (unsigned i = 0; i < COUNT_OF(fields); i++) {
        if (!span_is(key, fields[i].key) || *seen & 1U << i) continue;
        *seen |= 1U << i;
        return fields[i].parse(text, header);
    }
    return malformed("only the keys descr, fortran_order and shape, once each");
}

// dictionary: "{" field {"," field} [","] "}"
static wf_status parse_dictionary(struct span text, struct io_header *header) {
    *header = (struct io_header){0};
    unsigned seen = 0;
    if (!take(&text, "{")) return malformed("'{'");
    while (!take(&text, "}")) {
        TRY(parse_field(&text, header, &seen));
        if (take(&text, ",")) continue;
        if (take(&text, "}")) break;
        return malformed("',' or '}'");
    }
    if (seen != (1U << COUNT_OF(fields)) - 1)
        return malformed("the keys descr, fortran_order and shape");
    // A transfer in text mode turns the final line end into two bytes and shifts the data.
    if (text.end > text.at && text.end[-1] == '\r')
        return malformed("a newline at its end; was the file copied as text?");
    skip_space(&text);
    return text.at == text.end ? WF_OK : malformed("only spaces after the dictionary");
}

static wf_status refuse_other_format(struct io_source *source, char start[16], size_t known) {
    size_t more = MIN(source->size - known, 16 - known);
    TRY(io_source_read(source, start + known, more, "header"));
    const char *format = io_format_of(start, known + more).name;
    if (format) return error_set(WF_ERROR_FORMAT, "not a .npy file: it seems to be %s", format);
    return error_set(WF_ERROR_FORMAT, "not a .npy file: it does not start with NumPy's signature");
}

static wf_status read_header_length(struct io_source *source, uint32_t *length) {
    char start[16];
    size_t known = MIN(source->size, SIGNATURE_BYTES);
    TRY(io_source_read(source, start, known, "header"));
    if (memcmp(start, SIGNATURE, known) != 0) return refuse_other_format(source, start, known);
    uint8_t version[2];
    TRY(io_source_read(source, version, sizeof version, "header"));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return error_set(WF_ERROR_FORMAT, "its .npy version is %d.%d; Weft reads 1.0, 2.0 and 3.0",
                         version[0], version[1]);
    *length = 0;
    TRY(io_source_read(source, length, version[0] == 1 ? 2 : 4, "header"));
    if (*length > source->size - source->position)
        return error_set(WF_ERROR_FORMAT, "the file is truncated: it ends inside its header");
    if (*length > MAX_HEADER_BYTES)
        return error_set(WF_ERROR_LIMIT, "its header has %" PRIu32 " bytes; the limit is %d",
                         *length, MAX_HEADER_BYTES);
    return WF_OK;
}

wf_status npy_read_header(struct io_source *source, struct io_header *header) {
    uint32_t length;
    TRY(read_header_length(source, &length));
    char *text = mem_alloc(length);
    if (!text) return WF_ERROR_MEMORY;
    wf_status status = io_source_read(source, text, length, "header");
    if (status == WF_OK) status = parse_dictionary((struct span){text, text + length}, header);
    mem_free(text);
    TRY(status);

    uint64_t needed, present = source->size - source->position;
    TRY(shape_bytes(&header->shape, wf_dtype_size(header->dtype), &needed));
    if (needed <= present) return WF_OK;
    return error_set(WF_ERROR_FORMAT,
                     "the file is truncated: %s of shape %s needs %" PRIu64
                     " bytes of data, and there are %" PRIu64,
                     wf_dtype_name(header->dtype), shape_text(&header->shape).text, needed,
                     present);
}

struct npy_prefix npy_prefix(wf_dtype dtype, const wf_shape *shape) {
    enum {
        DICTIONARY_START = SIGNATURE_BYTES + 4
    };
    struct npy_prefix prefix = {SIGNATURE "\x01", DICTIONARY_START};
    prefix.length += (size_t)snprintf(
        prefix.bytes + DICTIONARY_START, sizeof prefix.bytes - DICTIONARY_START,
        "{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }",
        dtype_size(dtype) == 1 ? '|' : '<', dtype_table[dtype].npy_name, shape_text(shape).text);
    size_t end = prefix.length + 1;
    if (shape->rank > 0)
        end += GROWTH_DIGITS - (size_t)snprintf(NULL, 0, "%" PRId64, shape->dims[0]);
    end += DATA_ALIGNMENT - end % DATA_ALIGNMENT;
    memset(prefix.bytes + prefix.length, ' ', end - prefix.length);
    prefix.bytes[end - 1] = '\n';
    prefix.length = end;
    uint16_t length = (uint16_t)(end - DICTIONARY_START);
    memcpy(prefix.bytes + SIGNATURE_BYTES + 2, &length, sizeof length);
    return prefix;
}
