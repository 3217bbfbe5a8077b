// What the factorizations share. They work on stacks: floats as [matrices, rows, columns]. Large
// ones are halved until the pieces are narrow, so that most of the work is in matrix products.
// For use in a composition.
#ifndef WEFT_OPS_STACKS_H
#define WEFT_OPS_STACKS_H

#include "ops/core/compose.h"

// An error array unless `a` holds matrices, or square ones.
wf_array check_matrices(wf_array a);
wf_array check_squares(wf_array a);

// These check `a`, and give it as a stack: the last two in its working float dtype.
wf_array stack_like(wf_array a);
wf_array stack_of(wf_array a);
wf_array stack_of_squares(wf_array a);

// `x` with its first axis spread over the axes that the matrices `like` have before their own.
wf_array unstacked(wf_array x, wf_array like);

// `a` as its lower triangle, which is the other transposed for WF_UPPER.
wf_array as_lower(wf_array a, wf_triangle triangle);

// From start to stop, which may be WF_OMITTED.
wf_array rows_of(wf_array x, int64_t start, int64_t stop);
wf_array columns_of(wf_array x, int64_t start, int64_t stop);

wf_array four_blocks(wf_array corner, wf_array beside, wf_array below, wf_array last);
wf_array diagonals_of(wf_array x);
wf_array identity_like(wf_array x, int64_t rows, int64_t columns); // as many as `x` has matrices
wf_array reordered_rows(wf_array x, wf_array order);               // [matrices, rows]
double epsilon_of(wf_array x);

// The powers of two that bring the greatest size along those axes near 1, so that no square
// overflows.
wf_array scales_of(wf_array x, wf_axes axes);

// Where to cut that many columns in two, or 0 if they are few enough.
int64_t halving_point(int64_t columns);

// Starts computing `x`, so that each step is planned by itself. The first takes over that handle,
// and the second also ends the scope.
wf_array computed_now(wf_array x);
wf_array finish_step(wf_scope scope, wf_array x);

// The x of a @ x = b, from one triangle of `a`, with no check.
wf_array substituted(wf_array a, wf_array b, wf_triangle triangle, bool has_unit_diagonal);

// Likewise for the inverse of the square matrices `a`, of any rank.
wf_array inverse_unchecked(wf_array a);

// Householder's QR, packed as LAPACK's; and the first columns of its Q.
wf_array reflected(wf_array a);
wf_array orthogonal_factor(wf_array packed, int64_t columns);

#endif
