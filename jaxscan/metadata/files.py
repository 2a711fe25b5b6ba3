"""Reading packaging files, and picking values out of tables that may have any shape."""

import json
import os
import tomllib
from configparser import ConfigParser
from configparser import Error as IniError
from pathlib import Path
from typing import Any

from jaxscan.source.document import with_plain_newlines
from jaxscan.source.errors import SourceError
from jaxscan.source.limits import MEGABYTE
from jaxscan.source.reading import read_bytes

_MAX_BYTES = 50 * MEGABYTE
# What the readers of this package raise on a damaged file.
UNREADABLE = (SourceError, ValueError, SyntaxError, IniError, RecursionError)


def read_text(path: Path) -> str:
    """Empty if there is no such file. PowerShell saves `pip freeze > FILE` as UTF-16."""
    data = read_bytes(str(path), _MAX_BYTES) if os.path.isfile(path) else b""
    return with_plain_newlines(data.decode(json.detect_encoding(data), errors="replace"))


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(read_text(path))


def read_ini(path: Path) -> ConfigParser:
    parser = ConfigParser(interpolation=None, strict=False)
    parser.read_string(read_text(path), path.name)
    return parser


def read_yaml(path: Path) -> Any:
    """Every scalar stays text, so that `3.10` is not read as 3.1."""
    import yaml  # most projects have no such file, and need not wait for the import

    try:
        return yaml.load(read_text(path), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def select(document: Any, path: str) -> list[Any]:
    """The values at a dotted path, in which `*` stands for each entry of a table or list."""
    found = [document]
    for key in path.split("."):
        if key == "*":
            groups = (
                value.values() if isinstance(value, dict) else value
                for value in found
                if isinstance(value, dict | list)
            )
            found = [entry for group in groups for entry in group]
        else:
            found = [value[key] for value in found if isinstance(value, dict) and key in value]
    return found


def strings(value: Any) -> tuple[str, ...]:
    """A list's strings, or the one string."""
    entries = value if isinstance(value, list) else [value]
    return tuple(entry for entry in entries if isinstance(entry, str))


def cause(error: Exception) -> str:
    return error.reason if isinstance(error, SourceError) else " ".join(str(error).split())
