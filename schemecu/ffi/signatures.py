"""The types of a C function, and the errors for values that do not fit them."""

from __future__ import annotations

from dataclasses import dataclass

from schemecu.ffi.c_types import CType, Mismatch
from schemecu.values.errors import SchemeError


@dataclass(frozen=True)
class Signature:
    """`notations` are the types as the user wrote them: the result's, then each parameter's."""

    parameters: tuple[CType, ...]
    result: CType
    notations: tuple[str, ...]

    def declaration(self, name: str) -> str:
        parameters = [f"{each.spelling} ___arg{place}" for place, each in enumerate(self.parameters, 1)]
        return f"{self.result.spelling} {name}({', '.join(parameters) or 'void'})"

    def failure(self, who: str, place: int, mismatch: Mismatch, kind: str = "c-conversion") -> SchemeError:
        """The error for the argument at `place`, counted from 1, or for the result at 0."""
        what = f"argument {place}" if place else "the result"
        return SchemeError(
            f"{who}: {what}, of C type {self.notations[place]}: {mismatch.problem}",
            *mismatch.irritants,
            kind=kind,
            hint=mismatch.hint,
        )
