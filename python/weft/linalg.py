"""numpy.linalg and the array API's extension, for real matrices and stacks of them."""

import math
import operator
from typing import Any, NamedTuple

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError as LinAlgError

from weft import _mathematics, _weft
from weft._casting import store
from weft._dtypes import finfo
from weft._weft import Array
from weft._weft import matmul as matmul
from weft._weft import matrix_transpose as matrix_transpose
from weft._weft import tensordot as tensordot
from weft._weft import vecdot as vecdot


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class LUResult(NamedTuple):
    factors: Array
    order: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


# ---- Products ----


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The cross product of the vectors of 3 components along the axis."""
    if any(_weft.moveaxis(x, axis, -1).shape[-1] != 3 for x in (x1, x2)):
        raise ValueError("the vectors must have 3 components")
    return _mathematics.cross(x1, x2, axis=axis)


def diagonal(x: Any, /, *, offset: int = 0) -> Array:
    """A read-only view of that diagonal of each matrix."""
    return _weft.diagonal(x, offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Array:
    """The sum of that diagonal of each matrix."""
    return _weft.trace(x, offset, -2, -1, dtype)


def outer(x1: Any, x2: Any, /) -> Array:
    """Every product of an element of the vector x1, by row, and one of the vector x2."""
    if any(_weft.asarray(x).ndim != 1 for x in (x1, x2)):
        raise ValueError("outer takes two vectors")
    return _weft.outer(x1, x2)


def matrix_power(a: Any, n: int) -> Array:
    """The product of n of the matrix. A negative n inverts first, which waits."""
    return _weft._matrix_power(a, operator.index(n))


def multi_dot(arrays: Any, *, out: Any = None) -> Any:
    """The product of matrices, cheapest pair first. Those at the ends may be vectors."""
    chain = [_weft.asarray(x) for x in arrays]
    if len(chain) < 2:
        raise ValueError("multi_dot takes two or more arrays")
    while len(chain) > 2:
        costs = [a.size * math.prod(b.shape[1:]) for a, b in zip(chain, chain[1:], strict=False)]
        at = costs.index(min(costs))
        chain[at : at + 2] = [_weft.dot(*chain[at : at + 2])]
    return store(_weft.dot(*chain), out)


# ---- Norms ----


def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: float = 2) -> Array:
    """sum(abs(x) ** ord) ** (1 / ord). Order 0 counts, and an infinite one takes an extreme."""
    if isinstance(ord, str):
        raise ValueError(f"{ord!r} is no order of a vector's norm")
    return _weft._vector_norm(x, ord, axis, keepdims)


def _norm_name(order: Any) -> str:
    return "fro" if order in (None, "f") else order if isinstance(order, str) else f"{order:g}"


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """The norm 'fro', 1, -1, inf or -inf of each matrix; or, with a wait, 'nuc', 2 or -2."""
    if _weft.asarray(x).ndim < 2:
        raise ValueError("a matrix has two axes")
    norms = _weft._matrix_norm(x, _norm_name(ord))
    return norms[..., None, None] if keepdims else norms


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    """vector_norm along one axis, or matrix_norm over two. By default, that of all elements."""
    x = _weft.asarray(x)
    if ord is None and axis is None:
        return vector_norm(x, keepdims=keepdims)
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"a norm takes one axis or two, not {len(axes)}")
    norms = matrix_norm(_weft.moveaxis(x, axes, (-2, -1)), ord=ord)
    return _weft.expand_dims(norms, axes) if keepdims else norms


def cond(x: Any, p: Any = None) -> Array:
    """The norm p of each matrix times that of its inverse; by default, norm 2, which waits."""
    return _weft._cond(x, _norm_name(2 if p is None else p))


# ---- Systems ----


def solve(a: Any, b: Any) -> Array:
    """The x of a @ x = b, where b is one vector or matrices. Waits, to raise if a is singular."""
    return _weft._solve(a, b)


def inv(a: Any) -> Array:
    """The inverse. Waits, to raise if there is none."""
    return _weft._inv(a)


def solve_triangular(a: Any, b: Any, *, lower: bool = False, unit_diagonal: bool = False) -> Array:
    """solve, reading only one triangle of a, as SciPy's. With unit_diagonal it does not wait."""
    return _weft._solve_triangular(a, b, not lower, unit_diagonal)


def lu(a: Any) -> LUResult:
    """a[order] = L @ U. The factors hold U, and below the diagonal L, whose own diagonal is 1."""
    return LUResult(*_weft._lu(a))


def lu_solve(factored: tuple[Any, Any], b: Any) -> Array:
    """solve, given what lu gave. Waits."""
    return _weft._lu_solve(*factored, b)


def det(a: Any) -> Array:
    """The determinant."""
    return _weft._det(a)


def slogdet(a: Any) -> SlogdetResult:
    """The determinant's sign, and the logarithm of its size."""
    return SlogdetResult(*(x if x.ndim else x[()] for x in _weft._slogdet(a)))


def tensorinv(a: Any, ind: int = 2) -> Array:
    """The inverse under tensordot over `ind` axes. Waits."""
    a = _weft.asarray(a)
    if ind <= 0:
        raise ValueError("ind must be 1 or more")
    return inv(a.reshape(math.prod(a.shape[ind:]), -1)).reshape(a.shape[ind:] + a.shape[:ind])


def tensorsolve(a: Any, b: Any, axes: Any = None) -> Array:
    """The x of tensordot(a, x, x.ndim) = b, once those axes of a are last. Waits."""
    a, b = _weft.asarray(a), _weft.asarray(b)
    if axes is not None:
        a = _weft.moveaxis(a, axes, range(-len(axes), 0))
    shape = a.shape[b.ndim :]
    return solve(a.reshape(-1, math.prod(shape)), b.ravel()).reshape(shape)


# ---- Factorizations ----


def cholesky(a: Any, /, *, upper: bool = False) -> Array:
    """The L of a = L @ L.T, or U = L.T. Waits, to raise unless a is positive definite."""
    return _weft._cholesky(a, upper)


def qr(a: Any, mode: str = "reduced") -> Any:
    """Q with orthonormal columns, and triangular R. Q is square if 'complete'; 'r' omits it."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"mode is {mode!r}, and must be 'reduced', 'complete' or 'r'")
    result = QRResult(*_weft._qr(a, mode == "complete"))
    return result.R if mode == "r" else result


def eigh(a: Any, UPLO: str = "L") -> EighResult:
    """A symmetric matrix's eigenvalues, ascending, and a column for each. Waits."""
    if UPLO.upper() not in ("L", "U"):
        raise ValueError(f"UPLO is {UPLO!r}, and must be 'L' or 'U'")
    return EighResult(*_weft._eigh(a, UPLO.upper() == "U"))


def eigvalsh(a: Any, UPLO: str = "L") -> Array:
    """The eigenvalues of eigh. Waits."""
    return eigh(a, UPLO).eigenvalues


def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """a = U @ diag(S) @ Vh, with S descending. Waits."""
    return SVDResult(*_weft._svd(a, full_matrices)) if compute_uv else svdvals(a)


def svdvals(x: Any, /) -> Array:
    """The singular values, descending. Waits."""
    return _weft._svdvals(x)


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Array:
    """How many singular values are above tol, or rtol times the greatest. Waits."""
    if tol is not None and rtol is not None:
        raise ValueError("give tol or rtol, not both")
    if _weft.asarray(A).ndim < 2:
        return _weft.any(A).astype(int)
    if tol is None:
        return _weft._matrix_rank(A, rtol)
    return _weft.count_nonzero(svdvals(A) > _weft.expand_dims(tol, -1), -1)


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Array:
    """The pseudo-inverse, without singular values of up to rtol times the greatest. Waits."""
    if rcond is not None and rtol is not None:
        raise ValueError("give rcond or rtol, not both")
    return _weft._pinv(a, rtol if rcond is None else rcond)


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The shortest x that brings a @ x nearest to b; the squared distances if a is tall and of
    full rank; its rank; and its singular values. Waits."""
    a, b = _weft.asarray(a), _weft.asarray(b)
    if a.ndim != 2 or b.ndim > 2:
        raise LinAlgError(f"lstsq takes no stacks, as shapes {a.shape} and {b.shape} would be")
    if rcond is not None and rcond < 0:
        rcond = finfo(_weft.result_type(a * 1.0, "float32")).eps
    x, residuals, rank, s = _weft._lstsq(a, b, rcond)
    has_residuals = a.shape[0] > a.shape[1] == int(rank)
    return x, residuals if has_residuals else residuals[:0], rank.astype("int32")[()], s
