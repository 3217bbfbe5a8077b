"""Arrays to and from the host, and as Python objects."""

import array
import copy
import gc
import pickle
import weakref
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import weft
from checks import assert_same

DTYPES = [*"? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split(), ml_dtypes.bfloat16]
CUBE = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_round_trips(dtype: Any) -> None:
    for values in (np.arange(5).astype(dtype), np.ones((), dtype), np.ones((0, 2), dtype)):
        x = weft.asarray(values)
        assert x.dtype == values.dtype and x.nbytes == values.nbytes
        assert_same(x, values)
        assert_same(pickle.loads(pickle.dumps(x)), values)
        assert x.tolist() == values.tolist()


@pytest.mark.parametrize(
    "source",
    [
        CUBE.T,
        CUBE[::-1, 1:, ::2],
        np.broadcast_to(CUBE[0, 0], (3, 4)),
        np.frombuffer(b"\0" + CUBE.tobytes(), np.int32, offset=1),
        np.zeros(3, [("a", "i1"), ("b", "f4")])["b"],
        array.array("h", [1, 2]),
        range(3),
        [[1, 2], [3, 4.5]],
        [True, False],
        [],
        [2**63],
        [np.float32(1), np.float32(2)],
        True,
        2**63,
        np.uint8(3),
        np.bool_(True),
    ],
    ids=lambda source: type(source).__name__,
)
def test_asarray_reads_what_numpy_reads(source: Any) -> None:
    assert_same(weft.asarray(source), np.asarray(source))


def test_asarray_converts() -> None:
    assert_same(weft.asarray(CUBE.astype(">i4")), CUBE)
    assert_same(weft.asarray([weft.asarray([1, 2]), [3, 4]], weft.int8), np.int8([[1, 2], [3, 4]]))
    assert_same(weft.asarray(np.array([np.nan, 1e30, -1.5]), weft.int8), np.int8([0, 127, -1]))
    assert weft.asarray([1.5], weft.bfloat16).tolist() == [1.5]
    for unknown in (1j, ["text"], None, np.zeros(2, "M8[s]"), b"bytes"):
        with pytest.raises(TypeError, match="no dtype"):
            weft.asarray(unknown)


def test_later_changes_on_the_host_do_not_show() -> None:
    source = np.ones(4, np.float32)
    results = [weft.asarray(source) + 1, weft.ones(4, weft.float32) + source]
    source[:] = 7
    np.asarray(results[0])[:] = 7
    assert [x.tolist() for x in results] == [[2] * 4] * 2
    if not weft.current_device().shares_host_memory:
        with pytest.raises(ValueError):
            np.asarray(results[0], copy=False)


def test_python_protocols() -> None:
    x = weft.asarray([[1.5, 2], [3, 4]], weft.float32)
    assert repr(x) == repr(np.asarray(x)) and str(x) == str(np.asarray(x))
    assert (int(x[0, 0]), float(x[0, 0]), complex(x[0, 0]), round(x[0, 0])) == (1, 1.5, 1.5, 2)
    assert f"{x.sum():.2f}" == "10.50" and "ab"[weft.asarray(1)] == "b"
    assert weft.asarray(2**64 - 1).item() == 2**64 - 1 and weft.asarray([True]).item() is True
    assert 3 in x and 5 not in x and len(x) == 2 and (x == None) is False  # noqa: E711
    assert x[0].base is x and x.base is None
    duplicate = copy.deepcopy(x)
    duplicate += 1
    assert x[0, 0] == 1.5 and np.allclose(x, np.cbrt(x) ** 3) and np.add.reduce(x, None) == 10.5
    assert x.__array_namespace__() is weft and pickle.loads(pickle.dumps(weft.exp)) is weft.exp


def test_memory_goes_with_the_last_reference() -> None:
    with weft.Device():
        x = weft.asarray(np.ones(1 << 16, np.float32))
        view, alive = x[1:].reshape(3, -1).T, weakref.ref(x)
        for failing in (lambda y: y + [1, 2], lambda y: weft.concat([y, None]), lambda y: y[9**9]):
            with pytest.raises((ValueError, TypeError, IndexError)):
                failing(view)
        del x
        gc.collect()
        assert alive() is not None and weft.stats()["bytes_in_use"] >= 1 << 18
        del view
        assert alive() is None and weft.stats()["bytes_in_use"] == 0


def test_files(tmp_path: Path) -> None:
    x, path = weft.asarray(CUBE), tmp_path / "file"
    weft.save(path, x.T)
    assert_same(weft.load(str(path)), CUBE.T)
    assert_same(weft.load_rows(path, 1, 2), np.load(path)[1:3])
    for save in (weft.savez, weft.savez_compressed):
        save(path, x[0], path=x)
        with np.load(path) as saved:
            assert_same([x[0], x], [saved["arr_0"], saved["path"]])
        assert list(weft.load(path)) == ["arr_0", "path"]
    weft.save_safetensors(path, {"ü": x}, metadata={"note": "text"})
    assert_same(weft.load(path)["ü"], CUBE)
    assert weft.load_metadata(path) == {"note": "text"}
    with pytest.raises(FileNotFoundError):
        weft.save(tmp_path / "missing" / "file", x)
    path.write_bytes(b"not an array")
    with pytest.raises(ValueError):
        weft.load(path)
