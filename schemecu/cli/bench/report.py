"""The results as text."""

from __future__ import annotations

from collections.abc import Iterator

from schemecu.cli.bench.cases import LAUNCH
from schemecu.cli.bench.measure import Row
from schemecu.cli.bench.suite import Results
from schemecu.cli.units import duration

NO_OVERHEAD_FIGURE = "There is no overhead figure: the CUDA-C twins need a GPU, and this is the CPU device."
LAUNCHERS = {
    "tuned": "CUDA-C",
    "scheme": "Scheme",
    "pycuda_prepared": "PyCUDA, prepared call",
    "pycuda": "PyCUDA, plain call",
    "cupy": "CuPy RawKernel",
}


def ratio(row: Row, side: str, baseline: str) -> float:
    return float(row[f"{side}_s"] / row[f"{baseline}_s"])


def _timed(row: Row, side: str) -> str:
    spread = f"({row[f'{side}_spread']:.0%})"
    return f"{duration(row[f'{side}_s'])} {spread:>5}"


def _table(title: str, lines: list[list[str]], labels: int = 2) -> str:
    """The first line is the heading. The first columns are labels, and the others are figures."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    shown = [title]
    for line in lines:
        cells = (
            cell.ljust(widths[i]) if i < labels else cell.rjust(widths[i]) for i, cell in enumerate(line)
        )
        shown.append("  " + "  ".join(cells).rstrip())
    return "\n".join(shown)


def _whole_runs(rows: list[Row], on_gpu: bool) -> str:
    twins = ["tuned", "textbook"] if on_gpu else []
    lines = [["case", "size", "Scheme", *(f"{mode} twin" for mode in twins), *(f"/{mode}" for mode in twins)]]
    for row in rows:
        times = [_timed(row, side) for side in ("scheme", *twins)]
        lines.append(
            [row["case"], row["size"], *times, *(f"{ratio(row, 'scheme', mode):.2f}" for mode in twins)]
        )
    return _table("From inputs on the host to outputs on the host: median (spread)", lines)


def _launch(row: Row, on_gpu: bool) -> str:
    lines = [["from", "time", "/CUDA-C" if on_gpu else ""]]
    for side, title in LAUNCHERS.items():
        if row.get(f"{side}_s"):
            lines.append([title, _timed(row, side), f"{ratio(row, side, 'tuned'):.2f}" if on_gpu else ""])
    return _table("launch: one bare launch among many, on resident data", lines, labels=1)


def _kernels(rows: list[Row]) -> str:
    lines = [["case", "size", "CUDA-C", "Scheme", "(unchecked)", "Scheme/C", "unchecked/C"]]
    for row in rows:
        times = [_timed(row, side) for side in ("cuda_c", "checked", "unchecked")]
        ratios = [f"{ratio(row, side, 'cuda_c'):.2f}" for side in ("checked", "unchecked")]
        lines.append([row["case"], row["size"], *times, *ratios])
    return _table("Kernels alone, on resident data, by the language they are written in", lines)


def _first_calls(rows: list[Row], on_gpu: bool) -> str:
    lines = [["case", "size", "Scheme, first", "second", "tuned twin, first" if on_gpu else ""]]
    for row in rows:
        first = ("compiling, " if row["scheme_compiled"] else "") + duration(row["scheme_first_s"])
        twin = duration(row["tuned_first_s"]) if on_gpu else ""
        lines.append([row["case"], row["size"], first, duration(row["scheme_second_s"]), twin])
    return _table("First calls, which load, allocate and pin, and are in none of the figures below", lines)


def _start_up(figures: Row) -> str:
    text = f"Start-up, until the device is open: Scheme {duration(figures['scheme_s'])}"
    if "twin_s" in figures:
        text += f", a twin {duration(figures['twin_s'])}"
    return text + "."


def _sections(results: Results) -> Iterator[str]:
    on_gpu = results.device_kind == "cuda"
    whole = [row for row in results.rows if row["case"] != LAUNCH.name]
    yield f"Device: {results.device}"
    if results.start_up:
        yield _start_up(results.start_up)
    if whole:
        yield _first_calls(whole, on_gpu)
        yield _whole_runs(whole, on_gpu)
    yield from (_launch(row, on_gpu) for row in results.rows if row["case"] == LAUNCH.name)
    if results.kernels:
        yield _kernels(results.kernels)
    if not results.failures:
        yield "Every result agrees with NumPy." + (" Scheme did all the work of its twins." if on_gpu else "")
    if not on_gpu:
        yield NO_OVERHEAD_FIGURE


def report(results: Results) -> str:
    return "\n\n".join(_sections(results))
