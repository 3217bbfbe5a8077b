"""The k-means example, run as a user runs it."""

import os
import subprocess
import sys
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
    first_of_each = np.sort(np.unique(points, axis=0, return_index=True)[1])
    centres, labels = points[first_of_each[:count]], None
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
        np.concatenate([np.zeros((40, 3)), -np.zeros((1, 3)), POINTS]),
        np.repeat(POINTS[:3], 20, axis=0),
    ],
    ids=["uint8", "big-endian in Fortran order", "repeated rows", "under K distinct rows"],
)
def test_any_numeric_file(tmp_path: Path, points: np.ndarray) -> None:
    assert_matches_numpy(tmp_path / "points.npy", points, 4)


def write_tables(folder: Path) -> list[Path]:
    np.savez_compressed(folder / "one.npz", anything=POINTS)
    np.savetxt(folder / "plain.csv", POINTS, delimiter=",")
    rows = "\r\n\r\n".join(";".join(f"{value},0" for value in row) for row in POINTS)
    (folder / "exported.csv").write_text(f"\ufeffx;y;z\r\n{rows}\r\n;;\r\n", encoding="utf-8")
    return [folder / name for name in ("one.npz", "plain.csv", "exported.csv")]


def test_archives_and_tables_give_the_same_inertia(tmp_path: Path) -> None:
    script = Path(__file__).resolve().parents[2] / "examples/kmeans.py"
    for path in write_tables(tmp_path):
        in_python = subprocess.check_output([sys.executable, script, path, "4"], text=True)
        for output in kmeans(path, 4).stdout, in_python:
            assert float(output.split()[-1]) == pytest.approx(reference_inertia(POINTS, 4), 1e-5)


@pytest.mark.parametrize("ending", ["npy", "csv"])
def test_labels_and_centres_are_saved(tmp_path: Path, ending: str) -> None:
    paths = [tmp_path / f"{name}.{ending}" for name in ("labels", "centres")]
    np.save(tmp_path / "points.npy", POINTS)
    result = kmeans("--labels", paths[0], tmp_path / "points.npy", 4, "--centres", paths[1])
    assert result.returncode == 0, result.stderr
    labels, centres = (
        np.load(p) if ending == "npy" else np.loadtxt(p, delimiter=",") for p in paths
    )
    distances = ((POINTS[:, None] - centres) ** 2).sum(2)
    np.testing.assert_array_equal(labels, distances.argmin(1))
    np.testing.assert_allclose(centres, [POINTS[labels == i].mean(0) for i in range(4)], 1e-6)
    assert float(result.stdout.split()[-1]) == pytest.approx(distances.min(1).sum(), 1e-5)


def test_bad_files_get_a_message_that_names_the_cause(tmp_path: Path) -> None:
    np.save(tmp_path / "vector.npy", POINTS[0])
    np.save(tmp_path / "cut.npy", POINTS)
    os.truncate(tmp_path / "cut.npy", 500)
    for name, cause in ("absent", "No such file"), ("cut", "truncated"), ("vector", "2-D"):
        result = kmeans(tmp_path / f"{name}.npy", 2)
        assert result.returncode == 1
        assert cause in result.stderr
        assert "inertia" not in result.stdout
