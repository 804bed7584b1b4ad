"""The process's one runtime, opened when first needed. Importing this module loads nothing else."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from schemecu.device.runtime import Runtime

opened: Runtime | None = None


def runtime() -> Runtime:
    global opened
    if opened is None:
        from schemecu.device.opening import open_runtime

        opened = open_runtime()
    return opened


def finish() -> None:
    """Waits for launched work, and raises any error that it left. Ends each program and REPL form."""
    if opened is not None:
        opened.finish()
