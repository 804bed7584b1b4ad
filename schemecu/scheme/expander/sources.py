"""Forms about the source itself: `include`, `cond-expand`, `declare`, `syntax-error` and the like."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from schemecu.scheme import core
from schemecu.scheme.builtins.equivalence import is_equal
from schemecu.scheme.expander.builtin import KEYWORDS, Use, macro, special
from schemecu.scheme.expander.syntax import IDENTIFIERS, Located, elements, strip, syntax_error
from schemecu.scheme.features import FEATURES
from schemecu.scheme.libraries.names import home_of
from schemecu.scheme.reader import SourcePair, load_text, read_source
from schemecu.scheme.runtime.gathering import Collection
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, String, cons
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

if TYPE_CHECKING:
    from schemecu.scheme.expander.expander import Expander

# These only take the standard names out from under a file's prefix.
_GAMBIT_HEADERS = [
    f"~~{folder}/{name}#.scm" for folder in ("lib", "/lib") for name in ("gambit", "r5rs", "r4rs")
]


def _path_to_include(expander: Expander, name: str, position: Position) -> str:
    """Beside the file that names it, or else in a folder that has libraries."""
    paths = [os.path.join(folder, name) for folder in (os.path.dirname(position.file), *expander.world.path)]
    for path in paths:
        if os.path.exists(path):
            return path
        expander.inputs.add_missing(os.path.abspath(path))
    return paths[0]


def included(expander: Expander, names: list[Located], fold_case: bool) -> list[Located]:
    """The forms of some files."""
    forms: list[Located] = []
    for name, position in names:
        if not isinstance(name, String):
            raise syntax_error("include: expected a file name as a string, got", position, name)
        if name.text in _GAMBIT_HEADERS:
            expander.top.spare_standard_names()
            continue
        if name.text.startswith("~~"):
            raise syntax_error("include: Gambit's own files are not supported:", position, name)
        path = _path_to_include(expander, name.text, position)
        try:
            text = load_text(path)
        except SchemeError as error:
            error.position = error.position or position
            raise
        expander.inputs.add(os.path.abspath(path))
        expander.spend(len(text) + 10_000, KEYWORDS["include"], position)
        forms += read_source(text, path, fold_case)
    return forms


def _holds(expander: Expander, requirement: Located, features: list[str]) -> bool:
    form, position = requirement
    if isinstance(form, IDENTIFIERS):
        return form.name in features
    parts = elements(form, position, "a feature requirement")
    operator = getattr(parts[0][0], "name", None) if parts else None
    if operator in ("and", "or"):
        return (all if operator == "and" else any)([_holds(expander, each, features) for each in parts[1:]])
    if operator == "not" and len(parts) == 2:
        return not _holds(expander, parts[1], features)
    if operator == "library" and len(parts) == 2:
        return expander.world.has_library(home_of(strip(parts[1][0]), position), expander.inputs)
    raise syntax_error("cond-expand: expected a feature, and, or, not or library, got", position, form)


def _first_clause(expander: Expander, clauses: list[Located], features: list[str]) -> list[Located] | None:
    for clause, position in clauses:
        if not isinstance(clause, Pair):
            raise syntax_error("cond-expand: expected (REQUIREMENT FORM ...), got", position, clause)
        requirement, *forms = elements(clause, position)
        if _holds(expander, requirement, features):
            return forms
    return None


def chosen_clause(expander: Expander, clauses: list[Located]) -> list[Located]:
    """The forms of a `cond-expand` that apply. If Gambit's language is seen, its clause is a last resort."""
    features = [*FEATURES, *expander.top.features, "else"]
    forms = _first_clause(expander, clauses, features)
    if forms is None and expander.top.sees_gambit():
        forms = _first_clause(expander, clauses, [*features, "gambit"])
    return forms or []


def _begin(forms: list[Located]) -> Any:
    result: Any = NIL
    for form, position in reversed(forms):
        pair = SourcePair()
        pair.car, pair.cdr, pair.position, pair.car_position = form, result, position, position
        result = pair
    return cons(KEYWORDS["begin"], result)


@macro("include", "FILE ...", 1)
@macro("include-ci", "FILE ...", 1)
def _include(use: Use) -> Any:
    return _begin(included(use.expander, use.operands, use.keyword.name == "include-ci"))


@macro("cond-expand", "(REQUIREMENT FORM ...) ...", 0)
def _cond_expand(use: Use) -> Any:
    return _begin(chosen_clause(use.expander, use.operands))


@macro("define-cond-expand-feature", "NAME ...", 0)
def _define_feature(use: Use) -> Any:
    use.expander.top.features += [use.identifier(each).name for each in use.operands]
    return _begin([])


@macro("declare", "(ADVICE ...) ...", 0)
def _declare(use: Use) -> Any:
    """Of the advice to Gambit's compiler, only `(safe)` and `(not safe)` have a meaning here."""
    for each in use.operands:
        words = [getattr(word, "name", None) for word, _ in use.parts(each, "a list")]
        if words in (["safe"], ["not", "safe"]):
            use.scope.is_safe = words == ["safe"]
    return _begin([])


@macro("syntax-error", "MESSAGE IRRITANT ...", 1)
def _syntax_error(use: Use) -> Any:
    message, *irritants = [form for form, _ in use.operands]
    if not isinstance(message, String):
        raise use.malformed()
    raise syntax_error(message.text, use.position, *irritants)


@special("source-position", "", 0, 0)
def _source_position(use: Use) -> core.Node:
    return core.Constant(use.position, use.position)


@special("gather", "KEY DATUM", 2, 2)
def _gather(use: Use) -> core.Node:
    collection = use.expander.collections.setdefault(use.identifier(use.operands[0]).name, Collection())
    index = collection.add(strip(use.operands[1][0]), use.position, is_equal)
    return core.Constant(use.position, cons(collection, index))
