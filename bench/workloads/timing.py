"""How every library is timed."""

from collections.abc import Callable
from statistics import median

BATCH_SECONDS = 0.02
BATCHES = 5


def seconds_per_call(time_calls: Callable[[int], float]) -> float:
    """The median over batches of many calls and one wait. `time_calls(n)` times one batch."""
    calls = 3
    while (elapsed := time_calls(calls)) < BATCH_SECONDS / 2:
        calls = max(2 * calls, int(calls * BATCH_SECONDS / elapsed))
    return median(time_calls(calls) for _ in range(BATCHES)) / calls
