"""`load-csv` and `save-csv`: a file as people save it gives the clean table, or an error that says where."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

from schemecu.values.errors import SchemeError

CLEAN = 'city,amount,n\nOslo,1234.5,1\n"Lima, ""P""",-2.25,2000\nZürich,,3\n'
TABLE = (
    '(("city" . #("Oslo" "Lima, \\"P\\"" "Zürich")) ("amount" . #<array f64 (3) (1234.5 -2.25 +nan.0)>) '
    '("n" . #<array s64 (3) (1 2000 3)>))'
)
SEMICOLONS = 'city;amount;n\nOslo;1234.5;1\n"Lima, ""P""";-2.25;2000\nZürich;;3\n'
SAVED_OTHERWISE = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR, and none at the end": CLEAN.replace("\n", "\r")[:-1],
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "a declared separator": "sep=|\n" + SEMICOLONS.replace(";", "|"),
    "spaces": SEMICOLONS.replace(";", " ; ").replace("\n", " \n "),
    "empty rows": "\n" + CLEAN.replace("\nZ", "\n\n  \n,,\n,\nZ") + ",,\n\n",
    "a separator at each end": CLEAN.replace("\n", ",\n"),
    "one at the end of rows alone": CLEAN.replace("\n", ",\n").replace("n,\n", "n\n"),
    "a title": "Sales, 2026\n" + CLEAN,
    "comments": "# by a tool, in metres, today\n# a, b, c, d\n" + CLEAN,
    "a padded title": "Sales;;\nBy;me;\n;;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "points between thousands": SEMICOLONS.replace(".", ",")
    .replace("1234", "1.234")
    .replace("2000", "2.000"),
    "commas between thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("2000", '"2,000"'),
    "signs": CLEAN.replace("-", "\u2212").replace("2000", "+2\u00a0000"),
    "a missing number in words": CLEAN.replace(",,", ",n/a,"),
    "a separate accent": CLEAN.replace("ü", "u\u0308"),
}


@pytest.fixture
def load(scheme, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load_text(text, options=""):
        Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return scheme(f'(load-csv "t.csv" {options})')

    return load_text


@pytest.mark.parametrize("text", SAVED_OTHERWISE.values(), ids=SAVED_OTHERWISE)
def test_every_way_of_saving_gives_one_table(load, text):
    assert load(text) == TABLE


@pytest.mark.parametrize(
    ("text", "options", "column"),
    [
        ("a\n1\n\n2\n", "", "#<array s64 (2) (1 2)>"),
        ('a\n1\n""\n \n2\n', "", "#<array f64 (3) (1.0 +nan.0 2.0)>"),
        ('"a","t;u"\n1,"x;y"\n', "", "#<array s64 (1) (1)>"),
        ("a,b\n1,x\n,y\n", "", "#<array f64 (2) (1.0 +nan.0)>"),
        ("a\n1e3\n-inf\n", "", "#<array f64 (2) (1000.0 -inf.0)>"),
        ("a\nTRUE\nfalse\n", "", "#<array bool (2) (#t #f)>"),
        ("Ions\nNa,K\n1,2\n", "", "#<array s64 (1) (1)>"),
        ("a\n", "", "#<array f64 (0) ()>"),
        ("a\n10115\n01234\n", "", '#("10115" "01234")'),
        ("a\n1\n2\n0x1F\n", "", '#("1" "2" "0x1F")'),
        ("a\n10115\n01234\n", '\'numbers "a"', "#<array s64 (2) (10115 1234)>"),
        ("a\n9007199254740993\n", "", "#<array s64 (1) (9007199254740993)>"),
        ("a\n9007199254740993\nNA\n", "", '#("9007199254740993" "NA")'),
        ("a\n99999999999999999999\n", "", '#("99999999999999999999")'),
        ("a\n1\n2\nx\n", "'text '(\"a\")", '#("1" "2" "x")'),
        ("a\nNA\nSE\nx;y\n", "", '#("NA" "SE" "x;y")'),
        ('a,b\n"x\r\ny",1\n5" nail,2\n', "", '#("x\\ny" "5\\" nail")'),
        ('a\tb\n"x\ny" \t"1"\n"C:\\"\t2\n', "", '#("x\\ny" "C:\\\\")'),
        ("full address\n12 High\n", "", '#("12 High")'),
        ("a,b\n1.234,1\n", "", "#<array f64 (1) (1.234)>"),
        ("a;b\n1.234;1\n", "'decimal #\\,", "#<array s64 (1) (1234)>"),
        ("a\n1,5\n", "'separator #\\;", "#<array f64 (1) (1.5)>"),
        ("x,y\na,2\n7,8\n", "'header 2", "#<array s64 (1) (7)>"),
        ("Source,Census\n\nland,2020,2021\nx,1,2\n", "", '#("x")'),
        (",2020,2021\nx,1,2\n", "", '#("x")'),
        ("# x,y\n1,2\n", "", "#<array s64 (1) (1)>"),
        ("net sales\n1 200\n", "'separator #\\,", "#<array s64 (1) (1200)>"),
        ("5,6\n", "'header #f", "#<array s64 (1) (5)>"),
    ],
)
def test_a_column_takes_the_type_that_loses_nothing(load, text, options, column):
    assert load(text, options).partition(" . ")[2].startswith(column + ")")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: there is no table"),
        ("a,b\n1,2\n\n3\n", "line 4: the row has 1 cell, and the table has 2"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: the row has 3 cells, and the table has 2"),
        ("a,b\nx,p,q\ny,r,s\n", "line 2: the row has 3 cells, and line 1 has 2"),
        ("a\n1,5\n2,5\n", "line 2: the row has 2 cells, and line 1 has 1"),
        ("1.5,2\n3,4\n", "line 1: expected the names of the columns, got the number 1.5"),
        ('a\n1\n""\n\n2\nx\n', 'line 6: "x" in the column "a" is not a number'),
        ("a,b\n1,2\n\nx,y,z\n1,2,3\n4,5,6\n", "line 4: the row has 3 cells, and line 2 has 2"),
        ("Sales, by city\ncity,n\nOslo,2\n", 'line 2: "n" in the column "by city" is not a number'),
        (
            "Sales, by city\n\ncity,land\nOslo,Norway\n",
            "line 1: this could be the names of the columns, or a",
        ),
        ("x y\n1 200\n3 400\n", "line 1: the columns seem to have only spaces between them"),
        ("a,,b\n1,2,3\n", "line 1: column 2 has no name"),
        ("a,a\n1,2\n", 'line 1: two columns are named "a"'),
        ('a,b\n"x\ny",1\n\nz,2\nw,#DIV/0!\n', 'line 6: "#DIV/0!" in the column "b" is not a number'),
        ("a;b\n1;2\n1.234;3\n", 'line 3: "1.234" in the column "a" could have a decimal mark'),
        ('a,b\n"1,234",2\n', 'line 2: "1,234" in the column "a" could have a decimal mark'),
        ("a;b\n1,5;2.5\n", 'line 2: "2.5" in the column "b" is not a number with a decimal comma'),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quote is not closed"),
        ('a,b\n"x,1\n"y,2\n', "line 2: a quote is not closed"),
        ('a,b\nx,1\n"say \\"y\\"",2\n', "line 3: a quote is not closed"),
        ('a;b\n"x\ny";"a "long" nail"\n', "line 3: a quote is not closed"),
        ('a\tb\n"Big" Joe\t1\n', "line 2: a quote is not closed"),
        ("# x y\n1 200\n3 400\n", "line 1: the columns seem to have only spaces between them"),
        ("city x y\nOslo 1 2\n", "line 1: the columns seem to have only spaces between them"),
        ("Oslo,\u22125\nLima,2\n", "line 1: expected the names of the columns"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4: the row has the totals"),
        ("a,b\nx,1\ny,2\nTotal,3\n,\nSource: a census,\n", "line 4: the row has the totals"),
        ("a\nx\nZürich\n".encode("latin-1"), "line 3: the file is not text in UTF-8"),
        ("a,b\n".encode("utf-16-le"), "line 1: the file is not text in UTF-8"),
    ],
)
def test_what_has_two_readings_is_an_error_at_its_line(load, text, message):
    with pytest.raises(SchemeError) as raised:
        load(text)
    assert raised.value.message.startswith(f"load-csv: t.csv: {message}") and raised.value.hint


def test_one_odd_cell_among_many_is_found(load):
    rows = "a;b\n" + "10;20\n" * 5000 + "{}\n" + "10;20\n" * 5000
    assert '"a" . #<array f64' in load(rows.format("1,5;20"))
    assert '"007"' in load(rows.format("007;20"))
    with pytest.raises(SchemeError, match='line 5002: "x"'):
        load(rows.format("10;x"))


@pytest.mark.parametrize(
    ("options", "message"),
    [("'skip 1", "no option"), ("'header", "no value"), ("'header 0", "line's number"),
     ("'text \"c\"", 'no column "c"'), ("'decimal 1", "one of the characters")],
)  # fmt: skip
def test_wrong_options(load, options, message):
    with pytest.raises(SchemeError, match=message):
        load("a\n1\n", options)


@pytest.mark.parametrize("file", ["t.csv", "t.tsv"])
def test_tables_come_back_as_they_were_saved(s, tmp_path, file):
    random, path = np.random.default_rng(16), tmp_path / file
    doubles = random.normal(size=300) * 10.0 ** random.integers(-300, 300, 300)
    doubles[:4] = np.nan, np.inf, -0.0, 5e-324
    numbers = [doubles, np.arange(300.0), random.integers(-(2**63), 2**63, 300)]
    words = ["x" + "".join(random.choice(list('a é,;\t"\n|'), 5)) + "y" for _ in range(300)]
    save = f"""(lambda (a b c words)
      (save-csv "{path}" (list (cons "a" a) (cons 'b b) (cons "c, d" c) (cons "words" words)))
      (let ((table (load-csv "{path}")))
        (list (map car table) (map cdr (reverse (cdr (reverse table))))
              (vector->list (cdr (list-ref table 3))))))"""
    names, columns, texts = s.eval(save)(*numbers, words)
    assert (names, texts) == (["a", "b", "c, d", "words"], words)
    assert [np.asarray(each).tobytes() for each in columns] == [each.tobytes() for each in numbers]


def test_no_saved_text_is_a_formula(scheme, load):
    scheme("""(save-csv "t.csv" `(("=h" . #("=1+1" " @a" "-x" "+1" "a;=b" "a-b"))
                                  ("n" . ,(f32vector -0.1 1 2 3 4 5)) (m -1 1/2 #t #f x 0)))""")
    with open("t.csv", newline="") as file:
        texts, singles, mixed = zip(*csv.reader(file), strict=True)
    assert texts == ("'=h", "'=1+1", "' @a", "'-x", "'+1", "a;'=b", "a-b")
    assert (singles[1], mixed) == ("-0.1", ("m", "-1", "0.5", "True", "False", "x", "0"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("'((a 1 2) (b 1))", 'the column "a" has 2 rows, and "b" has 1'),
        ("'((a 1) (a 2))", "given twice"),
        ("'((a (1)))", 'in the column "a"'),
        ("`((a . ,(array-fill '(2 2) 0)))", "has the shape (2 2)"),
        ("(array-iota 2)", "a list of pairs"),
        ("'()", "no columns"),
        ("""'((a "x" "") (b "y" " "))""", "row 2 has only blank strings"),
        ("""'((a " " "x"))""", "row 1 has only blank strings"),
        ("'(1)", "a pair of a name"),
    ],
)
def test_a_failed_save_leaves_the_old_file(load, failure, table, message):
    load(CLEAN)
    assert message in failure(f'(save-csv "t.csv" {table})').message
    assert (os.listdir(), Path("t.csv").read_text("utf-8")) == (["t.csv"], CLEAN)
