"""Adding to a run's diagnosis how the training of its network went."""

import math
from dataclasses import replace

from headway.diagnosis.result import Caution, Diagnosis, Finding, LayerGradient, TrainingSummary
from headway.models.neural.cures import EXPLODING, UNFINISHED, VANISHING
from headway.models.neural.faults import Training

_KINDS = {VANISHING: "vanishing_gradients", EXPLODING: "exploding_gradients", UNFINISHED: "unfinished_training"}


def with_training(diagnosis: Diagnosis, training: Training) -> Diagnosis:
    """A fault is a caution, since its cost is not measured. It shows as avoidable bias, whose first step it becomes."""
    history, kind, knobs = training.history, _KINDS.get(training.state), training.knobs[:3]
    layers = zip(history.layers, _finite(history.first_gradients), _finite(history.gradients[-1]), strict=True)
    summary = TrainingSummary(
        kind, training.summary, knobs, history.converged and kind is None, history.kept_epoch,
        _finite(history.loss), _finite(history.held_out),
        tuple(LayerGradient(name.removesuffix(".linear"), first, last) for name, first, last in layers),
    )  # fmt: skip
    if kind is None:
        return replace(diagnosis, training=summary)

    def explained(finding: Finding) -> Finding:
        if finding.cause != "avoidable_bias":
            return finding
        return replace(finding, evidence=(training.summary, *finding.evidence), next=knobs or finding.next)

    caution = Caution(kind, " ".join([training.summary, *knobs[:1]]))
    findings = tuple(map(explained, diagnosis.findings))
    return replace(diagnosis, training=summary, findings=findings, cautions=(caution, *diagnosis.cautions))


def _finite(values: tuple[float, ...]) -> tuple[float | None, ...]:
    """JSON has no infinity."""
    return tuple(float(f"{value:.4g}") if math.isfinite(value) else None for value in values)
