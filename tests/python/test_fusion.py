"""Scans, joins, gathers and stencils fuse with their neighbours, and still give NumPy's answers."""

import numpy as np
import pytest

import weft
from checks import assert_same


def whole_numbers(*shape, dtype=np.float32):
    return np.random.default_rng(1).integers(-4, 5, shape).astype(dtype)


def launches(program, *inputs):
    """Checks the program against NumPy. Also gives the most bytes that it stored."""
    arrays = [weft.asarray(x) for x in inputs]
    weft.reset_stats()
    before = weft.stats()["bytes_in_use"]
    result = program(weft, *arrays)
    weft.eval(result)
    stats = weft.stats()
    assert_same(result, program(np, *inputs))
    return stats["launches"], stats["peak_bytes"] - before


@pytest.mark.parametrize("length", [3, 20, 252, 257])
def test_a_scan_fuses_with_what_comes_before_and_after(length):
    def drawdown(xp, x):
        wealth = xp.cumsum(2 * x + 1, axis=1)
        highest = (
            np.maximum.accumulate(wealth, 1) if xp is np else xp.cumulative_max(wealth, axis=1)
        )
        return xp.max(highest - wealth, axis=1)

    assert launches(drawdown, whole_numbers(50, length))[0] == 1


@pytest.mark.parametrize("length", [3, 100])
def test_a_scan_keeps_negative_zero_and_infinities(length):
    x = np.full((3, length), -0.0, np.float32)
    x[1, 1], x[2, :2] = np.inf, (np.inf, -np.inf)
    with np.errstate(invalid="ignore"):
        expected = np.cumsum(x, 1)
    sums = weft.cumsum(weft.asarray(x), axis=1)
    assert_same(sums, expected)
    assert_same(weft.signbit(sums[0]), np.ones(length, bool))


def test_what_a_scan_computes_past_its_row_raises_no_fault():
    def walk(xp, table, steps):
        return table[xp.cumsum(steps, axis=1) - 1]

    launches(walk, whole_numbers(101), np.ones((5, 101), np.int64))


def test_the_halves_of_a_rotation_are_one_kernel():
    def rotate(xp, x, cosine, sine):
        return x * cosine + xp.concat([-x[..., 32:], x[..., :32]], axis=-1) * sine

    assert launches(rotate, whole_numbers(40, 50, 64), *whole_numbers(2, 50, 64))[0] == 1


def test_a_slice_of_a_stack_computes_only_its_part():
    x = weft.asarray(whole_numbers(100))
    assert "exp" not in weft.explain(weft.stack([weft.exp(x), x * 2])[1] + 1)


def test_a_reshape_that_merges_a_transpose_needs_no_copy():
    def merge_heads(xp, x, bias):
        return xp.reshape(xp.permute_dims(x, (1, 0, 2)), (30, -1)) + bias

    assert launches(merge_heads, whole_numbers(4, 30, 16), whole_numbers(64))[0] == 1


@pytest.mark.parametrize(
    "pick",
    [
        lambda xp, x, labels: x[xp.arange(len(labels)), labels],
        lambda xp, x, labels: xp.take_along_axis(x, labels[:, None], axis=1),
    ],
)
def test_picking_from_an_expression_does_not_store_it(pick):
    def margin(xp, x, labels):
        return pick(xp, 3 * (x - xp.max(x, axis=1, keepdims=True)), labels)

    x = whole_numbers(400, 301)
    assert launches(margin, x, np.arange(400) % 301)[1] < x.nbytes / 10
    with pytest.raises(IndexError):
        np.asarray(margin(weft, weft.asarray(x), weft.arange(400)))


@pytest.mark.parametrize(
    "pick",
    [
        lambda xp, x, i: x[i, i],
        lambda xp, x, i: x[xp.remainder(xp.reshape(xp.arange(x.size), x.shape), 97) == 0],
        lambda xp, x, i: xp.take(x, i * 7),
        lambda xp, x, i: xp.take(x, i, axis=1),
    ],
)
def test_picking_from_an_expression_over_offset_views(pick):
    launches(lambda xp, x, i: pick(xp, x[1:] - x[:-1], i), whole_numbers(400, 300), np.arange(9))


def test_an_index_is_checked_where_the_expression_does_not_depend_on_it():
    for rows in (1, 3):
        x = weft.broadcast_to(weft.arange(200_000), (rows, 200_000))[:, :: 1 + (rows > 1)] + 1
        with pytest.raises(IndexError):
            np.asarray(weft.take(x[:, :], weft.arange(1) + 5, axis=0)[:, :9])
    x = weft.ones((300, 400)) * 2
    with pytest.raises(IndexError):
        np.asarray(weft.take_along_axis(x, weft.arange(300)[:, None] + 200, axis=1))


@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_a_filter_stores_no_padded_copy(mode):
    def blur(xp, x):
        padded = xp.pad(x, 1, mode)
        return sum((i + j) * padded[i : i + 300, j : j + 400] for i in range(3) for j in range(3))

    x = whole_numbers(300, 400)
    assert launches(blur, x)[1] < 1.1 * x.nbytes


def test_a_roll_of_a_roll_stores_nothing_between():
    def diagonals(xp, x):
        return sum(xp.roll(xp.roll(x, i, 0), j, 1) for i in (-1, 1) for j in (-1, 1))

    x = whole_numbers(300, 400)
    assert launches(diagonals, x)[1] < 1.1 * x.nbytes


@pytest.mark.parametrize("draw", [weft.random.uniform, weft.random.normal])
@pytest.mark.parametrize("shape", [(6, 400), (6, 401), (6, 7)])
def test_random_numbers_are_the_same_in_fours_as_one_by_one(draw, shape):
    key, ones = weft.random.key(5), weft.asarray(np.ones(shape[1], np.float32))
    one_by_one = np.asarray(draw(key, shape).T * 1).T
    assert_same(draw(key, shape) * ones, one_by_one)
    assert_same(weft.max(draw(key, shape), axis=1), one_by_one.max(1))


@pytest.mark.parametrize("places", [8, 9000])
def test_scattered_sums_are_exact_over_every_exponent(places):
    generator = np.random.default_rng(2)
    count = 150_000
    indices = generator.integers(0, places, count)
    scales = 2.0 ** np.linspace(-110, 100, places).round()
    values = generator.integers(-8, 9, count) * 2.0 ** generator.integers(0, 6, count)
    expected = np.bincount(indices, values, places) * scales
    terms = weft.asarray((values * scales[indices]).astype(np.float32))
    sums = weft.scatter_add(weft.zeros(places, dtype=weft.float32), weft.asarray(indices), terms)
    assert_same(sums, expected.astype(np.float32))


def test_a_long_scan_computes_its_input_and_what_follows():
    def running_mean(xp, x, counts):
        return xp.cumsum(2 * x + 1, axis=0) * counts

    for shape in [(70_000,), (300, 40)]:
        x = whole_numbers(*shape)
        assert launches(running_mean, x, x)[1] < 1.2 * x.nbytes


def test_a_scatter_stores_neither_its_values_nor_a_copy_of_its_target():
    def overwrite(xp, x, places):
        x[places] = 7
        x[places[:5]] = x[:5]
        return x

    x = whole_numbers(10_000, 30)
    assert launches(overwrite, x, np.arange(0, 1000, 2)[::-1].copy())[1] < x.nbytes / 10


def test_small_products_and_normalisations_in_a_row_share_small_kernels():
    y, x = weft.asarray(whole_numbers(16, 16)), weft.asarray(whole_numbers(32, 32) + 5)
    w = weft.asarray(np.eye(16, dtype=np.float32))
    for _ in range(10):
        y = y @ w @ w
        x = x / x.sum(1, keepdims=True)
        x = x / x.sum(0, keepdims=True)
    for result in (x, y):
        assert max(kernel.count("\n") for kernel in weft.explain(result).split("// launch")) < 700
    assert_same(y, whole_numbers(16, 16))
    assert_same(x.sum(0), np.ones(32, np.float32), 1e-6)


@pytest.mark.parametrize("finish", [weft.eval, float])
def test_an_element_that_is_kept_lets_its_array_go(finish):
    with weft.Device(""):
        u, kept = weft.zeros((200, 200), weft.float32), []
        for _ in range(20):
            u[1:] += 1
            kept.append(u[5, 5])
            finish(kept[-1])
        assert weft.stats()["bytes_in_use"] < 3 * u.nbytes
        assert [float(x) for x in kept] == list(range(1, 21))


@pytest.mark.parametrize("summary", [lambda x: ((x - 1) ** 2).mean(), lambda x: x[3] + 1])
def test_results_that_wait_hold_a_bounded_part_of_their_inputs(summary):
    batch = np.full(16_384, 3, np.float32)
    with weft.Device("heap_cap=64M"):  # of which a quarter may be pinned
        results = [summary(weft.asarray(batch)) for _ in range(1500)]
        assert weft.stats()["peak_bytes"] < 17 << 20
        assert {float(x) for x in results[::100]} == {4}


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
@pytest.mark.parametrize(
    ("statement", "count"),
    [
        ("x[1:-1:2, 1:-1:2] = x[:-2:2, 1:-1:2] + x[1:-1:2, 2::2]", 1),
        ("x[1:-1, 7] = x[1:-1, 6] + x[2:, 8]", 1),
        ("x[:, :10] += x[::-1, 20:10:-1]", 1),
        ("x[::3, ::4] = x[::-3, 1::4][:, ::-1] * 2", 1),
        ("x[1:-1, 7] = x[:-2, 7] + x[1:-1, 8]", 2),
        ("x[:, :10] += x[:, 9:19]", 2),
    ],
)
def test_interleaved_regions_are_assigned_in_one_launch_unless_they_meet(statement, count, dtype):
    def assign(xp, x):
        exec(statement, {"x": x})
        return x

    with weft.get_device("thresholds=1M"):  # too large for a script
        assert launches(assign, whole_numbers(42, 40, dtype=dtype))[0] == count


@pytest.mark.parametrize("width", [64, 50])
def test_gathered_rows_are_summed_along_their_own_length(width):
    table, rows = whole_numbers(300, width), np.arange(7 * 90).reshape(7, 90) % 300
    launches(lambda xp, table, rows: table[rows].sum(1), table, rows)
    text = weft.explain(weft.take(weft.asarray(table), weft.asarray(rows), axis=0).sum(1))
    assert "simd for" in text or ("float4 v" in text) == (width % 4 == 0)


def test_the_summary_has_a_line_for_each_step():
    x = weft.asarray(whole_numbers(64, 64))
    summary = weft.explain(weft.sort(weft.relu(x @ x + 1)).sum()).split("\n\n")[0].splitlines()
    assert len(summary) == 3
    assert summary[0].startswith(f"// 1. routine matmul, {2 * x.nbytes} bytes; stores relu")
    assert summary[1] == f"// 2. routine sort, {2 * x.nbytes} bytes"
    assert summary[2].startswith(f"// 3. 1 launch, {x.nbytes + 4} bytes; stores sum")
    assert summary[2].endswith("it was asked for")


def test_a_view_that_was_stored_still_writes_to_its_base():
    u = weft.asarray(np.zeros((100, 100), np.float32))
    row = u[5]
    weft.eval(row)
    row[2:][1] = 3
    u[5, 4] = 7
    assert u[5, :5].tolist() == row[:5].tolist() == [0, 0, 0, 3, 7]


@pytest.mark.parametrize(
    ("dtype", "pairs"),
    [
        (np.float32, lambda xp, a, b: (a[:, :, None] + b.T[None]).min(1)),
        (np.float32, lambda xp, a, b: xp.abs(b - a[:, None]).sum(-1, keepdims=True) + 1),
        (np.int64, lambda xp, a, b: (a[:, None] - b * 2 - 2**40).max(2)[:3]),
        (np.int32, lambda xp, a, b: xp.minimum(a[:, None], -b).max(2)),
    ],
)
def test_all_pairs_over_a_long_axis_take_a_product_s_tiles(dtype, pairs):
    a, b = whole_numbers(37, 301, dtype=dtype), whole_numbers(42, 301, dtype=dtype)[::-1] - 9
    if dtype == np.float32:
        a[1, 300], a[2, 5] = np.nan, np.inf
    with weft.get_device("matmul_tile=32"):
        summary = weft.explain(pairs(weft, weft.asarray(a), weft.asarray(b))).split("\n\n")[0]
        assert ("routine matmul" in summary) == (dtype != np.int64)  # that one has a constant
        launches(pairs, a, b)


def test_a_sum_over_all_pairs_is_as_exact_as_any_other():
    a = np.full((33, 20_000), 0.1, np.float32)
    with weft.get_device("matmul_tile=32"):
        sums = weft.maximum(weft.asarray(a)[:, None], weft.asarray(a)).sum(2)
        assert_same(sums, np.full((33, 33), a[0].sum(dtype=float), np.float32), 3e-7)


def test_a_long_chain_on_large_arrays_is_not_cut_at_a_fixed_count():
    def chain(xp, x, y):
        for i in range(200):
            x = xp.minimum(x + y, i) - 1
        return x

    with weft.get_device("thresholds=1M"):
        assert launches(chain, whole_numbers(1000), whole_numbers(1000))[0] <= 3


def test_indices_that_do_not_change_are_not_sorted_again():
    generator = np.random.default_rng(3)
    places, rows = generator.integers(-500, 500, (2, 3000)), whole_numbers(3000, 8)
    with weft.Device(""):
        on_device, values, counts = weft.asarray(places), weft.asarray(rows), []

        def check(line):
            expected = np.zeros((500, 8), np.float32)
            np.add.at(expected, places[line], rows)
            weft.reset_stats()
            sums = weft.scatter_add(weft.zeros((500, 8), weft.float32), on_device[line], values)
            assert_same(sums, expected)
            counts.append(weft.stats()["launches"])

        for line in (0, 0, 0, 1, 1, 1):
            check(line)
        on_device[1, :9] = places[1, :9] = 7
        weft.eval(on_device)
        check(1)
        if counts[0] > 2:  # a CPU adds in order, with no sort
            assert counts[2] == counts[5] < counts[0] == counts[6]
        on_device = values = None
        assert weft.stats()["bytes_in_use"] == 0
