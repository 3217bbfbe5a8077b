"""Weft's side: the C programs of programs.c, reached through ctypes."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import numpy as np

from .programs import Array, Row

_DTYPES = {"int32": 3, "uint8": 5, "float32": 11}
_LAUNCHES, _PEAK_BYTES = 1, 7


class _Handle(ctypes.Structure):
    """A wf_array or a wf_scope."""

    _fields_: ClassVar = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


class _Shape(ctypes.Structure):
    _fields_: ClassVar = [("rank", ctypes.c_int), ("dims", ctypes.c_int64 * 16)]


class Weft:
    def __init__(self, build: Path) -> None:
        self._c = c = ctypes.CDLL(str(build.resolve() / "libweft_workloads.so"))
        c.wf_from_host.restype = c.wf_scope_begin.restype = _Handle
        c.wf_last_error.restype = c.wf_adapter_name.restype = ctypes.c_char_p
        c.wf_dtype_name.restype = ctypes.c_char_p
        c.wf_device_adapter.restype = ctypes.c_void_p
        c.wf_stats.restype = ctypes.c_uint64
        c.wf_shape_of.restype = _Shape
        c.workload_time.restype = ctypes.c_double

    def _check(self, failed: int) -> None:
        if failed:
            raise RuntimeError(self._c.wf_last_error().decode())

    @contextmanager
    def device(self, options: str) -> Iterator[str]:
        """Opens a device with no kernels in memory, and gives its name."""
        device = ctypes.c_void_p()
        self._check(self._c.wf_device_open(options.encode(), ctypes.byref(device)))
        self._c.wf_device_use(device)
        try:
            adapter = ctypes.c_void_p(self._c.wf_device_adapter(device))
            yield self._c.wf_adapter_name(adapter).decode()
        finally:
            self._c.wf_device_use(None)
            self._c.wf_device_close(device)

    @contextmanager
    def uploaded(self, arrays: list[Array]) -> Iterator[object]:
        scope = self._c.wf_scope_begin()
        try:
            handles = [
                self._c.wf_from_host(
                    ctypes.c_void_p(x.ctypes.data), _DTYPES[x.dtype.name], _Shape(x.ndim, x.shape)
                )
                for x in arrays
            ]
            yield (_Handle * len(handles))(*handles)
        finally:
            self._c.wf_scope_end(scope)

    def time_calls(self, row: Row, inputs: object, calls: int) -> float:
        seconds: float = self._c.workload_time(row.program.__name__.encode(), inputs, calls)
        self._check(seconds < 0)
        return seconds

    def first_call(self, row: Row, inputs: object) -> tuple[float, int, int]:
        """Its seconds, its launches, and the most memory in use."""
        self._c.wf_stats_reset(None)
        seconds = self.time_calls(row, inputs, 1)
        return seconds, self._c.wf_stats(None, _LAUNCHES), self._c.wf_stats(None, _PEAK_BYTES)

    def results(self, row: Row, inputs: object) -> list[Array]:
        handles = (_Handle * 4)()
        count = self._c.workload_record(row.program.__name__.encode(), inputs, handles)
        self._check(self._c.wf_eval_all(_Handle(ctypes.addressof(handles), count)))
        arrays = []
        for handle in handles[:count]:
            shape = self._c.wf_shape_of(handle)
            dtype = self._c.wf_dtype_name(self._c.wf_dtype_of(handle)).decode()
            array = np.empty(shape.dims[: shape.rank], dtype)
            address, size = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
            self._check(self._c.wf_read(handle, address, size))
            self._c.wf_release(handle)
            arrays.append(array)
        return arrays
