"""`syntax-rules`. Patterns and templates are checked and compiled to tuples when the macro is defined."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from schemecu.scheme import core
from schemecu.scheme.builtins.equivalence import is_equal
from schemecu.scheme.expander.builtin import Use
from schemecu.scheme.expander.syntax import (
    IDENTIFIERS,
    Alias,
    Identifier,
    Macro,
    Scope,
    meaning,
    resolve,
    split,
    syntax_error,
)
from schemecu.scheme.reader import SourcePair
from schemecu.toolchain.shipped import STDLIB
from schemecu.values.atoms import symbol
from schemecu.values.data import Pair, Vector, cons, to_list
from schemecu.values.position import Position

if TYPE_CHECKING:
    from schemecu.scheme.expander.expander import Expander

# A pattern or template is a tuple that starts with one of these.
_VARIABLE, _NAME, _DATUM, _LIST, _VECTOR, _WILDCARD = range(6)
_LONGEST_MATCH = 500_000


class _Occurrence:
    """A pattern variable in a template, under `depth` ellipses. Those at `levels` step through it.

    `path` identifies the ellipses that follow it in the pattern, outermost first.
    """

    def __init__(self, name: Identifier, path: tuple[object, ...], depth: int, serial: int) -> None:
        self.name = name
        self.path = path
        self.depth = depth
        self.levels: range | None = None
        # Under more ellipses than it needs, it is not in step with the variable's other occurrences.
        self.key: Any = (name, serial) if 0 < len(path) < depth else name


def _assign_levels(occurrences: list[_Occurrence]) -> None:
    """Of too many ellipses, a variable takes the innermost, as `b` does in `((a b ...) ...)`.

    But beside one that was matched within its own repetition, it keeps in step with that one:
    after the pattern `((a b ...) ...)`, the template `(((a b) ...) ...)` pairs each `a` with its own `b`s.
    """
    for each in sorted(occurrences, key=lambda each: -len(each.path)):
        if each.levels is None:
            count = len(each.path)
            guides = [
                other.levels
                for other in occurrences
                if other.levels and len(other.path) > count and other.path[:count] == each.path
            ]
            is_guided = guides and guides[0][count - 1] < each.depth
            each.levels = guides[0][:count] if is_guided else range(each.depth - count, each.depth)


class _Compiler:
    def __init__(self, use: Use, ellipsis: Identifier | None, literals: list[Identifier]) -> None:
        self.use = use
        self.ellipsis = ellipsis
        self.literals = literals
        self.position = use.position
        # The ellipses that follow each variable of the current rule.
        self.paths: dict[Identifier, tuple[object, ...]] = {}

    def _is_ellipsis(self, form: Any) -> bool:
        if not isinstance(form, IDENTIFIERS) or form in self.literals:
            return False
        if self.ellipsis:
            return form is self.ellipsis
        return form.name == "..." and not isinstance(resolve(form, self.use.scope), core.Local)

    def _refuse(self, problem: str, form: Any) -> Exception:
        return syntax_error(f"syntax-rules: {problem}", self.position, form)

    def rule(self, pattern: Any, template: Any, position: Position) -> Any:
        self.paths, self.position = {}, position
        if not isinstance(pattern, Pair):
            raise self._refuse("a pattern must be a list, got", pattern)
        used: list[_Occurrence] = []
        compiled = self._pattern(pattern.cdr, ()), self._template(template, 0, True, used)
        return *compiled, [each.key for each in used if each.key is not each.name], pattern

    def _pattern(self, form: Any, path: tuple[object, ...]) -> Any:
        if isinstance(form, IDENTIFIERS):
            if form in self.literals:
                return _NAME, form
            if form.name == "_":
                return (_WILDCARD,)
            if self._is_ellipsis(form):
                raise self._refuse("a list may have one ellipsis, after a pattern:", form)
            if form in self.paths:
                raise self._refuse("a pattern variable appears twice:", form)
            self.paths[form] = path
            return _VARIABLE, form
        if isinstance(form, Vector):
            return _VECTOR, self._pattern(to_list(form.items), path)
        if not isinstance(form, Pair):
            return _DATUM, form
        located, tail = split(form, self.position)
        parts = [part for part, _ in located]
        at = next(
            (index for index in range(len(parts) - 1) if self._is_ellipsis(parts[index + 1])), len(parts)
        )
        before = [self._pattern(part, path) for part in parts[:at]]
        known = len(self.paths)
        repeated = self._pattern(parts[at], (*path, object())) if at < len(parts) else None
        variables = list(self.paths)[known:]
        after = [self._pattern(part, path) for part in parts[at + 2 :]]
        return _LIST, before, repeated, variables, after, self._pattern(tail, path)

    def _template(self, form: Any, depth: int, has_ellipsis: bool, used: list[_Occurrence]) -> Any:
        if isinstance(form, IDENTIFIERS):
            if form not in self.paths:
                return _NAME, form
            if len(self.paths[form]) > depth:
                raise self._refuse("a pattern variable needs as many ellipses as in the pattern:", form)
            if not self.paths[form]:
                return _VARIABLE, form
            used.append(_Occurrence(form, self.paths[form], depth, len(used)))
            return _VARIABLE, used[-1].key
        if isinstance(form, Vector):
            return _VECTOR, self._template(to_list(form.items), depth, has_ellipsis, used)
        if not isinstance(form, Pair):
            return _DATUM, form
        located, tail = split(form, self.position)
        pending = [part for part, _ in reversed(located)]
        if has_ellipsis and len(pending) == 2 and self._is_ellipsis(form.car):
            return self._template(pending[0], depth, False, used)
        parts = []
        while pending:
            part, repeats, start = pending.pop(), 0, len(used)
            while has_ellipsis and pending and self._is_ellipsis(pending[-1]):
                pending.pop()
                repeats += 1
            compiled = self._template(part, depth + repeats, has_ellipsis, used)
            if repeats:
                _assign_levels(used[start:])
            # For each ellipsis, the variables that it steps through.
            stepped = [
                list({each.key: None for each in used[start:] if level in (each.levels or ())})
                for level in range(depth, depth + repeats)
            ]
            if not all(stepped):
                raise self._refuse("an ellipsis follows a template with nothing to repeat:", part)
            parts.append((compiled, stepped))
        # What a macro of the standard library makes takes the position of the macro's use.
        position = form.position if type(form) is SourcePair else None
        is_users = position is not None and not position.file.startswith(STDLIB)
        return (
            _LIST,
            parts,
            self._template(tail, depth, has_ellipsis, used),
            position if is_users else None,
        )


class _Expansion:
    """One use of a macro. A variable under an ellipsis is bound to a Python list."""

    def __init__(self, macro: Rules, scope: Scope, position: Position) -> None:
        self.macro = macro
        self.scope = scope
        self.position = position
        self.aliases: dict[Identifier, Alias] = {}
        self.work = 0

    def _is_literal(self, form: Any, literal: Identifier) -> bool:
        if not isinstance(form, IDENTIFIERS):
            return False
        wanted = meaning(literal, self.macro.scope)
        # The clause words of the standard library's macros are matched by their spelling.
        if self.macro.is_shipped and isinstance(wanted, str):
            return form.name == wanted
        found = meaning(form, self.scope)
        return found == wanted or (form.name == literal.name and _is_unbound_and_global(found, wanted))

    def match(self, pattern: Any, form: Any, bound: dict[Identifier, Any]) -> bool:
        kind = pattern[0]
        if kind == _VARIABLE:
            bound[pattern[1]] = form
            return True
        if kind == _LIST:
            return self._match_list(pattern, form, bound)
        if kind == _NAME:
            return self._is_literal(form, pattern[1])
        if kind == _VECTOR:
            return isinstance(form, Vector) and self.match(pattern[1], to_list(form.items), bound)
        return kind == _WILDCARD or form is pattern[1] or bool(is_equal(form, pattern[1]))

    def _match_list(self, pattern: Any, form: Any, bound: dict[Identifier, Any]) -> bool:
        _, before, repeated, variables, after, tail = pattern
        for each in before:
            if not isinstance(form, Pair) or not self.match(each, form.car, bound):
                return False
            form = form.cdr
        if repeated is None:
            return self.match(tail, form, bound)
        items = []
        for _ in range(_LONGEST_MATCH):
            if not isinstance(form, Pair):
                break
            items.append(form.car)
            form = form.cdr
        else:
            raise syntax_error(
                f"the expansion of {self.macro.name} does not end: it keeps growing", self.position
            )
        self.work += len(items)
        count = len(items) - len(after)
        if count < 0 or not self.match(tail, form, bound):
            return False
        for each, item in zip(after, items[count:], strict=True):
            if not self.match(each, item, bound):
                return False
        if repeated[0] == _VARIABLE:
            bound[repeated[1]] = items[:count]
            return True
        self.work += 5 * count
        matches: list[dict[Identifier, Any]] = [{} for _ in range(count)]
        for item, inner in zip(items, matches, strict=False):
            if not self.match(repeated, item, inner):
                return False
        bound.update({name: [inner[name] for inner in matches] for name in variables})
        return True

    def fill(self, template: Any, bound: dict[Identifier, Any]) -> Any:
        kind = template[0]
        if kind == _VARIABLE:
            return bound[template[1]]
        if kind == _NAME:
            if template[1] not in self.aliases:
                self.aliases[template[1]] = Alias(template[1], self.macro.scope)
            return self.aliases[template[1]]
        if kind == _DATUM:
            return template[1]
        if kind == _VECTOR:
            return Vector([item for item, _ in split(self.fill(template[1], bound), self.position)[0]])
        _, parts, tail, position = template
        items: list[Any] = []
        for part, stepped in parts:
            self._repeat(part, stepped, bound, items)
        rest = self.fill(tail, bound)
        if position is None or not items:
            return to_list(items, rest)
        pair = SourcePair()
        pair.car, pair.cdr = items[0], to_list(items[1:], rest)
        pair.position = pair.car_position = position
        return pair

    def _repeat(self, part: Any, stepped: list[Any], bound: dict[Any, Any], items: list[Any]) -> None:
        if not stepped:
            items.append(self.fill(part, bound))
        elif len(stepped) == 1 and part[0] == _VARIABLE:
            items += bound[part[1]]
        else:
            keys, *inner = stepped
            if len({len(bound[key]) for key in keys}) != 1:
                message = f"{self.macro.name}: these matched different numbers of forms:"
                names = {key[0] if type(key) is tuple else key: None for key in keys}
                raise syntax_error(message, self.position, *names)
            for values in zip(*[bound[key] for key in keys], strict=True):
                self._repeat(part, inner, bound | dict(zip(keys, values, strict=True)), items)


def _is_unbound_and_global(found: object, wanted: object) -> bool:
    """A library's unbound literal still matches where the user happens to have imported that name."""
    return isinstance(wanted, str) and getattr(found, "home", None) is not None


class Rules(Macro):
    __slots__ = ("is_shipped", "rules", "scope")

    def __init__(self, name: str, use: Use) -> None:
        super().__init__(name)
        operands = use.operands
        ellipsis = operands[0][0] if isinstance(operands[0][0], IDENTIFIERS) else None
        operands = operands[1:] if ellipsis else operands
        if not operands:
            raise use.malformed()
        literals = [use.identifier(each) for each in use.parts(operands[0], "a list of literals")]
        compiler = _Compiler(use, ellipsis, literals)
        rules = [(use.parts(each, "(PATTERN TEMPLATE)", 2, 2), each[1]) for each in operands[1:]]
        self.rules = [compiler.rule(parts[0][0], parts[1][0], position) for parts, position in rules]
        self.scope = use.scope
        self.is_shipped = use.position.file.startswith(STDLIB)

    def transform(self, expander: Expander, form: Any, scope: Scope, position: Position) -> Any:
        expansion = _Expansion(self, scope, position)
        for pattern, template, own_keys, _ in self.rules:
            bound: dict[Any, Any] = {}
            if expansion.match(pattern, form.cdr, bound):
                expander.spend(expansion.work, self, position)
                for key in own_keys:
                    bound[key] = bound[key[0]]
                return expansion.fill(template, bound)
        raise syntax_error(f"{self.name}: bad syntax in", position, form, hint=self._usage())

    def shapes(self) -> list[str]:
        from schemecu.scheme.printer import written

        return [written(cons(symbol(self.name), pattern.cdr)) for *_, pattern in self.rules]

    def _usage(self) -> str | None:
        return f"write {' or '.join(self.shapes()[:3])}" if self.rules else None
