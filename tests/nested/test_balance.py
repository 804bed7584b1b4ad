"""Which folds in a procedure over regular arrays are shared out by elements."""

import pytest

GIVEN = """
(define a (array-force (array-iota 500)))
(define starts (list->array 's64 '(0 0 490 493 500)))
(define n 4)
(define r 70)
"""


def is_flattened(scheme, monkeypatch, fold):
    from schemecu.arrays.nested import entry

    seen = []
    monkeypatch.setattr(entry, "flattened", lambda *call: seen.append(call))
    scheme(f"{GIVEN} (array-generate n (lambda (i) {fold}))")
    return bool(seen)


@pytest.mark.parametrize(
    "fold",
    [
        "(array-sum (array-slice a (array-ref starts i) (array-ref starts (+ i 1))))",
        "(array-fold max 0 (array-slice a 0 i))",
        "(if (odd? i) (array-sum (array-iota (* i r))) 0)",
        "(array-sum (array-fill (list i 2) 1))",
    ],
)
def test_lengths_that_differ_are_flattened(scheme, monkeypatch, fold):
    assert is_flattened(scheme, monkeypatch, fold)


@pytest.mark.parametrize(
    "fold",
    [
        "(array-sum (array-slice a (max 0 (- i r)) (min 500 (+ i r 1))))",
        "(array-sum (array-slice a (* i r) (min 500 (* (+ i 1) r))))",
        "(array-sum (array-iota (modulo i 5)))",
        "(array-sum (array-slice a i (+ i (array-ref starts 2))))",
        "(do ((k 0 (+ k 1)) (s 0 (+ s (array-sum (array-iota k))))) ((= k i) s))",
    ],
)
def test_windows_short_folds_and_folds_in_loops_stay_in_their_threads(scheme, monkeypatch, fold):
    assert not is_flattened(scheme, monkeypatch, fold)


def test_slices_of_any_lengths(agree):
    agree("(array-generate n (lambda (i) (array-sum (array-slice a (array-ref starts i) 500))))", GIVEN)
