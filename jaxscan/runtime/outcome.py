"""What the probe is asked about, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jaxscan.findings import Location, Note, RuntimeStatus, Severity

Certainty = Literal["registered", "unknown", "excused"]
"""What the source says. An excused class may be a base, or be registered later: a leaf is fine."""


@dataclass(frozen=True)
class Registrar:
    """The module whose call registers a class."""

    module: str
    path: Path
    deferred_call: str | None
    """The call's source, if it is in a function that the import may not run."""


@dataclass(frozen=True)
class Target:
    """A class that is, or may be, a pytree."""

    module: str
    qualname: str
    path: Path
    root: Path
    """The folder that must be on `sys.path`."""
    certainty: Certainty
    registrar: Registrar | None = None
    is_traced: bool = False
    """The source shows that it reaches a transformation, which may reject it."""
    is_local: bool = False
    unflatten: Location | None = None

    @property
    def name(self) -> str:
        return f"{self.module}.{self.qualname}"


@dataclass(frozen=True)
class Fault:
    rule: str
    severity: Severity
    message: str
    topic: str
    reproducer: str
    culprit: str | None
    """The dotted name of the class at fault, if that may not be the one examined."""
    is_held: bool
    """The culprit is a class that the examined one holds, as opposed to one of its bases."""
    remedy: str = ""
    attributes: Sequence[str] = ()
    needs_second_unflatten: bool = False
    flattener: str | None = None
    source: str | None = None
    """These two are dotted names, as `probe.heredity` finds them."""
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Outcome:
    target: Target
    status: RuntimeStatus
    reason: str
    advice: str
    """Which of the remedies in `coverage` applies."""
    faults: tuple[Fault, ...]
    bases: tuple[str, ...]
    seconds: float
    """CPU time for the class, after imports."""
    cause: str = ""
    """Of an import error."""
    has_stand_ins: bool = False

    @property
    def is_built(self) -> bool:
        return bool(self.bases)  # Only an examined class reports them, and all have `object`.
