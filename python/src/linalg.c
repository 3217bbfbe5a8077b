// Norms, systems and factorizations. weft/linalg.py gives them NumPy's names and arguments.
#include "binding.h"

#include <string.h>

#define TUPLE_WITHOUT_GIL(call)                              \
    ({                                                       \
        __auto_type results = WITHOUT_GIL(call);             \
        wf_array arrays[sizeof results / sizeof(wf_array)];  \
        memcpy(arrays, &results, sizeof arrays);             \
        array_tuple(arrays, sizeof arrays / sizeof *arrays); \
    })

static wf_triangle as_triangle(PyObject *is_upper) {
    return as_flag(is_upper) ? WF_UPPER : WF_LOWER;
}

static wf_norm as_norm(PyObject *object) {
    static const char *const orders[] = {[WF_NORM_FROBENIUS] = "fro",
                                         [WF_NORM_GREATEST_COLUMN] = "1",
                                         [WF_NORM_LEAST_COLUMN] = "-1",
                                         [WF_NORM_GREATEST_ROW] = "inf",
                                         [WF_NORM_LEAST_ROW] = "-inf",
                                         [WF_NORM_NUCLEAR] = "nuc",
                                         [WF_NORM_GREATEST_SINGULAR] = "2",
                                         [WF_NORM_LEAST_SINGULAR] = "-2",
                                         NULL};
    return as_choice(object, "the order of a matrix norm", orders);
}

// A body of (a, b), where `second` converts arg[1] to b, and that runs without the GIL.
#define DEFINE_WITH(name, second)                \
    static wf_array name(PyObject *const *arg) { \
        wf_array a = as_array(arg[0]);           \
        __auto_type b = second;                  \
        return WITHOUT_GIL(wf_##name(a, b));     \
    }
DEFINE_WITH(cholesky, as_triangle(arg[1]))
DEFINE_WITH(cond, as_norm(arg[1]))
DEFINE_WITH(matrix_norm, as_norm(arg[1]))
DEFINE_WITH(matrix_power, as_int64(arg[1]))
DEFINE_WITH(matrix_rank, as_optional_like(arg[1], a))
DEFINE_WITH(pinv, as_optional_like(arg[1], a))

#define DEFINE_TUPLE_WITH(name, second)            \
    static PyObject *name(PyObject *const *arg) {  \
        wf_array a = as_array(arg[0]);             \
        __auto_type b = second;                    \
        return TUPLE_WITHOUT_GIL(wf_##name(a, b)); \
    }
DEFINE_TUPLE_WITH(eigh, as_triangle(arg[1]))
DEFINE_TUPLE_WITH(qr, as_flag(arg[1]))
DEFINE_TUPLE_WITH(svd, as_flag(arg[1]))

static wf_array vector_norm(PyObject *const *arg) {
    return wf_vector_norm(as_array(arg[0]), as_double(arg[1]), as_reduced_axes(arg[2], arg[3]));
}

static PyObject *lu(PyObject *const *arg) {
    wf_array a = as_array(arg[0]);
    return TUPLE_WITHOUT_GIL(wf_lu(a));
}

static PyObject *slogdet(PyObject *const *arg) {
    wf_array a = as_array(arg[0]);
    return TUPLE_WITHOUT_GIL(wf_slogdet(a));
}

static wf_array lu_solve(PyObject *const *arg) {
    wf_array operands[3];
    as_operands(arg, 3, operands);
    return WITHOUT_GIL(wf_lu_solve((wf_lu_result){operands[0], operands[1]}, operands[2]));
}

static wf_array solve_triangular(PyObject *const *arg) {
    wf_array operands[2];
    as_operands(arg, 2, operands);
    wf_triangle triangle = as_triangle(arg[2]);
    bool has_unit_diagonal = as_flag(arg[3]);
    return WITHOUT_GIL(wf_solve_triangular(operands[0], operands[1], triangle, has_unit_diagonal));
}

static PyObject *lstsq(PyObject *const *arg) {
    wf_array a = as_array(arg[0]), b = as_operand_like(arg[1], a),
             tolerance = as_optional_like(arg[2], a);
    return TUPLE_WITHOUT_GIL(wf_lstsq(a, b, tolerance));
}

static PyObject *polyfit(PyObject *const *arg) {
    wf_array x = as_array(arg[0]), y = as_operand_like(arg[1], x);
    int64_t degree = as_int64(arg[2]);
    wf_array weights = as_optional_like(arg[3], x), tolerance = as_optional_like(arg[4], x);
    return TUPLE_WITHOUT_GIL(wf_polyfit(x, y, degree, weights, tolerance));
}

#define PRIVATE(signature) DOC("_" signature, "See weft.linalg.")

const struct function linalg_functions[] = {
    {PRIVATE("cholesky(a, upper, /)"), .create = cholesky},
    {PRIVATE("cond(a, norm, /)"), .compute = cond},
    {PRIVATE("det(a, /)"), .of_one = wf_det, .waits = true},
    {PRIVATE("eigh(a, upper, /)"), .call = eigh},
    {PRIVATE("inv(a, /)"), .of_one = wf_inv, .waits = true},
    {PRIVATE("lstsq(a, b, tolerance, /)"), .call = lstsq},
    {PRIVATE("lu(a, /)"), .call = lu},
    {PRIVATE("lu_solve(a, indices, b, /)"), .create = lu_solve},
    {PRIVATE("matrix_norm(a, norm, /)"), .compute = matrix_norm},
    {PRIVATE("matrix_power(a, count, /)"), .create = matrix_power},
    {PRIVATE("matrix_rank(a, tolerance, /)"), .compute = matrix_rank},
    {PRIVATE("pinv(a, tolerance, /)"), .create = pinv},
    {PRIVATE("polyfit(x, y, degree, weights, tolerance, /)"), .call = polyfit},
    {PRIVATE("qr(a, complete, /)"), .call = qr},
    {PRIVATE("slogdet(a, /)"), .call = slogdet},
    {PRIVATE("solve(a, b, /)"), .of_two = wf_solve, .waits = true},
    {PRIVATE("solve_triangular(a, b, upper, unit, /)"), .create = solve_triangular},
    {PRIVATE("svd(a, complete, /)"), .call = svd},
    {PRIVATE("svdvals(a, /)"), .of_one = wf_svdvals, .waits = true},
    {PRIVATE("vector_norm(x, power, axis, keep, /)"), .compute = vector_norm},
    {0},
};
