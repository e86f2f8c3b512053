PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup tools demo demo-visits demo-hd demo-survey test lint system

# The first report compiles the fitting code. The others then run side by side, if make can keep their output apart.
demo: setup
	$(BIN)/mixreport report --study examples/wisconsin.toml -o out/wisconsin
	@$(MAKE) --no-print-directory $(if $(filter output-sync,$(.FEATURES)),-j3 -O) demo-visits demo-hd demo-survey

demo-visits:
	$(BIN)/mixreport report --study examples/synthetic_visits.toml -o out/synthetic_visits

demo-hd:
	$(BIN)/mixreport report --study examples/synthetic_hd.toml -o out/synthetic_hd

demo-survey:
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
