"""What a project's methods return: plain data that can show itself."""

from dataclasses import dataclass

lazy from rich.text import Text

from headway.api.display import Diagnosis, Reported, Shown
from headway.data.splitting.summary import SplitSummary
from headway.diagnosis.curves import run_curve
from headway.diagnosis.runs import results
from headway.remedies import story
from headway.views import markdown, projects, run_words
from headway.views.story import render as render_story
lazy from headway.views import html


@dataclass(frozen=True, repr=False, kw_only=True)
class RunDiagnosis(Diagnosis):
    """The diagnosis of one run of a project."""

    run: str
    about: tuple[str, ...]  # what was done to make it
    split: SplitSummary | None = None

    def text(self, width: int = 80, ascii_only: bool = False, verbose: bool = False) -> Text:
        return projects.with_preamble(self.about, self.split, super().text(width, ascii_only, verbose), width)

    def to_markdown(self, verbose: bool = False) -> str:
        return markdown.diagnosis(self, verbose, [f"Run: {self.run}.", *self.about])


class Ranking(Shown, results.Ranking):
    def text(self, width: int = 80, ascii_only: bool = False, most: int | None = 20) -> Text:
        return projects.ranking(self, width, most)

    def to_markdown(self, most: int | None = 20) -> str:
        """Return a table for a pull request."""
        return markdown.ranking(self, most)


class Comparison(Shown, results.Comparison):
    def text(self, width: int = 80, ascii_only: bool = False) -> Text:
        return projects.comparison(self, width)

    def to_markdown(self) -> str:
        """Return a summary for a pull request."""
        return markdown.comparison(self)


class FinalCheck(Shown, results.FinalCheck):
    def text(self, width: int = 80, ascii_only: bool = False) -> Text:
        return projects.final_check(self, width)


class ReviewSummary(Shown, results.ReviewSummary):
    def text(self, width: int = 80, ascii_only: bool = False) -> Text:
        return projects.review(self, width)


class Export(Shown, results.Export):
    def text(self, width: int = 80, ascii_only: bool = False) -> Text:
        return projects.paragraphs(run_words.export(self), width)


class RunCurve(Reported, run_curve.RunCurve):
    def text(self, width: int = 80, ascii_only: bool = False) -> Text:
        return projects.curve(self, width, ascii_only)

    def _html(self, whole_page: bool) -> str:
        return html.render_curve(self, whole_page)


class Improvement(Reported, story.Improvement):
    def text(self, width: int = 80, ascii_only: bool = False, verbose: bool = False) -> Text:
        return render_story(self, width, verbose)

    def _html(self, whole_page: bool) -> str:
        return html.render_story(self, whole_page)
