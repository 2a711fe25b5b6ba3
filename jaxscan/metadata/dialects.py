"""Conda's and Poetry's ways of writing versions, turned into those of PEP 440."""

import re

_POETRY_RANGE = re.compile(r"(\^|~(?!=))?\s*(\d[\w.+*]*)")
_MATCH_SPEC = re.compile(r"(?:.*::)?([\w.-]+)\s*(.*)")
_BUILD = re.compile(r"(?<=[\w*])[ =]+(?![=<>!~,|])\S*$")


def conda_specifier(versions: str) -> str:
    """`=0.4` and `0.4.*` mean a series; `0.4.23=py_0` names a build of one release."""
    versions = _BUILD.sub("", versions.strip())
    if match := re.fullmatch(r"=?\s*(\d+(?:\.\d+)*)(\.?\*)?", versions):
        is_series = match[2] or match[1].count(".") < 2
        return f"=={match[1]}.*" if is_series else f"=={match[1]}"
    return "" if versions == "*" else versions


def from_match_spec(spec: str) -> str:
    match = _MATCH_SPEC.fullmatch(spec.strip())
    return match[1] + conda_specifier(match[2]) if match else spec


def poetry_specifier(versions: str) -> str:
    """For one alternative, without `||`."""
    parts = re.split(r"\s*,\s*|(?<=[\d*])\s+", versions.strip())
    return ",".join(_poetry_part(part) for part in parts if part != "*")


def _poetry_part(part: str) -> str:
    if not (match := _POETRY_RANGE.fullmatch(part.removeprefix("=") if part[:2] != "==" else part)):
        return part
    operator, version = match.groups()
    if not operator:
        return f"=={version}"
    kept = 1 if operator == "^" and not version.startswith("0.") else 2
    return f">={version},=={'.'.join(version.split('.')[:kept])}.*"
