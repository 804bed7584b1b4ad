"""Options and fixtures for the whole suite. `pytest --device cuda` runs it on a GPU."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    parser.addoption(
        "--compile-for",
        metavar="sm_75,sm_120",
        help="also compile every kernel that is loaded for these GPUs",
    )


def pytest_configure(config):
    # A shell starts a background job with Ctrl-C ignored, which the processes under test would inherit.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ["SCHEMECU_DEVICE"] = config.getoption("--device")
    os.environ["SCHEMECU_VERIFY_IR"] = "1"
    os.environ.setdefault("SCHEMECU_CACHE_DIR", str(ROOT / ".pytest_cache" / "schemecu"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


def pytest_runtest_setup(item):
    on_gpu = item.config.getoption("--device").startswith("cuda")
    if item.get_closest_marker("gpu") and not on_gpu:
        pytest.skip("needs --device cuda")
    if item.get_closest_marker("cpu") and on_gpu:
        pytest.skip("needs --device cpu")


@pytest.fixture(scope="session", autouse=True)
def compile_for_other_gpus(request):
    """Does what --compile-for asks, in this process."""
    architectures = request.config.getoption("--compile-for")
    if not architectures:
        return
    from schemecu.device.runtime import Runtime
    from schemecu.toolchain.cuda import compile_cubin

    load = Runtime.load

    def load_and_compile(runtime, source, *others):
        module = load(runtime, source, *others)
        for architecture in architectures.split(","):
            compile_cubin(source, architecture)
        return module

    Runtime.load = load_and_compile


def skeleton_of(source):
    called = re.findall(r"^  (\w+)<.*(?:sink|update|rows}|size})\);$", source.text, re.MULTILINE)
    called += re.findall(r'"skeletons/(rows|window).cuh"', source.text)
    return called[0] if called else source.name


@pytest.fixture(scope="session", autouse=True)
def loaded_skeletons():
    """The skeleton of each kernel, by its `id`, so that none is kept alive.

    It watches the whole session, since a test may launch a kernel that any earlier one loaded.
    """
    from schemecu.device.runtime import Runtime

    load, load_postponable, names = Runtime.load, Runtime.load_postponable, {}

    def note(runtime, source, *others, **options):
        module = load(runtime, source, *others, **options)
        names.update(dict.fromkeys(map(id, module.functions.values()), skeleton_of(source)))
        return module

    def note_postponable(runtime, source):
        function = load_postponable(runtime, source)
        names[id(function)] = skeleton_of(source)
        return function

    Runtime.load, Runtime.load_postponable = note, note_postponable
    return names


@pytest.fixture
def command():
    """Runs `schemecu ARGUMENT...` in a process of its own, which must print no Python traceback."""

    def run(*arguments, env=None, stdin="", cwd=None, timeout=300):
        done = subprocess.run(
            [sys.executable, "-m", "schemecu", *map(str, arguments)],
            env=os.environ | (env or {}),
            input=stdin,
            cwd=cwd,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def scheme():
    """Evaluates text in one fresh top level, and gives its last value as `write` prints it."""
    from schemecu.device import current
    from schemecu.scheme.printer import written
    from schemecu.scheme.toplevel import TopLevel

    top = TopLevel()

    def evaluate(text):
        shown = written(top.evaluate(text, "<test>"))
        current.finish()
        return shown

    return evaluate


@pytest.fixture
def failure(scheme):
    """Evaluates text that must raise an error, and gives the error."""
    from schemecu.values.errors import SchemeError

    def evaluate(text):
        with pytest.raises(SchemeError) as raised:
            scheme(text)
        return raised.value

    return evaluate
