"""Races in parallel loops: what is proved, what is searched once, and what is searched at every call."""

import pytest

from schemecu.offload.loop_plans import LoopPlan
from schemecu.offload.races.search import Search

GRID = """
(define w 6)
(define h 5)
(define n (* w h))
(define k 1)
(define a (make-f32vector (* 20 n) 1))
(define b (make-f32vector (* 20 n) 1))
(define solid (make-u8vector n 0))
(define keys (make-s32vector n 0))
(define cx (s32vector 0 1 0 -1 0 1 -1 -1 1))
(define cy (s32vector 0 0 1 0 -1 1 1 -1 -1))
(define opposite (s32vector 0 3 4 1 2 7 8 5 6))
(define (cell y x) (+ (* y w) x))
(define (neighbour y x q) (cell (modulo (+ y (vector-ref cy q)) h) (modulo (+ x (vector-ref cx q)) w)))
(define (dx q) (case q ((1 5 8) 1) ((3 6 7) -1) (else 0)))
(define (get v i) (vector-ref v i))
(define (put! v i x) (vector-set! v i x))
(define (bump! v i) (put! v i (+ (get v i) 1)))
(define-syntax directions (syntax-rules () ((_ q form ...) (do ((q 0 (+ q 1))) ((= q 9)) form ...))))
"""
PLANE, LINE = "((y 0 h) (x 0 w))", "((i 0 n))"

PROVED = {
    "in place": f"{LINE} (bump! a i)",
    "stencil": """((y 1 (- h 1)) (x 1 (- w 1)))
        (put! b (cell y x) (+ (get a (cell (- y 1) x)) (get a (cell y (+ x 1)))))""",
    "padded": "((y 0 h) (x 0 w)) (bump! a (+ (* (+ y 1) (+ w 2)) x 1))",
    "transpose": f"{PLANE} (put! b (+ (* x h) y) (get a (cell y x)))",
    "flat transpose": f"{LINE} (put! b (+ (* (remainder i w) h) (quotient i w)) (get a i))",
    "by subtraction": f"{LINE} (let* ((y (quotient i w)) (x (- i (* y w)))) (bump! b (+ (* x h) y)))",
    "taken apart": f"{LINE} (put! a (cell (quotient i w) (modulo i w)) (get a i))",
    "transpose in place": "((y 0 w) (x 0 w)) (when (< y x) (bump! a (cell y x)) (bump! a (cell x y)))",
    "three variables": "((z 0 3) (y 0 h) (x 0 w)) (bump! a (+ (* (+ (* z h) y) w) x))",
    "rows": "((y 0 h)) (do ((at (* y w) (+ at 1))) ((= at (* (+ y 1) w))) (bump! a at))",
    "triangle": "((y 0 w)) (do ((x 0 (+ x 1))) ((> x y)) (bump! a (cell y x)))",
    "reversal": "((i 0 (quotient n 2))) (bump! a i) (bump! a (- n 1 i))",
    "every other": "((i 1 n 2)) (put! a i (+ (get a (- i 1)) (get a (+ i 1))))",
    "red and black": "((i 1 n)) (when (odd? i) (put! a i (+ (get a (- i 1)) (get a (+ i 1)))))",
    "elimination": """((y (+ k 1) w) (x (+ k 1) w))
        (put! a (cell y x) (* (get a (cell y k)) (get a (cell k x))))""",
    "next row": """((x 1 (- w 1)))
        (put! a (cell (+ k 1) x) (+ (get a (cell k (- x 1))) (get a (cell k (+ x 1)))))""",
    "one writer": f"{LINE} (when (= i 3) (bump! a 0))",
    "one value": f"{LINE} (put! solid (get keys i) 1)",
    "value of the index": f"{LINE} (let ((key (get keys i))) (put! a key (* key 0.5)))",
    "gather": f"{LINE} (put! b i (get a (get keys i)))",
    "atomics": f"{LINE} (atomic-add! a (get keys i) 1)",
    "pull": f"""{PLANE} (directions q (put! b (+ (* q n) (cell y x))
        (get a (if (= (get solid (neighbour y x q)) 1)
                   (+ (* (get opposite q) n) (cell y x))
                   (+ (* q n) (neighbour y x q))))))""",
    "push": f"{PLANE} (directions q (put! b (+ (* q n) (neighbour y x q)) (get a (+ (* q n) (cell y x)))))",
    "push by cells": f"""{PLANE}
        (directions q (put! b (+ (* 9 (neighbour y x q)) q) (get a (+ (* 9 (cell y x)) q))))""",
    "flat push": f"""{LINE}
        (directions q (put! b (+ (* q n) (neighbour (quotient i w) (modulo i w) q)) (get a i)))""",
    "push for each direction": "((q 0 9) (y 0 h) (x 0 w)) (put! b (+ (* q n) (neighbour y x q)) (get a x))",
    "push by case": f"""{PLANE}
        (directions q (put! b (+ (* q w h) (cell y (modulo (+ x (dx q)) w))) (get a x)))""",
    "push by literals": f"""{PLANE} (directions q
        (put! b (+ (* q n) (cell y (modulo (+ x w (get '#(0 1 0 -1 0 1 -1 -1 1) q)) w))) (get a x)))""",
    "push written out": f"""{PLANE} (define (send! q dy dx)
        (put! b (+ (* q n) (cell (modulo (+ y dy) h) (modulo (+ x dx) w))) (get a x)))
        (send! 0 0 0) (send! 1 0 1) (send! 2 1 0) (send! 3 0 -1) (send! 8 -1 1)""",
    "push within walls": f"""{PLANE} (directions q (let ((y (+ y (get cy q))) (x (+ x (get cx q))))
        (when (and (< -1 y h) (< -1 x w)) (put! b (+ (* q n) (cell y x)) (get a q)))))""",
    "push that bounces": f"""{PLANE} (directions q (put! b (+ (* q n) (neighbour y x q))
        (get a (+ (* (if (= (get solid (cell y x)) 1) (get opposite q) q) n) (cell y x)))))""",
    "collision in place": f"""{LINE}
        (directions q (put! a (+ (* q n) i) (get a (+ (* (get opposite q) n) i))))""",
}


def test_common_loops_are_proved(scheme, monkeypatch):
    doubts = []
    monkeypatch.setattr(LoopPlan, "run", lambda plan, *inputs: doubts.append(plan.races.doubtful(inputs)))
    scheme(GRID)
    for loop in PROVED.values():
        scheme(f"(parallel-for {loop})")
    assert [name for name, doubt in zip(PROVED, doubts, strict=True) if doubt] == []


@pytest.fixture
def searches(monkeypatch):
    """The words of each shadow from now on."""
    sizes, inputs_for = [], Search.inputs_for

    def note(search, doubtful, *others):
        inputs = inputs_for(search, doubtful, *others)
        sizes.extend([inputs[0].length] if doubtful else [])
        return inputs

    monkeypatch.setattr(Search, "inputs_for", note)
    return sizes


def test_a_proof_holds_only_under_its_guard(scheme, failure, searches):
    scheme("""
      (define a (make-s32vector 100 0))
      (define b (make-s32vector 100 0))
      (define (run from to stride)
        (parallel-for ((y 0 4) (x 0 5))
          (s32vector-set! to (+ (* y stride) x) (+ y (s32vector-ref from (+ (* y stride) x 1))))))
      (run a b 5) (run b a 9)""")
    assert not searches
    assert "iterations race" in failure("(run a b 4)").message
    assert "iterations race" in failure("(run a a 5)").message
    scheme("(s32vector-fill! a 0) (run a b 6)")
    assert len(searches) == 2


def test_a_loop_that_contents_do_not_steer_is_searched_once_for_its_scalars(scheme, failure, searches):
    scheme("""
      (define (run v by amount)
        (parallel-for ((i 0 10))
          (let ((at (modulo (* i by) 10)))
            (s8vector-set! v at (+ (s8vector-ref v at) amount)))))
      (define v (make-s8vector 10 0))
      (do ((turn 0 (+ turn 1))) ((= turn 5)) (run v 3 turn) (run (make-s8vector 10 0) 7 1))""")
    assert (scheme("v"), len(searches)) == (f"#s8({' '.join(['10'] * 10)})", 2)
    for _ in range(2):
        assert "iterations race" in failure("(run (make-s8vector 10 0) 5 1)").message


@pytest.mark.parametrize(("make", "put"), [("s32vector", "s32vector-set!"), ("vector", "vector-set!")])
def test_a_loop_that_a_short_table_steers_is_searched_once_for_its_contents(
    scheme, failure, searches, make, put
):
    scheme(f"""
      (define order ({make} 2 0 1))
      (define (run v) (parallel-for ((i 0 3)) (s32vector-set! v (vector-ref order i) i)) v)
      (define (fresh) (run (make-s32vector 3 0)))""")
    assert (scheme("(fresh) (fresh) (fresh)"), len(searches)) == ("#s32(1 2 0)", 1)
    assert "iterations race" in failure(f"({put} order 0 0) (fresh)").message


def test_a_search_that_contents_decided_is_repeated(scheme, failure):
    scheme("""
      (define (run from divisor)
        (let ((to (make-s32vector 2 0)))
          (parallel-for ((i 0 4))
            (s32vector-set! to (quotient i 2) (quotient (s32vector-ref from i) (s32vector-ref divisor i))))
          to))""")
    assert "by zero" in failure("(run (s32vector 1 2 3 4) (s32vector 1 0 1 0))").message
    assert scheme("(run (s32vector 5 5 6 6) (make-s32vector 4 1))") == "#s32(5 6)"
    assert "iterations race" in failure("(run (s32vector 5 5 6 7) (make-s32vector 4 1))").message


def test_a_scatter_is_searched_at_every_call_in_little_memory(scheme, failure, searches):
    scheme("""
      (define n 40000)
      (define order (make-s32vector n))
      (define x (make-f64vector n 1.0))
      (do ((i 0 (+ i 1))) ((= i n)) (s32vector-set! order i (modulo (* i 7919) n)))
      (define (scatter to count)
        (parallel-for ((i 0 count))
          (f64vector-set! to (s32vector-ref order i) (f64vector-ref x i)))
        to)
      (define (same?) (equal? x (scatter (make-f64vector n 0.0) n)))""")
    assert scheme("(list (same?) (same?))") == "(#t #t)"
    scheme("(s32vector-set! order 1 0) (scatter (make-f64vector n 0.0) n) (scatter (make-f64vector n) 3)")
    assert searches == [1 + 40000 // 16] * 3 + [17]
    scheme("(f64vector-set! x 1 2.0)")
    for count in ("n", 3):
        error = failure(f"(scatter (make-f64vector n 0.0) {count})")
        assert error.message.startswith(
            "parallel-for: iterations race on element 0 of to: the one where i is "
        )
        assert error.position.line == 8
        assert all(advice in error.hint for advice in ("atomic", "reduce", "(unchecked)"))


def test_writes_of_equal_numbers_of_different_kinds_race(failure):
    error = failure("(let ((v (vector 0))) (parallel-for ((i 0 2)) (vector-set! v 0 (if (= i 0) #t 1))))")
    assert "race on element 0 of v:" in error.message


def test_a_recorded_search_is_made_at_each_replay(scheme, failure, searches):
    scheme("""
      (define order (s32vector 2 0 1))
      (define v (make-s32vector 3 0))
      (define (scatter) (parallel-for ((i 0 3)) (s32vector-set! v (s32vector-ref order i) i)))
      (scatter) (scatter)
      (define replay (cuda-graph (scatter) (scatter)))
      (replay) (replay)""")
    assert scheme("v") == "#s32(1 2 0)"
    assert "iterations race" in failure("(s32vector-set! order 0 0) (replay)").message


UNCHECKED = """
(define v (make-s32vector 2 0))
(parallel-for ((i 0 9)) (unchecked) (s32vector-set! v (quotient i 5) (+ i 1)))
(write (positive? (s32vector-ref v 1)))"""


def test_unchecked_drops_the_checks_except_under_check(scheme, sources, searches, command):
    scheme(UNCHECKED.rpartition("\n")[0])
    assert not searches and "out of range" not in sources[0].text and "scm::below" not in sources[0].text
    assert "iterations race" in command("--check", "-e", UNCHECKED).stderr


def test_a_profile_names_the_loops_that_search(command):
    program = """(define v (s32vector 1 0)) (define out (s32vector 0 0))
      (parallel-for ((i 0 2)) (s32vector-set! out (s32vector-ref v i) i))"""
    assert (
        "parallel-for at <command line>:2, searching for races" in command("--profile", "-e", program).stderr
    )
