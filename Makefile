PYTHON ?= python3
MODEL ?= msfa
BIN := .venv/bin
TRAIN_EXTRA := $(if $(shell nvidia-smi -L 2>/dev/null | grep GPU),gpu,train)

# Recipes read these from the environment, so that any path stays text for the shell.
export MODEL NAME DATA STEPS OUT PHOTOS PEERS

.PHONY: demo train preset test test-full lint bench

demo: .venv/.base
	$(BIN)/retseg measure assets/retina.jpg --out out/demo
	@echo "The overlay alone is out/demo/overlays/retina.jpg"

train: .venv/.train
	@if [ -n "$$DATA" ]; then set -- --data "$$DATA"; else set -- --generated; fi; \
	name="$$(basename "$$MODEL" .toml)-$$(basename "$${DATA:-generated}" .zip)$${STEPS:+-$$STEPS}"; \
	$(BIN)/retseg train "$$MODEL" "$$@" --out "$${OUT:-runs/$$name}" $${STEPS:+--steps "$$STEPS"}

preset: .venv/.train
	$(BIN)/python -m experiments.presets "$$NAME" --data "$${DATA:-data}" --runs "$${OUT:-runs}"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-full: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m ""

bench: .venv/.dev
	$(BIN)/python -m experiments.bench $${PHOTOS:+--photos "$$PHOTOS"} --peers "$$PEERS"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.train: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$(TRAIN_EXTRA)]'
	@touch $@

.venv/.dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$(TRAIN_EXTRA),dev]'
	@touch $@
