"""Where a new line starts, by the conventions of Scheme editors."""

from __future__ import annotations

from schemecu.cli.repl.tokens import Token, shape_of

# How many items after the name come before the body, which is indented by two.
_BEFORE_BODY = {
    **dict.fromkeys(("begin", "case-lambda", "delay", "delay-force", "cond-expand", "time"), 0),
    **dict.fromkeys(("cuda-graph", "gpu-time"), 0),
    **dict.fromkeys(("lambda", "cuda-lambda", "when", "unless", "case", "guard", "parameterize"), 1),
    **dict.fromkeys(("let", "let*", "letrec", "letrec*", "let-values", "let*-values", "and-let*"), 1),
    **dict.fromkeys(("let-syntax", "letrec-syntax", "syntax-rules", "parallel-for", "with-cuda-stream"), 1),
    **dict.fromkeys(("do", "receive", "c-lambda", "cuda-c-lambda"), 2),
}


def _column(text: str, index: int) -> int:
    return index - text.rfind("\n", 0, index) - 1


def _within_c(text: str, string: Token) -> int:
    """As the line before, and deeper after a brace."""
    start = max(text.rfind("\n") + 1, string.start + 1)
    line = text[start:]
    return _column(text, len(text) - len(line.lstrip())) + 2 * line.rstrip().endswith("{")


def indentation(text: str) -> int:
    """The column at which to go on after `text`."""
    shape = shape_of(text)
    if string := shape.unfinished:
        # Spaces would become part of a string, and would hide the line that ends a here-string.
        return _within_c(text, string) if string.kind == "string" and string.holds_c else 0
    opener = shape.innermost
    if opener is None:
        return 0
    inside = _column(text, opener.end)
    head, items = opener.head, opener.items
    is_quoted = text[: opener.start].endswith("'")
    if head is None or is_quoted:
        return inside
    before_body = 0 if head.startswith("define") or head == "c-define" else _BEFORE_BODY.get(head)
    if head == "let" and len(items) > 1 and items[1].kind == "atom":
        before_body = 2
    if before_body is not None and len(items) > before_body:
        return inside + 1
    if len(items) > 1 and "\n" not in text[opener.start : items[1].start]:
        return _column(text, items[1].start)
    return inside if before_body is None else inside + 3
