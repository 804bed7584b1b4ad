"""Source files as text."""

from __future__ import annotations

from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

_SAVE_AS_UTF8 = "save the file as UTF-8"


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
    # UTF-16 without a byte-order mark is valid UTF-8, with a zero beside each ASCII character.
    if contents.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in contents[:4]:
        raise SchemeError(
            f"{name} is not UTF-8: it looks like UTF-16 or UTF-32", kind="read", hint=_SAVE_AS_UTF8
        )
    try:
        return normalized(contents.decode("utf-8"))
    except UnicodeDecodeError as error:
        lines = normalized(contents[: error.start].decode("utf-8")).split("\n")
        raise SchemeError(
            f"the file is not UTF-8: byte 0x{contents[error.start]:02X} belongs to another encoding,"
            " such as Latin-1 or Windows-1252",
            kind="read",
            hint=_SAVE_AS_UTF8,
            position=Position(name, first_line - 1 + len(lines), len(lines[-1]) + 1),
        ) from None


def normalized(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
