"""Archives, shards and open files, in Python. tests/io has the formats themselves."""

import io
import json
import pickle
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


def test_members_are_read_when_they_are_looked_up(tmp_path: Path) -> None:
    np.savez(tmp_path / "a.npz", x=np.arange(1000), y=np.ones(5000))
    before = weft.stats()["bytes_uploaded"]
    with weft.load(tmp_path / "a.npz") as archive:
        assert archive.files == ["x", "y"] and weft.stats()["bytes_uploaded"] == before
        for _ in range(5):
            x = archive["x"]
            x += 1
        assert weft.stats()["bytes_uploaded"] - before == 2 * 8000
        assert pickle.loads(pickle.dumps(archive))["x"][7] == 7
        with pytest.raises(KeyError):
            archive["z"]
    assert x[7] == 8
    with pytest.raises(ValueError, match="closed"):
        archive["y"]


def test_open_files() -> None:
    file, halves = io.BytesIO(), weft.asarray([1.5, -2], dtype=weft.bfloat16)
    weft.save(file, weft.arange(3))
    weft.save(file, halves)
    weft.savez(file, x=[1, 2])
    file.seek(0)
    assert np.load(file).tolist() == [0, 1, 2]
    file.seek(0)
    assert weft.load(file).tolist() == [0, 1, 2]
    again = weft.load(file)
    assert again.dtype == weft.bfloat16 and again.tolist() == [1.5, -2]
    assert weft.load(file)["x"].tolist() == [1, 2]
    with pytest.raises(EOFError):
        weft.load(file)


def write_index(folder: Path, weight_map: object) -> Path:
    weft.save_safetensors(folder / "1.safetensors", {"a": [1], "c": [3]}, {"format": "pt"})
    weft.save_safetensors(folder / "2.safetensors", {"b": [2]}, {"format": "pt"})
    index = folder / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {"total_size": 24}, "weight_map": weight_map}))
    return index


def test_shards_are_one_archive(tmp_path: Path) -> None:
    places = {"a": "1.safetensors", "b": "2.safetensors", "c": "1.safetensors"}
    with weft.load(write_index(tmp_path, places)) as model:
        assert {name: int(x[0]) for name, x in model.items()} == {"a": 1, "b": 2, "c": 3}
        assert model.metadata == {"format": "pt"}


@pytest.mark.parametrize(
    ("weight_map", "error", "cause"),
    [
        ({"a": "1.safetensors", "b": "3.safetensors"}, FileNotFoundError, "shard '3.safetensors'"),
        ({"b": "1.safetensors"}, ValueError, "tensor 'b': it is not in its shard"),
        ({"a": "../1.safetensors"}, ValueError, "beside the index"),
        ({"a": 1}, ValueError, "beside the index"),
        ({"a": "model.safetensors.index.json"}, ValueError, "not a safetensors file"),
        (None, ValueError, "no weight_map"),
    ],
)
def test_a_bad_index_is_named(
    weight_map: object, error: type[Exception], cause: str, tmp_path: Path
) -> None:
    with pytest.raises(error, match=cause):
        weft.load(write_index(tmp_path, weight_map))
