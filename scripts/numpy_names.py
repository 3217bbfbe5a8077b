"""Writes docs/numpy-names.md, which sets Weft beside NumPy's main namespace and CuPy's.

    PYTHONPATH=build/release/python python scripts/numpy_names.py CUPY/cupy/__init__.py

It reads CuPy's source and does not import it, so it needs no GPU.
"""

import ast
import sys
import textwrap
from pathlib import Path

import numpy

import weft

LEFT_OUT = {
    "Complex numbers, which Weft lacks": """
        cdouble complex128 complex64 csingle emath fft sort_complex""",
    "Eigenvalues of matrices that are not symmetric, which Weft lacks": "poly roots",
    "Polynomial classes and algebra, whose few coefficients belong on the host": """
        poly1d polyder polydiv polyint polynomial""",
    "Dtypes that a GPU has no arithmetic for: text, dates, objects, records, long floats": """
        busday_count busday_offset busdaycalendar bytes_ char character clongdouble complex256
        datetime64 datetime_as_string datetime_data flexible float128 fromregex frompyfunc is_busday
        isnat longdouble object_ rec recarray record str_ strings timedelta64 void""",
    "Subclasses of `ndarray`": "asmatrix bmat ma matrix memmap",
    "Walking or exposing host memory": "ctypeslib getbufsize nditer nested_iters setbufsize",
    "NumPy's own scalars and tables of types": """
        False_ ScalarType True_ dtypes sctypeDict typecodes typing""",
    "About NumPy's installation; `weft info` and `weft test` are Weft's": """
        core f2py get_include info show_config show_runtime test""",
    "No operation reports a floating-point error": "geterrcall seterrcall",
    "`einsum` picks its own order": "einsum_path",
    "Rarely used; it is `nextafter(x, copysign(inf, x)) - x`": "spacing",
}


def names_in_source(path: Path) -> set[str]:
    tree = ast.parse(path.read_text())
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    names = {alias.asname or alias.name for node in imports for alias in node.names}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign):
            names.update(target.id for target in node.targets if isinstance(target, ast.Name))
    return names


def listed(names: set[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names, key=lambda name: (name.lower(), name)))


def page(in_cupy: set[str]) -> str:
    in_numpy = {name for name in numpy.__all__ if not name.startswith("_")}
    in_cupy, in_weft = in_cupy & in_numpy, {name for name in in_numpy if hasattr(weft, name)}
    reasons = {reason: set(names.split()) for reason, names in LEFT_OUT.items()}
    if unexplained := (in_numpy - in_weft) ^ set().union(*reasons.values()):
        sys.exit(f"LEFT_OUT is wrong about {sorted(unexplained)}")
    same = {name for name in in_weft if getattr(weft, name) is getattr(numpy, name)}
    shared = len(in_weft & in_cupy)
    summary = (
        f"NumPy {numpy.__version__} has {len(in_numpy)} names in its main namespace, and Weft has"
        f" {len(in_weft)} of them. CuPy has {len(in_cupy)}, of which Weft has {shared}"
        f" ({shared / len(in_cupy):.1%}). `scripts/numpy_names.py` writes this page."
        " [python.md](python.md#differences-from-numpy) says where behaviour differs."
    )
    rows = (
        f"| {reason} | {listed(names & in_cupy)} | {listed(names - in_cupy)} |"
        for reason, names in reasons.items()
    )
    parts = [
        "# NumPy's names in Weft",
        textwrap.fill(summary, 100, break_on_hyphens=False),
        "## Left out",
        "\n".join(["| Reason | CuPy has | CuPy lacks too |", "| --- | --- | --- |", *rows]),
        "## Present",
        textwrap.fill(listed(in_weft - same), 100),
        "These touch no array on a device, and are NumPy's own:",
        textwrap.fill(listed(same), 100),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    text = page(names_in_source(Path(sys.argv[1])))
    (Path(__file__).parents[1] / "docs/numpy-names.md").write_text(text)
