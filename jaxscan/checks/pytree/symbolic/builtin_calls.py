"""What Python's builtins and the methods of strings do, as far as pytrees are concerned."""

from __future__ import annotations

from jaxscan.checks.pytree.symbolic import attributes, classes, conditions, containers
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Unfollowable
from jaxscan.infer.types import CONTAINERS, NOTHING, Hint
from jaxscan.semantic.scopes import Function
from jaxscan.syntax import nodes as n

_SCALARS = {"float": Hint("number"), "complex": Hint("number"), "int": Hint("int")}


_PURE = ("repr", "str", "print", "id", "hash", "callable", "format")


def call(
    frame: Frame, node: n.Expr, name: str, args: list[v.Value], keywords: v.Map
) -> v.Value | None:
    """None if there is no model of the call."""
    return _collection(frame, node, name, args, keywords) or _builtin(frame, node, name, args)


def _collection(
    frame: Frame, node: n.Expr, name: str, args: list[v.Value], keywords: v.Map
) -> v.Value | None:
    def items(value: v.Value) -> list[v.Value]:
        return containers.elements(frame, node, value)

    def iterator(values: list[v.Value]) -> v.Seq:
        return containers.sequence(frame, node, "iterator", values)

    match name, [frame.run.known(arg) for arg in args]:
        case "tuple", [v.Argument() | v.Term() as value] if value.hint.kind != "set":
            return frame.term(node, "tuple", [value], Hint("sequence", value.hint.item))
        case "tuple" | "list" | "set" | "frozenset", [] | [_]:
            kind: v.SeqKind = "tuple" if name == "tuple" else "list" if name == "list" else "set"
            return containers.sequence(frame, node, kind, items(args[0]) if args else [])
        case "dict", [] | [_]:
            held = containers.entries(frame, node, args[0]) if args else {}
            return v.Map(held | keywords.entries, origin=frame.origin(node))
        case "sorted", [value]:
            return _sorted(frame, node, value, keywords)
        case "zip", _:
            return iterator(
                [v.Seq("tuple", [*row]) for row in zip(*map(items, args), strict=False)]
            )
        case "enumerate", [value]:
            return iterator(
                [v.Seq("tuple", [v.Const(i), value]) for i, value in enumerate(items(value))]
            )
        case "reversed", [value]:
            return iterator(items(value)[::-1])
        case "iter", [value]:
            return iterator(items(value))
        case "next", [v.Seq(items=[_, *_]) as value, *_]:
            return value.items.pop(0)
        case "map", [callee, value]:
            return iterator([frame.call(node, callee, [value]) for value in items(value)])
        case "range", [v.Const(value=int(stop))] if stop < 100:
            return v.Seq("tuple", [v.Const(number) for number in range(stop)])
        case "any" | "all", [v.Seq() as value]:
            truths = [frame.run.known(item) for item in value.items]
            if all(isinstance(value, v.Const) for value in truths):
                answers = (conditions.truth(frame, node, value) for value in truths)
                return v.Const(any(answers) if name == "any" else all(answers))
    return None


def _sorted(frame: Frame, node: n.Expr, value: v.Value, keywords: v.Map) -> v.Seq:
    run = frame.run
    before = run.iterates_set
    found = containers.elements(frame, node, value)
    run.iterates_set = before
    heads = [
        value.items[0] if isinstance(value, v.Seq) and value.items else value for value in found
    ]
    labels = [str(head.value) for head in heads if isinstance(head, v.Const)]
    if len(labels) == len(found) and not keywords.entries:
        found = [found[i] for i in sorted(range(len(found)), key=labels.__getitem__)]
    elif labels:
        raise Unfollowable
    elif len(places := [i for i in map(_element_index, heads) if i is not None]) == len(found):
        # Any order may be the sorted one, so take one that differs from the order of insertion.
        found = [found[i] for i in sorted(range(len(found)), key=lambda i: -places[i])]
    elif run.reverses_sets and run.hint(value).kind == "set":
        found.reverse()
    return containers.sequence(frame, node, "list", found)


def _element_index(value: v.Value) -> int | None:
    match value:
        case v.Term(op="element", operands=[_, v.Const(value=int(index))]):
            return index
    return None


def _builtin(frame: Frame, node: n.Expr, name: str, args: list[v.Value]) -> v.Value | None:
    run = frame.run
    match name, [run.known(arg) for arg in args]:
        case "super", []:
            return _super(frame)
        case "super", [after, receiver] if cls := v.class_in(after):
            return v.Super(cls, receiver)
        case "isinstance", [value, wanted]:
            return v.Const(conditions.is_instance(frame, node, value, wanted))
        case "issubclass", [low, high] if (cls := v.class_in(low)) and v.class_in(high):
            return v.Const(v.class_in(high) in cls.mro)
        case "type", [v.Instance(cls=own)]:
            return v.named(own)
        case "type", [value]:
            return frame.term(node, "type", [value])
        case "vars", [value]:
            return attributes.load(frame, node, value, "__dict__")
        case "getattr" | "hasattr", [owner, v.Const(value=str(attribute)), *rest]:
            return _reflect(frame, node, owner, attribute, rest, is_test=name == "hasattr")
        case "setattr" | "object.__setattr__", [_, _, _]:
            return set_attribute(frame, node, args, is_direct=name != "setattr")
        case "object.__new__" | "tuple.__new__", [first, *rest] if cls := v.class_in(first):
            values = [value for arg in rest for value in containers.elements(frame, node, arg)]
            return classes.allocate(frame, node, cls, values, v.Map())
        case "len", [v.Seq() | v.Map() as value]:
            return v.Const(len(value.items if isinstance(value, v.Seq) else value.entries))
        case "len", [value]:
            return _length(frame, node, value)
        case "float", [v.Const(value="nan")]:
            return frame.term(node, "nan", hint=Hint("number"))
        case "int" | "float", [v.Const(value=int() | float()) as number]:
            return number
        case "int" | "float" | "complex" | "abs" | "round" | "min" | "max", _:
            frame.touch(node, args)
            return frame.term(node, f"array.{name}", args, _SCALARS.get(name, NOTHING))
        case "hash" | "repr" | "str", [v.Instance() as owner] if owner.cls.find(f"__{name}__"):
            return frame.call(node, attributes.load(frame, node, owner, f"__{name}__"), [])
        case "callable", [value] if (kind := run.hint(value).kind) not in (None, "object", "dtype"):
            return v.Const(kind == "function")
        case "bool", [value]:
            frame.touch(node, args)
            return v.Const(conditions.truth(frame, node, value))
    hint = Hint("str") if name in ("str", "repr") else NOTHING
    if name in _PURE and not any(isinstance(arg, v.Instance) for arg in args):
        return frame.term(node, name, args, hint)
    return None


def _super(frame: Frame) -> v.Super:
    current: v.Locals | None = frame
    while current is not None:
        owner = current.scope.owner if isinstance(current.scope, Function) else None
        if owner and current.receiver:
            return v.Super(owner, current.receiver)
        current = current.parent
    raise Unfollowable


def _length(frame: Frame, node: n.Expr, value: v.Value) -> v.Value:
    if isinstance(value, v.Leaf):
        frame.touch(node, [value], may_be_container=True)
        value = value.original
    if isinstance(value, v.Term) and value.op == "tuple":
        value = value.operands[0]
    is_counted = frame.run.phase != "construct" and frame.run.hint(value).kind in CONTAINERS
    if value in frame.run.elements or is_counted:
        return v.Const(len(containers.elements(frame, node, value)))
    return frame.term(node, "len", [value], Hint("int"))


def _reflect(
    frame: Frame, node: n.Expr, owner: v.Value, name: str, rest: list[v.Value], *, is_test: bool
) -> v.Value:
    if isinstance(owner, v.Symbol) and (is_test or rest):
        if is_test and (name in attributes.ARRAY_ATTRIBUTES or name.startswith("__")):
            return v.Const(conditions.is_array(frame, node, owner))
        if is_test and isinstance(owner, v.Leaf):
            frame.run.is_guarded = True
        return frame.term(node, f"has.{name}" if is_test else f".{name}", [owner, *rest])
    if not is_test and not rest:
        return attributes.load(frame, node, owner, name)
    found = attributes.find(frame, node, owner, name)
    if not is_test:
        return found or rest[0]
    is_unsure = isinstance(found, v.Term) and found.operands == (owner,)
    return frame.term(node, f"has.{name}", [owner]) if is_unsure else v.Const(found is not None)


def set_attribute(frame: Frame, node: n.Expr, args: list[v.Value], *, is_direct: bool) -> v.Value:
    owner, name, value = args
    name = frame.run.known(name)
    if not isinstance(name, v.Const):
        containers.absorb(owner, [value])
    elif is_direct and isinstance(owner, v.Instance):
        attributes.store_directly(frame, node, owner, str(name.value), value)
    else:
        attributes.store(frame, node, owner, str(name.value), value)
    return v.Const(None)


def string_method(
    frame: Frame, node: n.Expr, owner: v.Const, name: str, args: list[v.Value]
) -> v.Value:
    texts = [arg.value for arg in args if isinstance(arg, v.Const) and isinstance(arg.value, str)]
    if len(texts) == len(args) and isinstance(owner.value, str):
        if name in ("startswith", "endswith", "lstrip", "removeprefix") and len(texts) == 1:
            return v.Const(getattr(owner.value, name)(*texts))
        if name == "split" and len(texts) < 2 and all(texts):
            return v.Seq(
                "list", [v.Const(word) for word in owner.value.split(texts[0] if texts else None)]
            )
    return frame.term(node, f".{name}()", [owner, *args])
