"""The REPL on a terminal: read, run, report, and again."""

from __future__ import annotations

import contextlib
import os
import sys
from functools import partial

from prompt_toolkit.utils import is_dumb_terminal

from schemecu.cli.repl.commands import is_complete, run_input
from schemecu.cli.repl.editor import PROMPT, Editor
from schemecu.cli.repl.session import Session, Work
from schemecu.scheme.builtins.ports import STANDARD_INPUT, flush_all_ports

_GREETING = "schemecu: R7RS Scheme with CUDA. Type ,help for help, and Ctrl-D to leave."


def _is_capable_terminal() -> bool:
    return sys.stdout.isatty() and not is_dumb_terminal()


def _start_fresh_line() -> None:
    """Goes to a new line unless at the start of one, whoever wrote last: Scheme, C or a kernel.

    A line's worth of spaces wraps only if the line had something on it.
    """
    if _is_capable_terminal():
        sys.stdout.write(" " * (os.get_terminal_size().columns or 80) + "\r\x1b[K")
    sys.stdout.flush()


def _say(text: str) -> None:
    _start_fresh_line()
    print(text, flush=True)


def _complain(text: str) -> None:
    _start_fresh_line()
    if sys.stderr.isatty() and _is_capable_terminal() and not os.environ.get("NO_COLOR"):
        first, newline, rest = text.partition("\n")
        text = f"\x1b[31m{first}\x1b[0m{newline}{rest}"
    print(text, file=sys.stderr, flush=True)


def _read_plainly() -> str:
    """For a terminal that does its own editing, such as a buffer of Emacs."""
    text = input(PROMPT)
    while not is_complete(text):
        text += "\n" + input()
    return text


def _answer(session: Session, work: Work) -> None:
    try:
        try:
            work(session)
            flush_all_ports()
        except Exception as exception:
            _complain(session.report(exception))
    except KeyboardInterrupt:
        _complain("Interrupted.")
    STANDARD_INPUT.drop_blank_rest()
    _start_fresh_line()


def run_repl(opening: Work) -> int:
    session = Session(_say)
    print(_GREETING)
    _answer(session, opening)
    read = _read_plainly if is_dumb_terminal() else Editor(session).read
    while True:
        # At the prompt, Ctrl-C drops what has been typed.
        with contextlib.suppress(KeyboardInterrupt):
            try:
                text = read()
            except EOFError:
                return 0
            except UnicodeDecodeError:
                _complain("That input is not UTF-8, so it was dropped.")
                continue
            _answer(session, partial(run_input, text=text))
