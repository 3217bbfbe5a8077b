"""A write, also through a view or a second name, does what it does in NumPy."""

import numpy as np
import pytest

import weft
from checks import assert_same, sample_arrays

SAME_AS_NUMPY = """
x[0][1] = 5
row = x[0]; row += 1
row = x[0]; x += 1; v = row
y = x; y *= 2
y = x.copy(); y *= 2
y = xp.asarray(x); y[0] = -1
y = x.astype(xp.float32); y[0] = -1
y = xp.astype(x, xp.float32, copy=False); y[0] = -1
y = x + 1; x[:] = 0; v = y
x.T[1:, ::-1][0] = i
x.reshape(2, 6)[1, ::2] = -1
x.T.reshape(12)[0] = -1
v[::2].ravel()[0] = -1; xp.ascontiguousarray(x.T)[0] = -1; xp.ascontiguousarray(x[1:])[0] = -2
x.ravel()[5] = -1; x.flatten()[6] = -1
xp.flip(x, 1)[:, 0] = 9; xp.expand_dims(v, 0)[0, 1] = 9; xp.unstack(x)[1][1] = 9
xp.einsum("ii->i", x[:, :3])[:] = -1
for row in x: row -= row[0]
first = v[0]; v[0] = v[1]; v[1] = first
first = v[0]; first += 1
first = v[0, ...]; first += 1
total = i.sum(); kept = total; total /= 2; i = kept; v = total
x[0], x[1] = x[1], x[0]
x[1:] += x[:-1]
x[:, :3] += x[:, :3].T
x[1] += 1; x[1, 1] -= 1; x[i] += 1; x[x > 6] *= 2
x[i.argmax()][1] = -1; x[i.argmin()] += 1
x[1:][[0, 1], [1, 2]] = [7, 8]
x.T[x.T > 5] = 0
x[i][0] = -1
x[xp.zeros(0, bool)] = 1; x[xp.zeros((3, 0), bool)] = 1
x = x[:, :0].copy(); x.T[::2] = 1; y = x[1:]; y += 1
xp.add(x, 1, out=x); xp.negative(v, v); xp.add(v, 1, out=x)
xp.less(v, 2, out=x[0]); xp.abs(v, x[1])
x[0] = [1, 2, 3, 4]; x[1] = np.arange(4); x[2] = v[None]; i[0] = 2.7
i = xp.zeros(2, xp.int64); i[:] = [2**60 + 1, 1]
x += xp.ones(4); i += xp.asarray([1, 2, 3])
x @= xp.eye(4, dtype=xp.float32)[::-1]; i **= 2; i //= 2; i <<= 1
x[:0][:] = 1; x[3:] += 1
y = xp.zeros((3, 4), xp.float32); column = y[:, 1]; y[1] = v; v = column
y = np.ones(4, np.float32); z = y[:]; z += v; v = xp.asarray(y)
"""

RAISES_AS_NUMPY = """
i += 0.5
i /= 2
v += x
x[0] = i
x[3] = 0
x[0][4] = 0
x[[0, 3]] = 0
x[1:][[0, 2]] = 0
i[0] = 2**40
x[0, 0][...] = 1
xp.broadcast_to(v, (3, 4))[0] = 1
y = xp.broadcast_to(v, (3, 4))[0]; y += 1
del x[0]
"""


def variables(namespace: dict[str, object]) -> list[object]:
    return [namespace[name] for name in "xvi"]


@pytest.mark.parametrize("statements", SAME_AS_NUMPY.strip().splitlines())
def test_write(statements: str) -> None:
    ours, theirs = sample_arrays(weft), sample_arrays(np)
    exec(statements, ours)
    exec(statements, theirs)
    assert_same(variables(ours), variables(theirs))


@pytest.mark.parametrize("statements", RAISES_AS_NUMPY.strip().splitlines())
def test_a_refused_write_changes_nothing(statements: str) -> None:
    with pytest.raises(Exception) as from_numpy:  # noqa: B017
        exec(statements, sample_arrays(np))
    public = next(kind for kind in from_numpy.type.__mro__ if "._" not in kind.__module__)
    ours = sample_arrays(weft)
    with pytest.raises(public):
        exec(statements, ours)
    assert_same(variables(ours), variables(sample_arrays(np)))


def test_numpys_functions_write_to_the_array_itself() -> None:
    x = weft.zeros(3)
    np.add(1, 2, out=x)
    np.add.at(x, [0, 0], 1)
    np.put(x, 1, 7)
    assert x.tolist() == [5, 7, 3]
    assert np.sum(np.ones((2, 3)), 0, None, x).tolist() == x.tolist() == [2, 2, 2]


def test_a_computed_array_of_rank_0_can_be_assigned_to() -> None:
    total = weft.arange(4).sum()
    total[...] = 1
    total[total > 0] += 2
    assert total.item() == 3


def test_live_views_do_not_make_assignment_copy() -> None:
    with weft.Device():
        x = weft.asarray(np.zeros((1000, 250), np.float32))
        rows, before = list(x[:3]), weft.stats()["bytes_in_use"]
        for step in range(3):
            rows[step] += 1
            x[-1] = rows[step]
            weft.eval(x)
        assert float(x.sum()) == 1000
        assert weft.stats()["peak_bytes"] < before + x.nbytes // 10
