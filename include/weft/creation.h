// Making arrays, on the thread's current device (see wf_device_use). All but wf_from_host cost no
// memory until something needs them stored.
#ifndef WEFT_CREATION_H
#define WEFT_CREATION_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// Copies dense, row-major elements. `data` is free for reuse on return. A pointer to the elements
// of another dtype is refused: see weft/pointee.h.
WF_API wf_array wf_from_host(const void *data, wf_dtype dtype, wf_shape shape);

// `value` is a number, or an array that broadcasts to the shape. With WF_NO_DTYPE it gives its own.
WF_API wf_array wf_full(wf_array value, wf_dtype dtype, wf_shape shape);
WF_API wf_array wf_zeros(wf_dtype dtype, wf_shape shape);
WF_API wf_array wf_ones(wf_dtype dtype, wf_shape shape);
WF_API wf_array wf_empty(wf_dtype dtype, wf_shape shape); // the same as wf_zeros

// With the dtype, shape and device of `x`.
WF_API wf_array wf_full_like(wf_array x, wf_array value);
WF_API wf_array wf_zeros_like(wf_array x);
WF_API wf_array wf_ones_like(wf_array x);
WF_API wf_array wf_empty_like(wf_array x);

// start, start + step, ... short of stop: three host numbers. WF_NO_DTYPE picks int64 or the
// default float.
WF_API wf_array wf_arange(wf_array start, wf_array stop, wf_array step, wf_dtype dtype);
WF_API wf_array wf_linspace(double start, double stop, int64_t count, bool endpoint,
                            wf_dtype dtype);

// A diagonal above the main one has a positive number. wf_tril and wf_triu use the last two axes,
// and take a vector as every row of a square matrix.
WF_API wf_array wf_eye(int64_t rows, int64_t columns, int64_t diagonal, wf_dtype dtype);
WF_API wf_array wf_tril(wf_array x, int64_t diagonal);
WF_API wf_array wf_triu(wf_array x, int64_t diagonal);

// Fills one grid for each vector. `cartesian` swaps the first two axes, as indexing="xy" does.
// On failure every grid is an error array.
WF_API void wf_meshgrid(wf_list vectors, bool cartesian, wf_array *grids);

// ---- Dtypes and devices ----

// Floats become integers by truncating and saturating, with 0 for NaN. Integers wrap.
WF_API wf_array wf_astype(wf_array x, wf_dtype dtype);

// What Weft gives where NumPy gives float64 though no operand or argument is float64: that, or
// float32 on a device without float64 arithmetic. NULL is the current device.
WF_API wf_dtype wf_default_float(wf_device *device);

// NumPy's promotion; bfloat16 with float16 gives float32. WF_NO_DTYPE if an argument is not valid.
WF_API wf_dtype wf_promote_types(wf_dtype a, wf_dtype b);
WF_API wf_dtype wf_result_type(wf_list operands);    // of arrays and weak host numbers
WF_API bool wf_can_cast(wf_dtype from, wf_dtype to); // by NumPy's "safe" rule

// The value on another device (NULL for the current one), by way of host memory.
WF_API wf_array wf_to_device(wf_array x, wf_device *device);

WF_END_DECLARATIONS

#define wf_full(value, ...) wf_full(WF_OPERAND(value), __VA_ARGS__)
#define wf_full_like(x, value) wf_full_like(x, WF_OPERAND(value))
#define wf_arange(start, stop, step, dtype) \
    wf_arange(WF_OPERAND(start), WF_OPERAND(stop), WF_OPERAND(step), dtype)
#define wf_astype(x, dtype) wf_astype(WF_OPERAND(x), dtype)

#endif
