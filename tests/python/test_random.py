"""The distributions against SciPy's, and NumPy's ways of calling them."""

import pickle

import numpy as np
import pytest
from scipy import stats

import weft

COUNT = 20_000
CONTINUOUS = {
    "random()": stats.uniform(),
    "uniform(-1, 3)": stats.uniform(-1, 4),
    "normal(1, 2)": stats.norm(1, 2),
    "lognormal(1, 0.5)": stats.lognorm(0.5, scale=np.e),
    "exponential(3)": stats.expon(0, 3),
    "rayleigh(2)": stats.rayleigh(0, 2),
    "laplace(1, 2)": stats.laplace(1, 2),
    "gumbel(1, 2)": stats.gumbel_r(1, 2),
    "logistic(1, 2)": stats.logistic(1, 2),
    "pareto(3)": stats.lomax(3),
    "weibull(2)": stats.weibull_min(2),
    "power(3)": stats.powerlaw(3),
    "triangular(0, 1, 4)": stats.triang(0.25, 0, 4),
    "standard_cauchy()": stats.cauchy(),
    "standard_t(3)": stats.t(3),
    "gamma(0.3, 2)": stats.gamma(0.3, 0, 2),
    "gamma(1000)": stats.gamma(1000),
    "standard_gamma(1, dtype='f4')": stats.gamma(1),
    "chisquare(3)": stats.chi2(3),
    "f(3, 5)": stats.f(3, 5),
    "beta(0.5, 2)": stats.beta(0.5, 2),
}
DISCRETE = {
    "integers(-2, 3, endpoint=True)": stats.randint(-2, 4),
    "poisson(0.7)": stats.poisson(0.7),
    "poisson(32)": stats.poisson(32),
    "poisson(1e6)": stats.poisson(1e6),
    "binomial(9, 0.3)": stats.binom(9, 0.3),
    "binomial(100_000, 0.9)": stats.binom(100_000, 0.9),
    "binomial(64, 0.5)": stats.binom(64, 0.5),
    "binomial(40, 0.99)": stats.binom(40, 0.99),
    "negative_binomial(2.5, 0.1)": stats.nbinom(2.5, 0.1),
    "geometric(0.2)": stats.geom(0.2),
    "choice(4, p=[0.5, 0, 0.2, 0.3])": stats.rv_discrete(values=(range(4), [0.5, 0, 0.2, 0.3])),
}


@pytest.mark.parametrize("call", [*CONTINUOUS, *DISCRETE])
def test_distribution(call: str) -> None:
    source = f"rng.{call[:-1]}{'' if call.endswith('()') else ', '}size={COUNT})"
    drawn = np.asarray(eval(source, {"rng": weft.random.default_rng(1)}))
    if call in CONTINUOUS:
        uniform = CONTINUOUS[call].cdf(drawn)
    else:
        assert drawn.dtype == np.int64 and DISCRETE[call].pmf(drawn).min() > 0
        spread = np.random.default_rng(0).random(COUNT) * DISCRETE[call].pmf(drawn)
        uniform = DISCRETE[call].cdf(drawn) - spread
    assert stats.kstest(uniform, "uniform").pvalue > 0.001


def test_vectors() -> None:
    rng, cov = weft.random.default_rng(2), [[2, 1], [1, 3]]
    points = rng.multivariate_normal([1, -1], cov, COUNT)
    assert weft.allclose(weft.cov(points.T), cov, 0.05) and weft.allclose(
        points.mean(0), [1, -1], 0.05
    )
    assert weft.allclose(rng.dirichlet([1, 3], COUNT).mean(0), [0.25, 0.75], 0.03)
    counts = rng.multinomial(20, [0.2, 0.5, 0.3], COUNT)
    assert (counts.sum(1) == 20).all() and weft.allclose(counts.mean(0), [4, 10, 6], 0.02)
    drawn = rng.integers([0, 5], 7, (500, 2))
    assert (drawn.min(0).tolist(), drawn.max(0).tolist()) == ([0, 5], [6, 6])


def test_orders() -> None:
    rng, x = weft.random.default_rng(3), weft.arange(100).reshape(50, 2)
    rng.shuffle(x)
    assert sorted(x.tolist()) == weft.arange(100).reshape(50, 2).tolist() != x.tolist()
    assert sorted(rng.choice(9, 9, replace=False).tolist()) == list(range(9))
    assert sorted(rng.choice([5, 6, 7], 2, False, [0.5, 0, 0.5]).tolist()) == [5, 7]
    assert rng.choice(["a", "b"], p=[0, 1]) == "b" and rng.random(x.max()).shape == (99,)
    assert len(rng.permutation(x.max())) == 99
    rows = rng.permuted(weft.tile(weft.arange(3), (600, 1)), axis=1)
    assert len(weft.unique(rows, axis=0)) == 6


def test_a_seed_repeats_and_a_generator_moves_on() -> None:
    def draws() -> list[object]:
        weft.random.seed(4)
        rand, normal = weft.random.rand(2, 3), weft.random.normal(0, 1, 2)
        return [rand.tolist(), normal.tolist(), weft.random.uniform(), weft.random.randint(5)]

    assert draws() == draws() and [type(one) for one in draws()[2:]] == [float, int]
    rng = weft.random.default_rng([1, 2])
    first, twin = rng.random(), pickle.loads(pickle.dumps(rng))
    assert first != rng.random() == twin.random() != weft.random.default_rng().random()
    assert len({child.random() for child in rng.spawn(2)}) == 2
    state, first = weft.random.get_state(), weft.random.rand()
    weft.random.set_state(state)
    assert weft.random.rand() == first
    assert (
        weft.random.Generator(weft.random.PCG64(3)).random() == weft.random.default_rng(3).random()
    )


BAD_CALLS = """
normal(0, -1); normal([0, 1], 1, 3); gamma([1, -1]); poisson(-1); binomial(3, 1.5); integers(0)
choice(0); choice(3, 4, False); choice(2, p=[0.5, 0.6]); choice(2, p=[1.5, -0.5]); beta(0, 1)
choice(3, 3, False, [0.5, 0, 0.5]); triangular(0, 2, 1); multinomial(3, [0.8, 0.8, 0])
poisson(1e19); integers([0, 3], 3); integers(0, [9, 300], dtype="u1")
"""


@pytest.mark.parametrize("call", BAD_CALLS.strip().replace("\n", "; ").split("; "))
def test_bad_parameters(call: str) -> None:
    for xp in (np, weft):
        with pytest.raises(ValueError):
            eval(f"rng.{call}", {"rng": xp.random.default_rng(0)})
