"""Vectors move only when they must, and their memory comes back by itself."""

import gc
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from schemecu.device import current
from schemecu.values.scalars import F64, S32

KERNELS = """
(define-cuda-kernel (offset! (k s32) (x (in s32 n)) (y (out s32 n)))
  (threads n)
  "long long i = blockIdx.x * (long long) blockDim.x + threadIdx.x; if (i < n) y[i] = x[i] + k;")
(define-cuda-kernel (count-up (n s64) (v (result s32 n)))
  (threads n)
  "long long i = blockIdx.x * (long long) blockDim.x + threadIdx.x; if (i < n) v[i] += i;")
(define-syntax traffic
  (syntax-rules ()
    ((_ form ...)
     (let ((up (device-stat 'uploaded-bytes)) (down (device-stat 'downloaded-bytes)))
       form ...
       (list (- (device-stat 'uploaded-bytes) up) (- (device-stat 'downloaded-bytes) down))))))
(define (total v) (apply + (s32vector->list v)))
"""


@pytest.fixture
def run(scheme):
    scheme(KERNELS)
    return scheme


def test_only_stale_copies_move(run):
    run("(define x (make-s32vector 100 1)) (define y (make-s32vector 100 0))")
    assert run("(traffic (offset! 1 x y))") == "(400 0)"
    assert run("(traffic (offset! 1 y y) (offset! 1 x y) (total x))") == "(0 0)"
    assert run("(traffic (total y) (total y) (offset! 0 y x))") == "(0 400)"
    assert run("(traffic (s32vector-set! y 0 7) (offset! 0 y x))") == "(400 0)"


def test_a_few_elements_do_not_fetch_the_rest(run):
    run("(define v (count-up 1000000))")
    assert run("(traffic (s32vector-ref v 0) (s32vector-ref v 1) (s32vector-ref v 999999))") == "(0 512)"
    assert run("(traffic (total v))") == f"(0 {4000000 - 512})"
    assert run("(total v)") == str(sum(range(1000000)))


def test_setting_a_few_elements_moves_only_their_pages(run):
    run("(define v (count-up 1000000))")
    turn = "(s32vector-set! v 7 -1) (s32vector-set! v 900000 -2) (offset! 1 v v)"
    assert run(f"(traffic {turn})") == "(512 512)"
    assert run("(total v)") == str(sum(range(1, 1000001)) - 8 - 900002)
    run("(define w (make-s32vector 1000000 0))")
    assert run("(traffic (s32vector-set! v 3 9) (s32vector-fill! v 5 10 20) (offset! 0 v w))") == "(256 0)"
    assert run("(s32vector-copy w 2 12)") == "#s32(3 9 5 6 7 0 9 10 5 5)"


@pytest.mark.parametrize(("length", "rows"), [(1000, 900), (400000, 1)])
def test_a_sweep_of_fills_gives_the_host_the_whole_vector(run, length, rows):
    """One copy of pinned memory is many times faster than a private copy of a large piece."""
    run("(define v (make-s32vector 1000000 1)) (define w (count-up 1000000)) (offset! 0 v w)")
    run(f"(do ((i 0 (+ i 1))) ((= i {rows})) (s32vector-fill! v 0 (* i {length}) (* (+ i 1) {length})))")
    assert run("(traffic (offset! 0 v w))") == "(4000000 0)"
    assert run("(total w)") == str(1000000 - length * rows)


def test_a_sweep_of_writes_gives_the_host_the_whole_vector(run):
    run("(define v (count-up 1000000)) (do ((i 0 (+ i 1))) ((= i 200000)) (s32vector-set! v i 0))")
    assert run("(traffic (offset! 1 v v))") == "(4000000 0)"
    assert run("(total v)") == str(sum(range(200000, 1000000)) + 1000000)


@pytest.mark.parametrize("tag", ["u8", "s16", "f32", "s64"])
def test_fills_and_copies_on_the_device_at_every_alignment(scheme, tag):
    agree = """
      (define (on-host) (do ((v (make-TAGvector 100)) (i 0 (+ i 1))) ((= i 100) v) (TAGvector-set! v i i)))
      (define (on-device) (let ((v (on-host))) (touch! v) v))
      (define touch! (cuda-lambda ((v (inout TAG))) (threads 1) ""))
      (define (change! v w at start end)
        (TAGvector-fill! v 101 start end) (TAGvector-copy! w at v start 80) w)
      (let loop ((k 0))
        (let ((at (modulo k 17)) (start (modulo k 19)) (end (+ 19 (modulo k 23))))
          (define (changed make) (change! (make) (make) at start end))
          (or (= k 400)
              (and (equal? (changed on-device) (changed on-host))
                   (loop (+ k 1))))))"""
    assert scheme(agree.replace("TAG", tag)) == "#t"


def test_a_loop_of_snapshots_keeps_no_dead_ones(run):

    memory = current.runtime().memory
    run("(define v (count-up 100)) (collect-garbage)")
    before = len(memory._copies)
    run("(do ((k 0 (+ k 1))) ((= k 2000)) (array-sum (array-map (lambda (x) (+ x 1)) v)))")
    assert len(memory._copies) < before + 500


@pytest.mark.gpu
def test_an_upload_from_memory_that_its_owner_pinned_is_waited_for(run):
    from schemecu.values.numeric_vectors import make_vector

    runtime, vector = current.runtime(), make_vector(S32, 1 << 26)
    outside, uses = vector.share(), [(vector, "in")]
    assert runtime.device.pin(outside)
    [address] = runtime.memory.prepare(uses)
    runtime.memory.release_shared(uses)
    outside[-1] = 7
    assert not any(runtime.read(address + vector.nbytes - 4, 4))
    runtime.device.unpin(outside)


@pytest.mark.gpu
def test_dropped_modules_are_unloaded(scheme):
    from cuda.bindings import driver

    scheme("""
      (define (use-one)
        (let ((module (cuda-module "__device__ char big[1 << 28];
                                    extern \\"C\\" __global__ void touch(int *v) { v[0] = ++big[5]; }"))
              (v (s32vector 0)))
          ((cuda-function module "touch") <<< (1) (1) >>> v)
          (collect-garbage)
          v))
      (use-one)""")
    unloaded = []
    with pytest.MonkeyPatch.context() as patch:
        unload = driver.cuModuleUnload
        patch.setattr(driver, "cuModuleUnload", lambda module: unloaded.append(module) or unload(module))
        assert [scheme("(use-one)") for _ in range(10)] == ["#s32(1)"] * 10
    assert len(unloaded) >= 8


def test_a_fetched_element_is_forgotten_when_a_kernel_writes_it(run):
    run("(define v (count-up 100000))")
    assert run("(let ((a (s32vector-ref v 5))) (offset! 1 v v) (list a (s32vector-ref v 5)))") == "(5 6)"


def test_copy_and_fill_run_where_the_data_is(run):
    run("(define v (count-up 10)) (define w #f)")
    moves = "(set! w (s32vector-copy v 2 8)) (s32vector-fill! v -1 0 2) (s32vector-copy! v 3 v 2 7)"
    assert run(f"(traffic {moves})") == "(0 0)"
    assert run("(list v w)") == "(#s32(-1 -1 2 2 3 4 5 6 8 9) #s32(2 3 4 5 6 7))"


def test_an_eight_byte_fill_on_the_device(scheme):
    scheme('(define v ((cuda-lambda ((v (result f64 7))) (threads 1) "")))')
    assert scheme("(f64vector-fill! v 1.1 1 6) v") == "#f64(0.0 1.1 1.1 1.1 1.1 1.1 0.0)"


def test_an_out_vector_never_shows_another_vectors_data(run):
    run("(count-up 1000) (define y (make-s32vector 1000 0))")
    assert run('((cuda-lambda ((y (out s32))) (threads 1) "") y) (total y)') == "0"


def test_a_live_set_larger_than_the_device_still_runs(command):
    program = """
      (define vs (map (lambda (k) (count-up 50000)) (make-list 20 0)))
      (for-each (lambda (v) (offset! 1 v v)) vs)
      (write (list (apply + (map (lambda (v) (s32vector-ref v 49999)) vs))
                   (<= (device-stat 'peak-bytes) 1048576)))"""
    assert command("-e", KERNELS + program, env={"SCHEMECU_MEMORY_LIMIT": "1M"}).stdout == "(1000000 #t)"


def test_a_call_that_cannot_fit_changes_nothing(command):
    program = """
      (define x (make-s32vector 200000 1)) (define y (make-s32vector 200000 2))
      (display (guard (e (#t (error-object-message e))) (offset! 1 x y)))
      (write (list (total y) (device-stat 'launches)))"""
    shown = command("-e", KERNELS + program, env={"SCHEMECU_MEMORY_LIMIT": "1M"}).stdout
    assert shown.startswith("offset!: out of device memory: this call needs 1600000 bytes")
    assert shown.endswith("(400000 0)")


def test_a_new_vector_never_takes_over_borrowed_memory(run):

    runtime = current.runtime()
    owner = runtime.memory.new_vector(S32, 10, zeroed=True)
    borrowed = runtime.sharing.borrow(S32, 10, owner.residency.address, owner)
    runtime.memory.prepare([(borrowed, "inout")])
    runtime.memory.sweep()
    del borrowed
    assert runtime.memory.unfilled_vector(S32, 10).residency.address != owner.residency.address


def test_a_bad_limit_is_named(command):
    done = command("-e", "(device-name)", env={"SCHEMECU_MEMORY_LIMIT": "lots"})
    assert done.returncode == 2
    assert "SCHEMECU_MEMORY_LIMIT is 'lots'" in done.stderr


def test_dropped_results_of_ten_times_the_memory(run):

    if current.runtime().device.kind == "cuda":
        length, rounds = 2**28, 10 * current.runtime().device.memory_bytes // 2**30 + 1
    else:
        length, rounds = 2**14, 200
    loop = f"(do ((i 0 (+ i 1))) ((= i {rounds})) (let ((c (list (count-up {length})))) (set-cdr! c c)))"
    before = int(run("(collect-garbage) (device-stat 'live-bytes)"))
    assert run(f"(traffic {loop})") == "(0 0)"
    assert int(run("(collect-garbage) (device-stat 'live-bytes)")) <= before


@pytest.mark.gpu
def test_more_than_2_to_the_32_elements(scheme):
    scheme("""
      (define n (+ (expt 2 32) 1000))
      (define x (make-u8vector n 0))
      (u8vector-set! x (- n 1) 100)
      (define-cuda-kernel (mix (x (in u8 n)) (y (result u8 n)))
        (threads n)
        "long long i = blockIdx.x * (long long) blockDim.x + threadIdx.x; if (i < n) y[i] = x[i] + i % 101;")
      (define y (mix x))""")
    places = [0, 2**31, 2**32 - 1, 2**32, 2**32 + 999]
    wanted = [place % 101 + 100 * (place == places[-1]) for place in places]
    samples = f"(map (lambda (i) (u8vector-ref y i)) '({' '.join(map(str, places))}))"
    assert scheme(samples) == scheme(f"(to-host! y) {samples}") == f"({' '.join(map(str, wanted))})"


def test_pinned_memory_is_bounded():
    from schemecu.device.pinning import PinnedMemory
    from schemecu.values.numeric_vectors import host_bytes

    class Pinner:
        def __init__(self):
            self.pinned = set()

        def pin(self, memory):
            self.pinned.add(id(memory.obj))
            return True

        def unpin(self, memory):
            self.pinned.remove(id(memory.obj))

    device, size = Pinner(), 1 << 16
    pinned = PinnedMemory(device, settle=lambda transfer: None)
    pinned.limit = 8 * size
    memories = [host_bytes(size) for _ in range(10)]
    assert [pinned.pin(memory, 1) for memory in memories] == [True] * 8 + [False] * 2

    pinned.retire(memories[0], None)
    assert pinned.blank(size)[1] is False, "a view of the dead vector's pages is still held"
    memories[0].release()
    assert pinned.blank(size)[1] is True
    pinned.retire(memories[1], None)
    assert pinned.pin(memories[9], 1)
    assert len(device.pinned) == 8


@pytest.mark.parametrize("device", ["chosen", pytest.param("deferred", marks=pytest.mark.cpu)])
@pytest.mark.parametrize(("limit", "seed"), [("400K", 1), ("250K", 2), ("", 3)])
def test_random_programs_agree_with_the_model(limit, seed, device):
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("memory_model.py"), "4000", str(seed), device],
        env=os.environ | {"SCHEMECU_MEMORY_LIMIT": limit},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    stats = dict(line.split() for line in done.stdout.splitlines())
    assert stats["live-bytes"] == "0"
    assert not limit or int(stats["peak-bytes"]) <= 1024 * int(limit[:-1])


def test_a_new_vector_takes_nothing_but_memory_from_dead_ones_of_other_sizes():
    runtime = current.runtime()
    memory, stats, choose = runtime.memory, runtime.stats, random.Random(1)
    gc.collect()
    memory.sweep()
    before, live = stats.live_bytes, {}
    for turn in range(300):
        element_type, length = choose.choice([S32, F64]), choose.choice([1, 2, 3, 64, 100])
        vector = live[choose.randrange(4)] = memory.unfilled_vector(element_type, length)
        assert not vector.residency.ticket and vector.residency.nbytes == vector.nbytes
        vector.fill(turn, 0, length)
        vector.residency.ticket = 1
        if choose.random() < 0.5:
            assert vector.readable().tolist() == [turn] * length
        for key in choose.sample(sorted(live), choose.randrange(len(live))):
            del live[key]
        assert len({each.residency.address for each in live.values()}) == len(live)
    del vector
    memory.sweep()
    assert stats.live_bytes - before == sum(each.nbytes for each in live.values())
