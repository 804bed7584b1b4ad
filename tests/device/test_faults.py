"""Careful runs, faults, interrupts, forks and missing devices."""

import signal
import subprocess
import sys
import time

import pytest

WRITE = """
(define-cuda-kernel (write! (from s32) (to s32) (v (MODE TYPE)))
  (threads 1)
  "if (threadIdx.x == 0) for (int i = from; i < to; i++) v[i] = i;")
"""


def careful(command, call, mode="inout", element="s32"):
    return command("--check", "-e", WRITE.replace("MODE", mode).replace("TYPE", element) + call)


@pytest.mark.parametrize("span", ["0 6", "-1 5"])
def test_check_finds_a_write_out_of_range(command, span):
    done = careful(command, f"(write! {span} (make-s32vector 5 0))")
    assert done.returncode == 70
    assert "write!" in done.stderr


def test_check_finds_unwritten_elements(command):
    done = careful(command, "(write! 0 3 (make-s32vector 5 0))", mode="out")
    assert "write!: left 2 of the 5 elements of v unwritten, the first at index 3" in done.stderr


def test_check_accepts_every_byte_value_in_an_out_vector(command):
    done = careful(
        command, "(define v (make-u8vector 256)) (write! 0 256 v) (write (u8vector-ref v 215))", "out", "u8"
    )
    assert (done.returncode, done.stdout) == (0, "215")


@pytest.mark.gpu
def test_a_gpu_fault_is_final_and_the_host_goes_on(command):
    done = command("-e", """
      (define-cuda-kernel (insist! (x (in s32)) (v (inout s32))) (threads 1) (block 1)
        (prelude "#include <assert.h>") "v[0] = 5; assert(x[0] == 0);")
      (define (try thunk) (display (guard (e (#t (error-object-message e))) (thunk))) (newline))
      (define x (s32vector 1)) (define v (s32vector 2))
      (try (lambda () (insist! x v) (device-synchronize)))
      (try (lambda () (s32vector-ref v 0)))
      (try (lambda () (insist! x x)))
      (try (lambda () (s32vector-set! x 0 3) x))""")  # fmt: skip
    fault, lost, refused, host = done.stdout.splitlines()
    assert "GPU fault in insist!" in fault
    assert "cannot use the GPU again" in fault
    assert "only on the device" in lost
    assert "GPU fault" in refused
    assert (host, done.returncode) == ("#s32(3)", 0)
    assert "PyCUDA" not in done.stderr


@pytest.mark.gpu
def test_a_fault_in_a_burst_names_its_kernels_and_ends_a_read(command):
    done = command("-e", """
      (define-cuda-kernel (insist! (k s32) (v (inout s32))) (threads 1) (block 1)
        (prelude "#include <assert.h>") "v[0] = k; assert(k != 700);")
      (define v (s32vector 2))
      (do ((k 0 (+ k 1))) ((= k 1000)) (insist! k v))
      (write v)""")  # fmt: skip
    assert (done.stdout, done.returncode) == ("", 70)
    assert "GPU fault in insist!" in done.stderr


@pytest.mark.gpu
def test_a_wait_covers_host_code_on_the_default_stream(scheme):
    scheme("""
      (c-declare "static volatile int *done;
                  __global__ void spin(volatile int *done) {
                    for (long long start = clock64(); clock64() - start < 200000000LL;) {}
                    *done = 1;
                  }")
      (define start (cuda-c-lambda () void "cudaMallocHost(&done, 4); *done = 0; spin<<<1, 1>>>(done);"))
      (define done? (cuda-c-lambda () bool "___result = *done;"))""")
    assert scheme("(start) (device-synchronize) (done?)") == "#t"


def test_a_fault_names_host_procedures_whose_work_is_in_flight():
    from schemecu.device.cpu.device import CpuDevice
    from schemecu.device.runtime import Runtime

    runtime = Runtime(CpuDevice())
    runtime.in_flight.add("finished!")
    runtime.wait()
    runtime.in_flight.add("sort!")
    assert runtime.lose_to_fault("an illegal address").message.startswith("GPU fault in sort!: an illegal")


def test_a_kernels_error_leaves_no_shared_vector_on_the_device():
    from schemecu.scheme.calls import call
    from schemecu.scheme.toplevel import TopLevel
    from schemecu.values.errors import SchemeError
    from schemecu.values.numeric_vectors import make_vector
    from schemecu.values.scalars import S32

    kernel = TopLevel().evaluate(
        "(cuda-lambda ((x (inout s32)) (y (inout s32))) (threads 1) (vector-set! x 0 1) (vector-set! y 9 1))",
        "<test>",
    )
    vectors = [make_vector(S32, 1), make_vector(S32, 1)]
    memories = [vector.share() for vector in vectors]
    with pytest.raises(SchemeError, match="out of range"):
        call(kernel, *vectors)
    for memory in memories:
        memory[0] = 7
    assert [vector.readable()[0] for vector in vectors] == [7, 7]


def test_the_process_exits_cleanly_with_buffers_alive(command):
    done = command("-e", """
      (define v (to-device! (make-f32vector 2000000 1.0)))
      (define s (make-cuda-stream))
      (define replay (cuda-graph ((cuda-lambda ((v (inout f32))) (threads 1) "v[0] = 2;") v)))
      (with-cuda-stream s (replay))""")  # fmt: skip
    assert (done.returncode, done.stderr) == (0, "")


def test_ctrl_c_ends_a_wait():
    """The kernel ends by itself after some seconds, so that none is ever left running."""
    program = """
      (define-cuda-kernel (spin (ticks s64)) (threads 1) (block 1)
        "for (long long start = clock64(); clock64() - start < ticks;) {}")
      (spin 1) (device-synchronize) (display "ready\n") (flush-output-port)
      (spin 5000000000) (device-synchronize) (display "done")"""
    with subprocess.Popen([sys.executable, "-m", "schemecu", "-e", program], stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"ready\n"
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert child.stdout.read() == b""
        assert child.wait() == 130


def test_a_forked_child_cannot_use_the_device():
    program = """if True:
        import os, sys, warnings
        from schemecu.scheme.toplevel import TopLevel
        warnings.simplefilter("ignore")
        top = TopLevel()
        top.evaluate("(define v (to-device! (f32vector 1 2)))", "<test>")
        if os.fork() == 0:
            try:
                top.evaluate("(to-device! (f32vector 3))", "<test>")
            except Exception as error:
                print(error)
            sys.exit(0)
        assert os.wait()[1] == 0
        top.evaluate("(to-device! (f32vector 3))", "<test>")"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "forked after its parent opened the device" in done.stdout


def test_cuda_never_falls_back(command):
    done = command("--device", "cuda", "-e", "(display (device-kind))", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (done.returncode, done.stdout) == (70, "")
    assert "driver" in done.stderr


def test_auto_says_why_it_takes_the_cpu(command):
    done = command("--device", "auto", "-e", "(display (device-kind))", env={"CUDA_VISIBLE_DEVICES": ""})
    assert done.stdout == "cpu"
    [line] = done.stderr.splitlines()
    assert "using the CPU device" in line


@pytest.mark.gpu
def test_a_gpu_is_chosen_by_number(command):
    assert command("--device", "cuda:0", "-e", "(display (device-kind))").stdout == "cuda"
    assert "there is no GPU cuda:99" in command("--device", "cuda:99", "-e", "(device-kind)").stderr


def test_profile_lists_kernels_transfers_and_compilations(command):
    program = WRITE.replace("MODE", "inout").replace("TYPE", "s32")
    done = command(
        "--profile", "-e", program + "(define v (make-s32vector 5)) (write! 0 5 v) (write! 0 5 v) (write v)"
    )
    rows = [line.split() for line in done.stderr.splitlines()[2:]]
    assert [[row[0], *row[2:4]] for row in rows if row[0] == "kernel"] == [["kernel", "2", "write!"]]
    assert sorted(row[3:] for row in rows if row[0] == "transfer") == [["20", "download"], ["20", "upload"]]
    assert any(row[0] == "compilation" for row in rows)
