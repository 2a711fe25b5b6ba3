"""The versions that a project's metadata allows."""

from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from jaxscan.source.metadata import Metadata


def requirements_on(metadata: Metadata, package: str) -> list[Requirement]:
    """Each requirement on `package`; there may be several, under different markers."""
    found = []
    for line in metadata.dependencies or ():
        with suppress(InvalidRequirement):
            found.append(Requirement(line))
    return [at for at in found if canonicalize_name(at.name) == canonicalize_name(package)]


def lower_bound(specifiers: SpecifierSet) -> Version | None:
    bounds = []
    for specifier in specifiers:
        if specifier.operator in (">=", ">", "==", "~=", "==="):
            with suppress(InvalidVersion):
                bounds.append(Version(specifier.version.removesuffix(".*")))
    return max(bounds, default=None)


def needs_python(metadata: Metadata, version: str) -> bool:
    """Whether the project rules out every Python older than `version`."""
    try:
        oldest = lower_bound(SpecifierSet(metadata.requires_python or ""))
    except InvalidSpecifier:
        return False
    return oldest is not None and oldest >= Version(version)
