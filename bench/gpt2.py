"""Tokens a second of GPT-2 small at batch 1, in float32: Weft on each back end, and PyTorch eager.

Both have random weights and a cache updated in place, pick greedily, and keep the token on the
device. The figure is the best of a few runs.
"""

import argparse
import os
import subprocess
import time

import torch  # type: ignore[import-not-found,unused-ignore]
from torch.nn import functional  # type: ignore[import-not-found,unused-ignore]

VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS = 50257, 1024, 768, 12, 12
RUNS = 3


def random(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda") * 0.02


class Layer:
    def __init__(self) -> None:
        self.attention_norm = random(WIDTH), random(WIDTH)
        self.attention_in = random(3 * WIDTH, WIDTH), random(3 * WIDTH)
        self.attention_out = random(WIDTH, WIDTH), random(WIDTH)
        self.mlp_norm = random(WIDTH), random(WIDTH)
        self.mlp_in = random(4 * WIDTH, WIDTH), random(4 * WIDTH)
        self.mlp_out = random(WIDTH, 4 * WIDTH), random(WIDTH)
        self.keys, self.values = random(2, 1, HEADS, CONTEXT, WIDTH // HEADS)

    def __call__(self, x: torch.Tensor, start: int, end: int) -> torch.Tensor:
        normal = functional.layer_norm(x, (WIDTH,), *self.attention_norm)
        packed = functional.linear(normal, *self.attention_in).view(1, end - start, 3, HEADS, -1)
        query, key, value = packed.permute(2, 0, 3, 1, 4)
        self.keys[:, :, start:end] = key
        self.values[:, :, start:end] = value
        heads = functional.scaled_dot_product_attention(
            query, self.keys[:, :, :end], self.values[:, :, :end], is_causal=start == 0
        )
        x = x + functional.linear(heads.transpose(1, 2).reshape(-1, WIDTH), *self.attention_out)
        normal = functional.layer_norm(x, (WIDTH,), *self.mlp_norm)
        hidden = functional.gelu(functional.linear(normal, *self.mlp_in), approximate="tanh")
        return x + functional.linear(hidden, *self.mlp_out)


class Model:
    def __init__(self) -> None:
        self.tokens, self.positions = random(VOCABULARY, WIDTH), random(CONTEXT, WIDTH)
        self.layers = [Layer() for _ in range(LAYERS)]
        self.final_norm = random(WIDTH), random(WIDTH)

    def step(self, tokens: torch.Tensor, start: int) -> torch.Tensor:
        end = start + len(tokens)
        x = functional.embedding(tokens, self.tokens) + self.positions[start:end]
        for layer in self.layers:
            x = layer(x, start, end)
        last = functional.layer_norm(x[-1:], (WIDTH,), *self.final_norm)
        return functional.linear(last, self.tokens).argmax(1)

    def rate(self, prompt: int, count: int) -> float:
        token = self.step(torch.arange(prompt, device="cuda"), 0)
        torch.cuda.synchronize()
        start = time.perf_counter()
        for position in range(prompt, prompt + count):
            token = self.step(token, position)
        token.item()
        return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the compiled bench/gpt2.c")
    parser.add_argument("--prompt", type=int, default=32)
    parser.add_argument("--tokens", type=int, default=256)
    arguments = parser.parse_args()

    with torch.inference_mode():
        model = Model()
        eager = max(model.rate(arguments.prompt, arguments.tokens) for _ in range(RUNS))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"PyTorch eager {eager:7.0f} tokens/s")
    for backend in ("cuda", "webgpu"):
        command = [arguments.program, *map(str, (arguments.prompt, arguments.tokens, RUNS))]
        output = subprocess.check_output(command, env=os.environ | {"WEFT_DEVICE": backend})
        rate = max(map(float, output.split()))
        print(f"Weft {backend:8} {rate:7.0f} tokens/s  {rate / eager:.2f}x")


if __name__ == "__main__":
    main()
