// How an operation is written in terms of other public ones:
//
//     wf_array wf_ptp(wf_array x, wf_axes axes) {
//         return COMPOSED(wf_sub(wf_max(x, axes), wf_min(x, axes)), x);
//     }
//
// The expression runs only if the inputs listed after it are arrays or numbers, so it may trust
// their shapes. It runs inside one operation and one scope: its temporaries end with it, its new
// arrays go to the device of its inputs, and it fails as a whole, under its own name, with the
// first error of any step.
#ifndef WEFT_OPS_COMPOSE_H
#define WEFT_OPS_COMPOSE_H

#include "base/memory.h"
#include "ops/core/expr.h"

#include <weft.h>

struct composition {
    struct op op;
    wf_scope scope;
    bool has_good_inputs;
    bool is_outermost;
};

struct composition compose_begin(const char *name, wf_list inputs);
// Unless `keeps_view`, a write to the result reaches no input.
wf_array compose_end(struct composition composition, wf_array result, bool keeps_view);

#define COMPOSE_(expression, inputs, keeps_view)                                             \
    __extension__({                                                                          \
        struct composition composition = compose_begin(&__func__[sizeof "wf_" - 1], inputs); \
        compose_end(composition, composition.has_good_inputs ? (expression) : wf_none(),     \
                    keeps_view);                                                             \
    })

#define COMPOSED(expression, ...) COMPOSE_(expression, WF_LIST(__VA_ARGS__), false)
#define COMPOSED_VIEW(expression, x) COMPOSE_(expression, WF_LIST(x), true)
#define COMPOSED_OF_LIST(expression, list) COMPOSE_(expression, list, false)
#define COMPOSED_OF_NOTHING(expression) COMPOSE_(expression, wf_list_of(NULL, 0), false)

enum {
    MAX_COMPOSED_RESULTS = 4,
};

void compose_end_many(struct composition composition, wf_array *results, size_t count);

// For a struct of arrays, which fail together.
#define COMPOSED_STRUCT(type, expression, ...)                                \
    __extension__({                                                           \
        struct composition composition =                                      \
            compose_begin(&__func__[sizeof "wf_" - 1], WF_LIST(__VA_ARGS__)); \
        union {                                                               \
            type whole;                                                       \
            wf_array each[sizeof(type) / sizeof(wf_array)];                   \
        } results = {0};                                                      \
        if (composition.has_good_inputs) results.whole = (expression);        \
        compose_end_many(composition, results.each, COUNT_OF(results.each));  \
        results.whole;                                                        \
    })

static inline bool is_absent(wf_array x) {
    return x.kind == WF_KIND_NONE;
}

// Also lists an input that may be absent.
static inline wf_array or_else(wf_array x, wf_array otherwise) {
    return is_absent(x) ? otherwise : x;
}

#define OPTIONAL(x) or_else(x, wf_int(0))

// ---- For use in the expression. An error array or a negative axis gives an error array. ----

// The node's handle, or for NULL the recorded error.
wf_array array_of(struct node *node);

// An axis of `x` as a number from 0, or -1 with an error recorded.
int axis_of(wf_array x, int axis);

// Python's start:stop:step along one axis, and its integer subscript.
wf_array sliced(wf_array x, int axis, int64_t start, int64_t stop, int64_t step);
wf_array picked(wf_array x, int axis, int64_t index);

// A vector with axes of size 1 around it, so that it runs along that axis of `rank`.
wf_array laid_along(wf_array vector, int axis, int rank);

// 0, 1, 2, ... as int64.
wf_array counting(int64_t count);

// The elements of `x`, which has some, at positions that are not negative and wrap around its end.
// They are below `bound`.
wf_array cycled(wf_array x, wf_array positions, int64_t bound);

// As int64 positions in an axis of that size. Waits, so that one out of range fails here.
wf_array verified_indices(wf_array indices, int64_t size);

// A copy of the vector `x` with values[i] at positions[i], which are in range. The last one wins.
wf_array scattered(wf_array x, wf_array positions, wf_array values);

// The dtype of `x` if it is a float, and else the default float.
wf_dtype float_dtype_of(wf_array x);

// As that dtype, but with at least 32 bits.
wf_array as_working_float(wf_array x);

// Waits, and copies the elements to the host as `dtype`. After false, array_of(NULL) is the error.
bool read_as(wf_array x, wf_dtype dtype, void *target);

// Waits, and gives `result`, or an error with that message if any element of `is_bad` is true.
wf_array unless_any_as(wf_status code, wf_array is_bad, const char *message, wf_array result);

static inline wf_array unless_any(wf_array is_bad, const char *message, wf_array result) {
    return unless_any_as(WF_ERROR_VALUE, is_bad, message, result);
}

enum requirement {
    ANY_VALUE,
    NOT_ZERO,
    NOT_NEGATIVE,
    POSITIVE,
    AT_MOST_ONE,
    COUNTABLE, // with room to spare in an int64
};

// `x`, or an error array if an element fails the requirement. Waits, unless it is a host number.
wf_array require(wf_array x, enum requirement requirement, const char *what);

// An error array unless `x` has that rank, and else wf_none(). `what` names the argument.
wf_array check_rank(wf_array x, int rank, const char *what);

#define RETURN_IF_FAILED(x)                     \
    do {                                        \
        wf_array checked = (x);                 \
        if (wf_failed(checked)) return checked; \
    } while (0)

#endif
