// NumPy's indexing, for reading and assigning.
#ifndef WEFT_INDEXING_H
#define WEFT_INDEXING_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// ---- Subscripts ----

typedef enum wf_subscript_kind {
    WF_SUBSCRIPT_INTEGER, // in `start`
    WF_SUBSCRIPT_SLICE,
    WF_SUBSCRIPT_NEW_AXIS,
    WF_SUBSCRIPT_ELLIPSIS,
    WF_SUBSCRIPT_ARRAY, // of integers, or a mask of bool
    WF_SUBSCRIPT_END,   // of a WF_SUBSCRIPTS
} wf_subscript_kind;

// A start, stop or step that is left out.
#define WF_OMITTED INT64_MIN

// What NumPy takes between two commas of x[...].
typedef struct wf_subscript {
    wf_subscript_kind kind;
    int64_t start, stop, step;
    wf_array array;
} wf_subscript;

typedef struct wf_subscripts {
    const wf_subscript *items;
    size_t count;
} wf_subscripts;

static inline wf_subscript wf_subscript_(wf_subscript_kind kind, int64_t start, wf_array array) {
    wf_subscript subscript = {kind, start, WF_OMITTED, WF_OMITTED, array};
    return subscript;
}

static inline wf_subscript wf_at(int64_t index) {
    return wf_subscript_(WF_SUBSCRIPT_INTEGER, index, wf_none());
}

static inline wf_subscript wf_range(int64_t start, int64_t stop, int64_t step) {
    wf_subscript subscript = {WF_SUBSCRIPT_SLICE, start, stop, step, wf_none()};
    return subscript;
}

static inline wf_subscript wf_by(wf_array indices_or_mask) {
    return wf_subscript_(WF_SUBSCRIPT_ARRAY, 0, indices_or_mask);
}

#define WF_COLON wf_subscript_(WF_SUBSCRIPT_SLICE, WF_OMITTED, wf_none())
#define WF_NEW_AXIS wf_subscript_(WF_SUBSCRIPT_NEW_AXIS, 0, wf_none())
#define WF_ELLIPSIS wf_subscript_(WF_SUBSCRIPT_ELLIPSIS, 0, wf_none())

static inline wf_subscripts wf_subscripts_(const wf_subscript *items) {
    wf_subscripts list = {items, 0};
    while (items[list.count].kind != WF_SUBSCRIPT_END) list.count++;
    return list;
}

// For use as an argument: x[0, :, rows] is wf_index(x, WF_SUBSCRIPTS(wf_at(0), WF_COLON,
// wf_by(rows))).
#define WF_SUBSCRIPTS(...) \
    wf_subscripts_(        \
        WF_ITEMS_(wf_subscript, __VA_ARGS__, wf_subscript_(WF_SUBSCRIPT_END, 0, wf_none())))

// ---- Reading ----

// A view, from what goes between NumPy's brackets: integers, slices, `...` and `None`. The string
// takes printf arguments: wf_slice(x, "%d, 1:-1, ::2, None", row).
WF_API wf_array wf_slice(wf_array x, const char *format, ...) WF_PRINTF(2, 3);

// Any subscripts; a view unless some are arrays. An index that is out of range fails this call if
// it came in a short list from the host, and otherwise the host call that needs the result.
//
// A mask takes a wait, to learn the result's size. Where it is the only subscript, that is put off
// until the size is needed. Elementwise work, sums, products, moments, `any`, `all` and assigning
// through the same mask do not need it.
WF_API wf_array wf_index(wf_array x, wf_subscripts subscripts);

WF_API wf_array wf_take(wf_array x, wf_array indices, int axis);
WF_API wf_array wf_take_along_axis(wf_array x, wf_array indices, int axis);

// ---- Assigning ----
//
// These give the handle `x` a new value, in place when nothing else can see the old one. A write to
// a view also reaches the arrays that it came from. Every other handle keeps its value, views of
// `x` included, so overlap is never a hazard. A failure leaves `x` as it was, and besides being
// returned is kept for the thread's next host call (or wf_take_error), or if the thread ends, for
// any thread's.
//
// A broadcast, a view of windows, and a reshape that strides cannot follow all refuse writes.

// x = value: the variable names that array from now on, whatever its shape and dtype, and is no
// longer a view or the base of one. A host number is written to every element instead.
WF_API wf_status wf_set(wf_array x, wf_array value);

// x += y is wf_in_place(x, wf_add, y), and so on for any function of two arrays. As in NumPy, the
// result must have the shape of `x`, and is cast to its dtype unless that is of a lower kind.
WF_API wf_status wf_in_place(wf_array x, wf_array (*operation)(wf_array, wf_array), wf_array y);

// `value` is cast to the dtype of `x` and broadcast. With repeated indices the last one wins.
// Integer arrays make the call wait, to check them before anything is written.
WF_API wf_status wf_set_slice(wf_array x, wf_array value, const char *format, ...) WF_PRINTF(3, 4);
WF_API wf_status wf_set_index(wf_array x, wf_array value, wf_subscripts subscripts);

WF_END_DECLARATIONS

// Like the left of `=`, `x` must be a variable: to write a part of an array, use wf_set_slice.
#define wf_set(x, value) wf_set(*&(x), WF_OPERAND(value))
#define wf_in_place(x, operation, y) wf_in_place(x, operation, WF_OPERAND(y))
#define wf_set_slice(x, value, ...) wf_set_slice(x, WF_OPERAND(value), __VA_ARGS__)
#define wf_set_index(x, value, ...) wf_set_index(x, WF_OPERAND(value), __VA_ARGS__)

#endif
