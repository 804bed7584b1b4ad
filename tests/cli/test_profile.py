"""`--profile`, `--timeline` and `gpu-time`."""

import json
from itertools import pairwise

import pytest

PROGRAM = """(define-cuda-kernel (one! (v (inout f64 n))) (threads n) "v[0] = 1;")
(define-cuda-kernel (two! (v (inout f64 n))) (threads n) (f64vector-set! v 1 2.0))
(define v (make-f64vector 2 0))
(one! v) (one! v) (with-cuda-stream (make-cuda-stream) (two! v))
(array-force (array-generate 2 (lambda (i) (* i i))))
(array-force (array-generate 2 (lambda (i) (+ i i))))
(array-force (array-sort v))
(array-cholesky (list->array 'f64 '((4))))
(write v)
(car '())
"""
KERNELS = {
    "one! a.scm:1": 2,
    "two! a.scm:2": 1,
    "array-generate a.scm:5": 1,
    "array-generate a.scm:6": 1,
    "array-sort a.scm:7": 1,
    "array-cholesky a.scm:8": 1,
}


def test_a_profile_and_a_timeline_name_lines_and_account_for_the_host(command, tmp_path):
    (tmp_path / "a.scm").write_text(PROGRAM)
    done = command("--profile", "--timeline", "trace.json", "a.scm", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (70, "#f64(1.0 2.0)")
    *table, total = done.stderr.partition("profile of")[2].splitlines()[2:]
    rows = [(row[:12].strip(), float(row[12:23]), row[23:32].strip(), row[49:]) for row in table]
    assert {name: int(calls) for group, _, calls, name in rows if group == "kernel"} == KERNELS
    assert "running Scheme" in [name for group, _, _, name in rows if group == "host"]
    on_host = sum(ms for group, ms, _, _ in rows if group in ("host", "compilation"))
    assert on_host == pytest.approx(float(total.split()[1]), abs=0.02)

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    spans = [each for each in events if each["ph"] == "X"]
    kernels = {each["name"]: tracks[each["tid"]] for each in spans if each["cat"] == "kernel"}
    assert kernels.keys() == KERNELS.keys()
    assert kernels["two! a.scm:2"] == "stream 1" != kernels["one! a.scm:1"]
    assert any(each["name"] == "upload" and each["args"] == {"bytes": 16} for each in spans)
    for track in tracks:
        own = [(round(1e3 * x["ts"]), round(1e3 * x["dur"])) for x in spans if x["tid"] == track]
        assert all(0 <= start <= start + length <= later for (start, length), (later, _) in pairwise(own))


def test_a_timeline_needs_no_device_and_spares_programs(command, tmp_path):
    (tmp_path / "a.scm").write_text("(display 1)")
    done = command("--timeline=t.json", "a.scm", cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("1", "")
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"][-1]["name"] == "running Scheme"
    for arguments, message in [
        (["a.scm"], "would write over a.scm"),
        (["no/t.json", "a.scm"], "cannot write"),
    ]:
        done = command("--timeline", *arguments, cwd=tmp_path)
        assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
    assert (tmp_path / "a.scm").read_text() == "(display 1)"
    done = command("--timeline", "/dev/full", "a.scm", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (70, "1") and "No space left" in done.stderr


@pytest.mark.parametrize(
    ("body", "launches"),
    [("", 0), ("(define a (new)) 1", 0), ("(new)", 1), ("(values 1 (list (new) (new)))", 2), ("(values)", 0)],
)
def test_gpu_time_forces_the_arrays_that_its_body_returns(scheme, body, launches):
    scheme("(define (new) (array-iota 3)) (define before (device-stat 'launches))")
    assert scheme(f"(gpu-time {body}) (- (device-stat 'launches) before)") == str(launches)
