"""Where a `Self` annotation is invalid or untrue, and where a constructor ignores its class."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from jaxscan.checks.selftype.bodies import Bodies
from jaxscan.checks.selftype.classes import is_final, is_metaclass, is_protocol
from jaxscan.checks.selftype.decorators import is_harmless
from jaxscan.checks.selftype.signatures import ABSTRACT, is_placeholder, is_self, receiver_type
from jaxscan.checks.selftype.values import LITERALS, Origin
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, statements, walk

_ANY = frozenset({"typing.Any"})
_VALUES_IN_ANNOTATIONS = frozenset({"typing.Literal", "typing.Annotated"})


class Built(NamedTuple):
    """An expression that gives one class, whatever the receiver's."""

    node: n.Node
    cls: Class


class Untruth(NamedTuple):
    node: n.Node
    reason: str  # completes "it ..."


def self_in(scope: Scope, annotation: n.Expr | None) -> n.Expr | None:
    """The first `Self` anywhere in an annotation."""
    match expr := annotation and unquoted(scope, annotation):
        case n.Name() | n.Attribute():
            return expr if is_self(scope, expr) else None
        case n.Subscript() if not scope.which(expr.value, _VALUES_IN_ANNOTATIONS):
            return self_in(scope, expr.index)
        case n.BinOp():
            return self_in(scope, expr.left) or self_in(scope, expr.right)
        case n.Tuple(elts=parts) | n.List(elts=parts):
            return next(filter(None, (self_in(scope, part) for part in parts)), None)
    return None


def why_invalid(function: Function) -> str | None:
    """Why type checkers reject any `Self` in this signature."""
    owner = function.owner
    if owner is None:
        scope: Scope | None = function.parent
        while isinstance(scope, Function):
            scope = scope.parent
        return "a function outside any class" if isinstance(scope, Module) else None
    if is_metaclass(owner):
        return "a method of a metaclass"
    if function.kind == "staticmethod":
        return "a staticmethod"
    receiver = receiver_type(function)
    if receiver and not self_in(owner, receiver) and not owner.which(receiver, _ANY):
        return f"a method whose receiver is annotated {owner.quote(receiver)}"
    return None


def untruth(method: Function) -> Untruth | None:
    """An exit that surely is not Self."""
    bodies = method.project.analysis(Bodies)
    assert method.owner is not None
    is_declaration = method.has_decorator(ABSTRACT) or is_protocol(method.owner)
    if is_declaration or is_placeholder(method) or not _is_plain(method):
        return None
    if method.is_generator:
        return Untruth(
            next(node for node in method.nodes if type(node) is n.Yield), "is a generator"
        )
    origins = bodies.exits(method).origins
    faults = [fault for origin in origins if (fault := _fault(method, origin))]
    if len(faults) < len(origins):
        # What a local may hold is not sure to be returned, and nor is a path past the last line.
        returns = [
            statement for statement in statements(method.body) if isinstance(statement, n.Return)
        ]
        faults = [
            fault for fault in faults if any(fault.node in (one, one.value) for one in returns)
        ]
    return faults[0] if faults else None


def _fault(method: Function, origin: Origin) -> Untruth | None:
    if origin.node is method.node:
        last = method.body[-1]
        return Untruth(last, "ends without a `return`") if _surely_finishes(method, last) else None
    if origin.kind == "none":
        return Untruth(origin.node, "returns None")
    if isinstance(origin.node, LITERALS):
        return Untruth(origin.node, f"returns {method.quote(origin.node)}")
    if built := _built(method, origin):
        return Untruth(origin.node, f"builds `{built.cls.name}`, whatever its own class is")
    return None


def _surely_finishes(method: Function, last: n.Stmt) -> bool:
    """A last call may be there to raise, and a last `if` may cover every real case."""
    match last:
        case n.ExprStmt(value=n.Call(func=callee)):
            is_builtin = method.resolve(callee).under("builtins") is not None
            receiver = method.receiver and method.receiver.name
            path = (dotted(callee) or "").split(".")
            return is_builtin or (path[0] == receiver and len(path) > 2)
    return isinstance(last, n.Assign | n.AugAssign | n.AnnAssign | n.Delete)


def _is_plain(method: Function) -> bool:
    is_method = method.project.analysis(Bodies).is_method(method)
    return is_method and all(
        is_harmless(method.parent, decorator) for decorator in method.decorators
    )


def _built(method: Function, origin: Origin) -> Built | None:
    owner = method.owner
    assert owner is not None
    if origin.kind != "other" or _tests_own_class(method):
        return None
    cls = method.project.analysis(Bodies).fixed_class(method, origin.node)
    # A subclass is what a factory on a base class is expected to give.
    if cls is None or (owner in cls.mro and (cls is not owner or is_final(owner))):
        return None
    return Built(origin.node, cls)


def _tests_own_class(method: Function) -> bool:
    """As in `if cls is Base:`, after which naming the class is exact."""
    receiver = method.receiver and method.receiver.name
    for node in method.nodes:
        match node:
            case n.Attribute(attr="__class__") | n.Constant(value="__class__") | n.Name(id="type"):
                return True
            case n.Compare(left=n.Name(id=name)) if name == receiver:
                return True
            case n.If(test=test) | n.IfExp(test=test) | n.Assert(test=test) | n.Match(subject=test):
                parts = list(walk([test]))
                owners = {
                    part.value
                    for part in parts
                    if isinstance(part, n.Attribute) and part.attr[:2] != "__"
                }
                if any(
                    type(part) is n.Name and part.id == receiver and part not in owners
                    for part in parts
                ):
                    return True
    return False


def constructors(module: Module, names: Collection[str]) -> Iterator[Function]:
    for cls in module.classes:
        yield from (
            method
            for method in cls.methods
            if method.name in names and method.kind == "classmethod"
        )


def fixed_results(constructor: Function) -> list[Built]:
    """What it builds, if every exit names a class."""
    if not _is_plain(constructor) or constructor.is_generator:
        return []
    origins = constructor.project.analysis(Bodies).exits(constructor).origins
    found = [built for origin in origins if (built := _built(constructor, origin))]
    return found if len(found) == len(origins) else []
