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
