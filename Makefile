PYTHON ?= python3
BIN := .venv/bin
# The tested version. On Linux, PyPI's wheels bring CUDA: see docs/providers.md for the CPU build.
TORCH ?= torch==2.13.0

.PHONY: demo test lint format image benchmarks

demo: .venv/local
	$(BIN)/mustkeep demo

test: .venv/dev
	scripts/install-test-tools.sh
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

image: .venv/dev
	scripts/test-image.sh

# DATA is the folder of labelled outside data; see docs/measurements.md.
benchmarks: .venv/dev
	$(BIN)/python -m benchmarks.gate
	$(BIN)/python -m benchmarks.blame
	$(BIN)/python -m benchmarks.red_run
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.action
	$(BIN)/python -m benchmarks.interpreters
	$(BIN)/python -m benchmarks.exports
	$(BIN)/python -m benchmarks.recorder
	$(BIN)/python -m benchmarks.sdks .tools/sdks
	$(BIN)/python -m benchmarks.requests .tools/sdks
	$(BIN)/python -m benchmarks.local_chain
	$(BIN)/python -m benchmarks.demo
ifdef DATA
	$(BIN)/python -m benchmarks.hosted $(DATA)
	$(BIN)/python -m benchmarks.matchers $(DATA)
	$(BIN)/python -m benchmarks.judges $(DATA)
	$(BIN)/python -m benchmarks.idle_edits $(DATA)
	$(BIN)/python -m benchmarks.idle_edits $(DATA) --learn
endif
ifdef FAITHJUDGE
	$(BIN)/python -m benchmarks.chooser $(FAITHJUDGE)
endif
ifdef PROMPTFOO
	$(BIN)/python -m benchmarks.promptfoo $(PROMPTFOO)
endif
ifdef APPS
	$(BIN)/python -m benchmarks.applications $(APPS)
	$(BIN)/python -m benchmarks.unguarded $(APPS)
	$(BIN)/python -m benchmarks.reach mutate $(APPS)
	$(BIN)/python -m benchmarks.reach replay $(APPS)
	$(BIN)/python -m benchmarks.init $(APPS)
	$(BIN)/python -m benchmarks.set_up $(APPS)
	$(BIN)/python -m benchmarks.whole_runs $(APPS)
endif

# Most of torch is never imported, so compiling it all would waste a minute.
.venv/local: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[local]' '$(TORCH)'
	$(BIN)/python -m compileall -q grader
	touch $@

# uv installs several times faster. torch comes through pip, whose settings may name a CPU build.
.venv/dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --no-deps uv '$(TORCH)'
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[local,dev]' '$(TORCH)'
	$(BIN)/python -m compileall -q grader
	touch .venv/local $@
