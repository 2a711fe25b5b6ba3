"""Whether a value is made anew each time, so that JAX's caches never recognise it."""

from typing import NamedTuple

from jaxscan.infer.declared import is_copied
from jaxscan.infer.names import is_sealed, public_name
from jaxscan.models import optax
from jaxscan.models.catalog import TRANSFORMATIONS
from jaxscan.semantic.scopes import Class, External, Function, Scope, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements

_DATACLASS = frozenset({"dataclasses.dataclass"})
_PLAIN_BASES = ("abc.", "typing.Generic", "typing.Protocol")


class Fresh(NamedTuple):
    node: n.Node  # where it is made
    what: str
    is_instance: bool = False


def maker(scope: Scope, expr: n.Expr) -> n.Node:
    """The expression or `def` of this scope that gave a variable its value."""
    match scope.resolve(expr).target if isinstance(expr, n.Name) else None:
        case Variable(scope=home, binding=binding) if home is scope and binding.value:
            return binding.value
        case Function(parent=home) as function if home is scope:
            return function.header
    return expr


def fresh(scope: Scope, expr: n.Expr, *, is_filtered: bool) -> Fresh | None:
    """Equinox's filters look inside a pytree, so that only its leaves must be the same."""
    match made := maker(scope, expr):
        case n.Lambda():
            return Fresh(made, "lambda")
        case n.FunctionDef() | n.DeferredDef() if not made.decorators:
            return Fresh(made, f"function `{made.name}`")
        case n.Call():
            return _fresh_result(scope, made, is_filtered)
    return None


def _fresh_result(scope: Scope, call: n.Call, is_filtered: bool) -> Fresh | None:
    name = public_name(scope, call.func)
    if name == "functools.partial" or (name == "jax.tree_util.Partial" and not is_filtered):
        return Fresh(call, "partial")
    if name in optax.OPTIMISERS or name == optax.CHAIN:
        return Fresh(call, "optimiser")
    if (transform := TRANSFORMATIONS.get(name)) and not transform.flow and call.args:
        if transform.is_filtered:
            inner = call.args[0]
            return None if isinstance(inner, n.Name) else fresh(scope, inner, is_filtered=True)
        return Fresh(call, f"result of `{transform.label}`")
    cls = scope.resolve(call.func).target
    if isinstance(cls, Function) and not (name or is_sealed(cls.module, scope.module)):
        return Fresh(call, f"function from `{cls.name}`") if _returns_closure(cls) else None
    if isinstance(cls, Class) and _hashes_by_identity(cls) and not is_copied(cls):
        return None if cls.find("__new__") else Fresh(call, f"`{cls.name}`", is_instance=True)
    return None


def _returns_closure(factory: Function) -> bool:
    if factory.decorators:
        return False
    results = [
        statement.value for statement in statements(factory.body) if isinstance(statement, n.Return)
    ]
    made = [maker(factory, result) if result else None for result in results]
    return len(made) == 1 and isinstance(made[0], n.Lambda | n.FunctionDef)


def _hashes_by_identity(cls: Class) -> bool:
    """A decorator, a metaclass or a foreign base may give it a hash by value."""
    return not (cls.find("__hash__") or cls.find("__eq__")) and all(
        not ancestor.node.keywords
        and all(_keeps_hash(ancestor, decorator) for decorator in ancestor.decorators)
        if isinstance(ancestor, Class)
        else isinstance(ancestor, External) and ancestor.name.startswith(_PLAIN_BASES)
        for ancestor in cls.mro
    )


def _keeps_hash(cls: Class, decorator: n.Expr) -> bool:
    match decorator:
        case n.Call(func=func) if cls.parent.which(func, _DATACLASS):
            eq = decorator.argument(None, "eq")
            is_off = isinstance(eq, n.Constant) and eq.value is False
            return is_off and not decorator.argument(None, "unsafe_hash")
    return False
