"""A fix for a stale name, with the reason why it is unsafe if it is."""

from collections.abc import Iterable
from typing import NamedTuple

from jaxscan.findings import Edit, Fix, Location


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
