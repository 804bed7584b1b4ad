"""Opening and closing ports, and the current ones."""

from __future__ import annotations

import io

from schemecu.scheme.builtins.port_types import (
    BinaryInput,
    BinaryOutput,
    InputPort,
    OutputPort,
    Port,
    StandardError,
    StandardInput,
    StandardOutput,
    TextInput,
    TextOutput,
    open_port,
)
from schemecu.scheme.parameters import make_parameter
from schemecu.values.atoms import NIL, TRUE, UNSPECIFIED, boolean
from schemecu.values.data import Pair, String, path_of, text_of
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.values.primitives import Procedure

primitives = Primitives()

STANDARD_INPUT = StandardInput("stdin", None)
STANDARD_OUTPUT = StandardOutput()
_open_output_files: set[OutputPort] = set()


def flush_standard_output() -> None:
    """Call this before anything that writes to the process's standard output by itself."""
    STANDARD_OUTPUT.flush()


def _abandon(port: OutputPort) -> None:
    """Drops what a file's buffer holds, or Python would try to write it once more, and print a traceback."""
    from contextlib import suppress

    _open_output_files.discard(port)
    with suppress(OSError):
        port.close()


def flush_all_ports() -> None:
    """Writes out what every port holds. The first failure is raised once all have been tried."""
    failures = []
    for port in (*_open_output_files, STANDARD_OUTPUT):
        try:
            port.flush()
        except OSError as error:
            failures.append(port.failure("cannot finish writing", error))
            if port is not STANDARD_OUTPUT:
                _abandon(port)
    if failures:
        raise failures[0]


def _checked_port(who: str, port_class: type[Port], value: object) -> Port:
    """Like `open_port`, but a closed port will do."""
    return value if isinstance(value, port_class) else open_port(who, port_class, value)


def _define_current(name: str, port_class: type[Port], first: Port) -> Procedure:
    parameter: Procedure = make_parameter(first, lambda port: _checked_port(name, port_class, port))
    parameter.__name__ = name
    primitives[name] = parameter
    return parameter


current_input_port = _define_current("current-input-port", InputPort, STANDARD_INPUT)
current_output_port = _define_current("current-output-port", OutputPort, STANDARD_OUTPUT)
_define_current("current-error-port", OutputPort, StandardError("stderr", None))


def _define_predicate(name: str, *classes: type[Port]) -> None:
    primitives.define(name)(lambda value: TRUE if isinstance(value, classes) else None)


_define_predicate("port?", Port)
_define_predicate("input-port?", InputPort)
_define_predicate("output-port?", OutputPort)
_define_predicate("textual-port?", TextInput, TextOutput)
_define_predicate("binary-port?", BinaryInput, BinaryOutput)


@primitives.define("input-port-open?")
def input_port_open_p(port: object) -> object:
    return boolean(_checked_port("input-port-open?", Port, port).is_open and isinstance(port, InputPort))


@primitives.define("output-port-open?")
def output_port_open_p(port: object) -> object:
    return boolean(_checked_port("output-port-open?", Port, port).is_open and isinstance(port, OutputPort))


def _define_close(name: str, port_class: type[Port]) -> None:
    @primitives.define(name)
    def close(value: Any) -> object:
        port = _checked_port(name, port_class, value)
        _open_output_files.discard(value)
        try:
            if isinstance(port.stream, (io.StringIO, io.BytesIO)):
                port.is_open = False  # What it gathered can still be asked for.
            else:
                port.close_side(port_class)
        except OSError as error:
            raise port.failure(name, error) from None
        return UNSPECIFIED


_define_close("close-port", Port)
_define_close("close-input-port", InputPort)
_define_close("close-output-port", OutputPort)


def file_error(who: str, path: object, error: OSError | ValueError) -> SchemeError:
    return SchemeError(f"{who}: {getattr(error, 'strerror', None) or error}:", path, kind="file")


def _define_open_file(name: str, port_class: type[Port], mode: str, **options: Any) -> None:
    @primitives.define(name)
    def open_file(path: object) -> Port:
        chosen = options
        if isinstance(path, Pair):
            from schemecu.scheme.builtins.port_settings import file_options

            path, asked = file_options(name, path, mode)
            chosen = options | asked
        text = path_of(name, path)
        try:
            port = port_class(text, open(text, mode, **chosen))  # noqa: SIM115 (the port closes it)
        except (OSError, ValueError) as error:
            raise file_error(name, path, error) from None
        if isinstance(port, OutputPort):
            _open_output_files.add(port)
        return port


_define_open_file("open-input-file", TextInput, "r", encoding="utf-8-sig", newline="")
_define_open_file("open-output-file", TextOutput, "w", encoding="utf-8", newline="")
_define_open_file("open-binary-input-file", BinaryInput, "rb")
_define_open_file("open-binary-output-file", BinaryOutput, "wb")


def _first_text(who: str, contents: object) -> str:
    """From a string or, as in Gambit, a list of settings."""
    if isinstance(contents, Pair):
        from schemecu.scheme.builtins.port_settings import settings_of

        contents = settings_of(who, contents, ("init:",), "init:").get("init:", NIL)
    return "" if contents is NIL else text_of(who, contents)


@primitives.define("open-input-string")
def open_input_string(contents: object) -> Port:
    return TextInput("string", None, _first_text("open-input-string", contents))


@primitives.define("open-output-string")
def open_output_string(contents: object = NIL) -> Port:
    stream = io.StringIO()
    stream.write(_first_text("open-output-string", contents))
    return TextOutput("string", stream)


@primitives.define("get-output-string")
def get_output_string(port: object) -> String:
    if not (isinstance(port, Port) and isinstance(port.stream, io.StringIO)):
        raise wrong_type("get-output-string", "a port made by open-output-string", port)
    return String(port.stream.getvalue())
