"""Which torch `make` installs, seen through programs that only note how they were called."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
UV = "uv pip install --python .venv --no-deps --torch-backend cpu"
pytestmark = pytest.mark.skipif(shutil.which("make") is None, reason="make is not on the PATH")


@pytest.mark.parametrize(
    ("system", "failing", "variables", "first"),
    [
        ("Linux", ["nvidia-smi"], [], UV),
        ("Linux", ["nvidia-smi", "uv"], [], UV),
        ("Linux", ["nvidia-smi"], ["TORCH_INDEX=mirror"], "pip install --no-deps --index-url mirror"),
        ("Linux", ["nvidia-smi"], ["TORCH_BACKEND="], None),
        ("Linux", [], [], None),
        ("Darwin", ["nvidia-smi"], [], None),
    ],
)
def test_the_cpu_build_comes_first_only_on_linux_without_a_gpu(system, failing, variables, first, tmp_path):
    programs = tmp_path / ".venv" / "bin"
    programs.mkdir(parents=True)
    for name in ("python3", "pip", "uv", "nvidia-smi", "uname"):
        (programs / name).write_text(f'#!/bin/sh\necho {name} "$@" >>log\necho {system}\nexit {int(name in failing)}\n')
        (programs / name).chmod(0o755)
    for file in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / file, tmp_path)
    environment = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["make", ".venv/.app", *variables], cwd=tmp_path, env=environment, check=True, capture_output=True)
    calls = (tmp_path / "log").read_text().splitlines()
    pin = next(line for line in (ROOT / "requirements.txt").read_text().splitlines() if line.startswith("torch=="))
    expected = [f"{first} {pin}"] * bool(first) + ["pip install -r requirements.txt"]
    assert [call for call in calls if "torch" in call or "requirements" in call] == expected
