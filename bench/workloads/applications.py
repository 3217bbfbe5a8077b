"""One step of six programs that the scheduler was not tuned on."""

import numpy as np

from .programs import Array, Library, Results, Row


def logistic_regression(lib: Library, x: Array, labels: Array, weights: Array) -> Results:
    p = 1 / (1 + lib.xp.exp(-(x @ weights)))
    gradient = (p - labels) @ x / x.shape[0]
    return weights - 0.1 * gradient, -lib.xp.log(lib.xp.where(labels > 0.5, p, 1 - p)).mean()


def monte_carlo(lib: Library, u: Array, v: Array) -> Results:
    normal = lib.xp.sqrt(-2 * lib.xp.log(1.5 - u)) * lib.xp.cos(6.283185307179586 * v)
    prices = 100 * lib.xp.exp((0.0002 + 0.02 * normal).cumsum(1))
    return ((prices.mean(1) - 100).clip(0, None).mean(),)


def game_of_life(lib: Library, board: Array) -> Results:
    shifts = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
    neighbours = sum(lib.xp.roll(board, shift, (0, 1)) for shift in shifts)
    return (lib.cast((neighbours == 3) | ((board == 1) & (neighbours == 2)), board.dtype),)


def image_filter(lib: Library, image: Array) -> Results:
    taps = [0.0625, 0.25, 0.375, 0.25, 0.0625]
    padded, (height, width, _) = lib.pad_image(image, 2), image.shape
    blur = sum(
        taps[i] * taps[j] * padded[i : i + height, j : j + width]
        for i in range(5)
        for j in range(5)
    )
    return ((image + 1.5 * (image - blur)).clip(0.5, 1.5),)


def nearest_neighbours(lib: Library, queries: Array, points: Array) -> Results:
    d = queries[:, None] - points
    return (lib.smallest((d * d).sum(2), 10),)


def page_rank(lib: Library, sources: Array, targets: Array, rank: Array, degree: Array) -> Results:
    flow = (rank / degree)[sources]
    return (0.15 + 0.85 * lib.scatter_add(lib.xp.zeros_like(rank), targets, flow),)


def _labelled(x: Array, labels: Array, weights: Array) -> list[Array]:
    return [x - 1, (labels > 1).astype(np.float32), weights - 1]


def _inside_unit_interval(u: Array, v: Array) -> list[Array]:
    return [np.minimum(u, np.float32(1.4999)), v]


def _board(cells: Array) -> list[Array]:
    return [(cells > 1.2).astype(np.uint8)]


def _graph(sources: Array, targets: Array, rank: Array, degree: Array) -> list[Array]:
    edges = [((ends - 0.5) * (len(rank) - 1)).astype(np.int32) for ends in (sources, targets)]
    return [*edges, rank, degree * 10]


# fmt: off
APPLICATIONS = [
    Row("logistic", logistic_regression, [(500_000, 100), (500_000,), (100,)], prepare=_labelled),
    Row("monte_carlo", monte_carlo, [(200_000, 252)] * 2, prepare=_inside_unit_interval),
    Row("game_of_life", game_of_life, [(6000, 7000)], prepare=_board),
    Row("image_filter", image_filter, [(3000, 4000, 3)]),
    Row("neighbours", nearest_neighbours, [(1000, 12), (50_000, 12)]),
    Row("page_rank", page_rank, [(10_000_000,)] * 2 + [(1_000_000,)] * 2, prepare=_graph),
]
# fmt: on
