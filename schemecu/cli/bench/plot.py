"""The results as a picture."""

from __future__ import annotations

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from schemecu.cli.bench.cases import LAUNCH
from schemecu.cli.bench.measure import Row
from schemecu.cli.bench.report import LAUNCHERS, NO_OVERHEAD_FIGURE, ratio
from schemecu.cli.bench.suite import Results

FORMATS = frozenset(FigureCanvasBase.get_supported_filetypes())

_SCHEME, _SCHEME_LIGHT, _OTHER = "#1f6fb2", "#8fc1e8", "#b4b4b4"
_SIZE_COLOURS = {"small": "#a9cfee", "medium": "#5a9fd4", "large": "#17558a"}


def _grouped_bars(axes: Axes, series: dict[str, dict[str, float]], colours: dict[str, str]) -> None:
    """One group of bars for each case, with a bar from each series."""
    cases = list(dict.fromkeys(case for values in series.values() for case in values))
    width = 0.84 / max(1, len(series))
    for number, (label, values) in enumerate(series.items()):
        places = [cases.index(case) + (number - (len(series) - 1) / 2) * width for case in values]
        bars = axes.bar(places, list(values.values()), width, label=label, color=colours[label])
        axes.bar_label(bars, fmt="%.2f", fontsize=7.5, padding=2)
    axes.set_xticks(range(len(cases)), cases)
    axes.margins(y=0.25)
    if series:
        axes.legend(loc="upper left", ncols=len(series), frameon=False)


def _by_size(axes: Axes, rows: list[Row], baseline: str | None) -> None:
    series: dict[str, dict[str, float]] = {}
    for row in rows:
        value = ratio(row, "scheme", baseline) if baseline else 1e3 * row["scheme_s"]
        series.setdefault(row["size"], {})[row["case"]] = value
    _grouped_bars(axes, series, _SIZE_COLOURS)
    if baseline:
        axes.axhline(1, color="black", linewidth=0.7, zorder=0)
    axes.set_title(f"Scheme's time over the {baseline} CUDA-C twin's" if baseline else "Scheme's time, in ms")


def _kernels(axes: Axes, rows: list[Row]) -> None:
    series = {
        side: {row["case"]: ratio(row, side, "cuda_c") for row in rows} for side in ("checked", "unchecked")
    }
    _grouped_bars(axes, series, {"checked": _SCHEME, "unchecked": _SCHEME_LIGHT})
    axes.axhline(1, color="black", linewidth=0.7, zorder=0)
    axes.set_title(f"A Scheme kernel's time over the CUDA-C kernel's ({rows[0]['size']})")


def _launch(axes: Axes, row: Row) -> None:
    sides = [side for side in LAUNCHERS if row.get(f"{side}_s")]
    labels = [LAUNCHERS[side].replace(", ", ",\n") for side in sides]
    colours = [_SCHEME if side == "scheme" else _OTHER for side in sides]
    bars = axes.bar(labels, [1e6 * row[f"{side}_s"] for side in sides], 0.6, color=colours)
    axes.bar_label(bars, fmt="%.1f", padding=2)
    axes.margins(y=0.15)
    axes.set_title("One launch, in microseconds")


def draw(results: Results, path: str) -> None:
    on_gpu = results.device_kind == "cuda"
    whole = [row for row in results.rows if row["case"] != LAUNCH.name]
    launch = [row for row in results.rows if row["case"] == LAUNCH.name]
    baselines = [] if not whole else ["tuned", "textbook"] if on_gpu else [None]
    count = max(1, len(baselines) + len(launch) + bool(results.kernels))
    columns = min(count, 2)
    lines = -(-count // columns)
    figure = Figure(figsize=(7.5 * columns, 3.8 * lines + 0.4), layout="constrained")
    panels = (figure.add_subplot(lines, columns, place) for place in range(1, count + 1))
    for baseline in baselines:
        _by_size(next(panels), whole, baseline)
    for row in launch:
        _launch(next(panels), row)
    if results.kernels:
        _kernels(next(panels), results.kernels)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    figure.suptitle(f"{results.device}: lower is better" if on_gpu else NO_OVERHEAD_FIGURE, fontweight="bold")
    figure.savefig(path, dpi=130)
