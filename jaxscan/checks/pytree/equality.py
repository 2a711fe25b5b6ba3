"""How the instances of a class compare, which decides when `jit` compiles again."""

from collections.abc import Iterator
from contextlib import suppress

from jaxscan.checks.pytree.round_trips import RoundTrip
from jaxscan.checks.pytree.simulation import GIVING_UP, Choices, Simulation
from jaxscan.checks.pytree.symbolic import conditions
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.infer.pytrees.registry import Registration, Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.types import annotation_hint
from jaxscan.semantic.scopes import Class, Code, Function


def compared(trip: RoundTrip) -> Iterator[v.Value]:
    """The aux data, and each value inside that comparing it compares."""
    pending = [trip.flat.aux] if trip.flat else []
    seen = set(pending)
    for value in pending:
        yield value
        inside = v.parts(value) if isinstance(value, v.Seq | v.Map) else []
        if isinstance(value, v.Seq) and value.kind in ("iterator", "values"):
            continue
        if isinstance(value, v.Instance) and isinstance(found := traits(value.cls).comparer, Class):
            fields = found.project.analysis(Registry).fields(found) or ()
            is_generated = "__eq__" not in found.bindings
            held = (
                value.state.get(field.name) for field in fields if field.compare and is_generated
            )
            inside = list(filter(None, held))
        pending += [value for value in inside if value not in seen]
        seen.update(inside)


def compares_by_identity(cls: Class) -> bool:
    """Whether two instances from equal arguments surely differ."""
    own = traits(cls)
    return own.has_known_bases and own.is_as_written and not own.may_intern and not own.comparer


def compares_arrays(cls: Class) -> bool:
    """Whether its generated `__eq__` compares a field that is declared an array."""
    found = traits(cls).comparer
    # Equinox brings an `__eq__` that can compare arrays.
    if not isinstance(found, Class) or "__eq__" in found.bindings or traits(cls).style == "equinox":
        return False
    fields = cls.project.analysis(Registry).fields(found) or ()
    hints = (annotation_hint(field.owner, field.annotation) for field in fields if field.compare)
    return any(hint.kind == "array" and not hint.is_optional for hint in hints)


def ignored_attributes(cls: Class) -> dict[str, Code]:
    """The attributes that hold an argument which `==` never looks at, and where it should."""
    found = traits(cls).comparer
    if isinstance(found, Class):
        fields = cls.project.analysis(Registry).fields(found) or ()
        skipped = (field for field in fields if field.init and not field.compare)
        is_generated = "__eq__" not in found.bindings
        return {field.name: Code(field.owner, field.name_node) for field in skipped if is_generated}
    if found is None or not (outcome := _compare_equals(cls, found)):
        return {}
    state, read = outcome
    seen = v.sources(v.Seq("tuple", [value for name, value in state.items() if name in read]))
    where = found.heading
    return {name: where for name, value in state.items() if v.sources(value) - seen}


def compares(cls: Class, attribute: str) -> bool:
    """Whether `==` surely looks at the attribute."""
    found = traits(cls).comparer
    if isinstance(found, Class):
        fields = cls.project.analysis(Registry).fields(found) or ()
        return any(field.name == attribute and field.compare for field in fields)
    outcome = found and _compare_equals(cls, found)
    return attribute in outcome[1] if outcome else False


def _compare_equals(cls: Class, method: Function) -> tuple[dict[str, v.Value], set[str]] | None:
    """The attributes of an instance, and those that are read to compare it with its like.

    None if that is unknown, or if none is read: such a class hides from JAX on purpose.
    """
    with suppress(*GIVING_UP):
        simulation = Simulation(Registration(cls, "static", ""), Choices())
        one = simulation.construct()
        one.reads.clear()
        other = v.Instance(cls, v.Map(dict(one.attributes.entries)), reads=one.reads)
        simulation.begin("flatten")
        escapes = one.escapes
        answer = simulation.call(v.named(method), one, other)
        is_equal = conditions.truth(simulation.frame, simulation.entry, answer)
        is_seen = not (other.escapes or one.escapes > escapes or simulation.run.is_doubtful)
        read = set(one.state) if "__dict__" in one.reads else one.reads.intersection(one.state)
        if is_equal and is_seen and read:
            return one.state, read
    return None
