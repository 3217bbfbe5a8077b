"""The k-means example, run as a user runs it."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

POINTS = np.random.default_rng(0).integers(0, 100, (60, 3))


def kmeans(*arguments: object) -> subprocess.CompletedProcess:
    program = Path(os.environ["WEFT_BUILD_DIR"], "kmeans")
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)


def reference_inertia(points: np.ndarray, count: int) -> float:
    points = points.astype(np.float64)
    centres, labels = points[:count].copy(), None
    for _ in range(300):
        nearest = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
        if np.array_equal(nearest, labels):
            break
        labels = nearest
        for label in np.unique(labels):
            centres[label] = points[labels == label].mean(0)
    return ((points - centres[labels]) ** 2).sum()


def assert_matches_numpy(path: Path, points: np.ndarray, count: int) -> None:
    np.save(path, points)
    result = kmeans(path, count)
    assert result.returncode == 0, result.stderr
    expected = reference_inertia(points, count)
    print(result.stdout, "NumPy:", expected)
    label, number = result.stdout.splitlines()[-1].split()
    assert (label, float(number)) == ("inertia:", pytest.approx(expected, rel=1e-4))


def test_digits(tmp_path: Path) -> None:
    assert_matches_numpy(tmp_path / "digits.npy", load_digits().data, 10)


@pytest.mark.parametrize(
    "points",
    [
        POINTS.astype(np.uint8),
        np.asfortranarray(POINTS.astype(">f4")),
        np.concatenate([POINTS[:1], POINTS]),
    ],
    ids=["uint8", "big-endian in Fortran order", "an empty cluster"],
)
def test_any_numeric_file(tmp_path: Path, points: np.ndarray) -> None:
    assert_matches_numpy(tmp_path / "points.npy", points, 4)


def test_bad_files_get_a_message_that_names_the_cause(tmp_path: Path) -> None:
    np.save(tmp_path / "vector.npy", POINTS[0])
    np.save(tmp_path / "cut.npy", POINTS)
    os.truncate(tmp_path / "cut.npy", 500)
    for name, cause in ("absent", "No such file"), ("cut", "truncated"), ("vector", "2-D"):
        result = kmeans(tmp_path / f"{name}.npy", 2)
        assert result.returncode == 1
        assert cause in result.stderr
        assert "inertia" not in result.stdout
