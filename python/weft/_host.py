"""Conversion to and from NumPy, which also reads nested sequences and odd layouts for asarray."""

from typing import Any

import numpy
from numpy.typing import NDArray

from weft import _weft
from weft._dlpack import from_dlpack
from weft._dtypes import DTYPES, DType, as_dtype
from weft._weft import Array, Device


def _is_foreign_array(obj: Any) -> bool:
    return hasattr(obj, "__dlpack__") and not isinstance(obj, numpy.ndarray)


def convert(obj: Any, dtype: DType | None) -> Array:
    """For what is neither a number nor a dense buffer. The caller casts the result to `dtype`."""
    if _is_foreign_array(obj):
        return from_dlpack(obj)
    if isinstance(obj, numpy.ndarray) or dtype is None:
        dense = numpy.asarray(obj)
    else:
        dense = numpy.asarray(obj, "float64" if dtype.name == "bfloat16" else dtype.name)
    own_dtype = as_dtype(dense.dtype)
    dense = numpy.asarray(dense, dense.dtype.newbyteorder("="), order="C")
    return _weft._upload(dense.view(f"u{dense.itemsize}"), own_dtype)


def share_from(obj: Any, dtype: Any, device: Device | str | None) -> Array:
    """asarray with copy=False, for anything but a Weft array."""
    if not _is_foreign_array(obj):
        raise ValueError("host data needs a copy to reach a device, but copy=False")
    try:
        return _weft.asarray(from_dlpack(obj, device=device, copy=False), dtype, copy=False)
    except BufferError as error:
        raise ValueError(str(error)) from None


def _read_bits(x: Array) -> NDArray[Any]:
    bits = numpy.empty(x.shape, f"u{x.dtype.itemsize}")
    _weft._read_into(x, bits)
    return bits


def to_numpy(x: Array, /, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    """A copy on the host."""
    if copy is not None and not copy:
        raise ValueError("an array on a device needs a copy to reach NumPy, but copy=False")
    if x.dtype.name == "bfloat16" and dtype is not None:
        x = _weft.astype(x, DTYPES["float32"])
    return numpy.asarray(_read_bits(x).view(x.dtype.dtype), dtype)


def to_list(x: Array, /) -> Any:
    """Nested lists of Python numbers."""
    return to_numpy(x, "float32" if x.dtype.name == "bfloat16" else None).tolist()


def reduce_for_pickle(x: Array, /) -> tuple[Any, ...]:
    return _weft._upload, (_read_bits(x), x.dtype)


def apply_ufunc(_: Array, ufunc: numpy.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
    """Runs numpy.exp(x), and a NumPy array's operators, on the device where Weft has the function,
    and otherwise on copies on the host."""
    import weft

    targets = (*options.get("out", ()), *(inputs[:1] if method == "at" else ()))
    if any(isinstance(target, Array) for target in targets):
        raise TypeError("NumPy cannot write to a Weft array: assign with x[...] = instead")
    if method == "__call__" and not options and hasattr(weft, ufunc.__name__):
        return getattr(weft, ufunc.__name__)(*inputs)

    def on_host(value: Any) -> Any:
        return to_numpy(value) if isinstance(value, Array) else value

    options = {name: on_host(value) for name, value in options.items()}
    return getattr(ufunc, method)(*map(on_host, inputs), **options)
