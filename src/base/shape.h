// Shapes, strided layouts and the integer arithmetic around them.
#ifndef WEFT_BASE_SHAPE_H
#define WEFT_BASE_SHAPE_H

#include <weft/types.h>

// Element (i, j, ...) lies at offset + i * strides[0] + j * strides[1] + ..., in elements.
struct layout {
    wf_shape shape;
    int64_t strides[WF_MAX_RANK];
    int64_t offset;
};

// A shape as NumPy prints it, by value: error_set(..., "%s", shape_text(&shape).text).
struct shape_text {
    char text[WF_MAX_RANK * 22 + 4];
};

static inline int64_t ceil_div(int64_t value, int64_t divisor) {
    return value / divisor + (value % divisor != 0);
}

static inline int64_t next_power_of_two(int64_t value) {
    return value <= 1 ? 1 : (int64_t)1 << (64 - __builtin_clzll((uint64_t)value - 1));
}

// Refuses a bad rank, a negative size, and a product of the nonzero sizes past 2^63 - 1.
wf_status shape_check(const wf_shape *shape);
int64_t shape_count(const wf_shape *shape);
// Checks the shape, and that its dense elements take fewer than 2^63 bytes.
wf_status shape_bytes(const wf_shape *shape, size_t element_bytes, uint64_t *bytes);
bool shape_equal(const wf_shape *a, const wf_shape *b);
wf_shape shape_squeezed(const wf_shape *shape); // without its axes of size 1
// Whether every later axis has size 1.
bool shape_is_last_axis(const wf_shape *shape, int axis);
// The shape that is left by reducing `axes`. Returns how many elements make each of its own.
int64_t shape_reduce(const wf_shape *shape, uint32_t axes, bool keep_dims, wf_shape *result);
struct shape_text shape_text(const wf_shape *shape);

// Widens `shape` to what it and `other` broadcast to. False, with no error recorded, if none.
bool shape_broadcast(wf_shape *shape, const wf_shape *other);

// The row-major layout of a shape.
void layout_dense(struct layout *layout, const wf_shape *shape);

// Whether the elements lie in row-major order with no gaps, from any offset.
bool layout_is_contiguous(const struct layout *layout);

// These two change the layout in place, or return false and leave it.
bool layout_broadcast(struct layout *layout, const wf_shape *shape);
bool layout_reshape(struct layout *layout, const wf_shape *shape); // same nonzero count

// For a library of matrix products: the distance between the rows of the last two axes or, if they
// lie the other way, between their columns. 0 if it cannot read them.
int64_t layout_leading_dimension(const struct layout *layout, bool *is_transposed);

#endif
