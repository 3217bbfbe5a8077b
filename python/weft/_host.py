"""Conversion to and from NumPy, which also reads nested sequences and odd layouts for asarray."""

import os
import threading
from typing import Any

import numpy
from numpy.typing import NDArray

from weft import _weft
from weft._dlpack import from_dlpack, share
from weft._dtypes import DTYPES, DType, as_dtype
from weft._errors import DeviceError
from weft._weft import Array, Device

_process_at_import = os.getpid()


def _is_foreign_array(obj: Any) -> bool:
    return hasattr(obj, "__dlpack__") and not isinstance(obj, numpy.ndarray)


def _holds_python_numbers(obj: Any) -> bool:
    while isinstance(obj, list | tuple) and obj:
        obj = obj[0]
    return isinstance(obj, int | float | list | tuple)


def _holds_arrays(obj: Any) -> bool:
    while isinstance(obj, list | tuple) and obj:
        if Array in set(map(type, obj)):
            return True
        obj = obj[0]
    return False


def convert(obj: Any, dtype: DType | None) -> Array:
    """For what is neither a number nor a dense buffer. The caller casts the result to `dtype`."""
    if _is_foreign_array(obj):
        return from_dlpack(obj)
    if _holds_arrays(obj):
        return _weft.stack([_weft.asarray(part, dtype) for part in obj])
    if isinstance(obj, numpy.ndarray) or dtype is None:
        dense = numpy.asarray(obj)
        if dense.dtype == "float64" and _holds_python_numbers(obj):
            dense = dense.astype(_weft._default_float().name, copy=False)
    else:
        dense = numpy.asarray(obj, dtype.name if dtype.is_in_numpy else "float64")
    own_dtype = as_dtype(dense.dtype)
    dense = numpy.asarray(dense, dense.dtype.newbyteorder("="), order="C")
    return _weft._from_bits(dense.view(f"u{dense.itemsize}"), own_dtype)


def share_from(obj: Any, dtype: Any, device: Device | str | None) -> Array:
    """asarray with copy=False, for anything but a Weft array."""
    if not hasattr(obj, "__dlpack__"):
        raise ValueError("host data needs a copy to reach a device, but copy=False")
    try:
        return _weft.asarray(from_dlpack(obj, device=device, copy=False), dtype, copy=False)
    except BufferError as error:
        raise ValueError(str(error)) from None


def read_bits(x: Array) -> NDArray[Any]:
    bits = numpy.empty(x.shape, f"u{x.dtype.itemsize}")
    _weft._read_into(x, bits)
    return bits


def to_numpy(x: Array, /, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    """A copy on the host or, with copy=False on a CPU device, the array's own memory."""
    if copy is not None and not copy:
        if not (x.device.shares_host_memory and x.dtype.is_in_numpy):
            raise ValueError("an array on a device needs a copy to reach NumPy, but copy=False")
        return numpy.asarray(numpy.from_dlpack(share(x)), dtype, copy=False)
    if not x.dtype.is_in_numpy and dtype is not None:
        x = _weft.astype(x, DTYPES["float32"])
    return numpy.asarray(read_bits(x).view(x.dtype.dtype), dtype)


def to_list(x: Array, /) -> Any:
    """Nested lists of Python numbers."""
    return to_numpy(x, None if x.dtype.is_in_numpy else "float32").tolist()


def reduce_for_pickle(x: Array, /) -> tuple[Any, ...]:
    return _weft._upload, (read_bits(x), x.dtype)


def unpickle(bits: NDArray[Any], dtype: Any, /) -> Array | NDArray[Any]:
    """In a forked child, which has no device, the elements stay on the host. A worker of a Pool
    that raised here would die before it knew its task, and the Pool would wait for ever."""
    try:
        return _weft._from_bits(bits, dtype)
    except DeviceError:
        if os.getpid() == _process_at_import:
            raise
    name = as_dtype(dtype).name
    return (bits.astype("uint32") << 16).view("float32") if name == "bfloat16" else bits.view(name)


class Reading:
    """A copy to the host that is under way. Later assignments to its array do not show."""

    def __init__(self, x: Array, /) -> None:
        self._reading = _weft._reading_begin(x)
        self._shape, self._dtype = x.shape, x.dtype
        self._result: NDArray[Any] | None = None
        self._lock = threading.Lock()

    def done(self) -> bool:
        """Whether the array is computed, or has failed."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            return self._result is not None or _weft._reading_is_ready(self._reading)
        finally:
            self._lock.release()

    def result(self) -> NDArray[Any]:
        """The elements. Waits only for the work that was started before the read."""
        with self._lock:
            if self._result is None:
                bits = numpy.empty(self._shape, f"u{self._dtype.itemsize}")
                _weft._reading_collect(self._reading, bits)
                self._result, self._reading = bits.view(self._dtype.dtype), None
            return self._result


def start_read(x: Any, /) -> Reading:
    """Start computing x and copying it to the host, and do not wait."""
    return Reading(_weft.asarray(x))
