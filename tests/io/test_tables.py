"""Tables as text: the ways that people save one give one result, or a message with its line."""

import gzip
import io
import random
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import weft

CLEAN = [[1.5, 2, -3], [4, 0.25, 6000]]
SAME = {
    "clean": "1.5,2,-3\n4,0.25,6000\n",
    "no last line end": "1.5,2,-3\n4,0.25,6e3",
    "a byte-order mark": "\ufeff1.5,2,-3\r\n4,0.25,6000\r\n",
    "old line ends": "1.5,2,-3\r4,0.25,6000\r",
    "a header": "\ufeff1st floor,item #,größe\n1.5,2,-3\n4,0.25,6000\n",
    "a header over two lines": '"a\n# b;c",b,"c, ""d"""\n1.5,2,-3\n4,0.25,6000\n',
    "a title": "Results, final\n\nx;y;z\n1.5;2;-3\n4;0.25;6000\n",
    "a separator's line": "sep=;\n1.5;2;-3\n4;0.25;6000\n",
    "empty rows": "\n,,\n1.5,2,-3\n  \n\n4,0.25,6000\n,,\n",
    "comments": '# a, "b\n1.5,2,-3 # first\n  ####\n4,0.25,6000\n',
    "quotes and spaces": '"1.5", "2" , -3\n "4",0.25,\t+6000 \n',
    "a separator at the end": "x,y,z,\n1.5,2,-3,\n4,0.25,6000,\n",
    "tabs": "sepal length\tb\tc\n1.5\t2\t-3\n4\t0.25\t6000\n",
    "bars": "1.5|2|-3\n4|0.25|6000\n",
    "aligned": "   x  y     z\n 1.5\t 2    -3\n   4  0.25  6000\n",
    "indented": "\t1.5\t2\t-3\n\t4\t0.25\t6000\n",
    "decimal commas": "x;y;z\n1,5;2;-3\n4;0,25;6000\n",
    "decimal commas and tabs": "1,5\t2\t-3\n4\t0,25\t6000\n",
    "pandas": ",0,1,2\n0,1.5,2,-3\n7,4,0.25,6000\n",
    "R": '"","x","y","z"\n"one",1.5,2,-3\n"two",4,0.25,6000\n',
}
REFUSED = {
    "1,2\n3,n/a\n": "line 2, column 2: 'n/a' is not",
    "NA,NA\n3,4\n": "line 1, column 1: 'NA' is not",
    "x,2020\n3,4\n": "line 1, column 1: 'x' is not",
    "1.5x\n2\n": "line 1, column 1: '1.5x' is not",
    "1,2\r\n\r\n#N/A,4\r\n": "line 3, column 1: '#N/A' is not",
    "1,2\n#DIV/0!,4\n": "line 2, column 1",
    "1,2,3\n4,,6\n": "line 2, column 2 is empty",
    "1,2,3\n4,5,\n": "line 2 has 2 cells, and line 1 has 3",
    "1,2\nx,y\n": "line 2, column 1",
    "price\n1,5\n2,25\n": "line 2 has 2 cells, and line 1 has 1",
    '1,"1,234.5"\n': "line 1, column 2: '1,234.5' is not",
    "1,5;2\n3.5;4\n": "line 2, column 1: '3.5' has a decimal point, but line 1, column 1",
    "7;2\n1,234;5\n": "line 2, column 1: '1,234' may be a fraction or thousands",
    "7;2\n1.234;5\n": "line 2, column 1: '1.234' may be a fraction or thousands",
    "0,1,2\n0.5,1,2\n": "line 1 counts 0, 1, ... and so may be a header",
    '1,2\n3,"4\n5,6\n': "line 2: a quote is not closed",
    "1,2\n" * 9 + "3,4\0005\n": r"line 10, column 2: '4\?5' is not",
    "x,y\n": "no row of numbers",
}


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "table.csv"


@pytest.mark.parametrize("form", SAME)
def test_forms_of_one_table(form: str, path: Path) -> None:
    path.write_bytes(SAME[form].encode())
    assert weft.load(path).tolist() == weft.loadtxt(path).tolist() == CLEAN


@pytest.mark.parametrize("text", REFUSED)
def test_doubts_are_named_with_their_line(text: str, path: Path) -> None:
    path.write_bytes(text.encode())
    with pytest.raises(ValueError, match=f"table.csv': .*{REFUSED[text]}"):
        weft.load(path)


def test_options_settle_the_doubts() -> None:
    assert weft.loadtxt(["1,250;5"], decimal=",").tolist() == [1.25, 5]
    assert weft.loadtxt(["1.250;5"], delimiter=";").tolist() == [1.25, 5]
    assert weft.loadtxt(["0,1", "0.5,1"], delimiter=",").tolist() == [[0, 1], [0.5, 1]]
    assert weft.loadtxt(["a,b,kind", "1,2,rose", "3,4,"], usecols=(1, 0)).tolist() == [
        [2, 1],
        [4, 3],
    ]
    with pytest.raises(ValueError, match="'<file>': line 1 has 2 cells, so none has the index -3"):
        weft.loadtxt(["1,2"], usecols=-3)


def test_other_encodings_must_be_named(path: Path) -> None:
    path.write_text(SAME["a header"][1:], encoding="utf-16")
    with pytest.raises(ValueError, match="UTF-16"):
        weft.load(path)
    assert weft.loadtxt(path, encoding="utf-16").tolist() == CLEAN
    path.write_text(SAME["a header"][1:], encoding="latin-1")
    assert weft.load(path).tolist() == CLEAN


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1 2\n3 4", {"unpack": True}),
        ("1\n2", {}),
        ("1 2", {"ndmin": 2}),
        ("7", {}),
        ("7", {"ndmin": 1}),
        ("nan -inf 1e999 -0.0 .5", {}),
        ("9 9 9\n\n1 2\n3 4\nend", {"skiprows": 1, "max_rows": 2}),
        ("a:1:2\nb:3:4:5", {"delimiter": ":", "usecols": [-1, 1]}),
        ("// x\n1 2 // y", {"comments": "//"}),
        ("-9223372036854775808 9223372036854775807", {"dtype": "int64"}),
        ("18446744073709551615 0", {"dtype": "uint64"}),
        ("0 1 256", {"dtype": "bool"}),
        ("0.1 70000", {"dtype": "float16"}),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
def test_loadtxt_gives_what_numpy_does(text: str, options: dict[str, Any]) -> None:
    options = {"dtype": "float32"} | options
    got, wanted = (module.loadtxt(io.StringIO(text), **options) for module in (weft, np))
    np.testing.assert_array_equal(np.asarray(got), wanted, strict=True)


@pytest.mark.parametrize(("text", "dtype"), [("128", "int8"), ("-1", "uint64"), ("1.5", "int32")])
def test_integers_must_fit(text: str, dtype: str) -> None:
    with pytest.raises(ValueError, match=f"'{text}' is not a whole number that fits {dtype}"):
        weft.loadtxt([text], dtype)


@pytest.mark.parametrize("shape", [(30_000, 3), (2, 30_000)])
def test_large_tables_keep_every_bit(shape: tuple[int, int], path: Path) -> None:
    table = np.random.default_rng(0).normal(size=shape)
    np.savetxt(path, table, delimiter=",", newline="\r\n")
    np.testing.assert_array_equal(np.asarray(weft.loadtxt(path, "float64")), table)


def test_numpys_other_text_functions(tmp_path: Path) -> None:
    weft.savetxt(tmp_path / "a.gz", weft.asarray(CLEAN), "%g", ",")
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()).decode() == SAME["clean"]
    assert weft.loadtxt(tmp_path / "a.gz").tolist() == CLEAN
    assert str(weft.genfromtxt(["1,,3"], delimiter=",").tolist()) == "[1.0, nan, 3.0]"
    (tmp_path / "raw").write_bytes(b"\1\2")
    assert weft.fromfile(tmp_path / "raw", "uint8").tolist() == [1, 2]


def test_damaged_tables_give_a_matrix_or_a_message(path: Path) -> None:
    chance = random.Random(0)
    for _ in range(1000):
        text = bytearray(chance.choice([*SAME.values(), *REFUSED]).encode())
        for _ in range(3):
            text[chance.randrange(len(text))] = chance.choice(b'\0\xff\r\n\t ,;."#-e5x')
        path.write_bytes(text)
        try:
            assert weft.load(path).ndim == 2
        except ValueError as error:
            assert "table.csv" in str(error)
