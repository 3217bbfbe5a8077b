"""Devices, threads, laziness and long loops."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import weft
from checks import assert_same


def test_an_expression_is_one_kernel_and_waits_for_eval() -> None:
    with weft.Device():
        x = weft.asarray(np.ones((64, 64), np.float32))
        y = weft.exp(x[1:] - x[:-1]) * 2 + 1
        assert "kernel" in weft.explain(y) and weft.stats()["launches"] == 0
        weft.eval([y])
        assert weft.stats()["launches"] == 1
        weft.reset_stats()
        assert_same(y, np.full((63, 64), 3, np.float32))
        assert weft.stats()["launches"] == 0


def test_choosing_a_device() -> None:
    default, other = weft.current_device(), weft.Device("heap_cap=1M")
    assert other != default and weft.get_device(default.id) == default
    assert default.id in weft.adapters() and weft.backend_problem(default.id.split(":")[0]) is None
    x = weft.ones(3, device=other)
    with other:
        with default:
            assert weft.zeros(1).device == default
        weft.zeros(1, device=default)
        assert weft.zeros(1).device == other
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(weft.current_device).result() == default
    assert weft.zeros_like(x).device == (x + [1, 2, 3]).device == x[[0]].device == other
    with pytest.raises(weft.DeviceError):
        x + weft.ones(3)
    assert (x.to_device(default) + weft.ones(3)).tolist() == [2, 2, 2]
    with pytest.raises(MemoryError):
        weft.asarray(np.zeros(1 << 20), device=other)
    with pytest.raises(ValueError):
        weft.Device("no_such_option=1")


def test_without_a_driver_the_error_says_what_to_install() -> None:
    hidden = {"VK_DRIVER_FILES": os.devnull, "CUDA_VISIBLE_DEVICES": "", "WEFT_DEVICE": ""}
    hidden |= {"PATH": "", "WEFT_CC": ""}
    program = [sys.executable, "-c", "import weft; weft.ones(3)"]
    run = subprocess.run(program, env=os.environ | hidden, capture_output=True, text=True)
    if run.returncode == 0 and sys.platform != "linux":
        pytest.skip("this system has a driver that cannot be hidden")
    assert "DeviceError" in run.stderr and "install" in run.stderr.lower()


def test_threads_share_an_array() -> None:
    x = weft.zeros((4, 100), weft.int32)

    def count(row: int) -> int:
        for _ in range(20):
            x[row] += 1
            total = int(x[row].sum())
        return total

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(4))) == [2000] * 4


def test_waiting_releases_the_gil() -> None:
    ran, go, interval = threading.Event(), threading.Lock(), sys.getswitchinterval()
    go.acquire()
    other = threading.Thread(target=lambda: (go.acquire(), ran.set()))
    other.start()
    total = weft.sin(weft.arange(1 << 20, dtype=weft.float32)).sum()
    sys.setswitchinterval(1000)  # the other thread now runs only if this one lets go
    try:
        go.release()
        assert any(float(total + attempt) and ran.is_set() for attempt in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_long_loop_without_eval_stays_small() -> None:
    """WEFT_TEST_STEPS=100000 runs it at length."""
    steps = int(os.environ.get("WEFT_TEST_STEPS", 5000))

    def run(xp: object) -> object:
        x = xp.asarray(np.linspace(0, 1, 64, dtype=np.float32))
        v = xp.zeros_like(x)
        for _ in range(steps):
            v = v - x * 0.01
            x += v * 0.01
        return x

    with weft.Device():
        assert_same(run(weft), run(np))
        stats = weft.stats()
    assert stats["compiles"] <= 10 and stats["peak_bytes"] < 1 << 20
