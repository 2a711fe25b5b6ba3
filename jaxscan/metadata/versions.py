"""Combines all that is declared about one package into the versions that it may have."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from jaxscan.metadata.environments import installed_version
from jaxscan.metadata.files import UNREADABLE, cause
from jaxscan.metadata.locks import locked_lines
from jaxscan.metadata.records import Declarations, Environment, Lock, Requirements, Role

_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[(<>=!~;@])")
_VERSION_IN_LINK = re.compile(r"[-@/]v?(\d+\.\d+\.\d+)(?![\d])")


class Range(NamedTuple):
    """The versions that one installation of the project may get."""

    specifier: SpecifierSet | None  # None if it is stated in a way that cannot be read
    file: str
    role: Role
    is_conditional: bool = False  # under a marker

    @property
    def floor(self) -> Version | None:
        bounds = (
            parse_version(clause.version.removesuffix(".*"))
            for clause in self.specifier or ()
            if clause.operator in (">=", ">", "==", "~=", "===")
        )
        return max(filter(None, bounds), default=None)

    @property
    def exact(self) -> Version | None:
        clauses = (clause for clause in self.specifier or () if clause.operator in ("==", "==="))
        return next(filter(None, (parse_version(clause.version) for clause in clauses)), None)

    @property
    def has_ceiling(self) -> bool:
        return any(clause.operator not in (">=", ">", "!=") for clause in self.specifier or ())

    def allows(self, version: Version) -> bool:
        if self.exact:  # whatever its build, as in `0.4.23+cuda12`
            return version == self.exact
        return self.specifier is None or self.specifier.contains(version, prereleases=True)


class Pin(NamedTuple):
    version: Version
    source: str  # a file, or the name of an environment


class Declared(NamedTuple):
    """What one folder or script says about the package."""

    ranges: list[Range]
    locked: list[Pin]
    pinned: list[Pin]
    installed: list[Pin]
    unreadable: list[tuple[str, str]]  # files that may say more, each with the cause

    def is_held_below(self, version: Version) -> bool:
        """Whether some installation has an older release, and cannot simply get a newer one."""
        capped = (found for found in self.ranges if found.has_ceiling and not found.allows(version))
        versions = [pin.version for pin in (*self.locked, *self.installed)]
        versions += (found.floor or Version("0") for found in capped)
        return any(each < version for each in versions)


def parse_version(text: str) -> Version | None:
    """The release that a build or a nightly belongs to."""
    try:
        return Version(Version(text).base_version)
    except InvalidVersion:
        return None


def _ranges(listed: Requirements, package: str) -> Iterator[Range]:
    for line in listed.lines:
        if (name := _NAME.match(line)) and canonicalize_name(name[1]) == package:
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                yield Range(None, listed.file, listed.role)
                continue
            specifier: SpecifierSet | None = requirement.specifier
            if requirement.url:
                tagged = _VERSION_IN_LINK.findall(requirement.url)
                specifier = SpecifierSet(f"=={tagged[-1]}") if tagged else None
            yield Range(specifier, listed.file, listed.role, requirement.marker is not None)


def _both(own: Range, other: Range) -> Range:
    """`own` narrowed by `other`, unless the two contradict each other."""
    if own.specifier is None or other.specifier is None:
        return own
    both = own._replace(specifier=own.specifier & other.specifier)
    witness = both.exact or both.floor
    is_open_below = any(clause.operator == ">" for clause in own.specifier & other.specifier)
    is_possible = not witness or is_open_below or (own.allows(witness) and other.allows(witness))
    return both if is_possible else own


def _alternatives(listed: Requirements, package: str) -> list[Range]:
    """The lines of one list all hold at once, except that markers choose between theirs."""
    ranges = list(_ranges(listed, package))
    always = [found for found in ranges if not found.is_conditional]
    narrowed = []
    for found in ranges:
        for other in always:
            found = _both(found, other)
        narrowed.append(found)
    return narrowed


@cache
def _locked(lock: Lock) -> tuple[Requirements, tuple[tuple[str, str], ...]]:
    """Its requirements, and its name with the cause if it cannot be read."""
    try:
        return Requirements(lock.file, Role.INSTALLED, tuple(locked_lines(Path(lock.file)))), ()
    except UNREADABLE as error:
        return Requirements(lock.file, Role.INSTALLED, ()), ((lock.file, cause(error)),)


def installed(environments: Iterable[Environment], package: str) -> list[Pin]:
    found = ((installed_version(each, package), each.name) for each in environments)
    versions = ((parse_version(text or ""), name) for text, name in found)
    return [Pin(version, name) for version, name in versions if version]


def _pins(ranges: Iterable[Range]) -> list[Pin]:
    return [Pin(found.exact, found.file) for found in ranges if found.exact]


def declared(declarations: Declarations, package: str) -> Declared:
    """`package` is a normalised name, as in `typing-extensions`."""
    groups = [_alternatives(listed, package) for listed in declarations.requirements]
    ranges = [found for group in groups for found in group]
    published = [found for found in ranges if found.role is Role.PUBLISHED]
    locks = [_locked(lock) for lock in declarations.locks]
    # A pin for one system, beside a range for the others, pins nothing.
    exact = [found for group in groups if all(each.exact for each in group) for found in group]
    if any(found.specifier and found.role is not Role.TESTED for found in ranges):
        exact = [found for found in exact if found.role is not Role.TESTED]
    return Declared(
        _combined(ranges, published),
        _pins(found for listed, _ in locks for found in _ranges(listed, package)),
        _pins(exact),
        installed(declarations.environments, package),
        [*declarations.unreadable, *(failure for _, failures in locks for failure in failures)],
    )


def _combined(ranges: list[Range], published: Sequence[Range]) -> list[Range]:
    """An environment also obeys what the package publishes."""

    def adds_nothing(found: Range) -> bool:
        """A job that installs a bare name gets a new release."""
        return found.specifier == SpecifierSet() and (bool(published) or found.role is Role.TESTED)

    others = [
        narrowed
        for found in ranges
        if found.role is not Role.PUBLISHED and not adds_nothing(found)
        for narrowed in [_both(found, base) for base in published] or [found]
    ]
    return [*published, *others]


def _published(declarations: Declarations) -> list[Requirements]:
    """The published lists that name more than Python."""
    return [
        listed
        for listed in declarations.requirements
        if listed.role is Role.PUBLISHED
        and not all(re.match(r"python(?![\w.-])", line) for line in listed.lines)
    ]


def is_only_an_extra(declarations: Declarations, ranges: Sequence[Range]) -> bool:
    """Whether a plain install escapes the ranges, and may get any version by a dependency."""
    manifests = {listed.file for listed in _published(declarations)}
    return bool(ranges) and all(
        found.role is Role.INSTALLED and found.file in manifests for found in ranges
    )


def is_required(listed: Requirements, package: str, *, always: bool = False) -> bool:
    """With `always`, a line under a marker does not count."""
    return any(not (always and found.is_conditional) for found in _ranges(listed, package))


def is_always_required(declarations: Declarations, package: str) -> bool:
    """Whether all users get the package. An extra, or a list of tools, does not bring it to all."""
    if published := _published(declarations):
        return any(is_required(listed, package, always=True) for listed in published)
    lists = [listed for listed in declarations.requirements if listed.role is not Role.TESTED]
    with_jax = [listed for listed in lists if is_required(listed, "jax")]
    # One file may give several lists, as conda's does for pip.
    files = {listed.file for listed in lists if is_required(listed, package, always=True)}
    return bool(files) and all(listed.file in files for listed in with_jax)


def locked_lists(declarations: Declarations) -> list[Requirements]:
    return [_locked(lock)[0] for lock in declarations.locks]
