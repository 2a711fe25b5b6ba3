from collections.abc import Hashable, Iterator

from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed
from jaxscan.infer.pytrees.class_uses import Site
from jaxscan.infer.pytrees.fields import literal, strings
from jaxscan.infer.pytrees.registry import SKIP_CONSTRUCTOR, Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, flattening, rebuilding
from jaxscan.semantic.scopes import Code
from jaxscan.wording import listed


class DataclassFields(PytreeRule):
    """The fields of a dataclass pytree do not fit the way it is registered.

    ## Why it hurts

    JAX and Flax rebuild a dataclass by passing its fields to the constructor by name. A field with
    `init=False`, a required `InitVar` or an `__init__` with other names breaks that. Field lists
    that miss a field raise on import, and a field that they drop is silently reset.

    Each library also has its own way to mark a field static, and ignores the others':

    | Library | Marker |
    |---|---|
    | `register_dataclass`, Equinox | `metadata={"static": True}`, `eqx.field(static=True)` |
    | `flax.struct` | `struct.field(pytree_node=False)` |
    | `jax_dataclasses` | `jdc.Static[...]` |
    | Chex | none |

    ## Bad

    ```python
    import dataclasses

    import jax


    @jax.tree_util.register_dataclass
    @dataclasses.dataclass
    class Batch:
        data: jax.Array
        axis: int = dataclasses.field(default=0, metadata={"pytree_node": False})
    ```

    ## Good

    ```python
    import dataclasses

    import jax


    @jax.tree_util.register_dataclass
    @dataclasses.dataclass
    class Batch:
        data: jax.Array
        axis: int = dataclasses.field(default=0, metadata={"static": True})
    ```

    ## Limits

    - Field lists are read only if they are written out.
    - A dropped field is not reported if it is a cache, or if `__post_init__` computes it again.

    ## Fix

    None.
    """

    name = "dataclass-fields"
    severity = "error"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        if pytree.style not in _ADVICE:
            return
        site = pytree.registration.site
        if site and pytree.style == "dataclass" and (message := _rejected(pytree, site)):
            help = "List each `init=True` field once, in `data_fields` or in `meta_fields`."
            yield Fault(
                "lists",
                Code(site.scope, site.node),
                f"{message}, so registering it raises",
                help,
            )
            return
        yield from _markers(pytree)
        yield from agreed(pytree.trips, lambda trip: _unbuildable(pytree, trip))
        yield from _dropped(pytree)


_ADVICE = {
    "dataclass": 'Use `metadata={"static": True}`.',
    "equinox": "Use `eqx.field(static=True)`.",
    "flax": "Use `struct.field(pytree_node=False)`.",
    "jdc": "Annotate it `jdc.Static[...]`.",
    "chex": "Chex has no static fields: use `jax.tree_util.register_dataclass`.",
}


def _rejected(pytree: Pytree, site: Site) -> str | None:
    given = [
        param
        for param in ("data_fields", "meta_fields")
        if literal(site.arguments.get(param)) is not None
    ]
    if "*" in site.arguments:
        return None
    if len(given) == 1:
        return f"gives `{given[0]}` without the other list"
    registry, cls = pytree.cls.project.analysis(Registry), pytree.cls
    if not given and registry.is_not_yet_dataclass(cls, site):
        return "is not a dataclass at the point where it is registered without field lists"
    dropped = strings(site.arguments["drop_fields"]) if "drop_fields" in site.arguments else []
    if pytree.layout is None or dropped is None:
        return None
    leaves, static, _ = pytree.layout
    if both := [name for name in leaves if name in static]:
        return f"lists {listed(both)} as both data and meta"
    fields = pytree.fields.values()
    if (
        not fields
        or not traits(cls).has_known_bases
        or not all(field.is_known for field in fields)
        or registry.is_not_yet_dataclass(cls, site)
    ):
        return None
    wanted = [
        field.name
        for field in fields
        if field.init and not field.is_init_var and field.name not in dropped
    ]
    if missing := [name for name in wanted if name not in (*leaves, *static)]:
        return f"leaves {listed(missing)} out of its field lists"
    if extra := [name for name in (*leaves, *static) if name not in wanted]:
        is_field = all(name in pytree.fields and not pytree.fields[name].init for name in extra)
        return (
            f"has {listed(extra)} with `init=False`"
            if is_field
            else f"lists {listed(extra)}, which its constructor does not take"
        )
    return None


def _markers(pytree: Pytree) -> Iterator[Fault]:
    site = pytree.registration.site
    if pytree.layout is None or (site and "data_fields" in site.arguments):
        return
    notes = [(rebuilding(pytree), "registered here")]
    for name in pytree.layout.leaves:
        if (field := pytree.fields[name]).markers:
            message = f"marks `{name}` static in another library's way, so it is still traced"
            cause = Code(field.owner, field.name_node)
            yield Fault(name, cause, message, _ADVICE[pytree.style], notes)


def _unbuildable(pytree: Pytree, trip: RoundTrip) -> Iterator[tuple[Hashable, Fault]]:
    help = "JAX passes every field to the constructor by name, and nothing else."
    note = rebuilding(pytree), "registered here"
    if (error := trip.certain_error) and pytree.style not in SKIP_CONSTRUCTOR:
        stage = "unflattened" if trip.flat else "flattened"
        cause = flattening(pytree, error.name) if error.name in pytree.fields else None
        cause = cause or (pytree.cls.heading if trip.fails_on_entry else error.code)
        yield (
            error.name,
            Fault(error.name, cause, f"cannot be {stage}: {error.detail}", help, [note]),
        )
    for name, change, _, _ in trip.differences:
        if (
            change in ("reset", "missing")
            and name in pytree.fields
            and pytree.methods.matters(pytree.cls, name)
        ):
            yield name, _reset(pytree, name, note)


def _dropped(pytree: Pytree) -> Iterator[Fault]:
    for store in pytree.lost_stores():
        if store.attribute in pytree.fields:
            yield _reset(pytree, store.attribute, (store.code, "this sets it"))


def _reset(pytree: Pytree, name: str, note: tuple[Code | None, str]) -> Fault:
    field = pytree.fields[name]
    message = f"does not flatten the field `{name}`, so `jit` and `tree.map` reset it"
    help = "Make it an ordinary field, listed as data or meta."
    # Naming it in `drop_fields` shows that this may be meant.
    return Fault(
        name,
        Code(field.owner, field.name_node),
        message,
        help,
        [note],
        "warning" if field.init else None,
    )
