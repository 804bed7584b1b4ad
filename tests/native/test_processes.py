"""The tier as a user meets it: in the background, from the cache, and not at all."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from schemecu.native import requests
from schemecu.native.requests import PENDING

SUM = "(do ((i 0 (+ i 1)) (sum 0 (+ sum (modulo i 7)))) ((= i 700000) (display sum)))"


@pytest.fixture
def program(tmp_path):
    """A path that no cache has seen."""
    return tmp_path / "hot.scm"


def pending():
    return set(Path(os.environ["SCHEMECU_CACHE_DIR"]).glob(f"*/{PENDING}*"))


def hot_code(done):
    return [" ".join(line.split()) for line in done.stderr.partition("hot code")[2].splitlines()[1:]]


@contextmanager
def eagerly(program, **streams):
    """Starts it, with every loop native."""
    arguments, environment = (
        [sys.executable, "-m", "schemecu", program],
        os.environ | {"SCHEMECU_NATIVE": "eager"},
    )
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=environment, **streams) as child:
        try:
            yield child
        finally:
            child.kill()


def test_a_short_program_compiles_nothing(command, program):
    program.write_text(SUM.replace("700000", "700"))
    done = command("--profile", program)
    assert (done.stdout, hot_code(done)) == ("2100", [])


def warm_up(command, program):
    before = pending()
    output = command(program).stdout
    deadline = time.time() + 120
    while pending() - before and time.time() < deadline:
        time.sleep(0.05)
    return output


def test_the_next_run_finds_the_code_that_one_left_compiling(command, program):
    program.write_text(SUM)
    assert warm_up(command, program) == "2100000"
    done = command("--profile", program, env={"CC": "/nowhere/cc"})
    assert (done.stdout, hot_code(done)) == ("2100000", ["native 698001 top level hot.scm:1"])


def test_with_no_core_to_spare_the_worker_starts_later(monkeypatch):
    queue, looks, has_ended = requests._Queue(), [], threading.Event()

    def look():
        looks.append("busy")
        queue._patient_until = float("inf") if len(looks) < 3 else 0
        return False

    queue._patient_until = float("inf")
    monkeypatch.setattr(requests, "_has_spare_core", look)
    monkeypatch.setattr(queue, "_send", lambda names: looks.extend(names))
    queue.add("a-request", lambda status: has_ended.set())
    assert has_ended.wait(60)
    assert looks == ["busy", "busy", "busy", "a-request"]


def test_a_loop_over_what_a_kernel_wrote_stays_native(command, program):
    program.write_text("""
        (define v (make-s32vector 100000))
        (define (sum) (do ((i 0 (+ i 1)) (s 0 (+ s (s32vector-ref v i)))) ((= i 100000) s)))
        (do ((round 0 (+ round 1))) ((= round 20) (display (sum)))
          (parallel-for ((i 0 100000)) (s32vector-set! v i round))
          (sum))""")
    warm_up(command, program)
    done = command("--profile", program)
    tier, turns, name, *_ = hot_code(done)[0].split()
    assert (done.stdout, tier, name) == ("1900000", "native", "sum")
    assert int(turns) > 1_000_000


def test_a_damaged_library_is_built_again(command, program, tmp_path):
    program.write_text(SUM)
    environment = {"SCHEMECU_CACHE_DIR": str(tmp_path), "SCHEMECU_NATIVE": "eager"}
    command(program, env=environment)
    os.truncate(min(tmp_path.glob("*/*.so"), key=os.path.getsize), 6000)
    done = command("--profile", program, env=environment)
    assert (done.stdout, hot_code(done)) == ("2100000", ["native 700001 top level hot.scm:1"])


def test_a_worker_whose_cache_will_not_last_leaves_nothing_behind(command, program, tmp_path):
    compiler, started, temporary = tmp_path / "cc", tmp_path / "started", tmp_path / "temporary"
    compiler.write_text(f"#!/bin/sh\necho $$ > {started}.draft; mv {started}.draft {started}; exec sleep 60")
    compiler.chmod(0o700)
    temporary.mkdir()
    program.write_text(f'(do () ((file-exists? "{started}")))')
    command(program, env={"CC": str(compiler), "SCHEMECU_CACHE_DIR": str(program), "TMPDIR": str(temporary)})
    assert list(temporary.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.read_text()), 0)


def test_without_a_compiler_everything_runs(command, program):
    program.write_text(SUM)
    done = command("--profile", program, env={"CC": "/nowhere/cc", "SCHEMECU_NATIVE": "eager"})
    assert (done.stdout, hot_code(done)) == (
        "2100000",
        ["Python top level hot.scm:1: there is no C compiler"],
    )


def test_the_profile_says_why_a_loop_leaves(command, program):
    program.write_text(
        "(define (f n)\n(do ((i 0 (+ i 1))) ((= i n))\n(when (odd? i) (call/cc values))))\n(f 100)"
    )
    (line,) = hot_code(command("--profile", program, env={"SCHEMECU_NATIVE": "eager"}))
    assert line.endswith("f hot.scm:2; leaves when it uses call-with-current-continuation, at hot.scm:3")


def test_the_profile_tells_a_loop_that_calls_python_at_every_turn(command, program):
    program.write_text("(do ((i 0 (+ i 1))) ((= i 1000)) (number->string i))")
    (line,) = hot_code(command("--profile", program, env={"SCHEMECU_NATIVE": "eager"}))
    assert line == "mixed 1001 top level hot.scm:1; makes 1000 calls into Python"


def test_every_loop_is_compiled_though_the_program_ends_first(command, program):
    program.write_text(f"{SUM}\n" * 3)
    assert warm_up(command, program) == "2100000" * 3
    assert [line.split()[0] for line in hot_code(command("--profile", program))] == ["native"] * 3


@pytest.mark.parametrize("inner", ["", "(do ((k 0 (+ k 1))) ((= k 100)) (set! count (+ count 0)))"])
def test_ctrl_c_stops_native_code_and_finds_its_writes(program, inner):
    program.write_text(f"""
        (define count 0)
        (dynamic-wind values
                      (lambda () (let spin ()
                                   (when (= count 1000) (display "going") (newline) (flush-output-port))
                                   {inner}
                                   (set! count (+ count 1))
                                   (spin)))
                      (lambda () (display (>= count 1000))))""")
    with eagerly(program) as child:
        assert child.stdout.readline() == b"going\n"
        time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        assert (child.wait(30), child.stdout.read()) == (130, b"#t")


@pytest.mark.parametrize(
    "grown",
    [
        "(do ((k 0 (+ k 1)) (all all (cons (vector k i 1.5 2.5) all))) ((= k width) all))",
        "(cons (vector (do ((k 0 (+ k 1)) (s 0 (+ s k))) ((= k 2) s))" + " i" * 40 + ") all)",
    ],
    ids=["in its inner loop", "in its outer loop"],
)
def test_a_nest_that_runs_out_of_memory_raises_an_error(program, grown):
    program.write_text(f"""
        (define (grow rows width) (do ((i 0 (+ i 1)) (all '() {grown})) ((= i rows) all)))
        (grow 3 100)
        (display "compiled") (newline) (flush-output-port)
        (grow (read) 100)""")
    with eagerly(program, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"compiled\n"
        pages = int(Path(f"/proc/{child.pid}/statm").read_text().split()[0])
        limit = pages * resource.getpagesize() + (100 << 20)
        resource.prlimit(child.pid, resource.RLIMIT_AS, (limit, limit))
        assert b"error: out of memory\n" in child.communicate(b"1000000000\n", 120)[1]
        assert child.returncode > 0


def test_a_bad_setting_is_refused(command):
    done = command("-e", SUM, env={"SCHEMECU_NATIVE": "yes"})
    assert done.returncode == 2
    assert "auto, eager or off" in done.stderr
