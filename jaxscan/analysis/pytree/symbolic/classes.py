"""Making instances, and what may be assumed about a class."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from jaxscan.analysis.facts import last_word
from jaxscan.analysis.hierarchy import Member
from jaxscan.analysis.project import Project
from jaxscan.analysis.pytree import frameworks
from jaxscan.analysis.pytree.fields import Field, literal
from jaxscan.analysis.pytree.following import UNKNOWN
from jaxscan.analysis.pytree.hints import Hint
from jaxscan.analysis.pytree.registry import Registry
from jaxscan.analysis.pytree.symbolic import attributes, calls, names, signatures
from jaxscan.analysis.pytree.symbolic import values as v
from jaxscan.analysis.pytree.symbolic.run import Frame, Unfollowable
from jaxscan.analysis.resolver import External, Reference
from jaxscan.analysis.scopes import Class, Function, Module
from jaxscan.syntax import nodes as n

_STATELESS = frameworks.EMPTY_BASES | {"builtins.Exception"}
_STORE = re.compile(r"\.(?<!self\.)(\w+)\s*[+|]?=(?!=)")
_CLASS_NAME = re.compile(r"(cls\w*|klass|class__|\b_?[A-Z]\w*|\))$")
_DESCRIPTOR_METHODS = ("__set__", "__get__")


class _Memos:
    def __init__(self, project: Project) -> None:
        self.patched = cache(_patched_names)


def _patched_names(module: Module) -> set[str]:
    text = module.text
    stores = _STORE.finditer(text)
    return {at[1] for at in stores if _CLASS_NAME.search(text, max(at.start() - 40, 0), at.start())}


def _registry(cls: Class) -> Registry:
    return cls.project.analysis(Registry)


def _style(cls: Class) -> frameworks.Style | None:
    return frameworks.BASES.get(cls.inherits(frameworks.BASE_NAMES) or "")


def is_named_tuple(cls: Class) -> bool:
    return _style(cls) == "tuple"


def is_machinery(cls: Class) -> bool:
    """Whether it is a framework's own base class, where the framework is the project."""
    return cls.project.resolver.which(Reference(cls), frameworks.EMPTY_BASES) is not None


def lineage(cls: Class) -> list[Class]:
    """It and its ancestors in the project."""
    return [at for at in cls.mro if isinstance(at, Class) and not is_machinery(at)]


def has_known_bases(cls: Class) -> bool:
    others = (at for at in cls.mro if not isinstance(at, Class))
    return all(isinstance(at, External) and at.name in _STATELESS for at in others)


def is_as_written(cls: Class) -> bool:
    """False if a decorator may have given it or a base other methods than its source shows."""
    for ancestor in lineage(cls):
        if any(site.api == UNKNOWN for site in _registry(cls).decorations(ancestor)):
            return False
        for decorator in ancestor.decorators:
            callee = decorator.func if isinstance(decorator, n.Call) else decorator
            reference = ancestor.parent.resolve(callee)
            if reference.under("attr") or reference.under("attrs"):
                return False
            own = reference.target
            is_framework = ancestor.parent.which(callee, frameworks.CLASS_TRANSFORMS)
            source = own.module.source(own.header) if isinstance(own, Function) else ""
            if not is_framework and re.search(r"\.__(init|new|eq)__ = |setattr\(cl", source):
                return False
    return True


def is_patched(cls: Class, name: str) -> bool:
    """Whether code beside the class sets this attribute on a class."""
    return name in cls.project.analysis(_Memos).patched(cls.module)


def is_closed(cls: Class, name: str) -> bool:
    """Whether the class surely lacks an attribute that no class body in its MRO binds."""
    own = lineage(cls)
    is_decorated = any(
        isinstance(at.parent.resolve(getattr(decorator, "func", decorator)).target, Function)
        for at in own
        for decorator in at.decorators
    )
    is_framework = _style(cls) is not None
    return has_known_bases(cls) and not (
        is_decorated or is_framework or any(is_patched(at, name) for at in own)
    )


def is_frozen(cls: Class) -> bool:
    options = _registry(cls).dataclass_options(cls)
    return options is not None and literal(options.get("frozen")) is True


def is_descriptor(member: Member) -> bool:
    expr = member.bindings[-1].value
    if not isinstance(expr, n.Call):
        return False
    maker = member.owner.resolve(expr.func).target
    has_protocol = isinstance(maker, Class) and any(map(maker.find, _DESCRIPTOR_METHODS))
    return has_protocol or last_word(expr.func) == "property"


def initializer(cls: Class, after: Class | None = None) -> Function | Class | None:
    """The `__init__` that runs: a function, or the dataclass for which it was generated."""
    order = lineage(cls)
    order = order[order.index(after) + 1 :] if after in order else order
    is_equinox = _style(cls) == "equinox"
    for ancestor in order:
        if "__init__" in ancestor.bindings:
            member = ancestor.find("__init__")
            if member is None or member.function is None:
                raise Unfollowable
            return member.function
        options = _registry(cls).dataclass_options(ancestor)
        if not is_equinox and options is not None and literal(options.get("init")) is not False:
            return ancestor
    return order[0] if is_equinox and order else None


def construct(
    frame: Frame, node: n.Expr, cls: Class, args: list[v.Value], keywords: v.Map
) -> v.Value:
    run = frame.run
    is_record = _registry(cls).fields(cls) is not None and not cls.find("__init__")
    is_related = run.cls in cls.mro or cls in run.cls.mro
    is_sibling = run.phase != "construct" and not set(lineage(cls)).isdisjoint(lineage(run.cls))
    is_plain = is_record and not cls.find("__post_init__") and has_known_bases(cls)
    if not (is_related or is_sibling or is_plain) or not is_as_written(cls):
        given = [*args, *keywords.entries.values()]
        calls.let_escape(given)
        return frame.term(node, "new", [v.named(cls), *given], Hint("object", cls=cls))
    if (member := cls.find("__new__")) and member.function:
        made = calls.call(frame, node, v.named(member.function), [v.named(cls), *args], keywords)
    else:
        made = allocate(frame, node, cls, args if is_named_tuple(cls) else [], keywords)
    if isinstance(made, v.Instance) and not is_named_tuple(cls):
        initialize(frame, node, made, initializer(cls), args, keywords)
        if _style(cls) == "equinox":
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
    made = v.Instance(cls, origin=frame.origin(node), escapes=int(not has_known_bases(cls)))
    frame.run.constructions.append((made, frame.code(node)))
    if is_named_tuple(cls):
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
        extras = _fill(frame, node, instance, found, args, keywords)
        if (member := instance.cls.find("__post_init__")) and member.function:
            calls.call(frame, node, v.named(member.function), [instance, *extras])
    elif instance.cls.mro == tuple(lineage(instance.cls)) and not instance.cls.find("__new__"):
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
    if fields is None or not has_known_bases(cls):
        raise Unfollowable
    for field in fields:
        known = {"name": v.Const(field.name), "init": v.Const(field.init)}
        if not field.is_init_var:
            yield field.name, v.Record({**known, "metadata": _metadata(frame, node, field)})


def _metadata(frame: Frame, node: n.Expr, field: Field) -> v.Value:
    if field.metadata is None:
        return v.Map() if field.is_known and not field.markers else frame.opaque(node)
    return names.shared(frame.run, field.metadata)
