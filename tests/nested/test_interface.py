"""Ragged arrays on the host, and what goes wrong."""

import gc

import pytest

ROWS = "(define rows (list->ragged-array 's32 '((1 2) () (3))))"


def test_reading_and_printing(scheme):
    scheme(ROWS)
    assert scheme("rows") == "#<ragged-array s32 (3) ((1 2) () (3))>"
    assert (
        scheme("(list (array? rows) (array-shape rows) (array-size rows) (array-type rows))")
        == "(#t (3) 3 s32)"
    )
    assert scheme("(array->vector rows)") == "#s32(1 2 3)"
    assert scheme("(array->list (array-ref (ragged-array rows rows) 1))") == "((1 2) () (3))"


def test_rows_and_stack_undo_each_other(scheme):
    scheme("(define cube (list->array 's64 '(((1 2) (3 4)) ((5 6) (7 8)))))")
    assert scheme("(array->list (array-stack (array-rows cube)))") == "(((1 2) (3 4)) ((5 6) (7 8)))"
    turned = "(array-map (lambda (m) (array-fold + 0 (array-transpose m))) (array-rows cube))"
    assert scheme(f"(array->list (array-stack {turned}))") == "((4 6) (12 14))"


def test_an_empty_list_of_records_is_a_row_like_the_others(scheme):
    scheme("(define-record-type flag (make-flag up?) flag? (up? up?))")
    rows = "(ragged-array (list->array 'flag '()) (list->array 'flag (list (make-flag #t))))"
    assert scheme(f"(array->list {rows})") == "(() (#<flag up?: #t>))"


def test_a_scan_of_u64_rows_does_not_wrap(scheme):
    rows = f"(list->ragged-array 'u64 '((1 {2**63} 2)))"
    assert scheme(f"(array->list (array-prescan max 0 {rows}))") == f"((0 1 {2**63}))"


def test_a_later_write_changes_no_row(scheme):
    scheme(f"{ROWS} (define v (s32vector 10))")
    scheme(
        "(define moved (array-map (lambda (a) (array-map (lambda (x) (+ x (s32vector-ref v 0))) a)) rows))"
    )
    assert scheme("(s32vector-set! v 0 99) (array->list moved)") == "((11 12) () (13))"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(array-split (array-iota 3) (s64vector 4 -1))", "the length -1 is negative"),
        ("(array-split (array-iota 3) (s64vector 1 1))", "add up to 2, but there are 3 values"),
        (f"(array-split (array-iota 0) (s64vector {f'{2**62} ' * 4}))", "add up to over 2^61"),
        ("(array-split (array-iota 3) (f64vector 3))", "expected integers"),
        ("(array-map + rows (array-iota 2))", "the shapes (3) and (2) disagree"),
        ("(array-ref rows 3)", "index 3 is out of range"),
        ("(array-stack rows)", "array-stack: the shapes (2) and (0) disagree"),
        ("(array-map (lambda (a) (array-filter a)) rows)", "array-filter: expected 2 arguments, got 1"),
        ("(array-append rows (ragged-array rows))", "array-append: the elements of an array have no common"),
        ("(array-map (lambda (a) (array-map (lambda (x) (nosuch x)) a)) rows)", "nosuch is unbound"),
        ("(array-lengths (array-iota 2))", "expected a ragged array"),
        ("(ragged-array rows (array-iota 2))", "no common type"),
        (
            "(array-map (lambda (a) (number->string (array-sum a))) rows)",
            "number->string cannot run on the device",
        ),
        (
            "(define t 0) (array-map (lambda (a) (set! t (array-sum a)) 1) rows)",
            "set! of the outer variable t",
        ),
    ],
)
def test_bad_input(scheme, failure, text, message):
    scheme(ROWS)
    assert message in failure(text).message


def test_a_bad_index_has_its_line_each_time_that_the_result_is_read(scheme, failure):
    scheme(ROWS)
    scheme("(define bad (array-map (lambda (a)\n (array-fold +\n (array-ref a 0) a)) rows))")
    for _ in range(2):
        error = failure("(array->list bad)")
        assert ("index 0 is out of range" in error.message, error.position.line) == (True, 3)
    assert scheme("(array->list (array-lengths rows))") == "(2 0 1)"


def test_a_fold_is_waited_for_only_until_its_checks_are_known_to_pass(scheme, failure, monkeypatch):
    from schemecu.device import current

    scheme(ROWS)
    scheme("(define (picked v) (array-map (lambda (a) (array-sum (array-gather v a))) rows))")
    assert scheme("(array->list (picked (f64vector 0 10 20 30)))") == "(30.0 0.0 30.0)"
    with monkeypatch.context() as patch:
        patch.setattr(current, "finish", lambda: None)
        drains = current.runtime().stream.drains
        scheme("(define again (picked (f64vector 0 1 2 3)))")
        assert current.runtime().stream.drains == drains
    assert scheme("(array->list again)") == "(3.0 0.0 3.0)"
    for _ in range(2):
        scheme("(define short (picked (f64vector 0 1 2)))")
        assert "index 3 is out of range" in failure("(array->list short)").message
    scheme("(array->list (picked (f64vector 0 1 2 3))) (set! rows (list->ragged-array 's32 '((1 2) () (4))))")
    scheme("(define other (picked (f64vector 0 1 2 3)))")
    assert "index 4 is out of range" in failure("(array->list other)").message


def test_results_die_without_the_collector(scheme):
    scheme(f"{ROWS} (define (live) (array-force (array-map array-sum rows)) (device-stat 'live-bytes))")
    scheme("(live) (collect-garbage)")
    gc.disable()
    try:
        assert scheme("(let* ((before (live)) (_ (live))) (- (live) before))") == "0"
    finally:
        gc.enable()


def test_endless_recursion_stops(scheme, failure, monkeypatch):
    monkeypatch.setattr("schemecu.arrays.nested.recursion.MOST_LEVELS", 50)
    scheme("(define (endless n) (+ 1 (endless (+ n 1))))")
    assert "past the limit of depth 50" in failure("(array-map endless (s64vector 1 2))").message
