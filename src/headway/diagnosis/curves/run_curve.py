"""The learning curve of a project's run."""

from dataclasses import dataclass
from typing import Any

from headway.diagnosis.curves.curve import LearningCurve
from headway.diagnosis.result import FORMAT


@dataclass(frozen=True, repr=False)
class RunCurve(LearningCurve):
    run: str
    on_train: tuple[float | None, ...]  # the metric on the rows trained on, at each size
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        whole = super().to_dict()
        points = [point | {"train": value} for point, value in zip(whole["points"], self.on_train, strict=True)]
        return {"format": FORMAT, "run": self.run, **whole, "points": points, "notes": list(self.notes)}
