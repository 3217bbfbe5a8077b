// Matrices, sampled functions and the parts of numbers. weft/_mathematics.py sorts the arguments of
// those whose names are private.
#include "binding.h"

// ---- Matrices ----

static wf_array diagonal(wf_array x, PyObject *const *arg) {
    return wf_diagonal(x, as_diagonal(arg[1]), as_axis(arg[2]), as_axis(arg[3]));
}

static wf_array trace(PyObject *const *arg) {
    return wf_trace(as_array(arg[0]), as_diagonal(arg[1]), as_axis(arg[2]), as_axis(arg[3]),
                    as_dtype(arg[4], WF_NO_DTYPE));
}

static wf_array diagflat(PyObject *const *arg) {
    return wf_diag(wf_flatten(as_array(arg[0])), as_diagonal(arg[1]));
}

static wf_array vander(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    return wf_vander(x, arg[1] == Py_None ? wf_size(x) : as_int64(arg[1]), as_flag(arg[2]));
}

// ---- Sampled functions ----

static wf_array spaced(PyObject *const *arg) {
    wf_array ends[2];
    as_operands(arg, 2, ends);
    return (as_flag(arg[4]) ? wf_geomspace : wf_linspace_between)(
        ends[0], ends[1], as_int64(arg[2]), as_flag(arg[3]));
}

static wf_array gradient(PyObject *const *arg) {
    wf_array y = as_array(arg[0]);
    return wf_gradient(y, as_operand_like(arg[1], y), as_axis(arg[2]), as_axis(arg[3]));
}

static wf_array trapezoid(PyObject *const *arg) {
    wf_array y = as_array(arg[0]), spacing = as_operand_like(arg[arg[1] == Py_None ? 2 : 1], y);
    // Distances that vary are the steps of their running sum.
    if (arg[1] == Py_None && wf_rank(spacing) > 0) {
        int axis = as_axis(arg[3]);
        if (axis >= 0) axis -= wf_rank(y);
        spacing = wf_mul(spacing, wf_ones_like(wf_diff(y, 1, axis)));
        spacing = wf_cumulative_sum(spacing, axis, wf_dtype_of(spacing), true);
    }
    return wf_trapezoid(y, spacing, as_axis(arg[3]));
}

static wf_array interp(PyObject *const *arg) {
    wf_array in[3];
    as_operands(arg, 3, in);
    if (arg[5] != Py_None) return wf_interp_periodic(in[0], in[1], in[2], as_double(arg[5]));
    return wf_interp(in[0], in[1], in[2], as_optional_like(arg[3], in[2]),
                     as_optional_like(arg[4], in[2]));
}

static wf_array slide(wf_array (*operation)(wf_array, wf_array, wf_overlap), PyObject *const *arg) {
    static const char *const modes[] = {
        [WF_OVERLAP_VALID] = "valid", [WF_OVERLAP_SAME] = "same", [WF_OVERLAP_FULL] = "full", NULL};
    wf_array operands[2];
    as_operands(arg, 2, operands);
    return operation(operands[0], operands[1], as_choice(arg[2], "mode", modes));
}

static wf_array convolve(PyObject *const *arg) {
    return slide(wf_convolve, arg);
}

static wf_array correlate(PyObject *const *arg) {
    return slide(wf_correlate, arg);
}

static wf_array unwrap(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    return wf_unwrap(x, arg[1] == Py_None ? 0 : as_double(arg[1]), as_operand_like(arg[3], x),
                     as_axis(arg[2]));
}

static wf_array kaiser(PyObject *const *arg) {
    return wf_kaiser(as_int64(arg[0]), as_double(arg[1]));
}

// ---- Numbers ----

static wf_array isclose(PyObject *const *arg) {
    wf_array in[4];
    as_operands(arg, 4, in);
    return wf_isclose(in[0], in[1], in[2], in[3], as_flag(arg[4]));
}

static wf_array array_equal(PyObject *const *arg) {
    wf_array operands[2];
    as_operands(arg, 2, operands);
    return wf_array_equal(operands[0], operands[1], as_flag(arg[2]));
}

static wf_array round_decimals(PyObject *const *arg) {
    return wf_round_decimals(as_operand(arg[0]), as_axis(arg[1]));
}

static wf_array nan_to_num(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    return wf_nan_to_num(x, as_optional_like(arg[1], x), as_optional_like(arg[2], x),
                         as_optional_like(arg[3], x));
}

static wf_array view_bits(PyObject *const *arg) {
    return wf_bitcast(as_array(arg[0]), as_dtype(arg[1], WF_NO_DTYPE));
}

static wf_array repack(wf_array (*operation)(wf_array, int, bool), PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[1], &axis);
    return operation(x, axis,
                     as_choice(arg[2], "bitorder", (const char *[]){"big", "little", NULL}));
}

static wf_array packbits(PyObject *const *arg) {
    return repack(wf_packbits, arg);
}

static wf_array unpackbits(PyObject *const *arg) {
    return repack(wf_unpackbits, arg);
}

#define WINDOW(name, text) \
    { DOC(#name "(M)", text), .of_count = wf_##name }

const struct function mathematics_functions[] = {
    {DOC("outer(a, b, out=None)", "Every product of an element of a, by row, and one of b."),
     .of_two = wf_outer},
    {DOC("inner(a, b, /)", "Sums of products over the last axis of both."), .of_two = wf_inner},
    {DOC("vdot(a, b, /)", "The sum of products over all the elements."), .of_two = wf_vdot},
    {DOC("kron(a, b)", "The Kronecker product."), .of_two = wf_kron},
    {DOC("_cross(a, b, /)", "See weft.cross."), .of_two = wf_cross},
    {DOC("diagonal(x, /, offset=0, axis1=0, axis2=1)",
         "A read-only view of a diagonal, as the last axis."),
     .view = diagonal, .is_read_only = true},
    {DOC("trace(x, /, offset=0, axis1=0, axis2=1, dtype=None, out=None)", "The sum of a diagonal."),
     .compute = trace},
    {DOC("diagflat(x, /, k=0)", "A square matrix with the elements of x on diagonal k."),
     .create = diagflat},
    {DOC("vander(x, N=None, increasing=False)", "A row of N powers of each element."),
     .create = vander},
    {DOC("_spaced(start, stop, num, endpoint, is_geometric, /)", "See weft.linspace."),
     .create = spaced},
    {DOC("_gradient(y, spacing, edge_order, axis, /)", "See weft.gradient."), .create = gradient},
    {DOC("trapezoid(y, x=None, dx=1.0, axis=-1)", "The integral by the trapezoidal rule."),
     .compute = trapezoid},
    {DOC("interp(x, xp, fp, left=None, right=None, period=None)",
         "At each x, the line through the points (xp, fp), where xp rises."),
     .compute = interp},
    {DOC("polyval(p, x)", "The polynomial with coefficients p, highest power first, at x."),
     .of_two = wf_polyval},
    {DOC("convolve(a, v, mode='full')", "The sums of a[j] * v[i - j], for two vectors."),
     .create = convolve},
    {DOC("correlate(a, v, mode='valid')", "The sums of a[i + j] * v[j], for two vectors."),
     .create = correlate},
    {DOC("unwrap(x, /, discont=None, axis=-1, *, period=6.283185307179586)",
         "Add whole periods, so that no step passes both half a period and discont."),
     .create = unwrap},
    WINDOW(bartlett, "A triangular window of M points."),
    WINDOW(blackman, "The window 0.42 + 0.5 cos(t) + 0.08 cos(2 t), for M points from -pi to pi."),
    WINDOW(hamming, "The window 0.54 + 0.46 cos(t), for M points from -pi to pi."),
    WINDOW(hanning, "The window 0.5 + 0.5 cos(t), for M points from -pi to pi."),
    {DOC("kaiser(M, beta)",
         "The window i0(beta sqrt(1 - t * t)) / i0(beta), for M points from -1 to 1."),
     .create = kaiser},
    {DOC("isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)",
         "Whether abs(a - b) <= atol + rtol * abs(b), for each element."),
     .compute = isclose},
    {DOC("_array_equal(a, b, equal_nan, /)", "See weft.array_equal."), .compute = array_equal},
    {DOC("round(x, /, decimals=0, out=None)",
         "Elementwise, to that many decimals. A tie goes to the even neighbour."),
     .compute = round_decimals},
    {DOC("_nan_to_num(x, nan, posinf, neginf, /)", "See weft.nan_to_num."), .compute = nan_to_num},
    {DOC("_float_power(a, b, /)", "See weft.float_power."), .of_two = wf_float_power},
    {DOC("_ldexp(a, b, /)", "See weft.ldexp."), .of_two = wf_ldexp},
    {DOC("_frexp_fraction(x, /)", "See weft.frexp."), .of_one = wf_frexp_fraction},
    {DOC("_frexp_exponent(x, /)", "See weft.frexp."), .of_one = wf_frexp_exponent},
    {DOC("_modf_fraction(x, /)", "See weft.modf."), .of_one = wf_modf_fraction},
    {DOC("_bitwise_count(x, /)", "See weft.bitwise_count."), .of_one = wf_bitwise_count},
    {DOC("_view(x, dtype, /)", "See Array.view."), .compute = view_bits, .is_read_only = true},
    {DOC("packbits(x, /, axis=None, bitorder='big')",
         "Each eight elements as the bits of a uint8."),
     .create = packbits},
    {DOC("_unpackbits(x, axis, bitorder, /)", "See weft.unpackbits."), .create = unpackbits},
    {0},
};
