"""NumPy's `casting` and `out` arguments, and those that are one number or several."""

from collections.abc import Iterable
from typing import Any

import numpy

from weft import _weft
from weft._dtypes import as_dtype
from weft._weft import Array


def is_sequence(x: Any) -> bool:
    """An array of rank 0 has a __len__ too, which raises."""
    return hasattr(x, "__len__") and getattr(x, "shape", None) != ()


def as_list(x: Any) -> list[Any]:
    return list(x) if is_sequence(x) else [x]


def cast(x: Any, dtype: Any, casting: str = "same_kind") -> Array:
    """x in that dtype, if the rule allows. A Python number may take any dtype of its kind."""
    if type(x) is Array and x.dtype is dtype and casting == "same_kind":
        return x
    is_weak = type(x) in (int, float)
    own = _weft.result_type(x, dtype) if is_weak else (x := _weft.asarray(x)).dtype
    if not _weft.can_cast(own, dtype, casting):
        raise TypeError(f"cannot cast from {own} to {as_dtype(dtype)} by the rule {casting!r}")
    return _weft.asarray(x, dtype)


def cast_all(arrays: Iterable[Any], dtype: Any, casting: str) -> list[Array]:
    return [cast(x, dtype, casting) for x in arrays]


def store(result: Array, out: Any, casting: str = "same_kind") -> Any:
    """`out` with the result written to it, or the result if that is None."""
    if out is None:
        return result
    if not isinstance(out, (Array, numpy.ndarray)):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, and the result {result.shape}")
    out[...] = cast(result, out.dtype, casting)
    return out
