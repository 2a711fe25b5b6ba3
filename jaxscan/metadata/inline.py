"""What a file declares about itself: a script's metadata block, or a notebook's installs."""

import re
import tomllib
from pathlib import Path

from jaxscan.metadata.files import UNREADABLE, cause, select, strings
from jaxscan.metadata.pip import from_commands
from jaxscan.metadata.records import Declarations, Requirements, Role
from jaxscan.packages import PACKAGES
from jaxscan.source.document import Document

_SCRIPT_BLOCK = re.compile(r"^# /// script *\n((?:#(?: .*)?\n)*?)# /// *$", re.MULTILINE)
_AFTER_INSTALL = re.compile(r"install\b(?=(.{0,300}))", re.DOTALL)
_PINNED = "|".join(["jaxlib", *(package.distribution for package in PACKAGES.values())])
_PIN = re.compile(rf"(?<![\w-])(?:{_PINNED})(?:\[[\w,-]*\])?==\d+(?:\.\d+)+")


def script_declarations(document: Document) -> Declarations | None:
    """The block of PEP 723. Runners install what it lists and nothing of the project's."""
    if not (block := _SCRIPT_BLOCK.search(document.text)):
        return None
    try:
        table = tomllib.loads("\n".join(line[2:] for line in block[1].splitlines()))
    except UNREADABLE as error:
        return Declarations(unreadable=((document.path, cause(error)),), is_script=True)
    pythons = (f"python{versions}" for versions in select(table, "requires-python"))
    lines = (*strings(table.get("dependencies")), *pythons)
    return Declarations((Requirements(document.path, Role.PUBLISHED, lines),), is_script=True)


def notebook_declarations(document: Document) -> Declarations:
    try:
        found = from_commands(document.masked_lines(), Path(document.path), Role.INSTALLED)
        return Declarations(tuple(found))
    except UNREADABLE as error:
        return Declarations(unreadable=((document.path, cause(error)),))


def pins_in_code(document: Document) -> Requirements:
    """Those after the word "install" anywhere: in `os.system`, an image's recipe or a comment."""
    text = "\n".join([document.text, *document.masked_lines()])
    pins = (pin for after in _AFTER_INSTALL.findall(text) for pin in _PIN.findall(after))
    return Requirements(document.path, Role.TESTED, tuple(pins))
