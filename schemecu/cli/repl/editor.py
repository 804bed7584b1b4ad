"""The line editor: prompt_toolkit, taught Scheme's brackets."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import has_completions, has_focus, is_done
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import ConditionalContainer, FormattedTextControl, HSplit, Window
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from schemecu.cli.repl.commands import is_complete
from schemecu.cli.repl.completion import complete
from schemecu.cli.repl.help import usage
from schemecu.cli.repl.highlighting import STYLE, MatchingBrackets, SchemeLexer
from schemecu.cli.repl.indentation import indentation
from schemecu.cli.repl.session import Session
from schemecu.cli.repl.tokens import shape_of

PROMPT = "> "


class _History(FileHistory):
    """If the file cannot be used, says so once, and remembers this run alone."""

    def __init__(self) -> None:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        path = os.environ.get("SCHEMECU_HISTORY") or os.path.join(state, "schemecu", "history")
        try:
            os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
            os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
        except OSError as error:
            print(f"History is not saved: {path}: {error.strerror}. Set SCHEMECU_HISTORY.", file=sys.stderr)
            path = os.devnull
        super().__init__(path)

    def store_string(self, string: str) -> None:
        try:
            super().store_string(string)
        except (OSError, UnicodeError) as error:
            print(f"This input was not saved in the history: {error}", file=sys.stderr)


class _Completer(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        typed, candidates = complete(self._session.top, document.text_before_cursor)
        return (Completion(candidate, -len(typed)) for candidate in candidates)


def _start_line(buffer: Buffer) -> None:
    """Goes on to a new line, indented, taking along whatever follows the cursor."""
    document = buffer.document
    after = document.current_line_after_cursor
    if not shape_of(document.text_before_cursor).unfinished:
        buffer.delete(len(after) - len(after.lstrip()))
    buffer.insert_text("\n" + " " * indentation(document.text_before_cursor))


def _indent_line(buffer: Buffer) -> None:
    before = buffer.document.text_before_cursor
    above = before[: max(0, before.rfind("\n"))]
    if shape_of(above).unfinished:
        buffer.insert_text("  ")
        return
    buffer.delete_before_cursor(len(buffer.document.current_line_before_cursor))
    buffer.delete(len(buffer.document.leading_whitespace_in_current_line))
    buffer.insert_text(" " * indentation(above))


def _key_bindings() -> KeyBindings:
    keys = KeyBindings()
    editing = has_focus("DEFAULT_BUFFER")

    @keys.add("enter", filter=editing)
    def enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif "\n" not in buffer.document.text_after_cursor.rstrip() and is_complete(buffer.text):
            buffer.validate_and_handle()
        else:
            _start_line(buffer)

    @keys.add("escape", "enter", filter=editing)
    def new_line(event: KeyPressEvent) -> None:
        _start_line(event.current_buffer)

    @keys.add("tab", filter=editing & ~has_completions)
    def tab(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.current_line_before_cursor.strip():
            buffer.start_completion(insert_common_part=True)
        else:
            _indent_line(buffer)

    return keys


class Editor:
    def __init__(self, session: Session) -> None:
        self._session = session
        output = create_output(always_prefer_tty=True)
        if isinstance(output, Vt100_Output):
            # Nothing needs the cursor's row, and a terminal that does not tell it would delay each prompt.
            output.enable_cpr = False
        self._prompt: PromptSession[str] = PromptSession(
            [("class:prompt", PROMPT)],
            multiline=True,
            prompt_continuation=" " * len(PROMPT),
            lexer=SchemeLexer(session.top.is_syntax),
            input_processors=[MatchingBrackets()],
            style=STYLE,
            include_default_pygments_style=False,
            completer=_Completer(session),
            complete_while_typing=False,
            auto_suggest=AutoSuggestFromHistory(),
            history=_History(),
            key_bindings=_key_bindings(),
            enable_open_in_editor=True,
            tempfile_suffix=".scm",
            enable_suspend=True,
            output=output,
        )
        rows = self._prompt.layout.container
        assert isinstance(rows, HSplit)
        hint = Window(FormattedTextControl(self._hint), style="class:hint", dont_extend_height=True)
        rows.children.append(ConditionalContainer(hint, ~is_done & ~has_completions))

    def _hint(self) -> str:
        """How to call the innermost operator around the cursor."""
        opener = shape_of(self._prompt.default_buffer.document.text_before_cursor).innermost
        line = usage(self._session.top, opener.head) if opener and opener.head else None
        return " " * len(PROMPT) + line if line else ""

    def read(self) -> str:
        """Raises KeyboardInterrupt for Ctrl-C, and EOFError for Ctrl-D."""
        return self._prompt.prompt()
