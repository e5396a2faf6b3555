PYTHON ?= python3
BIN = .venv/bin
PYTEST = pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-slow test-oldest lint test-cluster bench hadoop hadoop-stop compiled

demo: .venv/has-base
	$(BIN)/python mrjobs/enron.py -r local data/mail

test: .venv/has-test compiled
	$(BIN)/$(PYTEST) -m 'not cluster and not slow'

test-slow: .venv/has-test compiled
	$(BIN)/$(PYTEST) -m 'slow and not cluster'

# The quick tests, with each package at the lowest version that setup.cfg allows.
test-oldest: compiled
	$(PYTHON) -m venv .venv-oldest
	sed -nE 's/^ +([a-z][a-z0-9._-]*)(\[.*\])?>=([0-9.]+).*/\1==\3/p' setup.cfg > .venv-oldest/lowest.txt
	.venv-oldest/bin/pip install --quiet --constraint .venv-oldest/lowest.txt --editable '.[test]'
	.venv-oldest/bin/$(PYTEST) -m 'not cluster and not slow'

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# .ci/run installs what it needs: Java 17 and 8, Maven, Chromium, and Python 3.12 and 3.13.
test-cluster: .venv/has-test .venv/has-spark compiled
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m cluster

bench: .venv/has-bench
	$(BIN)/python benchmarks/run.py $(ARGS)

hadoop: .venv/has-base
	@$(BIN)/python cluster/hadoop/cluster.py start

hadoop-stop: .venv/has-base
	@$(BIN)/python cluster/hadoop/cluster.py stop

# Tests start many processes. Where Python may not cache bytecode, each would compile the package.
compiled: | $(BIN)/python
	@$(BIN)/python -m compileall -q mrjobs

$(BIN)/python:
	$(PYTHON) -m venv .venv

# An install that the user has made stays as it is.
.venv/has-base: setup.cfg | $(BIN)/python
	test -e $(BIN)/mrjobs -a ! -e $@ || $(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-%: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
