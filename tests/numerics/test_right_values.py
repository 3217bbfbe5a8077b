"""What is easy to get subtly wrong in users' code and on other drivers, as Python reaches it."""

import numpy as np
import pytest

import weft


def test_a_function_s_declared_types_decide() -> None:
    second = weft.Function("int f(float x, int n) { return n; }", "f")
    result = np.asarray(second(weft.ones(1, dtype=weft.float32), 123456789))
    assert (result.dtype, result[0]) == (np.int32, 123456789)
    total = weft.Function("int f(int a, int b) { return a + b; }", "f")
    assert int(total.reduce(weft.asarray([200, 100], dtype=weft.uint8), 0)) == 300


def test_a_scatter_needs_its_number_of_threads() -> None:
    deposit = weft.Kernel("""kernel void deposit(const int cell[], atomic int out[]) {
        if (global_id.x < len(cell)) atomic_add(out[cell[global_id.x]], 1);
    }""")
    cells, grid = weft.arange(20000, dtype=weft.int32) % 256, weft.zeros(256, dtype=weft.int32)
    with pytest.raises(ValueError, match="scatters into it"):
        deposit(cells, grid)
    assert int(deposit(cells, grid, threads=20000).sum()) == 20000


def test_a_block_for_each_element_needs_its_number_of_blocks() -> None:
    mark = weft.Kernel("unchecked kernel void mark(int out[]) { out[block_id.x] = 1; }")
    zeros = weft.zeros(1000, dtype=weft.int32)
    with pytest.raises(ValueError, match="several threads"):
        mark(zeros)
    assert int(mark(zeros, blocks=1000).sum()) == 1000


def test_a_subnormal_number_is_not_zero() -> None:
    host = np.array([1e-40, 0, -1e-40, 2e-40], np.float32)
    x = weft.asarray(host)
    np.testing.assert_array_equal(x == 0, host == 0)
    np.testing.assert_array_equal(x.astype(weft.float64), host.astype(np.float64))
    np.testing.assert_array_equal(weft.unique_values(x), np.unique(host))
    np.testing.assert_allclose(weft.log(x[:1]), np.log(host[:1]), rtol=1e-6)


def test_remainders_are_right_in_a_long_sum() -> None:
    x = weft.full((8, 2_000_000), 10, dtype=weft.float32)
    np.testing.assert_array_equal((x % 7).sum(axis=1), 6_000_000)
