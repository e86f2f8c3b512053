PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup tools demo test lint system

demo: setup
	$(BIN)/mixreport report --study examples/wisconsin.toml -o out/wisconsin
	$(BIN)/mixreport report --study examples/synthetic_hd.toml -o out/synthetic_hd
	$(BIN)/mixreport report --study examples/synthetic_visits.toml -o out/synthetic_visits
	$(BIN)/mixreport report --study examples/synthetic_pilot.toml -o out/synthetic_pilot
	$(BIN)/mixreport apply out/synthetic_pilot examples/synthetic_survey.csv --by 'age=1-9,10-19,20-39,40+' \
		--weights weight --clusters village --design-strata region -o out/synthetic_survey

test: PACKAGES := tests
test: tools
	$(BIN)/pytest -n auto

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# rpy2 is built against R, so the system packages come first.
setup: system
	@PYTHON="$(PYTHON)" sh scripts/python-packages.sh

tools: system
	@PYTHON="$(PYTHON)" sh scripts/python-packages.sh all

system:
	@PYTHON="$(PYTHON)" sh scripts/system-packages.sh $(PACKAGES)
