"""Which JAX a module is judged against, and which releases a safe fix must keep working."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from packaging.version import Version

from jaxscan.checks.api.names import is_jax
from jaxscan.checks.api.table import Stale, Table
from jaxscan.metadata.gathering import Metadata
from jaxscan.metadata.records import Declarations, Role
from jaxscan.metadata.versions import Declared, Pin, Range, declared, installed, is_only_an_extra
from jaxscan.source.errors import UsageError
from jaxscan.source.folders import relative


class Target(NamedTuple):
    table: Table
    release: Version
    supported: tuple[Version, ...]  # each release that the project may run on, and `release`
    reason: str  # why it is this release
    has_floor: bool  # if not, `supported` starts with the first release of all
    unreadable: tuple[tuple[str, str], ...]  # files that may hold a pin, each with the cause

    def stale(self, name: str, imported: int = 1) -> Stale | None:
        return self.table.stale(name, self.release, imported)

    def has(self, name: str) -> bool:
        return not self.lacking(name, [self.release])

    def lacking(self, name: str, releases: list[Version]) -> list[Version]:
        """Those of `releases` without a replacement. The standard library's are always there."""
        return [
            release for release in releases if is_jax(name) and not self.table.works(name, release)
        ]


def _about_jax(level: Declarations) -> Declared:
    own = declared(level, "jax")
    # JAX runs only with a jaxlib of about its own release, so a pin of that pins both.
    stand_in = declared(level._replace(locks=()), "jaxlib")
    is_bounded = own.locked or any(found.specifier for found in own.ranges)
    ranges = own.ranges + [
        found for found in stand_in.ranges if (found.has_ceiling if is_bounded else found.specifier)
    ]
    if not own.locked and is_only_an_extra(level, ranges):
        ranges.append(ranges[0]._replace(specifier=None))
    # A job of CI that pins the oldest jaxlib does not overrule a requirement on JAX.
    is_required = any(found.specifier and found.role is not Role.TESTED for found in own.ranges)
    jobs = {found.file for found in stand_in.ranges if is_required and found.role is Role.TESTED}
    pinned = own.pinned or [pin for pin in stand_in.pinned if pin.source not in jobs]
    return own._replace(ranges=ranges, pinned=pinned)


class TargetChooser:
    """`levels` are the declarations that speak for a module, nearest first.

    `importers` are those of other code that imports it. A fix must suit them too.
    """

    def __init__(
        self,
        table: Table,
        levels: Sequence[Declarations],
        metadata: Metadata,
        root: str,
        importers: Iterable[Declarations] = (),
    ) -> None:
        self._table, self._metadata, self._root = table, metadata, root
        self._levels = list(map(_about_jax, levels))
        self._importers = list(map(_about_jax, importers))
        self._own = [pin for level in self._levels for pin in level.installed]
        self._active = installed(metadata.active, "jax")

    def choose(self, asked: str | None) -> Target:
        version, reason = self._as_asked(asked) if asked else self._as_declared()
        release = self._known(version)
        if release != version:
            reason = f"the closest known one to {version}, {reason}"
        levels = self._levels + self._importers
        ranges = [found for level in levels for found in level.ranges]
        unreadable = dict.fromkeys(failure for level in levels for failure in level.unreadable)
        stated = self._allowed(ranges)
        stated.update(self._known(pin.version) for level in levels for pin in level.locked)
        seen = [*self._active, *(pin for level in levels for pin in level.installed)]
        # An environment or a job shows what one machine has, and is no floor. A number is one.
        is_stated = any(
            level.locked or any(found.role is not Role.TESTED for found in level.ranges)
            for level in self._levels
        )
        is_known = not unreadable and (is_stated or asked not in (None, "latest", "installed"))
        supported = {release, *(stated if is_known else self._table.releases)}
        supported.update(self._known(pin.version) for pin in seen)
        has_floor = is_known and all(found.floor for found in ranges)
        named = tuple((relative(file, self._root), cause) for file, cause in unreadable)
        return Target(self._table, release, tuple(sorted(supported)), reason, has_floor, named)

    def _as_asked(self, asked: str) -> tuple[Version, str]:
        if asked == "latest":
            return self._table.releases[-1], "the newest that jaxscan knows, as jax-version asks"
        if asked != "installed":
            return Version(asked), "as jax-version asks"
        for pin in self._own or self._active or installed(self._metadata.running, "jax"):
            return pin.version, f"as installed in {pin.source}"
        raise UsageError(
            'jax-version is "installed", but JAX is in none of the project\'s environment, the '
            "active one and jaxscan's own. Activate the right one, or give a version number."
        )

    def _as_declared(self) -> tuple[Version, str]:
        nearer: list[list[Range]] = []

        def fitting(pins: Iterable[Pin]) -> list[Pin]:
            """A workspace's lock holds for its members, but not against what they require."""
            return [
                pin
                for pin in pins
                if all(any(found.allows(pin.version) for found in ranges) for ranges in nearer)
            ]

        for level in self._levels:
            for verb, pins in ("locks", level.locked), ("pins", level.pinned):
                if pin := max(fitting(pins), default=None):
                    return pin.version, f"which {relative(pin.source, self._root)} {verb}"
            if ranges := _in_use(level.ranges):
                nearer.append(ranges)
        # An active environment that the requirements rule out belongs to another project.
        for pin in self._own or fitting(self._active):
            return pin.version, f"as installed in {pin.source}"
        return self._newest_allowed(nearer)

    def _newest_allowed(self, levels: list[list[Range]]) -> tuple[Version, str]:
        allowed, files = set(self._table.releases), None
        for ranges in levels:
            narrowed = allowed.intersection(self._allowed(ranges)) or allowed
            if files is None or max(narrowed) < max(allowed):
                files = sorted({relative(found.file, self._root) for found in ranges})
            allowed = narrowed
        if files is None:
            return max(allowed), "the newest that jaxscan knows, as it found no requirement on JAX"
        return max(allowed), f"the newest known one allowed by {', '.join(files)}"

    def _allowed(self, ranges: Iterable[Range]) -> set[Version]:
        releases: set[Version] = set()
        for found in ranges:
            allowed = set(filter(found.allows, self._table.releases))
            # An installer takes a yanked release only when nothing else is allowed.
            closest = {self._known(found.floor or self._table.releases[0])}
            releases |= allowed - self._table.yanked or allowed or closest
        return releases

    def _known(self, version: Version) -> Version:
        releases = self._table.releases
        return max((release for release in releases if release <= version), default=releases[0])


def _in_use(ranges: list[Range]) -> list[Range]:
    """Those that say which releases people work with.

    A requirements file or an extra narrows what the package publishes. A job of CI counts only
    where nothing else speaks.
    """
    readable = [found for found in ranges if found.specifier]
    for role in Role.INSTALLED, Role.PUBLISHED, Role.TESTED:
        if chosen := [found for found in readable if found.role is role]:
            return chosen
    return []
