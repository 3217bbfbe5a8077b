"""Random array programs give NumPy's results, however they are fused.

WEFT_TEST_PROGRAMS=5000 runs that many, and WEFT_TEST_SEED picks other ones. A failure shows the
shortest program found, which runs as it is printed after `from programs import *; xp = weft`.
"""

import contextlib
import os
from random import Random

import numpy as np
import pytest
from hypothesis import HealthCheck, given, note, seed, settings
from hypothesis import strategies as st

import reference
import weft
from programs import Program, Refused
from steps import ELEMENTWISE, Steps

COUNT = int(os.environ.get("WEFT_TEST_PROGRAMS", 30))


def build_and_check(program: Program, salt: int, step_seeds: list[int]) -> None:
    random = Random(salt)
    while not program.values:
        with contextlib.suppress(Refused):
            Steps(program, random).source()
    # A step draws from its own seed, so Hypothesis shrinks a program by dropping steps.
    for step_seed in step_seeds:
        with contextlib.suppress(Refused):
            Steps(program, Random(f"{salt} {step_seed}")).any_step()
    outputs = [program.values[-1], *random.choices(program.values, k=2)]
    if random.random() < 0.6:
        program.run(f"xp.eval({', '.join(x.name for x in outputs)})")
    for output in outputs:
        program.check(output)


# Lower thresholds send these small programs down the paths of large ones.
@pytest.mark.parametrize("thresholds", ["1", "512", "1G"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@seed(int(os.environ.get("WEFT_TEST_SEED", 0)))
@settings(max_examples=COUNT, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 2**48), st.lists(st.integers(0, 2**16), min_size=1, max_size=20, unique=True))
def test_random_programs_match_numpy(thresholds: str, salt: int, step_seeds: list[int]) -> None:
    program = Program()
    try:
        with np.errstate(all="ignore"), weft.get_device(f"thresholds={thresholds}"):
            build_and_check(program, salt, step_seeds)
    finally:
        note("\n".join(program.lines))


def test_every_elementwise_operation_has_a_reference() -> None:
    assert len(ELEMENTWISE) > 70
    assert [name for name in ELEMENTWISE if not hasattr(reference, name)] == []
