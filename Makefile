# Each target installs what it needs. PYTHON=/path/to/python chooses the interpreter for a new .venv.
.PHONY: help demo serve test test-fast test-agents fuzz chaos bench lint pins translations

# The tests start Flowkeeper hundreds of times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
PYTEST := PATH="$(CURDIR)/.cache/tools/bin:$$PATH" $(BIN)/pytest -n auto
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header \
	--no-annotate pyproject.toml requirements/build.in
# Sorted, and with no line numbers or dates, so that a catalogue changes only where its sentences do.
EXTRACT := $(BIN)/pybabel --quiet extract --mapping-file pyproject.toml --project Flowkeeper --no-location --sort-output
UPDATE := $(BIN)/pybabel --quiet update --locale ar --no-wrap --no-fuzzy-matching --ignore-obsolete \
	--ignore-pot-creation-date

help:
	@echo 'make demo    try a whole run on a stand-in for GitHub, at no cost'
	@echo 'make serve   run the GitHub App'
	@echo 'make test    run the tests; ARGS="tests/git -x" goes to pytest'
	@echo 'make test-fast     run the quick tests, which are enough for most changes'
	@echo 'make test-agents   run the four real agent programs (a 1.2 GB install) against the scripted model'
	@echo 'make fuzz    fuzz the parsers for eight minutes; ARGS=--help lists the options'
	@echo 'make chaos   run many flows through 200 kills and other faults; ARGS=--help lists the options'
	@echo 'make bench   measure speed and size beside Probot and other baselines; ARGS=--help lists the parts'
	@echo 'make lint    check style, types, layers and declared packages'
	@echo 'make pins    pin what pyproject.toml asks for; ARGS=--upgrade takes newer releases'
	@echo 'make translations  bring the catalogues in bot/flowkeeper/locale up to date with the source'

demo:
	@scripts/prepare run
	@[ -t 0 ] && [ -t 1 ] || auto=--auto; exec $(BIN)/flowkeeper demo $$auto $(ARGS)

serve:
	@scripts/prepare run
	@exec $(BIN)/flowkeeper serve

test:
	@scripts/prepare test
	$(PYTEST) --maxprocesses 8 --databases=sqlite,postgresql $(ARGS)

test-fast:
	@scripts/prepare test
	$(PYTEST) --maxprocesses 8 -m fast $(ARGS)

test-agents:
	@scripts/prepare agents
	$(PYTEST) --maxprocesses 4 tests/agents $(ARGS)

fuzz:
	@scripts/prepare lint
	$(BIN)/python -m tests.fuzz $(ARGS)

chaos:
	@scripts/prepare test
	PATH="$(CURDIR)/.cache/tools/bin:$$PATH" $(BIN)/python -m tests.chaos $(ARGS)

bench:
	@scripts/prepare test
	@scripts/prepare agents
	PATH="$(CURDIR)/.cache/tools/bin:$$PATH" $(BIN)/python -m tests.bench $(ARGS)

lint:
	@scripts/prepare lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	$(BIN)/deptry bot
	$(BIN)/deptry tests --ignore DEP002,DEP004

pins:
	@scripts/prepare lint
	$(PIN) $(ARGS) --extra dev --extra export --output-file requirements/dev.txt
	$(PIN) --constraints requirements/dev.txt --output-file requirements/run.txt
	$(PIN) --constraints requirements/dev.txt --extra export --output-file requirements/export.txt

# Babel flags every sentence that has a placeholder. The tests compare placeholders, so the flags are left out.
translations:
	@scripts/prepare lint
	@mkdir -p .cache
	$(EXTRACT) --output-file .cache/bot.pot --ignore-dirs 'console playground' bot/flowkeeper
	$(EXTRACT) --output-file .cache/console.pot bot/flowkeeper/console
	for domain in bot console; do \
		po=bot/flowkeeper/locale/ar/$$domain.po; \
		$(UPDATE) --input-file .cache/$$domain.pot --output-file $$po || exit; \
		grep -vx '#, python-brace-format' $$po > .cache/$$domain.po && mv .cache/$$domain.po $$po || exit; \
	done
