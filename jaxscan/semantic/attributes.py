"""The one attribute lookup: what reading a member of a class gives, and what a call reaches."""

from typing import Literal

from jaxscan.semantic.scopes import Class, Function, Member, Scope, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

# What a read gives: the variable's value; the plain function; the function bound to the instance,
# or to the class; or the result of calling it on the instance.
Access = Literal["variable", "function", "method", "classmethod", "property"]
_CACHED_PROPERTIES = ("cached_property", "cachedproperty", "lazy_property", "lazyproperty")


def access(member: Member, *, on_instance: bool) -> Access:
    function = member.function
    if function is None:
        return "variable"
    if function.kind == "staticmethod" or function.name == "__new__":
        return "function"
    if function.kind == "classmethod":
        return "classmethod"
    if not on_instance:
        return "function"
    return "property" if is_property(function) else "method"


def is_property(function: Function) -> bool:
    """Libraries' own kinds of property count too."""
    words = (last_word(decorator) or "" for decorator in function.decorator_names)
    return function.kind == "property" or any("property" in word for word in words)


def is_cached_property(function: Function) -> bool:
    """Whether it is a property that keeps its value in the instance."""
    return any(last_word(decorator) in _CACHED_PROPERTIES for decorator in function.decorators)


def instance_class(variable: Variable) -> Class | None:
    """The class of a variable that was given a new instance."""
    value = variable.binding.value
    made = variable.scope.resolve(value.func).target if isinstance(value, n.Call) else None
    return made if isinstance(made, Class) else None


def receiver_class(scope: Scope, expr: n.Expr) -> Class | None:
    """The class of the method whose `self` or `cls` the expression is."""
    match scope.resolve(expr).target:
        case Variable(scope=Function() as method, binding=binding) if (
            binding.node is method.receiver
        ):
            return method.owner
    return None


def class_of(scope: Scope, expr: n.Expr) -> Class | None:
    """The class of a receiver, or of a variable that was given a new instance."""
    target = scope.resolve(expr).target
    if not isinstance(target, Variable):
        return None
    return receiver_class(scope, expr) or instance_class(target)


def callee_of(scope: Scope, func: n.Expr) -> Function | None:
    """The project's function or method that calling the expression runs."""
    target = scope.resolve(func).target
    if isinstance(target, Function):
        return target
    if isinstance(func, n.Attribute) and (cls := class_of(scope, func.value)):
        return cls.method(func.attr)
    is_class = isinstance(target, Variable) and getattr(target.scope, "kind", "") == "classmethod"
    cls = None if is_class and receiver_class(scope, func) else class_of(scope, func)
    return cls.method("__call__") if cls else None
