"""Charts as inline SVG."""

import io
import warnings
from collections.abc import Callable
from typing import Any, cast

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator

from headway.diagnosis.calibration import Calibration
from headway.diagnosis.curves.run_curve import RunCurve
from headway.diagnosis.result import Diagnosis, TrainingSummary
from headway.metrics.units import show_gap
from headway.views import words

_INK, _MUTED, _BAR, _FLOOR, _FINDING = "#1d2733", "#5b6775", "#8fa9c4", "#ccd5df", "#c8502f"
_GRID = "#e7ebf0"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in the page's own font
    "svg.hashsalt": "headway",  # the same diagnosis gives the same bytes
    "font.size": 10.5,
    "text.parse_math": False,
}


def ladder_svg(diagnosis: Diagnosis) -> str:
    return _svg(lambda: _ladder(diagnosis))


def calibration_svg(calibration: Calibration) -> str:
    return _svg(lambda: _reliability(calibration))


def curve_svg(curve: RunCurve) -> str:
    return _svg(lambda: _learning(curve))


def losses_svg(training: TrainingSummary) -> str:
    """Nothing, unless there are two epochs to join."""
    return _svg(lambda: _losses(training)) if sum(map(bool, training.loss)) > 1 else ""


def _svg(draw: Callable[[], Axes]) -> str:
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **_STYLE}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, not matplotlib's font
        axes, svg = draw(), io.StringIO()
        axes.tick_params(length=0, colors=_MUTED, pad=6)
        axes.set_axisbelow(True)
        axes.spines[:].set_visible(False)
        nothing = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        cast(Figure, axes.figure).savefig(svg, format="svg", transparent=True, metadata=nothing)
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def _finished(axes: Axes) -> Axes:
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set_color(_MUTED)
    axes.grid(color=_GRID)
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1.03, 0.5), labelcolor=_INK)
    return axes


def _reliability(calibration: Calibration) -> Axes:
    axes = Figure(figsize=(8, 2.9)).add_axes((0.11, 0.18, 0.6, 0.78))
    said, was = [part.confidence for part in calibration.bins], [part.accuracy for part in calibration.bins]
    start = min(*said, *was, 0.9) - 0.04
    axes.plot([start, 1], [start, 1], color=_MUTED, linestyle="--", linewidth=1, label="perfectly calibrated")
    axes.plot(said, was, "o-", color=_FINDING, markersize=4, clip_on=False, label="this model")
    axes.set(xlim=(start, 1.005), ylim=(start, 1.005), xlabel="How sure it was", ylabel="How often it was right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    return _finished(axes)


def _learning(curve: RunCurve) -> Axes:
    axes, sizes, scores = (
        Figure(figsize=(8, 3.6)).add_axes((0.11, 0.16, 0.66, 0.8)),
        list(curve.points),
        curve.points.values(),
    )
    axes.fill_between(sizes, [s.low for s in scores], [s.high for s in scores], color=_FINDING, alpha=0.15, linewidth=0)
    axes.plot(sizes, [score.value for score in scores], "o-", color=_FINDING, markersize=4, label="dev")
    on_train = [float("nan") if value is None else value for value in curve.on_train]
    axes.plot(sizes, on_train, "o-", color=_BAR, markersize=4, label="train")
    if curve.can_tell:
        later = [curve.forecast(times) for times in (sizes[-1] / curve.rows, 1.5, 2, 3, 5, 7, 10)]
        rows, ends = [f.rows for f in later], ([f.score.low for f in later], [f.score.high for f in later])
        axes.fill_between(rows, *ends, color=_MUTED, alpha=0.12, linewidth=0)
        axes.plot(rows, [f.score.value for f in later], "--", color=_MUTED, linewidth=1, label="forecast")
    axes.set(xscale="log", xlabel=f"Training {curve.row_name}s")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda rows, _: f"{rows:,.0f}"))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{100 * y:g}%" if curve.measure.is_rate else f"{y:,g}"))
    axes.minorticks_off()
    return _finished(axes)


def _losses(training: TrainingSummary) -> Axes:
    axes = Figure(figsize=(8, 2.9)).add_axes((0.11, 0.18, 0.66, 0.78))
    for label, losses, colour in (("training", training.loss, _BAR), ("held out", training.held_out_loss, _FINDING)):
        if losses:
            axes.plot(range(1, len(losses) + 1), [loss or float("nan") for loss in losses], color=colour, label=label)
    low, high = axes.dataLim.intervaly
    axes.set(xlabel="Epoch", ylabel="Loss", yscale="log" if high > 100 * low > 0 else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda loss, _: f"{loss:g}"))
    axes.minorticks_off()
    return _finished(axes)


def _ladder(diagnosis: Diagnosis) -> Axes:
    steps = words.ladder(diagnosis)
    figure = Figure(figsize=(8, 0.45 + 0.46 * len(steps)))
    axes = figure.add_axes((0.11, 0.3 / figure.get_figheight(), 0.87, 1 - 0.35 / figure.get_figheight()))
    start = min(0.0, *(step.rung.low for step in steps))
    span = (max(step.rung.high for step in steps) - start) or 1
    for y, step in enumerate(steps):
        rung = step.rung
        axes.barh(y, rung.value, 0.6, color=_FLOOR if rung.n is None else _BAR)
        edge = rung.value
        for finding in step.findings:  # the part of the bar that a finding explains, or that it lacks
            width = finding.cost if diagnosis.higher_is_better else -min(finding.cost, edge)
            hatched = {"fill": False, "hatch": "////", "edgecolor": _FINDING, "linewidth": 0}
            axes.barh(y, width, 0.6, edge, **(hatched if diagnosis.higher_is_better else {"color": _FINDING}))
            edge += width
        if rung.low < rung.high:
            axes.errorbar(
                rung.value, y, xerr=[[rung.value - rung.low], [rung.high - rung.value]], color=_INK, capsize=3, lw=1
            )
        end = max(rung.high, edge, 0)
        label = axes.annotate(
            step.value, (end, y), (6, 0), textcoords="offset points", va="center", color=_INK, weight="bold"
        )
        if step.findings:
            costs = "\n".join(f"{words.title(f).lower()}: {show_gap(f.cost, diagnosis.is_rate)}" for f in step.findings)
            axes.annotate(
                costs,
                (1, 0.5),
                (8, 0),
                xycoords=label,
                textcoords="offset points",
                va="center",
                color=_FINDING,
                size=9.5,
            )
    axes.set_yticks(range(len(steps)), [step.name for step in steps])
    axes.set_ylim(len(steps) - 0.5, -0.5)
    axes.set_xlim(start, start + span * (1.75 if any(step.findings for step in steps) else 1.15))
    ticks = [tick for tick in axes.get_xticks() if start <= tick <= start + span * 1.05]
    axes.set_xticks(ticks)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{100 * x:g}%" if diagnosis.is_rate else f"{x:,g}"))
    axes.grid(axis="x", color=_GRID)
    return axes
