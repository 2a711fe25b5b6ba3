"""Finds, reads and checks `[tool.jaxscan]`, and lays the command line's options over it."""

import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jaxscan.packages import LIBRARIES
from jaxscan.settings import FAIL_LEVELS, OUTPUT_FORMATS, Settings
from jaxscan.source.discovery import SUFFIXES
from jaxscan.source.errors import UsageError, suggestion
from jaxscan.source.folders import ancestors, located

_ADDITIVE = ("extend_select", "ignore")
_EDITOR_KEYS = ("select", "extend-select", "ignore", "jax-version", "library-versions")
Check = tuple[str, Callable[[Any], object]]  # what is expected, and the test for it


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _one_of(*choices: str) -> Check:
    return "one of " + ", ".join(f'"{choice}"' for choice in choices), choices.__contains__


def _table_of(what: str, is_entry: Callable[[Any], object]) -> Check:
    return (
        f"a table of {what}",
        lambda table: isinstance(table, dict) and all(map(is_entry, table.values())),
    )


def _matching(what: str, pattern: str) -> Check:
    return what, lambda value: isinstance(value, str) and re.fullmatch(pattern, value)


_NAMES: Check = "a list of strings", _is_names
_FLAG: Check = "true or false", lambda value: isinstance(value, bool)
_PATH = _matching("a path", r"[^\0]+")
_VERSION = _matching(
    'a version such as "0.4.38", "installed" or "latest"', r"\d+(\.\d+){1,3}|installed|latest"
)
_LIBRARIES = [library.name for library in LIBRARIES]
_CHECKS: dict[str, Check] = {
    "select": _NAMES,
    "extend-select": _NAMES,
    "ignore": _NAMES,
    "per-file-ignores": _table_of("patterns and lists of rules", _is_names),
    "exclude": _NAMES,
    "force-exclude": _FLAG,
    "output-format": _one_of(*OUTPUT_FORMATS),
    "output-file": _PATH,
    "show-all": _FLAG,
    "jobs": ("a whole number above 0", lambda value: type(value) is int and value > 0),
    "no-cache": _FLAG,
    "exit-zero": _FLAG,
    "fail-on": _one_of(*FAIL_LEVELS),
    "baseline": _PATH,
    "unsafe-fixes": _FLAG,
    "self-import": _one_of("typing", "typing_extensions"),
    "constructors": _NAMES,
    "traced": _NAMES,
    "jax-version": _VERSION,
    "library-versions": (
        f"a table that gives some of {', '.join(_LIBRARIES)} {_VERSION[0]}",
        lambda table: _table_of("", _VERSION[1])[1](table) and set(table) <= set(_LIBRARIES),
    ),
    "factories": _table_of('classes and "module:function"', _matching("", r"[\w.]+:[\w.]+")[1]),
    "runtime-timeout": (
        "seconds above 0",
        lambda number: type(number) in (int, float) and 0 < number < 1e6,
    ),
}


def check_option(key: str, value: str) -> None:
    expected, is_valid = _CHECKS[key]
    if not is_valid(value):
        raise UsageError(f"--{key} must be {expected}, not {value!r}")


def library_versions(words: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """From the command line's `flax=latest`."""
    versions = {}
    for word in words:
        name, _, version = word.partition("=")
        if name not in _LIBRARIES or not _VERSION[1](version):
            raise UsageError(
                f"--library-versions takes NAME=VERSION, not {word!r}: the name is one of "
                f"{', '.join(_LIBRARIES)}, and the other part {_VERSION[0]}"
            )
        versions[name] = version
    return tuple(versions.items())


def editor_options(table: Any) -> dict[str, Any]:
    """What an editor's own settings lay over the files', as options of the command do."""
    if not isinstance(table, dict):
        raise UsageError(f"the editor's settings for jaxscan must be a table, not {table!r}")
    for key, value in table.items():
        if key not in _EDITOR_KEYS:
            listed = ", ".join(f"`{known}`" for known in _EDITOR_KEYS)
            raise UsageError(f"an editor can set {listed}, but not `{key}`")
        expected, is_valid = _CHECKS[key]
        if not is_valid(value):
            raise UsageError(f"the editor's `{key}` must be {expected}, not {value!r}")
    return {key.replace("-", "_"): _frozen(value) for key, value in table.items()}


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return tuple((key, _frozen(item)) for key, item in value.items())
    return tuple(value) if isinstance(value, list) else value


def _settings_from(table: Any, path: str) -> Settings:
    if not isinstance(table, dict):
        raise UsageError(f"{path}: `tool.jaxscan` must be a table")
    folder = os.path.dirname(path)
    values = {}
    for key, value in table.items():
        if key in ("runtime", "python"):
            raise UsageError(f"{path}: `{key}` is no setting, since it runs code. Pass `--{key}`.")
        if key not in _CHECKS:
            raise UsageError(f"{path}: unknown setting `{key}`.{suggestion(key, _CHECKS)}")
        expected, is_valid = check = _CHECKS[key]
        if not is_valid(value):
            raise UsageError(f"{path}: `{key}` must be {expected}, not {value!r}")
        if check is _PATH:
            value = os.path.normpath(os.path.join(folder, value))
            # Scanning a stranger's project must not write outside it.
            if not Path(value).resolve().is_relative_to(Path(folder).resolve()):
                raise UsageError(f"{path}: `{key}` must lie inside {folder}")
            is_precious = (
                value.endswith((*SUFFIXES, ".toml")) or ".git" in Path(value).resolve().parts
            )
            if is_precious:
                raise UsageError(f"{path}: `{key}` must not name source, settings or git's files")
        values[key.replace("-", "_")] = _frozen(value)
    return Settings(file=path, folder=folder, **values)


def _load(path: str, *, must_parse: bool) -> dict[str, Any]:
    try:
        data = Path(path).read_bytes()
        return tomllib.loads(data.decode("utf-8-sig")) if must_parse or b"jaxscan" in data else {}
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML in UTF-8: {error}") from error


def _jaxscan_table(document: dict[str, Any]) -> Any:
    tools = document.get("tool")
    return tools.get("jaxscan") if isinstance(tools, dict) else None


class Configuration:
    """The settings for each folder of one run."""

    def __init__(self, base: str, config_file: str | None, options: Mapping[str, Any]) -> None:
        """`base` is the folder whose settings govern the run as a whole, such as its output."""
        self._base = base
        self._options = options
        self._fixed = None
        if config_file is not None:
            path = located(config_file)
            document = _load(path, must_parse=True)
            is_shared = "tool" in document or os.path.basename(path) == "pyproject.toml"
            table = (_jaxscan_table(document) or {}) if is_shared else document
            self._fixed = self._overridden(_settings_from(table, path))
        self.for_folder = cache(self._for_folder)
        self.main = self.for_folder(base)

    def _for_folder(self, folder: str) -> Settings:
        if self._fixed is not None:
            return self._fixed
        path = os.path.join(folder, "pyproject.toml")
        if os.path.isfile(path):
            # A broken file deep in the tree that is not about jaxscan is probably test data.
            table = _jaxscan_table(_load(path, must_parse=folder in ancestors(self._base)))
            if table is not None:
                return self._overridden(_settings_from(table, path))
        parent = os.path.dirname(folder)
        if parent == folder:
            return self._overridden(Settings(folder=self._base))
        return self.for_folder(parent)

    def _overridden(self, settings: Settings) -> Settings:
        options = dict(self._options)
        if "select" in options:  # it says what is to run, whatever the file says
            settings = settings._replace(extend_select=(), ignore=())
        asked = options.get("extend_select", ())
        settings = settings._replace(
            ignore=tuple(selector for selector in settings.ignore if selector not in asked)
        )
        for name in _ADDITIVE:
            options[name] = getattr(settings, name) + options.get(name, ())
        versions = settings.library_versions + options.get("library_versions", ())
        options["library_versions"] = tuple(dict(versions).items())
        return settings._replace(**options)
