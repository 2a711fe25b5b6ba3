"""One path of one instance through its constructor, flatten and unflatten, as JAX calls them."""

from collections.abc import Sequence
from typing import NamedTuple

from jaxscan.checks.pytree.symbolic import attributes, calls, classes, containers, names, signatures
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Phase, Raised, Run, Tables, Unfollowable
from jaxscan.checks.pytree.symbolic.statements import EVALUATOR
from jaxscan.infer.pytrees.registry import SKIP_CONSTRUCTOR, Layout, Registration, Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.models import jax
from jaxscan.semantic.reads import memo_property
from jaxscan.semantic.scopes import Class, Function


class Choices(NamedTuple):
    """Which way a simulation goes wherever the code branches on something unknown."""

    flips: tuple[int, ...] = ()
    prefers_defaults: bool = False
    length: int = 2  # of each collection that may have any


class Flat(NamedTuple):
    children: list[v.Value]
    aux: v.Value

    @property
    def whole(self) -> v.Value:
        return v.Seq("tuple", [*self.children, self.aux])


class Malformed(Exception):
    """Flatten returns something that JAX rejects or misreads. The argument says what."""


GIVING_UP = (Unfollowable, Raised, Malformed)


def constructor_slots(cls: Class) -> list[signatures.Slot]:
    """The parameters that a caller of `cls` sees."""
    member = cls.find("__new__")
    found = cls if traits(cls).is_named_tuple else traits(cls).initializer
    if member and member.function and (found is None or (found is cls and not cls.annotated)):
        found = member.function
    if isinstance(found, Function):
        slots = signatures.function_slots(found)
        return slots[1:] if slots and slots[0].kind != "*" else slots
    fields = cls.project.analysis(Registry).fields(found) if found else None
    return [signatures.field_slot(field) for field in fields or () if field.init]


class Simulation:
    """Its methods raise `Raised` where the user's code would, and `Unfollowable`."""

    def __init__(
        self, registration: Registration, choices: Choices, tables: Tables | None = None
    ) -> None:
        self.registration, self.cls = registration, registration.cls
        tables = {} if tables is None else tables
        self.run = Run(
            self.cls,
            registration.bound,
            EVALUATOR,
            choices.flips,
            prefers_defaults=choices.prefers_defaults,
            length=choices.length,
            tables=tables,
        )
        self.frame = Frame(self.run, self.cls.parent)
        self.entry = self.cls.heading.expr  # stands for each call that JAX or the user makes

    def begin(self, phase: Phase) -> None:
        self.run.earlier_steps += self.run.steps
        self.run.phase, self.run.steps = phase, 0

    def call(self, callee: v.Value, *args: v.Value, keywords: v.Map | None = None) -> v.Value:
        return calls.call(self.frame, self.entry, callee, list(args), keywords)

    def load(self, owner: v.Value, name: str) -> v.Value:
        return attributes.load(self.frame, self.entry, owner, name)

    def construct(self, extras: Sequence[str] = ()) -> v.Instance:
        """An instance made from a different symbol for each parameter. `**` gets the `extras`."""
        self.begin("construct")
        if self.cls.annotated and not (traits(self.cls).initializer or self.cls.bases):
            raise Unfollowable  # code elsewhere may make it a dataclass
        args: list[v.Value] = []
        keywords = v.Map()
        for slot in constructor_slots(self.cls):
            if slot.kind == "**":
                keywords.copies = (keywords,)
                keywords.entries |= {name: v.Argument(name) for name in extras}
            elif slot.kind == "*":
                extra = signatures.argument_for(slot._replace(annotation=None))
                args += containers.elements(self.frame, self.entry, extra)
            elif slot.kind == "keyword-only":
                keywords.entries[slot.name] = self._argument(slot)
            else:
                args.append(self._argument(slot))
        made = classes.construct(self.frame, self.entry, self.cls, args, keywords)
        if not isinstance(made, v.Instance) or made.cls is not self.cls:
            raise Unfollowable
        return made

    def _argument(self, slot: signatures.Slot) -> v.Value:
        is_left_out = slot.factory and self.run.prefers_defaults
        return (is_left_out and signatures.default(self.frame, slot)) or signatures.argument_for(
            slot
        )

    @memo_property
    def layout(self) -> Layout:
        """As it is declared, or as the code that registers the class computes it."""
        registry = self.cls.project.analysis(Registry)
        if declared := registry.layout(self.cls):
            return declared
        leaves, static = map(self._names, ("data_fields", "meta_fields"))
        fields = (field.name for field in registry.fields(self.cls) or () if not field.is_init_var)
        return Layout(
            leaves, static, tuple(field for field in fields if field not in leaves + static)
        )

    def _names(self, param: str) -> tuple[str, ...]:
        listed = self._registered(param)
        items = listed.items if isinstance(listed, v.Seq) and listed.kind != "set" else [listed]
        found = tuple(
            item.value
            for item in items
            if isinstance(item, v.Const) and isinstance(item.value, str)
        )
        if len(found) < len(items) or self.run.has_guessed:
            raise Unfollowable
        return found

    def _registered(self, param: str) -> v.Value:
        site = self.registration.site
        if site is None or param not in site.arguments or "*" in site.arguments:
            raise Unfollowable
        return names.shared(self.run, site.arguments[param])

    def flatten(self, instance: v.Instance, *, keyed: bool = False) -> Flat:
        self.begin("flatten")
        registration = self.registration
        if registration.style == "static":
            return Flat([], instance)
        if not registration.is_hand_written:
            leaves, static, _ = self.layout
            values = v.Seq("tuple", [self.load(instance, name) for name in static])
            return Flat([self.load(instance, name) for name in leaves], values)
        keyed = keyed or registration.flatten_name(keyed=False) is None
        name = registration.flatten_name(keyed=keyed) or ""
        if registration.style == "methods":
            result = self.call(self.load(instance, name))
        else:
            result = self.call(self._registered(name), instance)
        children, aux = self._halves(self.run.known(result))
        items = self._children(self.run.known(children))
        return Flat([self._without_key(item) for item in items] if keyed else items, aux)

    def _halves(self, result: v.Value) -> list[v.Value]:
        match result:
            case v.Seq(kind="tuple", items=[_, _]):
                return result.items
            case v.Seq(kind="tuple") if not self.run.assumed:
                raise Malformed(f"a tuple of {len(result.items)}, not the pair `(children, aux)`")
            case v.Seq(kind="list" | "iterator") | v.Map() | v.Const():
                kind = f"a Python {getattr(result, 'kind', 'dict')}"
                what = f"`{result.value!r}`" if isinstance(result, v.Const) else kind
                raise Malformed(f"{what}, not the tuple `(children, aux)`")
        raise Unfollowable

    def _children(self, children: v.Value) -> list[v.Value]:
        kind = self.run.hint(children).kind
        if kind == "array":
            raise Malformed("a bare array as its children, which JAX splits into rows")
        if kind == "mapping" and (isinstance(children, v.Symbol) or v.parts(children)):
            raise Malformed("a dict as its children, of which JAX takes only the keys")
        is_none = isinstance(children, v.Const) and children.value is None
        if kind in ("number", "int", "bool") or (is_none and not self.run.pinned):
            raise Malformed(
                f"{'None' if is_none else 'a number'} as its children, which JAX cannot iterate"
            )
        if is_none:
            raise Unfollowable
        return containers.elements(self.frame, self.entry, children)

    def _without_key(self, pair: v.Value) -> v.Value:
        if isinstance(pair, v.Seq) and len(pair.items) == 2:
            if isinstance(pair.items[1], v.Term) and pair.items[1].op in jax.PATH_KEYS:
                raise Malformed("`(child, key)` pairs, where JAX expects `(key, child)`")
            return pair.items[1]
        if isinstance(pair, v.Argument) and pair.hint.kind != "sequence":
            raise Malformed("children without keys, where JAX expects `(key, child)` pairs")
        raise Unfollowable

    def unflatten(self, flat: Flat, phase: Phase = "unflatten", *, swap: bool = False) -> v.Value:
        self.begin(phase)
        style, cls = self.registration.style, v.named(self.cls)
        if self.registration.is_hand_written:
            is_method = style == "methods"
            callee = (
                self.load(cls, "tree_unflatten")
                if is_method
                else self._registered("unflatten_func")
            )
            given = [flat.aux, v.Seq("tuple", list(flat.children))]
            return self.call(callee, *(reversed(given) if swap else given))
        if style == "static":
            return flat.aux
        if style == "tuple":
            return self.call(cls, *flat.children)
        leaves, static, _ = self.layout
        fields = zip((*leaves, *static), (*flat.children, *v.parts(flat.aux)), strict=True)
        keywords = v.Map(dict(fields))
        if style not in SKIP_CONSTRUCTOR:
            return self.call(cls, keywords=keywords)
        made = v.Instance(self.cls, keywords)
        if style == "chex" and self.cls.find("__post_init__"):
            self.call(self.load(made, "__post_init__"))
        return made

    def placeholders(self, flat: Flat) -> Flat:
        self.begin("placeholders")
        return Flat(
            [containers.leaf(self.frame, child) for child in flat.children], v.copied(flat.aux)
        )
