"""The gpt2 example against NumPy in float64, on a tiny random model.

With WEFT_GPT2_WEIGHTS naming the published model.safetensors, it checks that model instead.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

Floats = NDArray[np.float64]
PROMPT = [464, 2068, 7586, 21831, 18045, 625, 262, 16931, 3290, 13, 383]
NEW_TOKENS = 20


def reference_logits(weights: dict[str, Floats], ids: list[int]) -> Floats:
    """The logits after each token, with no cache."""

    def norm(x: Floats, name: str) -> Floats:
        normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return np.asarray(normal * weights[f"{name}.weight"] + weights[f"{name}.bias"])

    def linear(x: Floats, name: str) -> Floats:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    count = len(ids)
    x = weights["wte.weight"][ids] + weights["wpe.weight"][:count]
    for layer in range(sum(name.endswith("ln_1.bias") for name in weights)):
        packed = linear(norm(x, f"h.{layer}.ln_1"), f"h.{layer}.attn.c_attn")
        query, key, value = packed.reshape(count, 3, -1, 64).transpose(1, 2, 0, 3)
        scores = np.where(np.tri(count), query @ key.mT / 8, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        heads = shares / shares.sum(-1, keepdims=True) @ value
        x = x + linear(heads.transpose(1, 0, 2).reshape(count, -1), f"h.{layer}.attn.c_proj")
        hidden = linear(norm(x, f"h.{layer}.ln_2"), f"h.{layer}.mlp.c_fc")
        hidden *= (1 + np.tanh(np.sqrt(2 / np.pi) * (hidden + 0.044715 * hidden**3))) / 2
        x = x + linear(hidden, f"h.{layer}.mlp.c_proj")
    return norm(x, "ln_f") @ weights["wte.weight"].T


@pytest.fixture(scope="module")
def weights_path(tmp_path_factory: pytest.TempPathFactory) -> str:
    if "WEFT_GPT2_WEIGHTS" in os.environ:
        return os.environ["WEFT_GPT2_WEIGHTS"]
    width = 128
    parts = {"ln_1": (width,), "attn.c_attn": (width, 3 * width), "attn.c_proj": (width, width)}
    parts |= {"ln_2": (width,), "mlp.c_fc": (width, 4 * width), "mlp.c_proj": (4 * width, width)}
    affine = {f"h.{layer}.{part}": parts[part] for layer in range(2) for part in parts}
    affine["ln_f"] = (width,)
    shapes = {f"{name}.weight": shape for name, shape in affine.items()}
    shapes |= {f"{name}.bias": shape[-1:] for name, shape in affine.items()}
    shapes |= {"wte.weight": (22000, width), "wpe.weight": (32, width)}
    random = np.random.default_rng(0)
    path = str(tmp_path_factory.mktemp("gpt2") / "model.safetensors")
    arrays = {name: random.normal(0, 0.3, shape).astype("f4") for name, shape in shapes.items()}
    save_file(arrays, path)
    return path


def run(*arguments: object) -> subprocess.CompletedProcess[str]:
    program = Path(os.environ["WEFT_BUILD_DIR"]) / "gpt2"
    command = [str(word) for word in (program, *arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_logits_and_greedy_tokens_match(weights_path: str, tmp_path: Path) -> None:
    generated = run(weights_path, NEW_TOKENS, *PROMPT)
    assert generated.returncode == 0, generated.stderr
    ids = [int(word) for word in generated.stdout.split()]
    weights = {name: array.astype(np.float64) for name, array in load_file(weights_path).items()}
    wanted = reference_logits(weights, PROMPT + ids[:-1])[len(PROMPT) - 1 :]
    assert len(ids) == NEW_TOKENS
    assert ids == wanted.argmax(-1).tolist()

    assert run(weights_path, tmp_path / "logits.npy", *PROMPT).returncode == 0
    error = np.abs(np.load(tmp_path / "logits.npy")[0] - wanted[0]).max()
    print(f"largest error of a logit: {error:.1e}")
    assert error < 1e-3


@pytest.mark.parametrize(
    ("arguments", "message"), [((1, 10**6), "no token id"), ((5000, 1), "the count must be")]
)
def test_bad_arguments_are_named(weights_path: str, arguments: list[int], message: str) -> None:
    refused = run(weights_path, *arguments)
    assert refused.returncode == 1
    assert message in refused.stderr
