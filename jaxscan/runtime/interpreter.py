"""Chooses the Python that runs the probe."""

import shutil
import sys
from pathlib import Path

from jaxscan.metadata.environments import active_prefixes
from jaxscan.source.errors import UsageError


def choose_interpreter(requested: str | None, project_root: Path) -> Path:
    """`--python`, else the active environment, the project's `.venv`, or jaxscan's own."""
    if requested is not None:
        found = _in_environment(Path(requested)) or shutil.which(requested)
        if found is None:
            raise UsageError(f"--python {requested}: not an interpreter or a virtual environment")
        # Not resolved: an environment's Python is a link, and works only under its own name.
        return Path(found).absolute()
    folders = [*active_prefixes(), project_root / ".venv"]
    return next(filter(None, map(_in_environment, folders)), Path(sys.executable)).absolute()


def _in_environment(folder: Path) -> Path | None:
    places = (folder / name for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next((place for place in places if place.is_file()), None)
