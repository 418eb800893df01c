"""Planted faults in real tables. These skip where the shared data is absent."""

import pytest

from benchmarks.faults import plant
from benchmarks.tables import TABLES
from benchmarks.verdicts import is_right
from headway import diagnose
from tests.builders import DATA, causes


@pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["adult", "housing"])
def test_planted_faults_are_named(name):
    cases = [case for case in plant(TABLES[name](DATA), seed=11) if case.took]
    wrong = [case.name for case in cases if not is_right(case.causes, causes(diagnose(case.table)))]
    assert len(cases) >= 20
    assert len(wrong) <= 1, wrong
