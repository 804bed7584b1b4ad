"""The four kinds of port, each over one of Python's streams. The standard ports take text and bytes."""

from __future__ import annotations

import sys

from schemecu.values.errors import SchemeError, wrong_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    P = TypeVar("P", bound="Port")

# How much text a port takes from a file at a time.
_CHUNK_CHARS = 1 << 16
# Its one byte is set while standard output may hold text. Generated C tests it without calling Python.
UNFLUSHED_OUTPUT = bytearray(1)


class Port:
    __slots__ = ("is_open", "name", "stream")
    kind = "port"

    def __init__(self, name: str, stream: Any) -> None:
        self.name = name
        self.stream = stream
        self.is_open = True

    def __repr__(self) -> str:
        return f"#<{'' if self.is_open else 'closed '}{self.kind} {self.name}>"

    def close(self) -> None:
        self.is_open = False
        if self.stream is not None:
            self.stream.close()

    def close_side(self, side: type[Port]) -> None:
        """Closes as much of it as is a port of that class."""
        self.close()

    def failure(self, who: str, error: OSError | UnicodeError) -> Exception:
        """What to raise when the stream fails. A closed pipe is no Scheme error: it ends the program."""
        if isinstance(error, BrokenPipeError):
            return error
        if isinstance(error, UnicodeDecodeError):
            hint = "save it as UTF-8, or read it through a binary port"
            return SchemeError(f"{who}: {self.name} is not UTF-8", kind="read", hint=hint)
        return SchemeError(f"{who}: {self.name}: {getattr(error, 'strerror', None) or error}", kind="file")


def open_port(who: str, port_class: type[P], value: object) -> P:
    if not isinstance(value, port_class):
        article = "an" if port_class.kind[0] in "io" else "a"
        raise wrong_type(who, f"{article} {port_class.kind}", value)
    if not value.is_open:
        raise SchemeError(f"{who}: the port is closed:", value)
    return value


def _bytes_of(standard_stream: Any) -> Any:
    if not hasattr(standard_stream, "buffer"):
        raise OSError("it is closed, or takes only text")
    return standard_stream.buffer


class InputPort(Port):
    __slots__ = ()
    kind = "input port"


class BinaryInput(InputPort):
    __slots__ = ()
    kind = "binary input port"

    def take_bytes(self, count: int, peek: bool) -> bytes:
        taken: bytes = self.stream.peek(count) if peek else self.stream.read(count)
        return taken


class TextInput(InputPort):
    """Unread text is `text[index:]`, then what `more` gives. A string port has no stream."""

    __slots__ = ("fold_case", "index", "lines_dropped", "text")
    kind = "textual input port"

    def __init__(self, name: str, stream: Any, text: str = "") -> None:
        super().__init__(name, stream)
        self.text = text
        self.index = 0
        self.lines_dropped = 0
        self.fold_case = False

    def next_lines(self) -> str:
        if self.stream is None:
            return ""
        # Asking a pipe or a terminal for more than a line could wait for ever.
        return "".join(self.stream.readlines(_CHUNK_CHARS if self.stream.seekable() else 1))

    def more(self, who: str) -> str:
        """Some further whole lines, or "" at the end."""
        try:
            return self.next_lines()
        except (OSError, UnicodeError) as error:
            raise self.failure(who, error) from None

    def drop_what_was_read(self) -> None:
        self.lines_dropped += self.text.count("\n", 0, self.index)
        self.text, self.index = self.text[self.index :], 0

    def refill(self, who: str) -> bool:
        """Adds to the unread text, if there is more."""
        self.drop_what_was_read()
        added = self.more(who)
        self.text += added
        return bool(added)


class MixedInput(TextInput, BinaryInput):
    """Gives text and bytes in any order, from a stream of bytes. It decodes a line at a time."""

    __slots__ = ()

    def byte_stream(self) -> Any:
        return self.stream

    def next_lines(self) -> str:
        return str(self.byte_stream().readline(), "utf-8")

    def take_bytes(self, count: int, peek: bool) -> bytes:
        """The rest of a line that was begun as text comes first."""
        held = self.text[self.index :].encode()
        if peek:
            return held or bytes(self.byte_stream().peek(count))
        taken = held[:count]
        self.text, self.index = held[count:].decode("utf-8", "replace"), 0
        return taken + bytes(self.byte_stream().read(count - len(taken)))


class StandardInput(MixedInput):
    """Takes one line at a time, so that a REPL can share the stream."""

    __slots__ = ()

    def byte_stream(self) -> Any:
        return _bytes_of(sys.stdin)

    def next_lines(self) -> str:
        if sys.stdout:
            sys.stdout.flush()
        if hasattr(sys.stdin, "buffer"):
            # Python's text layer would read ahead, and keep the rest from whoever reads bytes.
            return super().next_lines().removeprefix("\ufeff")
        return sys.stdin.readline() if sys.stdin else ""

    def drop_blank_rest(self) -> None:
        """Forgets the end of the line on which a datum was typed."""
        if self.text[self.index :].isspace():
            self.index = len(self.text)


class OutputPort(Port):
    __slots__ = ()
    kind = "output port"

    def flush(self) -> None:
        if self.stream is not None:
            self.stream.flush()


class BinaryOutput(OutputPort):
    __slots__ = ()
    kind = "binary output port"

    def put_bytes(self, contents: bytes) -> None:
        self.stream.write(contents)


class TextOutput(OutputPort):
    __slots__ = ()
    kind = "textual output port"

    def put(self, text: str) -> None:
        self.stream.write(text)


class MixedOutput(TextOutput, BinaryOutput):
    """Takes text and bytes in any order, into a stream of bytes."""

    __slots__ = ()

    def put(self, text: str) -> None:
        self.stream.write(text.encode())


class StandardOutput(TextOutput, BinaryOutput):
    """Shares Python's buffer, so it keeps its order with Python's output and follows its redirections."""

    __slots__ = ("_last_text",)

    def __init__(self) -> None:
        super().__init__("stdout", None)
        self._last_text = ""

    @property
    def is_at_line_start(self) -> bool:
        return self._last_text[-1:] in ("", "\n")

    def put(self, text: str) -> None:
        UNFLUSHED_OUTPUT[0] = 1
        self._last_text = text or self._last_text
        if sys.stdout:
            sys.stdout.write(text)

    def put_bytes(self, contents: bytes) -> None:
        stream = _bytes_of(sys.stdout)
        if self._last_text:
            # Python's text layer has a buffer of its own.
            sys.stdout.flush()
            self._last_text = ""
        UNFLUSHED_OUTPUT[0] = 1
        stream.write(contents)

    def flush(self) -> None:
        UNFLUSHED_OUTPUT[0] = 0
        if sys.stdout:
            sys.stdout.flush()


class StandardError(TextOutput, BinaryOutput):
    """Is not buffered, and lets what was written to standard output go first."""

    __slots__ = ()

    def put(self, text: str) -> None:
        if sys.stdout:
            sys.stdout.flush()
        if sys.stderr:
            sys.stderr.write(text)
            sys.stderr.flush()

    def put_bytes(self, contents: bytes) -> None:
        self.put("")
        _bytes_of(sys.stderr).write(contents)
        sys.stderr.flush()
