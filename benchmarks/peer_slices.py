"""pysubgroup's searches on a table with a column `wrong`. Run by `slices.py` with that peer's own interpreter."""

import json
import sys
import time

import pandas as pd
import pysubgroup as ps

SEARCHES = {
    "BeamSearch": ps.BeamSearch,
    "DFS": lambda: ps.DFS(ps.BitSetRepresentation),
    "Apriori": ps.Apriori,
    "BestFirstSearch": ps.BestFirstSearch,
}


def main(path: str, *names: str) -> None:
    table, results = pd.read_parquet(path), {}
    table = table.fillna(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "missing"))
    for name in names or SEARCHES:
        start = time.perf_counter()
        conditions = ps.create_selectors(table, nbins=10, ignore=["wrong", "planted"])
        task = ps.SubgroupDiscoveryTask(
            table, ps.BinaryTarget("wrong", True), conditions, qf=ps.StandardQF(0.5), depth=3
        )
        found = SEARCHES[name]().execute(task).to_descriptions()
        seconds, planted = time.perf_counter() - start, table["planted"].to_numpy()
        masks = [rule.covers(table) for _, rule in found[:3]]
        results[name] = seconds, max(float((mask & planted).sum() / (mask | planted).sum()) for mask in masks)
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
