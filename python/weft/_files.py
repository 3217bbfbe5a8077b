"""Loading and saving, in the manner of NumPy's functions."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from weft import _weft
from weft._weft import Array, Device

__all__ = ["load", "load_rows", "save_safetensors", "savez", "savez_compressed"]

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_ZERO = b"\xc0\x80"  # U+0000 in the C library's metadata


class PartlyRead(Mapping[str, Array]):
    """An archive with arrays of dtypes that Weft lacks. Asking for one of those raises."""

    def __init__(self, members: dict[str, Any]) -> None:
        self._members = members

    def __getitem__(self, name: str) -> Array:
        member = self._members[name]
        if not isinstance(member, Array):
            raise TypeError(member)
        return member

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


def decode_metadata(value: bytes) -> str:
    return value.replace(_ZERO, b"\0").decode()


def _encode_metadata(value: str) -> bytes:
    return str.encode(value).replace(b"\0", _ZERO)


def load(path: Path, /, *, device: Device | str | None = None) -> Any:
    """The array in a .npy file, or a dict of those in an .npz or safetensors file."""
    with open(path, "rb") as file:
        start = file.read(9)
    is_archive = start.startswith(b"PK") or start[8:] == b"{"
    if is_archive and not start.startswith(b"\x93NUMPY"):
        members = _weft._load_archive(path, device)
        is_whole = all(isinstance(member, Array) for member in members.values())
        return members if is_whole else PartlyRead(members)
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
    pairs = tuple((key, _encode_metadata(value)) for key, value in (metadata or {}).items())
    _weft._save_archive(path, tuple(arrays.items()), pairs, "safetensors")
