"""A diagnosis as plain data. Views render it and compute nothing."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from headway.metrics.estimate import Estimate

if TYPE_CHECKING:
    import polars as pl

    from headway.diagnosis.calibration import Calibration
    from headway.diagnosis.confusions import Confusion
    from headway.diagnosis.humans.level import HumanLevel
    from headway.diagnosis.labels.errors import LabelSummary
    from headway.diagnosis.slices.slice import Slice

FORMAT = 1


@dataclass(frozen=True)
class Rung:
    """The metric on one split, or at the floor."""

    value: float
    low: float
    high: float
    n: int | None = None
    source: str | None = None  # of the floor: "human" or "challenger"
    passed: bool | None = None  # the model beats this human figure, so it is no floor
    target: float | None = None  # the human figure on the target data

    @staticmethod
    def of(score: Estimate, n: int | None = None) -> Rung:
        return Rung(score.value, score.low, score.high, n)


@dataclass(frozen=True)
class Move:
    """A column whose values differ between train and dev."""

    column: str
    size: float  # the share of rows that would have to change for the two to match
    change: str
    cost: float | None = None
    detail: str | None = None  # for texts, images and sounds: the figures behind the change


@dataclass(frozen=True)
class Example:
    """One row, to look at or listen to."""

    split: str
    label: str
    prediction: str  # for a suspect label, the one suggested
    inputs: Mapping[str, str | None]  # by column: the text, or the path as the table has it
    files: Mapping[str, bytes | None] = field(repr=False)  # cells, as in `media.py`; not in the JSON
    original: Example | None = None  # the train row that it is a copy of


@dataclass(frozen=True)
class Cluster:
    """Rows whose embeddings lie together, and on which the loss is clearly higher. The figures are a slice's."""

    column: str
    summary: str
    size: int
    error: float
    low: float
    high: float
    rest: float
    ceiling: float
    gain: float
    kind: str | None
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Finding:
    cause: str
    cost: float
    low: float
    high: float
    summary: str
    evidence: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    next: tuple[str, ...] = ()
    kind: str | None = None  # of a mismatch or a leak
    suspected: bool | None = None
    rate: float | None = None  # of wrong labels, or of leaked rows


@dataclass(frozen=True)
class Caution:
    """Worth a look, though no cost is shown for it."""

    kind: str
    summary: str
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Need:
    """Something that would settle an open question."""

    need: str  # "rows", "human", "train", "train_dev", "dev" or "clean_split"
    summary: str
    split: str | None = None
    rows: int | None = None  # how many more


@dataclass(frozen=True)
class Skip:
    check: str
    reason: str


@dataclass(frozen=True)
class ClassScore:
    """One class on the held-out rows. None is undefined, which is not zero."""

    name: str
    n: int
    recall: float | None
    precision: float | None


@dataclass(frozen=True)
class LayerGradient:
    """The norm of one layer's gradient, at the first step and in the last epoch."""

    name: str
    first: float | None
    last: float | None


@dataclass(frozen=True)
class TrainingSummary:
    """How a network's training went. None is a number that overflowed."""

    fault: str | None  # "vanishing_gradients", "exploding_gradients" or "unfinished_training"
    summary: str
    next: tuple[str, ...]
    converged: bool
    kept_epoch: int
    loss: tuple[float | None, ...]  # in each epoch
    held_out_loss: tuple[float | None, ...]
    layers: tuple[LayerGradient, ...]


@dataclass(frozen=True, repr=False)
class Diagnosis:
    task: str
    metric: str
    verdict: str
    summary: str
    findings: tuple[Finding, ...]
    rungs: Mapping[str, Rung]
    gaps: Mapping[str, Estimate]
    settle: tuple[Need, ...]
    cautions: tuple[Caution, ...]
    notes: tuple[str, ...]
    skipped: tuple[Skip, ...]
    drift: tuple[Move, ...]
    classes: tuple[ClassScore, ...]
    roles: Mapping[str, list[str]]
    ignored: Mapping[str, str]
    positive: str | None
    min_cost: float
    higher_is_better: bool
    is_rate: bool
    task_title: str
    metric_title: str
    analysed: str | None  # the split that the next four describe
    slices: tuple["Slice", ...]
    confusions: tuple["Confusion", ...]
    calibration: "Calibration | None"
    label_errors: "LabelSummary | None"
    human: "HumanLevel | None"  # from annotations
    two_by_three: Mapping[str, Mapping[str, Rung | None]]
    row_name: str  # "row" or "token"
    other_scores: Mapping[str, Rung]  # by metric, on dev or else on the split that stands for it
    suspects: "pl.DataFrame | None" = field(default=None, compare=False)  # if they were asked for; not in the JSON
    training: TrainingSummary | None = None  # of a run that is a network
    clusters: tuple[Cluster, ...] = ()
    examples: Mapping[str, tuple[Example, ...]] = field(default_factory=dict)  # errors, suspects, copies, train, dev

    def to_dict(self) -> dict[str, Any]:
        """Return what `headway diagnose --json` prints."""
        whole = listed(asdict(replace(self, human=None, suspects=None), dict_factory=_public)) | {
            "human": self.human and self.human.to_dict()
        }
        del whole["suspects"]
        cells = [cell for column in whole["two_by_three"].values() for cell in column.values() if cell]
        for record in (
            *whole["findings"],
            *whole["rungs"].values(),
            *whole["settle"],
            *cells,
            *whole["other_scores"].values(),
        ):
            for name in [name for name, value in record.items() if value is None]:
                del record[name]
        return {"format": FORMAT, **whole}


def _public(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    optional = ("detail", "original")
    return {name: value for name, value in pairs if name != "files" and not (name in optional and value is None)}


def listed(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: listed(item) for name, item in value.items()}
    return [listed(item) for item in value] if isinstance(value, list | tuple) else value
