"""Which release of a package a module is judged against, and which a safe fix must keep working."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from packaging.version import Version

from jaxscan.checks.api.table import Stale, Table
from jaxscan.metadata.gathering import Metadata
from jaxscan.metadata.records import Declarations, Role
from jaxscan.metadata.versions import Declared, Pin, Range, declared, installed, is_only_an_extra
from jaxscan.packages import JAX, LIBRARIES, Package, package_of
from jaxscan.settings import Settings
from jaxscan.source.errors import UsageError
from jaxscan.source.folders import relative

_WORDS = ("installed", "latest")


class Request(NamedTuple):
    version: str  # a number, "installed" or "latest"
    setting: str  # the one that asks for it


Asked = tuple[tuple[Package, Request], ...]


def asked_by(settings: Settings) -> Asked:
    """Old libraries do not run on a new JAX, so a word that is asked of JAX holds for them too."""
    asked, own = {}, dict(settings.library_versions)
    if version := settings.jax_version:
        packages = (JAX, *LIBRARIES) if version in _WORDS else (JAX,)
        asked = dict.fromkeys(packages, Request(version, "jax-version"))
    for library in LIBRARIES:
        if library.name in own:
            asked[library] = Request(own[library.name], "library-versions")
    return tuple(asked.items())


class Target(NamedTuple):
    table: Table
    release: Version
    supported: tuple[Version, ...]  # each release that the project may run on, and `release`
    reason: str  # why it is this release
    has_floor: bool  # if not, `supported` starts with the first release of all
    unreadable: tuple[tuple[str, str], ...]  # files that may hold a pin, each with the cause

    @property
    def package(self) -> Package:
        return self.table.package

    def stale(self, name: str, imported: int = 1) -> Stale | None:
        return self.table.stale(name, self.release, imported)

    def has(self, name: str) -> bool:
        return not self.lacking(name, [self.release])

    def lacking(self, name: str, releases: list[Version]) -> list[Version]:
        """Those of `releases` without a replacement. Another package's are taken to be there."""
        is_own = package_of(name) == self.package
        return [release for release in releases if is_own and not self.table.works(name, release)]


def _about(package: Package, level: Declarations) -> Declared:
    own = declared(level, package.distribution)
    found = _with_jaxlib(own, level) if package == JAX else own
    if not found.locked and is_only_an_extra(level, found.ranges):
        return found._replace(ranges=[*found.ranges, found.ranges[0]._replace(specifier=None)])
    return found


def _with_jaxlib(own: Declared, level: Declarations) -> Declared:
    """JAX runs only with a jaxlib of about its own release, so a pin of that pins both."""
    stand_in = declared(level._replace(locks=()), "jaxlib")
    is_bounded = own.locked or any(found.specifier for found in own.ranges)
    ranges = own.ranges + [
        found for found in stand_in.ranges if (found.has_ceiling if is_bounded else found.specifier)
    ]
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
        self._package = package = table.package
        self._levels = [_about(package, level) for level in levels]
        self._importers = [_about(package, level) for level in importers]
        self._own = [pin for level in self._levels for pin in level.installed]
        self._active = installed(metadata.active, package.distribution)

    def choose(self, asked: Request | None, jax: Version | None = None) -> Target:
        """`jax` is JAX's own target, which a library that nothing pins has to run on."""
        version, reason = (asked and self._as_asked(asked)) or self._as_declared(jax)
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
        is_known = not unreadable and (is_stated or bool(asked and asked.version not in _WORDS))
        supported = {release, *(stated if is_known else self._table.releases)}
        supported.update(self._known(pin.version) for pin in seen)
        has_floor = is_known and all(found.floor for found in ranges)
        named = tuple((relative(file, self._root), cause) for file, cause in unreadable)
        return Target(self._table, release, tuple(sorted(supported)), reason, has_floor, named)

    def _as_asked(self, asked: Request) -> tuple[Version, str] | None:
        """None for a library that is not installed, if only JAX was asked to be."""
        if asked.version == "latest":
            newest = self._table.releases[-1]
            return newest, f"the newest that jaxscan knows, as {asked.setting} asks"
        if asked.version != "installed":
            return Version(asked.version), f"as {asked.setting} asks"
        running = installed(self._metadata.running, self._package.distribution)
        for pin in self._own or self._active or running:
            return pin.version, f"as installed in {pin.source}"
        if self._package != JAX and asked.setting == "jax-version":
            return None
        raise UsageError(
            f'{asked.setting} is "installed", but {self._package.title} is in none of the '
            "project's environment, the active one and jaxscan's own. Activate the right one, or "
            "give a version number."
        )

    def _as_declared(self, jax: Version | None) -> tuple[Version, str]:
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
        return self._newest_allowed(nearer, jax)

    def _newest_allowed(
        self, levels: list[list[Range]], jax: Version | None
    ) -> tuple[Version, str]:
        allowed, files = set(self._table.releases), None
        for ranges in levels:
            narrowed = allowed.intersection(self._allowed(ranges)) or allowed
            if files is None or max(narrowed) < max(allowed):
                files = sorted({relative(found.file, self._root) for found in ranges})
            allowed = narrowed
        suited = [release for release in allowed if jax and self._table.runs_on(release, jax)]
        if suited and max(suited) < max(allowed):
            return max(set(suited) - self._table.yanked or suited), f"the newest for JAX {jax}"
        if files is None:
            why = ", as it found no requirement on JAX" * (self._package == JAX)
            return max(allowed), f"the newest that jaxscan knows{why}"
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
