"""The thirteen dtypes, and the standard's questions about them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy

if TYPE_CHECKING:
    from numpy.typing import DTypeLike as NumPyDTypeLike

DTypeLike: TypeAlias = "DType | NumPyDTypeLike"
Kind: TypeAlias = "DType | str | tuple[DType | str, ...]"


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """The type of an array's elements. It equals NumPy's dtype of the same name."""

    name: str
    kind: str
    itemsize: int
    kernel_name: str

    @property
    def dtype(self) -> numpy.dtype[Any]:
        """NumPy's twin, which lets NumPy take this object as a dtype."""
        if self.name != "bfloat16":
            return numpy.dtype(self.name)
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(
                "NumPy has no bfloat16: cast to float32 first, or install ml_dtypes"
            ) from None
        twin: numpy.dtype[Any] = numpy.dtype(ml_dtypes.bfloat16)
        return twin

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DType):
            return self is other
        if isinstance(other, str):
            return self.name == other
        if not isinstance(other, (type, numpy.dtype)):
            return NotImplemented
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"weft.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)


DTYPES = {
    dtype.name: dtype
    for dtype in [
        DType("bool", "b", 1, "bool"),
        DType("int8", "i", 1, "char"),
        DType("int16", "i", 2, "short"),
        DType("int32", "i", 4, "int"),
        DType("int64", "i", 8, "long"),
        DType("uint8", "u", 1, "uchar"),
        DType("uint16", "u", 2, "ushort"),
        DType("uint32", "u", 4, "uint"),
        DType("uint64", "u", 8, "ulong"),
        DType("float16", "f", 2, "half"),
        DType("bfloat16", "f", 2, "bfloat"),
        DType("float32", "f", 4, "float"),
        DType("float64", "f", 8, "double"),
    ]
}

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
    name = like if isinstance(like, str) and like in DTYPES else numpy.dtype(like).name
    if name not in DTYPES:
        raise TypeError(f"Weft has no dtype for {name}: it has {', '.join(DTYPES)}")
    return DTYPES[name]


def dtype_of(dtype_or_array: Any) -> DType:
    is_array = hasattr(dtype_or_array, "shape") and not isinstance(
        dtype_or_array, (type, numpy.dtype)
    )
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


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


_FRACTION_BITS = {"float16": 10, "bfloat16": 7, "float32": 23, "float64": 52}


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float dtype, or of an array's."""
    dtype = dtype_of(type)
    if dtype.kind != "f":
        raise ValueError(f"{dtype} is not a float dtype")
    bits, fraction_bits = 8 * dtype.itemsize, _FRACTION_BITS[dtype.name]
    eps, top_exponent = 2.0**-fraction_bits, 2 ** (bits - fraction_bits - 2) - 1
    largest = (2 - eps) * 2.0**top_exponent
    return FloatInfo(bits, eps, largest, -largest, 2.0 ** (1 - top_exponent), dtype)


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer dtype, or of an array's."""
    dtype = dtype_of(type)
    limits = numpy.iinfo(dtype.name)
    return IntegerInfo(limits.bits, limits.max, limits.min, dtype)
