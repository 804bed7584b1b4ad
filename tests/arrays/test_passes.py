"""The passes' IR: what placement reads, what is printed, and what the verifier turns down."""

from dataclasses import replace

import pytest


@pytest.fixture
def listing(scheme, monkeypatch, capsys):
    """What SCHEMECU_PRINT_IR=1 prints for some text."""
    from schemecu.settings import settings

    def printed(text):
        monkeypatch.setattr(settings, "prints_ir", True)
        scheme(text)
        return capsys.readouterr().err

    return printed


def test_a_graph_is_printed_with_the_code_of_its_rules(listing):
    text = listing(
        "(array-force (array-fold + 0 (array-transpose (array-generate '(2 3) (lambda (i j) (* i j))))))"
    )
    graph = text[text.index(";; after fusion") :]
    assert "%0 = array-generate s64 (2 3)" in graph
    assert "%1 = array-transpose s64 (3 2) %0" in graph
    assert "%2 = array-fold s64 (3) %1" in graph
    assert "array-generate.element(" in text


@pytest.mark.parametrize(
    ("body", "statement"),
    [
        ("(array-sum (array-iota i))", "fold %"),
        ("(array-size (array-filter odd? (array-iota i)))", "store"),
        ("(array-iota i)", "nest"),
        ("(let f ((k i)) (if (< k 1) 0 (+ 1 (f (- k 1)))))", "call"),
        ("(let ((a (array-iota 2))) (set! a (array-iota i)) (array-sum a))", "assign"),
    ],
)
def test_a_statement_has_its_procedure_flattened(listing, body, statement):
    text = listing(f"(array-force (array-generate 3 (lambda (i) {body})))")
    specialised = text[: text.index(";; after tracing")]
    assert any(line.strip().startswith(statement) for line in specialised.splitlines())
    assert ";; after flattening" in text


def test_an_operation_that_is_only_sampled_counts_too(scheme):
    rows = "(array-generate 2 (lambda (k) (array-iota (+ i k))))"
    assert scheme(f"(array->list (array-generate 2 (lambda (i) (ragged-array? {rows}))))") == "(#t #t)"


def test_the_verifier_holds_a_rule_to_its_code(run):
    from schemecu.arrays.array import Array, Reach
    from schemecu.arrays.ops import make, shapes
    from schemecu.arrays.passes.listing import inspect
    from schemecu.offload.verify import MalformedIR
    from schemecu.values.scalars import BOOL

    source = make.fill((2, 3), 1.5)
    row = shapes.row(source, 1)
    inspect("a pass", row)
    for rule, shape, complaint in [
        (row.rule, (2,), r"has the shape \(3\)"),
        (replace(row.rule, type=BOOL), (3,), "another type"),
        (replace(row.rule, reach=(Reach.SAME,)), (3,), "another size"),
        (replace(row.rule, inputs=()), (3,), "other operands or values"),
    ]:
        with pytest.raises(MalformedIR, match=complaint):
            inspect("a pass", Array(rule, shape, row.values, (source,)))
