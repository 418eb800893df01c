"""A diagnosis that can show itself."""

import os
from pathlib import Path

from headway.data.errors import InputError
from headway.diagnosis import result


def write_text(path: str | os.PathLike[str], text: str) -> None:
    try:
        Path(path).write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from error


class Diagnosis(result.Diagnosis):
    """The verdict, with the rungs, gaps and ranked findings behind it. Prints as text; shows as HTML in a notebook."""

    def to_html(self) -> str:
        """Return the report, as one page that needs no network."""
        from headway.views import html

        return html.render(self)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        write_text(path, self.to_html())

    def __repr__(self) -> str:
        from headway.views import terminal

        return terminal.render(self).plain

    def _repr_html_(self) -> str:
        from headway.views import html

        return html.render(self, whole_page=False)
