"""The Pythons that a file mentions: in an image's name, a test matrix, a classifier or a pin."""

import re
from collections.abc import Iterator
from pathlib import Path

from jaxscan.metadata.files import read_text
from jaxscan.metadata.records import Requirements, Role

_MENTION = re.compile(r"python(?:[-_]versions?)?[-\s\"':=\[]*+(3\.\d[-\d.\s\"',]*)", re.IGNORECASE)
_SERIES = re.compile(r"(?<![\d.])3\.\d+")


def mentioned_pythons(path: Path) -> Iterator[Requirements]:
    """They show that the code may run there, and not that it runs nowhere else."""
    text = read_text(path)
    listed = text if path.name == ".python-version" else " ".join(_MENTION.findall(text))
    for series in sorted(set(_SERIES.findall(listed))):
        yield Requirements(str(path), Role.TESTED, (f"python=={series}.*",))
