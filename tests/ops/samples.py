"""Turns the C samples in the documents into programs, and runs them."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["WEFT_BUILD_DIR"])
INCLUDES = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <weft.h>\n"
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Werror"]
C_BLOCK = re.compile(r"^```c\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


@dataclass
class Sample:
    source: str
    output: str


def samples_in(document: Path, ending: str = "") -> list[Sample]:
    """A block with a main is a program. The others form one more, whose main is all the blocks
    that do not start with `static`, then `ending`. A text block right after one is its output."""
    samples, functions, statements, output = [], "", "", ""
    for code, shown in C_BLOCK.findall(document.read_text()):
        if "int main(" in code:
            samples.append(Sample(code, shown))
        elif code.startswith("static"):
            functions += code
        else:
            statements += code
            output += shown
    if statements:
        samples.append(
            Sample(f"{INCLUDES}{functions}int main(void) {{\n{statements}{ending}}}\n", output)
        )
    return samples


def run(*command: str | Path, cwd: Path) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compile_and_run(source: str, folder: Path) -> str:
    (folder / "sample.c").write_text(source)
    includes = [f"-I{ROOT / 'include'}", f"-I{Path(__file__).parent}"]
    linking = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lweft", "-lm"]
    run("cc", "-std=c11", *WARNINGS, *includes, "sample.c", "-o", "sample", *linking, cwd=folder)
    return run(folder / "sample", cwd=folder)
