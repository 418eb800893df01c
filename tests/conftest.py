import compileall
import os
import signal

# Tests run side by side, so each keeps to one thread. This must come before the libraries load.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE, each would compile Headway anew."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` ignores it, and some tests press Ctrl-C
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(session.config.rootpath / "src", quiet=1)


@pytest.fixture(autouse=True)
def own_consent(tmp_path_factory, monkeypatch):
    """No test reads or writes the consent of whoever runs it."""
    monkeypatch.setenv("HEADWAY_CONFIG", str(tmp_path_factory.mktemp("config")))


@pytest.fixture
def one_worker(monkeypatch):
    """For a search that runs out of tries, where a second worker would only import the same libraries again."""
    monkeypatch.setattr("headway.remedies.crew.cores", lambda: 1)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """Nor their embeddings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADWAY_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HEADWAY_BACKBONE", "none")  # a test that wants one names it
        yield
