"""Loops of small steps share launches and need no plans, and still give NumPy's answers."""

import os
from random import Random

import numpy as np
import pytest

import weft
from checks import assert_same


def whole_numbers(*shape, dtype=np.int32, seed=1):
    return np.random.default_rng(seed).integers(0, 5, shape).astype(dtype)


def many_threads():
    """On a CPU each statement is a launch, unless its blocks are given many threads."""
    return ",workgroup_size=64" * weft.current_device().shares_host_memory


def run(program, *inputs, options="", rtol=0):
    """Checks the results and the inputs against NumPy, and gives the device's counters."""
    stats = run_on(options, program, [x.copy() for x in inputs], rtol)
    if many_threads():
        return run_on(options + many_threads(), program, inputs, rtol) | {"plans": stats["plans"]}
    return stats


def run_on(options, program, inputs, rtol):
    with weft.Device(options):
        arrays = [weft.asarray(x) for x in inputs]
        results = [*arrays, *(program(weft, *arrays) or [])]
        weft.eval(results)
        stats = weft.stats()
        assert_same(results, [*inputs, *(program(np, *inputs) or [])], rtol)
    return stats


@pytest.mark.parametrize("is_eager", [False, True])
def test_slices_that_grow_need_no_plans(is_eager):
    def substitute(xp, a, x):
        for i in range(len(x)):
            x[i] = (x[i] - a[i, :i] @ x[:i]) & 7
            if is_eager and xp is weft:
                weft.eval(x)

    stats = run(substitute, whole_numbers(300, 300), whole_numbers(300))
    assert stats["plans"] == 0
    assert stats["compiles"] <= 2
    assert stats["launches"] <= (300 if is_eager else 20)


def test_rows_and_columns_that_slide_need_no_plans():
    def sweep(xp, a):
        for i in range(1, len(a)):
            a[1:-1, i] = (a[1:-1, i - 1] + a[i, 1:-1]) & 7

    stats = run(sweep, whole_numbers(200, 200))
    assert (stats["plans"], stats["compiles"]) == (0, 1)
    assert stats["launches"] <= 10
    assert stats["peak_bytes"] < 1.5 * 200 * 200 * 4


def test_steps_of_many_blocks_need_no_plans_as_their_lengths_vary():
    def covary(xp, data, out):
        for i in range(len(out)):
            out[i:, i] = out[i, i:] = data[:, i] @ data[:, i:]

    assert run(covary, whole_numbers(500, 70), whole_numbers(70, 70))["plans"] == 0


def test_short_lengths_that_vary_share_a_kernel():
    x = whole_numbers(40, 7, dtype=np.float32)
    with weft.Device(""):
        on_device = weft.asarray(x)
        for n in range(2, 40):
            assert_same(on_device[:n].mean(0), x[:n].mean(0))
        assert weft.stats()["compiles"] == (3 if many_threads() else 1)  # two sums, and a division


def test_the_boundaries_after_a_sweep_share_a_launch():
    def relax(xp, p):
        for _ in range(3):
            p[1:-1, 1:-1] = p[1:-1, 2:] + p[1:-1, :-2] - p[2:, 1:-1]
            p[:, -1] = p[:, -2]
            p[0] = p[1]
            p[:, 0] = p[:, 1] * 2
            p[-1] = 0

    assert run(relax, whole_numbers(150, 130))["launches"] <= 3 * 3


def test_independent_arrays_of_any_sizes_share_launches():
    def step(xp, *arrays):
        speeds = [2 * g + 1 for g in arrays]
        return [*speeds, *(g * g - v for g, v in zip(arrays, speeds, strict=True))]

    arrays = [whole_numbers(3 + 11 * i, 2 + 7 * i) for i in range(24)]
    assert run(step, *arrays)["launches"] <= 2


def test_more_independent_statements_than_one_launch_takes():
    def fill(xp, *rows):
        for i, row in enumerate(rows):
            row[i % 9] = i

    run(fill, *whole_numbers(140, 9))


def test_a_script_keeps_the_old_values_that_are_still_wanted():
    def shuffle(xp, a):
        seen = [a.copy()]
        for i in range(12):
            a[i], a[19 - i] = a[19 - i], a[i]
            seen.append(a[:3] * 2)
        return seen

    run(shuffle, np.arange(20, dtype=np.int32))


def test_a_fault_spoils_only_what_came_from_it():
    x, y, places = weft.asarray(whole_numbers(9)), weft.asarray(whole_numbers(9)), weft.arange(9)
    x[:2] = x[places[:2] + 8]
    y[:2] = 7
    weft.eval(x, y)
    x[3], y[3] = 1, 1
    weft.eval(x, y)
    for _ in range(2):
        with pytest.raises(IndexError):
            np.asarray(x)
    assert y[:4].tolist() == [7, 7, whole_numbers(9)[2], 1]


def test_sums_keep_their_digits_and_their_special_values():
    x = np.full((4, 20_001), 0.1, np.float32)
    x[1, 7], x[2, 7:9], x[3] = np.inf, (np.inf, -np.inf), np.nan
    on_device = weft.asarray(x)
    with np.errstate(invalid="ignore"):
        for row in range(4):
            assert_same(on_device[row, 1:].sum(), np.float32(x[row, 1:].sum(dtype=float)), 2e-7)
            assert_same(on_device[row, 1:].max(), x[row, 1:].max())


def test_arrays_in_more_slabs_than_a_kernel_can_bind():
    def mix(xp, *arrays):
        for i in range(1, len(arrays)):
            arrays[i][i] = arrays[i - 1][i - 1] + arrays[i][0]

    arrays = [whole_numbers(9000 + i, seed=i) for i in range(12)]
    for count in (3, 12):
        run(mix, *arrays[:count], options="binding_bytes=64K")


def test_explain_counts_a_script_s_statements():
    x = weft.asarray(whole_numbers(50))
    for i in range(1, 10):
        x[i] = x[:i].sum()
    summary = weft.explain(x).split("\n\n")[0]
    launches = "18 launches" if many_threads() else "1 launch, 360 bytes"
    assert summary == f"// 1. {launches}; a script runs 18 statements: they were asked for"


# ---- Random loops ----

STATEMENTS = """
a[{i}, {s}] = wrap(b[{t}, {j}] + a[{k}, {u}])
a[{s}, {j}] = a[{i}, {t}].copy()
a[{s}, {t}] = b[{u}, {s}].T
a[{s}, {t}] = wrap(a[{u}, {s}] + v[{t}])
b[{i}, {j}] = wrap((a[{k}, {s}] * v[{t}]).sum())
b[{s}, {i}] = wrap(b[{t}, {u}] @ v[{s}])
v[{s}] = wrap(v[{t}] @ a[{u}, {s}])
v[{s}] = xp.where(b[{t}, {u}].max(0) > 6, v[{u}], 1)
v[{s}] = a[{t}, {u}].min(1) + xp.any(b[{i}] > 8)
v[{s}] = v[(xp.arange({n}) * 3) % len(v)]
v[{i}], v[{j}] = v[{j}], v[{i}]
a, b = b, a
b = wrap(a + b)
kept.append(a[{i}, {s}] * 2)
kept.append(b[{i}, {j}])
kept.append(v.copy())
xp is np or xp.eval(a, v)
""".strip().splitlines()


def wrap(x):
    return (x.astype(np.int32) & 7).astype(x.dtype)


def random_slice(random, size, length):
    step = random.choice([1, 1, 1, -1] + [2] * (2 * length <= size))
    reach = (length - 1) * abs(step)
    first = random.randrange(size - reach) + (reach if step < 0 else 0)
    stop = first + length * step
    return f"{first}:{stop if stop >= 0 else ''}:{step}"


def random_loop(random, size):
    body, lines = random.sample(STATEMENTS, random.randint(1, 4)), []
    for _ in range(random.choice([1, 4, 30])):
        for statement in body:
            n = random.choice([1, 2, random.randint(1, size), size])
            slices = {name: random_slice(random, size, n) for name in "stu"}
            places = {name: random.randrange(size) for name in "ijk"}
            lines.append(statement.format(n=n, **slices, **places))
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEFT_TEST_PROGRAMS", 30)) // 5))
def test_random_loops_match_numpy(seed):
    random = Random(f"{os.environ.get('WEFT_TEST_SEED')} {seed}")
    size = random.choice([5, 23, 90])
    dtype = random.choice([np.float32, np.float32, np.int64, np.uint8, np.int32])
    source = random_loop(random, size)

    def loop(xp, a, b, v):
        names = {"xp": xp, "np": np, "wrap": wrap, "a": a, "b": b, "v": v, "kept": []}
        exec(source, names)
        return [names["a"], names["b"], *names["kept"]]

    inputs = [whole_numbers(size, size, dtype=dtype, seed=i) for i in range(2)]
    # Given a size of block, a CPU runs the kernel that GPUs get.
    options = f"thresholds={random.choice([1, 1, 32, 512])}" + ",workgroup_size=32" * (seed % 2)
    run(loop, *inputs, inputs[0][0].copy(), options=options)
