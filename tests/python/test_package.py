"""The stubs, the manual and the example say what the package does."""

import ast
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import weft
from weft import _weft

ROOT = Path(__file__).parents[2]
STUBS = ast.parse((Path(weft.__file__).parent / "_weft.pyi").read_text())


def test_the_stubs_have_every_function_with_its_signature() -> None:
    declared = {}
    for stub in STUBS.body:
        if isinstance(stub, ast.FunctionDef):
            for parameter in ast.walk(stub.args):
                if isinstance(parameter, ast.arg):
                    parameter.annotation = None
            declared[stub.name] = f"({ast.unparse(stub.args)})"
    functions = inspect.getmembers(_weft, inspect.isbuiltin)
    assert declared == {name: str(inspect.signature(function)) for name, function in functions}


@pytest.mark.parametrize("kind", [weft.Array, weft.Device])
def test_the_stubs_have_every_method(kind: type) -> None:
    (stub,) = (item for item in STUBS.body if getattr(item, "name", "") == kind.__name__)
    declared = {item.name for item in stub.body if isinstance(item, ast.FunctionDef)}
    assert {name for name in vars(kind) if not name.startswith("_")} <= declared <= set(dir(kind))


def test_the_page_of_names_says_which_are_there() -> None:
    absent, present = (ROOT / "docs/numpy-names.md").read_text().split("## Present")
    cells = "".join(re.findall(r"^\|[^|]*(\|.*)$", absent, re.MULTILINE))
    assert [name for name in re.findall(r"`(\w+)`", cells) if hasattr(weft, name)] == []
    assert [name for name in re.findall(r"`(\w+)`", present) if not hasattr(weft, name)] == []


def test_the_version_is_the_distributions() -> None:
    assert f'version = "{weft.__version__}"' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("page", ["python.md", "interop.md", "linalg.md"])
def test_the_samples_in_the_manual_run(
    page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert samples
    names: dict[str, object] = {}
    for sample in samples:
        if "import torch" not in sample or weft.current_device().cuda_ordinal is not None:
            exec(sample, names)


@pytest.mark.skipif("WEFT_BUILD_DIR" not in os.environ, reason="needs the C library's build folder")
def test_the_c_sample_runs(tmp_path: Path) -> None:
    (sample,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/interop.md").read_text(), re.DOTALL)
    (tmp_path / "sample.c").write_text(sample)
    build = Path(os.environ["WEFT_BUILD_DIR"]).resolve()
    flags = [f"-I{ROOT}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lweft", "-Wall", "-Werror"]
    subprocess.run(["cc", "sample.c", *flags], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)


def inertia_in_numpy(points: np.ndarray, k: int) -> float:
    centres = points[:k].copy()
    for _ in range(300):
        distances = ((points[:, None] - centres) ** 2).sum(2)
        labels = distances.argmin(1)
        for label in np.unique(labels):
            centres[label] = points[labels == label].mean(0)
    return float(distances.min(1).sum())


def test_kmeans_example(tmp_path: Path) -> None:
    points = np.random.default_rng(0).normal(size=(200, 3))
    np.save(tmp_path / "points.npy", points)
    program = [sys.executable, ROOT / "examples" / "kmeans.py", tmp_path / "points.npy", "4"]
    output = subprocess.run(program, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert float(output.rpartition("inertia: ")[2]) == pytest.approx(inertia_in_numpy(points, 4))
