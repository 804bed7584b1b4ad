"""Import sets, and the exports of libraries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from schemecu.scheme import core
from schemecu.scheme.expander.builtin import BUILTIN_HOME, KEYWORDS
from schemecu.scheme.expander.expander import Expander
from schemecu.scheme.expander.syntax import Binding, TopScope, elements, position_of, strip, syntax_error
from schemecu.scheme.libraries.declarations import head_name
from schemecu.scheme.libraries.library import Library
from schemecu.scheme.libraries.names import GAMBIT_HOME, home_of
from schemecu.scheme.runtime.freezing import thaw
from schemecu.toolchain.cache import Inputs
from schemecu.values.atoms import UNSPECIFIED, Symbol
from schemecu.values.data import Pair
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

if TYPE_CHECKING:
    from schemecu.scheme.libraries.world import World

_MODIFIERS = ("only", "except", "prefix", "rename")


def _external(world: World, name: Any) -> Any:
    home, serial = name
    if home == BUILTIN_HOME:
        return KEYWORDS[serial]
    scope = syntax_of(world.library(home))[0]
    return scope if serial is None else scope.keywords[serial]


def syntax_of(library: Library) -> tuple[TopScope, dict[str, Binding]]:
    """A library's top level and its exports."""
    if isinstance(library.syntax, bytes):
        library.syntax = thaw(library.syntax, lambda name: _external(library.world, name))
    return library.syntax  # type: ignore[no-any-return]


def depend_on(inputs: Inputs, others: Inputs) -> None:
    inputs.files.update(others.files)
    for folder, names in others.missing.items():
        inputs.missing.setdefault(folder, set()).update(names)
    inputs.known &= others.known


def _library_exports(
    expander: Expander, form: Any, position: Position, code: list[core.Node]
) -> dict[str, Binding]:
    home = home_of(strip(form), position)
    if home == BUILTIN_HOME:
        return dict(KEYWORDS)
    try:
        library = expander.world.library(expander.world.replaced.get(home, home))
    except SchemeError as error:
        error.position = error.position or position
        raise
    depend_on(expander.inputs, library.inputs)
    if not library.world.is_shipped:
        # Reading its dict of variables runs its body. A standard library waits until it is used.
        variables = core.Reference(position, core.Global(home, library.home, ""))
        code.append(core.Sequence(position, (variables, core.Constant(position, UNSPECIFIED))))
    exports = syntax_of(library)[1]
    if home == GAMBIT_HOME or home.startswith("gambit/"):
        expander.top.features.append("gambit")
    # To Gambit, ##car is the standard car, whatever the program has made of that name.
    reserved = {f"##{name}": each for name, each in exports.items()} if home == GAMBIT_HOME else {}
    return reserved | exports


def _names(forms: list[Any], position: Position) -> list[str]:
    for form in forms:
        if not isinstance(form, Symbol):
            raise syntax_error("import: expected a name, got", position, form)
    return [form.name for form in forms]


def _require(names: list[str], found: dict[str, Binding], source: Any, position: Position) -> None:
    for name in names:
        if name not in found:
            from schemecu.scheme.advice import advice_for_missing_export

            hint = advice_for_missing_export(name, found)
            raise syntax_error(f"import: {name} is not exported by", position, source, hint=hint)


def library_in(form: Any) -> Any:
    """The name of the library that an import set takes from."""
    while head_name(form) in _MODIFIERS and isinstance(form.cdr, Pair) and isinstance(form.cdr.car, Pair):
        form = form.cdr.car
    return form


def imports_from_scheme(declaration: Any, position: Position) -> bool:
    """Whether an `import` names some (scheme ...) library."""
    import_sets = elements(strip(declaration).cdr, position)
    return any(head_name(library_in(form)) == "scheme" for form, _ in import_sets)


def import_set(
    expander: Expander, form: Any, position: Position, code: list[core.Node]
) -> dict[str, Binding]:
    """The bindings that an import set gives. What must run before they are used is added to `code`."""
    position = position_of(form, position)
    parts = [part for part, _ in elements(strip(form), position, "an import set")]
    modifier = getattr(parts[0], "name", None) if len(parts) > 1 and isinstance(parts[1], Pair) else None
    if modifier not in _MODIFIERS:
        return _library_exports(expander, form, position, code)
    source, found = parts[1], import_set(expander, form.cdr.car, position, code)
    if modifier == "prefix":
        if len(parts) != 3:
            raise syntax_error("import: expected (prefix IMPORT-SET PREFIX), got", position, form)
        return {_names(parts[2:], position)[0] + name: binding for name, binding in found.items()}
    if modifier == "rename":
        pairs = [_names([name for name, _ in elements(each, position)], position) for each in parts[2:]]
        if any(len(pair) != 2 for pair in pairs):
            raise syntax_error("import: expected (rename IMPORT-SET (OLD NEW) ...), got", position, form)
        old_names = [old for old, _ in pairs]
        _require(old_names, found, source, position)
        kept = {name: binding for name, binding in found.items() if name not in old_names}
        return kept | {new: found[old] for old, new in pairs}
    names = _names(parts[2:], position)
    _require(names, found, source, position)
    return {name: binding for name, binding in found.items() if (name in names) == (modifier == "only")}
