"""Loading and saving, in the manner of NumPy's functions."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from weft import _weft
from weft._weft import Array, Device

__all__ = ["load", "load_rows", "save_safetensors", "savez", "savez_compressed"]

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def load(path: Path, /, *, device: Device | str | None = None) -> Any:
    """The array in a .npy file, or a dict of those in an .npz or safetensors file."""
    with open(path, "rb") as file:
        start = file.read(9)
    is_archive = start.startswith(b"PK") or start[8:] == b"{"
    if is_archive and not start.startswith(b"\x93NUMPY"):
        return _weft._load_archive(path, device)
    return _weft._load_npy(path, None, None, device)


def load_rows(
    path: Path, first: int, count: int, /, *, device: Device | str | None = None
) -> Array:
    """`count` positions of the first axis of a .npy file, from `first` on."""
    return _weft._load_npy(path, first, count, device)


def _save_npz(path: Path, unnamed: tuple[Any, ...], named: dict[str, Any], format: str) -> None:
    numbered = ((f"arr_{number}", x) for number, x in enumerate(unnamed))
    _weft._save_archive(path, (*numbered, *named.items()), (), format)


def savez(path: Path, /, *unnamed: Any, **named: Any) -> None:
    """Write an .npz file to exactly this path. Unnamed arrays become arr_0, arr_1, ..."""
    _save_npz(path, unnamed, named, "npz")


def savez_compressed(path: Path, /, *unnamed: Any, **named: Any) -> None:
    """As savez, deflated."""
    _save_npz(path, unnamed, named, "compressed npz")


def save_safetensors(
    path: Path, arrays: Mapping[str, Any], /, metadata: Mapping[str, str] | None = None
) -> None:
    """Write a safetensors file."""
    _weft._save_archive(path, tuple(arrays.items()), tuple((metadata or {}).items()), "safetensors")
