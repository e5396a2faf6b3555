PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint test-cluster bench hadoop hadoop-stop

demo: .venv/has-base
	$(BIN)/python mrjobs/enron.py -r local data/mail

test: .venv/has-test
	$(BIN)/pytest

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Needs Java 17, Maven and a package index.
test-cluster: .venv/has-test .venv/has-spark
	$(BIN)/pytest -m cluster

bench: .venv/has-sql
	$(BIN)/python benchmarks/run.py $(ARGS)

hadoop: .venv/has-base
	@$(BIN)/python cluster/hadoop/cluster.py start

hadoop-stop: .venv/has-base
	@$(BIN)/python cluster/hadoop/cluster.py stop

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-base: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-%: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
