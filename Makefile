# Needs only Python 3.11 or later. Everything is installed into .venv, through uv.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
# Containers often set this. uv compiles nothing ahead, so every process would compile torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs wheel benchmark gpu

demo: .venv/installed
	$(BIN)/qspeech demo

test: .venv/installed
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/mkdocs build --strict --quiet

# The wheel, with no extras, in an environment of its own and away from this folder.
wheel: $(UV)
	set -e; scratch=$$(mktemp -d); trap 'rm -rf $$scratch' EXIT; \
	$(UV) build --quiet --wheel --out-dir $$scratch; \
	$(UV) venv --quiet --python $(PYTHON) $$scratch/venv; \
	$(UV) pip install --quiet --python $$scratch/venv $$scratch/*.whl; \
	cd $$scratch && venv/bin/qspeech demo --out kept && venv/bin/qspeech report kept/run

benchmark: .venv/installed
	$(UV) pip install --quiet --python .venv --group peers
	$(BIN)/python -m benchmarks.circuits --plot docs/images/speed.png

# With the machine's own Python, whose torch matches its driver. Nothing is installed.
gpu:
	PYTHONPATH=.:backends:layers $(PYTHON) -m benchmarks.gpu

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .venv
	$(UV) pip install --quiet --python .venv --editable ".[all]" --group dev
	touch $@
