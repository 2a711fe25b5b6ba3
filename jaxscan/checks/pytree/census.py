"""The pytree classes of a module, for `census` and for the summary of `report`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from jaxscan.checks.pytree.nnx_attributes import Role, roles
from jaxscan.checks.pytree.pytrees import Pytree, Pytrees
from jaxscan.checks.pytree.round_trips import RoundTrip
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.findings import PytreeRow
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.semantic.scopes import Class, Module

_Names = tuple[str, ...] | None


def pytree_counts(module: Module) -> Counter[str]:
    registry = module.project.analysis(Registry)
    return +Counter(pytrees=sum(bool(registry.registration(cls)) for cls in module.classes))


def pytree_rows(module: Module) -> Iterator[PytreeRow]:
    return filter(None, map(pytree_row, module.classes))


def pytree_row(cls: Class) -> PytreeRow | None:
    registration = cls.project.analysis(Registry).registration(cls)
    if registration is None:
        return None
    pytree = cls.project.analysis(Pytrees).of(cls)
    row = PytreeRow(cls.location, cls.qualname, registration.mechanism, None, None, None)
    if pytree and pytree.style == "nnx":
        return _with_roles(row, roles(pytree))
    return PytreeRow(*row[:3], *_attributes(pytree)) if pytree else row


def _with_roles(row: PytreeRow, found: dict[str, Role | None] | None) -> PytreeRow:
    if found is None:
        return row
    children, aux, undecided = (
        tuple(name for name in found if found[name] == role) for role in ("child", "static", None)
    )
    return row._replace(children=children, aux=aux, dropped=(), undecided=undecided)


def _attributes(pytree: Pytree) -> tuple[_Names, _Names, _Names]:
    trip = None if pytree.layout else pytree.usual
    if pytree.layout:
        children, aux, dropped = pytree.layout
    elif trip and trip.flat and trip.original:
        children = _held(trip, trip.flat.children)
        aux = tuple(
            attribute for attribute in _held(trip, [trip.flat.aux]) if attribute not in children
        )
        dropped = tuple(name for name in trip.original.state if name not in (*children, *aux))
    else:
        return None, None, None
    later = (store.attribute for store in pytree.later_stores)
    lost = (
        store
        for store in later
        if store not in (*children, *aux) and pytree.carries(store) is False
    )
    return children, aux, tuple(dict.fromkeys([*dropped, *lost]))


def _held(trip: RoundTrip, values: Iterable[v.Value]) -> tuple[str, ...]:
    """The attributes that these flattened values come from, in order."""
    found: list[str | None] = []
    state = trip.original.state if trip.original else {}
    for value in values:
        if value is trip.original:
            found += state
        elif isinstance(value, v.Seq | v.Map) and value not in state.values():
            found += _held(trip, v.parts(value))
        else:
            found.append(trip.holder(value))
    return tuple(dict.fromkeys(filter(None, found)))
