"""Whether putting a replacement in a stale name's place can change or break anything."""

from collections.abc import Iterable
from typing import NamedTuple

from jaxscan.analysis.api.replacements import Kind
from jaxscan.analysis.api.target import Target
from jaxscan.analysis.api.uses import Use
from jaxscan.analysis.bindings import bound_name
from jaxscan.findings import Edit, Fix, Location
from jaxscan.fixes.importer import is_imported_elsewhere
from jaxscan.syntax import nodes as n


class Remedy(NamedTuple):
    fix: Fix | None = None
    doubt: str | None = None  # why the fix is unsafe


def offer(
    title: str,
    edits: Iterable[Edit],
    doubt: str | None,
    *,
    needs: tuple[Location, ...] = (),
    releases: tuple[str, ...] = (),
) -> Remedy:
    return Remedy(Fix(title, "unsafe" if doubt else "safe", tuple(edits), needs, releases), doubt)


def doubt(use: Use, target: Target) -> str | None:
    """Why the rename is not safe, or None if it is."""
    assert use.replacement is not None
    if not _is_equivalent(use):
        return "it may not behave the same here"
    # Code that uses the old name never ran on a release from before that name.
    first = use.stale.history.first_release
    releases = [at for at in target.supported if at >= first]
    if lacking := target.lacking(use.replacement.name, releases):
        return f"the project may run on JAX {lacking[0]}, which lacks it"
    return next(filter(None, (doubt(at, target) for at in use.dependents)), None)


def _is_equivalent(use: Use) -> bool:
    assert use.replacement is not None
    kind = use.replacement.kind
    if kind is Kind.SAME:
        return True
    if use.is_import:
        # Its dependents decide, unless the name is there for other modules to import.
        return kind is Kind.SAME_TYPE or (kind is not Kind.SIMILAR and not _is_exported(use))
    if kind is Kind.SAME_TYPE:
        return use.call is None and not isinstance(use.parent, n.ClassDef)
    return kind is Kind.WIDER_TYPE and use.in_annotation


def _is_exported(use: Use) -> bool:
    module = use.scope.module
    if not use.dependents or "__init__." in module.path:
        return True
    return isinstance(use.node, n.Alias) and is_imported_elsewhere(module, bound_name(use.node))
