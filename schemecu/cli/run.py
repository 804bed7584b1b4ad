"""Runs programs, and turns however they end into an exit status."""

from __future__ import annotations

import os
import sys

from schemecu.device import current
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.toplevel import TopLevel
from schemecu.settings import settings
from schemecu.values.errors import SchemeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from schemecu.cli.repl.session import Session

WRONG_CALL, UNCAUGHT_ERROR, INTERRUPTED = 2, 70, 130
_STANDARD_INPUT = "<stdin>"


def run_text(text: str, arguments: list[str]) -> int:
    registers.command_line = ["schemecu", *arguments]
    TopLevel().run_program(os.fsencode(text), "<command line>")
    return registers.final_status


def run_file(path: str, arguments: list[str]) -> int:
    registers.command_line = [path, *arguments]
    if path == "-":
        if sys.stdin is None:
            raise SchemeError("cannot read a program from standard input: it is closed", kind="usage")
        TopLevel().run_program(sys.stdin.buffer.read(), _STANDARD_INPUT)
        return registers.final_status
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise SchemeError(f"cannot read {path}: {error.strerror}", kind="usage") from None
    TopLevel(os.path.dirname(path)).run_program(source, path)
    return registers.final_status


def run_session(text: str, arguments: list[str]) -> int:
    """The REPL, which starts with the text if there is any, or else with the file in the first argument."""
    path = arguments[0] if arguments and not text else None
    registers.command_line = arguments if path else ["schemecu", *arguments]
    if path and not os.path.isfile(path):
        raise SchemeError(f"cannot load {path}: it is not a file", kind="usage")

    def opening(session: Session) -> None:
        if path:
            session.start_with(path)
        elif text:
            session.evaluate(text)

    if sys.stdin is not None and sys.stdin.isatty():
        from schemecu.cli.repl.main import run_repl

        return run_repl(opening)
    from schemecu.cli.repl.piped import run_piped

    return registers.final_status if run_piped(opening) else UNCAUGHT_ERROR


def _flush_output() -> None:
    ports = sys.modules.get("schemecu.scheme.builtins.ports")
    if ports is not None:
        ports.flush_all_ports()
    if sys.stdout is not None:
        sys.stdout.flush()


def _drop_output() -> None:
    """Python would complain of unwritten output as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _report(error: SchemeError) -> int:
    from schemecu.scheme.report import error_report

    try:
        _flush_output()
    except (OSError, SchemeError):
        _drop_output()
    print(error_report(error, registers.toplevel), file=sys.stderr)
    return WRONG_CALL if error.kind == "usage" else UNCAUGHT_ERROR


def _system_error(error: OSError) -> SchemeError:
    """For a failure outside any Scheme code, such as that of the last write to a full disk."""
    try:
        os.getcwd()
    except FileNotFoundError:
        return SchemeError("the current folder has been deleted", kind="file", hint="cd to one that exists")
    place = f"{error.filename}: " if error.filename else ""
    return SchemeError(f"{place}{error.strerror or error}", kind="file")


def _status_of(work: Callable[[], int]) -> int:
    try:
        try:
            status = work()
        except SystemExit as leaving:
            status = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
        _flush_output()
        current.finish()
        _flush_output()
    except SchemeError as error:
        return _report(error)
    except BrokenPipeError:
        raise
    except OSError as error:
        return _report(_system_error(error))
    except Exception as exception:
        from schemecu.scheme.runtime.faults import as_scheme_error

        return _report(as_scheme_error(exception))
    return status


def _finish_profile(waits: bool) -> int:
    if not settings.is_timed:
        return 0
    from schemecu.cli import profile

    try:
        profile.finish(waits)
    except OSError as error:
        return _report(SchemeError(f"--timeline: {settings.timeline}: {error.strerror}", kind="file"))
    return 0


def to_the_end(work: Callable[[], int]) -> int:
    """Does the work, waits for the device, and gives the exit status."""
    try:
        try:
            status = _status_of(work)
        except (BrokenPipeError, KeyboardInterrupt):
            _finish_profile(waits=False)
            raise
        status = _finish_profile(waits=True) or status
    except BrokenPipeError:
        _drop_output()
        return 0
    except KeyboardInterrupt:
        try:
            _flush_output()
        except (OSError, SchemeError):
            _drop_output()
        print("schemecu: interrupted", file=sys.stderr)
        return INTERRUPTED
    return status
