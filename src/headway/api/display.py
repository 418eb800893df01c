"""Results that can show themselves."""

import os
from pathlib import Path

lazy from rich.text import Text

from headway.data.writing import write_whole
from headway.diagnosis import result
lazy from headway.views import html, markdown, terminal


def write_text(path: str | os.PathLike[str], text: str) -> None:
    write_whole(Path(path), text.encode())


class Shown:
    """Prints as the command does."""

    def text(self, width: int = 80, ascii_only: bool = False) -> Text:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.text().plain

    def __str__(self) -> str:
        return repr(self)


class Reported(Shown):
    """Shows as a page in a notebook."""

    def _html(self, whole_page: bool) -> str:
        raise NotImplementedError

    def to_html(self) -> str:
        """Return the report, as one page that needs no network."""
        return self._html(whole_page=True)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        write_text(path, self.to_html())

    def _repr_html_(self) -> str:
        return self._html(whole_page=False)


class Diagnosis(Reported, result.Diagnosis):
    """The verdict, with the rungs, gaps and ranked findings behind it. Prints as text; shows as HTML in a notebook."""

    def text(self, width: int = 80, ascii_only: bool = False, verbose: bool = False) -> Text:
        return terminal.render(self, width, verbose, ascii_only)

    def to_markdown(self, verbose: bool = False) -> str:
        """Return a summary for a pull request."""
        return markdown.diagnosis(self, verbose)

    def _html(self, whole_page: bool) -> str:
        return html.render(self, whole_page)
