"""Sources that are compiled ahead load as if they had not been."""

import sys
import threading
import uuid

import pytest

from schemecu.device import current
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Parameter
from schemecu.toolchain.background import background
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S32

ONE = (1, 1, 1)


@pytest.fixture(autouse=True)
def nothing_is_compiling():
    """An earlier test may have left compilations running, or launches that wait for them."""
    current.runtime().clear_backlog()
    background().cancel()


def storing(value, prelude="", folder=None):
    """A source that no cache has."""
    text = f"{prelude}\n__global__ void k(int *x) {{ *x = {value}; }} // {uuid.uuid4()}"
    return Source("the test", text, ("k",), folder=folder)


def stored_by(source):
    runtime = current.runtime()
    vector = runtime.memory.unfilled_vector(S32, 1)
    launcher(runtime.load(source).functions["k"], [Parameter("x", "out", S32)])(ONE, ONE, 0, vector)
    return vector.readable()[0]


def test_each_source_is_compiled_once_and_counted_when_it_is_loaded():
    runtime, sources = current.runtime(), [storing(value) for value in range(3)]
    before = runtime.stats.compiles
    for source in sources * 2:
        runtime.preload(source)
    assert runtime.stats.compiles == before
    assert not runtime.load(sources[-1]).compiled
    assert [stored_by(source) for source in sources] == [0, 1, 2]
    assert runtime.stats.compiles == before + 3


def test_python_switches_threads_more_often_only_while_something_compiles():
    usual, released = sys.getswitchinterval(), threading.Event()
    background().start(released, released.wait)
    meanwhile = sys.getswitchinterval()
    released.set()
    background().cancel()
    assert meanwhile < usual == sys.getswitchinterval()


def test_an_error_waits_for_the_load():
    runtime, wrong, right = current.runtime(), storing("missing"), storing(7)
    runtime.preload(wrong)
    runtime.preload(right)
    assert stored_by(right) == 7
    with pytest.raises(SchemeError, match="missing"):
        runtime.load(wrong)


def test_a_header_that_changes_before_the_load_is_read_again(tmp_path):
    runtime, source = current.runtime(), storing("VALUE", '#include "value.h"', str(tmp_path))
    (tmp_path / "value.h").write_text("#define VALUE 1")
    runtime.preload(source)
    background()._jobs[source].done.wait()
    (tmp_path / "value.h").write_text("#define VALUE 22")
    assert stored_by(source) == 22
