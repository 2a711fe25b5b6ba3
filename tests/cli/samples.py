"""Small sources that the command-line tests share."""

import json

BARE = "class Mesh:\n    def same(self):\n        return self\n"
IMPORT = "from typing_extensions import Self\n"
FIXED = IMPORT + "\n\n" + BARE.replace("(self):", "(self) -> Self:")
WRONG = IMPORT + "\n\ndef plain() -> Self: ...\n"
CLEAN = "size = 4\n"
BASE = 'class Base:\n    def reset(self) -> "Base":\n        return self\n'
CHILD = """\
from base import Base


class Child(Base):
    def reset(self) -> Base:
        return self
"""


def places(report):
    return [(at["path"], at["line"], at["rule"]) for at in report["findings"]]


def notebook(*cells, **dump_options):
    """A string is a code cell; a dict is taken as it is."""
    listed = [
        {
            "cell_type": "code",
            "execution_count": 1,
            "metadata": {},
            "outputs": [{"name": "stdout", "output_type": "stream", "text": ["λ = 1.50\n"]}],
            "source": cell.splitlines(keepends=True),
        }
        if isinstance(cell, str)
        else cell
        for cell in cells
    ]
    document = {"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    options = {"indent": 1, "ensure_ascii": False, **dump_options}
    return (json.dumps(document, **options) + "\n").encode()
