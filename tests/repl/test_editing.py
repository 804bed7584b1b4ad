"""Indentation, colours and brackets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemecu.cli.repl.highlighting import SchemeLexer
from schemecu.cli.repl.indentation import indentation
from schemecu.cli.repl.tokens import bracket_at

WELL_INDENTED = """\
(define (f x)
  (let loop ((i 0)
             (j '(a b
                  c)))
    (do ((k 0 (+ k 1)))
        ((= k 3) ; (
         #\\()
      (cond ((g 'x
                ")")
             1)
            [else
             2]))))
(define-cuda-kernel (k (x (in float n))
                       (y (out float n)))
  (threads n)
  "if (i < n) {
     y[i] = 1;
     }")
(f #<<END
text (
END
   #| ( #| ( |# |# 1
   2)"""


def test_indentation_follows_the_conventions():
    lines = WELL_INDENTED.split("\n")
    columns = [indentation("\n".join(lines[:number])) for number in range(len(lines))]
    assert (
        "\n".join(" " * column + line.lstrip() for column, line in zip(columns, lines, strict=True))
        == WELL_INDENTED
    )


@pytest.mark.parametrize(
    "text", ['(a ")")', "(a #\\))", "(a ; )\n)", "(a |b)c|)", "(#| ) |#)", "#f32(1 (2))"]
)
def test_brackets_match_past_those_that_do_not_count(text):
    assert bracket_at(text, len(text)).partner.start == 0


PIECES = ["(c-declare ", "#<<E", "\nE", "#|", "|#", "#\\", "#;", "int", *"()[]\"'\\|,;#\n\t x1"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_coloured_unchanged_and_can_be_indented(text):
    assert "".join(fragment[1] for fragment in SchemeLexer(lambda name: True).fragments(text)) == text
    assert indentation(text) >= 0
