import pytest

from schemecu.native import gates
from schemecu.settings import settings


@pytest.fixture
def hot(monkeypatch):
    """Compiles each loop as soon as it runs, and gives the list of those that were."""
    monkeypatch.setenv("SCHEMECU_NATIVE", "eager")
    monkeypatch.setattr(settings, "profile", True)
    monkeypatch.setattr(gates, "hot_gates", [])
    return gates.hot_gates
