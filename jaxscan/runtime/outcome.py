"""What the probe is asked about, and what it answers."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Target:
    """A class that is, or may be, a pytree."""

    module: str
    qualname: str
    path: Path
    is_registered: bool = False
    """The source registers it, so if it is a leaf after import, that happens later."""
    is_traced: bool = False
    """A static finding says that it reaches a transformation."""

    @property
    def name(self) -> str:
        return f"{self.module}.{self.qualname}"


@dataclass(frozen=True)
class Fault:
    rule: str
    severity: str
    message: str
    topic: str
    reproducer: str
    culprit: str | None
    """The dotted name of the class at fault, if that may not be the one examined."""


@dataclass(frozen=True)
class Outcome:
    target: Target
    status: str
    reason: str
    faults: tuple[Fault, ...]
    bases: tuple[str, ...]
    seconds: float
    """CPU time for the class, after imports."""
