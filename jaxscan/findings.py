"""What a run produces, as plain data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Severity = Literal["error", "warning"]
Safety = Literal["safe", "unsafe"]
RuntimeStatus = Literal["passed", "failed", "inconclusive", "not-built", "import-error"]
# One use of a name falls under either rule, by the target release. Whatever hides it as removed
# goes on hiding it when a pin makes it merely deprecated.
GRAVER_RULES = {"deprecated-api": "removed-api"}


class Location(NamedTuple):
    """Lines and columns count from 1; in a notebook, lines count within the cell."""

    path: str  # absolute
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int
    offset: int
    excerpt: str  # the first few lines of source that it covers

    def code(self) -> str:
        """The first line of the code that it covers, without whitespace."""
        line = self.excerpt.partition("\n")[0]
        end = self.end_column - 1 if self.end_line == self.line else None
        return "".join(line[self.column - 1 : end].split())


class Note(NamedTuple):
    """A second place that a finding points at: the other half of its cause."""

    location: Location
    label: str


def same_cause(classes: Sequence[tuple[Location, str]]) -> Note:
    """Names further classes, by place and symbol, that a finding speaks for."""
    names = ", ".join(f"`{symbol}`" for _, symbol in classes)
    return Note(classes[0][0], f"the same cause breaks {names}")


class Edit(NamedTuple):
    """Replace `text[start:end]` of a document. Line ends are written `\\n`."""

    start: int
    end: int
    text: str


class Fix(NamedTuple):
    """Edits to the finding's own file."""

    title: str
    safety: Safety
    edits: tuple[Edit, ...]
    # Findings, by location, whose fixes must be applied together with this one or before it.
    needs: tuple[Location, ...] = ()
    # Imported names whose import should go if the edits leave them unused.
    releases: tuple[str, ...] = ()
    # Something the user must do as well, said once a run.
    notice: str = ""


class Finding(NamedTuple):
    rule: str
    family: str
    severity: Severity
    location: Location
    symbol: str
    message: str
    help: str
    fix: Fix | None = None
    notes: tuple[Note, ...] = ()
    # The fix's edits by line and column, for formats that show them.
    replacements: tuple[tuple[Location, str], ...] = ()
    confirmed: bool = False  # seen in real JAX too
    reproducer: str = ""  # Python that shows the fault without jaxscan
    attributes: tuple[str, ...] = ()  # of a pytree class: those that the fault is about
    # The classes, by place and symbol, that speak for this one because they share the cause.
    # Findings with the same first one are shown as one.
    leaders: tuple[tuple[Location, str], ...] = ()

    def order(self) -> tuple[str, int, str, str, list[tuple[str, int]]]:
        notes = [(note.location.path, note.location.offset) for note in self.notes]
        return self.location.path, self.location.offset, self.rule, self.message, notes


class Problem(NamedTuple):
    """A file, or a cell of a notebook, that could not be analysed or fixed."""

    path: str
    reason: str
    location: Location | None = None
    internal: bool = False  # jaxscan's fault, not the file's

    @property
    def is_of_one_cell(self) -> bool:
        return self.location is not None and self.location.cell is not None


class RuntimeRow(NamedTuple):
    """How far the runtime checks got with one class."""

    path: str
    symbol: str
    status: RuntimeStatus
    reason: str
    cause: str = ""  # of an import error, without the module's name, so that like ones are equal


class MethodRow(NamedTuple):
    """A method in the census."""

    location: Location
    symbol: str
    annotation: str | None
    returns: tuple[str, ...]  # the form of each exit
    verdict: str
    reason: str
    receiver_annotation: str | None
    is_literal: bool  # it has a `return self` or a `return cls(...)`
    source: str


class PytreeRow(NamedTuple):
    """A pytree class in the census. A list is None where the analysis cannot tell."""

    location: Location
    symbol: str
    mechanism: str
    children: tuple[str, ...] | None
    aux: tuple[str, ...] | None
    dropped: tuple[str, ...] | None
    undecided: tuple[str, ...] = ()  # a child or static, by a value that the source does not show


class TracedRow(NamedTuple):
    """A function that is analysed as traced."""

    location: Location
    symbol: str
    reason: str
    rank: int  # of several reasons, the lowest says most


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    runtime: list[RuntimeRow] = field(default_factory=list)
    methods: list[MethodRow] = field(default_factory=list)
    pytrees: list[PytreeRow] = field(default_factory=list)
    traced: list[TracedRow] = field(default_factory=list)
    # With their files, for the summary's count. Unlike a row, one outlives an edit that moves it.
    traced_symbols: list[tuple[str, str]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    notices: list[str] = field(default_factory=list)
    sources: dict[str, bytes] = field(default_factory=dict)  # the files reported on, as analysed
    is_partial: bool = False  # some files were left for later, and may bring more findings

    def extend(self, other: "Report") -> None:
        self.findings += other.findings
        self.problems += other.problems
        self.runtime += other.runtime
        self.methods += other.methods
        self.pytrees += other.pytrees
        self.traced += other.traced
        self.traced_symbols += other.traced_symbols
        self.counts.update(other.counts)
        self.is_partial |= other.is_partial
        self.notices += [notice for notice in other.notices if notice not in self.notices]

    def renamed(self, names: Mapping[str, str]) -> "Report":
        """A copy that calls some files by other paths."""

        def rename(value: Any) -> Any:
            if not isinstance(value, tuple | list):
                return value
            if not hasattr(value, "_fields"):
                return type(value)(map(rename, value))
            record: Any = type(value)(*map(rename, value))
            path = getattr(record, "path", "")
            return record._replace(path=names[path]) if path in names else record

        return Report(**{name: rename(value) for name, value in vars(self).items()})
