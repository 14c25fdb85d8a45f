PYTHON ?= python3
BIN := .venv/bin
# Lints and formats the browser's CSS and JavaScript. It needs Node.js.
BIOME := npx --yes @biomejs/biome@2.6.13

# On Linux, the usual torch brings several GB of CUDA along. Without an NVIDIA GPU, the CPU build is tried first: from
# the index TORCH_INDEX if that is given, and else by uv, which knows where PyTorch keeps each TORCH_BACKEND.
TORCH := $(shell grep '^torch==' requirements.txt)
TORCH_INDEX ?=
TORCH_BACKEND ?= $(shell [ "$$(uname -s)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1 && echo cpu)
UV := uv==0.14.0

.PHONY: run test check demo ranker benchmarks screenshots

run: .venv/.app
	$(BIN)/streamlit run app.py

test: .venv/.dev
	$(BIN)/python -m compileall -q kgcore pages benchmarks
	$(BIN)/pytest -n 2 --dist worksteal

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIOME) ci --error-on-warnings

# Builds beside the shipped demo, so that a stopped run resumes and the old demo stays until the new one is whole.
demo: .venv/.app
	$(BIN)/python -m kgcore.building.demo artifacts/.next-demo
	rm -rf artifacts/demo && mv artifacts/.next-demo artifacts/demo

# DATA holds the folders that kgcore/building/pretraining.py lists.
ranker: .venv/.app
	$(BIN)/python -m kgcore.building.pretraining $(DATA)

screenshots: .venv/.dev
	$(BIN)/python -m benchmarks.screenshots

benchmarks: .venv/.dev
	$(BIN)/pip install -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.app: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
ifneq ($(TORCH_INDEX),)
	$(BIN)/pip install --no-deps --index-url $(TORCH_INDEX) $(TORCH)
else ifneq ($(TORCH_BACKEND),)
	$(BIN)/pip install $(UV) \
		&& UV_HTTP_RETRIES=1 $(BIN)/uv pip install --python .venv --no-deps --torch-backend $(TORCH_BACKEND) $(TORCH) \
		|| echo "PyTorch's $(TORCH_BACKEND) build is out of reach, so pip chooses one."
endif
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install --no-deps -e .
	touch $@

.venv/.dev: .venv/.app requirements-dev.txt
	$(BIN)/pip install -r requirements-dev.txt
	touch $@
