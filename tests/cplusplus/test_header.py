"""docs/cplusplus.md's samples give what it shows, and weft.hpp has every exported function."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["WEFT_BUILD_DIR"])
SAMPLES = re.findall(
    r"^```cpp\n(.*?)^```\n\n```text\n(.*?)^```",
    (ROOT / "docs/cplusplus.md").read_text(),
    re.MULTILINE | re.DOTALL,
)


def output_of(*command: str | Path, source: str = "") -> str:
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(("compiler", "standard"), [("g++", "c++17"), ("clang++", "c++20")])
def test_samples(compiler: str, standard: str, tmp_path: Path) -> None:
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    assert len(SAMPLES) == 2
    options = [f"-std={standard}", "-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Werror"]
    options += [f"-I{ROOT / 'include'}", f"-I{BUILD / 'include'}", "-o", str(tmp_path / "sample")]
    linking = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lweft"]
    for source, shown in SAMPLES:
        output_of(compiler, *options, "-x", "c++", "-", *linking, source=source)
        assert output_of(tmp_path / "sample") == shown


def test_no_function_is_missing() -> None:
    symbols = output_of("nm", "--dynamic", "--defined-only", BUILD / "libweft.so")
    listed = (BUILD / "include/weft/functions.inc").read_text()
    missing = set(re.findall(r" wf_(\w+)", symbols)) - set(re.findall(r", wf_(\w+)\)", listed))
    through_pointers = {n for n in missing if n.endswith("_typed") or f"{n}_typed" in missing}
    owning = {"scope_begin", "scope_end", "scope_return", "keep", "retain", "detach", "release"}
    assert missing - through_pointers - owning == {"slice", "set_slice", "error_array", "fail"}
