import threading
import time

import pytest

from headway.models.threads import Threads, cores, thread_count


def test_results_keep_their_order_and_a_map_inside_a_map_stays_on_its_thread():
    def inner(number):
        time.sleep(0.002)
        return number, set(threads.map(lambda _: threading.get_ident(), range(5)))

    with Threads(3) as threads:
        numbers, used = zip(*threads.map(inner, range(40)), strict=True)
        assert threads.free == 3
    assert numbers == tuple(range(40)) and {len(own) for own in used} == {1} and len(set().union(*used)) == 3


@pytest.mark.parametrize("failing", [0, 1, 9])
def test_an_error_on_any_thread_reaches_the_caller(failing):
    with pytest.raises(ZeroDivisionError), Threads(2) as threads:
        threads.map(lambda number: time.sleep(0.002) or 1 / (number - failing), range(10))


def test_the_default_yields_to_a_limit_that_a_parallel_search_sets(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(-1), thread_count(5)) == (1, cores(), 5)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert thread_count(None) == cores()
