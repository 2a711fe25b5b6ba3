"""One instance that a test made, with what it was made from."""

import inspect
from dataclasses import dataclass
from typing import NamedTuple

from .arguments import Trait
from .configuration import Configuration
from .snapshot import Snapshot


class Origin(NamedTuple):
    test: str
    """Empty for an instance made at import."""
    line: tuple[str, int] | None
    is_suspect: bool
    """The test expects something to fail, and so may have made the instance wrong on purpose."""
    is_under_jax: bool


@dataclass(frozen=True)
class Sample:
    cls: type
    instance: Snapshot
    """As the constructor left it."""
    arguments: Snapshot | None
    """By parameter, as the constructor got them."""
    signature: inspect.Signature
    traits: frozenset[Trait]
    configuration: Configuration
    origin: Origin

    @property
    def snapshots(self) -> list[Snapshot]:
        return list(filter(None, (self.instance, self.arguments)))

    @property
    def size(self) -> int:
        return sum(snapshot.size for snapshot in self.snapshots)
