"""Reading and setting attributes: properties, setters, class variables and `super()`."""

from __future__ import annotations

from collections.abc import Iterator

from jaxscan.checks.pytree.symbolic import containers, names
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Unfollowable
from jaxscan.infer.pytrees.fields import Field
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.types import ARRAY, NOTHING, Hint
from jaxscan.semantic.attributes import access, is_cached_property
from jaxscan.semantic.scopes import Class, Code, Function, Member
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

ARRAY_ATTRIBUTES = {
    "shape": Hint("sequence", Hint("int")),
    "ndim": Hint("int"),
    "size": Hint("int"),
    "dtype": Hint("dtype"),
    **dict.fromkeys(["T", "mT", "real", "imag", "at"], ARRAY),
}
_OBJECT_METHODS = ("__new__", "__init__", "__setattr__", "__init_subclass__", "__post_init__")


def load(frame: Frame, node: n.Expr, owner: v.Value, name: str) -> v.Value:
    found = find(frame, node, owner, name)
    if found is None:
        owner = frame.run.known(owner)
        if isinstance(owner, v.Const):
            raise frame.fail(node, "type", f"None has no attribute `{name}`", name)
        raise frame.fail(node, "missing", f"`{name}` has not been set", name)
    return found


def find(frame: Frame, node: n.Expr, owner: v.Value, name: str) -> v.Value | None:
    """None if there surely is no such attribute."""
    match owner := frame.run.known(owner):
        case v.Instance():
            return _of_instance(frame, node, owner, name)
        case v.Named():
            if cls := v.class_in(owner):
                return _of_class(frame, node, owner, cls, name)
            reference = frame.scope.project.resolver.attribute(owner.reference, name)
            return names.from_reference(frame, node, reference)
        case v.Super(receiver=receiver):
            cls = receiver.cls if isinstance(receiver, v.Instance) else v.class_in(receiver)
            member = cls and cls.find(name, after=owner.after)
            return _member(frame, node, receiver, member) if member else v.Builtin(owner, name)
        case v.Const(value=None):
            return None
        case v.Namespace() if name == "get":
            return v.Builtin(owner, name)
        case v.TreeDef() if name == "unflatten":
            return v.Builtin(owner, name)
        case v.Leaf(hint=Hint(kind="object")) if name not in ARRAY_ATTRIBUTES:
            return find(frame, node, owner.original, name)  # JAX hands over one of the same class
        case v.Record() if name in owner.attributes:
            return owner.attributes[name]
        case v.Term(op="new", hint=Hint(cls=Class() as made)):
            member = made.find(name)
            if member and member.function and not member.function.decorators:
                method = frame.term(node, f".{name}", [owner])
                return v.Partial(
                    method, [], is_method=True, origin=owner.origin and frame.origin(node)
                )
        case v.Symbol() if name in ARRAY_ATTRIBUTES:
            frame.touch(node, [owner])
            hint = ARRAY_ATTRIBUTES[name]
            is_sure = hint is not ARRAY or owner.hint.kind == "array"
            return frame.term(node, f".{name}", [owner], hint if is_sure else NOTHING)
    return frame.term(node, f".{name}", [owner])


def _of_instance(frame: Frame, node: n.Expr, owner: v.Instance, name: str) -> v.Value | None:
    if name == "__dict__":
        owner.reads.add(name)
        return owner.attributes
    if name == "__class__":
        return v.named(owner.cls)
    member = owner.cls.find(name)
    function = member and member.function
    is_computed = function and function.kind == "property" and not is_cached_property(function)
    owner.reads.add(name)
    if name in owner.attributes.entries and not is_computed:
        return owner.attributes.entries[name]
    if member:
        return _member(frame, node, owner, member)
    if name in ("_asdict", "_fields") and traits(owner.cls).is_named_tuple:
        keys = v.Seq("tuple", [v.Const(name) for name in owner.state])
        return keys if name == "_fields" else v.Builtin(owner.attributes, "copy")
    if found := frame.run.memo.get((owner.cls, name)):
        return found
    is_open = owner.escapes or owner.cls.find("__getattr__") or name.startswith("__")
    if is_open or not traits(owner.cls).lacks(name):
        return frame.term(node, f".{name}", [owner])
    return None


def _of_class(frame: Frame, node: n.Expr, owner: v.Named, cls: Class, name: str) -> v.Value | None:
    if found := frame.run.memo.get((cls, name)):
        return found
    if member := cls.find(name):
        return _member(frame, node, owner, member)
    match name:
        case "__name__" | "__qualname__":
            return v.Const(cls.name)
        case "__mro__":
            return v.Seq(
                "tuple", [v.named(ancestor) for ancestor in cls.mro if isinstance(ancestor, Class)]
            )
        case "__dict__":
            return v.Namespace(cls)
        case "__annotations__":
            return v.Map({name: frame.opaque(node) for name in cls.annotated})
        case "__dataclass_fields__":
            return v.Map(dict(field_records(frame, node, cls)))
    if name in _OBJECT_METHODS:
        return v.Builtin(owner, name)
    if name.startswith("__") or not traits(cls).lacks(name):
        return frame.term(node, f".{name}", [owner])
    return None


def _member(frame: Frame, node: n.Expr, receiver: v.Value, member: Member) -> v.Value:
    function, how = member.function, access(member, on_instance=isinstance(receiver, v.Instance))
    if function is None or function.owner is None:
        return class_variable(frame, node, member)
    if how == "function":
        return v.named(function)
    if how == "classmethod":
        cls = v.named(receiver.cls) if isinstance(receiver, v.Instance) else receiver
        return v.Partial(v.named(function), [cls], is_method=True)
    if how == "method":
        return v.Partial(v.named(function), [receiver], is_method=True, origin=frame.origin(node))
    value = frame.call(node, v.named(function), [receiver])
    if is_cached_property(function) and isinstance(receiver, v.Instance):
        receiver.attributes.entries[member.name] = value
    return value


def class_variable(frame: Frame, node: n.Expr, member: Member) -> v.Value:
    expr = member.bindings[-1].value
    if expr is None or len(member.bindings) > 1 or traits(member.owner).is_patched(member.name):
        reference = member.resolve()
        if isinstance(reference.target, Class | Function):
            return v.Named(reference)
        with frame.run.shared():
            return frame.term(node, f".{member.name}", [v.named(member.owner)])
    return names.constant(frame, Code(member.owner, expr))


def own_variable(frame: Frame, node: n.Expr, cls: Class, args: list[v.Value]) -> v.Value:
    """`cls.__dict__.get(*args)`."""
    match args:
        case [v.Const(value=str(name)), *default]:
            if name in cls.bindings and (member := cls.find(name)):
                return class_variable(frame, node, member)
            if not name.startswith("__") and not traits(cls).is_patched(name):
                return default[0] if default else v.Const(None)
    raise Unfollowable


def store(frame: Frame, node: n.Expr, owner: v.Value, name: str, value: v.Value) -> None:
    if not isinstance(owner, v.Instance):
        if cls := v.class_in(owner):
            frame.run.memo[cls, name] = value
        elif isinstance(owner, v.Symbol):
            frame.run.mutations.append((owner, frame.code(node)))
            containers.absorb(owner, [value])
    elif hook := owner.cls.method("__setattr__"):
        frame.call(node, v.named(hook), [owner, v.Const(name), value])
    elif traits(owner.cls).is_frozen:
        raise frame.fail(node, "read-only", f"it sets `{name}` on a frozen dataclass", name)
    else:
        store_directly(frame, node, owner, name, value)


def store_directly(
    frame: Frame, node: n.Expr, owner: v.Instance, name: str, value: v.Value
) -> None:
    """As `object.__setattr__` does."""
    member = owner.cls.find(name)
    function = member and member.function
    if name == "__class__":
        raise Unfollowable
    if name == "__dict__":
        owner.attributes = value if isinstance(value, v.Map) else v.Map()
        owner.escapes += not isinstance(value, v.Map)
    elif member and function and function.kind == "property" and not is_cached_property(function):
        setters = (method for method in member.owner.methods if method.name == name)
        setter = next(
            (method for method in setters if "setter" in map(last_word, method.decorators)), None
        )
        if setter is None:
            raise frame.fail(node, "read-only", f"it sets the read-only property `{name}`", name)
        frame.call(node, v.named(setter), [owner, value])
    elif member and _is_descriptor(member):
        raise Unfollowable
    else:
        owner.attributes.entries[name] = value
        owner.stores[name] = frame.code(node)


def _is_descriptor(member: Member) -> bool:
    expr = member.bindings[-1].value
    if not isinstance(expr, n.Call):
        return False
    maker = member.owner.resolve(expr.func).target
    has_protocol = isinstance(maker, Class) and any(map(maker.find, ("__set__", "__get__")))
    return has_protocol or last_word(expr.func) == "property"


def field_records(frame: Frame, node: n.Expr, cls: Class) -> Iterator[tuple[str, v.Record]]:
    """What `dataclasses.fields` gives."""
    fields = cls.project.analysis(Registry).fields(cls)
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
