"""The Pythons that a file mentions: in an image's name, a test matrix, a classifier or a pin."""

import re
from collections.abc import Iterator
from pathlib import Path

from jaxscan.metadata.files import read_text
from jaxscan.metadata.records import Requirements, Role

_MENTION = re.compile(r"python(?:[-_]versions?)?[-/\s\"':=\[]*+(3\.\d[-\d.\s\"',]*)", re.IGNORECASE)
_SERIES = re.compile(r"(?<![\d.])3\.\d+")
_TAG = re.compile(r"\b(?:py|cp)3(\d\d?)\b")
_SYSTEM_PYTHONS = {"ubuntu18.04": "3.6", "ubuntu20.04": "3.8", "ubuntu22.04": "3.10"}


def mentioned_pythons(path: Path) -> Iterator[Requirements]:
    """They show that the code may run there, and not that it runs nowhere else."""
    text = read_text(path)
    listed = text if path.name == ".python-version" else " ".join(_MENTION.findall(text))
    found = {*_SERIES.findall(listed), *(f"3.{minor}" for minor in _TAG.findall(text))}
    if "python3-pip" in text:  # an image that runs on its system's Python
        images = text.replace("ubuntu:", "ubuntu")
        found.update(series for system, series in _SYSTEM_PYTHONS.items() if system in images)
    for series in sorted(found):
        yield Requirements(str(path), Role.TESTED, (f"python=={series}.*",))
