"""Times float32 layers of common networks beside cuDNN, through PyTorch, without TF32.

    PYTHONPATH=build/release/python python bench/convolution.py [--match TEXT] [--device OPTIONS]

The inputs have been through a ReLU. cuDNN may try its algorithms and keep the fastest. Each layer
runs with its channels first and last, alone and then with a bias and a ReLU.
"""

import argparse
import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from workloads.timing import seconds_per_call

import weft


class Layer(NamedTuple):
    name: str
    shape: tuple[int, ...]  # batch, channels, and the spatial axes
    outputs: int
    window: int
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    groups: int = 1
    is_transposed: bool = False


LAYERS = [
    Layer("resnet stem", (32, 3, 224, 224), 64, 7, 2, 3),
    Layer("resnet 3x3 56", (32, 64, 56, 56), 64, 3, 1, 1),
    Layer("resnet 1x1 56", (32, 64, 56, 56), 256, 1),
    Layer("resnet 3x3/2 56", (32, 128, 56, 56), 128, 3, 2, 1),
    Layer("resnet 3x3 14", (32, 256, 14, 14), 256, 3, 1, 1),
    Layer("resnet 1x1 14", (32, 1024, 14, 14), 256, 1),
    Layer("resnet 3x3 7", (32, 512, 7, 7), 512, 3, 1, 1),
    Layer("vgg 3x3 56", (16, 256, 56, 56), 256, 3, 1, 1),
    Layer("mobilenet depthwise", (32, 144, 56, 56), 144, 3, 1, 1, groups=144),
    Layer("convnext depthwise", (32, 96, 56, 56), 96, 7, 1, 3, groups=96),
    Layer("vit patches", (32, 3, 224, 224), 768, 16, 16),
    Layer("whisper 1d", (8, 512, 3000), 512, 3, 2, 1),
    Layer("unet 3d", (2, 32, 64, 64, 64), 32, 3, 1, 1),
    Layer("dcgan transposed", (64, 256, 16, 16), 128, 4, 2, 1, is_transposed=True),
]


def operands(layer: Layer, last: bool) -> list[np.ndarray]:
    generator = np.random.default_rng(0)
    channels = (layer.outputs, layer.shape[1] // layer.groups)
    window = (layer.window,) * (len(layer.shape) - 2)
    weight_shape = (*(channels[::-1] if layer.is_transposed else channels), *window)
    x = np.maximum(generator.standard_normal(layer.shape, np.float32), 0)
    weight = generator.standard_normal(weight_shape, np.float32)
    laid_out = [np.ascontiguousarray(np.moveaxis(a, 1, -1)) if last else a for a in (x, weight)]
    return [*laid_out, generator.standard_normal(layer.outputs, np.float32)]


def settings(layer: Layer) -> dict[str, int]:
    return {name: getattr(layer, name) for name in ("stride", "padding", "dilation", "groups")}


def microseconds(call: Callable[[], Any], wait: Callable[[], None]) -> float:
    def time_calls(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        return time.perf_counter() - start

    time_calls(1)
    return seconds_per_call(time_calls) * 1e6


def weft_calls(layer: Layer, last: bool, arrays: list[np.ndarray]) -> list[Callable[[], Any]]:
    x, weight, bias = map(weft.asarray, arrays)
    convolve = weft.conv_transpose if layer.is_transposed else weft.conv
    options: dict[str, Any] = {"channels_last": last, **settings(layer)}
    return [
        lambda: convolve(x, weight, **options),
        lambda: weft.relu(convolve(x, weight, bias, **options)),
    ]


def time_cudnn(
    layer: Layer, last: bool, arrays: list[np.ndarray]
) -> tuple[list[float], np.ndarray]:
    import torch

    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    x, weight, bias = (torch.from_numpy(a).cuda() for a in arrays)
    if last:
        x, weight = x.movedim(-1, 1), weight.movedim(-1, 1)
    name = f"conv{'_transpose' * layer.is_transposed}{len(layer.shape) - 2}d"
    convolve = getattr(torch.nn.functional, name)
    calls = [
        lambda: convolve(x, weight, **settings(layer)),
        lambda: convolve(x, weight, bias, **settings(layer)).relu_(),
    ]
    result = calls[1]().movedim(1, -1) if last else calls[1]()
    return [microseconds(call, torch.cuda.synchronize) for call in calls], result.cpu().numpy()


def time_weft(calls: list[Callable[[], Any]], expected: np.ndarray) -> list[float]:
    error = abs(np.asarray(calls[1]()) - expected).max() / abs(expected).max()
    if not error < 1e-4:
        raise AssertionError(f"the result is off by {error} of the largest")
    return [microseconds(lambda call=call: weft.eval(call()), weft.sync) for call in calls]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--match", default="", help="only the layers with this in their name")
    parser.add_argument("--device", action="append", help="device options; may be repeated")
    arguments = parser.parse_args()
    devices = arguments.device or ["cuda", "webgpu"]
    for last in (False, True):
        print(f"\nchannels {'last' if last else 'first'}: us alone, and with bias and ReLU")
        print(" " * 22 + "".join(f"{name:>18}" for name in ("cuDNN", *devices)))
        ratios = []
        for layer in (layer for layer in LAYERS if arguments.match in layer.name):
            arrays = operands(layer, last)
            times, expected = time_cudnn(layer, last, arrays)
            for device in devices:
                with weft.get_device(device):
                    times += time_weft(weft_calls(layer, last, arrays), expected)
            print(f"{layer.name:22}" + "".join(f"{us:9.1f}" for us in times))
            ratios.append([times[i % 2] / us for i, us in enumerate(times)])
        means = (geometric_mean(column) for column in zip(*ratios, strict=True))
        print(f"{'speed, over cuDNN':22}" + "".join(f"{mean:9.2f}" for mean in means))


if __name__ == "__main__":
    main()
