"""The command line of `schemecu bench`."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import sys
from importlib.util import find_spec

from schemecu.cli.bench.cases import CASES
from schemecu.cli.bench.report import report
from schemecu.cli.bench.suite import Results, Suite
from schemecu.scheme.runtime.stack import deeply
from schemecu.settings import settings
from schemecu.toolchain.extras import how_to_install
from schemecu.values.errors import SchemeError


def _case_name(name: str) -> str:
    if name not in CASES:
        raise argparse.ArgumentTypeError(f"there is no case {name!r}; the cases are {', '.join(CASES)}")
    return name


def _output_file(path: str) -> str:
    """Checked before the run, so that no measurement is lost to a mistyped name."""
    folder = os.path.dirname(path) or "."
    if not os.path.isdir(folder):
        raise argparse.ArgumentTypeError(f"there is no folder {folder}")
    if not path or os.path.isdir(path) or not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write a file at {path!r}")
    return path


def _picture_file(path: str) -> str:
    if not find_spec("matplotlib"):
        raise argparse.ArgumentTypeError(f"drawing needs matplotlib; {how_to_install('plot')}")
    from schemecu.cli.bench.plot import FORMATS

    if os.path.splitext(path)[1][1:].lower() not in FORMATS:
        raise argparse.ArgumentTypeError(f"{path!r} should end in .png, .svg or .pdf")
    return _output_file(path)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "schemecu bench", description="Times Scheme programs against their twins in CUDA-C, and checks both."
    )
    parser.add_argument("cases", nargs="*", type=_case_name, metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--quick", action="store_true", help="only the small size, and fewer runs")
    parser.add_argument("--json", type=_output_file, metavar="FILE", help="write every figure as JSON")
    parser.add_argument(
        "--plot", type=_picture_file, metavar="FILE", help="draw the ratios: .png, .svg or .pdf"
    )
    return parser


def _save(results: Results, json_path: str | None, plot_path: str | None) -> None:
    try:
        if json_path:
            with open(json_path, "w", encoding="utf-8") as file:
                print(json.dumps(dataclasses.asdict(results), indent=2), file=file)
        if plot_path:
            from schemecu.cli.bench.plot import draw

            draw(results, plot_path)
    except OSError as error:
        raise SchemeError(f"cannot save the results: {error}", kind="file") from None


def main(argv: list[str]) -> int:
    """Exits with 1 if any case failed, and 2 for a wrong call."""
    try:
        options = _parser().parse_intermixed_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    if settings.check or settings.is_timed:
        print("schemecu bench: --check and timing slow the Scheme side, and not its twins", file=sys.stderr)
    suite = Suite([CASES[name] for name in dict.fromkeys(options.cases or CASES)], options.quick)
    # A program sets the interpreter up for Scheme once, so the timed calls must not each do it again.
    results = deeply(suite.run)
    print(report(results), flush=True)
    for failure in results.failures:
        what = " ".join(filter(None, (failure["case"], failure["size"])))
        print(f"FAILED {what}: {failure['error']}", file=sys.stderr)
    _save(results, options.json, options.plot)
    return 1 if results.failures else 0
