"""Continues a text with the gpt2 example. Needs huggingface_hub and tokenizers 1 or later."""

import argparse
import subprocess
import sys

from huggingface_hub import hf_hub_download  # type: ignore[import-not-found,unused-ignore]
from tokenizers import Tokenizer  # type: ignore[import-not-found,import-untyped,unused-ignore]

MODEL = "openai-community/gpt2"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text")
    parser.add_argument("--tokens", type=int, default=20, help="how many to add")
    parser.add_argument("--program", default="build/release/gpt2", help="the compiled example")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    weights = hf_hub_download(MODEL, "model.safetensors")
    ids = tokenizer.encode(arguments.text).ids
    if not ids:
        parser.error("the text is empty")
    command = [arguments.program, weights, str(arguments.tokens), *map(str, ids)]
    try:
        run = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    except OSError as error:
        parser.error(f"{error}; build the example with `make`, or name it with --program")
    if run.returncode == 0:
        print(tokenizer.decode(ids + [int(word) for word in run.stdout.split()]))
    return run.returncode


if __name__ == "__main__":
    sys.exit(main())
