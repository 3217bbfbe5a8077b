"""Clusters the rows of a table around K centres, starting from its first K distinct rows.

    python kmeans.py [POINTS [K]]

POINTS is a .npy file, an archive of one array, or a CSV file. Without it, the program clusters
points that it generates.
"""

import sys
import time

import weft

MAX_ROUNDS = 300


def distances(points: weft.Array, centres: weft.Array) -> weft.Array:
    """Squared, as [point, centre]. The [point, centre, coordinate] differences are never stored."""
    return weft.sum(weft.square(points[:, None] - centres), axis=2)


def first_distinct(points: weft.Array, k: int) -> weft.Array:
    """The first k rows that differ from all before them, or as many as there are."""
    found: dict[tuple[float, ...], None] = {}
    for start in range(0, len(points), 1024):
        found |= dict.fromkeys(map(tuple, points[start : start + 1024].tolist()))
        if len(found) >= k:
            break
    return weft.asarray(list(found)[:k], dtype=points.dtype)


def cluster(points: weft.Array, k: int) -> tuple[weft.Array, int]:
    """Moves the centres until no label changes. An empty cluster keeps its centre."""
    centres, labels = first_distinct(points, k), weft.full(len(points), -1)
    changed, rounds = True, 0
    while changed and rounds < MAX_ROUNDS:
        nearest = weft.argmin(distances(points, centres), axis=1)
        is_member = (nearest[:, None] == weft.arange(len(centres)))[..., None]
        sums = weft.sum(weft.where(is_member, points[:, None], 0), axis=0)
        counts = weft.sum(is_member, axis=0, dtype=points.dtype)
        centres = weft.where(counts > 0, sums / counts, centres)
        any_change = weft.any(nearest != labels)
        weft.eval(centres, nearest, any_change)
        labels, changed, rounds = nearest, bool(any_change), rounds + 1
    return centres, rounds


def generate(count: int, coordinates: int, k: int) -> weft.Array:
    keys = weft.random.keys(1)
    centres = weft.random.normal(next(keys), (k, coordinates))
    owners = weft.random.integers(next(keys), 0, k, count)
    return centres[owners] + weft.random.normal(next(keys), (count, coordinates))


def as_floats(points: weft.Array) -> weft.Array:
    """float32, unless that would round the data and the device has float64."""
    is_wide = not weft.can_cast(points, weft.float32) and points.device.limits["float64"]
    return points.astype(weft.float64 if is_wide else weft.float32)


def main(path: str | None = None, k_text: str = "10") -> None:
    k, device = int(k_text), weft.current_device()
    print(f"device: {device.name} ({device.id})")
    points = weft.load(path) if path else generate(100_000, 16, k)
    if not isinstance(points, weft.Array) and len(points) == 1:
        (points,) = points.values()
    if not isinstance(points, weft.Array) or points.ndim != 2 or not 0 < k <= len(points):
        raise ValueError(f"{path} must hold one 2-D array with at least K = {k} > 0 rows")
    points = as_floats(points)
    weft.eval(points)

    start = time.perf_counter()
    centres, rounds = cluster(points, k)
    inertia = float(weft.sum(weft.min(distances(points, centres), axis=1)))
    print(f"rounds: {rounds}\ntime: {time.perf_counter() - start:.3f} s\ninertia: {inertia:.10g}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:3])
    except (OSError, ValueError, weft.DeviceError) as error:
        sys.exit(f"kmeans: {error}")
