PYTHON ?= python3
BIN := .venv/bin
# For example: make run OPTIONS="--port 9000"
OPTIONS ?=
INSTALL ?= $(BIN)/pip install -q --disable-pip-version-check
PYTEST := $(BIN)/pytest -q --dist loadfile
TEXTS := config/locale/zh_Hans/LC_MESSAGES
# The engine, and what else locks rows or differs by database. The rest would not fit CI's time.
ON_POSTGRESQL ?= tests/deployed $(filter-out %/test_year.py,$(wildcard tests/runs/test_*.py)) \
  tests/backfills/test_feeding.py tests/backfills/test_across_projects.py tests/alerts/test_events.py \
  tests/api/test_calls.py tests/studio/test_submit.py tests/studio/test_approvals.py \
  tests/upkeep/test_backup.py tests/upkeep/test_retention.py tests/pages/test_every_address.py

.PHONY: run test test-embedded test-browser test-deployed lint bench chromium pins texts assets

run: .venv/installed
	@exec $(BIN)/python manage.py start --demo $(OPTIONS)

# Side by side, so that one pass works while the other waits for a lease or a minute.
test: .venv/installed-dev chromium assets/node_modules
	@$(MAKE) --no-print-directory -j 3 -k test-embedded test-browser test-deployed

test-embedded:
	TEST_DATABASE_URL= TEST_REDIS_URL= $(PYTEST) -n 2 --ignore tests/deployed --ignore tests/browser

# A page can time out on a machine that the other passes fill. A second try is listed as RERUN.
test-browser:
	TEST_DATABASE_URL= TEST_REDIS_URL= $(BIN)/pytest -q -rfER --reruns 1 --rerun-show-tracebacks tests/browser

test-deployed:
ifneq ($(and $(TEST_DATABASE_URL),$(TEST_REDIS_URL)),)
	$(PYTEST) -n 2 $(ON_POSTGRESQL)
else
	@echo "To test on PostgreSQL and Redis too, see docs/developing.md."
endif

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	DATELOOM_HOME=.mypy_cache/home $(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/installed-dev
	DATABASE_URL= REDIS_URL= $(BIN)/python -m benchmarks.peers $(PEERS)
ifneq ($(and $(DATABASE_URL),$(REDIS_URL)),)
	@echo "On PostgreSQL and Redis:"
	$(BIN)/python -m benchmarks.peers $(PEERS)
endif

chromium: .venv/installed-dev
	@[ -n "$$CHROMIUM" ] || { command -v chromium-headless-shell || command -v chromium || command -v google-chrome; } >/dev/null \
	  || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium-headless-shell >/dev/null; } \
	  || $(BIN)/playwright install chromium

pins: .venv/installed-dev
	for name in requirements requirements-dev; do \
	  $(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
	    $$name.in -o $$name.txt; \
	done

# Collects what is marked for translation, and compiles the translations. Needs gettext.
texts: .venv/installed
	for domain in django djangojs; do \
	  DATELOOM_HOME=.mypy_cache/home $(BIN)/python manage.py makemessages -v 0 -l zh_Hans -d $$domain \
	    --no-location --no-obsolete --no-wrap -i assets -i vendor -i tests -i benchmarks -i build \
	  && msgfmt --check-format -o $(TEXTS)/$$domain.mo $(TEXTS)/$$domain.po || exit; \
	done

assets: assets/node_modules
	cd assets && node build.mjs

# The tests take axe-core from here.
assets/node_modules: assets/package-lock.json
	@command -v npm >/dev/null || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq npm >/dev/null; } \
	  || { echo "Install Node.js with npm, then try again."; exit 1; }
	@cd assets && npm ci --ignore-scripts --silent && touch node_modules

.venv/installed: requirements.txt
	@$(PYTHON) -c "from config.cli import require_python; require_python()"
	@echo "Setting up .venv. This happens once."
	@$(PYTHON) -m venv .venv
	@$(INSTALL) -r requirements.txt
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	@$(INSTALL) -r requirements-dev.txt
	@touch $@
