"""Making instances."""

from __future__ import annotations

from collections.abc import Iterator

from jaxscan.checks.pytree.symbolic import attributes, calls, names, signatures
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Unfollowable
from jaxscan.infer.pytrees.fields import Field
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.types import Hint
from jaxscan.semantic.facts import last_word
from jaxscan.semantic.hierarchy import Member
from jaxscan.semantic.scopes import Class, Function
from jaxscan.syntax import nodes as n

_DESCRIPTOR_METHODS = ("__set__", "__get__")


def _registry(cls: Class) -> Registry:
    return cls.project.analysis(Registry)


def is_descriptor(member: Member) -> bool:
    expr = member.bindings[-1].value
    if not isinstance(expr, n.Call):
        return False
    maker = member.owner.resolve(expr.func).target
    has_protocol = isinstance(maker, Class) and any(map(maker.find, _DESCRIPTOR_METHODS))
    return has_protocol or last_word(expr.func) == "property"


def construct(
    frame: Frame, node: n.Expr, cls: Class, args: list[v.Value], keywords: v.Map
) -> v.Value:
    run = frame.run
    is_record = _registry(cls).fields(cls) is not None and not cls.find("__init__")
    is_related = run.cls in cls.mro or cls in run.cls.mro
    is_sibling = run.phase != "construct" and traits(cls).root is traits(run.cls).root
    is_plain = is_record and not cls.find("__post_init__") and traits(cls).has_known_bases
    if not (is_related or is_sibling or is_plain) or not traits(cls).is_as_written:
        given = [*args, *keywords.entries.values()]
        calls.let_escape(given)
        return frame.term(node, "new", [v.named(cls), *given], Hint("object", cls=cls))
    if hook := cls.method("__new__"):
        made = calls.call(frame, node, v.named(hook), [v.named(cls), *args], keywords)
    else:
        made = allocate(frame, node, cls, args if traits(cls).is_named_tuple else [], keywords)
    if isinstance(made, v.Instance) and not traits(cls).is_named_tuple:
        initialize(frame, node, made, traits(cls).initializer, args, keywords)
        if traits(cls).style == "equinox":
            _convert(frame, made)
    return made


def _convert(frame: Frame, instance: v.Instance) -> None:
    held = instance.attributes.entries
    for field in _registry(instance.cls).fields(instance.cls) or ():
        if field.converter and field.name in held:
            scope, expr = field.converter
            converter = names.shared(frame.run, field.converter)
            held[field.name] = calls.call(
                Frame(frame.run, scope), expr, converter, [held[field.name]]
            )


def allocate(
    frame: Frame, node: n.Expr, cls: Class, args: list[v.Value], keywords: v.Map
) -> v.Instance:
    made = v.Instance(cls, origin=frame.origin(node), escapes=int(traits(cls).has_hidden_state))
    frame.run.constructions.append((made, frame.code(node)))
    if traits(cls).is_named_tuple:
        _fill(frame, node, made, cls, args, keywords)
    return made


def initialize(
    frame: Frame,
    node: n.Expr,
    instance: v.Instance,
    found: Function | Class | None,
    args: list[v.Value],
    keywords: v.Map,
) -> None:
    if isinstance(found, Function):
        calls.call(frame, node, v.named(found), [instance, *args], keywords)
    elif isinstance(found, Class):
        if "__init__" in found.bindings:
            raise Unfollowable
        extras = _fill(frame, node, instance, found, args, keywords)
        if hook := instance.cls.method("__post_init__"):
            calls.call(frame, node, v.named(hook), [instance, *extras])
    elif all(isinstance(at, Class) for at in instance.cls.mro) and not instance.cls.find("__new__"):
        signatures.bind(frame, node, instance.cls.name, [], args, keywords)


def _fill(
    frame: Frame,
    node: n.Expr,
    instance: v.Instance,
    cls: Class,
    args: list[v.Value],
    keywords: v.Map,
) -> list[v.Value]:
    """Sets the fields as a generated constructor does, and returns the `InitVar`s."""
    fields = _registry(cls).fields(cls)
    if fields is None or not all(at.is_known for at in fields):
        raise Unfollowable
    slots = [signatures.field_slot(at) for at in fields if at.init]
    given = signatures.bind(frame, node, cls.name, slots, args, keywords, is_constructor=True)
    for field in fields:
        value = given.get(field.name) or signatures.default(frame, signatures.field_slot(field))
        if value and not field.is_init_var:
            inside = Frame(frame.run, field.owner)
            attributes.store_directly(inside, field.name_node, instance, field.name, value)
    return [given[at.name] for at in fields if at.is_init_var and at.name in given]


def may_be_given(frame: Frame, keywords: v.Map, name: str) -> bool:
    """Whether the user may have passed `name` through the constructor's `**kwargs`."""
    return frame.run.phase == "construct" and bool(keywords.copies) and name not in keywords.taken


def give(keywords: v.Map, argument: v.Argument) -> v.Argument:
    argument.is_forwarded = True
    for copy in keywords.copies:
        copy.entries[argument.name] = argument
    return argument


def field_records(frame: Frame, node: n.Expr, cls: Class) -> Iterator[tuple[str, v.Record]]:
    """What `dataclasses.fields` gives."""
    fields = _registry(cls).fields(cls)
    if fields is None or not traits(cls).has_known_bases:
        raise Unfollowable
    for field in fields:
        known = {"name": v.Const(field.name), "init": v.Const(field.init)}
        if not field.is_init_var:
            yield field.name, v.Record({**known, "metadata": _metadata(frame, node, field)})


def _metadata(frame: Frame, node: n.Expr, field: Field) -> v.Value:
    if field.metadata is None:
        return v.Map() if field.is_known and not field.markers else frame.opaque(node)
    return names.shared(frame.run, field.metadata)
