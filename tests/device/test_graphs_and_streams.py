"""Graphs and streams change when work runs, and never what it computes."""

import pytest

from schemecu.values.errors import SchemeError


@pytest.fixture
def run(scheme):
    scheme("""
      (define-cuda-kernel (add! (x (in s32 n)) (y (inout s32 n)))
        (threads n)
        "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] += x[i];")
      (define-cuda-kernel (added (x (in s32 n)) (y (result s32 n)))
        (threads n)
        "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] += x[i];")
      (define x (s32vector 1 2))
      (define y (s32vector 0 0))""")
    return scheme


def test_a_graph_replays_on_current_contents(run):
    assert run("(define replay (cuda-graph (add! x y) (add! x y))) y") == "#s32(0 0)"
    assert run("(replay) (s32vector-set! x 0 10) (replay) y") == "#s32(22 8)"


def test_a_replay_counts_its_launches(run):
    run("(define replay (cuda-graph (add! x y) (add! x y))) (define before (device-stat 'launches))")
    assert run("(replay) (- (device-stat 'launches) before)") == "2"


def test_a_result_is_zeroed_at_each_replay(run):
    run("(define r #f) (define replay (cuda-graph (set! r (added x))))")
    assert run("r") == "#s32(0 0)"
    assert run("(replay) (replay) r") == "#s32(1 2)"


def test_a_graph_may_replay_another(run):
    run("(define once (cuda-graph (add! x y))) (define twice (cuda-graph (once) (once)))")
    assert run("(twice) y") == "#s32(2 4)"


@pytest.mark.parametrize(
    "waits",
    ["(s32vector-ref y 0)", "(s32vector-set! y 0 1)", "(device-synchronize)", "(to-host! y)", "(gpu-time 1)",
     "(add! x (vector 1 2))"],
)  # fmt: skip
def test_waiting_discards_the_recording(run, waits):
    with pytest.raises(SchemeError, match=r"cuda-graph: .* would wait"):
        run(f"(cuda-graph (add! x y) {waits})")
    assert run("(add! x y) y") == "#s32(1 2)"


@pytest.mark.parametrize(
    "body",
    [
        "(s32vector-fill! y 5) (add! x y)",
        "(s32vector-fill! y 5 1 2) (add! x y)",
        "(add! x y) (s32vector-copy! x 0 y)",
        "(add! x y) (add! (s32vector-copy y) x)",
        "(add! x y) (s32vector-copy! y 1 y 0 1)",
        "(let ((t (make-s32vector 2 3))) (add! x t) (add! t y))",
        "(let ((t (s32vector 1 1))) (s32vector-set! t 0 4) (add! t y))",
        "(s32vector-ref x 1) (add! (s32vector-copy x) y)",
    ],
)
def test_replays_do_all_that_the_body_does(run, body):
    plainly = run(f"(define (step) {body}) (step) (step) (s32vector-set! x 0 9) (step) (list x y)")
    run("(define x (s32vector 1 2)) (define y (s32vector 0 0)) (define replay (cuda-graph (step)))")
    assert run("(replay) (replay) (s32vector-set! x 0 9) (replay) (list x y)") == plainly


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("(s32vector-set! x 0 7) (add! x y)", "cannot repeat the host's write"),
        ("(s32vector-set! x 0 7)", "cannot repeat the host's write"),
        ("(let ((k (s32vector-ref y 0))) (s32vector-fill! y k))", "the host has read a vector"),
        ("(s32vector-copy! y 0 (s32vector-map - x))", "made one vector from another"),
        ("(add! (s32vector-reverse-copy x) y)", "made one vector from another"),
        ("(let ((k (s32vector-ref x 0))) (add! (s32vector k k) y))", "made one vector from another"),
        ("(add! (array->vector (array-map - x)) y)", "cannot make an array from a vector"),
        ("(vector->array '#(1 2))", "cannot make an array from a vector"),
        ("(let ((v (vector 1))) (array-generate 1 (lambda (i) (vector-ref v i))))", "cannot make an array"),
    ],
)
def test_what_no_replay_would_do_is_refused(run, body, why):
    with pytest.raises(SchemeError, match=f"cuda-graph: .*{why}"):
        run(f"(cuda-graph {body})")
    assert run("(add! x y) (list x y)") == "(#s32(1 2) #s32(1 2))"


@pytest.mark.parametrize("read", ["(s32vector-ref x 0)", "(vector-ref (s32vector-view x 0 1) 0)"])
def test_a_replay_does_not_use_a_value_that_is_out_of_date(run, read):
    run(f"(define replay (cuda-graph (s32vector-fill! y (+ {read} 3))))")
    assert run("(s32vector-set! x 1 7) (replay) y") == "#s32(4 4)"
    with pytest.raises(SchemeError, match="read an s32vector on the host, which has changed"):
        run("(add! y x) (replay)")


@pytest.mark.parametrize(
    "write",
    ["(vector-set! v 0 7)", "(vector-set! v 0 2)", "(vector-fill! v 7)", "(vector-copy! v 0 '#(7))",
     "(vector-sort! < v)", "(vector-reverse! v)", "(cuda-graph (vector-swap! v 0 1))", "(array-set! m 0 7)"],
)  # fmt: skip
def test_the_hosts_own_vectors_are_not_written_once_only(run, write):
    run("(import (only (srfi 132) vector-sort!) (only (srfi 133) vector-reverse! vector-swap!))")
    run("(define v (vector 2 1)) (define m (make-mutable-array 's32 2))")
    with pytest.raises(SchemeError, match="cannot repeat the host's write"):
        run(f"(cuda-graph (add! x y) {write})")
    assert run("(vector-set! v 1 3) (list v (array-ref m 0))") == "(#(2 3) 0)"


@pytest.mark.parametrize("read", ["(vector-ref v 0)", "(car (vector->list v 0 1))"])
def test_a_replay_does_not_use_an_old_element_of_a_plain_vector(run, read):
    body = f"(let ((own (vector 0))) (vector-set! own 0 {read}) (s32vector-fill! y (vector-ref own 0)))"
    run(f"(define v (vector 1000 2)) (define replay (cuda-graph {body}))")
    assert (
        run("(vector-set! v 1 7) (vector-set! v 0 (+ 993 (vector-ref v 1))) (replay) y") == "#s32(1000 1000)"
    )
    with pytest.raises(SchemeError, match="read a plain vector on the host, which has changed"):
        run("(vector-set! v 0 5) (replay)")


def test_streams_keep_program_order(scheme):
    scheme("""
      (define-cuda-kernel (slowly-triple! (k u32) (v (inout u32 n)))
        (threads n)
        "int i = blockIdx.x * blockDim.x + threadIdx.x;
         unsigned value = v[i];
         for (long long start = clock64(); i == 0 && clock64() - start < 2000000;) {}
         v[i] = 3 * value + k;")
      (define v (make-u32vector 256 0))
      (define streams (list (make-cuda-stream) (make-cuda-stream) (make-cuda-stream)))
      (for-each (lambda (k stream) (with-cuda-stream stream (slowly-triple! k v)))
                '(1 2 3 4 5 6) (append streams streams))""")
    assert scheme("(u32vector-ref v 0)") == "543"


def test_a_stream_must_be_one(scheme):
    with pytest.raises(SchemeError, match="with-cuda-stream: expected a stream"):
        scheme("(with-cuda-stream 1 2)")


def test_gpu_time_runs_its_body(run):
    assert run("(let ((seconds (gpu-time (add! x y)))) (list (< 0 seconds) y))") == "(#t #s32(1 2))"


def test_a_loop_that_makes_streams_reuses_their_queues(run):
    from schemecu.device import current

    run(
        "(do ((i 0 (+ i 1))) ((= i 2000)) (with-cuda-stream (make-cuda-stream) (add! x y))) (collect-garbage)"
    )
    assert run("y") == "#s32(2000 4000)"
    run("(add! x y)")
    assert 0 < len(current.runtime()._spare_queues) < 1000
