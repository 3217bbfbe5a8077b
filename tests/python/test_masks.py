"""Selections by a mask give NumPy's answers, and wait for their count only where it is needed."""

import warnings
from typing import Any

import numpy as np
import pytest

import weft
from checks import assert_same, sample_arrays

WITHOUT_A_WAIT = """
x[m] = xp.sqrt(x[m] - 6) * 2; x[m] += y[m]; x[m] **= 2
x[m] = xp.where(x[m] > y[m], x[m].clip(8), x[m] - x[m].mean()).astype(int)
x[r] -= x[r].mean(0); y[r] = v; v = (x[r] * v).sum(0, keepdims=True)
x.T[1:, ::2][t] /= y.T[1:, ::2][t]; v = x.T[1:, ::2][t].sum()
y = x[m]; x += 1; y *= 2; v = y.sum(); x[m] = y; y = x
v = xp.stack([x[m].prod(), x[m].var(), x[r].std(ddof=1), x[m].var(ddof=9), x[r].mean((1, 0))])
v = xp.stack([x[m].all(), (x[m] < 7).any(), xp.count_nonzero(x[m] > 8), i[r].sum()])
m = x < 0; x[m] += 1; v = xp.stack([x[m].sum(), x[m].mean(), x[m].var(), x[m].prod()])
x[x < 3] = -x[x < 3]; x[~m] += y[~m]; x[1:][m[1:]] = y[1:][m[1:]]
z = xp.stack([x, y], 2)[m]; v = z.var(0); y = z.sum(); x = z.mean(-2)
x[0, 0] = np.nan; v = x[m].sum(); i[r] = 7 // i[r]
"""

WITH_A_WAIT = """
y = x[m] + 1; x[:] = 0; v = y[1:]; v += 1
y = x[m]; y += y[::-1]; v = x[r].sum(1); x = x[m].max()
x[m] = y[x > 6] + x[m]; v = x[r][:, 0] + x[r][:1, :1]
x[0, :2] = x[r].sum(1); x[r] = x[r].mean(1, keepdims=True); y[m] = x[m][:1]
x[x < 3] = y[x < 2.5]; x[0][m[0]] = x[0][m[1]].sum() + y[0][m[0] & m[0]]
x[1:][m[1:]] = y[1:][m[:0:-1]]
v = x[m].sum(keepdims=True)
i -= 1; i[r] = 2 ** i[r]; v = x[m]; v = v[v > 8]
y = x[r]; y += x[r][:, :1]; v = xp.ones((2, 1), "f4") * x[m]
"""


def run(line: str, xp: Any) -> list[Any]:
    names = sample_arrays(xp)
    x = names["x"]
    names |= {"y": x[::-1] + 1, "m": x > 6, "r": names["i"] > 0, "t": x.T[1:, ::2] > 3}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(line, names)
    return [names[name] for name in "xyvi"]


@pytest.mark.parametrize("line", (WITHOUT_A_WAIT.strip() + WITH_A_WAIT).splitlines())
def test_same_as_numpy(line: str) -> None:
    weft.reset_stats()
    results = run(line, weft)
    weft.eval(results)
    assert (weft.stats()["bytes_downloaded"] > 0) == (line in WITH_A_WAIT)
    assert_same(results, run(line, np), 1e-6)


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("x[m] + v", ValueError, r"\(5,\) and \(4,\)"),
        ("x[r] + i", ValueError, r"\(2, 4\) and \(3,\)"),
        ("x[m] = y[~m]", ValueError, r"\(7,\)"),
        ("x[r] = i[r]", ValueError, r"\(2,\)"),
        ("x[m].sum(1)", np.exceptions.AxisError, r"\(5,\)"),
        ("x[x < 0].max()", ValueError, "max"),
        ("i[r] += 0.5", TypeError, "cast"),
        ("x[m.T]", IndexError, "mask"),
    ],
)
def test_errors_name_the_selected_shape(line: str, error: type[Exception], message: str) -> None:
    with pytest.raises(error):
        run(line, np)
    with pytest.raises(error, match=message):
        run(line, weft)
    weft.sync()


def test_a_mask_is_counted_once() -> None:
    x = weft.arange(9)
    mask = x % 2 == 0
    assert len(x[mask]) == 5
    weft.reset_stats()
    x[mask] = weft.sort(-x[mask])
    assert weft.stats()["bytes_downloaded"] == 0
    assert x.tolist() == [-8, 1, -6, 3, -4, 5, -2, 7, 0]


def test_a_fault_in_the_mask_is_raised_by_what_needs_the_count() -> None:
    x = weft.arange(4)
    selected = x[x[x * 2] > 0]
    for use in (len, np.asarray, weft.sort, repr, lambda y: y.shape, lambda y: y[1:]):
        with pytest.raises(IndexError):
            use(selected)
    weft.sync()


def test_collected_selections_let_their_sources_go() -> None:
    with weft.Device("thresholds=65536"):
        found = []
        for _ in range(40):
            batch = weft.asarray(np.arange(2048))
            found.append(batch[batch == 7])
            del batch
        assert weft.stats()["bytes_downloaded"] >= 4 * 38
        assert weft.concat(found).tolist() == [7] * 40
