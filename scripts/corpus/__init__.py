"""The released libraries that jaxscan is measured on. They are downloaded, never committed."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

LIBRARIES = Path(__file__).with_name("libraries.txt").read_text().split()
DOWNLOADS = Path(__file__).parents[2] / ".corpus"
JAXSCAN = [sys.executable, "-P", "-m", "jaxscan"]

# The JAX of an active environment would become the target, and the figures would depend on it.
for variable in "VIRTUAL_ENV", "CONDA_PREFIX":
    os.environ.pop(variable, None)


def _pip_install(target: Path, *arguments: str) -> Path:
    if not target.exists():
        partial = target.with_name(target.name + ".partial")
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target"]
        subprocess.run([*command, str(partial), *arguments], check=True)
        partial.rename(target)
    return target


def pinned(name: str) -> str:
    return next(library for library in LIBRARIES if library.partition("==")[0] == name)


def source_of(requirement: str) -> Path:
    """The folder that holds one library alone."""
    folder = DOWNLOADS / requirement.replace("==", "-")
    return _pip_install(folder, "--no-deps", "--no-compile", requirement)


def dependencies() -> Path:
    """A folder for `PYTHONPATH`, in which all of the libraries import."""
    return _pip_install(DOWNLOADS / "all", *LIBRARIES, "setuptools<81")  # for jax-cosmo


def packages_in(folder: Path) -> list[str]:
    return sorted(path.parent.name for path in folder.glob("*/__init__.py"))


def parsed_output(done: subprocess.CompletedProcess[str], folder: Path) -> Any:
    if done.returncode > 1:
        sys.exit(f"jaxscan failed in {folder}:\n{done.stderr}")
    return json.loads(done.stdout)


def jaxscan_json(folder: Path, *arguments: str) -> Any:
    """Runs a command on the packages in `folder`. A file that it cannot analyse is an error."""
    command = [*JAXSCAN, *arguments, "--output-format", "json", *packages_in(folder)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if (result := parsed_output(done, folder))["problems"]:
        sys.exit(f"jaxscan could not read all of {folder}: {result['problems']}")
    return result
