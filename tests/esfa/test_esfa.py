from pathlib import Path

import pytest

from schemecu.values.errors import SchemeError

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture
def esfa(scheme):
    scheme("""(import (schemecu esfa))
              (define m (make-esfa 4))
              (define a (esfa-update (esfa-empty m) 1 'one))""")
    return scheme


@pytest.mark.parametrize("options", [(), ("--check",)])
def test_agrees_with_the_dictionary_model(command, options):
    # Seed, cells, indices, operations, batch. The machines fill up; the last is too large for registers.
    runs = ["1 5 2 400 6", "2 40 6 1500 60", "3 600 6 4500 500"] + ["4 9001 50 3000 1000"] * (not options)
    text = "(import (scheme base) (scheme write) (model))" + "".join(
        f"(display (check-against-model {run})) (newline)" for run in runs
    )
    done = command(*options, "-I", ROOT / "benchmarks" / "esfa", "-e", text)
    assert done.stderr == ""
    assert done.stdout.split()[:3] == ["5", "40", "600"]


def test_a_machine_in_device_memory_fills_and_reclaims(scheme):
    scheme("""(import (schemecu esfa) (srfi 1))
              (define m (make-esfa 8200))
              (define (chain first count index)
                (list-tabulate count (lambda (i) (list 'update (if (= i 0) first (- i 1)) (index i) i))))
              (define updates (chain (esfa-empty m) 8200 (lambda (i) (modulo i 3))))
              (define versions (vector->list (esfa-run! m updates)))
              (define newest (last versions))""")
    with pytest.raises(SchemeError, match="full"):
        scheme("(esfa-update newest 0 0)")
    scheme("""(define results
                (esfa-run! m (append (map (lambda (a) (list 'delete a)) (drop-right versions 1))
                                     `((update ,newest 0 new) (lookup 8199 0) (lookup 8199 1)))))""")
    assert scheme("(list (vector-copy results 8200) (esfa-cells-used m))") == "(#(new 8197) 4)"


def test_updating_and_deleting_the_old_version_does_not_fill_the_machine(scheme):
    text = """(import (schemecu esfa))
              (define m (make-esfa 7))
              (define a (do ((i 0 (+ i 1))
                             (a (esfa-empty m) (let ((b (esfa-update a (modulo i 6) i))) (esfa-delete! a) b)))
                            ((= i 100) a)))
              (list (esfa-cells-used m) (esfa-lookup a 3))"""
    assert scheme(text) == "(6 99)"


def test_unreachable_arrays_are_deleted(esfa):
    assert esfa("(do ((i 0 (+ i 1))) ((= i 10) (esfa-lookup a 1)) (set! a (esfa-update a 1 i)))") == "9"
    assert esfa("(set! a #f) (collect-garbage) (esfa-cells-used m)") == "0"


def test_a_freed_cell_drops_its_value(esfa):
    esfa("""(define gone #f)
            (define (watched value) (make-will value (lambda (v) (set! gone v))) value)
            (define b (esfa-update a 2 (watched (list 'value))))
            (define c (esfa-update b 2 #f))""")
    assert esfa("(collect-garbage) gone") == "#f"
    assert esfa("(esfa-delete! b) (collect-garbage) (list gone (esfa-lookup c 2 'default))") == "((value) #f)"


def test_the_ends_of_the_index_range(esfa):
    text = """(define b (esfa-update (esfa-update a -2147483648 'low) 2147483647 'high))
              (list (esfa-min-index b) (esfa-max-index b) (esfa-next-index b 2147483647)
                    (esfa-previous-index b -2147483648) (esfa-next-index b 1) (esfa-lookup b -2147483648))"""
    assert esfa(text) == "(-2147483648 2147483647 #f #f 2147483647 low)"


def test_a_batch_is_one_launch_and_may_reuse_a_cell(esfa):
    esfa("""(define before (device-stat 'launches))
            (define r (esfa-run! m `((update ,a 2 x) (lookup 0 2) (delete 0) (update ,a 2 y) (lookup 3 2)
                                     (lookup 3 9 none))))""")
    assert esfa("(- (device-stat 'launches) before)") == "1"
    assert esfa("(map (lambda (i) (vector-ref r i)) '(1 4 5))") == "(x y none)"
    assert esfa("(esfa-run! m '())") == "#()"
    with pytest.raises(SchemeError, match="deleted"):
        esfa("(esfa-lookup (vector-ref r 0) 2)")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "`((update ,a 2 0) (delete ,a) (update 0 3 0) (update 0 4 0) (update 0 5 0))",
            "operation 4: .* full",
        ),
        ("`((delete ,a) (lookup ,a 1))", "operation 1: the array has been deleted"),
        ("`((delete ,a) (lookup 0 1))", "position of an earlier update"),
        ("`((delete ,a) (update 1 1 1))", "position of an earlier update"),
        ("`((update ,a 2147483648 1))", "s32"),
        ("`((delete ,a) (erase ,a))", "operation 1: expected"),
        ("`((lookup ,(esfa-empty (make-esfa 1)) 0))", "another machine"),
    ],
)
def test_a_bad_batch_changes_nothing(esfa, text, words):
    with pytest.raises(SchemeError, match=words):
        esfa(f"(esfa-run! m {text})")
    assert esfa("(list (esfa-cells-used m) (esfa-lookup a 1) (esfa-max-index a))") == "(1 one 1)"
    assert esfa("(esfa-delete! a) (esfa-cells-used m)") == "0"


@pytest.mark.parametrize(
    "text",
    [
        "(esfa-delete! a) (esfa-update (esfa-empty m) 1 'next-owner) (esfa-lookup a 1)",
        "(esfa-delete! a) (esfa-delete! a)",
        "(esfa-update a 1.0 0)",
        "(esfa-min-index m)",
        "(make-esfa -1)",
        "(esfa-update (esfa-empty (make-esfa 0)) 0 0)",
    ],
)
def test_bad_input_is_refused_by_name(esfa, text):
    with pytest.raises(SchemeError, match=r"^(make-)?esfa"):
        esfa(text)
