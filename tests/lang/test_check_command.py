"""`weft check` accepts, refuses and prints kernels, with no device."""

import os
import subprocess
from pathlib import Path

import pytest

SOURCE = """\
kernel void fill(T out[]) { // a comment ends with its line
    chunk mine = chunk_of(out, GRID, THREAD, map_linear(1));
    mine[0] = warp_sum(1, 16);
}

kernel void race(float out[]) {
    out[0] = 1;
}
"""


def check(folder: Path, *arguments: str, newline: str = "\n") -> subprocess.CompletedProcess[str]:
    (folder / "two.wk").write_text(SOURCE, newline=newline)
    return subprocess.run(
        [Path(os.environ["WEFT_BUILD_DIR"]) / "weft", "check", *arguments],
        cwd=folder,
        env={**os.environ, "VK_DRIVER_FILES": "none", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_kernel_of_a_file_is_checked(tmp_path: Path, newline: str) -> None:
    result = check(tmp_path, "two.wk", "--define", "T=int", newline=newline)
    assert result.returncode == 1
    assert result.stderr.startswith("two.wk:7:5: error: threads could write the same element")
    assert result.stderr.endswith("    7 |     out[0] = 1;\n      |     ^\n")


def test_an_accepted_kernel_is_silent(tmp_path: Path) -> None:
    result = check(tmp_path, "--define=T=half", "--entry=fill", "two.wk")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("target", "expected"),
    [("wgsl", "@workgroup_size(8, 4, 1)"), ("cuda", "__launch_bounds__(32)")],
)
def test_a_kernel_is_printed(tmp_path: Path, target: str, expected: str) -> None:
    options = ["--define=T=int", "--entry=fill", "--block=8,4", "--emit", target]
    result = check(tmp_path, "two.wk", *options)
    assert result.returncode == 0
    assert expected in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.wk"], 1, "missing.wk"),
        (["two.wk"], 1, "unknown type 'T'"),
        (["two.wk", "--entry=other"], 1, "no kernel named 'other'"),
        (["two.wk", "--define=T=int", "--block=24"], 1, "does not divide the block"),
        (["two.wk", "--emit=metal"], 1, "wgsl, cuda or c"),
        (["two.wk", "--block=8x4"], 2, "not a block size"),
        ([], 2, "usage: weft check"),
    ],
)
def test_mistakes_are_named(
    tmp_path: Path, arguments: list[str], status: int, message: str
) -> None:
    result = check(tmp_path, *arguments)
    assert result.returncode == status
    assert message in result.stderr
