"""A diagnosis as one offline HTML file."""

from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from headway.data.errors import listing
from headway.diagnosis.result import Diagnosis
from headway.metrics.units import show, show_gap, show_range
from headway.views import words
from headway.views.charts import calibration_svg, ladder_svg


def render(diagnosis: Diagnosis, whole_page: bool = True) -> str:
    """Return the page, or just its styled body for a notebook."""
    environment = Environment(
        loader=PackageLoader("headway.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else words.printable(value),
    )
    return environment.get_template("page.html" if whole_page else "diagnosis.html").render(
        diagnosis=diagnosis,
        chart=Markup(ladder_svg(diagnosis)),
        reliability=Markup(calibration_svg(diagnosis.calibration) if diagnosis.calibration else ""),
        show=partial(show, is_rate=diagnosis.is_rate),
        words=words,
        listing=listing,
        percent=partial(show, is_rate=True),
        gap=partial(show_gap, is_rate=diagnosis.is_rate),
        between=partial(show_range, is_rate=diagnosis.is_rate),
    )
