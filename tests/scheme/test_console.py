"""Ports on the process's own streams, and on files that fail."""

import os
import subprocess
import sys


def test_standard_error_keeps_its_order_with_standard_output():
    program = "(display 1) (display 2 (current-error-port)) (display 3)"
    done = subprocess.run(
        [sys.executable, "-m", "schemecu", "-e", program], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert done.stdout == b"123"


def test_standard_input_mixes_data_lines_and_characters(command):
    program = """(let* ((a (read)) (b (read-line)) (c (read-char)) (d (read-string 9)))
                   (write (list a b c d (read))))"""
    done = command("-e", program, stdin='(a\n"b\nc") rest\r\nλxy')
    assert done.stdout == r'((a "b\nc") " rest" #\λ "xy" #<eof>)'


def test_a_file_left_open_is_written_at_exit(command, tmp_path):
    command("-e", '(write 12 (open-output-file "left-open")) (exit 3)', cwd=tmp_path)
    assert (tmp_path / "left-open").read_text() == "12"


def test_a_full_disk_is_an_error_even_at_exit(command):
    for program in (
        '(call-with-output-file "/dev/full" newline)',
        '(newline (open-output-file "/dev/full"))',
    ):
        done = command("-e", program)
        assert (done.returncode, "No space left" in done.stderr) == (70, True)


def test_a_data_file_in_another_encoding_is_named(command, tmp_path):
    (tmp_path / "data").write_bytes(b"caf\xe9\n")
    done = command("-e", '(call-with-input-file "data" read-line)', cwd=tmp_path)
    assert "read-line: data is not UTF-8" in done.stderr


def test_the_standard_ports_take_bytes_too(command):
    program = """(display (read-char)) (write-u8 (peek-u8)) (write-bytevector (read-bytevector 4))
                 (write (read-line)) (write-u8 33 (current-error-port))"""
    done = command("-e", program, stdin="ab\ncdef\n")
    assert (done.stdout, done.stderr) == ('abb\ncd"ef"', "!")


def test_input_that_was_read_ahead_is_ready():
    program = "(read-line) (write (char-ready?)) (read-line) (write (char-ready?))"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-m", "schemecu", "-e", program], **pipes) as process:
        process.stdin.write(b"a\nb\n")
        assert process.stdout.read() == b"#t#f"


def test_an_unclosed_string_points_to_the_likely_culprit(command):
    done = command("-e", '(begin\n (display "abc)\n (display "x"))')
    assert "is the string on line 2" in done.stderr


def test_a_python_object_that_a_program_holds_is_finalised(command, tmp_path):
    (tmp_path / "journal.py").write_text(f"""
from schemecu.values.primitives import Primitives
primitives = Primitives()

@primitives.define("begin-journal")
def begin():
    file = open({str(tmp_path / "out")!r}, "w")
    file.write("kept")
    return file
""")
    (program := tmp_path / "main.scm").write_text("""
        (define-library (journal) (export begin-journal) (import-python "journal"))
        (import (journal))
        (define held (begin-journal))""")
    command(program, env={"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])})
    assert (tmp_path / "out").read_text() == "kept"
