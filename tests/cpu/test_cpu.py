"""The CPU back end, whatever device the other tests run on."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import scipy

import weft

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def on_cpu() -> Iterator[None]:
    with weft.Device("cpu"):
        yield


def run(program: str, **variables: str) -> str:
    environment = os.environ | {"WEFT_DEVICE": "cpu"} | variables
    command = [sys.executable, "-c", f"import os, numpy as np, weft\nif True:{program}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    return (done.stdout + done.stderr).strip()


def uniform(*shape: int) -> np.ndarray:
    return RANDOM.random(shape, np.float32)


def softmax(xp, x):
    e = xp.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def scatter(xp, x):
    return xp.bincount(xp.astype(x.reshape(-1) * 50, xp.int32), weights=x.reshape(-1))


PROGRAMS = {
    "sum": lambda xp, x: x.sum(),
    "columns": lambda xp, x: x.sum(0),
    "positions": lambda xp, x: x.argmax(0) + x.reshape(-1).argmin(),
    "softmax": softmax,
    "transpose": lambda xp, x: x[:, :601] + x[:, 100:].T,
    "scan": lambda xp, x: x.reshape(-1).cumsum(),
    "scan down": lambda xp, x: x.reshape(-1, 701).cumsum(0),
    "sort": lambda xp, x: xp.argsort(x.reshape(-1), stable=True),
    "sort rows": lambda xp, x: xp.sort(x),
    "nonzero": lambda xp, x: xp.nonzero(x.reshape(-1) > 0.5)[0],
    "product": lambda xp, x: x @ x.T,
    "long product": lambda xp, x: (
        x.reshape(-1)[:400_000].reshape(10, -1) @ x.reshape(-1)[:280_000].reshape(-1, 7)
    ),
    "scatter": scatter,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_bits_do_not_depend_on_the_threads(name: str) -> None:
    x, program = uniform(601, 701), PROGRAMS[name]
    together = np.asarray(program(weft, weft.asarray(x)))
    with weft.Device("cpu,processors=1"):
        alone = np.asarray(program(weft, weft.asarray(x)))
    assert together.tobytes() == alone.tobytes()
    rounding = 1e-6 if together.dtype.kind == "f" else 0
    np.testing.assert_allclose(together, program(np, x.astype(np.float64)), rtol=rounding)


@pytest.mark.parametrize("count", [3000, 200_000])
def test_keys_that_differ_in_their_last_bits_are_sorted_stably(count: int) -> None:
    few, low = RANDOM.integers(0, 2**62, 5), RANDOM.integers(0, 1000, count)
    for keys in (
        RANDOM.choice(few, count) + low,
        RANDOM.integers(0, 2**62, count // 2).repeat(2) + low,
    ):
        assert np.array_equal(weft.argsort(weft.asarray(keys)), np.argsort(keys, stable=True))


def test_a_huge_angle_among_small_ones_is_reduced_in_place_too() -> None:
    angles = uniform(5000)
    angles[[7, 4999]] = 1e30, -3e7
    x = weft.asarray(angles)
    x[:] = weft.sin(x)
    np.testing.assert_allclose(x, np.sin(angles.astype(np.float64)), rtol=3e-7)


def test_memory_is_shared_only_where_that_is_asked_for() -> None:
    host = np.arange(12, dtype=np.float32).reshape(3, 4)
    shared, copied = weft.asarray(host[:, ::-2], copy=False), weft.asarray(host)
    host[0, 3] = -1
    assert shared.tolist() == [[-1, 1], [7, 5], [11, 9]] and copied[0, 3] == 3
    assert np.shares_memory(np.from_dlpack(shared, copy=False), host)

    result = weft.arange(1 << 20, dtype=weft.float32) * 2
    view = np.asarray(result, copy=False)
    assert view[-1] == 2 * ((1 << 20) - 1) and not view.flags.writeable
    assert np.shares_memory(view, np.from_dlpack(result, copy=False))
    assert not np.shares_memory(view, np.asarray(result))
    with pytest.raises(ValueError):
        result[0] = 1
    del result
    weft.eval(weft.zeros(1 << 20))
    assert view[1] == 2


def test_only_large_work_starts_threads() -> None:
    program = """
        before = len(os.listdir("/proc/self/task"))
        for count in (1000, 1 << 24):
            weft.arange(count).sum().item()
            print(len(os.listdir("/proc/self/task")) > before)
    """
    assert run(program).split() == ["False", "True"]


def test_the_threads_keep_to_the_affinity() -> None:
    program = """
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print(weft.current_device().limits["processors"])
    """
    assert run(program) == "1"


def test_large_products_go_to_a_blas_whose_threads_stay_the_hosts(tmp_path: Path) -> None:
    (library,) = Path(scipy.__file__).parents[1].glob("scipy.libs/libscipy_openblas-*.so")
    program = f"""
        import ctypes
        blas = ctypes.CDLL("{library}")
        blas.scipy_openblas_set_num_threads(2)
        for dtype in (np.float32, np.float64):
            a, b = np.random.default_rng(0).integers(-9, 9, (2, 2, 601, 530)).astype(dtype)
            assert np.array_equal(weft.asarray(a)[:, 1:] @ weft.asarray(b).mT, a[:, 1:] @ b.mT)
        print(blas.scipy_openblas_get_num_threads())
    """
    trace = tmp_path / "trace.json"
    assert run(program, WEFT_BLAS=str(library), WEFT_TRACE=str(trace)) == "2"
    assert trace.read_text().count('"blas"') == 2


def test_the_compiler_needs_no_shell_and_leaves_nothing(tmp_path: Path) -> None:
    odd = tmp_path / "a b;$(touch x)'"
    odd.mkdir()
    (tmp_path / "c c").symlink_to(shutil.which("cc"))
    settings = {"TMPDIR": str(odd), "WEFT_CC": str(tmp_path / "c c"), "WEFT_CACHE_DIR": ""}
    assert run("\n print(weft.arange(5).sum().item())", **settings) == "10"
    assert not list(odd.iterdir())


def test_a_software_driver_comes_last() -> None:
    if weft.Device("webgpu").name.startswith(("llvmpipe", "SwiftShader")):
        program = "\n print(weft.current_device().id)"
        assert run(program, WEFT_DEVICE="", CUDA_VISIBLE_DEVICES="") == "cpu:0"
        assert run(program, WEFT_DEVICE="", CUDA_VISIBLE_DEVICES="", PATH="") == "webgpu:0"


def test_a_missing_or_broken_compiler_is_named() -> None:
    program = "\n weft.zeros(1)"
    assert "pip install 'weft-gpu[cpu]'" in run(program, PATH="", WEFT_CC="")
    assert "there is no 'nonesuch'" in run(program, WEFT_CC="nonesuch")
    assert "false failed" in run(program, WEFT_CC="false")
