"""Archives that hold more than Weft's dtypes. tests/io has the formats themselves."""

import json
from pathlib import Path

import numpy as np
import pytest

import weft


def write_safetensors(path: Path, header: dict[str, object], data: bytes) -> None:
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (["a"], "string"),
        ([None], "object"),
        (np.zeros(1, "M8[D]"), "datetime"),
        ([1j], "complex"),
        (np.zeros(1, "i1,f4"), "structured"),
    ],
)
def test_a_refused_member_leaves_the_others(other: object, cause: str, tmp_path: Path) -> None:
    np.savez(tmp_path / "a.npz", other=other, x=[1, 2])
    archive = weft.load(tmp_path / "a.npz")
    assert list(archive) == ["other", "x"] and "other" in archive
    assert archive["x"].tolist() == [1, 2]
    for wants_it in (lambda: archive["other"], lambda: archive.get("other"), lambda: dict(archive)):
        with pytest.raises(TypeError, match=cause):
            wants_it()


def test_float8_and_zeros_in_safetensors(tmp_path: Path) -> None:
    path, metadata = tmp_path / "a.safetensors", {"note": "\0a\0\0b\xc0\x80"}
    header = {
        "small": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [0, 1]},
        "x": {"dtype": "U8", "shape": [1], "data_offsets": [1, 2]},
        "__metadata__": metadata,
    }
    write_safetensors(path, header, b"\1\2")
    archive = weft.load(path)
    assert archive["x"].tolist() == [2] and weft.load_metadata(path) == metadata
    with pytest.raises(TypeError, match="F8_E4M3"):
        archive["small"]
    weft.save_safetensors(path, {}, metadata)
    assert json.loads(path.read_bytes()[8:]) == {"__metadata__": metadata}
