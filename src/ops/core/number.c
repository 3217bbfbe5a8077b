#include "ops/core/number.h"

#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

wf_dtype number_dtype(wf_array number) {
    switch (number.kind) {
    case WF_KIND_BOOL: return WF_BOOL;
    case WF_KIND_INT: return WF_INT64;
    case WF_KIND_UINT: return WF_UINT64;
    default: return WF_FLOAT64;
    }
}

double number_to_double(wf_array number) {
    if (number.kind == WF_KIND_INT) return (double)(int64_t)number.bits;
    if (number.kind != WF_KIND_FLOAT && !number_is_huge(number)) return (double)number.bits;
    double value;
    memcpy(&value, &number.bits, sizeof value);
    return value;
}

bool number_fits(wf_array number, wf_dtype dtype) {
    if (dtype == WF_BOOL || dtype_is_float(dtype)) return true;
    if (number.kind == WF_KIND_FLOAT) {
        double whole = trunc(number_to_double(number));
        return whole >= (double)dtype_table[dtype].lowest &&
               whole < (double)dtype_table[dtype].highest + 1;
    }
    if (number_is_huge(number)) return false;
    if (number_is_negative_integer(number))
        return (int64_t)number.bits >= dtype_table[dtype].lowest;
    return number.bits <= dtype_table[dtype].highest;
}

wf_status number_check_fits(wf_array number, wf_dtype dtype) {
    if (number_fits(number, dtype)) return WF_OK;
    const char *name = wf_dtype_name(dtype);
    if (number.kind == WF_KIND_FLOAT || number_is_huge(number))
        return error_set(WF_ERROR_OVERFLOW, "%g does not fit %s", number_to_double(number), name);
    bool is_negative = number_is_negative_integer(number);
    return error_set(WF_ERROR_OVERFLOW, "%s%" PRIu64 " does not fit %s", is_negative ? "-" : "",
                     is_negative ? -number.bits : number.bits, name);
}

static union scalar convert(wf_array number, wf_dtype dtype) {
    double value = number_to_double(number);
    if (dtype_is_float(dtype)) return (union scalar){.f = value};
    if (dtype == WF_BOOL) return (union scalar){.u = value != 0};
    if (number.kind != WF_KIND_FLOAT) return (union scalar){.u = number.bits};
    if (isnan(value)) return (union scalar){.u = 0};
    if (value < 0)
        return (union scalar){.i = number_fits(number, dtype) ? (int64_t)value
                                                              : dtype_table[dtype].lowest};
    return (union scalar){.u = number_fits(number, dtype) ? (uint64_t)value
                                                          : dtype_table[dtype].highest};
}

wf_status number_to_scalar(wf_array number, wf_dtype dtype, union scalar *scalar) {
    *scalar = convert(number, dtype);
    return number.kind == WF_KIND_FLOAT ? WF_OK : number_check_fits(number, dtype);
}

// Like the devices, the host is little-endian, so a narrow element is the start of a wide one.
wf_array number_load(const void *element, wf_dtype dtype) {
    uint64_t bits = 0;
    memcpy(&bits, element, dtype_size(dtype));
    unsigned unused_bits = 64 - 8 * (unsigned)dtype_size(dtype);
    switch (dtype_kind(dtype)) {
    case KIND_BOOL: return wf_bool(bits != 0);
    case KIND_SIGNED: return wf_int((int64_t)(bits << unused_bits) >> unused_bits);
    case KIND_UNSIGNED: return wf_uint(bits);
    default: return wf_float(dtype_float_from_bits(dtype, bits));
    }
}

void number_store(wf_array number, wf_dtype dtype, void *element) {
    union scalar scalar = convert(number, dtype);
    if (dtype == WF_FLOAT32) {
        float single = (float)scalar.f;
        memcpy(element, &single, sizeof single);
    } else {
        memcpy(element, &scalar, dtype_size(dtype));
    }
}

int number_move_into(wf_array *number, wf_dtype dtype) {
    double value = number_to_double(*number);
    if (!number_fits(*number, dtype)) {
        *number =
            value < 0 ? wf_int(dtype_table[dtype].lowest) : wf_uint(dtype_table[dtype].highest);
        return value < 0 ? 1 : -1;
    }
    if (!dtype_is_float(dtype) && number->kind != WF_KIND_FLOAT) return 0;
    double moved = dtype_is_float(dtype) ? dtype_round(dtype, value) : trunc(value);
    *number = wf_float(moved);
    return (moved > value) - (moved < value);
}
