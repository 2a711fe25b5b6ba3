"""The expressions that give an instance of the receiver's own class."""

from collections.abc import Mapping

from jaxscan.checks.selftype.classes import (
    Ancestry,
    framework_method,
    hiding_base,
    is_generic,
    is_private,
    may_make_enum,
)
from jaxscan.checks.selftype.decorators import patched_by
from jaxscan.checks.selftype.rebuilding import rebuilding
from jaxscan.checks.selftype.values import NOTHING, Kind, Origin, Use, Value, other
from jaxscan.models import equinox, jax
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.attributes import access
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted

Locals = Mapping[str, Value]

_TREE_MAPS = KNOWN.tree_maps | jax.PATH_TREE_MAPS
HELPERS = frozenset({*KNOWN.copiers, *_TREE_MAPS, equinox.TREE_AT, "builtins.type", "typing.cast"})
_PICKLING = ("__reduce__", "__reduce_ex__")
_SUPER = frozenset({"builtins.super"})
_NOT_IMPLEMENTED = frozenset({"builtins.NotImplemented"})
_UNARY = {"-": "__neg__", "+": "__pos__", "~": "__invert__"}
BINARY = {
    "+": "add", "-": "sub", "*": "mul", "@": "matmul", "/": "truediv", "//": "floordiv",
    "%": "mod", "**": "pow", "<<": "lshift", ">>": "rshift", "&": "and", "|": "or", "^": "xor",
}  # fmt: skip
_UNREGISTERED = (
    "maps over its own leaves, which gives no Self for a subclass that is not registered"
)
_NEW_ARGUMENTS = "builds a new instance of a generic class, whose type arguments may differ"


def is_spelt_self(scope: Scope, annotation: n.Expr) -> bool:
    expr = unquoted(scope, annotation)
    return (dotted(expr) or "").endswith("Self")


class Forms:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._owner = function.owner

    def value(self, expr: n.Expr, names: Locals) -> Value:
        match expr:
            case n.Name(id=name) if name in names:
                return names[name]
            case n.Name(id="NotImplemented") if self._function.which(expr, _NOT_IMPLEMENTED):
                return NOTHING.giving(Origin("not-implemented", "NotImplemented", expr))
            case n.Constant(value=None):
                return NOTHING.giving(Origin("none", "None", expr))
            case n.IfExp():
                return self.value(expr.body, names).join(self.value(expr.orelse, names))
            case n.BoolOp():
                result = NOTHING
                for operand in expr.values:
                    result = result.join(self.value(operand, names))
                return result
            case n.NamedExpr():
                return self.value(expr.value, names)
        return self._derived(expr, names) or other(expr)

    def entered(self, manager: n.Expr, names: Locals) -> Value:
        """What `with manager as` binds."""
        return self._operator(manager, self.value(manager, names), "__enter__") or other(manager)

    def _derived(self, expr: n.Expr, names: Locals) -> Value | None:
        match expr:
            case n.Call():
                return self._call(expr, names)
            case n.Attribute():
                return self._attribute(expr, self.value(expr.value, names))
            case n.Await() if (inner := self.value(expr.value, names)).is_all("awaitable"):
                awaited = (origin._replace(kind="instance") for origin in inner.origins)
                return inner._replace(origins=frozenset(awaited))
            case n.UnaryOp(op=op) if op in _UNARY:
                return self._operator(expr, self.value(expr.operand, names), _UNARY[op])
            case n.Subscript():
                return self._operator(expr, self.value(expr.value, names), "__getitem__")
            case n.BinOp():
                found = self._operator(expr, self.value(expr.left, names), f"__{BINARY[expr.op]}__")
                doubt = f"uses `{expr.op}`, whose result the other operand may decide"
                return found and found._replace(doubts=found.doubts | {doubt})
        return None

    def _operator(self, expr: n.Expr, operand: Value, method: str) -> Value | None:
        return self._method(expr, operand, method) if operand.is_all("instance") else None

    def _attribute(self, expr: n.Attribute, owner: Value) -> Value | None:
        if self._owner is None or not owner.is_all("instance"):
            return None
        if expr.attr == "__class__":
            return owner.giving(Origin("class", "class", expr))
        getter = self._owner.method(expr.attr)
        if getter and getter.kind == "property":
            return self._delegated(expr, owner, Use(expr.attr, getter))
        return None

    def _call(self, call: n.Call, names: Locals) -> Value | None:
        if self._owner is None:
            return None
        func = call.func
        first = self._argument(call, 0, None, names)
        if isinstance(func, n.Attribute) and func.attr != "__class__":
            if found := self._attribute_call(call, func, first, names):
                return found
        else:
            callee = self.value(func, names)
            if callee.is_all("class"):
                if may_make_enum(self._owner, call):
                    return None
                is_cls = all(origin.form == "cls" for origin in callee.origins)
                return self._constructed(call, callee, "cls(...)" if is_cls else "type(self)(...)")
            if callee.is_all("instance"):
                return self._method(call, callee, "__call__")
        return self._helper_call(call, first, names)

    def _argument(self, call: n.Call, position: int, name: str | None, names: Locals) -> Value:
        argument = call.argument(position, name)
        return self.value(argument, names) if argument else NOTHING

    def _attribute_call(
        self, call: n.Call, func: n.Attribute, first: Value, names: Locals
    ) -> Value | None:
        owner, name = func.value, func.attr
        if isinstance(owner, n.Call) and self._function.which(owner.func, _SUPER):
            receiver = self._super_receiver(owner, names)
            if name == "__new__":
                return self._allocated(call, first, after=self._owner)
            return self._method(call, receiver, name, after=self._owner)
        receiver = self.value(owner, names)
        if name == "__new__":
            named = self._function.resolve(owner).target
            if isinstance(named, Class):
                return self._allocated(call, first, named=named)
            is_own = receiver.is_all("class")
            return self._allocated(call, first, is_virtual=is_own) if is_own or named else None
        if found := self._method(call, receiver, name):
            return found
        if first.is_all("instance"):  # `Base.method(self)`
            callee = self._function.resolve(func).target
            if isinstance(callee, Function) and callee.kind == "method":
                return self._delegated(call, first, Use(name, callee, is_virtual=False))
        return None

    def _super_receiver(self, call: n.Call, names: Locals) -> Value:
        if not call.args:
            receiver = self._function.receiver
            return names.get(receiver.name, NOTHING) if receiver else NOTHING
        is_own = self._function.resolve(call.args[0]).target is self._owner
        return self._argument(call, 1, None, names) if is_own else NOTHING

    def _method(
        self, node: n.Expr, receiver: Value, name: str, after: Class | None = None
    ) -> Value | None:
        on_instance = receiver.is_all("instance")
        if self._owner is None or not (on_instance or receiver.is_all("class")):
            return None
        if member := self._owner.find(name, after=after):
            is_own = member.owner is self._owner or not is_private(name)
            is_reached = is_own and not hiding_base(self._owner, member, after)
            callee = member.function if is_reached else None
            if callee and access(member, on_instance=on_instance) in ("method", "classmethod"):
                return self._delegated(node, receiver, Use(name, callee, after is None, after))
        elif known := framework_method(self._owner, name, on_instance=on_instance):
            use = Use(name, None, after is None, after)
            made = Origin("instance", name.lstrip("_"), node)
            return receiver.giving(made, use, doubt=known.doubt or self._generic_doubt())
        return None

    @staticmethod
    def _delegated(node: n.Expr, receiver: Value, use: Use) -> Value:
        kind: Kind = "awaitable" if use.callee and use.callee.is_async else "instance"
        return receiver.delegating(Origin(kind, "delegation", node, use.callee), use)

    def _generic_doubt(self) -> str | None:
        return _NEW_ARGUMENTS if self._owner and is_generic(self._owner) else None

    def _copy_doubt(self, hook: str) -> str | None:
        assert self._owner is not None
        if not self._owner.find(hook) and any(map(self._owner.find, _PICKLING)):
            return "is copied through `__reduce__`, which may name a fixed class"
        is_altered = bool(patched_by(self._function))
        return self._generic_doubt() if is_altered else None

    def _hook(self, name: str, start: Class | None = None, after: Class | None = None) -> Use:
        assert self._owner is not None
        callee = (start or self._owner).method(name, after=after)
        is_virtual = start is None and after is None
        return Use(name, callee, is_virtual, after, is_hook=True)

    def _constructed(self, call: n.Call, cls: Value, form: str) -> Value:
        assert self._owner is not None
        doubt = self._owner.project.analysis(Ancestry).construction_doubt(self._owner)
        made = Origin("instance", form, call)
        return cls.giving(made, self._hook("__new__"), doubt=doubt or self._generic_doubt())

    def _allocated(
        self,
        call: n.Call,
        cls: Value,
        *,
        named: Class | None = None,
        after: Class | None = None,
        is_virtual: bool = False,
    ) -> Value | None:
        if not cls.is_all("class"):
            return None
        hooks = [self._hook("__new__", named, after)] if named or after or is_virtual else []
        return cls.giving(Origin("instance", "__new__", call), *hooks, doubt=self._generic_doubt())

    def _helper_call(self, call: n.Call, first: Value, names: Locals) -> Value | None:
        assert self._owner is not None
        helper = self._function.which(call.func, HELPERS)
        if helper is None:
            return None
        if helper == "builtins.type":
            is_own = first.is_all("instance") and len(call.args) == 1
            return first.giving(Origin("class", "class", call)) if is_own else None
        if helper in KNOWN.copiers:
            form, hook = KNOWN.copiers[helper]
            doubt = self._copy_doubt(hook) if form == "copy" else self._generic_doubt()
            copied = first.giving(Origin("instance", form, call), self._hook(hook), doubt=doubt)
            return copied if first.is_all("instance") else None
        second = self._argument(call, 1, "pytree" if helper == equinox.TREE_AT else "tree", names)
        if not second.is_all("instance"):
            return None
        if helper == "typing.cast":
            is_self = is_spelt_self(self._function, call.args[0])
            doubts = set() if is_self else {"casts its result to a type that is not Self"}
            return second._replace(doubts=second.doubts | doubts)
        rebuilt = not _may_replace_root(self._function, call, helper) and rebuilding(self._owner)
        if not rebuilt:
            return None
        doubt = self._generic_doubt() if rebuilt.covers_subclasses else _UNREGISTERED
        made = Origin("instance", "tree.map" if helper in _TREE_MAPS else "tree_at", call)
        return second.giving(made, *rebuilt.uses, doubt=doubt)


def _may_replace_root(function: Function, call: n.Call, helper: str) -> bool:
    if helper in _TREE_MAPS:
        return any(keyword.name in ("is_leaf", None) for keyword in call.keywords)
    where = (given := call.argument(0, "where")) and function.assigned(given).expr
    return isinstance(where, n.Lambda) and isinstance(where.body, n.Name | n.IfExp)
