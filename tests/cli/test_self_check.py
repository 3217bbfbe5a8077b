"""`weft test` passes on a sound device, and shows what an unsound one got wrong."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import weft

BUILD = Path(os.environ["WEFT_BUILD_DIR"])


def self_check(*arguments: str, **environment: str) -> subprocess.CompletedProcess[str]:
    command = [str(BUILD / "weft"), "test", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def verdicts(report: str) -> dict[str, str]:
    return dict(re.findall(r"^(\S.*?)  +(ok|skipped|FAILED)\b", report, re.MULTILINE))


def test_a_sound_device_passes() -> None:
    done, device = self_check(), weft.current_device()
    assert done.returncode == 0, done.stdout
    assert done.stdout.startswith(f"weft     {weft.__version__}, ")
    assert device.name in done.stdout and device.driver in done.stdout
    found = verdicts(done.stdout)
    assert len(found) == 18
    for group, verdict in found.items():
        assert verdict == "ok" or ("float64" in group and not device.limits["float64"])


def test_every_group_reports_a_wrong_answer() -> None:
    done = self_check("float64=0", LD_PRELOAD=str(BUILD / "libwrong_reads.so"))
    assert done.returncode == 1
    for group, verdict in verdicts(done.stdout).items():
        assert verdict == ("skipped" if "float64" in group else "FAILED")
    assert "16 of 18 groups FAILED" in done.stdout
    pattern = r"^    int8 add\((\S+), (\S+)\): got (\S+), wanted (\S+)$"
    a, b, got, wanted = map(int, re.findall(pattern, done.stdout, re.MULTILINE)[0])
    assert (a + b - wanted) % 256 == 0 and got == wanted ^ 0x41


def test_every_flaw_is_listed() -> None:
    if not weft.current_device().id.startswith("webgpu"):
        pytest.skip("only a WebGPU device is probed")
    done = self_check("arithmetic=rough")
    assert done.returncode == 0, done.stdout
    for flaw in "fma is not fused", "division is approximate", "comparisons miss NaN":
        assert f"probe    float32 {flaw}\n" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [(["webgpu:99"], 1, "FAILED to open"), (["--help"], 0, "usage"), (["a", "b"], 2, "usage")],
)
def test_arguments(arguments: list[str], status: int, message: str) -> None:
    done = self_check(*arguments)
    assert done.returncode == status
    assert message in done.stdout + done.stderr
