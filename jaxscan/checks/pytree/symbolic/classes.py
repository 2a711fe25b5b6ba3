"""Making instances."""

from __future__ import annotations

from jaxscan.checks.pytree.symbolic import attributes, names, signatures
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Unfollowable
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.types import Hint
from jaxscan.semantic.scopes import Class, Function
from jaxscan.syntax import nodes as n


def _registry(cls: Class) -> Registry:
    return cls.project.analysis(Registry)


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
        v.let_escape(given)
        return frame.term(node, "new", [v.named(cls), *given], Hint("object", cls=cls))
    if hook := cls.method("__new__"):
        made = frame.call(node, v.named(hook), [v.named(cls), *args], keywords)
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
            held[field.name] = Frame(frame.run, scope).call(expr, converter, [held[field.name]])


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
        frame.call(node, v.named(found), [instance, *args], keywords)
    elif isinstance(found, Class):
        if "__init__" in found.bindings:
            raise Unfollowable
        extras = _fill(frame, node, instance, found, args, keywords)
        if hook := instance.cls.method("__post_init__"):
            frame.call(node, v.named(hook), [instance, *extras])
    elif all(
        isinstance(ancestor, Class) for ancestor in instance.cls.mro
    ) and not instance.cls.find("__new__"):
        signatures.pass_arguments(frame, node, instance.cls.name, [], args, keywords)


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
    if fields is None or not all(field.is_known for field in fields):
        raise Unfollowable
    slots = [signatures.field_slot(field) for field in fields if field.init]
    given = signatures.pass_arguments(
        frame, node, cls.name, slots, args, keywords, is_constructor=True
    )
    for field in fields:
        value = given.get(field.name) or signatures.default(frame, signatures.field_slot(field))
        if value and not field.is_init_var:
            inside = Frame(frame.run, field.owner)
            attributes.store_directly(inside, field.name_node, instance, field.name, value)
    return [given[field.name] for field in fields if field.is_init_var and field.name in given]
