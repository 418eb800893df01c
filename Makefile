PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint browser

demo: .venv/.runtime
	$(BIN)/headway demo

test: lint browser
	$(BIN)/pytest -q -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The review page is tested in Chromium: one that is installed, else Debian's, else Playwright's own.
browser: .venv/.dev
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; } >/dev/null \
		|| $(BIN)/playwright install chromium

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	-$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests/' .venv/lib  # on every core, where pip uses one
	touch $@ .venv/.runtime

# A cross-section of the tests that reaches every dependency, with the lowest declared versions.
TOOLS := pytest hypothesis jsonschema pandas pyarrow xlsxwriter
CROSS_SECTION := tests/data tests/views tests/cli tests/metrics/test_intervals.py tests/systems/test_learners.py \
	tests/api/test_tables.py tests/api/test_estimators.py tests/api/test_export.py tests/systems/senses/test_files.py \
	tests/store/test_consent.py tests/store/test_safety.py::test_stored_models_answer_as_they_did \
	tests/api/test_streaming.py tests/remedies/test_improve.py::test_a_local_cluster_is_started_and_ended

.PHONY: oldest
oldest:
	$(PYTHON) -m venv .versions/$@
	grep -o '"[a-z][a-z0-9-]*>=[0-9.]*"' pyproject.toml | tr -d '"' | sed 's/>=/==/' > .versions/$@/lowest.txt
	.versions/$@/bin/pip install --quiet --no-compile -c .versions/$@/lowest.txt -e ".[cluster,deep,mlflow]" $(TOOLS)
	NUMBA_CACHE_DIR=$(CURDIR)/.versions/$@/kernels .versions/$@/bin/pytest -q $(CROSS_SECTION) tests/api/test_embed.py \
		tests/models/transfer/test_adaptation.py

# Every benchmark that has its peers and its data, or some: make benchmarks NAMES="features tenfold"
.PHONY: benchmarks
benchmarks: .venv/.dev
	$(BIN)/python -m benchmarks $(NAMES)

# The peers that benchmarks compare with. Those that pin old libraries get an environment each, on a Python
# that has those libraries.
PEER_PYTHON ?= python3.11
.PHONY: peers
peers: .venv/.dev
	$(BIN)/python -m pip install --quiet cleanlab==2.9.0 crowd-kit==1.4.2 pyarrow \
		scikit-learn-intelex==2026.2.0 liblinear-official==2.50.0 skorch skada
	for peer in skore deepchecks pysubgroup flaml autogluon; do $(PEER_PYTHON) -m venv .peers/$$peer; done
	.peers/skore/bin/pip install --quiet skore==0.28.0
	.peers/deepchecks/bin/pip install --quiet deepchecks==0.19.1 "scikit-learn<1.6" "numpy<2" "pandas<2.2" "setuptools<80"
	.peers/pysubgroup/bin/pip install --quiet pysubgroup==0.9.0 numba "numpy<2" "pandas<2.3" "pyarrow<19"
	.peers/flaml/bin/pip install --quiet "flaml[automl]==2.8.0" pyarrow
	.peers/autogluon/bin/pip install --quiet "autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3" pyarrow
