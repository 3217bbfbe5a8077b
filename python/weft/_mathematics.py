"""NumPy's spellings for matrices, sampled functions and tests on numbers."""

import operator
import string
from typing import Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from weft import _weft
from weft._casting import cast, cast_all, store
from weft._dtypes import finfo
from weft._weft import Array

__all__ = [
    "allclose",
    "angle",
    "array_equal",
    "array_equiv",
    "cross",
    "diag",
    "ediff1d",
    "einsum",
    "gradient",
    "identity",
    "imag",
    "iscomplex",
    "isreal",
    "matvec",
    "nan_to_num",
    "polyadd",
    "polyfit",
    "polymul",
    "polysub",
    "real",
    "real_if_close",
    "unpackbits",
    "vecmat",
]

# ---- Matrices ----


def identity(n: int, dtype: Any = None) -> Array:
    """A square matrix with ones on its diagonal."""
    return _weft.eye(n, dtype=dtype)


def diag(v: Any, k: int = 0) -> Array:
    """A square matrix with a vector on diagonal k, or a read-only view of that of a matrix."""
    v = _weft.asarray(v)
    if v.ndim not in (1, 2):
        raise ValueError(f"diag takes a vector or a matrix, not shape {v.shape}")
    return _weft.diagflat(v, k) if v.ndim == 1 else _weft.diagonal(v, k)


def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """The cross product of the vectors along those axes."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = _weft.moveaxis(a, axisa, -1), _weft.moveaxis(b, axisb, -1)
    result = _weft._cross(a, b)
    return _weft.moveaxis(result, -1, axisc) if 3 in (a.shape[-1], b.shape[-1]) else result


def matvec(x1: Any, x2: Any, /, out: Any = None) -> Any:
    """Matrices times the vectors along the last axis of x2."""
    return store(_weft.matmul(x1, _weft.expand_dims(x2, -1))[..., 0], out)


def vecmat(x1: Any, x2: Any, /, out: Any = None) -> Any:
    """The vectors along the last axis of x1 times matrices."""
    return store(_weft.matmul(_weft.expand_dims(x1, -2), x2)[..., 0, :], out)


def _letters(labels: Any) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase
    if not all(label is ... or 0 <= operator.index(label) < len(letters) for label in labels):
        raise ValueError(f"a subscript is not in the range [0, {len(letters)})")
    return "".join("..." if label is ... else letters[label] for label in labels)


def _sums(subscripts: str) -> bool:
    given, arrow, kept = subscripts.partition("->")
    labels = list(filter(str.isalpha, given))
    return not set(labels) <= set(kept) if arrow else len(set(labels)) < len(labels)


def einsum(
    *operands: Any, out: Any = None, dtype: Any = None, casting: str = "safe", optimize: Any = True
) -> Any:
    """Einstein summation. The pair that takes the least work always goes first."""
    if operands and isinstance(operands[0], str):
        subscripts, arrays = operands[0], list(operands[1:])
    else:
        arrays = list(operands[: len(operands) // 2 * 2 : 2])
        subscripts = ",".join(map(_letters, operands[1::2]))
        if len(operands) % 2 and arrays:
            subscripts += "->" + _letters(operands[-1])
    # Where it only rearranges, NumPy gives a view and ignores the dtype.
    if dtype is not None and (out is not None or len(arrays) != 1 or _sums(subscripts)):
        arrays = cast_all(arrays, dtype, casting)
    result = _weft._einsum(subscripts, *arrays)
    return store(result, out, casting)


# ---- Sampled functions ----


def gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    """The derivative along each axis, given one spacing, or a spacing or coordinates for each."""
    f = _weft.asarray(f)
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if len(spacings) <= 1 and not any(_weft.asarray(spacing).ndim for spacing in spacings):
        spacings = (spacings or (1,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"{len(spacings)} spacings do not go with {len(axes)} axes")
    slopes = [
        _weft._gradient(f, step, edge_order, one) for step, one in zip(spacings, axes, strict=True)
    ]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Array:
    """The differences of the flattened array, with values before and after."""
    x = _weft.ravel(ary)
    parts = (part for part in (to_begin, x[1:] - x[:-1], to_end) if part is not None)
    return _weft.concat([cast(part, x.dtype) for part in parts], None)


def _aligned(a1: Any, a2: Any) -> list[Array]:
    parts = [_weft._atleast(x, 1) for x in (a1, a2)]
    length = max(map(len, parts))
    return [_weft._pad(x, length - len(x), 0, "constant", 0) for x in parts]


def polyadd(a1: Any, a2: Any) -> Array:
    """The coefficients of the sum of two polynomials, highest power first."""
    return _weft.add(*_aligned(a1, a2))


def polysub(a1: Any, a2: Any) -> Array:
    """Those of the difference."""
    return _weft.subtract(*_aligned(a1, a2))


def polymul(a1: Any, a2: Any) -> Array:
    """Those of the product, of the operands without their leading zeros. Waits."""
    parts = [_weft._trim_zeros(_weft._atleast(x, 1), True, False, 0) for x in (a1, a2)]
    a, b = (x if x.size else _weft.zeros(1, x.dtype, device=x.device) for x in parts)
    return _weft.convolve(a, b)


def polyfit(
    x: Any, y: Any, deg: int, rcond: Any = None, full: bool = False, w: Any = None, cov: Any = False
) -> Any:
    """Those of the least squares fit; then lstsq's other results, or their covariance. Waits."""
    x, y, deg = _weft.asarray(x), _weft.asarray(y), int(deg)
    if x.ndim != 1 or x.size == 0 or y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(f"x must be a vector with an element for each row of y, not {x.shape}")
    if w is not None and (w := _weft.asarray(w)).shape != x.shape:
        raise TypeError("w must have a weight for each element of x")
    rcond = len(x) * finfo(x * 1.0).eps if rcond is None else rcond
    fit, residuals, rank, s = _weft._polyfit(x, y, deg, w, rcond)
    if full:
        residuals = residuals if len(x) > deg + 1 == rank else residuals[:0]
        return fit, residuals, rank.astype("int32")[()], s, rcond
    if not cov:
        return fit
    if cov != "unscaled" and len(x) <= deg + 1:
        raise ValueError("scaling the covariance needs more points than coefficients")
    powers = _weft.vander(x.astype(fit.dtype), deg + 1) * (1 if w is None else w[:, None])
    root = _weft._inv(_weft._qr(powers, False)[1])
    spread = (root @ root.T).reshape((deg + 1,) * 2 + (1,) * (y.ndim - 1))
    return fit, spread if cov == "unscaled" else spread * residuals / (len(x) - deg - 1)


# ---- Numbers ----


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """Whether isclose holds everywhere. Waits."""
    return bool(_weft.isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether the shapes and all the elements are equal. Waits."""
    return bool(_weft._array_equal(a1, a2, equal_nan))


def array_equiv(a1: Any, a2: Any) -> bool:
    """Whether the arrays broadcast together and all the elements are equal. Waits."""
    try:
        return bool(_weft.equal(a1, a2).all())
    except ValueError:
        return False


def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    """With those values for NaN and the infinities, or else the dtype's finite extremes."""
    result = _weft._nan_to_num(x, nan, posinf, neginf)
    return store(result, None if copy or not isinstance(x, Array) else x)


def unpackbits(
    a: Any, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """The bits of uint8 elements, cut or padded with zeros to `count` along the axis."""
    bits = _weft._unpackbits(a, axis, bitorder)
    if count is None:
        return bits
    axis = normalize_axis_index(axis or 0, bits.ndim)
    missing = [max(count - size, 0) * (one == axis) for one, size in enumerate(bits.shape)]
    return _weft._pad(bits, 0, missing, "constant", 0)[(slice(None),) * axis + (slice(count),)]


# ---- Every number is real ----


def real(val: Any) -> Array:
    """The array itself, as Weft has no complex numbers."""
    return val if isinstance(val, Array) else _weft.asarray(val)


def real_if_close(a: Any, tol: float = 100) -> Array:
    """The array itself."""
    return real(a)


def imag(val: Any) -> Array:
    """Zeros."""
    return _weft.zeros_like(val)


def angle(z: Any, deg: bool = False) -> Array:
    """0 for positive numbers and pi for negative ones, or in degrees."""
    angles = _weft.atan2(0, z)
    return _weft.rad2deg(angles) if deg else angles


def isreal(x: Any) -> Array:
    """True for each element."""
    return _weft.ones_like(x, bool)


def iscomplex(x: Any) -> Array:
    """False for each element."""
    return _weft.zeros_like(x, bool)
