import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from schemecu.toolchain import cache

pytestmark = pytest.mark.usefixtures("fresh_cache")


def store_depending_on(path):
    inputs = cache.Inputs()
    inputs.add(str(path))
    cache.store(cache.key("entry"), "value", inputs)


def test_keys_tell_parts_apart():
    assert (
        len({cache.key("ab", "c"), cache.key("a", "bc"), cache.key(("ab", "c")), cache.key(b"ab", "c")}) == 4
    )


def test_an_edit_that_keeps_size_and_time_is_a_miss(tmp_path):
    header = tmp_path / "a.h"
    header.write_text("1")
    before = header.stat()
    store_depending_on(header)
    assert cache.load(cache.key("entry")) == "value"
    header.write_text("2")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cache.load(cache.key("entry")) is None
    header.write_text("1")
    assert cache.load(cache.key("entry")) == "value"


def test_a_file_edited_during_the_build_is_not_trusted(tmp_path):
    header = tmp_path / "a.h"
    header.write_text("1")
    inputs = cache.Inputs()
    first_write = header.stat().st_ctime_ns
    while header.stat().st_ctime_ns < first_write + 50_000_000:
        header.write_text("2")
    inputs.add(str(header))
    cache.store(cache.key("entry"), "value", inputs)
    assert cache.load(cache.key("entry")) is None


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-3], lambda data: data[:-1] + b"?"])
def test_a_damaged_entry_is_a_miss(damage):
    name = cache.key("entry")
    cache.store(name, "value")
    entry = Path(cache.folder(), name)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.load(name) is None


def test_the_cache_is_private(fresh_cache):
    cache.store(cache.key("entry"), "value")
    cache.keep(b"code")
    paths = [fresh_cache, *fresh_cache.rglob("*")]
    assert len(paths) == 4
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in paths)


def test_a_folder_that_others_can_write_is_not_used(fresh_cache):
    shared = fresh_cache / f"user-{os.geteuid()}"
    shared.mkdir(parents=True)
    shared.chmod(0o777)
    assert Path(cache.keep(b"code")).read_bytes() == b"code"
    assert not list(shared.iterdir())


def test_a_cache_that_cannot_be_made_costs_only_time(fresh_cache):
    fresh_cache.write_text("a file, where the folder should be")
    cache.store(cache.key("unwritable"), "value")
    assert Path(cache.keep(b"code")).read_bytes() == b"code"


def test_trimming_takes_the_least_recently_used():
    paths = [cache.keep(bytes([index]) * 1000) for index in range(10)]
    for age, path in enumerate(paths):
        os.utime(path, (1000 - age, 1000 - age))
    cache.trim(8000)
    assert [os.path.exists(path) for path in paths] == [True] * 6 + [False] * 4


def test_processes_share_an_entry_and_never_see_half_of_it():
    script = """
import sys
from schemecu.toolchain import cache
for _ in range(100):
    cache.store(cache.key("shared"), sys.argv[1] * 100000)
    value = cache.load(cache.key("shared"))
    assert value == value[0] * 100000
"""
    children = [subprocess.Popen([sys.executable, "-c", script, letter]) for letter in "abc"]
    assert [child.wait() for child in children] == [0, 0, 0]
