"""The documents' C samples compile without warnings, run, and give what the documents show."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from samples import INCLUDES, ROOT, WARNINGS, compile_and_run, run, samples_in

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["README.md", "docs/guide.md", "docs/kernel-tutorial.md"])
def test_samples(name: str, tmp_path: Path) -> None:
    ending = (HERE / "tutorial_sizes.inc").read_text() if "tutorial" in name else ""
    samples = samples_in(ROOT / name, ending)
    assert samples
    for sample in samples:
        output = compile_and_run(sample.source, tmp_path)
        assert output == sample.output or not sample.output


def table_inputs() -> dict[str, Any]:
    x, y = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)
    return {"x": x, "y": y, "v": np.sort(x[0]), "i": np.array([2, 0, 2, 1], np.int32)}


def is_assignment(weft_code: str) -> bool:
    return weft_code.startswith(("wf_set", "wf_in_place"))


def table_program(rows: list[tuple[str, str]]) -> str:
    lines = ['wf_array y = wf_load("y.npy"), v = wf_load("v.npy"), i = wf_load("i.npy"), x;']
    for number, (_, code) in enumerate(rows):
        result = f"({code}, x)" if is_assignment(code) else code
        lines.append('x = wf_load("x.npy");')
        lines.append(f'if (wf_save("{number}.npy", {result})) puts(wf_last_error());')
    return INCLUDES + "int main(void) {\n" + "\n".join(lines) + "\n}\n"


def test_numpy_table(tmp_path: Path) -> None:
    document = (ROOT / "docs/numpy.md").read_text()
    rows = re.findall(r"^\| `([^`]+)` \| `([^`]+)` \|$", document, re.MULTILINE)
    assert len(rows) == document.count("| `wf_") > 0
    for name, value in table_inputs().items():
        np.save(tmp_path / f"{name}.npy", value)
    assert compile_and_run(table_program(rows), tmp_path) == ""
    for number, (numpy_code, weft_code) in enumerate(rows):
        names = {"np": np, **table_inputs()}
        exec(numpy_code if is_assignment(weft_code) else f"x = {numpy_code}", names)
        got = np.load(tmp_path / f"{number}.npy")
        np.testing.assert_allclose(got, names["x"], 1e-6, 1e-6, err_msg=weft_code, strict=True)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("standard", ["c11", "c++11"])
def test_nested_calls_compile_cleanly(compiler: str, standard: str, tmp_path: Path) -> None:
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    source = tmp_path / "nested.txt"
    source.write_text('#include "nested_calls.h"\n')
    language = ["-x", standard.removesuffix("11"), f"-std={standard}"]
    includes = [f"-I{ROOT / 'include'}", f"-I{HERE}"]
    run(compiler, *language, *WARNINGS, *includes, "-fsyntax-only", source, cwd=tmp_path)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("language", ["c", "c++"])
def test_calls_that_would_lose_a_value_do_not_compile(compiler: str, language: str) -> None:
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")

    def compiles(call: str) -> bool:
        source = f"#include <weft.h>\nvoid f(wf_array x, float _Complex z) {{ {call}; }}\n"
        command = [compiler, "-x", language, f"-I{ROOT / 'include'}", "-fsyntax-only", "-"]
        return subprocess.run(command, input=source, text=True, capture_output=True).returncode == 0

    assert compiles("wf_set(x, wf_mul(x, __real__ z))")
    assert not any(map(compiles, ["wf_mul(x, z)", 'wf_mul(x, "2")', 'wf_set(wf_slice(x, "0"), x)']))
