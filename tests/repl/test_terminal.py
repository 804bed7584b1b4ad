"""The REPL in a real pseudo-terminal, judged by what an emulated screen shows."""

import contextlib
import os
import signal
import sys
import time

import pexpect
import pyte
import pytest

ROWS, COLUMNS = 60, 100


class Terminal:
    def __init__(self, folder, **variables):
        environment = os.environ | {"TERM": "xterm", "SCHEMECU_HISTORY": str(folder / "history")} | variables
        environment.pop("NO_COLOR", None)
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        self.child = pexpect.spawn(
            sys.executable, ["-m", "schemecu"], env=environment, cwd=folder, dimensions=(ROWS, COLUMNS)
        )
        self.child.delaybeforesend = None
        self.wait_for_prompt()

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def wait_until(self, is_so):
        deadline = time.monotonic() + 120
        while not is_so():
            assert time.monotonic() < deadline, self.text
            with contextlib.suppress(pexpect.TIMEOUT):
                self.stream.feed(self.child.read_nonblocking(65536, timeout=0.05))
        assert "Traceback" not in self.text

    def wait_for(self, text):
        self.wait_until(lambda: text in self.text)

    def wait_for_prompt(self, after=""):
        self.wait_until(lambda: self.text.endswith(f"{after}\n>"))

    def type(self, keys, then=None):
        self.child.send(keys)
        if then:
            self.wait_for(then)

    def ask(self, keys, answer):
        """Types keys and Enter, and waits for the output to end with the answer."""
        self.type(keys + "\r")
        self.wait_for_prompt(after=answer)

    def cell(self, word):
        """The first cell of the word's last place on the screen."""
        row = max(number for number, line in enumerate(self.screen.display) if word in line)
        return self.screen.buffer[row][self.screen.display[row].index(word)]

    def leave(self, keys="\x04"):
        self.type(keys)
        self.child.expect(pexpect.EOF)
        self.child.close()
        return self.child.exitstatus


@pytest.fixture
def terminal(tmp_path):
    opened = Terminal(tmp_path)
    yield opened
    # A process that holds a busy GPU can take longer to die than `close` waits.
    if opened.child.isalive():
        opened.child.kill(signal.SIGKILL)
        opened.child.wait()
    opened.child.close()


def test_lines_are_indented_and_run_when_the_brackets_close(terminal):
    terminal.ask(
        "(define (f x)\r(if (> x 0)\r'up\r'down))",
        "> (define (f x)\n    (if (> x 0)\n        'up\n        'down))",
    )
    terminal.ask("(f 1) (values 2 3)", "\nup\n2\n3")
    terminal.ask('(begin (display "no newline") 4)', "\nno newline\n4")
    terminal.ask('(display "nor here")', "\nnor here")
    assert terminal.leave() == 0


def test_errors_and_interrupts_leave_definitions_intact(terminal):
    terminal.type("(define kept 42)\r(car kept)\r", then="car: expected a pair, got 42")
    terminal.wait_for_prompt()
    terminal.type("(begin (display (* 111 3)) (newline) (let loop () (loop)))\r", then="333")
    terminal.type("\x03")
    terminal.wait_for_prompt(after="Interrupted.")
    terminal.type("(half typed", then="(half typed")
    terminal.type("\x03")
    terminal.wait_for_prompt()
    terminal.ask("kept", "\n42")
    assert terminal.leave("(exit 3)\r") == 3


def test_tab_completes_from_the_live_environment(terminal):
    terminal.ask("(define zebra-crossing 7)", "7)")
    terminal.type("zeb\t", then="> zebra-crossing")
    terminal.ask("", "\n7")
    terminal.type("(string-fo\t", then="string-foldcase")
    assert "string-for-each" in terminal.text


def test_a_pasted_kernel_is_coloured_as_cuda_and_runs(terminal):
    kernel = "(define-cuda-kernel (ones (v (result int 500)))\n  (threads 500)\n  #<<C\n"
    kernel += "int i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i < 500) v[i] = 1; // :-)\nC\n  )"
    terminal.type(f"\x1b[200~{kernel}\x1b[201~", then="  C\n    )")
    assert terminal.cell("define-cuda-kernel").fg == "magenta"
    assert (terminal.cell("if (i").fg, terminal.cell("v[i]").fg) == ("blue", "default")
    assert terminal.cell("(define-cuda-kernel").underscore
    assert not terminal.cell("(threads").underscore
    terminal.ask("\r(ones)", "\n#s32(1 1 1 1 1 1 1 ... 490 more ... 1 1 1)")


def test_the_operator_around_the_cursor_is_explained(terminal):
    terminal.type("(device-stat ", then="\n  (device-stat KEY)")


def test_history_lasts_across_runs(terminal, tmp_path):
    terminal.ask("(+ 20\r22)", "\n42")
    assert terminal.leave() == 0
    again = Terminal(tmp_path)
    again.type("\x1b[A", then="> (+ 20\n     22)")
    again.ask("", "\n42")
    assert again.leave(",quit\r") == 0


def test_a_history_that_cannot_be_written_is_only_a_notice(tmp_path):
    terminal = Terminal(tmp_path, SCHEMECU_HISTORY=str(tmp_path))
    assert "History is not saved" in terminal.text
    terminal.ask("(* 6 7)", "\n42")
    assert terminal.leave() == 0


def test_a_dumb_terminal_gets_no_editor(tmp_path):
    terminal = Terminal(tmp_path, TERM="dumb")
    terminal.ask("(* 6\r7)", "> (* 6\n7)\n42")
    assert terminal.leave() == 0
