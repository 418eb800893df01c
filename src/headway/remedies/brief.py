"""The part of a diagnosis that the search goes by, small enough to be kept with a run."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from headway.diagnosis.result import Diagnosis, Finding, Move
from headway.diagnosis.slices.conditions import Condition
from headway.diagnosis.slices.slice import Slice


@dataclass(frozen=True)
class Brief:
    findings: tuple[Finding, ...] = ()
    drift: tuple[Move, ...] = ()
    slices: tuple[Slice, ...] = ()
    loss: float = 0.0  # on dev, of the system that it is about

    @staticmethod
    def of(diagnosis: Diagnosis, loss: float) -> Brief:
        """Copies that this model gains nothing from count as a leak too, since the next model may."""
        findings = diagnosis.findings
        if diagnosis.verdict != "leakage":
            copies = [
                Finding("leakage", 0, 0, 0, caution.summary)
                for caution in diagnosis.cautions
                if caution.kind == "overlap"
            ]
            findings = (*copies[:1], *findings)
        return Brief(findings, diagnosis.drift, diagnosis.slices[:3], loss)

    def left(self, loss: float) -> list[tuple[Finding, float]]:
        """Return each finding with what is left of its cost at this loss. Gains go to the dearest first."""
        gained, found = max(self.loss - loss, 0), []
        for finding in self.findings:
            if finding.cause != "leakage":
                found.append((finding, max(finding.cost - gained, 0)))
                gained = max(gained - finding.cost, 0)
        return sorted(found, key=lambda pair: -pair[1])

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_dict(record: Mapping[str, Any]) -> Brief:
        def fields(one: Mapping[str, Any]) -> dict[str, Any]:
            return {name: tuple(value) if isinstance(value, list) else value for name, value in one.items()}

        slices: list[dict[str, Any]] = [
            fields(one) | {"conditions": tuple(Condition(**fields(c)) for c in one["conditions"])}
            for one in record["slices"]
        ]
        findings, moves = (
            (Finding(**fields(one)) for one in record["findings"]),
            (Move(**one) for one in record["drift"]),
        )
        return Brief(tuple(findings), tuple(moves), tuple(Slice(**one) for one in slices), record["loss"])
