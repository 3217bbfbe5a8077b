"""Convolutions and pools against loops over their taps, and the memory that products take."""

import itertools
import math
import os
from random import Random

import ml_dtypes
import numpy as np
import pytest

import weft

CASES = range(int(os.environ.get("WEFT_TEST_CONVOLUTIONS", 14)))


def whole_numbers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def assert_same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


class Case:
    """Random settings. The references take channels first."""

    def __init__(self, seed):
        self.random = random = Random(seed)
        self.axes = random.choice([1, 2, 2, 3])
        self.taps, self.stride, self.dilation = self.draw(1, 4), self.draw(1, 3), self.draw(1, 2)
        self.padding = list(zip(self.draw(0, 2), self.draw(0, 2), strict=True))
        self.spans = [(t - 1) * d + 1 for t, d in zip(self.taps, self.dilation, strict=True)]
        self.sizes = [span + random.randint(0, 24 // self.axes**2) for span in self.spans]
        self.batch, self.groups = random.randint(1, 3), random.choice([1, 1, 2, 3])
        self.inputs, self.outputs = random.choices([1, 3, 4, 20], k=2)
        self.last = random.random() < 0.5
        self.options = {"stride": self.stride, "padding": self.padding, "dilation": self.dilation}
        self.options["channels_last"] = self.last
        self.x = whole_numbers(self.batch, self.groups * self.inputs, *self.sizes)

    def draw(self, low, high):
        return [self.random.randint(low, high) for _ in range(self.axes)]

    def laid_out(self, x):
        return np.ascontiguousarray(np.moveaxis(x, 1, -1)) if self.last else x

    def each_tap(self, counts):
        """A tap's place in the window, and the elements that it meets in all windows."""
        for tap in itertools.product(*map(range, self.taps)):
            steps = zip(tap, self.dilation, self.stride, counts, strict=True)
            yield (..., *tap), (..., *(slice(t * d, t * d + n * s, s) for t, d, s, n in steps))

    def windows(self, x, padding, fill):
        x = np.pad(x, [(0, 0), (0, 0), *padding], constant_values=fill)
        steps = zip(x.shape[2:], self.spans, self.stride, strict=True)
        counts = [(size - span) // stride + 1 for size, span, stride in steps]
        return [(tap, x[met]) for tap, met in self.each_tap(counts)]

    def mix(self, x, weight):
        """Channels times [groups, outputs, inputs]."""
        grouped = x.reshape(self.batch, self.groups, self.inputs, -1)
        return (weight @ grouped).reshape(self.batch, -1, *x.shape[2:])

    def bias(self):
        bias = whole_numbers(self.groups * self.outputs)
        return bias, bias.reshape(-1, *[1] * self.axes)


@pytest.mark.parametrize("options", ["thresholds=1G", "binding_bytes=4K", "limits=default"])
def test_conv_on_other_devices(options):
    with weft.get_device(options):
        for seed in range(3):
            test_conv(seed)


@pytest.mark.parametrize("seed", CASES)
def test_conv(seed):
    c = Case(seed)
    weight, (bias, spread) = whole_numbers(c.groups * c.outputs, c.inputs, *c.taps), c.bias()
    expected = spread + sum(
        c.mix(x, weight[tap].reshape(c.groups, c.outputs, c.inputs))
        for tap, x in c.windows(c.x, c.padding, 0)
    )
    result = weft.conv(c.laid_out(c.x), c.laid_out(weight), bias, groups=c.groups, **c.options)
    assert_same(result, c.laid_out(expected))


@pytest.mark.parametrize("seed", CASES)
def test_conv_transpose(seed):
    c = Case(1000 + seed)
    weight, (bias, spread) = whole_numbers(c.groups * c.inputs, c.outputs, *c.taps), c.bias()
    extra = [n + 4 for n in c.draw(-4, 0)]
    full = [(n - 1) * s + span for n, s, span in zip(c.sizes, c.stride, c.spans, strict=True)]
    sums = np.zeros((c.batch, c.groups * c.outputs, *np.add(full, extra)), np.float32)
    c.x.flat[0] = np.inf  # it must reach only the results of its own window
    with np.errstate(invalid="ignore"):
        for tap, met in c.each_tap(c.sizes):
            terms = c.x.reshape(c.batch, c.groups, c.inputs, 1, -1)
            terms = terms * weight[tap].reshape(c.groups, c.inputs, c.outputs, 1)
            sums[met] += terms.sum(2).reshape(c.batch, -1, *c.sizes)
    kept = [slice(a, n - b) for (a, b), n in zip(c.padding, sums.shape[2:], strict=True)]
    arguments = c.laid_out(c.x), c.laid_out(weight), bias
    options = {"groups": c.groups, "output_padding": extra, **c.options}
    if any(part.stop <= part.start for part in kept):
        with pytest.raises(ValueError, match="no result"):
            weft.conv_transpose(*arguments, **options)
        return
    assert_same(weft.conv_transpose(*arguments, **options), c.laid_out(sums[..., *kept] + spread))


@pytest.mark.parametrize("seed", CASES)
def test_pools(seed):
    c = Case(2000 + seed)
    largest = np.max([x for _, x in c.windows(c.x, c.padding, -np.inf)], axis=0)
    assert_same(weft.max_pool(c.laid_out(c.x), c.taps, **c.options), c.laid_out(largest))
    counts_padding = seed % 2 == 0
    sums = sum(x for _, x in c.windows(c.x, c.padding, 0))
    counts = sum(x for _, x in c.windows(np.ones_like(c.x), c.padding, counts_padding))
    means = weft.avg_pool(c.laid_out(c.x), c.taps, count_include_pad=counts_padding, **c.options)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(means, c.laid_out(sums / counts), rtol=2e-7, strict=True)


def test_pools_of_integers_and_windows_that_pass_the_end():
    x = np.int8([[[-5, -7, -1, -2, -9]]])
    assert_same(weft.max_pool(x, 2), np.int8([[[-5, -1]]]))
    assert_same(weft.max_pool(x, 2, ceil_mode=True), np.int8([[[-5, -1, -9]]]))
    assert_same(weft.max_pool(x, 2, padding=1, ceil_mode=True), np.int8([[[-5, -1, -2]]]))
    assert weft.avg_pool(x, 2, ceil_mode=True).tolist() == [[[-6, -1.5, -9]]]
    assert weft.avg_pool(x, 4, stride=2, padding=1, ceil_mode=True).tolist() == [
        [[-3.25, -4.75, pytest.approx(-11 / 3, 1e-3)]]
    ]
    assert np.isnan(np.asarray(weft.max_pool(np.float32([[[1, np.nan]]]), 2))).all()


def test_same_padding_and_empty_operands():
    x, weight = np.float32([[[1, 2, 3, 4, 5]]]), np.float32([[[1, 10]]])
    assert weft.conv(x, weight, padding="same").tolist() == [[[21, 32, 43, 54, 5]]]
    assert weft.conv(x, weight, padding="same", stride=2).tolist() == [[[21, 43, 5]]]
    assert weft.conv(x, weight, padding="valid").tolist() == [[[21, 32, 43, 54]]]
    for stride in (1, 2, 3):
        assert weft.conv_transpose(x, weight, padding="same", stride=stride).shape[2] == 5 * stride
    assert weft.conv(x[:0], weight).shape == (0, 1, 4)
    assert_same(weft.conv(x[:, :0], weight[:, :0]), np.zeros((1, 1, 4), np.float32))
    assert_same(weft.conv_transpose(x[:, :0], weight[:0]), np.zeros((1, 1, 6), np.float32))


@pytest.mark.parametrize(
    ("weight", "options", "message"),
    [
        ((4, 2, 3), {}, "differ in rank"),
        ((4, 3, 3, 3), {}, "2 channels"),
        ((3, 1, 3, 3), {"groups": 2}, "2 groups"),
        ((4, 2, 9, 3), {}, "does not fit"),
        ((4, 2, 3, 3), {"stride": 0}, "stride is 0"),
        ((4, 2, 3, 3), {"padding": (1, 1, 1)}, "3 numbers"),
        ((4, 2, 3, 3), {"padding": -1}, "padding is -1"),
        ((4, 2, 3, 3), {"padding": "full"}, "padding"),
        ((4, 2, 3, 3), {"bias": np.ones(3)}, "bias"),
    ],
)
def test_bad_settings_are_named(weight, options, message):
    with pytest.raises(ValueError, match=message):
        weft.conv(whole_numbers(1, 2, 8, 8), whole_numbers(*weight), **options)


def extra_bytes(program, *inputs):
    """The most memory that it took besides its inputs and its result."""
    arrays = [weft.asarray(x) for x in inputs]
    weft.sync()
    weft.reset_stats()
    before = weft.stats()["bytes_in_use"]
    result = program(weft, *arrays)
    weft.eval(result)
    extra = weft.stats()["peak_bytes"] - before - result.nbytes
    return result, extra


@pytest.mark.parametrize("rows", [1, 3, 40])
def test_narrow_weights_are_widened_as_they_are_read(rows):
    n, k = 512, 192
    x, narrow = whole_numbers(rows, k), whole_numbers(n, k, dtype=ml_dtypes.bfloat16)
    result, extra = extra_bytes(lambda xp, x, w: x @ w.T, x, narrow)
    assert_same(result, x @ narrow.astype(np.float32).T)
    assert extra < narrow.nbytes / 4

    def dequantized(xp, x, q, scale):
        return x @ (q.astype(xp.float32) * scale).reshape(n, k).T

    inputs = x, whole_numbers(n, k // 32, 32, dtype=np.int8), whole_numbers(n, k // 32, 1)
    result, extra = extra_bytes(dequantized, *inputs)
    assert_same(result, dequantized(np, *inputs))
    assert extra < inputs[1].nbytes / 4


@pytest.mark.parametrize("last", [False, True])
def test_a_layer_stores_only_its_result(last):
    def layer(xp, x, weight, bias):
        return xp.relu(xp.conv(x, weight, bias, padding=1, channels_last=last))

    shapes = [(2, 16, 20, 20), (32, 16, 3, 3)]
    x, weight = (whole_numbers(*(s[:1] + s[2:] + s[1:2] if last else s)) for s in shapes)
    result, extra = extra_bytes(layer, x, weight, whole_numbers(32))
    assert weft.stats()["launches"] == 1 and extra < 1024
    assert result.size == math.prod((2, 32, 20, 20))
    sums = np.asarray(weft.conv(x, weight, whole_numbers(32), padding=1, channels_last=last))
    assert_same(result, np.maximum(sums, 0))
