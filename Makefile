# Every target installs what it needs into .venv, and again when pyproject.toml changes.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
ARM_VENV ?= $(VENV)/arm
MLIR_ENV ?= $(VENV)/mlir
QEMU_ENV ?= $(VENV)/qemu
export PATH := $(BIN):$(PATH)

# Tests run side by side, one per CPU.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test lint filecheck pytest test-models bench format clean

demo: $(VENV)/has-npuc
	"$(BIN)/npuc" demo

test: lint filecheck pytest

lint: $(VENV)/has-test
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/basedpyright" --pythonpath "$(BIN)/python"

# Tests start Python often, so the bytecode is written first, whatever the environment says.
filecheck: $(VENV)/has-test
	"$(BIN)/python" -m compileall -q -x '/\.|^\./(tests|build)/' .
	$(ONE_THREAD) "$(BIN)/lit" --succinct --verbose tests/filecheck examples/toy_npu/tests

pytest: $(VENV)/has-test
	$(ONE_THREAD) "$(BIN)/pytest" --quiet --numprocesses auto

test-models: $(VENV)/has-test $(VENV)/has-models $(VENV)/has-rapidocr $(VENV)/has-torch $(ARM_VENV)/has-tools $(MLIR_ENV)/has-tools $(QEMU_ENV)/has-tools
	NPUC_ARM_TOOLS="$(abspath $(ARM_VENV))/bin" NPUC_MLIR_TOOLS="$(abspath $(MLIR_ENV))/bin" \
		NPUC_QEMU="$(abspath $(QEMU_ENV))/bin/qemu-execve-aarch64" \
		"$(BIN)/pytest" --verbose -m models

bench: $(VENV)/has-bench
	"$(BIN)/python" -m benchmarks $(ARGS)

format: $(VENV)/has-test
	"$(BIN)/ruff" check --fix-only
	"$(BIN)/ruff" format

clean:
	rm -rf .venv build dist *.egg-info

$(VENV)/has-pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("npuc needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/has-npuc: pyproject.toml $(VENV)/has-pip
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

# One stamp for each extra in pyproject.toml.
$(VENV)/has-%: pyproject.toml $(VENV)/has-pip
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

# The tests pin PyTorch, since its newest release may bring gigabytes of CUDA.
$(VENV)/has-torch: pyproject.toml $(VENV)/has-pip
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable '.[torch]' torch==2.13.0
	@touch $@

# RapidOCR asks for an OpenCV that needs a display's libraries. The extra has what it needs here.
$(VENV)/has-rapidocr: $(VENV)/has-ocr
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --no-deps --ignore-requires-python rapidocr-onnxruntime==1.4.4
	@touch $@

# Arm's tools judge the TOSA files. They pin an old NumPy, so they get an environment of their own.
$(ARM_VENV)/has-tools: | $(VENV)/has-pip
	$(PYTHON) -m venv $(ARM_VENV)
	"$(ARM_VENV)/bin/python" -m pip install --quiet --disable-pip-version-check ethos-u-vela==5.2.0 tosa-tools==2026.11.0
	@touch $@

# Upstream's mlir-opt and mlir-runner judge what convert-loop-to-linalg writes.
$(MLIR_ENV)/has-tools: | $(VENV)/has-pip
	@command -v micromamba >/dev/null || { echo "make test-models needs micromamba on PATH, to install MLIR from conda-forge" >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(abspath $(MLIR_ENV))" --override-channels --channel conda-forge mlir=21.1.8
	@touch $@

# Debian 12's QEMU is too old for SME2.
$(QEMU_ENV)/has-tools: | $(VENV)/has-pip
	@command -v micromamba >/dev/null || { echo "make test-models needs micromamba on PATH, to install QEMU from conda-forge" >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(abspath $(QEMU_ENV))" --override-channels --channel conda-forge qemu-execve-aarch64=10.2.2
	@touch $@
