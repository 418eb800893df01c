"""A diagnosis as one offline HTML file."""

from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from headway.data.errors import listing, printable
from headway.diagnosis.curves.run_curve import RunCurve
from headway.diagnosis.result import Diagnosis
from headway.metrics.units import show, show_gap, show_range
from headway.remedies.story import Improvement
from headway.views import story, words
lazy from headway.views.charts import calibration_svg, curve_svg, ladder_svg, losses_svg
lazy from headway.views.media import encoded


def render(diagnosis: Diagnosis, whole_page: bool = True) -> str:
    """Return the page, or just its styled body for a notebook."""
    reliability = calibration_svg(diagnosis.calibration) if diagnosis.calibration else ""
    charts: dict[str, Any] = {"chart": Markup(ladder_svg(diagnosis)), "reliability": Markup(reliability)}
    charts["losses"] = Markup(losses_svg(diagnosis.training) if diagnosis.training else "")
    if diagnosis.examples or diagnosis.clusters:
        charts["preview"] = cache(partial(encoded, small=True))
    title = f"Model diagnosis: {diagnosis.summary}"
    return _page("diagnosis.html", title, whole_page, diagnosis.is_rate, diagnosis=diagnosis, **charts)


def render_curve(curve: RunCurve, whole_page: bool = True) -> str:
    title, chart = f"Learning curve of {curve.run}", Markup(curve_svg(curve))
    return _page("curve.html", title, whole_page, curve.measure.is_rate, curve=curve, chart=chart)


def render_story(result: Improvement, whole_page: bool = True) -> str:
    return _page(
        "story.html", "What was tried, and what it gained", whole_page, result.is_rate, result=result, story=story
    )


def _page(body: str, title: str, whole_page: bool, is_rate: bool, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("headway.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    return environment.get_template("page.html" if whole_page else body).render(
        body=body,
        title=title,
        show=partial(show, is_rate=is_rate),
        words=words,
        listing=listing,
        percent=partial(show, is_rate=True),
        gap=partial(show_gap, is_rate=is_rate),
        between=partial(show_range, is_rate=is_rate),
        **values,
    )
