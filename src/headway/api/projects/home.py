"""A project's folder, and what lasts from one call to the next."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from headway.api.projects.data_files import notice_changed_files
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError
from headway.store.consent import Consent
from headway.store.settings import Settings, read_settings
from headway.store.store import Store, is_project


@dataclass
class Home:
    folder: Path
    consent: Consent
    progress: Callable[[str], None]
    code: dict[str, Callable[..., Any]] = field(default_factory=dict)  # as in `Workspace`
    notes: list[str] = field(default_factory=list)  # of the latest call

    @contextmanager
    def opened(self, settings: Settings | None = None, notice_changes: bool = True) -> Iterator[Workspace]:
        """With `settings`, the folder is made a project if it is none."""
        if settings is None and not is_project(self.folder):
            raise InputError(
                f"{self.folder} is not a project. Make it one with headway fit DATA --label COLUMN, "
                "or headway add FILE."
            )
        settings = settings or read_settings(self.folder)
        store, self.notes = Store(self.folder), []
        try:
            work = Workspace(self.folder, store, settings, self.consent, self.code, self.progress, self.notes)
            if notice_changes:
                notice_changed_files(work)
            yield work
        finally:
            store.database.close()
