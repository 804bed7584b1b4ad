import pytest

from schemecu.scheme.printer import written
from schemecu.scheme.reader import NESTING_LIMIT, IncompleteInput, load_text, read_source
from schemecu.values.errors import SchemeError


def read_all(text):
    return " ".join(written(datum) for datum, _ in read_source(text, "f"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(a [b . c] . (d))", "(a (b . c) d)"),
        ("'a `(,b ,@c)", "(quote a) (quasiquote ((unquote b) (unquote-splicing c)))"),
        ("#t #true #F #false #f32(1 1/2) #U8(255) #s16(-1)", "#t #t #f #f #f32(1.0 0.5) #u8(255) #s16(-1)"),
        (r"#\a #\( #\x #\x41 #\space #\λ", r"#\a #\( #\x #\A #\space #\λ"),
        ('"a\\x41;\\t\\"\\  \n  b"', r'"aA\t\"b"'),
        (r"|a b| |\x41;| + - ... 1+ -> <<<", "|a b| A + - ... 1+ -> <<<"),
        ("a ; b\n#| c #| d |# |# #;(e f) #; #; g h i", "a i"),
        ("#!/usr/bin/env schemecu\nA #!fold-case A #\\SPACE |B| #!no-fold-case A", "A a #\\space B A"),
        ("#0=(a #1=#(#0# #1#) . #0#)", "#0=(a #1=#(#0# #1#) . #0#)"),
        ("(f #<<END\n  one \\n\n\nEND2\nEND\n) #<<E\nE", r'(f "  one \\n\n\nEND2") ""'),
        ('\ufeff(a\r\n\f\t"b\r\nc"\xa0d)', r'(a "b\nc" d)'),
        (
            "#!eof ##car #!optional #&(a #&1) #'a #0=#&#0#",
            "#<eof> ##car #!optional #&(a #&1) (syntax a) #0=#&#0#",
        ),
        (r'"\x1b[\101\0\u03bb1\f" #\u03bb', r'"\x1b;[A\x0;λ1\xc;" #\λ'),
        ("#xFF #e1.5 #i1/4 1e3 -.5 +i 1@0 #b-101", "255 3/2 0.25 1000.0 -0.5 +i 1 -5"),
    ],
)
def test_reads(text, expected):
    assert read_all(text) == expected


def test_positions_of_lists_and_elements():
    [(datum, position)] = read_source('\n  (a "x\ny" \n (b))', "f")
    places = [
        position,
        datum.position,
        datum.car_position,
        datum.cdr.car_position,
        datum.cdr.cdr.car.position,
    ]
    assert list(map(repr, places)) == ["f:2:3", "f:2:3", "f:2:4", "f:2:6", "f:4:2"]


@pytest.mark.parametrize(
    ("text", "start", "lines"),
    [(' "a\nb"', "f:1:3", ()), ('"a\\nb\\\nc\nd"', "f:1:2", (1, 1, 3)), ("\n#<<E\na\nb\nE", "f:3:1", ())],
)
def test_strings_know_their_source_lines(text, start, lines):
    origin = read_source(text, "f")[0][0].origin
    assert (repr(origin.start), origin.lines) == (start, lines)


@pytest.mark.parametrize(
    "text", ["(a", "[a (b)", '"a', '"a\\"', "|a", "#| a", "'", "#;", "#(", "#<<E\na", "#0="]
)
def test_incomplete_text_is_told_from_wrong_text(text):
    with pytest.raises(IncompleteInput):
        read_source(text, "f")


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("a)", "f:1:2", "no bracket is open"),
        ("(a\n b]", "f:2:3", "opened at line 1, column 1"),
        ("(display \u201chi\u201d)", "f:1:10", "typographic quote"),
        ("a \x1b[0m", "f:1:3", "colour code"),
        ("ab\x00", "f:1:3", "control character"),
        ("(. a)", "f:1:2", "misplaced dot"),
        ("(a . b c)", "f:1:9", "exactly one datum"),
        ("(a ')", "f:1:4", "no datum after it"),
        ("#u8(1 256)", "f:1:7", "from 0 to 255"),
        ("#f32(a)", "f:1:6", "a real number"),
        (r"#\bell", "f:1:1", "unknown character"),
        (r'"\q"', "f:1:2", "unknown escape"),
        (r'"\xD800;"', "f:1:2", "bad \\x escape"),
        (r'"\x41b"', "f:1:2", "bad \\x escape"),
        ("#xZ", "f:1:1", "bad number"),
        ("#:key", "f:1:1", "unknown syntax"),
        ("#1#", "f:1:1", "no label"),
        ("#1=#1#", "f:1:1", "nothing but itself"),
        pytest.param("(" * (NESTING_LIMIT + 1), f"f:1:{NESTING_LIMIT + 1}", "too deep", id="too deep"),
    ],
)
def test_wrong_text(text, place, words):
    with pytest.raises(SchemeError) as caught:
        read_source(text, "f")
    assert not isinstance(caught.value, IncompleteInput)
    assert (caught.value.kind, repr(caught.value.position)) == ("read", place)
    assert words in caught.value.message


def test_unclosed_bracket_says_where_it_opened_and_where_it_should_end():
    with pytest.raises(IncompleteInput) as caught:
        read_source("(ok)\n(define (f)\n  (g)\n(f)\n", "f")
    assert repr(caught.value.position) == "f:2:1"
    assert "before line 4" in caught.value.hint


def test_nesting_up_to_the_limit():
    text = "(" * NESTING_LIMIT + ")" * NESTING_LIMIT
    assert read_all(text) == text


@pytest.mark.parametrize(("encoding", "place"), [("utf-16", (1, 1)), ("cp1252", (2, 14))])
def test_another_encoding_is_an_error_at_its_first_byte(tmp_path, encoding, place):
    (tmp_path / "a.scm").write_bytes('\n(display "café")'.encode(encoding))
    with pytest.raises(SchemeError, match="not UTF-8") as caught:
        load_text(tmp_path / "a.scm")
    assert (caught.value.position.line, caught.value.position.column) == place


@pytest.mark.parametrize("ending", [r"\n", r"\r", r"\r\n"])
def test_any_line_ending_in_a_port_ends_a_comment_or_continues_a_string(ending, scheme):
    assert scheme(rf'(read (open-input-string "(a ;b{ending}c \"d\\ {ending} e\")"))') == '(a c "de")'
