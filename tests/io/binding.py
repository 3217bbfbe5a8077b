"""The C file API through ctypes, so that NumPy and the safetensors package can judge it."""

import ctypes as c
import os
from collections.abc import Callable
from pathlib import Path

import ml_dtypes
import numpy as np

NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
DTYPES = [np.dtype(getattr(ml_dtypes, name, name)) for name in NAMES.split()]


class Array(c.Structure):
    _fields_ = (("kind", c.c_uint32), ("slot", c.c_uint32), ("bits", c.c_uint64))


class Shape(c.Structure):
    _fields_ = (("rank", c.c_int), ("dims", c.c_int64 * 16))


class Named(c.Structure):
    _fields_ = (("name", c.c_char_p), ("array", Array))


class Metadata(c.Structure):
    _fields_ = (("key", c.c_char_p), ("value", c.c_char_p))


class WeftError(Exception):
    pass


lib = c.CDLL(str(next(Path(os.environ["WEFT_BUILD_DIR"]).glob("libweft.[sd]*"))))
for function in "load load_rows from_host archive_load".split():
    getattr(lib, f"wf_{function}").restype = Array
for function in "last_error archive_name archive_metadata archive_metadata_key".split():
    getattr(lib, f"wf_{function}").restype = c.c_char_p
lib.wf_shape_of.restype = Shape


def check(status: int) -> None:
    if status:
        raise WeftError(lib.wf_last_error().decode(errors="replace"))


def upload(value: np.ndarray) -> Array:
    shape = Shape(value.ndim, (c.c_int64 * 16)(*value.shape))
    return lib.wf_from_host(value.tobytes(), DTYPES.index(value.dtype), shape)


def download(array: Array) -> np.ndarray:
    check(lib.wf_check(array))
    shape = lib.wf_shape_of(array)
    value = np.empty(shape.dims[: shape.rank], DTYPES[lib.wf_dtype_of(array)])
    check(lib.wf_read(array, c.c_void_p(value.ctypes.data), c.c_size_t(value.nbytes)))
    lib.wf_release(array)
    return value


def load(path: Path) -> np.ndarray:
    return download(lib.wf_load(bytes(path)))


def load_rows(path: Path, first: int, count: int) -> np.ndarray:
    return download(lib.wf_load_rows(bytes(path), c.c_int64(first), c.c_int64(count)))


def save(path: Path, value: np.ndarray) -> None:
    check(lib.wf_save(bytes(path), upload(value)))


class Archive:
    def __init__(self, path: Path) -> None:
        self.handle = c.c_void_p()
        check(lib.wf_archive_open(bytes(path), c.byref(self.handle)))

    def __del__(self) -> None:
        lib.wf_archive_close(self.handle)

    def __getitem__(self, name: str) -> np.ndarray:
        return download(lib.wf_archive_load(self.handle, name.encode()))

    def _strings(self, function: Callable) -> list[str]:
        strings: list[str] = []
        while (string := function(self.handle, c.c_size_t(len(strings)))) is not None:
            strings.append(string.decode())
        return strings

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: self[name] for name in self._strings(lib.wf_archive_name)}

    def metadata(self) -> dict[str, str]:
        keys = self._strings(lib.wf_archive_metadata_key)
        return {key: lib.wf_archive_metadata(self.handle, key.encode()).decode() for key in keys}


def _named(arrays: dict[str, np.ndarray]) -> tuple[c.Array, c.c_size_t]:
    items = [Named(name.encode(), upload(value)) for name, value in arrays.items()]
    return (Named * len(items))(*items), c.c_size_t(len(items))


def save_npz(path: Path, arrays: dict[str, np.ndarray], compress: bool) -> None:
    check(lib.wf_save_npz(bytes(path), *_named(arrays), compress))


def save_safetensors(path: Path, arrays: dict[str, np.ndarray], metadata: dict[str, str]) -> None:
    items = [Metadata(key.encode(), value.encode()) for key, value in metadata.items()]
    pairs = (Metadata * len(items))(*items)
    check(lib.wf_save_safetensors(bytes(path), *_named(arrays), pairs, c.c_size_t(len(items))))
