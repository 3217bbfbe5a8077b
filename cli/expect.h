// What the checks of `weft test` are written with: numbers on the host, and comparing with them.
#ifndef WEFT_CLI_EXPECT_H
#define WEFT_CLI_EXPECT_H

#include <weft.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// An element: `real` for a float dtype, and otherwise `bits`, with the sign extended.
typedef struct number {
    long double real;
    uint64_t bits;
} number;

// Zeroed, and freed when the group ends. Ends the program if there is no memory.
void *group_alloc(size_t count, size_t item_bytes);

static inline number *numbers(size_t count) {
    return group_alloc(count, sizeof(number));
}

// A whole number, for any dtype.
static inline number whole(int64_t value) {
    return (number){(long double)value, (uint64_t)value};
}

// The same sequence in every group, on every machine.
uint64_t next_random(void);

long double rounded(long double x, wf_dtype dtype);
uint64_t wrapped(uint64_t bits, wf_dtype dtype);
bool is_subnormal(long double x, wf_dtype dtype);

static inline bool is_signed(wf_dtype dtype) {
    return wf_dtype_describe(dtype)->kind == WF_SIGNED;
}

wf_array upload(const number *items, wf_dtype dtype, wf_shape shape);

struct check {
    const char *name; // of the operation and, without `operands`, of its input
    wf_array got;
    const number *wanted;
    size_t count;
    double ulps;     // allowed, unless `is_exact_if_possible` and the dtype holds the answer
    double absolute; // allowed besides
    bool is_exact_if_possible;
    const bool *is_open; // for each element, whether any answer will do
    const number *operands[2];
    wf_dtype operand_dtype;
};

void expect(struct check check);
void expect_that(bool holds, const char *format, ...) WF_PRINTF(2, 3);

// Runs a group of checks, and prints its line and its failures. True if there were none.
bool run_group(const char *name, void (*checks)(void));

#endif
