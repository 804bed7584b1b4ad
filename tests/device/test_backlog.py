"""Array kernels are launched once they have compiled, and meanwhile the host goes on."""

import threading

import pytest

from schemecu.device import current
from schemecu.scheme.toplevel import TopLevel
from schemecu.toolchain.background import background
from schemecu.values.errors import SchemeError


@pytest.fixture
def held(monkeypatch):
    """Keeps every compilation going until something waits for one. Gives a way to evaluate with no wait."""
    runtime, released, finish = current.runtime(), threading.Event(), background().finish
    runtime.synchronize()
    monkeypatch.setattr(runtime, "may_postpone", True)
    monkeypatch.setattr(runtime.device, "compilation", lambda source: lambda: not released.wait(60))
    top = TopLevel()

    def evaluate(text):
        released.clear()
        return top.evaluate(text, "<test>")

    monkeypatch.setattr(background(), "finish", lambda key: released.set() or finish(key))
    evaluate("""(define (bump a k) (array-force (array-map (lambda (x) (+ x k)) a)))
                (define (halve a) (array-force (array-map (lambda (x) (* 0.5 x)) a)))""")
    yield evaluate
    runtime.synchronize()


def test_launches_keep_their_order_behind_kernels_that_compile(held):
    runtime, n = current.runtime(), 1000
    loaded = runtime.stats.kernels_loaded
    held(f"""(define a (array-force (array-generate {n} (lambda (i) (* 2.0 i)))))
             (define b (halve (bump (halve (bump a 2.0)) 3.0)))
             (define sums (array-force (array-scan + 0.0 b)))""")
    assert runtime.backlog
    assert runtime.stats.kernels_loaded == loaded
    assert held(f"(array-ref sums {n - 1})") == sum(i / 2 + 2 for i in range(n))
    assert not runtime.backlog
    assert held("(array-ref (halve (bump a 2.0)) 7)") == 8.0


def test_other_work_comes_after_the_backlog(held):
    held("""(define v (make-f64vector 3 0.0))
            (define-cuda-kernel (add! (x (in double n)) (y (inout double n)))
              (threads n) "if (threadIdx.x < n) y[threadIdx.x] += x[threadIdx.x];")
            (define source (make-f64vector 3 0.0))
            (define replay (cuda-graph (add! source v)))
            (replay)""")
    held("(add! (array->vector (array-generate 3 (lambda (i) (* 1.5 i)))) v)")
    held("(f64vector-copy! source 0 (array->vector (array-generate 3 (lambda (i) (* 10.0 i i))))) (replay)")
    assert list(held("v").readable()) == [0.0, 11.5, 43.0]


def test_ctrl_c_in_the_wait_for_a_compiler_loses_nothing(held, monkeypatch):
    def interrupted(runtime, source):
        raise KeyboardInterrupt

    held("(define a (halve (array-generate 1000 (lambda (i) (* 6.0 i)))))")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(current.runtime()), "load", interrupted)
        current.finish()
    assert held("(array-ref a 5)") == 15.0


def test_what_a_kernel_that_never_compiled_was_to_write_cannot_be_read(held, monkeypatch):
    def refused(runtime, source):
        raise SchemeError("the disk is full")

    held("(define a (halve (array-generate 1000 (lambda (i) (* 7.0 i))))) (define b (bump a 1.0))")
    with monkeypatch.context() as patch, pytest.raises(SchemeError, match=r"^the disk is full"):
        patch.setattr(type(current.runtime()), "load", refused)
        current.finish()
    background().finish(None)
    for name in "abab":
        with pytest.raises(SchemeError, match="never computed: the disk is full"):
            held(f"(array-ref {name} 5)")
