"""Customers who leave, by rules that no straight line can draw."""

import numpy as np
import polars as pl

_LABELLED, _NEW = 3000, 20


def files() -> dict[str, bytes]:
    rng, rows = np.random.default_rng(0), _LABELLED + _NEW
    plan, calls = rng.choice(["basic", "plus", "pro"], rows), rng.poisson(1.5, rows)
    hours, months = rng.gamma(3, 8, rows).round(1), rng.integers(1, 48, rows)
    ill_fitting = np.where(plan == "pro", hours < 22, (plan == "basic") & (hours > 26))
    leaves = ill_fitting | ((calls >= 3) & (months < 18))
    table = pl.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in rng.permutation(rows)],
            "joined": np.datetime64("2025-01-01") - 30 * months - rng.integers(30, size=rows),
            "plan": plan,
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "age": pl.Series(rng.integers(18, 80, rows)).scatter(np.flatnonzero(rng.random(rows) < 0.1), None),
            "hours": hours,
            "support_calls": calls,
            "churn": np.where(leaves ^ (rng.random(rows) < 0.01), "yes", "no"),
        }
    )
    return {
        "customers.csv": table[:_LABELLED].write_csv().encode(),
        "new.csv": table[_LABELLED:].drop("churn").write_csv().encode(),
    }
