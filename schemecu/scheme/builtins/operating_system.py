"""Gambit's clocks, environment variables and shell commands."""

from __future__ import annotations

import os
import time

from schemecu.scheme.builtins.ports import flush_all_ports
from schemecu.scheme.builtins.process_ports import wait_status
from schemecu.values.atoms import ABSENT, UNSPECIFIED, symbol
from schemecu.values.data import String, cons, text_of, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import REAL_TYPES, to_float
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()

# Until this module is loaded, the program has been running more than waiting.
_START = time.perf_counter() - time.process_time()
_LONGEST_SLEEP = 3600.0


@primitives.define("real-time")
def real_time() -> float:
    return time.perf_counter() - _START


@primitives.define("cpu-time")
def cpu_time() -> float:
    return time.process_time()


@primitives.define("system-time")
def system_time() -> float:
    return os.times().system


@primitives.define("sleep-for")
def sleep_for(seconds: Any) -> object:
    if type(seconds) not in REAL_TYPES:
        raise wrong_type("thread-sleep!", "a time or a number of seconds", seconds)
    flush_all_ports()
    end = time.monotonic() + to_float(seconds)
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, _LONGEST_SLEEP))
    return UNSPECIFIED


@primitives.define("getenv")
def getenv(name: object, default: object = ABSENT) -> object:
    value = os.environ.get(text_of("getenv", name))
    if value is None and default is ABSENT:
        hint = "give getenv a default"
        raise SchemeError("getenv: no environment variable is named", name, kind="environment", hint=hint)
    return default if value is None else String(value)


@primitives.define("setenv")
def setenv(name: object, value: object = ABSENT) -> object:
    try:
        if value is ABSENT:
            os.environ.pop(text_of("setenv", name), None)
        else:
            os.environ[text_of("setenv", name)] = text_of("setenv", value)
    except (OSError, ValueError) as error:
        raise SchemeError(f"setenv: {error}:", name) from None
    return UNSPECIFIED


@primitives.define("shell-command")
def shell_command(command: object, captures: object = None) -> object:
    """The status as `wait` gives it, or a pair of that and the output."""
    import subprocess

    text, output = text_of("shell-command", command), None if captures is None else subprocess.PIPE
    flush_all_ports()
    try:
        done = subprocess.run(text, shell=True, stdout=output, stderr=output and subprocess.STDOUT)
    except (OSError, ValueError) as error:
        raise SchemeError(f"shell-command: {error}:", command, kind="file") from None
    status = wait_status(done.returncode)
    return status if captures is None else cons(status, String(os.fsdecode(done.stdout)))


@primitives.define("host-name")
def host_name() -> String:
    return String(os.uname().nodename)


def _system_type() -> list[str]:
    """The processor, the vendor and the system, as GNU names them."""
    from sysconfig import get_config_var

    return str(get_config_var("HOST_GNU_TYPE")).split("-", 2)


primitives.define("system-type")(lambda: to_list([symbol(part) for part in _system_type()]))
primitives.define("system-type-string")(lambda: String("-".join(_system_type())))


@primitives.define("user-name")
def user_name() -> String:
    from getpass import getuser

    return String(getuser())


primitives.define("##os-getpid")(lambda: os.getpid())
