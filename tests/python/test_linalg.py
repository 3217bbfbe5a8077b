"""weft.linalg gives NumPy's answers and errors, with residuals near LAPACK's.

WEFT_TEST_LONG=1 adds more shapes, matrices that are halved at the usual width, and float64.
"""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
import scipy.linalg

import weft
from checks import assert_same

# ruff: noqa: E501

# `a` is a stack of two matrices, `p` a positive definite one, `t` tall and of rank 2, `v` a vector.
RESULTS = """
norm(a), norm(v, 1), norm(a, -np.inf, 1, True), norm(v, 0), norm(v, 3), norm([3, 4]), norm(v[:0], np.inf)
[norm(a, order, (2, 1), True) for order in ("fro", 1, -1, np.inf, -np.inf, "nuc", 2, -2)]
solve(a, v), solve(a[0], a), solve(a, a[:1, :, :2]), inv(a), solve(a[:0], v), inv(a[:, :0, :0])
det(a), slogdet(a), slogdet(a * 1e30), det(a[:, :0, :0]), slogdet(a * 0), det(a[:, ::-1])
cholesky(p), cholesky(p + xp.tril(a[0], -1), upper=True), cholesky(a[:0])
qr(a), qr(a, "r"), qr(xp.triu(a)), qr(a[:, :0])
eigvalsh(a), eigvalsh(a, "U"), abs(eigh(a).eigenvectors), eigh(a * 0), eigh(a[:, :0, :0])
svdvals(a), [abs(x) for x in svd(a)], svd(a[:, :0], False), svd(a[:, :, :0]), svd(a * 0).S
matrix_rank(a[:, [0, 1, 1]]), matrix_rank(a, 3.0), pinv(a), cond(a), cond(a, 1), cond(a * 0, 1)
matrix_power(a, 3), matrix_power(a, -2), matrix_power(a > 0, 0), multi_dot([v, p, t.T, t])
tensorinv(p[None], 2), tensorsolve(p[None], v[None]), trace(a), diagonal(a), cross(a, v), outer(v, v)
"""

# Each other shape compiles its own kernels.
LONG_RESULTS = """
matrix_rank(t), matrix_rank(a, rtol=[0.9, 0]), pinv(t, 1e-5), pinv(a[:, :0])
lstsq(t, t[:, 0] + 1, 1e-5)[:2], lstsq(a[0, :, :2], a[1])[:2], qr(a[0, :, :2], "complete"), qr(a[0, :2], "r")
xp.polyfit(t[:, 0], t[:, 1:], 2, w=t[:, 0] + 20, cov=True), xp.polyfit(v, v * v, 1, full=True)[:2]
"""
IS_LONG = bool(os.environ.get("WEFT_TEST_LONG"))

ERRORS = """
inv(a * 0); solve(xp.ones_like(a), v); cholesky(-p); cholesky(xp.ones_like(p)); svd(a * np.nan)
inv(v); det(t); eigh(t); qr(v); cholesky(t); lstsq(t, v); matrix_power(t, 2); cond(a[:, :0])
solve(a, v[:2]); solve(a, xp.ones((3, 3, 1))); norm(a, 2); norm(p, 3); norm(v, "fro"); qr(a, "x")
"""


def run(expression: str, xp: Any) -> Any:
    a = np.float32([[[0, 2, 1], [3, -1, 2], [-4, 1, 5]], [[2, 1, 0], [1, -3, 1], [7, 2, 2]]])
    arrays = {"a": a, "p": a[0] @ a[0].T, "t": a.reshape(6, 3)[:, :2] @ a[0, :2], "v": a[1, 1]}
    names = vars(xp.linalg) | {name: xp.asarray(x) for name, x in arrays.items()}
    with np.errstate(all="ignore"):
        return eval(expression, names | {"xp": xp, "np": np})


@pytest.mark.parametrize("line", (RESULTS.strip() + LONG_RESULTS * IS_LONG).splitlines())
def test_result(line: str) -> None:
    actual = run(line, weft)
    weft.eval(actual)
    assert_same(actual, run(line, np), 2e-5)


@pytest.mark.parametrize("call", ERRORS.strip().replace("\n", "; ").split("; "))
def test_error(call: str) -> None:
    with pytest.raises(ValueError) as from_numpy:
        run(call, np)
    with pytest.raises(from_numpy.type):
        run(call, weft)
    weft.sync()


def hard_matrices(order: int, dtype: str) -> np.ndarray:
    """Random, ill-conditioned, rank-deficient and badly scaled."""
    random = np.random.default_rng(0)
    plain, other = random.normal(size=(2, order, order))
    u, _, vh = np.linalg.svd(plain)
    ill = u * np.geomspace(1, 30 * np.finfo(dtype).eps, order) @ vh
    scales = 10 ** random.uniform(-4, 4, (2, order))
    scaled = plain * np.outer(*scales) * 1e20
    return np.stack([plain, ill, plain[:, : order // 2] @ other[: order // 2], scaled]).astype(
        dtype
    )


def errors(a: np.ndarray, linalg: Any, upload: Any) -> Iterator[np.ndarray]:
    """The relative residual or loss of orthogonality of each factorization of each matrix."""

    def wide(*arrays: Any) -> list[np.ndarray]:
        return [np.asarray(x).astype(np.longdouble) for x in arrays]

    def size(x: np.ndarray) -> np.ndarray:
        return np.sqrt((wide(x)[0] ** 2).sum((1, 2)))

    symmetric, unit = a + a.mT, a / abs(a).max((1, 2), keepdims=True)
    definite = unit @ unit.mT * (1 + np.eye(a.shape[1], dtype=a.dtype) / 1000)
    q, r = wide(*linalg.qr(upload(a)))
    u, s, vh = wide(*linalg.svd(upload(a)))
    values, vectors = wide(*linalg.eigh(upload(symmetric)))
    (root,) = wide(
        linalg.cholesky(upload(definite), **({"lower": True} if linalg is scipy.linalg else {}))
    )
    regular = a[[0, 1, 3]]
    sides = regular[:, :, :2] + regular[:, :, 2:4]
    (x,) = wide(linalg.solve(upload(regular), upload(sides)))
    yield size(q @ r - a) / size(a)
    yield size(u * s[:, None] @ vh - a) / size(a)
    yield size(symmetric @ vectors - vectors * values[:, None]) / size(symmetric)
    yield size(root @ root.mT - definite) / size(definite)
    yield size(regular @ x - sides) / size(regular) / size(x)
    yield from (size(x.mT @ x - np.eye(a.shape[1])) for x in (q, u, vh, vectors))


CASES = [("thresholds=16", 4, "float32")]
if IS_LONG:
    CASES += [("thresholds=16", 11, "float64"), ("", 75, "float32"), ("", 140, "float64")]


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize(("options", "order", "dtype"), CASES)
def test_errors_are_near_lapacks(options: str, order: int, dtype: str) -> None:
    a = hard_matrices(order, dtype)
    with weft.Device(options) as device:
        if dtype == "float64" and not device.limits["float64"]:
            pytest.skip("needs float64")
        ours = list(errors(a, weft.linalg, weft.asarray))
    for own, lapacks in zip(ours, errors(a, scipy.linalg, np.asarray), strict=True):
        assert (own <= 10 * np.maximum(lapacks, np.finfo(dtype).eps / 2)).all()


def test_least_squares() -> None:
    x, y = np.float32([0, 1, 2, 4]), np.float32([1, 3, 4, 10])
    assert_same(weft.polyfit(x, y, 1, full=True)[:2], np.polyfit(x, y, 1, full=True)[:2], 1e-5)


def test_lu_and_triangular_systems() -> None:
    a, v = run("a", np), run("v", np)
    factors, order = weft.linalg.lu(a)
    rows, lower, upper = scipy.linalg.lu(a, p_indices=True)
    assert_same(factors, np.tril(lower, -1) + upper, 1e-6)
    assert_same(order, np.argsort(rows))
    assert_same(weft.linalg.lu_solve((factors, order), v), np.linalg.solve(a, v), 1e-5)
    for options in ({}, {"lower": True, "unit_diagonal": True}):
        expected = scipy.linalg.solve_triangular(a[1], v, **options)
        assert_same(weft.linalg.solve_triangular(a[1], v, **options), expected, 1e-6)
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        weft.linalg.solve_triangular(a, v)


def test_numpys_own_linalg_stays_on_the_device() -> None:
    assert_same(np.linalg.det(run("a", weft)), np.linalg.det(run("a", np)), 1e-6)
