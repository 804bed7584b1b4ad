"""Answers Jupyter's requests from a REPL session."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

from ipykernel.iostream import OutStream
from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel

from schemecu.cli.notebook.bundles import bundle_of
from schemecu.cli.notebook.console import AskingInput, flush_output
from schemecu.cli.repl.commands import is_complete, run_input
from schemecu.cli.repl.completion import complete
from schemecu.cli.repl.help import describe
from schemecu.cli.repl.indentation import indentation
from schemecu.cli.repl.session import Session
from schemecu.cli.repl.tokens import shape_of
from schemecu.device import current
from schemecu.ffi.signals import borrowing_signals
from schemecu.scheme.builtins.ports import flush_all_ports
from schemecu.scheme.toplevel import unfiled_texts
from schemecu.toolchain.extras import version_of
from schemecu.values.errors import SchemeError

Reply: TypeAlias = dict[str, Any]

_WIDTH = 100


class _Cells(Session):
    """A session that shows only the values of a cell's last form. `name` is the current cell's."""

    def __init__(self, publish: Callable[[object], None]) -> None:
        super().__init__(print)
        self.name = ""
        self._publish = publish
        self._is_last_form = True

    @property
    def width(self) -> int:
        return _WIDTH

    def name_input(self, text: str) -> str:
        if not self.name:
            return super().name_input(text)
        unfiled_texts[self.name] = text
        return self.name

    def evaluate(self, text: str) -> None:
        forms = self.read(text)
        try:
            for number, (located, source) in enumerate(forms, 1):
                self._is_last_form = number == len(forms)
                self.finish(self.value_of(*located), source)
        finally:
            self._is_last_form = True

    def show(self, value: object) -> None:
        if self._is_last_form:
            self._publish(value)


def _names_at(code: str, cursor: int) -> list[str]:
    """The name under the cursor, and then the operators of the forms around it."""
    touched = [token for token in shape_of(code).tokens if token.start <= cursor <= token.end]
    names = [token.text for token in touched if token.kind == "atom"]
    form = shape_of(code[:cursor]).innermost
    while form:
        names += filter(None, [form.head])
        form = form.parent
    return names


def _failure(name: str, report: str) -> Reply:
    lines = report.split("\n")
    return {"status": "error", "ename": name, "evalue": lines[0], "traceback": lines}


class Output(OutStream):
    def flush(self) -> None:
        """The first only queues the message for ipykernel's thread, which cannot run during a call of C."""
        super().flush()
        super().flush()


class SchemeKernel(Kernel):
    implementation = "schemecu"
    implementation_version = version_of("schemecu") or "0"
    banner = "schemecu: R7RS Scheme with CUDA. Run ,help for help."

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.language_info = {
            "name": "scheme",
            "version": "R7RS",
            "mimetype": "text/x-scheme",
            "file_extension": ".scm",
            "codemirror_mode": "scheme",
            "pygments_lexer": "scheme",
        }
        self._cells = _Cells(self._publish)
        self._is_silent = False
        sys.stdin = AskingInput(self.raw_input)

    @property
    def kernel_info(self) -> Reply:
        """There is no debugger, and there are no subshells: Scheme runs on one thread at a time."""
        return dict(super().kernel_info, supported_features=[], debugger=False)

    async def create_subshell_request(self, socket: Any, ident: Any, parent: Any) -> None:
        refusal = _failure("SchemeError", "schemecu has no subshells")
        assert self.session
        self.session.send(socket, "create_subshell_reply", refusal, parent, ident)

    def _publish(self, value: object) -> None:
        if not self._is_silent:
            data = bundle_of(value, _WIDTH)
            flush_output()
            result = {"data": data, "metadata": {}, "execution_count": self.execution_count}
            self.send_response(self.iopub_socket, "execute_result", result)

    def _attempt(self, work: Callable[[], Reply | None]) -> Reply:
        try:
            try:
                try:
                    return {"status": "ok"} | (work() or {})
                except SystemExit as leaving:
                    # A console leaves at this. A notebook does not, and keeps its definitions.
                    current.finish()
                    print(f"exit: the cell ended with status {leaving.code}", file=sys.stderr)
                    return {"status": "ok", "payload": [{"source": "ask_exit", "keepkernel": False}]}
                finally:
                    flush_all_ports()
            except Exception as exception:
                return _failure("SchemeError", self._cells.report(exception))
        except KeyboardInterrupt:
            return _failure("KeyboardInterrupt", "Interrupted.")

    def _value_of(self, text: str) -> Reply:
        def work() -> Reply:
            value = self._cells.top.evaluate(text, "<expression>")
            return {"data": bundle_of(value, _WIDTH), "metadata": {}}

        return self._attempt(work)

    async def do_execute(
        self,
        code: str,
        silent: bool,
        store_history: bool = True,
        user_expressions: dict[str, str] | None = None,
        allow_stdin: bool = False,
        **unused: Any,
    ) -> Reply:
        for stream in (sys.stdout, sys.stderr):
            stream.set_parent(self.get_parent("shell"))  # type: ignore[union-attr]
        self._is_silent, self._allow_stdin = silent, allow_stdin
        self._cells.name = "" if silent else f"<cell:{self.execution_count}>"
        with borrowing_signals():
            reply = self._attempt(lambda: run_input(self._cells, code))
        flush_output()
        if reply["status"] == "ok":
            values = {name: self._value_of(text) for name, text in (user_expressions or {}).items()}
            reply = {"payload": [], "user_expressions": values} | reply
        elif not silent:
            error = {key: value for key, value in reply.items() if key != "status"}
            self.send_response(self.iopub_socket, "error", error)
        return reply | {"execution_count": self.execution_count}

    async def do_complete(self, code: str, cursor_pos: int) -> Reply:
        typed, matches = complete(self._cells.top, code[:cursor_pos])
        place = {"cursor_start": cursor_pos - len(typed), "cursor_end": cursor_pos}
        return {"status": "ok", "matches": matches, "metadata": {}} | place

    async def do_inspect(
        self, code: str, cursor_pos: int, detail_level: int = 0, omit_sections: Any = ()
    ) -> Reply:
        for name in _names_at(code, cursor_pos):
            try:
                text = describe(self._cells.top, name, _WIDTH)
            except SchemeError:
                continue
            return {"status": "ok", "found": True, "data": {"text/plain": text}, "metadata": {}}
        return {"status": "ok", "found": False, "data": {}, "metadata": {}}

    async def do_is_complete(self, code: str) -> Reply:
        if is_complete(code):
            return {"status": "complete"}
        return {"status": "incomplete", "indent": " " * indentation(code)}


def serve(connection_file: str) -> None:
    """Runs until Jupyter shuts the kernel down."""
    application = IPKernelApp.instance(kernel_class=SchemeKernel, outstream_class=f"{__name__}.Output")
    try:
        application.initialize(["-f", connection_file])
        application.start()
    finally:
        application.reset_io()
