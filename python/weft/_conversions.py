"""NumPy's ways to make arrays of host data, to turn them into text, and to ask about types."""

import functools
from collections.abc import Callable
from typing import Any

import numpy

from weft import _weft
from weft._dtypes import DType, as_dtype, dtype_of
from weft._layout import ascontiguousarray, asfortranarray
from weft._weft import Array

__all__ = [
    "array",
    "array2string",
    "array_repr",
    "array_str",
    "asarray_chkfinite",
    "broadcast",
    "common_type",
    "format_float_positional",
    "format_float_scientific",
    "frombuffer",
    "fromiter",
    "fromstring",
    "iscomplexobj",
    "isrealobj",
    "isscalar",
    "issubdtype",
    "min_scalar_type",
    "ndim",
    "promote_types",
    "require",
    "shape",
    "size",
    "testing",
]


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    subok: bool = False,
    ndmin: int = 0,
    device: Any = None,
) -> Array:
    """asarray, with a copy by default, and at least ndmin axes."""
    x = _weft.asarray(object, dtype, order, device=device, copy=copy)
    return x if x.ndim >= ndmin else x.reshape((1,) * (ndmin - x.ndim) + x.shape)


def asarray_chkfinite(a: Any, dtype: Any = None, order: str | None = None) -> Array:
    """asarray, which raises for an infinity or NaN. Waits."""
    x = _weft.asarray(a, dtype, order)
    if not _weft.isfinite(x).all():
        raise ValueError("array must not contain infs or NaNs")
    return x


def require(a: Any, dtype: Any = None, requirements: Any = None) -> Array:
    """The array, or a copy if it is not dense ("C", "F"), its own ("O") or writable ("W")."""
    wanted = {name[0].upper() for name in requirements or ()}
    if not wanted <= set("CFAWOE") or {"C", "F"} <= wanted:
        raise ValueError(f"no array can meet the requirements {requirements!r}")
    x = _weft.asarray(a, dtype)
    if not all(x.flags[name] for name in wanted & {"W", "O"}):
        x = x.copy()
    if x.ndim and wanted & {"C", "F"}:
        return ascontiguousarray(x) if "C" in wanted else asfortranarray(x)
    return x


def _uploading(function: Callable[..., Any]) -> Callable[..., Array]:
    @functools.wraps(function, ("__name__", "__qualname__"), ())
    def upload(*args: Any, **options: Any) -> Array:
        return _weft.asarray(function(*args, **options))

    upload.__doc__ = f"numpy.{function.__name__}, copied to the device."
    return upload


frombuffer = _uploading(numpy.frombuffer)
fromiter = _uploading(numpy.fromiter)
fromstring = _uploading(numpy.fromstring)


def _printing(function: Callable[..., str]) -> Callable[..., str]:
    @functools.wraps(function, ("__name__", "__qualname__"), ())
    def write(x: Any, /, *args: Any, **options: Any) -> str:
        on_host = numpy.asarray(x)
        is_number = function.__name__.startswith("format")
        return function(on_host[()] if is_number else on_host, *args, **options)

    write.__doc__ = f"numpy.{function.__name__}, of a copy on the host."
    return write


array2string = _printing(numpy.array2string)
array_repr = _printing(numpy.array_repr)
array_str = _printing(numpy.array_str)
format_float_positional = _printing(numpy.format_float_positional)
format_float_scientific = _printing(numpy.format_float_scientific)


class _Testing:
    """numpy.testing, when it is first used. A __getattr__ on the package would slow all calls."""

    def __getattr__(self, name: str) -> Any:
        return getattr(numpy.testing, name)


testing = _Testing()

# ---- Questions ----


def shape(a: Any) -> tuple[int, ...]:
    """The size of each axis."""
    return a.shape if isinstance(a, Array) else numpy.shape(a)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: Any = None) -> int:
    """The number of elements, or of positions along the axes."""
    return numpy.size(numpy.broadcast_to(0, shape(a)), axis)


def isscalar(element: Any) -> bool:
    """Whether it is a number, or a computed result of rank 0."""
    return element._layout[3] if isinstance(element, Array) else numpy.isscalar(element)


def iscomplexobj(x: Any) -> bool:
    """Whether it holds complex numbers, which a Weft array never does."""
    return not isinstance(x, Array) and numpy.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """The opposite of iscomplexobj."""
    return not iscomplexobj(x)


def _for_numpy(dtype: Any) -> Any:
    if not isinstance(dtype, DType):
        return dtype
    return dtype.dtype if dtype.is_in_numpy else numpy.floating


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Whether the first is the second dtype, or of its kind, such as weft.floating."""
    if isinstance(arg2, DType):
        return bool(arg2 == arg1)
    return numpy.issubdtype(_for_numpy(arg1), arg2)


def promote_types(type1: Any, type2: Any, /) -> DType:
    """The dtype in which the two meet."""
    return _weft.result_type(as_dtype(type1), as_dtype(type2))


def common_type(*arrays: Any) -> DType:
    """The float dtype in which the arrays meet. Integers count as the default float."""
    dtypes = [dtype_of(x) for x in arrays]
    if any(dtype.kind == "b" for dtype in dtypes):
        raise TypeError("bool arrays have no float dtype in common")
    floats = [dtype if dtype.kind == "f" else _weft._default_float() for dtype in dtypes]
    return _weft.result_type(*floats or [as_dtype("float16")])


def min_scalar_type(a: Any, /) -> DType:
    """The smallest dtype that holds a number; for an array with axes, its own."""
    if isinstance(a, Array) and a.ndim:
        return a.dtype
    return as_dtype(numpy.min_scalar_type(a.item() if isinstance(a, Array) else a))


class broadcast:
    """The shape that arrays broadcast to, and each tuple of their elements."""

    def __init__(self, *arrays: Any) -> None:
        converted = [_weft.asarray(x) for x in arrays]
        self.shape = _weft._broadcast_shape(converted)
        self.values = tuple(_weft.broadcast_to(x, self.shape) for x in converted)
        self.ndim = self.nd = len(self.shape)
        self.size, self.numiter = int(numpy.prod(self.shape)), len(arrays)

    def __iter__(self) -> Any:
        return zip(*(x.flat for x in self.values), strict=True)
