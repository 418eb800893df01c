"""Does dev have classes that train lacks?"""

import numpy as np
from scipy.special import bdtrc

from headway.data.errors import listing
from headway.diagnosis.case import Case, Lead


def unseen_classes(case: Case) -> Lead | None:
    names = case.task.class_names
    if not names or "train" not in case.splits or "dev" not in case.splits:
        return None
    train, dev = case.all_of("train"), case.all_of("dev")
    counts = case.census.classes["train"][0] if case.census else np.bincount(train.labels, minlength=len(names))
    unseen = counts[dev.labels] == 0
    # In a long tail some classes miss train by chance, about as often as a train row is the only one of its class.
    by_chance = (np.count_nonzero(counts == 1) + 1) / (counts.sum() + 1)
    if not unseen.any() or bdtrc(unseen.sum() - 1, len(dev), by_chance) > 0.005:
        return None

    cost = case.scorer.excess(dev, case.task.mended(dev.with_features(()), unseen))
    missing = [f'"{names[code]}"' for code in np.unique(dev.labels[unseen])]
    share = cost.value / max(case.losses["dev"].value, 1e-300)
    summary = (
        f"Dev has the class{'es' * (len(missing) > 1)} {listing(missing, 3)}, which train lacks: "
        f"{unseen.mean():.0%} of its rows and {share:.0%} of the error."
    )
    return Lead("data_mismatch", cost, summary, "dev", kind="unseen_class", proven=True)
