"""A view and its base are one memory, wherever their contents are."""

import random

import numpy as np
import pytest

from schemecu.scheme.calls import call
from schemecu.scheme.toplevel import TopLevel

PROCEDURES = """
(define-cuda-kernel (add! (k int) (v (inout int n))) (threads n)
  "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) v[i] += k;")
(define-cuda-kernel (number! (v (out int n))) (threads n)
  (let ((i (global-index))) (when (< i n) (vector-set! v i i))))
(define (negate! v) (parallel-for ((i 0 (s32vector-length v))) (s32vector-set! v i (- (s32vector-ref v i)))))
(define (put! v i x) (s32vector-set! v i x))
(define (get v i) (s32vector-ref v i))
(define increment! (c-lambda (s32vector) void "___arg1[0]++;"))
(define stream (make-cuda-stream))
(define (add-aside! k v) (with-cuda-stream stream (add! k v)))
"""


@pytest.fixture(scope="module")
def apply():
    top = TopLevel()
    top.evaluate(PROCEDURES, "<test>")
    return lambda name, *arguments: call(top.evaluate(name, "<test>"), *arguments)


@pytest.mark.parametrize("length", [40, 100_000])
@pytest.mark.parametrize("seed", range(3))
def test_random_steps_agree_with_numpy(apply, length, seed):
    choose = random.Random(seed)
    pairs = [(apply("make-s32vector", length), np.zeros(length, "i4")) for _ in range(2)]
    for _ in range(6):
        vector, model = choose.choice(pairs)
        start, end = sorted(choose.sample(range(len(model) + 1), 2))
        pairs.append((apply("s32vector-view", vector, start, end), model[start:end]))
    snapshots = []
    for step in range(250):
        (vector, model), (other, other_model) = choose.choice(pairs), choose.choice(pairs)
        at = choose.randrange(len(model))
        match choose.choice(
            ["put", "get", "get", "add", "number", "negate", "fill", "copy", "c", "all", "array"]
        ):
            case "put":
                apply("put!", vector, at, step)
                model[at] = step
            case "get":
                assert apply("get", vector, at) == model[at]
            case "add":
                apply(choose.choice(["add!", "add-aside!"]), step, vector)
                model += step
            case "number":
                apply("number!", vector)
                model[:] = range(len(model))
            case "negate":
                apply("negate!", vector)
                model *= -1
            case "fill":
                apply("s32vector-fill!", vector, step, start := choose.choice([0, at]))
                model[start:] = step
            case "copy":
                count = min(len(model) - at, len(other_model))
                apply("s32vector-copy!", vector, at, other, 0, count)
                model[at : at + count] = other_model[:count].copy()
            case "c":
                apply("increment!", vector)
                model[0] += 1
            case "all":
                assert np.array_equal(vector.readable(), model)
            case "array":
                snapshots.append((apply("vector->array", vector), model.copy()))
                if len(model) == len(other_model):
                    apply("array-copy!", other, vector)
                    other_model[:] = model.copy()
    for vector, model in [*pairs, *((apply("array->vector", array), model) for array, model in snapshots)]:
        assert np.array_equal(vector.readable(), model)


VIEWS = (
    "(define v (s32vector 1 2 3 4)) (define low (s32vector-view v 0 3)) (define high (s32vector-view v 1))"
)


def test_overlapping_views_race_and_others_do_not(scheme, failure):
    scheme(
        f"{VIEWS} (define (shift! to from n) (parallel-for ((i 0 n)) (vector-set! to i (vector-ref from i))))"
    )
    assert scheme("(shift! low (s32vector-view high 1) 2) v") == "#s32(3 4 3 4)"
    assert "race on element" in failure("(shift! high low 3)").message
    assert (
        "index 3 is out of range for to, of length 3"
        in failure("(s32vector-fill! v 0) (shift! low v 4)").message
    )


def test_a_kernel_sees_its_own_writes_through_another_view(scheme):
    scheme(f"""{VIEWS} (define-cuda-kernel (carry! (to (inout s32 n)) (from (in s32 n))) (threads 1) (block 1)
                 (do ((i 0 (+ i 1))) ((= i 3)) (vector-set! to i (vector-ref from i))))""")
    assert scheme("(carry! (s32vector 0 0 0) low) (carry! high low) v") == "#s32(1 1 1 1)"


def test_a_view_made_on_the_device(scheme):
    loop = "(parallel-for ((i 0 2)) (s32vector-fill! (s32vector-view (s32vector-view high i) 1 2) i))"
    assert scheme(f"{VIEWS} {loop} v") == "#s32(1 2 0 1)"


def test_a_graph_replays_work_on_views(scheme):
    body = "(s32vector-copy! low 0 v 3) (parallel-for ((i 0 3)) (atomic-add! high i 10))"
    assert (
        scheme(f"{VIEWS} (define go (cuda-graph {body})) (go) (vector-set! high 0 0) (go) v")
        == "#s32(14 10 23 24)"
    )


def test_a_failed_launch_spoils_the_base(scheme, failure):
    failure(f"{VIEWS} (parallel-for ((i 0 4)) (vector-set! low i 0))")
    assert "out of range" in failure("(vector-ref high 2)").message


def test_a_view_keeps_its_base_and_has_any_type(scheme):
    scheme("(define v (c64vector-view (c64vector 1 +i 3) 1)) (collect-garbage)")
    assert (
        scheme("(parallel-for ((i 0 2)) (vector-set! v i (* +i (vector-ref v i)))) v")
        == "#c64(-1.0+0.0i 0.0+3.0i)"
    )


@pytest.mark.parametrize("form", ["(f32vector-view v 0 1)", "(s32vector-view low 2 4)", "(vector-ref low 3)"])
def test_bad_arguments(failure, form):
    assert failure(f"{VIEWS} {form}").message.startswith(form[1:].split()[0])
