"""The driver's statuses, as exceptions."""

from __future__ import annotations

from typing import Any

from cuda.bindings import driver


class DriverError(Exception):
    """Its one argument is the status."""

    def __str__(self) -> str:
        return str(driver.cuGetErrorString(driver.CUresult(self.args[0]))[1].decode())


def checked(answer: tuple[Any, ...]) -> Any:
    """The last value in an answer of cuda-bindings, whose first is a status."""
    if answer[0]:
        raise DriverError(int(answer[0]))
    return answer[-1]
