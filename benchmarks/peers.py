"""One peer's checks on a table of predictions. Run by `speed.py` with that peer's own interpreter.

Peers need the model itself, so it is trained here, and that time is printed so that it can be taken off.
"""

import sys
import time
import warnings

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier


def main(peer: str, path: str) -> None:
    warnings.simplefilter("ignore")
    table = pd.read_csv(path)
    features = table.drop(columns=["split", "label", *table.filter(regex="^(prediction|proba)")])
    categories = list(features.select_dtypes(exclude="number"))
    features[categories] = features[categories].apply(lambda column: column.astype("category").cat.codes)
    train, dev = table["split"] == "train", table["split"] == "dev"
    model = HistGradientBoostingClassifier(random_state=0)

    if peer == "skore":
        from skore import EstimatorReport

        start = time.perf_counter()
        labels = table["label"]
        report = EstimatorReport(
            model, X_train=features[train], y_train=labels[train], X_test=features[dev], y_test=labels[dev]
        )
        training = time.perf_counter() - start
        report.checks.summarize()
    else:
        from deepchecks.tabular import Dataset
        from deepchecks.tabular.suites import full_suite

        start = time.perf_counter()
        model.fit(features[train], table["label"][train])
        training = time.perf_counter() - start
        sets = [Dataset(features[rows], table["label"][rows], cat_features=categories) for rows in (train, dev)]
        full_suite().run(*sets, model)
    print(training)


if __name__ == "__main__":
    main(*sys.argv[1:])
