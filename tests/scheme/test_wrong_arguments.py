"""A wrong argument is a Scheme error that names the procedure and the value."""

import importlib
import itertools
import pkgutil
import re
from pathlib import Path

import pytest

from schemecu.scheme import builtins
from schemecu.scheme.printer import written
from schemecu.scheme.reader import Reader
from schemecu.values.errors import SchemeError

STDLIB = Path(__file__).parents[2] / "stdlib"
SAMPLES = r'#t -1 2 1.0 a #\a "ab" () (1 . 2) (1 2) #(1 2) #u8(1 2) #f32(1 2)'
CASES = [
    ("(+ 1 #t)", "+: expected a number, got #t"),
    ("(apply < '(2 1 a))", "<: expected a real number, got a"),
    ("(/ 5 0)", "/: division by zero, with the dividend 5"),
    ("(modulo 5 1/2)", "modulo: expected an integer, got 1/2"),
    ("(exact +inf.0)", "exact: expected a finite number, got +inf.0"),
    ("(caddr '(1 2))", "caddr: expected a pair whose cddr is a pair, got (1 2)"),
    ("(length '#0=(1 . #0#))", "length: expected a proper list, got #0=(1 . #0#)"),
    ("(list-ref '(1 2) 2)", "list-ref: index out of range for length 2 (valid: 0 to 1): 2"),
    ("(list-tail '() (expt 10 5000))", "list-tail: expected a list of at least 1000"),
    ("(import (srfi 1)) (list-tabulate (expt 10 13) +)", "list-tabulate: out of memory"),
    ("(map 5 '())", "map: expected a procedure, got 5"),
    ("(vector-for-each 'f #() #())", "vector-for-each: expected a procedure, got f"),
    ("(assoc 1 '() 2)", "assoc: expected a procedure, got 2"),
    ("(map car 5)", "map: expected a proper list, got 5"),
    ("(for-each cons '(1) '(1 . 2))", "for-each: expected a proper list, got (1 . 2)"),
    ("(vector-map + '(1))", "vector-map: expected a vector, got (1)"),
    ('(string-map char->integer "a")', "string-map: expected a character, got 97"),
    ("(vector-ref (vector 1) -1)", "vector-ref: index out of range for length 1 (valid: 0 to 0): -1"),
    ("(vector-ref (vector 1) 0.0)", "vector-ref: expected an exact integer as the index, got 0.0"),
    ('(substring "abc" 2 1)', "substring: end out of range (valid: 2 to 3): 1"),
    ('(string-set! "abc" 0 #\\x)', 'string-set!: a string literal cannot be changed: "abc"'),
    ("(vector-copy! (vector 1) 0 #(1 2))", "vector-copy!: 2 elements do not fit in a target of length 1"),
    ("(s8vector 1 128)", "s8vector: expected an exact integer from -128 to 127 (s8), got 128"),
    ("(u32vector-set! (u32vector 1) 0 1.0)", "u32vector-set!: expected an exact integer from 0"),
    ("(f32vector-ref (f64vector 1) 0)", "f32vector-ref: expected an f32vector, got #f64(1.0)"),
    ("(u8vector-map - (u8vector 1))", "u8vector-map: expected an exact integer from 0 to 255 (u8), got -1"),
    ("(make-vector (expt 10 13))", "make-vector: out of memory"),
    ("(make-f64vector (expt 10 30) 1)", "make-f64vector: out of memory"),
    ("(expt 7 (expt 10 20))", "expt: out of memory"),
    ("(arithmetic-shift 1 (expt 10 20))", "arithmetic-shift: out of memory"),
    ("(bitwise-and 1 2.0)", "bitwise-and: expected an exact integer, got 2.0"),
    ("(display 1 (current-input-port))", "display: expected a textual output port, got #<textual input"),
    ('(open-input-file "/no/such")', 'open-input-file: No such file or directory: "/no/such"'),
    (
        '(read (open-input-string "\n\n(a"))',
        "read: unclosed bracket: this ( is never closed (string, line 3)",
    ),
]


def test_messages(scheme):
    for text, expected in CASES:
        with pytest.raises(SchemeError) as caught:
            scheme(text)
        assert " ".join([caught.value.message, *map(written, caught.value.irritants)]).startswith(expected), (
            text
        )


def public_primitives():
    exports = " ".join(re.findall(r"\(export([^)]*)\)", "".join(map(Path.read_text, STDLIB.rglob("*.sld")))))
    for module in pkgutil.iter_modules(builtins.__path__):
        table = getattr(importlib.import_module(f"{builtins.__name__}.{module.name}"), "primitives", {})
        for name in sorted(table.keys() & set(exports.split())):
            if hasattr(table[name], "primitive_name") and not re.search(
                r"[suf](8|16|64)vector|[su]32vector", name
            ):
                yield name, table[name]


def test_no_primitive_lets_a_python_error_out(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", None)
    for name, procedure in public_primitives():
        samples = [datum for datum, _ in iter(Reader(SAMPLES, "f", source=False).read, None)]
        code = procedure.__code__
        least = code.co_argcount - len(procedure.__defaults__ or ())
        most = 2 if code.co_flags & 4 else code.co_argcount
        for count in range(least, min(most, 3) + 1):
            for arguments in itertools.product(samples, repeat=count):
                try:
                    result = procedure(*arguments)
                except SchemeError as error:
                    assert error.message.startswith(f"{name}: "), arguments
                else:
                    assert not isinstance(result, (bool, str, list, tuple, complex)), (name, arguments)


def test_guard_catches_an_inlined_primitive_that_fails_again_when_explained(scheme, monkeypatch):
    def exhausted(char):
        raise OSError("no tables")

    monkeypatch.setattr("schemecu.scheme.builtins.chars._is_alphabetic_mark", exhausted)
    assert "no tables" in scheme(
        "(guard (e (#t (error-object-message e))) (list (char-alphabetic? #\\x301)))"
    )
