"""The wheel and the git URL work from another folder. It builds twice, so it runs on request."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif("WEFT_TEST_PIP" not in os.environ, reason="set WEFT_TEST_PIP=1")

ROOT = Path(__file__).parents[2]


def run(*command: str | Path, folder: Path, **variables: str) -> str:
    own = ("PYTHONPATH", "WEFT_DEVICE")
    environment = {name: value for name, value in os.environ.items() if name not in own} | variables
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip_install_runs_kmeans(way: str, tmp_path: Path) -> None:
    python, source = tmp_path / "env" / "bin" / "python", f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "venv", "env", folder=tmp_path)
    if way == "wheel":
        run(python, "-m", "pip", "wheel", "--no-deps", ROOT, folder=tmp_path)
        (source,) = map(str, tmp_path.glob("weft_gpu-*-cp311-abi3-*.whl"))
    run(python, "-m", "pip", "install", source, folder=tmp_path)
    shutil.copy(ROOT / "examples" / "kmeans.py", tmp_path)
    assert "inertia: " in run(python, "kmeans.py", folder=tmp_path).splitlines()[-1]
    maps = run(python, "-c", "import weft; print(open('/proc/self/maps').read())", folder=tmp_path)
    assert "site-packages/weft/libs/libwgpu_native-weft.so" in maps
    if way == "wheel":
        run(python, "-m", "pip", "install", f"{source}[cpu]", folder=tmp_path)
        only_extra = {"PATH": "", "WEFT_DEVICE": "cpu", "WEFT_CACHE_DIR": ""}
        assert "inertia: " in run(python, "kmeans.py", folder=tmp_path, **only_extra)
