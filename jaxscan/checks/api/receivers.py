"""What the object is whose member a module reads: a JAX array, or an instance of a library."""

from jaxscan.checks.api.names import tabled_name
from jaxscan.flow.definitions import definitions
from jaxscan.infer.entry_points import picker
from jaxscan.infer.events import ArrayMember
from jaxscan.infer.frameworks import layer_of
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Applied, Wrapped, is_array
from jaxscan.models import linen, naming
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.index import is_spelt_anywhere
from jaxscan.semantic.scopes import Code, Module, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

ARRAY = "jax.Array"
VARIABLES = "flax.linen.Module.init(...)"  # a `FrozenDict` once, and a plain `dict` now


def array_members(module: Module, words: frozenset[str]) -> set[n.Node]:
    """The attributes that its code, run by itself or under its own traces, reads from an array."""
    project = module.project
    events = project.analysis(Interpreter).examine(module, picker(module.sections_using(words)))
    traced = project.analysis(Tracing).events(module, ArrayMember)
    return {
        event.node
        for event in (*events, *traced)
        if isinstance(event, ArrayMember) and event.scope.module is module
    }


def _origin(scope: Scope, expr: n.Expr) -> Code:
    own = definitions(scope)
    found = own.origin(expr)
    return Code(scope, found) if own.reaching(found) else scope.assigned(found)


def class_of(scope: Scope, expr: n.Expr) -> str | None:
    """The library's class that has made the value, or that its parameter is annotated with."""
    scope, made = _origin(scope, expr)
    if isinstance(made, n.Call):
        return tabled_name(scope.resolve(made.func))
    match [definition.node for definition in definitions(scope).reaching(made)]:
        case [n.Param(annotation=n.Expr() as annotation)] if scope.parent:
            return tabled_name(scope.parent.resolve(unquoted(scope.parent, annotation)))
    return None


def is_layer_output(scope: Scope, expr: n.Expr) -> bool:
    """Whether it is the array that one of a library's plain layers gives."""
    scope, made = _origin(scope, expr)
    cls = class_of(scope, made.func) if isinstance(made, n.Call) else None
    return bool(cls and layer_of(cls) and any(part in cls for part in KNOWN.array_layers))


def is_data(scope: Scope, expr: n.Expr) -> bool:
    """Whether it is an array or a key, and so no instance of a library's class."""
    if naming.SINGLE_KEY.search(last_word(expr) or ""):
        return True
    scope, made = _origin(scope, expr)
    return is_array(scope.project.analysis(Interpreter).callee(scope, made))


def is_variables(scope: Scope, expr: n.Expr) -> bool:
    """Whether it is what `init` of a Linen module gives, or one collection of that."""
    scope, made = _origin(scope, expr)
    if isinstance(made, n.Subscript):
        scope, made = _origin(scope, made.value)
    if not isinstance(made, n.Call) or _may_be_frozen(scope):
        return False
    if isinstance(made.func, n.Attribute) and made.func.attr == "init":
        cls = class_of(scope, made.func.value) or ""
        if cls.startswith("flax.linen.") and layer_of(cls):
            return True
    callee = scope.project.analysis(Interpreter).callee(scope, made.func)
    while isinstance(callee, Wrapped):
        callee = callee.inner
    return (
        isinstance(callee, Applied)
        and callee.entry.gives == "variables"
        and callee.module is not None
        and callee.module.cls.inherits(linen.MODULE) is not None
    )


def _may_be_frozen(scope: Scope) -> bool:
    spellings = frozenset({linen.FROZEN_OPTION, linen.FROZEN_OPTION.upper()})
    return is_spelt_anywhere(scope.project, spellings)
