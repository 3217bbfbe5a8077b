"""What a small operation costs from Python, beside the same one from C.

    PYTHONPATH=build/release/python python bench/python_overhead.py build/release

Each time is the best of 50 runs of 2,000 calls, and includes releasing the result.
"""

import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np

import weft

CALLS, TRIES = 2000, 50


def nanoseconds(statement: str) -> float:
    a, b, target = (weft.asarray(np.zeros(1024, np.float32)) for _ in range(3))
    matrix = weft.asarray(np.zeros((32, 32), np.float32))
    names = {"weft": weft, "a": a, "b": b, "target": target, "matrix": matrix}
    timer = timeit.Timer(statement, setup="weft.sync()", globals=names)
    return min(timer.repeat(TRIES, CALLS)) / CALLS * 1e9


def main(build_folder: str) -> None:
    program = Path(build_folder).resolve() / "bench_python_overhead"
    lines = subprocess.run([program], check=True, stdout=subprocess.PIPE, text=True).stdout
    print(f"{weft.current_device().name}, Python {sys.version.split()[0]}; nanoseconds")
    print(f"{'':42}{'C':>8}{'Python':>8}{'more':>8}")
    for line in lines.splitlines():
        time_text, statement = line.split(" ", 1)
        in_c, in_python = float(time_text), nanoseconds(statement)
        print(f"{statement:42}{in_c:8.0f}{in_python:8.0f}{in_python - in_c:8.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
