"""Importing the packages of schemecu's optional extras."""

from __future__ import annotations

import importlib
from typing import Any

from schemecu.values.errors import SchemeError


def require(who: str, module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SchemeError(
            f"{who} needs the Python package {module.partition('.')[0]}: {error}",
            hint=f"run pip install '.[{extra}]' in schemecu's folder",
        ) from error
