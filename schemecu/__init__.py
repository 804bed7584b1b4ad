"""An R7RS Scheme with CUDA kernels, parallel loops and fused arrays.

    import schemecu

    scheme = schemecu.Scheme()
    scheme.eval("(+ 1 2)")

The command imports this package too, so its names load only when they are asked for.
"""

from schemecu.values.errors import SchemeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from schemecu.interop.conversion import Procedure, SchemeValue, irritants
    from schemecu.interop.embedding import Scheme
    from schemecu.interop.exported import Buffer

__all__ = ["Buffer", "Procedure", "Scheme", "SchemeError", "SchemeValue", "irritants"]

_HOMES = {
    "Buffer": "exported",
    "Procedure": "conversion",
    "Scheme": "embedding",
    "SchemeValue": "conversion",
    "irritants": "conversion",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'schemecu' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"schemecu.interop.{_HOMES[name]}"), name)
