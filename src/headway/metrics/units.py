"""Writing and reading values in a metric's own units."""

from math import floor, isfinite, log10

from headway.data.errors import InputError
from headway.metrics.estimate import Estimate
from headway.metrics.metric import Metric


def show(value: float, is_rate: bool) -> str:
    """Return `12.3%`, `0.04%`, `0.412` or `48,200`."""
    if not is_rate:
        return _plain(value)
    return f"{_points(value)}%"


def show_gap(value: float, is_rate: bool) -> str:
    """A difference between two rates is in points, since "5% lower" has two meanings."""
    return f"{_points(value)} points" if is_rate else _plain(value)


def show_range(low: float, high: float, is_rate: bool) -> str:
    number = _points if is_rate else _plain
    return f"{number(low)} to {number(high)}"


def show_estimate(estimate: Estimate, is_rate: bool) -> str:
    """Return `12.3% (10.9 to 13.8)`."""
    return f"{show(estimate.value, is_rate)} ({show_range(estimate.low, estimate.high, is_rate)})"


def show_gain(gain: Estimate, is_rate: bool) -> str:
    """Return `2.3 points (0.9 to 3.8)`."""
    return f"{show_gap(gain.value, is_rate)} ({show_range(gain.low, gain.high, is_rate)})"


def _points(rate: float) -> str:
    near_an_end = 5e-5 <= min(abs(rate), abs(1 - rate)) < 0.00995
    return f"{round(100 * rate, 2 if near_an_end else 1) + 0.0:.{2 if near_an_end else 1}f}"


def _plain(value: float) -> str:
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value + 0.0:.3g}"
    return f"{value:,.{max(0, 2 - floor(log10(abs(value))))}f}"


def read_amount(given: float | str, metric: Metric, option: str) -> float:
    """Read `0.01` or `1%` as a value of the metric, or as a difference between two of them."""
    text = str(given).strip()
    percent = text.endswith("%")
    try:
        value = float(text.removesuffix("%")) / (100 if percent else 1)
    except ValueError:
        value = float("nan")
    if not isfinite(value) or value < 0:
        raise InputError(f'{option} is "{text}". Give a number, 0 or more, such as 0.01 or 1%.')
    if percent and not (metric.is_rate or metric.best == 1):
        raise InputError(f"{option} is {text}, but {metric.title} is not a rate. Give it in the metric's own units.")
    if (metric.is_rate and value >= 1 and not metric.higher_is_better) or (metric.best == 1 and value > 1):
        way_out = "" if percent else f" Write {text}% or {value / 100:g} if that is what you mean."
        raise InputError(f"{option} is {text}, which is {value:.0%} for {metric.title}.{way_out}")
    return value
