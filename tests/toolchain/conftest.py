import pytest

from schemecu.toolchain import toolkit
from schemecu.toolchain.host import CompilerMissing


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("SCHEMECU_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def odd_folder(tmp_path):
    """A folder whose name a shell, a makefile and nvcc's option parser would each misread."""
    folder = tmp_path / 'l\'été "26", $(false) #1'
    folder.mkdir()
    return folder


@pytest.fixture
def use_compiler(monkeypatch):
    """Sets SCHEMECU_COMPILER, and skips the test if a compiler that this allows is not installed."""

    def use(name):
        try:
            if name != "nvcc":
                toolkit.find_nvrtc()
            if name != "nvrtc":
                toolkit.find_nvcc()
        except CompilerMissing as missing:
            pytest.skip(missing.message)
        monkeypatch.setenv("SCHEMECU_COMPILER", name)

    return use


@pytest.fixture(params=["nvrtc", "nvcc"])
def compiler(request, use_compiler):
    use_compiler(request.param)
    return request.param
