"""Runs NPBench's NumPy programs unchanged on Weft, checks them, and times them beside the peers.

    PYTHONPATH=build/release/python python bench/npbench.py FOLDER [NAME ...] [--preset S]

FOLDER is a copy of https://github.com/spcl/npbench. In its sources, `import numpy` gives Weft.
Every result and every array argument is compared with NumPy's, by NPBench's tolerances. CuPy and
JAX run NPBench's own versions for them, where they can be imported. A time is from arguments on the
device to finished results: of the first call, which compiles, and the best of the later ones.
"""

import argparse
import builtins
import importlib
import importlib.util
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy

import weft


class Library(NamedTuple):
    xp: Any
    suffix: str  # of the source that it runs
    wait: Callable[[list[Any]], Any]
    download: Callable[[Any], Any] = numpy.asarray


def wait_for_weft(results: list[Any]) -> None:
    weft.eval([x for x in results if isinstance(x, weft.Array)])
    weft.sync()


def find_libraries(peers: list[str]) -> dict[str, Library]:
    found = {
        "numpy": Library(numpy, "numpy", lambda results: None),
        "weft": Library(weft, "numpy", wait_for_weft),
    }
    if "cupy" in peers and importlib.util.find_spec("cupy"):
        cupy = importlib.import_module("cupy")
        found["cupy"] = Library(
            cupy, "cupy", lambda _: cupy.cuda.Device().synchronize(), cupy.asnumpy
        )
    if "jax" in peers and importlib.util.find_spec("jax"):
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        found["jax"] = Library(jax.numpy, "jax", jax.block_until_ready)
    return found


def load(path: Path, name: str, as_numpy: Any = numpy) -> Callable[..., Any]:
    def find_module(module: str, *rest: Any, **options: Any) -> Any:
        return as_numpy if module == "numpy" else __import__(module, *rest, **options)

    names: dict[str, Any] = {"__builtins__": vars(builtins) | {"__import__": find_module}}
    exec(compile(path.read_text(), path, "exec"), names)
    return names[name]


class Program:
    def __init__(self, folder: Path, name: str, preset: str) -> None:
        self.info = json.loads((folder / "bench_info" / f"{name}.json").read_text())["benchmark"]
        self.stem = (
            folder / "npbench/benchmarks" / self.info["relative_path"] / self.info["module_name"]
        )
        self.data = dict(self.info["parameters"][preset])
        if init := self.info.get("init"):
            arguments = (self.data[argument] for argument in init["input_args"])
            made = load(Path(f"{self.stem}.py"), init["func_name"])(*arguments)
            outputs = init["output_args"]
            self.data.update(zip(outputs, made if len(outputs) > 1 else [made], strict=True))

    def run(self, library: Library, repeats: int) -> tuple[list[Any], list[float]]:
        """The results and then the array arguments, and the milliseconds of each call."""
        source = Path(f"{self.stem}_{library.suffix}.py")
        function = load(source, self.info["func_name"], weft if library.xp is weft else numpy)
        times: list[float] = []
        while len(times) <= repeats and sum(times[1:]) < 2000:
            arrays = {name: library.xp.array(self.data[name]) for name in self.info["array_args"]}
            library.wait(list(arrays.values()))
            start = time.perf_counter()
            result = function(*((self.data | arrays)[name] for name in self.info["input_args"]))
            results = list(result) if isinstance(result, tuple | list) else [result]
            results = [x for x in results if x is not None] + list(arrays.values())
            library.wait(results)
            times.append(1000 * (time.perf_counter() - start))
        return [library.download(x) for x in results], times

    def agrees(self, actual: Any, expected: Any) -> bool:
        if actual.shape != expected.shape:
            return False
        tolerances = self.info.get("rtol", 1e-5), self.info.get("atol", 1e-8)
        if numpy.allclose(expected, actual, *tolerances, equal_nan=True):
            return True
        error = numpy.linalg.norm(expected - actual) / numpy.linalg.norm(expected)
        return bool(error < self.info.get("norm_error", 1e-5))


def is_timed(library: str) -> bool:
    """Beside a GPU, NumPy only gives the answers, and one slow call is enough."""
    return library != "numpy" or weft.current_device().shares_host_memory


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="programs; all by default")
    parser.add_argument("--preset", default="S", choices=["S", "M", "L", "paper"])
    parser.add_argument("--device", help="Weft's, such as cuda or webgpu")
    parser.add_argument("--peers", nargs="*", default=["cupy", "jax"])
    parser.add_argument("--repeats", type=int, default=3, help="the most calls after the first")
    options = parser.parse_args()
    if options.device:
        weft.set_default_device(options.device)
    libraries = find_libraries(options.peers)
    names = options.names or sorted(path.stem for path in options.folder.glob("bench_info/*.json"))
    print(f"{weft.current_device().name}, preset {options.preset}; milliseconds: best (first)")
    print(f"{'':26}" + "".join(f"{library:>22}" for library in libraries))
    best: dict[str, dict[str, float]] = {library: {} for library in libraries}
    wrong = []
    for name in names:
        program, line, notes, expected = Program(options.folder, name, options.preset), "", "", []
        for own_name, library in libraries.items():
            try:
                results, times = program.run(library, options.repeats if is_timed(own_name) else 0)
            except Exception as error:
                line += f"{'fails':>22}"
                notes += f"  {own_name}: {str(error).partition(chr(10))[0][:60]}"
                continue
            best[own_name][name] = min(times[1:] or times)
            line += f"{best[own_name][name]:12.2f} ({times[0]:7.0f})"
            if own_name == "numpy":
                expected = results
            elif own_name == "weft":
                if len(results) != len(expected) or not all(map(program.agrees, results, expected)):
                    wrong.append(name)
                    notes += "  weft: WRONG"
        print(f"{name:26}{line}{notes}", flush=True)
    print(f"Weft ran {len(best['weft'])} of {len(names)}, and got {len(wrong)} wrong")
    for peer in (peer for peer in libraries if peer != "weft"):
        if both := best[peer].keys() & best["weft"].keys():
            mean = math.exp(
                sum(math.log(best[peer][n] / best["weft"][n]) for n in both) / len(both)
            )
            print(f"{mean:.2f} of {peer}'s speed, in geometric mean over {len(both)}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
