"""`(schemecu python)`: calling Python from Scheme."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any

from schemecu.interop.conversion import call_python, calling_python, to_python, to_scheme
from schemecu.interop.wrappers import Keyword
from schemecu.scheme.runtime.registers import registers
from schemecu.values.atoms import Symbol
from schemecu.values.data import String, text_of
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()


def _name(who: str, name: Any) -> str:
    return name.name if isinstance(name, Symbol) else text_of(who, name)


def _attribute(who: str, target: Any, name: Any) -> Any:
    owner, spelled = to_python(target), _name(who, name)
    with calling_python(who):
        return getattr(owner, spelled)


@primitives.define("py-import")
def py_import(name: Any) -> Any:
    """After Python's own path, it looks where Scheme libraries are looked for.

    A folder that had the module stays on the path, since its functions may import its neighbours.
    """
    spelled = _name("py-import", name)
    folders = [os.path.abspath(each) for each in registers.toplevel.world.path]
    added = [each for each in dict.fromkeys(folders) if each not in sys.path]
    sys.path += added
    try:
        with calling_python("py-import"):
            module = importlib.import_module(spelled)
    finally:
        unused = set(added) - _folders_with(spelled.partition(".")[0])
        sys.path[:] = [each for each in sys.path if each not in unused]
    return to_scheme(module)


def _folders_with(name: str) -> set[str]:
    """Where a top-level module or package was loaded from."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return {os.path.dirname(each) for each in places if each}


@primitives.define("py-ref")
def py_ref(target: Any, name: Any) -> Any:
    return to_scheme(_attribute("py-ref", target, name), is_lenient=True)


@primitives.define("py-set!")
def py_set(target: Any, name: Any, value: Any) -> Any:
    return call_python("py-set!", setattr, (target, String(_name("py-set!", name)), value))


@primitives.define("py-call")
def py_call(function: Any, *arguments: Any) -> Any:
    if not callable(converted := to_python(function)):
        raise wrong_type("py-call", "something that Python can call", function)
    return call_python("py-call", converted, arguments)


@primitives.define("py-method")
def py_method(target: Any, name: Any, *arguments: Any) -> Any:
    return call_python("py-method", _attribute("py-method", target, name), arguments)


@primitives.define("py-keyword")
def py_keyword(name: Any, value: Any) -> Keyword:
    return Keyword(_name("py-keyword", name), value)


@primitives.define("py-exception")
def py_exception(error: Any) -> Any:
    cause = error.__cause__ if isinstance(error, SchemeError) else None
    return None if cause is None else to_scheme(cause)
