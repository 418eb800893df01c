"""A user's script. `make lint` has mypy check that it sees real types through the lazy imports; it is never run."""

from typing import assert_type

import polars as pl

import headway
from headway.models import CRF, SVC

diagnosis = headway.diagnose("predictions.csv", human="1%")
assert_type(diagnosis, headway.Diagnosis)
assert_type(diagnosis.findings[0].cost, float)
assert_type(diagnosis.to_markdown(), str)
assert_type(headway.diagnose_model(SVC(C=2.0), dev="dev.csv").verdict, str)
assert_type(headway.prediction_table([0], [0]), pl.DataFrame)
assert_type(headway.Project().runs().runs[0].dev, float | None)
assert_type(headway.find_slices({}, [])[0].rule, str)
assert_type(headway.models.CRF(), CRF)

# In strict mode, an ignore that is not needed is an error too.
headway.diagnos("predictions.csv")  # type: ignore[attr-defined]
headway.diagnose("predictions.csv", metrik="f1")  # type: ignore[call-arg]
headway.models.SVM()  # type: ignore[attr-defined]
SVC(C="high")  # type: ignore[arg-type]
