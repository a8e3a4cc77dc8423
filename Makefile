# uv is used where it is installed. Otherwise it goes into .tools/, inside this directory.
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: run test test-slow lint install

run: $(UV) .git
	$(UV) run --frozen dvc repro

test: $(UV)
	$(UV) run --frozen pytest -m "not slow"

test-slow: $(UV)
	$(UV) run --frozen pytest -m slow

lint: $(UV)
	$(UV) lock --check
	$(UV) run --frozen ruff check
	$(UV) run --frozen ruff format --check
	$(UV) run --frozen mypy
	$(UV) run --frozen lint-imports

install: $(UV)
	$(UV) sync --frozen

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/python -m pip install --quiet uv

# DVC needs Git, which a downloaded copy lacks.
.git:
	git init --quiet
	git add --all
	git -c user.name=tabfit -c user.email=tabfit@localhost commit --quiet -m "Start from tabfit"
