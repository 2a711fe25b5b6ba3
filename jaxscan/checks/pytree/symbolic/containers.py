"""Tuples, lists, sets and dicts: real ones, and symbols that are used as one."""

from __future__ import annotations

from collections.abc import Hashable

from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Unfollowable, equal
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.types import ARRAY, CONTAINERS, NOTHING, NUMERIC, Hint
from jaxscan.source.terms import MUTATORS
from jaxscan.syntax import nodes as n


def sequence(frame: Frame, node: n.Expr, kind: v.SeqKind, items: list[v.Value]) -> v.Seq:
    frame.run.step(len(items) // 4)
    if kind == "set":
        items = list({frame.run.key(item): item for item in items}.values())
    return v.Seq(kind, items, origin=frame.origin(node))


def as_key(frame: Frame, node: n.Expr, value: v.Value) -> Hashable:
    value = frame.run.known(value)
    if isinstance(value, v.Const):
        return value.value
    return value if isinstance(value, v.Symbol) else frame.term(node, "key", [value])


def elements(frame: Frame, node: n.Expr, value: v.Value, count: int | None = None) -> list[v.Value]:
    """What iterating gives. A symbol gives `count` terms, or else an assumed few."""
    run = frame.run
    match value := run.known(value):
        case v.Seq():
            items = list(value.items)
        case v.Map():
            items = [v.key_value(key) for key in value.entries]
        case v.Leaf():
            frame.touch(node, [value], may_be_container=True)
            items = elements(frame, node, value.original, count)
            return items if value.hint.kind == "mapping" else [leaf(frame, item) for item in items]
        case v.Argument(hint=Hint(kind="int" | "bool")) if run.phase == "unflatten":
            raise frame.fail(node, "type", f"the number `{value.name}` cannot be iterated")
        case v.Const(value=str(text)):
            items = [v.Const(character) for character in text]
        case v.Symbol():
            items = list(_symbolic_elements(frame, node, value, count))
        case v.Instance() if traits(value.cls).is_named_tuple:
            items = list(value.state.values())
        case v.Const(value=None | int() | float()):
            raise frame.fail(node, "type", f"`{value.value}` cannot be iterated")
        case _:
            raise Unfollowable
    run.step(len(items) // 4)
    is_set = len(items) > 1 and run.hint(value).kind == "set"
    # Numbers hash alike in every process.
    if is_set and any(run.hint(item).kind not in NUMERIC for item in items):
        run.iterates_set = run.iterates_set or frame.code(node)
        return items[::-1] if run.reverses_sets else items
    return items


def _symbolic_elements(
    frame: Frame, node: n.Expr, value: v.Symbol, count: int | None
) -> list[v.Value]:
    run = frame.run
    if isinstance(value, v.Term) and value.op == "tuple":
        return elements(frame, node, value.operands[0], count)
    if value not in run.elements:
        run.assumed += [value] if count is None else []
        # Without the user's data in it, it is a table that could not be read, such as of names.
        run.has_guessed |= not value.sources and count is None and run.phase != "construct"
        hint = NOTHING if value.hint.kind == "mapping" else _item_hint(value.hint)
        run.elements[value] = [
            frame.term(node, "element", [value, v.Const(index)], hint)
            for index in range(run.length if count is None else count)
        ]
    return run.elements[value]


def _item_hint(hint: Hint) -> Hint:
    return ARRAY if hint.kind == "array" and not hint.is_numpy else hint.item or NOTHING


def leaf(frame: Frame, original: v.Value) -> v.Value:
    """What JAX may hand to unflatten for a child: its containers, with other things inside."""
    run = frame.run
    run.step()
    match original := run.known(original):
        case v.Seq():
            return v.Seq(original.kind, [leaf(frame, item) for item in original.items])
        case v.Map():
            return v.Map({key: leaf(frame, value) for key, value in original.entries.items()})
        case v.Symbol() | v.Const(value=int() | float()):
            made = v.Leaf(original, hint=run.hint(original))
            return run.memo.setdefault(("leaf", original), made)
    return original


def entries(frame: Frame, node: n.Expr, value: v.Value) -> dict[Hashable, v.Value]:
    """What `dict(value)` would hold."""
    value = frame.run.known(value)
    if isinstance(value, v.Map):
        return dict(value.entries)
    items = elements(frame, node, value)
    if isinstance(value, v.Symbol) and value.hint.kind != "sequence":
        keys = [item.original if isinstance(item, v.Leaf) else item for item in items]
        return {key: get_item(frame, node, value, key) for key in keys}
    pairs = (elements(frame, node, item, 2) for item in items)
    return {as_key(frame, node, pair[0]): pair[-1] for pair in pairs if pair}


def _position(frame: Frame, index: v.Value) -> int | slice | None:
    index = frame.run.known(index)
    if isinstance(index, v.Term) and index.op == "slice":
        bounds = [frame.run.known(operand) for operand in index.operands]
        limits = [bound.value for bound in bounds if isinstance(bound, v.Const)]
        is_plain = len(limits) == 3 and all(isinstance(bound, int | None) for bound in limits)
        return slice(*limits) if is_plain and limits[2] != 0 else None
    return index.value if isinstance(index, v.Const) and isinstance(index.value, int) else None


def get_item(frame: Frame, node: n.Expr, owner: v.Value, index: v.Value) -> v.Value:
    owner, position = frame.run.known(owner), _position(frame, index)
    if isinstance(owner, v.Instance) and traits(owner.cls).is_named_tuple:
        owner = v.Seq("tuple", elements(frame, node, owner))
    match owner:
        case v.Seq() if isinstance(position, slice):
            return sequence(frame, node, owner.kind, owner.items[position])
        case v.Seq() if isinstance(position, int):
            if not -len(owner.items) <= position < len(owner.items):
                detail = f"it reads item {position} of {len(owner.items)}"
                raise frame.fail(node, "count", detail)
            return owner.items[position]
        case v.Map():
            return _look_up(frame, node, owner, index, None)
        case v.Const(value=None):
            raise frame.fail(node, "type", "it indexes None")
        case v.Leaf():
            frame.touch(node, [owner], may_be_container=not isinstance(index, v.Seq))
            if owner.hint.kind in CONTAINERS:
                return leaf(frame, get_item(frame, node, owner.original, index))
        case v.Named():
            return owner  # a generic class with its parameters
    hint = frame.run.hint(owner)
    is_slice = isinstance(index, v.Term) and index.op == "slice"
    return frame.term(node, "[]", [owner, index], hint if is_slice else _item_hint(hint))


def _look_up(
    frame: Frame, node: n.Expr, owner: v.Map, index: v.Value, default: v.Value | None
) -> v.Value:
    key = as_key(frame, node, index)
    if key in owner.entries:
        return owner.entries[key]
    if isinstance(key, str) and may_be_given(frame, owner, key):
        return give(owner, v.Argument(key))
    if isinstance(key, v.Value) or any(isinstance(key, v.Value) for key in owner.entries):
        return frame.term(node, "[]", [owner, index])
    if default is None:
        raise frame.fail(node, "key", f"there is no key `{key!r}`", str(key))
    return default


def set_item(frame: Frame, node: n.Expr, owner: v.Value, index: v.Value, value: v.Value) -> None:
    frame.run.mutations.append((owner, frame.code(node)))
    position = _position(frame, index)
    if isinstance(owner, v.Map):
        owner.entries[as_key(frame, node, index)] = value
    elif (
        isinstance(owner, v.Seq) and isinstance(position, int) and 0 <= position < len(owner.items)
    ):
        owner.items[position] = value
    else:
        absorb(owner, [value])


def absorb(owner: v.Value, given: list[v.Value]) -> None:
    """An unknown object that is changed depends on what it was given."""
    if isinstance(owner, v.Instance):
        owner.escapes += 1
    elif isinstance(owner, v.Symbol):
        owner.sources = owner.sources.union(*map(v.sources, given))
    else:
        raise Unfollowable


def call_method(
    frame: Frame, node: n.Expr, owner: v.Value, name: str, args: list[v.Value], keywords: v.Map
) -> v.Value:
    if name in MUTATORS:
        frame.run.mutations.append((owner, frame.code(node)))
    if isinstance(owner, v.Seq):
        return _sequence_method(frame, node, owner, name, args)
    if name in ("keys", "values", "items") and isinstance(owner, (v.Map, v.Symbol)):
        owner = owner if isinstance(owner, v.Map) else v.Map(entries(frame, node, owner))
    if isinstance(owner, v.Map):
        return _dict_method(frame, node, owner, name, args, keywords)
    given = [*args, *keywords.entries.values()]
    if name in MUTATORS:
        absorb(owner, given)
    return frame.term(node, f".{name}()", [owner, *given])


def _dict_method(
    frame: Frame, node: n.Expr, owner: v.Map, name: str, args: list[v.Value], keywords: v.Map
) -> v.Value:
    held = owner.entries
    match name, args:
        case "keys", []:
            return sequence(frame, node, "list", [v.key_value(value) for value in held])
        case "values", []:
            return sequence(frame, node, "values", list(held.values()))
        case "items", []:
            pairs = [v.Seq("tuple", [v.key_value(key), value]) for key, value in held.items()]
            return sequence(frame, node, "list", [*pairs])
        case "copy", []:
            return v.Map(dict(held), origin=frame.origin(node))
        case "get", [key, *rest]:
            return _look_up(frame, node, owner, key, rest[0] if rest else v.Const(None))
        case "pop", [key, *rest]:
            found = _look_up(frame, node, owner, key, rest[0] if rest else None)
            held.pop(as_key(frame, node, key), None)
            owner.taken |= {str(as_key(frame, node, key))}
            return found
        case "setdefault", [key, default]:
            found = _look_up(frame, node, owner, key, default)
            return held.setdefault(as_key(frame, node, key), found)
        case "update", _:
            for other in (*args, keywords):
                held |= entries(frame, node, other)
            return v.Const(None)
    raise Unfollowable


def _sequence_method(
    frame: Frame, node: n.Expr, owner: v.Seq, name: str, args: list[v.Value]
) -> v.Value:
    items, position = owner.items, _position(frame, args[0]) if args else -1
    match name, args:
        case "append" | "add", [item]:
            owner.items = sequence(frame, node, owner.kind, [*items, item]).items
        case "extend" | "update", [more]:
            added = more.items if isinstance(more, v.Seq) and name == "update" else None
            added = elements(frame, node, more) if added is None else added
            owner.items = sequence(frame, node, owner.kind, [*items, *added]).items
        case "insert", [_, item] if isinstance(position, int):
            items.insert(position, item)
        case "reverse", []:
            items.reverse()
        case "pop", _ if isinstance(position, int):
            found = get_item(frame, node, owner, v.Const(position))
            del items[position]
            return found
        case "copy", []:
            return sequence(frame, node, owner.kind, list(items))
        case "union", [v.Seq(items=others)]:
            return sequence(frame, node, "set", [*items, *others])
        case "difference" | "intersection", [v.Seq(items=others)]:
            is_in = [any(equal(frame.run, item, x) for x in others) for item in items]
            pairs = zip(items, is_in, strict=True)
            return sequence(frame, node, "set", [x for x, y in pairs if y != (name[0] == "d")])
        case "index" | "count", _:
            return frame.term(node, name, [owner, *args])
        case _:
            raise Unfollowable
    return v.Const(None)


def may_be_given(frame: Frame, keywords: v.Map, name: str) -> bool:
    """Whether the user may have passed `name` through the constructor's `**kwargs`."""
    return frame.run.phase == "construct" and bool(keywords.copies) and name not in keywords.taken


def give(keywords: v.Map, argument: v.Argument) -> v.Argument:
    argument.is_forwarded = True
    for copy in keywords.copies:
        copy.entries[argument.name] = argument
    return argument
