"""What the `time` macro uses."""

from __future__ import annotations

import sys
import time

from schemecu.scheme.builtins.ports import flush_standard_output
from schemecu.scheme.printer import abbreviated
from schemecu.values.atoms import UNSPECIFIED
from schemecu.values.data import Pair, cons
from schemecu.values.primitives import Primitives

primitives = Primitives()
_WIDEST_FORM = 60


@primitives.define("read-clocks")
def read_clocks() -> Pair:
    return cons(time.perf_counter(), time.process_time())


@primitives.define("report-time")
def report_time(form: object, start: Pair) -> object:
    real, processor = time.perf_counter() - start.car, time.process_time() - start.cdr
    text = abbreviated(form, 10)
    text = text if len(text) <= _WIDEST_FORM else text[:_WIDEST_FORM] + " ..."
    flush_standard_output()
    print(f";; {text}: {real:.6f} s real, {processor:.6f} s cpu", file=sys.stderr)
    return UNSPECIFIED
