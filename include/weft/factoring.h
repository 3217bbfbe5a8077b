// Norms, linear systems and factorizations of real matrices, as in numpy.linalg.
//
// The last two axes are the matrix, and any others make a stack. Results are float32 for floats of
// up to 32 bits, and the default float for integers. docs/linalg.md has the methods and accuracy.
#ifndef WEFT_FACTORING_H
#define WEFT_FACTORING_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// ---- These do not wait ----

// sum(abs(x) ** order) ** (1 / order) in the dtype of `x`, or the default float. An order of 0
// counts what is not zero, and an infinite one takes the greatest or least size.
WF_API wf_array wf_vector_norm(wf_array x, double order, wf_axes axes);

// With partial pivoting, of square matrices: a[order] = L @ U. `factors` has U, and below the
// diagonal L, whose own diagonal is 1. `order` is int64.
typedef struct wf_lu_result {
    wf_array factors, order;
} wf_lu_result;
WF_API wf_lu_result wf_lu(wf_array a);

// The determinant; or its sign and the logarithm of its size, which cannot overflow.
typedef struct wf_slogdet_result {
    wf_array sign, logabsdet;
} wf_slogdet_result;
WF_API wf_array wf_det(wf_array a);
WF_API wf_slogdet_result wf_slogdet(wf_array a);

// a = q @ r, with orthonormal columns in q, and r upper triangular. q is square if `is_complete`,
// and otherwise no wider than `a`.
typedef struct wf_qr_result {
    wf_array q, r;
} wf_qr_result;
WF_API wf_qr_result wf_qr(wf_array a, bool is_complete);

// ---- These wait, to fail with WF_ERROR_LINALG if any matrix is singular or indefinite ----

// The x of a @ x = b, where `b` is one vector or matrices. The stacks broadcast.
WF_API wf_array wf_solve(wf_array a, wf_array b);
WF_API wf_array wf_lu_solve(wf_lu_result lu, wf_array b);

typedef enum wf_triangle {
    WF_LOWER,
    WF_UPPER,
} wf_triangle;

// Likewise, reading only that triangle. With `has_unit_diagonal` not its diagonal, nor does it
// wait.
WF_API wf_array wf_solve_triangular(wf_array a, wf_array b, wf_triangle triangle,
                                    bool has_unit_diagonal);

WF_API wf_array wf_inv(wf_array a);

// The product of that many of `a`, in its dtype. A negative count inverts first, and only that
// waits.
WF_API wf_array wf_matrix_power(wf_array a, int64_t exponent);

// From that triangle of a symmetric matrix, the L of a = L @ L.T, or the U of a = U.T @ U.
WF_API wf_array wf_cholesky(wf_array a, wf_triangle triangle);

// ---- These iterate and wait. They fail with WF_ERROR_LINALG for NaN or an infinity. ----

// From that triangle of a symmetric matrix: ascending eigenvalues, and a column for each.
typedef struct wf_eigh_result {
    wf_array eigenvalues, eigenvectors;
} wf_eigh_result;
WF_API wf_eigh_result wf_eigh(wf_array a, wf_triangle triangle);

// a = u @ diag(s) @ vh, with `s` descending. u and vh are square if `is_complete`.
typedef struct wf_svd_result {
    wf_array u, s, vh;
} wf_svd_result;
WF_API wf_svd_result wf_svd(wf_array a, bool is_complete);
WF_API wf_array wf_svdvals(wf_array a);

// In these three, singular values of at most `tolerance` times the greatest count as 0. With
// wf_none(), that is the dtype's epsilon times the longer side.
WF_API wf_array wf_matrix_rank(wf_array a, wf_array tolerance);
WF_API wf_array wf_pinv(wf_array a, wf_array tolerance);

// The shortest x that brings a @ x nearest to b; each column's squared distance; and of `a`, the
// rank and singular values.
typedef struct wf_lstsq_result {
    wf_array x, residuals, rank, s;
} wf_lstsq_result;
WF_API wf_lstsq_result wf_lstsq(wf_array a, wf_array b, wf_array tolerance);

// The least squares of a polynomial through the points (x, y), highest power first. `y` may have a
// column for each of several. The weights, which scale the distances, may be wf_none().
WF_API wf_lstsq_result wf_polyfit(wf_array x, wf_array y, int64_t degree, wf_array weights,
                                  wf_array tolerance);

// NumPy's orders 'fro', 1, -1, inf and -inf, which do not wait; then 'nuc', 2 and -2.
typedef enum wf_norm {
    WF_NORM_FROBENIUS,
    WF_NORM_GREATEST_COLUMN,
    WF_NORM_LEAST_COLUMN,
    WF_NORM_GREATEST_ROW,
    WF_NORM_LEAST_ROW,
    WF_NORM_NUCLEAR,
    WF_NORM_GREATEST_SINGULAR,
    WF_NORM_LEAST_SINGULAR,
} wf_norm;
WF_API wf_array wf_matrix_norm(wf_array a, wf_norm norm);

// The norm of `a` times that of its inverse: infinite if there is none.
WF_API wf_array wf_cond(wf_array a, wf_norm norm);

WF_END_DECLARATIONS

#define wf_matrix_rank(a, tolerance) wf_matrix_rank(a, WF_OPERAND(tolerance))
#define wf_polyfit(x, y, degree, weights, tolerance) \
    wf_polyfit(x, y, degree, weights, WF_OPERAND(tolerance))
#define wf_pinv(a, tolerance) wf_pinv(a, WF_OPERAND(tolerance))
#define wf_lstsq(a, b, tolerance) wf_lstsq(a, b, WF_OPERAND(tolerance))

#endif
