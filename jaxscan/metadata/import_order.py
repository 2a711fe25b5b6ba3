"""How isort or ruff is set to order a project's imports."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from jaxscan.metadata.files import UNREADABLE, read_ini, read_toml, select, strings

FUTURE, STANDARD, THIRD_PARTY, FIRST_PARTY, LOCAL = _USUAL = (
    "FUTURE", "STDLIB", "THIRDPARTY", "FIRSTPARTY", "LOCALFOLDER",
)  # fmt: skip
SETTINGS_FILES = (".ruff.toml", "ruff.toml", ".isort.cfg", "pyproject.toml", "setup.cfg", "tox.ini")
_LONG_NAMES = {"STANDARDLIBRARY": STANDARD, "FUTURELIBRARY": FUTURE}
_PROFILES_BY_NAME_ALONE = ("google", "open_stack", "pycharm")


class ImportOrder(NamedTuple):
    sections: tuple[str, ...] = _USUAL
    members: tuple[tuple[str, str], ...] = ()  # patterns of modules, each with its section
    default: str = THIRD_PARTY
    attached: tuple[str, ...] = ()  # sections with no blank line above them
    has_sections: bool = True
    mixes_forms: bool = False  # `import a` does not come before `from a import b`
    is_one_name_a_line: bool = False


def _section(name: str) -> str:
    """One spelling for isort's `THIRDPARTY` and `third_party`, and ruff's `third-party`."""
    plain = re.sub("[-_]", "", name).upper()
    return _LONG_NAMES.get(plain, plain)


def _from_options(table: Mapping[str, Any]) -> ImportOrder:
    options = {key.replace("-", "_"): value for key, value in table.items()}

    def listed(value: Any) -> list[str]:
        return [word for text in strings(value) for word in re.findall(r"[^,\s]+", text)]

    def is_on(key: str, *profiles: str) -> bool:
        return str(options.get(key, options.get("profile") in profiles)).lower() == "true"

    # ruff's `sections` is a table of members, and isort's is the order.
    custom = options.get("sections")
    members = dict(custom) if isinstance(custom, dict) else {}
    for key, value in options.items():
        if key.startswith(("known_", "extra_standard")):
            members[key.partition("_")[2]] = value
    order = listed(options.get("section_order", custom))
    return ImportOrder(
        tuple(map(_section, order)) or _USUAL,
        tuple((name, _section(key)) for key, value in members.items() for name in listed(value)),
        _section(str(options.get("default_section", THIRD_PARTY))),
        tuple(map(_section, listed(options.get("no_lines_before")))),
        not is_on("no_sections"),
        is_on("force_sort_within_sections", *_PROFILES_BY_NAME_ALONE),
        is_on("force_single_line", "google", "open_stack"),
    )


def _tables(path: Path) -> Iterator[Any]:
    if path.suffix != ".toml":
        settings = read_ini(path)
        names = ["isort", "tool:isort", *(["settings"] if path.name == ".isort.cfg" else [])]
        yield from (dict(settings[name]) for name in names if settings.has_section(name))
        return
    document = read_toml(path)
    ruff = "tool.ruff." if path.name == "pyproject.toml" else ""
    for place in (f"{ruff}lint.isort", f"{ruff}isort", "tool.isort"):
        yield from select(document, place)


def read_import_order(folder: Path, names: list[str]) -> ImportOrder | None:
    """From the first of the folder's files, `names`, that has such settings."""
    for name in filter(names.__contains__, SETTINGS_FILES):
        with suppress(*UNREADABLE):  # its own tool will say so
            for table in _tables(folder / name):
                if isinstance(table, dict):
                    return _from_options(table)
    return None
