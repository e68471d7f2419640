PYTHON ?= python3
VENV ?= .venv
PREFIX ?= $(HOME)/.local
APP := $(PREFIX)/share/subagent-reuse
COMMAND := $(PREFIX)/bin/subagent-reuse

.PHONY: demo test lint wheels install compat docs clients

demo: $(VENV)/.base
	@$(VENV)/bin/subagent-reuse demo

test: $(VENV)/.test
	$(VENV)/bin/python -m pytest -q -n auto

lint: $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

wheels: $(VENV)/.lint
	$(VENV)/bin/python -m scripts.wheels

# Installs outside the clone, so that the clone can be deleted afterwards. The command is not
# pip's script, which would let PYTHONPATH bring in a project's modules.
install:
	$(PYTHON) -m venv "$(APP)"
	"$(APP)/bin/python" -m pip install -q .
	mkdir -p "$(PREFIX)/bin"
	rm -f "$(COMMAND)"
	printf '#!/bin/sh\nexec "%s" -I -m subagent_reuse "$$@"\n' "$(APP)/bin/python" >"$(COMMAND)"
	chmod +x "$(COMMAND)"
	"$(COMMAND)" --setup
	@command -v subagent-reuse >/dev/null || echo "To use the command, add $(PREFIX)/bin to your PATH."

# The real OpenCode and Codex, for the tests. docs/compatibility.md names these versions.
clients: .clients/others/.installed .clients/opencode2/.installed

.clients/others/.installed: Makefile
	npm install --prefix $(@D) --no-save --no-package-lock --no-audit --no-fund \
		opencode-ai@1.19.5 @openai/codex@0.177.3
	@touch $@

# Both versions of OpenCode call their command `opencode`, so each needs a folder of its own.
.clients/opencode2/.installed: Makefile
	npm install --prefix $(@D) --no-save --no-package-lock --no-audit --no-fund @opencode/cli@2.2.5
	@touch $@

compat: $(VENV)/.test
	$(VENV)/bin/python -m scripts.compat

docs: $(VENV)/.base
	$(VENV)/bin/python -m scripts.reference

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install -q -e .
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: $(VENV)/.base
	$(VENV)/bin/python -m pip install -q -e ".[$*]"
	@touch $@
