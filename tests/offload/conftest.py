from types import SimpleNamespace

import pytest

from schemecu.device import current
from schemecu.values.errors import SchemeError


@pytest.fixture
def failure(scheme):
    """Evaluates text that must raise an error, and gives the error."""

    def evaluate(text):
        with pytest.raises(SchemeError) as raised:
            scheme(text)
        current.finish()
        return raised.value

    return evaluate


@pytest.fixture(params=["own", pytest.param("gpu", marks=pytest.mark.cpu)])
def layout(request, monkeypatch):
    """The CPU device has a layout of its own, but can run the GPU's too."""
    from schemecu.offload import loop_layouts

    if request.param == "gpu":
        layout_for, gpu = loop_layouts.layout_for, SimpleNamespace(kind="cuda")
        monkeypatch.setattr(loop_layouts, "layout_for", lambda _, *others: layout_for(gpu, *others))


@pytest.fixture
def sources(monkeypatch):
    """The sources that the device is given from now on."""
    # Importing it reads the settings, which must wait until the options have been applied.
    from schemecu.device.runtime import Runtime

    loaded, load = [], Runtime.load

    def note(runtime, source, *others):
        loaded.append(source)
        return load(runtime, source, *others)

    monkeypatch.setattr(Runtime, "load", note)
    return loaded
