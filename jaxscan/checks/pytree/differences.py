"""How a rebuilt instance differs from its original, where that is certain."""

from collections.abc import Hashable, Iterator
from typing import Literal, NamedTuple

from jaxscan.checks.pytree.simulation import Flat, Simulation
from jaxscan.checks.pytree.symbolic import attributes
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Run
from jaxscan.infer.types import CONTAINERS
from jaxscan.models import jax
from jaxscan.models.library import words

Change = Literal["missing", "reset", "swapped", "wrapped", "repeated", "narrowed", "reordered"]
# Doing one of these twice is not the same as doing it once.
_CUMULATIVE = words("+ - * / // ** @ ~ .T") | {f"array.{name}" for name in jax.CUMULATIVE}
_CONVERSIONS = {f"array.{name}" for name in jax.CONVERTING}
_MAX_DEPTH = 8


class Difference(NamedTuple):
    attribute: str
    change: Change
    before: v.Value  # the part of its value that differs
    after: v.Value | None


def differences(
    simulation: Simulation, original: v.Instance, flat: Flat, rebuilt: v.Instance
) -> Iterator[Difference]:
    has_unnamed = len(rebuilt.state) < len(rebuilt.attributes.entries)
    if rebuilt.escapes > original.escapes or has_unnamed or simulation.run.is_doubtful:
        return
    comparison = _Comparison(simulation.run, flat, original)
    for name, before in original.state.items():
        after = rebuilt.state.get(name)
        if after is None:
            member = rebuilt.cls.find(name)
            if rebuilt.escapes or rebuilt.cls.find("__getattr__") or (member and member.function):
                continue
            after = (
                attributes.class_variable(simulation.frame, simulation.entry, member)
                if member
                else None
            )
        if after is None:
            yield Difference(name, "missing", before, None)
        elif _is_unread_kwargs(original, name) and not v.sources(after):
            yield Difference(name, "reset", before, after)
        elif found := comparison.first(before, after, before, 0):
            yield Difference(name, *found)


def _is_unread_kwargs(original: v.Instance, name: str) -> bool:
    """Whether it holds the constructor's `**kwargs`, and flatten never looks at it."""
    held = original.state[name]
    is_kwargs = isinstance(held, v.Map) and bool(held.copies) and not held.entries
    return is_kwargs and original.reads.isdisjoint([name, "__dict__"])


def is_cumulative(value: v.Value) -> bool:
    """Whether the term does arithmetic on the user's data, under any conversions."""
    while isinstance(value, v.Term) and value.op not in _CUMULATIVE:
        if value.op not in _CONVERSIONS or not value.operands:
            return False
        value = value.operands[0]
    return isinstance(value, v.Term) and bool(value.sources)


class _Comparison:
    def __init__(self, run: Run, flat: Flat, original: v.Instance) -> None:
        read = [value for name, value in original.state.items() if name in original.reads]
        self._read = v.sources(v.Seq("tuple", read))
        self._run = run
        self._carried = set(v.reachable(flat.whole, through=(v.Seq, v.Map)))
        # These may be anywhere among items whose number was made up.
        self._uncounted = frozenset[v.Symbol]().union(*(symbol.sources for symbol in run.assumed))

    def first(
        self, before: v.Value, after: v.Value, whole: v.Value, depth: int
    ) -> tuple[Change, v.Value, v.Value] | None:
        run = self._run
        if before is after or depth > _MAX_DEPTH or run.key(before) == run.key(after):
            return None
        if after in self._carried and after is whole and is_cumulative(whole):
            return ("repeated", before, after) if isinstance(before, v.Argument) else None
        if change := self._change(before, after):
            return change, before, after
        pairs = (self.first(*pair, whole, depth + 1) for pair in _aligned(before, after))
        return next(filter(None, pairs), None)

    def _change(self, before: v.Value, after: v.Value) -> Change | None:
        old, new = self._run.known(before), self._run.known(after)
        had, has = v.sources(old), v.sources(new)
        if isinstance(old, v.Const) and isinstance(new, v.Const):
            return "reset" if old.value != new.value else None
        if isinstance(new, v.Seq) and isinstance(old, v.Symbol) and old in new.items:
            return "wrapped"
        if (
            had
            and isinstance(new, v.Seq)
            and [self._run.key(old)] == list(map(self._run.key, new.items))
        ):
            return "wrapped"
        if had and not has and isinstance(old, v.Symbol):
            return "reset" if self._is_surely_reset(old, new) else None
        if had and not has and not v.parts(new):
            return "reset"
        if after in self._carried and isinstance(old, v.Argument) and _is_part(new, old):
            return "narrowed"
        if isinstance(new, v.Map) and any(map(_is_misfiled, new.entries.items())):
            return "reordered"
        is_moved = after in self._carried and isinstance(new, v.Symbol) and has
        if is_moved and had.isdisjoint(has) and self._uncounted.isdisjoint(had | has):
            is_given = isinstance(old, v.Const) and isinstance(new, v.Argument)
            return "swapped" if (had and isinstance(old, v.Symbol)) or is_given else None
        return None

    def _is_surely_reset(self, old: v.Symbol, new: v.Value) -> bool:
        """False where the path has branched on the value, so that a constant may stand for it."""
        truth = self._run.facts.get(old)
        is_same_truth = truth is False or (truth and isinstance(new, v.Const) and new.value is True)
        is_compared = any(
            holds or old in self._read
            for fact, holds in self._run.facts.items()
            if isinstance(fact, v.Term) and old in fact.operands and fact.op in ("==", "in")
        )
        return not (is_same_truth or is_compared) and self._uncounted.isdisjoint(old.sources)


def _aligned(before: v.Value, after: v.Value) -> Iterator[tuple[v.Value, v.Value]]:
    """The corresponding parts of two values of one shape."""
    match before, after:
        case v.Map(), v.Map():
            for key, value in before.entries.items():
                if key in after.entries:
                    yield value, after.entries[key]
        case v.Instance(), v.Instance() if before.cls is after.cls:
            yield before.attributes, after.attributes
        case v.Term(), v.Term() if before.op == after.op:
            if len(before.operands) == len(after.operands):
                yield from zip(before.operands, after.operands, strict=True)
        case (v.Seq(), v.Seq()) | (v.Partial(), v.Partial()) | (v.Closure(), v.Closure()):
            old, new = v.parts(before), v.parts(after)
            is_alike = getattr(before, "function", None) is getattr(after, "function", None)
            if len(old) == len(new) and is_alike:
                pairs = zip(old, new, strict=True)
                yield from (pair for pair in pairs if not isinstance(pair[0], v.Instance))


def _is_misfiled(entry: tuple[Hashable, v.Value]) -> bool:
    """Whether one key of a dict has got the value of another."""
    match entry:
        case v.Term(op="element") as key, v.Term(
            op="[]", operands=[owner, v.Term(op="element") as other]
        ):
            return key is not other and key.operands[0] is owner is other.operands[0]
    return False


def _is_part(value: v.Value, whole: v.Symbol) -> bool:
    """Whether it is one item of the whole, or an attribute of an item of a declared collection."""
    match value:
        case v.Term(op="element", operands=[owner, _]):
            return owner is whole
        case v.Term(op=op, operands=[v.Term(op="[]" | "element", operands=[owner, _])]):
            return op.startswith(".") and owner is whole and whole.hint.kind in CONTAINERS
    return False
