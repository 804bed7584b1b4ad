"""Files, the process's environment, and clocks."""

from __future__ import annotations

import os
import time

from schemecu.scheme.builtins.ports import file_error
from schemecu.values.atoms import UNSPECIFIED, boolean
from schemecu.values.data import String, cons, path_of, text_of, to_list
from schemecu.values.primitives import Primitives

primitives = Primitives()


@primitives.define("get-environment-variable")
def get_environment_variable(name: object) -> String | None:
    value = os.environ.get(text_of("get-environment-variable", name))
    return None if value is None else String(value)


@primitives.define("get-environment-variables")
def get_environment_variables() -> object:
    return to_list([cons(String(name), String(value)) for name, value in os.environ.items()])


@primitives.define("file-exists?")
def file_exists_p(path: object) -> object:
    return boolean(os.path.exists(path_of("file-exists?", path)))


@primitives.define("delete-file")
def delete_file(path: object) -> object:
    try:
        os.remove(path_of("delete-file", path))
    except (OSError, ValueError) as error:
        raise file_error("delete-file", path, error) from None
    return UNSPECIFIED


@primitives.define("current-second")
def current_second() -> float:
    return time.time()


@primitives.define("current-jiffy")
def current_jiffy() -> int:
    return time.perf_counter_ns()


@primitives.define("jiffies-per-second")
def jiffies_per_second() -> int:
    return 1_000_000_000
