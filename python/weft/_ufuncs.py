"""The keywords and methods of ufuncs, what each computes, and those made of several steps."""

import functools
import inspect
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from weft import _weft
from weft._casting import cast, cast_all, store
from weft._dtypes import as_dtype
from weft._weft import Array, ufunc

__all__ = ["bitwise_count", "conjugate", "divmod", "float_power", "frexp", "ldexp", "modf"]

_FORMULAS = """
abs the absolute value; acos the inverse cosine; acosh the inverse hyperbolic cosine; add x1 + x2
add_scalar x1 + x2; asin the inverse sine; asinh the inverse hyperbolic sine
atan the inverse tangent; atan2 the angle of the point (x2, x1)
atanh the inverse hyperbolic tangent; bitwise_and x1 & x2; bitwise_invert ~x
bitwise_left_shift x1 << x2; bitwise_or x1 | x2; bitwise_right_shift x1 >> x2; bitwise_xor x1 ^ x2
cbrt the cube root; ceil the least whole number that is not less
copysign the size of x1 with the sign of x2; cos the cosine; cosh the hyperbolic cosine
deg2rad x * pi / 180; divide x1 / x2; elu x above zero, else exp(x) - 1; equal x1 == x2
erf the error function; erfc 1 - erf(x); exp e ** x; exp2 2 ** x; expm1 exp(x) - 1
fabs the absolute value, as a float; floor the greatest whole number that is not greater
floor_divide x1 // x2; fmax the greater, which is NaN only if both are
fmin the lesser, which is NaN only if both are; fmod the remainder with the sign of x1
gcd the greatest common divisor; gelu x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2
gelu_erf x * (1 + erf(x / sqrt(2))) / 2; gelu_quick x * sigmoid(1.702 * x); greater x1 > x2
greater_equal x1 >= x2; hard_sigmoid clip((x + 3) / 6, 0, 1); hard_swish x * hard_sigmoid(x)
heaviside 0 where x1 is below zero, 1 above, and x2 at zero; hypot sqrt(x1**2 + x2**2)
i0 the modified Bessel function of the first kind and order 0
isfinite whether x is neither infinite nor NaN; isinf whether x is infinite; isnan whether x is NaN
isneginf x == -inf; isposinf x == inf; lcm the least common multiple; less x1 < x2
less_equal x1 <= x2; lgamma log(abs(gamma(x))); log the natural logarithm
log10 the logarithm to base 10; log1p log(1 + x); log2 the logarithm to base 2
logaddexp log(exp(x1) + exp(x2)); logaddexp2 log2(2**x1 + 2**x2)
logical_and whether neither is zero; logical_not whether x is zero
logical_or whether either is not zero; logical_xor whether just one is zero
maximum the greater, or NaN; minimum the lesser, or NaN; multiply x1 * x2; negative -x
nextafter the float next to x1 towards x2; not_equal x1 != x2; positive +x; pow x1 ** x2
rad2deg x * 180 / pi; reciprocal 1 / x; relu maximum(x, 0); remainder x1 % x2, with the sign of x2
rint the nearest whole number, as a float; rsqrt 1 / sqrt(x); scale x1 * x2
sigmoid 1 / (1 + exp(-x)); sign -1, 0 or 1; signbit whether the sign bit is set; silu x * sigmoid(x)
sin the sine; sinc sin(pi * x) / (pi * x); sinh the hyperbolic sine; sqrt the square root
square x * x; step 1 above zero, else 0; subtract x1 - x2; tan the tangent
tanh the hyperbolic tangent; trunc x without its fraction
"""

_IDENTITIES: list[tuple[Any, list[ufunc]]] = [
    (0, [_weft.add, _weft.gcd, _weft.hypot, _weft.bitwise_or, _weft.bitwise_xor]),
    (1, [_weft.multiply]),
    (-1, [_weft.bitwise_and]),
    (False, [_weft.logical_or, _weft.logical_xor]),
    (True, [_weft.logical_and]),
    (-math.inf, [_weft.logaddexp, _weft.logaddexp2]),
]

_REDUCTIONS: dict[ufunc, Callable[..., Array]] = {
    _weft.add: _weft.sum,
    _weft.multiply: _weft.prod,
    _weft.minimum: _weft.min,
    _weft.maximum: _weft.max,
    _weft.fmin: _weft.nanmin,
    _weft.fmax: _weft.nanmax,
    _weft.logical_and: _weft.all,
    _weft.logical_or: _weft.any,
}

_SCANS: dict[ufunc, Callable[..., Array]] = {
    _weft.add: _weft.cumulative_sum,
    _weft.multiply: _weft.cumulative_prod,
    _weft.minimum: _weft.cumulative_min,
    _weft.maximum: _weft.cumulative_max,
}


def _describe(function: ufunc, text: str, outputs: int = 1) -> ufunc:
    names = ["x"] if function.nin == 1 else ["x1", "x2"]
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
    options = list(inspect.signature(_call).parameters.values())[2:]
    function.__signature__ = inspect.Signature(parameters + options)
    function.__doc__, function.__module__ = text, "weft"
    function.nout, function.identity = outputs, None
    return function


# ---- Calls with keywords ----


def _call(
    function: ufunc,
    inputs: tuple[Any, ...],
    out: Any = None,
    *,
    where: Any = True,
    dtype: Any = None,
    casting: str = "same_kind",
) -> Any:
    if isinstance(out, tuple) and len(out) == function.nout == 1:
        (out,) = out
    # For a comparison, bool is the dtype of the result alone.
    if dtype is not None and (as_dtype(dtype).kind != "b" or function(*inputs).dtype.kind != "b"):
        inputs = tuple(cast_all(inputs, dtype, casting))
    results = function(*inputs)
    if dtype is not None and function.nout == 1 and results.dtype != as_dtype(dtype):
        raise TypeError(f"{function.__name__} cannot give {as_dtype(dtype)}")
    targets = out if isinstance(out, tuple) else (None,) * function.nout if out is None else (out,)
    stored = []
    for result, target in zip(results if function.nout > 1 else [results], targets, strict=True):
        if isinstance(target, Array | numpy.ndarray):
            result = _weft.broadcast_to(cast(result, target.dtype, casting), target.shape)
        if where is not True:
            result = _weft.where(where, result, False if target is None else target)
        stored.append(store(result, target))
    return tuple(stored) if function.nout > 1 else stored[0]


def call(function: ufunc, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
    inputs, outputs = arguments[: function.nin], arguments[function.nin :]
    if len(inputs) < function.nin or len(outputs) not in (0, function.nout):
        raise TypeError(
            f"{function.__name__}() takes {function.nin} operands, not {len(arguments)}"
        )
    return _call(function, inputs, *([outputs] if outputs else []), **(keywords or {}))


# ---- Methods ----


def _operand(function: ufunc, x: Any, dtype: Any, out: Any) -> Array:
    """x in the dtype that a reduction has."""
    if function.nin != 2 or function.nout != 1:
        raise ValueError(f"{function.__name__} does not make one result of two operands")
    x = _weft.asarray(x, dtype or getattr(out, "dtype", None))
    if dtype is None and out is None and function in (_weft.add, _weft.multiply):
        return _weft.asarray(x, _weft.sum(x).dtype)
    return _weft.asarray(x, function(x, x).dtype)


def _reduce(
    self: ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """Combine the elements along the axes."""
    is_plain = dtype is out is initial is None and where is True and type(array) is Array
    if is_plain and array.ndim and self in _REDUCTIONS:
        return _REDUCTIONS[self](array, axis, keepdims=keepdims)
    x = _operand(self, array, dtype, out)
    is_every = axis is None or (x.ndim == 0 and axis in (0, -1))
    axes = tuple(range(x.ndim)) if is_every else normalize_axis_tuple(axis, x.ndim)
    length = math.prod(x.shape[one] for one in axes)
    kept = [1 if one in axes else size for one, size in enumerate(x.shape)]
    shape = kept if keepdims else [size for one, size in enumerate(kept) if one not in axes]
    if where is not True or length == 0:
        neutral = initial if self.identity is None else self.identity
        if neutral is None:
            raise ValueError(f"{self.__name__} has no identity, so it needs 'initial' here")
        neutral = _weft.astype(neutral, x.dtype)
        x = _weft.where(where, x, neutral) if length else _weft.full(kept, neutral)
    first = [] if initial is None else [_weft.asarray(initial, x.dtype)]
    if self in _REDUCTIONS:
        parts = [_weft.astype(_REDUCTIONS[self](x, axes), x.dtype)]
    elif _weft._is_reorderable(self):
        for one in sorted(axes, reverse=True):
            x = _weft._fold(self, x, one)
        parts = [x if self.identity is None else self(x, _weft.astype(self.identity, x.dtype))]
    elif len(axes) > 1:
        raise ValueError(f"{self.__name__} depends on the order, so it takes one axis")
    elif where is not True:
        raise ValueError(f"{self.__name__} depends on the order, so it takes no 'where'")
    else:
        parts = list(_weft.moveaxis(x, axes[0], 0)) if axes else [x]
    result = functools.reduce(self, first + parts if length or not first else parts)
    result = result.reshape(shape, copy=True)
    return store(result if shape else result[()], out, "unsafe")


def _accumulate(self: ufunc, array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
    """The running results along the axis."""
    x = _operand(self, array, dtype, out)
    axis = normalize_axis_index(axis, x.ndim)
    if self in _SCANS:
        result = _weft.astype(_SCANS[self](x, axis=axis), x.dtype)
    elif _weft._is_reorderable(self):
        result = _weft._accumulate(self, x, axis)
    else:
        steps = list(itertools.accumulate(_weft.moveaxis(x, axis, 0), self))
        result = _weft.stack(steps, axis) if steps else x.copy()
    return store(result, out, "unsafe")


def _require_reorderable(function: ufunc, method: str) -> None:
    if not _weft._is_reorderable(function):
        raise TypeError(f"{function.__name__}.{method} needs an operation whose order is free")


def _reduceat(
    self: ufunc, array: Any, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None
) -> Any:
    """Combine the elements from each index up to the next. Waits."""
    _require_reorderable(self, "reduceat")
    result = _weft._reduceat(self, _operand(self, array, dtype, out), indices, axis)
    return store(result, out, "unsafe")


def _outer(self: ufunc, A: Any, B: Any, /, **options: Any) -> Any:
    """The result for every pair of an element of A and one of B."""
    if self.nin != 2:
        raise ValueError(f"{self.__name__} does not take two operands")
    A, B = _weft.asarray(A), _weft.asarray(B)
    return self(A.reshape(A.shape + (1,) * B.ndim), B, **options)


def _at(self: ufunc, a: Array, indices: Any, b: Any = None, /) -> None:
    """a[indices] = self(a[indices], b), where an index that is repeated counts each time. Waits."""
    if not isinstance(a, Array) or (b is None) != (self.nin == 1):
        raise TypeError("at takes a Weft array, indices, and as many more operands as its ufunc")
    are_positions = a.ndim == 1 and isinstance(indices, Array) and indices.dtype.kind in "iu"
    if are_positions and _weft._is_reorderable(self):
        positions = indices
    else:
        positions = _weft.arange(a.size, device=a.device).reshape(a.shape)[indices]
    if self is _weft.subtract:
        self, b = _weft.add, _weft.subtract(_weft.zeros_like(a, shape=()), b)
    if not _is_number(b) and b is not None:
        b = _weft.broadcast_to(_weft.asarray(b, device=a.device), positions.shape).ravel()
    flat, positions = a.flatten(), positions.ravel()
    if _weft._is_reorderable(self):
        flat, positions = _weft._scatter_with(self, flat, positions, b), positions[:0]
    while positions.size:  # a round for each repeat, in order
        places, firsts = _weft.unique(positions, return_index=True)
        is_one = b is None or _is_number(b)
        flat[places] = self(flat[places], *([] if b is None else [b if is_one else b[firsts]]))
        positions = _weft._delete(positions, firsts, 0)
        b = b if is_one else _weft._delete(b, firsts, 0)
    a[...] = flat.reshape(a.shape)


def _is_number(x: Any) -> bool:
    return type(x) in (bool, int, float)


def install() -> None:
    for entry in _FORMULAS.strip().replace("\n", "; ").split("; "):
        name, formula = entry.split(" ", 1)
        _describe(getattr(_weft, name), f"Elementwise, {formula}.")
    for identity, functions in _IDENTITIES:
        for function in functions:
            function.identity = identity
    methods: dict[str, Callable[..., Any]] = {
        "accumulate": _accumulate,
        "at": _at,
        "outer": _outer,
        "reduce": _reduce,
        "reduceat": _reduceat,
        "__reduce__": lambda self: self.__name__,
        "__repr__": lambda self: f"<weft.ufunc {self.__name__!r}>",
    }
    for name, method in methods.items():
        setattr(ufunc, name, method)


# ---- Those that are no row of the library's table ----


def _made(
    name: str, inputs: int, function: Callable[..., Any], text: str, outputs: int = 1
) -> ufunc:
    return _describe(ufunc(name, inputs, function), text, outputs)


def _divmod(a: Any, b: Any) -> tuple[Array, Array]:
    return _weft.floor_divide(a, b), _weft.remainder(a, b)


def _frexp(x: Any) -> tuple[Array, Array]:
    return _weft._frexp_fraction(x), _weft._frexp_exponent(x)


def _modf(x: Any) -> tuple[Array, Array]:
    fraction = _weft._modf_fraction(x)
    return fraction, _weft.trunc(_weft.asarray(x, fraction.dtype))


def _conjugate(x: Any) -> Array:
    x = _weft.asarray(x)
    return _weft.positive(x.astype("int8") if x.dtype.kind == "b" else x)


bitwise_count = _made("bitwise_count", 1, _weft._bitwise_count, "How many bits of abs(x) are set.")
conjugate = _made("conjugate", 1, _conjugate, "A copy, as Weft has no complex numbers.")
divmod = _made("divmod", 2, _divmod, "x1 // x2 and x1 % x2.", 2)
float_power = _made("float_power", 2, _weft._float_power, "x1 ** x2 in the default float.")
frexp = _made("frexp", 1, _frexp, "The fraction and exponent that ldexp makes x of.", 2)
ldexp = _made("ldexp", 2, _weft._ldexp, "x1 * 2 ** x2, for integers x2.")
modf = _made("modf", 1, _modf, "The fraction and the whole part, each with the sign of x.", 2)
