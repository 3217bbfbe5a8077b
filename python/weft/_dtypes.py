"""The dtypes, which the extension registers from the C library's table, and questions on them."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy

if TYPE_CHECKING:
    from numpy.typing import DTypeLike as NumPyDTypeLike

DTypeLike: TypeAlias = "DType | NumPyDTypeLike"
Kind: TypeAlias = "DType | str | tuple[DType | str, ...]"


@dataclass(frozen=True, eq=False, repr=False, init=False)
class DType:
    """The type of an array's elements. It equals NumPy's dtype of the same name."""

    name: str
    kind: str
    itemsize: int
    kernel_name: str
    fraction_bits: int
    max_exponent: int
    lowest: int
    highest: int
    npy_name: str

    def __new__(cls, like: Any, /) -> DType:
        return as_dtype(like)

    def __call__(self, value: Any = 0, /) -> Any:
        """A scalar of this dtype, or a copy of an array in it."""
        from weft import _weft

        x = _weft.asarray(value, self, copy=True)
        return x if x.ndim else x[()]

    def __instancecheck__(self, value: Any) -> bool:
        return (
            getattr(value, "shape", None) == ()
            and type(value) is not DType
            and self == getattr(value, "dtype", None)
        )

    def __getattr__(self, name: str) -> Any:
        """NumPy's further attributes, such as `type` and `char`."""
        if name.startswith("_") or name in ("name", "dtype"):
            raise AttributeError(name)
        return getattr(self.dtype, name)

    @property
    def is_in_numpy(self) -> bool:
        """The others are opaque bytes to NumPy, unless the ml_dtypes package is there."""
        return not self.npy_name.startswith("V")

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """Lets isinstance(x.dtype, numpy.dtype) hold, as libraries such as xarray demand."""
        return type(self.dtype) if self.is_in_numpy else DType

    @property
    def dtype(self) -> numpy.dtype[Any]:
        """NumPy's twin, which lets NumPy take this object as a dtype."""
        if self.is_in_numpy:
            return numpy.dtype(self.name)
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(
                f"NumPy has no {self.name}: cast to float32 first, or install ml_dtypes"
            ) from None
        twin: numpy.dtype[Any] = numpy.dtype(getattr(ml_dtypes, self.name))
        return twin

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DType):
            return self is other
        if not isinstance(other, (str, type, numpy.dtype)):
            return NotImplemented
        try:
            return self is as_dtype(other)
        except (TypeError, ValueError, SyntaxError):  # NumPy parses text with a comma as fields
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"weft.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)


DTYPES: dict[str, DType] = {}


def register(*facts: Any) -> DType:
    dtype = object.__new__(DType)
    vars(dtype).update(zip((field.name for field in fields(DType)), facts, strict=True))
    return DTYPES.setdefault(dtype.name, dtype)


_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "",
    "numeric": "iuf",
}


def as_dtype(like: Any) -> DType:
    """The DType for one, for its name, or for anything that numpy.dtype takes."""
    if isinstance(like, DType):
        return like
    return _find(like if isinstance(like, (str, type)) else numpy.dtype(like))


@functools.lru_cache(256)  # NumPy takes microseconds to name a dtype
def _find(like: Any) -> DType:
    name = like if isinstance(like, str) and like in DTYPES else numpy.dtype(like).name
    if name not in DTYPES:
        raise TypeError(f"Weft has no dtype for {name}: it has {', '.join(DTYPES)}")
    return DTYPES[name]


def dtype_of(dtype_or_array: Any) -> DType:
    is_dtype = isinstance(dtype_or_array, (DType, type, numpy.dtype))
    is_array = not is_dtype and hasattr(dtype_or_array, "shape")
    return as_dtype(dtype_or_array.dtype if is_array else dtype_or_array)


def isdtype(dtype: DType, kind: Kind) -> bool:
    """Whether the dtype is the given one, or of a kind such as "integral", or any of a tuple."""
    if isinstance(kind, tuple):
        return any([isdtype(dtype, one) for one in kind])
    if not isinstance(kind, str):
        return as_dtype(dtype) is as_dtype(kind)
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is not a kind of dtype: those are {', '.join(_KINDS)}")
    return as_dtype(dtype).kind in _KINDS[kind]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    tiny: float
    smallest_subnormal: float
    epsneg: float
    nmant: int
    maxexp: int
    minexp: int
    precision: int
    resolution: float


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float dtype, or of an array's."""
    dtype = dtype_of(type)
    if dtype.kind != "f":
        raise ValueError(f"{dtype} is not a float dtype")
    eps = 2.0**-dtype.fraction_bits
    largest, smallest = (2 - eps) * 2.0**dtype.max_exponent, 2.0 ** (1 - dtype.max_exponent)
    precision = int(-math.log10(eps))
    return FloatInfo(
        *(8 * dtype.itemsize, eps, largest, -largest, smallest, dtype),
        tiny=smallest,
        smallest_subnormal=smallest * eps,
        epsneg=eps / 2,
        nmant=dtype.fraction_bits,
        maxexp=dtype.max_exponent + 1,
        minexp=1 - dtype.max_exponent,
        precision=precision,
        resolution=10.0**-precision,
    )


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer dtype, or of an array's."""
    dtype = dtype_of(type)
    if dtype.kind not in "iu":
        raise ValueError(f"{dtype} is not an integer dtype")
    return IntegerInfo(8 * dtype.itemsize, dtype.highest, dtype.lowest, dtype)
