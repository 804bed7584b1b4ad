"""`eval`, `load` and the environments that they take; the program's arguments and features."""

from __future__ import annotations

import os

from schemecu.scheme.features import FEATURES
from schemecu.scheme.runtime.backtrace import calling_position
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.atoms import ABSENT, symbol
from schemecu.values.data import String, path_of, to_list
from schemecu.values.errors import wrong_type
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()


@primitives.define("interaction-environment")
def interaction_environment() -> TopLevel:
    registers.toplevel = registers.toplevel or TopLevel()
    return registers.toplevel  # type: ignore[no-any-return]


def _environment(who: str, value: object) -> TopLevel:
    if value is ABSENT:
        return interaction_environment()
    if not isinstance(value, TopLevel):
        raise wrong_type(who, "an environment", value)
    return value


@primitives.define("environment")
def environment(*import_sets: object) -> TopLevel:
    top = TopLevel(world=interaction_environment().world)
    top.session.expander.scope.has_defaults = False
    top.session.evaluate(to_list([symbol("import"), *import_sets]), calling_position())
    return top


def _fifth_report(who: str, version: object) -> TopLevel:
    if type(version) is not int or version != 5:
        raise wrong_type(who, "the version 5", version)
    return environment(to_list([symbol("scheme"), symbol("r5rs")]))


@primitives.define("scheme-report-environment")
def scheme_report_environment(version: object = 5) -> TopLevel:
    return _fifth_report("scheme-report-environment", version)


@primitives.define("null-environment")
def null_environment(version: object = 5) -> TopLevel:
    from schemecu.scheme.expander.syntax import Keyword

    top = _fifth_report("null-environment", version)
    scope = top.session.expander.scope
    scope.imports = {name: binding for name, binding in scope.imports.items() if isinstance(binding, Keyword)}
    return top


@primitives.define("eval", tail_calls=True)
def evaluate(form: object, where: object = ABSENT) -> Any:
    return _environment("eval", where).session.tail_call(form, calling_position())


@primitives.define("load")
def load(name: object, where: object = ABSENT) -> Any:
    """A relative name is looked for in the current folder, then beside the file that calls `load`.

    As in Gambit, the name may lack its `.scm`.
    """
    from schemecu.scheme.reader import load_text

    path = path_of("load", name)
    beside = os.path.join(os.path.dirname(calling_position().file), path)
    path = next(filter(os.path.exists, (path, beside)), path)
    if not os.path.exists(path) or os.path.isdir(path):
        path = next(filter(os.path.exists, (f"{path}.scm", f"{beside}.scm")), path)
    return _environment("load", where).session.load(load_text(path), path)


@primitives.define("features")
def features() -> Any:
    return to_list([symbol(name) for name in FEATURES])


@primitives.define("command-line")
def command_line() -> Any:
    return to_list([String(each) for each in registers.command_line])
