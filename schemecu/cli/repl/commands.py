"""The commands that start with a comma."""

from __future__ import annotations

import os
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from schemecu.cli import units
from schemecu.cli.repl import help as help_
from schemecu.cli.repl import session as sessions
from schemecu.cli.repl.backtrace import backtrace_of
from schemecu.cli.repl.session import Session
from schemecu.device import current
from schemecu.scheme.libraries.names import home_of
from schemecu.scheme.pretty import pretty
from schemecu.scheme.reader import read_source
from schemecu.settings import settings
from schemecu.values.atoms import Symbol
from schemecu.values.errors import SchemeError

_COMMAND = re.compile(r"\s*,([^\s(\"']*)\s*")
_ABBREVIATIONS = {"?": "help", "bt": "backtrace"}
_KEYS = """\
Enter runs a complete input; Alt-Enter starts a line. Tab completes or indents.
Up and Ctrl-R recall earlier input. Ctrl-C interrupts, and Ctrl-D leaves.
*1, *2 and *3 are the last three values."""


@dataclass(frozen=True)
class Argument:
    """What follows a command's name: the input from `start` on."""

    whole_input: str
    start: int

    @property
    def text(self) -> str:
        return self.whole_input[self.start :].strip()

    @property
    def path(self) -> str:
        """A file's name, bare or as a string."""
        name = read_source(self.text, "<repl>")[0][0].text if self.text.startswith('"') else self.text
        return str(os.path.expanduser(name))


@dataclass(frozen=True)
class Command:
    """`parameter` is in brackets if it may be left out."""

    name: str
    parameter: str
    meaning: str
    run: Callable[[Session, Argument], None]

    @property
    def usage(self) -> str:
        return f",{self.name} {self.parameter}".rstrip()


def _help(session: Session, argument: Argument) -> None:
    if argument.text.startswith(","):
        command = find_command(argument.text[1:])
        session.say(f"{command.usage}\n  {command.meaning}")
    elif argument.text.startswith("("):
        for located, _ in session.read(argument.whole_input, argument.start):
            session.say(help_.describe_library(session.top, home_of(*located), session.width))
    elif argument.text:
        session.say(help_.describe(session.top, argument.text, session.width))
    else:
        session.say("\n".join([*(f"{each.usage:21}{each.meaning}" for each in COMMANDS), "", _KEYS]))


def _apropos(session: Session, argument: Argument) -> None:
    session.say(help_.apropos(session.top, argument.text, session.width))


def _stats() -> Counter[str]:
    return Counter(current.opened.stats.by_name() if current.opened else {})


def _device_work(counts: Counter[str]) -> str:
    return (
        f"launches: {counts['launches']}, compiles: {counts['compiles']}, "
        f"uploaded: {units.size(counts['uploaded-bytes'])}, "
        f"downloaded: {units.size(counts['downloaded-bytes'])}"
    )


def _time(session: Session, argument: Argument) -> None:
    """Values are shown after the clock has stopped, since that may fetch them."""
    forms = session.read(argument.whole_input, argument.start)
    before, cpu_start, start = _stats(), time.process_time(), time.perf_counter()
    result = [session.value_of(*located) for located, _ in forms]
    current.finish()
    elapsed, cpu, now = time.perf_counter() - start, time.process_time() - cpu_start, _stats()
    for value, (_, source) in zip(result, forms, strict=True):
        session.finish(value, source)
    session.say(f";; {units.duration(elapsed)} elapsed, {units.duration(cpu)} of CPU time")
    if now != before:
        session.say(f";; {_device_work(now - before)}")


def _plan(session: Session, argument: Argument) -> None:
    # Arrays take long to load, and most sessions do without them.
    from schemecu.arrays.report import plan_of

    for located, _ in session.read(argument.whole_input, argument.start):
        session.say(plan_of(partial(session.value_of, *located)))


def _expand(session: Session, argument: Argument) -> None:
    session.say(pretty(session.top.expand(argument.text, session.name_input(argument.text)), session.width))


def _load(session: Session, argument: Argument) -> None:
    session.load(argument.path)


def _reload(session: Session, argument: Argument) -> None:
    names = [home_of(*located) for located, _ in session.read(argument.whole_input, argument.start)]
    for name in names or [""]:
        if not session.reload(name):
            session.say(";; there is nothing to reload")


def _names(session: Session, argument: Argument) -> list[str] | None:
    """None if there is a form other than a name."""
    forms = [form for (form, _), _ in session.read(argument.whole_input, argument.start)]
    return [form.name for form in forms] if all(isinstance(form, Symbol) for form in forms) else None


def _trace(session: Session, argument: Argument) -> None:
    tracer = session.tracer
    if (names := _names(session, argument)) is not None:
        tracer.start(names)
        session.say(f";; tracing {', '.join(tracer.names) or 'nothing'}")
        return
    for located, source in session.read(argument.whole_input, argument.start):
        with tracer.tracing_all():
            value = session.value_of(*located)
        session.finish(value, source)


def _untrace(session: Session, argument: Argument) -> None:
    if (names := _names(session, argument)) is None:
        raise SchemeError("the command is written ,untrace [NAME ...]")
    session.tracer.stop(names or list(session.tracer.names))


def _backtrace(session: Session, argument: Argument) -> None:
    session.say(backtrace_of(session.last_error) if session.last_error else ";; there has been no error")


def _save(session: Session, argument: Argument) -> None:
    try:
        with open(argument.path, "x", encoding="utf-8") as file:
            file.writelines(f"{source}\n" for source in session.transcript)
    except OSError as error:
        message = f"cannot save to {argument.path}: {error.strerror}"
        raise SchemeError(message, kind="file", hint="choose another name") from None
    session.say(f"Saved to {argument.path}.")


def _device(session: Session, argument: Argument) -> None:
    runtime = current.runtime()
    device, stats = runtime.device, runtime.stats
    room = min(device.memory_bytes, settings.memory_limit or device.memory_bytes)
    lines = [
        f"{device.kind}: {device.name}{', with --check' if settings.check else ''}",
        f"memory: {units.size(stats.live_bytes)} in use of {units.size(room)}",
        f"peak: {units.size(stats.peak_bytes)}",
        _device_work(_stats()),
        *([f"unusable: {runtime.lost.message}"] if runtime.lost else []),
    ]
    session.say("\n".join(lines))


def _quit(session: Session, argument: Argument) -> None:
    raise SystemExit(0)


COMMANDS = (
    Command("help", "[NAME]", "explain a name or a library, or list the commands and keys", _help),
    Command("apropos", "WORD", "list the names that have a word in them or in their help", _apropos),
    Command("time", "EXPRESSION", "evaluate it, and show the time, launches and transfers", _time),
    Command("plan", "EXPRESSION", "compute its array, and show the kernels, bytes and waits", _plan),
    Command("expand", "FORM", "show it with its macros expanded", _expand),
    Command("load", "FILE", "evaluate a file here", _load),
    Command("reload", "[LIBRARY]", "load again the libraries whose files have changed, or this one", _reload),
    Command("trace", "[NAME ...]", "show the calls of these procedures, or all in an expression", _trace),
    Command("untrace", "[NAME ...]", "stop tracing these, or all", _untrace),
    Command("backtrace", "", "show the last error's frames, with their variables", _backtrace),
    Command("save", "FILE", "write the forms that have succeeded so far to a new file", _save),
    Command("device", "", "show the device, its memory and its counters", _device),
    Command("quit", "", "leave", _quit),
)


def find_command(name: str) -> Command:
    """Any start of a name will do."""
    for command in COMMANDS:
        if command.name.startswith(_ABBREVIATIONS.get(name, name)):
            return command
    names = ", ".join(f",{each.name}" for each in COMMANDS)
    raise SchemeError(f"there is no command ,{name}", hint=f"the commands are {names}")


def command_in(text: str) -> tuple[Command, Argument] | None:
    match = _COMMAND.match(text)
    return (find_command(match[1]), Argument(text, match.end())) if match else None


def is_complete(text: str) -> bool:
    """Whether an input is ready to run."""
    try:
        found = command_in(text)
    except SchemeError:
        return True
    if found is None:
        return sessions.is_complete(text)
    takes_forms = found[0].parameter in ("EXPRESSION", "FORM") or found[0].name == "trace"
    return not takes_forms or sessions.is_complete(found[1].text)


def run_input(session: Session, text: str) -> None:
    """Runs a command or some forms."""
    found = command_in(text)
    if found is None:
        session.evaluate(text)
        return
    command, argument = found
    if not command.parameter.startswith("[") and bool(argument.text) != bool(command.parameter):
        raise SchemeError(f"the command is written {command.usage}", hint=f"it will {command.meaning}")
    command.run(session, argument)
