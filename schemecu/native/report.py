"""What `--profile` says of the loops and procedures that became hot."""

from __future__ import annotations

import os
from typing import Any

from schemecu.native.gates import Gate, hot_gates

# A call into Python takes about as long as so many native turns.
_CALL_COST = 100


def _where(places: Any) -> str:
    _, file, line, _ = places[0]
    return f"{os.path.basename(file)}:{line}"


def _line(gate: Gate) -> str:
    name = f"{gate.places[0][0]} {_where(gate.places)}" if gate.places else "a loop of the standard library"
    text, places = gate.reason or ("", ())
    why = f"{text}, at {_where(places)}" if places else text
    if gate.is_native:
        work, calls = gate.total_work(), gate.total_python_calls()
        is_mixed = calls * _CALL_COST > work
        notes = f"; makes {calls} calls into Python" * is_mixed + f"; leaves when {why}" * bool(why)
        return f"{'mixed' if is_mixed else 'native':12}{work:20}{'':15}  {name}{notes}"
    why = "it is being compiled" if gate.is_waiting else why or "it has not run since it was compiled"
    return f"{'Python':12}{'':35}  {name}: {why}"


def hot_code() -> list[str]:
    """Nothing, if none was hot."""
    gates = sorted(hot_gates, key=lambda gate: -gate.total_work())
    return [f"{'hot code':12}{'turns and calls':>20}", *map(_line, gates)] if gates else []
