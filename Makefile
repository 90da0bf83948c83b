PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint messages

demo: .venv/product
	$(BIN)/blindbench demo

test: .venv/tools
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

lint: .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs GNU gettext. Run it, translate what is new in locale/ru, and run it again.
messages: .venv/tools
	$(BIN)/blindbench makemessages -l ru --no-location --no-obsolete -i tests -i benchmarks -i docs
	msgfmt --check-format -o locale/ru/LC_MESSAGES/django.mo locale/ru/LC_MESSAGES/django.po

.venv/product: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c requirements.txt -e .
	touch $@

.venv/tools: .venv/product
	$(BIN)/pip install --quiet -c requirements.txt -e '.[dev]'
	touch $@
