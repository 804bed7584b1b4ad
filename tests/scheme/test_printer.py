import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemecu.scheme.builtins.equivalence import is_equal
from schemecu.scheme.pretty import pretty
from schemecu.scheme.printer import abbreviated, displayed, written, written_shared
from schemecu.scheme.reader import read_source
from schemecu.values.atoms import CHARS, TRUE, symbol
from schemecu.values.data import String, Vector, cons, to_list
from schemecu.values.numbers import ratio, rectangular
from schemecu.values.numeric_vectors import Residency, make_vector, vector_from_bytes
from schemecu.values.scalars import ELEMENT_TYPES, F32

KEYWORDS = ["quote", "unquote", "quasiquote", "let", "do", "define", "if", "@a"]
reals = st.integers() | st.floats() | st.builds(ratio, st.integers(), st.integers(min_value=1))
names = st.text() | st.text("+-.#|@/0123456789einfa", max_size=7) | st.sampled_from(KEYWORDS)
atoms = st.one_of(
    st.sampled_from([TRUE, None]),
    reals,
    st.builds(rectangular, reals, reals),
    st.characters(codec="utf-8").map(CHARS.__getitem__),
    st.text().map(String),
    names.map(symbol),
    st.builds(vector_from_bytes, st.sampled_from(ELEMENT_TYPES), st.binary(min_size=16, max_size=16)),
)
data = st.recursive(
    atoms,
    lambda parts: st.lists(parts).map(to_list) | st.lists(parts).map(Vector) | st.builds(cons, parts, parts),
    max_leaves=25,
)


def read(text):
    [(datum, _)] = read_source(text, "f")
    return datum


@settings(max_examples=300)
@given(data)
def test_what_is_written_reads_back(value):
    for text in (written(value), written_shared(value), pretty(value, width=30)):
        assert is_equal(read(text), value), text


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=8))
def test_any_graph_of_pairs_reads_back(links):
    pairs = [cons(None, None) for _ in links]
    for pair, link in zip(pairs, links, strict=True):
        pair.car, pair.cdr = (pairs[index] if index < len(pairs) else index for index in link)
    assert is_equal(read(written(pairs[0])), pairs[0])
    assert written_shared(read(written_shared(pairs[0]))) == written_shared(pairs[0])


@pytest.mark.parametrize(
    "text",
    ["0.1", "-0.0", "1.0e-7", "100000000000000000000.0", "1.5e+21", "+inf.0", "+nan.0", "1/2-i", "9" * 5000],
)
def test_numbers_print_as_they_were_written(text):
    assert written(read(text)) == text


def test_display_write_and_write_shared_differ():
    value = read(r'(#0=("a" #\b |c d|) #0# #f32(0.1))')
    assert displayed(value) == "((a b c d) (a b c d) #f32(0.10000000149011612))"
    assert written(value).startswith(r'(("a" #\b |c d|) ("a"')
    assert written_shared(value).startswith(r'(#0=("a" #\b |c d|) #0#')


def test_abbreviation():
    assert (
        abbreviated(read("((1 2 3 4) #(1 2 3 4 5) (1 2 3))"), 3)
        == "((1 2 3 ...) #(1 2 3 ... 2 more) (1 2 3))"
    )


def test_abbreviation_fetches_only_what_it_shows():
    fetched = []

    class Elsewhere(Residency):
        def peek(self, start, end):
            fetched.append(end - start)
            return make_vector(F32, end - start).readable()

    vector = make_vector(F32, 1000)
    vector.read = vector.write = vector.residency = Elsewhere()
    assert abbreviated(vector, 5) == "#f32(0.0 0.0 ... 995 more ... 0.0 0.0 0.0)"
    assert fetched == [2, 3]


def test_pretty_indents_code():
    text = "(define (f x)\n  (let loop ((i 0))\n    (if (null? x)\n        '(done)\n        (loop i))))"
    assert pretty(read(text), width=28) == text
