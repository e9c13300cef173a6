# Every target sets up what it needs in .venv, without root.

PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
SOURCES := pyproject.toml setup.py $(wildcard csrc/*.c csrc/*.h csrc/*.py)

.PHONY: demo test lint bench report matrix sanitize package-test first-run-test driver clean

demo: driver
	$(BIN)/webclpy demo

test: .venv/has-test driver
	$(BIN)/pytest $(ARGS)

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/has-bench driver
	$(BIN)/python utils/benchmark $(ARGS)

report: .venv/has-test driver
	$(BIN)/python utils/report.py

matrix: .venv/has-test
	utils/matrix $(DRIVERS)

sanitize: .venv/has-test driver
	utils/sanitize

package-test: driver
	utils/package-test

first-run-test:
	utils/first-run-test

driver: .venv/built
	@WEBCLPY_DEVICE= $(BIN)/webclpy devices >/dev/null 2>&1 || { \
		echo "No OpenCL driver was found: installing the cpu extra, Intel's CPU runtime (900 MB)."; \
		$(PIP) --editable '.[cpu]'; }

.venv/built: $(SOURCES)
	$(PYTHON) -m venv .venv
	$(PIP) --editable '.[cli]'
	@# Or a script beside the clone would import the clone's folder, if that is named webclpy.
	@for site in .venv/lib/*/site-packages; do pwd >"$$site/webclpy-clone.pth"; done
	@touch $@

.venv/has-%: pyproject.toml | .venv/built
	$(PIP) --editable '.[$*]'
	@touch $@

clean:
	rm -rf .venv build dist *.egg-info webclpy/_runtime/_native*.so
