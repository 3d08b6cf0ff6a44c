PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1
# Without cached bytecode, every process that a test starts compiles pandas afresh.
unexport PYTHONDONTWRITEBYTECODE
READY := .venv/.ready

.PHONY: setup test test-install test-lowest test-pretrained lint export check-export lock

setup: $(READY)

$(READY): requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirement requirements.lock --editable .
	touch $@

test: $(READY)
	$(BIN)/nbdev_test
	$(BIN)/pytest --numprocesses auto

# Installs the built package into clean environments, so unlike `test` it needs a network.
test-install: $(READY)
	$(BIN)/pytest --numprocesses auto -m install

# `test` again, in an environment with the oldest dependencies that pyproject.toml allows.
# nbdev and its two companions only work at versions that match, so they stay as locked.
LOWEST := $(CURDIR)/.venv-lowest
test-lowest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dask --resolution lowest-direct \
		--output-file $(LOWEST)/lowest.txt
	grep -E '^(nbdev|fastcore|execnb)==' requirements.lock >> $(LOWEST)/lowest.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST)/bin/python --constraint $(LOWEST)/lowest.txt \
		--group dev --editable '.[dask]'
	PATH="$(LOWEST)/bin:$$PATH" nbdev_test
	PATH="$(LOWEST)/bin:$$PATH" pytest --numprocesses auto

# torch stays out of .venv. It goes in first, so that pip takes the build that TORCH names.
TORCH ?= torch==2.13.0
PRETRAINED := .venv-pretrained

$(PRETRAINED)/.ready: $(READY)
	test -x $(PRETRAINED)/bin/python || $(PYTHON) -m venv $(PRETRAINED)
	$(PRETRAINED)/bin/python -m pip install --quiet --no-compile $(TORCH)
	$(BIN)/uv pip install --quiet --python $(PRETRAINED)/bin/python --constraint requirements.lock \
		--editable '.[pretrained]' pytest
	touch $@

# Downloads Chronos-2, of 480 MB.
test-pretrained: $(PRETRAINED)/.ready
	$(PRETRAINED)/bin/pytest -m pretrained tests/test_pretrained_models.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

export: $(READY)
	$(BIN)/ruff format --quiet nbs
	$(BIN)/nbdev-clean
	$(BIN)/nbdev-export

check-export: export
	@test -z "$$(git status --porcelain)" || { git status --short; \
		echo "Export changed files: run 'make export' and commit the result." >&2; exit 1; }

lock:
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dask --group dev --universal \
		--python-version 3.11 --no-header --no-annotate --output-file requirements.lock

.PHONY: demo picture studies ablation-default

demo: $(READY)
	$(BIN)/autohybts forecast examples/air_passengers.csv --horizon 24 \
		--out output/forecast.csv --report output/report.html
	$(BIN)/python -m autohybts.benchmarks.ablation --dataset m3-monthly --series 40 --budget small \
		--procedure statsforecast.models:AutoETS --out output/ablation.csv --plot output/ablation.png \
		--tables output/ablation.md --diagram output/ranks.png

# The README's picture.
picture: $(READY)
	$(BIN)/python -c "from autohybts import AutoHybridForecaster as Forecaster; \
		forecaster = Forecaster(fh=14, holidays='US', known=['temperature', 'rain_hours']); \
		ax = forecaster.fit('examples/daily_rides.csv').plot('registered'); \
		ax.figure.savefig('nbs/images/forecast.png', dpi=130)"

JOBS ?= -1

studies ablation-default: export AUTOHYBTS_JOBS := $(JOBS)

studies: $(READY)
	for study in 09_ablation 11_calibration 22_m4_daily_pilot; do \
		AUTOHYBTS_PROFILE=full $(BIN)/nbdev_test nbs/$$study.ipynb --save --cell-timeout 0 || exit 1; \
	done
	$(BIN)/nbdev-clean

ablation-default: $(READY)
	AUTOHYBTS_PROFILE=full AUTOHYBTS_PART=default $(BIN)/nbdev_test nbs/09_ablation.ipynb --save --cell-timeout 0
	$(BIN)/nbdev-clean

.PHONY: accuracy working

accuracy: $(READY)
	$(BIN)/python -m autohybts.benchmarks.accuracy --ensemble-cache output/ensemble \
		--checkpoint output/accuracy.sqlite --out output/accuracy.csv --summary results/accuracy.json

FOLDER ?= ../shared/data/working

working: $(READY)
	$(BIN)/python -m autohybts.benchmarks.working $(FOLDER) --development --resume \
		--checkpoint output/working_development.sqlite --out output/working_development.csv
	$(BIN)/python -m autohybts.benchmarks.working $(FOLDER) --resume --peer chronos_2 results/working_chronos_2.csv \
		--checkpoint output/working.sqlite --out output/working.csv --summary results/working.json

.PHONY: release

# Builds dist/ from a clean checkout of the tag that names the version in pyproject.toml.
release: $(READY)
	@tag="v$$($(BIN)/uv version --short)"; git tag --points-at HEAD | grep -qxF "$$tag" && test "$(or $(TAG),$$tag)" = "$$tag" \
		|| { echo "A release needs HEAD to be tagged $$tag." >&2; exit 1; }
	@test -z "$$(git status --porcelain)" || { echo "A release needs a clean checkout." >&2; exit 1; }
	$(BIN)/uv build --clear
	$(BIN)/uv build --wheel scorer --out-dir dist

.PHONY: docs

# Without this check, nbdev would try to install Quarto with sudo.
docs: $(READY)
	@command -v quarto >/dev/null || { echo "The site needs Quarto. Get it from quarto.org, or run:" \
		"micromamba create -p ./.quarto-env -c conda-forge quarto && micromamba run -p ./.quarto-env make docs" >&2; exit 1; }
	$(BIN)/nbdev-docs
	$(BIN)/python tools/check_links.py _docs
