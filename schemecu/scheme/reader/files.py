"""Source files as text."""

from __future__ import annotations

from schemecu.values.errors import SchemeError
from schemecu.values.position import Position


def load_text(path: str) -> str:
    """The text of a source file, with no byte-order mark and LF at the end of each line."""
    try:
        with open(path, "rb") as file:
            contents = file.read()
    except OSError as error:
        raise SchemeError(f"cannot read {path}: {error.strerror}", kind="file") from None
    return decode_source(contents, str(path))


def decode_source(contents: bytes, name: str, first_line: int = 1) -> str:
    """Like `load_text`, for bytes that came from elsewhere."""
    try:
        return normalized(contents.decode("utf-8"))
    except UnicodeDecodeError as error:
        before = contents[: error.start]
        position = Position(name, first_line + before.count(b"\n"), len(before) - before.rfind(b"\n"))
        hint = "save the file as UTF-8"
        raise SchemeError("the file is not UTF-8", kind="read", hint=hint, position=position) from None


def normalized(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
