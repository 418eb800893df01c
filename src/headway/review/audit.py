"""The audit's sample, which is drawn once and kept, and what the verdicts on it come to."""

import numpy as np

from headway.data.dataset import fingerprint, positions
from headway.data.rows import Rows
from headway.diagnosis.labels.audit import Audit, draw_audit, measure_audit
from headway.diagnosis.sampling import Draw
from headway.metrics.scorer import Scorer
from headway.store.marks import CORRECTION, VERDICT
from headway.store.store import Store


def stored_draw(store: Store, split: str, rows: Rows) -> Draw | None:
    if (record := store.fact(_name(split, rows))) is None:
        return None
    return Draw(np.array(record["rows"]), np.array(record["sizes"]), np.array(record["keys"]), record["population"])


def fixed_draw(store: Store, scorer: Scorer, split: str, rows: Rows) -> Draw:
    """Verdicts count by the chances that their rows were drawn with, so a later run must not draw again."""
    with store.database.writing():
        sample = stored_draw(store, split, rows)
        if sample is None or not np.isin(sample.rows, list(store.marks.values(VERDICT))).any():
            sample = draw_audit(scorer.task, rows)
            store.set_fact(_name(split, rows), {name: np.asarray(part).tolist() for name, part in vars(sample).items()})
    return sample


def audit_so_far(store: Store, scorer: Scorer, split: str, sample: Draw, rows: Rows) -> Audit | None:
    """`rows` must hold the sample. A label that has been corrected since is no longer wrong."""
    verdicts, corrections = store.marks.values(VERDICT), store.marks.values(CORRECTION)
    judged = np.isin(sample.rows, list(verdicts))
    if not judged.any():
        return None
    assert rows.origin is not None
    numbers = sample.rows[judged]
    truth = np.array([scorer.task.read_label(corrections.get(row, verdicts[row])) for row in numbers.tolist()])
    return measure_audit(
        scorer, split, sample, judged, rows.with_features(()).take(positions(numbers, rows.origin)), truth
    )


def _name(split: str, rows: Rows) -> str:
    assert rows.origin is not None
    return f"audit of {split} {fingerprint(rows.origin)}"
