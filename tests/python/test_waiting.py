"""Ctrl-C, reads that are collected later, forked workers and exits."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import weft
from checks import assert_same


def run(program: str, **environment: str) -> str:
    result = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_ctrl_c_interrupts_a_wait_and_loses_nothing() -> None:
    for side in (2**power for power in range(12, 23)):
        ramp = weft.asarray(np.arange(side, dtype=np.int32))
        count = ((ramp[:, None] + ramp) & 1).sum(axis=1).sum()
        reading = weft.start_read(count)
        timer = threading.Timer(0.005, os.kill, (os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            int(count)
            timer.join()
            threading.Event().wait(60)
        if not reading.done():
            assert int(count) == reading.result() == side * side // 2
            return
    pytest.fail("no wait was interrupted before its work had finished")


def test_a_read_is_collected_later() -> None:
    x = weft.asarray(np.arange(6, dtype=np.float32).reshape(2, 3))
    first, second = weft.start_read(x.T * 2), weft.start_read(x)
    x[...] = 0
    weft.eval(x)
    assert np.array_equal(second.result(), np.arange(6).reshape(2, 3))
    assert first.done() and first.result().dtype == np.float32
    assert np.array_equal(first.result(), [[0, 6], [2, 8], [4, 10]])
    assert weft.start_read(x[:0]).result().shape == (0, 3)


def test_assigning_every_element_clears_a_fault() -> None:
    ramp = weft.asarray(np.arange(10, dtype=np.int32))
    x = ramp[ramp + 5]
    with pytest.raises(IndexError):
        weft.start_read(x).result()
    x[:] = 1
    assert_same(x, np.ones(10, np.int32))


def test_a_forked_worker_gets_the_elements() -> None:
    program = """if True:
        import multiprocessing, weft
        def total(x): return float(x.sum())
        def on_device(x): return float(weft.sum(x))
        arrays = [weft.arange(4, dtype=dtype) for dtype in (weft.int32, weft.bfloat16)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(total, arrays))
            try:
                pool.map(on_device, arrays)
            except weft.DeviceError as error:
                print("spawn" in str(error))
    """
    refusal = "" if weft.current_device().shares_host_memory else "True\n"
    assert run(program) == "[6.0, 6.0]\n" + refusal


def test_an_exit_with_work_in_flight_is_clean() -> None:
    program = """if True:
        import weft
        x = weft.arange(65536, dtype=weft.float32)
        for function in (weft.sin, weft.tanh, weft.exp) * 4:
            x = function(x)
            weft.eval(x)
    """
    for _ in range(50 if os.environ.get("WEFT_TEST_LONG") else 2):
        run(program, MESA_SHADER_CACHE_DISABLE="true")
