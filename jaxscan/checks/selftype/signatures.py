"""What a method's signature says now, and whether it is a real method at all."""

import re
from typing import Literal

from jaxscan.checks.selftype.classes import type_parameters
from jaxscan.semantic.annotations import is_any, type_variable, unquoted
from jaxscan.semantic.index import mentions
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, own_expressions, statements, walk

Spelling = Literal["none", "self", "own-name", "ancestor-name", "typevar", "never", "other"]

_SELF = frozenset({"typing.Self"})
_NEVER = frozenset({"typing.NoReturn", "typing.Never"})
_TYPE = frozenset({"builtins.type", "typing.Type"})
_OVERLOAD = frozenset({"typing.overload"})
ABSTRACT = frozenset({"abc.abstractmethod", "abc.abstractproperty", "abc.abstractclassmethod"})
_TYPE_COMMENT = re.compile(r"#\s*type:(?!\s*ignore)")


def is_self(scope: Scope, annotation: n.Expr) -> bool:
    """Also where older Pythons, or the run time, get a stand-in under the name."""
    resolver = scope.project.resolver
    references = resolver.possibilities(scope, unquoted(scope, annotation))
    return any(resolver.which(reference, _SELF) for reference in references)


def receiver_type(function: Function) -> n.Expr | None:
    """The receiver's annotation; for `cls: type[X]`, the `X`."""
    annotation = function.receiver.annotation if function.receiver else None
    if annotation is None:
        return None
    expr = unquoted(function.parent, annotation)
    if isinstance(expr, n.Subscript) and function.parent.which(expr.value, _TYPE):
        return unquoted(function.parent, expr.index) if function.kind == "classmethod" else expr
    return expr


def _type_arguments(scope: Scope, generic: n.Subscript) -> list[n.Expr]:
    parts = generic.index.elts if isinstance(generic.index, n.Tuple) else [generic.index]
    return [unquoted(scope, part.value if isinstance(part, n.Starred) else part) for part in parts]


def _is_self_variable(function: Function, owner: Class, returned: n.Expr) -> bool:
    """`self: T -> T`, where T is not the class's own and says no more than Self would."""
    receiver = receiver_type(function)
    if not (isinstance(returned, n.Name) and isinstance(receiver, n.Name)):
        return False
    if returned.id != receiver.id or returned.id in type_parameters(owner):
        return False
    assert isinstance(function.node, n.FunctionDef)
    if any(name.id == returned.id for name in function.node.type_params):
        return True
    if not (found := type_variable(function.parent, returned)):
        return False
    home, call = found
    bound = call.argument(None, "bound")
    if bound is None:
        return len(call.args) == 1
    bound = unquoted(home, bound)
    if isinstance(bound, n.Subscript):
        arguments = _type_arguments(home, bound)
        if not all(is_any(home, argument) for argument in arguments):
            return False
        bound = bound.value
    # The bound is usually quoted, and defined further down.
    is_own = isinstance(bound, n.Name) and bound.id == owner.name
    return is_own or function.resolve(bound).target in owner.mro


def _names_own_class(owner: Class, expr: n.Expr) -> bool:
    """With its own type parameters, if it has any: Self would not stand for other arguments."""
    arguments = []
    if isinstance(expr, n.Subscript):
        arguments = [dotted(part) for part in _type_arguments(owner, expr)]
        expr = expr.value
    is_named = isinstance(expr, n.Name) and expr.id == owner.name and expr.id not in owner.bindings
    is_own = is_named or owner.resolve(expr).target is owner
    return is_own and arguments == type_parameters(owner)


def named_ancestor(function: Function) -> Class | None:
    """The base class whose name an override repeats from the signature that it overrides."""
    owner, returns = function.owner, function.returns
    target = owner and returns and owner.resolve(unquoted(owner, returns)).target
    if isinstance(target, Class) and owner and target in owner.mro and not type_parameters(target):
        return target if target.find(function.name) else None
    return None


def spelling(function: Function) -> Spelling:
    if function.returns is None:
        return "none"
    scope, owner = function.parent, function.owner
    expr = unquoted(scope, function.returns)
    if is_self(scope, expr):
        return "self"
    if scope.which(expr, _NEVER):
        return "never"
    if owner is None:
        return "other"
    if _names_own_class(owner, expr):
        return "own-name"
    if _is_self_variable(function, owner, expr):
        return "typevar"
    return "ancestor-name" if named_ancestor(function) else "other"


def has_type_comment(function: Function) -> bool:
    assert isinstance(function.node, n.FunctionDef)
    return bool(
        _TYPE_COMMENT.search(function.source(n.Node(function.start, function.body[0].start)))
    )


def is_overloaded(function: Function) -> bool:
    bindings = function.parent.bindings[function.name]
    namesakes = (
        function.parent.child(binding.node)
        for binding in bindings
        if isinstance(binding.node, n.Definition)
    )
    return any(namesake.has_decorator(_OVERLOAD) for namesake in namesakes)


def is_placeholder(function: Function) -> bool:
    """Whether its body is only `...`, `pass` or a docstring."""
    return all(
        isinstance(statement, n.Pass)
        or (isinstance(statement, n.ExprStmt) and isinstance(statement.value, n.Constant))
        for statement in function.body
    )


def may_be_plain_function(method: Function, owner: Class) -> bool:
    """As in a class that is only a namespace: `Activations.identity(x)`."""
    is_usual = method.kind != "method" or (method.receiver and method.receiver.name == "self")
    uses = (code.expr for code in mentions(method.module, [method.name]))
    return not is_usual and any(
        isinstance(use, n.Attribute) and last_word(use.value) == owner.name for use in uses
    )


def class_body_helpers(cls: Class) -> set[object]:
    """Functions that the class body itself calls or rewraps, so that they get no instance."""
    called: list[n.Expr] = []
    for statement in statements(cls.body):
        called += statement.decorators if isinstance(statement, n.Definition) else ()
        for node in walk(own_expressions(statement)):
            match node:
                case n.Call(func=n.Name(id="staticmethod" | "classmethod"), args=wrapped):
                    called += wrapped
                case n.Call(func=callee):
                    called.append(callee)
    return {cls.resolve(callee).target for callee in called if isinstance(callee, n.Name)}
