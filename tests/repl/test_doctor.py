import pytest


def test_a_working_installation_runs_a_kernel(command):
    done = command("doctor")
    assert done.returncode == 0, done.stdout
    assert "a trial kernel ran correctly" in done.stdout


@pytest.mark.cpu
def test_a_missing_compiler_comes_with_a_way_to_get_it(command):
    done = command("doctor", env={"CXX": "no-such-compiler"})
    assert done.returncode == 1
    assert "missing  C++ compiler" in done.stdout
    assert "apt install g++" in done.stdout
    assert done.stdout.count("\nmissing ") == done.stdout.count("to get it: ")
