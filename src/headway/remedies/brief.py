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

    @staticmethod
    def of(diagnosis: Diagnosis) -> "Brief":
        return Brief(diagnosis.findings, diagnosis.drift, diagnosis.slices[:3])

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_dict(record: Mapping[str, Any]) -> "Brief":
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
        return Brief(tuple(findings), tuple(moves), tuple(Slice(**one) for one in slices))
