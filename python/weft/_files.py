"""Loading and saving, in the manner of NumPy's functions."""

import bz2
import gzip
import lzma
import operator
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, Self, TypeAlias

import numpy

from weft import _weft
from weft._weft import Array, Device

__all__ = [
    "fromfile",
    "genfromtxt",
    "load",
    "load_metadata",
    "load_rows",
    "loadtxt",
    "save",
    "save_safetensors",
    "savetxt",
    "savez",
    "savez_compressed",
]

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
File: TypeAlias = Path | IO[bytes]

_PATH_TYPES = (str, bytes, os.PathLike)
_NPY_SIGNATURE = b"\x93NUMPY"
_ZERO = b"\xc0\x80"  # U+0000 in the C library's metadata
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def _scratch_path(source: object = None) -> Iterator[str]:
    """The C library works on paths, so other files pass through one. Errors name `source`."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "file")
        try:
            yield path
        except ValueError as error:
            name = source if isinstance(source, _PATH_TYPES) else getattr(source, "name", "<file>")
            error.args = (str(error).replace(path, str(name)),)
            raise


# ---- Loading ----


class Archive(Mapping[str, Array]):
    """The arrays of an open .npz or safetensors file, each read when it is looked up."""

    def __init__(self, path: Path, device: Device | str | None) -> None:
        self._handle, self.files, pairs = _weft._open_archive(path)
        self.metadata = {key: value.replace(_ZERO, b"\0").decode() for key, value in pairs}
        self._names = frozenset(self.files)
        self._device = device
        self._lock = threading.Lock()
        # One pass over a file larger than the device keeps nothing, and a loop does not reread.
        self._kept: dict[str, Array | None] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(f"{name} is not a file in the archive")
        with self._lock:
            if self._handle is None:
                raise ValueError("the archive is closed")
            member = self._kept.get(name)
            if member is None:
                member = _weft._load_member(self._handle, name, self._device)
                self._kept[name] = member if name in self._kept else None
        return _weft.asarray(member, copy=True)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return f"Archive({self.files})"

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def close(self) -> None:
        """Close the file. The arrays that were looked up stay valid."""
        with self._lock:
            self._handle = None
            self._kept.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _load_open_file(file: IO[bytes], device: Device | str | None) -> Any:
    start = file.read(len(_NPY_SIGNATURE))
    if not start:
        raise EOFError("No data left in file")
    file.seek(-len(start), os.SEEK_CUR)
    if start == _NPY_SIGNATURE:
        # More arrays may follow, so the reading must stop where NumPy's does.
        x = numpy.lib.format.read_array(file)
        if x.dtype != "V2":
            return _weft.asarray(x, device=device)
        widened = (x.view("<u2").astype("<u4") << 16).view("<f4")
        return _weft.asarray(numpy.asarray(widened), dtype="bfloat16", device=device)
    with _scratch_path(file) as path:
        with open(path, "wb") as copy:
            shutil.copyfileobj(file, copy)
        return load(path, device=device)


def load(
    file: File,
    mmap_mode: str | None = None,
    allow_pickle: bool = False,
    *,
    device: Device | str | None = None,
) -> Any:
    """The array in a .npy or CSV file, or an Archive of those in an .npz or safetensors file.

    The index of a sharded model gives one Archive. Nothing is ever unpickled or mapped."""
    if mmap_mode not in (None, "r", "c"):
        raise ValueError("an array on a device cannot write through to its file")
    if not isinstance(file, _PATH_TYPES):
        return _load_open_file(file, device)
    with open(file, "rb") as opened:
        start = opened.read(9)
    if start.startswith((b"PK\3\4", b"PK\5\6", b"{")) or start[4:] == b"\0\0\0\0{":
        return Archive(file, device or _weft.current_device())
    return _weft._load_array(file, None, None, device)


def load_rows(
    path: Path, first: int, count: int, /, *, device: Device | str | None = None
) -> Array:
    """`count` positions of the first axis of a .npy file, from `first` on."""
    return _weft._load_array(path, first, count, device)


def load_metadata(path: Path, /) -> dict[str, str]:
    """The free text in a safetensors file, by key."""
    with Archive(path, None) as archive:
        return archive.metadata


# ---- Saving ----


@contextmanager
def _path_to_write(file: File) -> Iterator[Path]:
    if isinstance(file, _PATH_TYPES):
        yield file
        return
    with _scratch_path(file) as path:
        yield path
        with open(path, "rb") as written:
            shutil.copyfileobj(written, file)


def save(file: File, arr: Any, allow_pickle: bool = True) -> None:
    """Write a .npy file to an open file, or to exactly this path, replacing it atomically."""
    with _path_to_write(file) as path:
        _weft._save_array(path, arr)


def _save_npz(file: File, unnamed: tuple[Any, ...], named: dict[str, Any], format: str) -> None:
    numbered = ((f"arr_{number}", x) for number, x in enumerate(unnamed))
    with _path_to_write(file) as path:
        _weft._save_archive(path, (*numbered, *named.items()), (), format)


def savez(file: File, /, *unnamed: Any, **named: Any) -> None:
    """Write an .npz file, as save does. Unnamed arrays become arr_0, arr_1, ..."""
    _save_npz(file, unnamed, named, "npz")


def savez_compressed(file: File, /, *unnamed: Any, **named: Any) -> None:
    """As savez, deflated."""
    _save_npz(file, unnamed, named, "compressed npz")


def save_safetensors(
    file: File, arrays: Mapping[str, Any], /, metadata: Mapping[str, str] | None = None
) -> None:
    """Write a safetensors file, as save does."""
    texts = (metadata or {}).items()
    pairs = tuple((key, str.encode(value).replace(b"\0", _ZERO)) for key, value in texts)
    with _path_to_write(file) as path:
        _weft._save_archive(path, tuple(arrays.items()), pairs, "safetensors")


# ---- Text ----


@contextmanager
def _path_of_text(source: Path | Iterable[str | bytes], encoding: str | None) -> Iterator[Path]:
    if isinstance(source, _PATH_TYPES):
        opener = _OPENERS.get(os.path.splitext(os.fsdecode(source))[1], open)
        if opener is open and encoding is None:
            os.stat(source)  # for Python's own exception
            yield source
        else:
            with (
                opener(source, "rt", encoding=encoding) as lines,
                _path_of_text(lines, None) as path,
            ):
                yield path
        return
    with _scratch_path(source) as path:
        with open(path, "w", encoding="utf-8") as copy:
            for line in source:
                text = line if isinstance(line, str) else line.decode(encoding or "latin-1")
                copy.write(text.rstrip("\r\n") + "\n")
        yield path


def loadtxt(
    fname: Path | Iterable[str | bytes],
    dtype: Any = None,
    comments: str | None = "#",
    delimiter: str | None = None,
    *,
    skiprows: int = 0,
    usecols: int | Iterable[int] | None = None,
    unpack: bool = False,
    ndmin: int = 0,
    encoding: str | None = None,
    max_rows: int | None = None,
    quotechar: str | None = '"',
    decimal: str | None = None,
    device: Device | str | None = None,
) -> Array:
    """The numbers in a table of text. Unlike NumPy's, it skips a header and finds the delimiter."""
    if decimal is None:
        decimal = "" if delimiter is None else "."
    if any(len(mark.encode()) > 1 for mark in (delimiter or "", decimal)):
        raise TypeError("the delimiter and the decimal mark are each one ASCII character")
    if ndmin not in (0, 1, 2) or quotechar not in ('"', None) or max_rows == 0:
        raise ValueError("ndmin must be 0, 1 or 2, quotechar a double quote, and max_rows not 0")
    if usecols is None or isinstance(usecols, Iterable):
        columns = () if usecols is None else tuple(map(operator.index, usecols))
    else:
        columns = (usecols,)
    dtype = None if dtype is float else dtype
    layout = (delimiter or "", decimal, comments or "", skiprows, max_rows or 0, columns)
    with _path_of_text(fname, encoding) as path:
        table = _weft._load_csv(path, dtype, *layout, device)
    if ndmin < 2:
        sizes = tuple(size for size in table.shape if size != 1)
        table = _weft.reshape(table, sizes or (1,) * ndmin)
    return _weft.permute_dims(table, (1, 0)) if unpack and table.ndim == 2 else table


def savetxt(fname: Any, X: Any, *arguments: Any, **options: Any) -> None:
    """NumPy's savetxt, of the array's elements."""
    numpy.savetxt(fname, numpy.asarray(X), *arguments, **options)


def genfromtxt(*arguments: Any, device: Device | str | None = None, **options: Any) -> Array:
    """What NumPy's genfromtxt reads, which may have missing values."""
    return _weft.asarray(numpy.genfromtxt(*arguments, **options), device=device)


def fromfile(*arguments: Any, device: Device | str | None = None, **options: Any) -> Array:
    """What NumPy's fromfile reads: elements with no header."""
    return _weft.asarray(numpy.fromfile(*arguments, **options), device=device)
