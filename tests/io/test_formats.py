"""What NumPy and the safetensors package write, Weft reads, and the reverse."""

import io
import json
import os
import struct
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import binding
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from binding import DTYPES, Archive, WeftError
from numpy.typing import DTypeLike

SHAPES = [(), (0,), (2, 0, 3), (7,), (3, 5), (1,) * 15 + (3,)]
AWKWARD_NAMES = ["", "a/b.npy", 'quote" \\ \n', "größe ☃", "x" * 300]


def sample(dtype: DTypeLike, shape: tuple[int, ...]) -> np.ndarray:
    """Random bits, so that NaN payloads and subnormal numbers are among the values."""
    dtype = np.dtype(dtype)
    size = int(np.prod(shape)) * dtype.itemsize
    raw = np.random.default_rng(size).integers(0, 2 if dtype.kind == "b" else 256, size, np.uint8)
    return raw.view(dtype).reshape(shape)


def assert_same(actual: np.ndarray, expected: np.ndarray) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def assert_all_same(actual: dict, expected: dict) -> None:
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        # NumPy reads bfloat16 as two opaque bytes.
        is_opaque = actual[name].dtype == np.dtype("V2")
        assert_same(actual[name].view(value.dtype) if is_opaque else actual[name], value)


def every_array() -> dict[str, np.ndarray]:
    arrays = {f"{dtype}{shape}": sample(dtype, shape) for dtype in DTYPES for shape in SHAPES}
    return arrays | {name: sample("f4", (len(name),)) for name in AWKWARD_NAMES}


def npy_bytes(value: np.ndarray, version: tuple | None = None) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, value, version)
    return file.getvalue()


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "données 1.npz"


# ---- .npy ----


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_npy_both_ways(path: Path, dtype: DTypeLike) -> None:
    for shape in SHAPES:
        value = sample(dtype, shape)
        for version in (1, 0), (2, 0), (3, 0):
            path.write_bytes(npy_bytes(value, version))
            assert_same(binding.load(path), value)
        binding.save(path, value)
        assert path.read_bytes() == npy_bytes(value)


@pytest.mark.parametrize("code", ["i2", "u4", "i8", "f2", "f4", "f8"])
def test_big_endian(path: Path, code: str) -> None:
    value = sample(code, (3, 5))
    path.write_bytes(npy_bytes(value.byteswap().view(">" + code)))
    assert_same(binding.load(path), value)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("order", "CF")
def test_rows_in_either_order(path: Path, dtype: DTypeLike, order: str) -> None:
    value = np.arange(7 * 3 * 5).reshape(7, 3, 5).astype(dtype, order=order)
    path.write_bytes(npy_bytes(value))
    assert_same(binding.load(path), value)
    for first, count in (0, 7), (0, 0), (7, 0), (2, 3), (4, 3):
        assert_same(binding.load_rows(path, first, count), value[first : first + count])
    for first, count in (-1, 2), (5, 3), (8, 0), (1, 2**63 - 1):
        with pytest.raises(WeftError, match=r"are not in shape \(7, 3, 5\)"):
            binding.load_rows(path, first, count)


def test_several_pieces(path: Path) -> None:
    value = sample("u2", (2**24 + 3,))
    path.write_bytes(npy_bytes(value.astype(">u2")))
    assert_same(binding.load(path), value)
    binding.save(path, value)
    assert_same(np.load(path), value)
    binding.save_npz(path, {"x": value}, compress=False)
    assert_same(np.load(path)["x"], value)
    assert_same(Archive(path)["x"], value)


def test_any_nonzero_byte_is_true(path: Path) -> None:
    path.write_bytes(npy_bytes(np.array([0, 1, 2, 255], np.uint8).view(bool)))
    assert binding.load(path).tobytes() == bytes([0, 1, 1, 1])


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (np.array([{}, 1], object), "object"),
        (np.array(["a", "bc"]), "string"),
        (np.array([b"a"]), "string"),
        (np.zeros(2, [("x", "f4"), ("y", "i2")]), "structured"),
        (np.zeros(2, np.complex64), "complex"),
        (np.zeros(2, "M8[s]"), "datetime"),
        (np.zeros((1,) * 17), "more than 16 axes"),
    ],
)
def test_other_arrays_are_refused_by_name(path: Path, value: np.ndarray, name: str) -> None:
    path.write_bytes(npy_bytes(value))
    with pytest.raises(WeftError, match=name):
        binding.load(path)
    np.savez(path, odd=value, plain=np.arange(3))
    with pytest.raises(WeftError, match=f"'odd'.*{name}"):
        Archive(path)["odd"]
    assert Archive(path)["plain"].tolist() == [0, 1, 2]


# ---- .npz ----


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("arrays", [every_array(), {}], ids=["full", "empty"])
def test_npz_both_ways(path: Path, arrays: dict, compress: bool) -> None:
    (np.savez_compressed if compress else np.savez)(path, **arrays)
    assert list(Archive(path).arrays()) == list(arrays)
    assert_all_same(Archive(path).arrays(), arrays)
    binding.save_npz(path, arrays, compress)
    assert_all_same(dict(np.load(path)), arrays)
    methods = {entry.compress_type for entry in zipfile.ZipFile(path).infolist()}
    assert methods <= {zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED}


def test_npz_with_a_flipped_bit_is_refused(path: Path) -> None:
    value = sample("f4", (5000,))
    np.savez(path, x=value)
    data = bytearray(path.read_bytes())
    data[data.index(value.tobytes()) + 10_000] ^= 1
    path.write_bytes(data)
    with pytest.raises(WeftError, match="CRC"):
        Archive(path)["x"]


def test_npz_entry_cannot_claim_more_than_the_file_holds(path: Path) -> None:
    header = npy_bytes(np.zeros(1, "u1")).replace(b"(1,), }         ", b"(4000000000,), }")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", header)
        archive.getinfo("x.npy").file_size = 2**32
    with pytest.raises(WeftError, match="claims more data"):
        Archive(path)["x"]


# ---- safetensors ----


def write_safetensors(path: Path, header: object, data: bytes) -> None:
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def tensor(dtype: str, shape: list, begin: int, end: int) -> dict:
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


@pytest.mark.parametrize("arrays", [every_array(), {}], ids=["full", "empty"])
def test_safetensors_both_ways(path: Path, arrays: dict) -> None:
    metadata = {"format": "np"} | {name: name[::-1] for name in AWKWARD_NAMES}
    safetensors.numpy.save_file(arrays, path, metadata)
    assert_all_same(Archive(path).arrays(), arrays)
    assert Archive(path).metadata() == metadata
    binding.save_safetensors(path, arrays, metadata)
    assert_all_same(safetensors.numpy.load_file(path), arrays)
    assert safetensors.safe_open(path, "np").metadata() == metadata


@pytest.mark.parametrize("padding", range(8))
def test_safetensors_with_unaligned_data(path: Path, padding: int) -> None:
    header = {"b": tensor("F64", [2], 3, 19), "a": tensor("U8", [3], 0, 3)}
    arrays = {"a": sample("u1", (3,)), "b": sample("f8", (2,))}
    data = arrays["a"].tobytes() + arrays["b"].tobytes()
    write_safetensors(path, json.dumps(header).encode() + b" " * padding, data)
    assert_all_same(Archive(path).arrays(), arrays)


def test_an_unknown_dtype_spoils_only_its_tensor(path: Path) -> None:
    write_safetensors(
        path, {"a": tensor("F8_E4M3", [2], 0, 2), "b": tensor("U8", [], 2, 3)}, b"123"
    )
    with pytest.raises(WeftError, match="F8_E4M3"):
        Archive(path)["a"]
    assert Archive(path)["b"] == ord("3")


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"a": tensor("U8", [5], 0, 5)}, "truncated"),
        ({"a": tensor("U8", [3], 0, 3)}, "longer than its header says"),
        ({"a": tensor("F32", [2**40], 0, 4)}, "needs 4398046511104 bytes"),
        ({"a": tensor("F32", [2**40, 2**40], 0, 4)}, r"more than 2\^63"),
        ({"a": tensor("U8", [-4], 0, 4)}, "negative"),
        ({"a": tensor("U8", [4.0], 0, 4)}, "not an integer"),
        ({"a": tensor("U8", [4], 4, 0)}, "out of order"),
        ({"a": tensor("U8", [4], 0, 4), "b": tensor("U8", [2], 1, 3)}, "overlaps"),
        ({"a": tensor("U8", [3], 1, 4)}, "gap"),
        ({"a": {"dtype": "U8", "shape": [4]}}, "data_offsets"),
        ({"__metadata__": {"n": 1}}, "not a string"),
        (b'{"a": {}, "a": {}}', "duplicate"),
        (b"[" * 100_000, "depth"),
        (b"[" + b"{}," * 2**19 + b"0]", "the limit is 524288"),
        (b" " * (2**24 + 1), "the limit is 16777216"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_safetensors(path: Path, header: object, cause: str) -> None:
    write_safetensors(path, header, b"1234")
    with pytest.raises(WeftError, match=cause):
        Archive(path)


# ---- Whole processes ----


def python(program: str, *arguments: object) -> subprocess.Popen:
    command = [sys.executable, "-c", "from binding import *; import sys\n" + program]
    return subprocess.Popen([*command, *map(str, arguments)], cwd=Path(__file__).parent)


def test_a_kill_leaves_a_whole_file(path: Path) -> None:
    path.write_bytes(npy_bytes(np.arange(3)))
    program = "x = upload(np.ones(2**23, 'f4'))\nwhile 1: lib.wf_save(sys.argv[1].encode(), x)"
    with python(program, path) as child:
        while child.poll() is None and not any(path.parent.glob(".weft-*")):
            time.sleep(0.001)
        assert child.poll() is None
        child.kill()
    assert np.load(path).sum() in (3, 2**23)


COPY = """
def peak_bytes():  # unlike getrusage, this does not start from the parent's
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
source, target, kind = sys.argv[1].encode(), sys.argv[2].encode(), sys.argv[3]
download(upload(np.zeros(1)))
before = peak_bytes()
archive = Archive(Path(sys.argv[1]))
named = Named(b"x", lib.wf_archive_load(archive.handle, b"x"))
if kind == "safetensors":
    check(lib.wf_save_safetensors(target, c.byref(named), c.c_size_t(1), None, c.c_size_t(0)))
else:
    check(lib.wf_save_npz(target, c.byref(named), c.c_size_t(1), kind == "deflated"))
grown = peak_bytes() - before
# A software device's memory is host memory too.
beyond_array = grown - int(sys.argv[4]) if grown > int(sys.argv[4]) else grown
print(f"{kind}: {beyond_array / 2**20:.0f} MiB of host memory")
assert beyond_array < 256 * 2**20
"""


@pytest.mark.skipif("WEFT_LARGE_TESTS" not in os.environ, reason="needs 9 GiB of disk, and minutes")
@pytest.mark.parametrize("kind", ["stored", "deflated", "safetensors"])
def test_past_4_gib_in_bounded_host_memory(path: Path, kind: str) -> None:
    value = np.zeros(2**32 + 5, np.uint8)
    value[:: 2**20 + 1], value[-1] = 7, 9
    (np.savez_compressed if kind == "deflated" else np.savez)(path, x=value)
    copy = path.with_name("copy")
    assert python(COPY, path, copy, kind, value.nbytes).wait() == 0
    path.unlink()
    read = safetensors.numpy.load_file if kind == "safetensors" else np.load
    result = read(copy)["x"]
    copy.unlink()
    assert np.array_equal(result, value)
