"""Noticing that a library's files have changed, and loading it again."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Any

from schemecu.scheme.expander.syntax import elements
from schemecu.scheme.libraries.importing import library_in
from schemecu.scheme.libraries.index import public_libraries
from schemecu.scheme.libraries.library import Library
from schemecu.scheme.libraries.names import home_of, name_of, spelled
from schemecu.scheme.libraries.world import SHIPPED, World
from schemecu.scheme.runtime.global_names import TOP_HOME, variable_name
from schemecu.scheme.runtime.stack import deeply
from schemecu.scheme.toplevel import TopLevel
from schemecu.toolchain import cache
from schemecu.values.atoms import symbol
from schemecu.values.data import to_list
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position


def _current(world: World) -> dict[str, Library]:
    """The user's libraries that an import would give, by name."""
    return {
        name_of(home): library
        for home, library in world.libraries.items()
        if library.world is world and world.replaced.get(name_of(home), name_of(home)) == home
    }


def _file_of(world: World, name: str) -> str | None:
    """None for a library that was defined by a form."""
    path = world.find(name, cache.Inputs())
    library = _current(world).get(name)
    return (
        os.path.abspath(path) if path and library and os.path.abspath(path) in library.inputs.files else None
    )


def changed_files(world: World) -> dict[str, list[str]]:
    """For each library that is out of date, the files that make it so, those of its imports among them."""
    if not (libraries := _current(world)):
        return {}
    shipped = {path for library in SHIPPED.libraries.values() for path in library.inputs.files}
    changes = {
        name: cache.changed_files(
            {path: state for path, state in library.inputs.files.items() if path not in shipped}
        )
        for name, library in libraries.items()
    }
    return {name: paths for name, paths in changes.items() if paths}


def _forget_imports(top: TopLevel, homes: Collection[str]) -> set[str]:
    """A name that the new library lacks must not go on meaning what the old one had. Gives those that do."""
    scope = top.session.expander.scope
    names = {name for name, binding in scope.imports.items() if getattr(binding, "home", None) in homes}
    top.session.note_changes(names & scope.mentioned)
    for name in names:
        del scope.imports[name]
        scope.stand_ins.pop(name, None)
        top.namespace.fallbacks.pop(name, None)
        if symbol(name) not in scope.bindings:
            top.namespace.variables.pop(variable_name(name, TOP_HOME), None)
    left_behind = names & scope.fixed
    scope.fixed -= names
    return left_behind


def _replace(top: TopLevel, names: list[str]) -> set[str]:
    """If a library fails, the old ones stay. Gives the imports whose old meaning earlier procedures keep."""
    world, expander = top.world, top.session.expander
    before, old_homes = dict(world.replaced), {_current(world)[name].home for name in names}
    world.replaced.update({name: world.new_home(name) for name in names})
    try:
        deeply(lambda: [world.namespace(world.replaced[name]) for name in names])
    except BaseException:
        world.replaced = before
        raise
    left_behind = deeply(lambda: _forget_imports(top, old_homes))
    import_sets = list(expander.import_sets)
    try:
        for import_set, position in import_sets:
            if home_of(library_in(import_set), None) in names:
                top.evaluate_datum(to_list([symbol("import"), import_set]), position)
    finally:
        expander.import_sets = import_sets
    return left_behind


def imports_own_library(declaration: Any, position: Position) -> bool:
    """An import of shipped libraries alone need not wait until the user's are mended."""
    import_sets = elements(declaration.cdr, position)
    return any(home_of(library_in(form), at) not in public_libraries() for form, at in import_sets)


def reload_libraries(top: TopLevel, asked: str = "") -> str:
    """Loads again what has changed, the library asked for, and all that import them. Says what it did."""
    world, asked_file = top.world, asked and _file_of(top.world, asked)
    if asked and not asked_file:
        known = ", ".join([spelled(name) for name in _current(world) if _file_of(world, name)])
        hint = f"these have: {known}" if known else "import it first"
        raise SchemeError(f"{spelled(asked)} has not been imported from a file of yours", hint=hint)
    changed = changed_files(world)
    names = [
        name
        for name, library in _current(world).items()
        if (name in changed or asked_file in library.inputs.files) and _file_of(world, name)
    ]
    if not names:
        return ""
    report = f";; reloaded {', '.join(map(spelled, names))}"
    if left_behind := _replace(top, names):
        report += f"\n;; earlier procedures keep the old {', '.join(sorted(left_behind))}: define them again"
    return report


def _notice(world: World, name: str, path: str) -> str:
    if not os.path.exists(path):
        return f";; {spelled(name)} came from {os.path.relpath(path)}, which is gone"
    remedy = ",reload loads it again" if _file_of(world, name) else "define it again"
    return f";; {spelled(name)} is older than {os.path.relpath(path)}: {remedy}"


def notices(world: World) -> dict[object, str]:
    """What to say of each library that is out of date, under a key that lasts until the next change."""
    changes = changed_files(world).items()
    return {(name, *map(cache.stamp, paths)): _notice(world, name, paths[0]) for name, paths in changes}
