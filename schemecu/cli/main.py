"""The entry point of the `schemecu` command. It takes charge of Ctrl-C before anything else is imported."""

# `signal` would import `enum`, which takes a tenth of start-up.
import _signal  # type: ignore[import-not-found]
import gc
import os

from schemecu import pythons


def _leave_at_once(number: int, frame: object) -> None:
    """For when no program is running, so that there is nothing to flush or to unwind."""
    os.write(2, b"schemecu: interrupted\n")
    os._exit(128 + number)


def main() -> int:
    # A shell starts a background job with Ctrl-C ignored.
    usual = _signal.getsignal(_signal.SIGINT)
    around_the_run = _leave_at_once if usual is _signal.default_int_handler else usual
    _signal.signal(_signal.SIGINT, around_the_run)
    if refusal := pythons.refusal():
        raise SystemExit(refusal)
    from schemecu.scheme.runtime.stack import GC_THRESHOLDS

    # For the whole process. To go back to Python's after the program would set off a collection.
    gc.set_threshold(*GC_THRESHOLDS)
    from schemecu.cli.dispatch import run_command

    try:
        _signal.signal(_signal.SIGINT, usual)
        status = run_command()
        _signal.signal(_signal.SIGINT, around_the_run)
    except KeyboardInterrupt:
        _leave_at_once(_signal.SIGINT, None)
    return status
