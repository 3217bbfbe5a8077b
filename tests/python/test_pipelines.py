"""A stencil of a stencil stays on chip, and still gives NumPy's answers."""

import os
from random import Random

import numpy as np
import pytest

import weft
from checks import assert_same


def whole_numbers(*shape, dtype=np.float32, seed=1):
    return np.random.default_rng(seed).integers(0, 5, shape).astype(dtype)


def device_options():
    """A CPU has no use for a pipeline unless it is given blocks of many threads."""
    return "thresholds=1M" + ",workgroup_size=64" * weft.current_device().shares_host_memory


def run(program, *inputs):
    """Checks the results against NumPy, and gives the summary of their plan."""
    with weft.get_device(device_options()):
        results = program(weft, *(weft.asarray(x) for x in inputs))
        summary = weft.explain(*results).split("\n\n")[0]
        weft.eval(results)
    assert_same(results, program(np, *inputs))
    return summary


def neighbours(u):
    return u[:-2, 1:-1] - u[2:, 1:-1] + u[1:-1, :-2] - 2 * u[1:-1, 2:]


def by_assignment(xp, u):
    u[1:-1, 1:-1] = neighbours(u)
    return u


SWEEPS = {
    "slices": lambda xp, u: neighbours(u),
    "assignment": by_assignment,
    "roll": lambda xp, u: xp.roll(u, 1, 0) - xp.roll(u, -1, 0) + 2 * xp.roll(u, (1, -1), (0, 1)),
    **{
        mode: lambda xp, u, mode=mode: neighbours(xp.pad(u, 1, mode))
        for mode in ("constant", "edge", "reflect", "wrap")
    },
}


@pytest.mark.parametrize("sweep", SWEEPS)
def test_sweeps_in_a_row_share_a_kernel(sweep):
    def relax(xp, u):
        for _ in range(3):
            u = SWEEPS[sweep](xp, u)
        return [u]

    summary = run(relax, whole_numbers(61, 83))
    assert summary.count("\n") < 2
    assert summary.startswith("// 1. 1 launch")
    assert "stencils pass on their results on chip" in summary


def test_staggered_fields_are_stepped_together():
    def propagate(xp, ex, ey, hz):
        for t in range(2):
            ey[0] = t
            ey[1:] -= 2 * (hz[1:] - hz[:-1])
            ex[:, 1:] -= 2 * (hz[:, 1:] - hz[:, :-1])
            hz[:-1, :-1] -= ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return [ex, ey, hz]

    assert "on chip" in run(propagate, *whole_numbers(3, 50, 70))


@pytest.mark.parametrize("size", [60, 61])
def test_red_and_black_points_are_swept_together(size):
    def relax(xp, u):
        for i, j in [(1, 1), (2, 2), (1, 2), (2, 1)]:
            rows, columns = np.s_[i:-1:2, j:-1:2]
            u[rows, columns] = (
                u[i - 1 : -2 : 2, columns] - 2 * u[rows, j + 1 :: 2] + u[rows, columns]
            )
        return [u]

    assert "on chip" in run(relax, whole_numbers(size, 131 - size))


def test_what_lies_on_a_tile_s_rim_raises_no_fault():
    def look_up(xp, u, table):
        for _ in range(2):
            u = table[(u[2:] + u[:-2] + u[1:-1]) // 3]
        return [u]

    run(look_up, whole_numbers(40, 50, dtype=np.int64), np.arange(5)[::-1].copy())


# ---- Random pipelines ----


def random_stage(random, rank):
    """A statement over the arrays a and b, which keep their shape."""
    target, source = random.choice("ab"), random.choice("ab")
    reaches = [random.choice([0, 1, 1, 2]) for _ in range(rank)]
    if rank == 3:
        reaches[random.choice([0, 2])] = 0
    axes = tuple(range(rank))
    shifts = [tuple(random.randint(-r, r) for r in reaches) for _ in range(random.randint(2, 4))]

    def window(shift):
        ends = zip(reaches, shift, strict=True)
        return ", ".join(f"{r + s}:{s - r or ''}" for r, s in ends)

    kind = random.choice(["assign", "assign", "roll", "pad", "line"])
    if kind == "line":
        place = random.choice([0, 1, -1, -2])
        return f"{target}[{place}] = {random.choice(['3', f'{source}[{place ^ 1}]'])}"
    if kind == "roll":
        return f"{target} = b - " + " + ".join(f"xp.roll({source}, {s}, {axes})" for s in shifts)
    if kind == "assign":
        terms = " - ".join(f"{source}[{window(s)}]" for s in shifts)
        return f"{target}[{window([0] * rank)}] {random.choice(['=', '+='])} {terms}"
    mode = random.choice(["constant", "edge", "reflect", "symmetric", "wrap"])
    terms = " - ".join(f"p[{window(s)}]" for s in shifts)
    return f"p = xp.pad({source}, {[(r, r) for r in reaches]}, '{mode}'); {target} = {terms} + w"


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEFT_TEST_PROGRAMS", 30)) // 10))
def test_random_pipelines_match_numpy(seed):
    random = Random(f"{os.environ.get('WEFT_TEST_SEED')} {seed}")
    shape = random.choice([(700,), (45, 70), (45, 70), (90, 33), (40, 37, 3), (20, 21, 40)])
    dtype = random.choice([np.float32, np.int32, np.int64, np.uint8])
    source = "\n".join(random_stage(random, len(shape)) for _ in range(random.randint(2, 5)))

    def program(xp, a, b, w):
        names = {"xp": xp, "a": a, "b": b, "w": w}
        exec(source, names)
        return [names["a"], names["b"]]

    a, b = whole_numbers(2, *shape, dtype=dtype)
    run(program, a, b, whole_numbers(shape[-1], dtype=dtype))
