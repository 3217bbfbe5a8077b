"""The example programs give what the same algorithms give in NumPy."""

import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from samples import BUILD, run
from sklearn.datasets import load_digits


def lloyd(points: Any, k: int) -> tuple[int, float]:
    centres, labels, rounds = points[:k].astype(float), None, 0
    while rounds < 300:
        rounds += 1
        nearest = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
        if np.array_equal(nearest, labels):
            break
        labels = nearest
        for label in np.unique(labels):
            centres[label] = points[labels == label].mean(0)
    return rounds, ((points[:, None] - centres) ** 2).sum(2).min(1).sum()


def last_figure(output: str, name: str) -> float:
    return float(re.findall(rf"{name}:? (\S+)$", output, re.MULTILINE)[-1])


def picture_size(path: Path) -> tuple[int, int]:
    magic, size, depth, pixels = path.read_bytes().split(b"\n", 3)
    width, height = map(int, size.split())
    assert (magic, depth, len(pixels)) == (b"P6", b"255", 3 * width * height)
    assert len(set(pixels)) > 50
    return width, height


EMPTIES_A_CLUSTER = [[7], [10], [39], [24], [30], [27], [26]]
DATA = {
    "digits": (load_digits().data, 10),
    "an empty cluster": (np.array(EMPTIES_A_CLUSTER, np.uint8), 3),
}


@pytest.mark.parametrize("name", DATA)
def test_kmeans(name: str, tmp_path: Path) -> None:
    points, k = DATA[name]
    np.save(tmp_path / "points.npy", points)
    output = run(BUILD / "kmeans", "points.npy", str(k), cwd=tmp_path)
    rounds, inertia = lloyd(points, k)
    assert output.splitlines()[-1].startswith("inertia: ")
    assert last_figure(output, "inertia") == pytest.approx(inertia, rel=1e-4)
    assert last_figure(output, "rounds") == rounds


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.npy", "No such file"),
        ("cut.npy", "truncated"),
        ("vector.npy", "1-D"),
        ("whole.npy 31", "(30, 2)"),
        ("whole.npy 0", "K must be"),
        ("nan.npy 1", "NaN or an infinity, in point 2 of 2"),
        ("whole.npy 2 --labels", "usage"),
        ("whole.npy 2 --labels missing/labels.csv", "No such file"),
    ],
)
def test_kmeans_names_the_cause(arguments: str, cause: str, tmp_path: Path) -> None:
    np.save(tmp_path / "whole.npy", np.ones((30, 2)))
    np.save(tmp_path / "vector.npy", np.ones(30))
    np.save(tmp_path / "nan.npy", [[0], [np.nan]])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "whole.npy").read_bytes()[:-9])
    command = [str(BUILD / "kmeans"), *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert cause in done.stderr


def test_heat(tmp_path: Path) -> None:
    x = np.linspace(-1, 1, 64)
    y = x[:, None]
    u = np.where(abs(np.hypot(x, y) - 0.55) < 0.12, 1, ((abs(x) < 0.08) & (abs(y) < 0.85)) * 0.7)
    for _ in range(50):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] = (around + u[1:-1, 1:-1]) * 0.2
    output = run(BUILD / "heat", "64", "50", cwd=tmp_path)
    assert last_figure(output, "mean") == pytest.approx(u.mean(), rel=1e-5)
    assert last_figure(output, "hottest") == pytest.approx(u.max(), abs=1e-4)
    assert picture_size(tmp_path / "heat.ppm") == (64, 64)


def test_nbody_keeps_its_energy(tmp_path: Path) -> None:
    output = run(BUILD / "nbody", "200", "50", cwd=tmp_path)
    energies = [float(figure) for figure in re.findall(r"energy (\S+)", output)]
    assert len(energies) == 11
    assert energies[0] < 0
    assert energies == pytest.approx([energies[0]] * 11, rel=1e-3)
    assert picture_size(tmp_path / "nbody.ppm") == (512, 512)
