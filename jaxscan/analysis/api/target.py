"""Which JAX a project is judged against, and which releases a safe fix must keep working."""

from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from jaxscan.analysis.api.names import is_jax
from jaxscan.analysis.api.table import Stale, Table
from jaxscan.analysis.requirements import lower_bound, requirements_on
from jaxscan.source.metadata import Metadata

# A project that says nothing may well run on an older JAX than the newest.
_ASSUMED_OLDEST = Version("0.4.38")


class Target(NamedTuple):
    table: Table
    release: Version
    supported: tuple[Version, ...]  # what the requirements allow, and `release`
    reason: str  # why it is this release

    def stale(self, name: str, imported: int = 1) -> Stale | None:
        return self.table.stale(name, self.release, imported)

    def has(self, name: str) -> bool:
        return not self.lacking(name, [self.release])

    def lacking(self, name: str, releases: list[Version]) -> list[Version]:
        """Those of `releases` without a replacement. The standard library's are always there."""
        return [at for at in releases if is_jax(name) and not self.table.works(name, at)]


def choose_target(table: Table, asked: str | None, metadata: Metadata) -> Target:
    specifiers = [requirement.specifier for requirement in requirements_on(metadata, "jax")]
    allowed = [at for at in table.releases if any(at in specifier for specifier in specifiers)]
    # An installer takes a yanked release only when nothing else is allowed.
    allowed = [at for at in allowed if at not in table.yanked] or allowed
    if asked is not None:
        release, reason = _asked_release(table, asked)
    elif not specifiers:
        release, reason = table.releases[-1], "the newest that jaxscan knows"
        allowed = [at for at in table.releases if at >= _ASSUMED_OLDEST]
    elif allowed:
        release, reason = allowed[-1], "the newest known one that the requirements allow"
    else:
        release, reason = _closest(table, specifiers), "the closest known one to the requirements"
    return Target(table, release, tuple(sorted({*allowed, release})), reason)


def _asked_release(table: Table, asked: str) -> tuple[Version, str]:
    release = _at_or_before(table, Version(asked))
    exact = release == Version(asked)
    return release, "as jax-version asks" if exact else f"the closest known one to {asked}"


def _closest(table: Table, specifiers: list[SpecifierSet]) -> Version:
    bound = max(filter(None, map(lower_bound, specifiers)), default=table.releases[0])
    return _at_or_before(table, Version(bound.base_version))


def _at_or_before(table: Table, version: Version) -> Version:
    return max((at for at in table.releases if at <= version), default=table.releases[0])
