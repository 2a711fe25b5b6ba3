"""Which decorators leave a method's result alone."""

from jaxscan.models import ecosystem
from jaxscan.models.catalog import KNOWN
from jaxscan.models.python import PARTIAL
from jaxscan.semantic.scopes import DESCRIPTORS, Function, Scope, Variable
from jaxscan.semantic.writes import writes
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, walk

_HARMLESS = DESCRIPTORS | KNOWN.keeps_result
_JAXTYPED = frozenset({"jaxtyping.jaxtyped"})
_MAX_DEPTH = 3


def _applied(scope: Scope, decorator: n.Expr) -> tuple[n.Expr, bool]:
    """The decorator's name, and whether it is a factory that gets called first."""
    if not isinstance(decorator, n.Call):
        return decorator, False
    if decorator.args and scope.which(decorator.func, PARTIAL):
        return decorator.args[0], False
    return decorator.func, True


def rebuilds_result(scope: Scope, decorator: n.Expr) -> bool:
    return scope.which(_applied(scope, decorator)[0], ecosystem.REBUILDING_DECORATORS) is not None


def is_harmless(
    scope: Scope, decorator: n.Expr, depth: int = _MAX_DEPTH, *, on_class: bool = False
) -> bool:
    """Whether calls give what the undecorated code gives. `Readers` is a separate question."""
    name, is_factory = _applied(scope, decorator)
    if isinstance(decorator, n.Call) and scope.which(name, _JAXTYPED):
        checker = decorator.argument(None, "typechecker")
        if checker and not isinstance(checker, n.Constant):
            return is_harmless(scope, checker, depth)
    if scope.which(name, _HARMLESS):
        return True
    # A dependency's decorator may hand a method to code that reads its annotation out of sight.
    match (scope.follow(name) if on_class else scope.resolve(name)).target:
        case Variable(scope=home, binding=binding) if binding.value and depth:
            return is_harmless(home, binding.value, depth - 1)
        case Function() as function if depth and not replaces_members(function):
            results = _results(function)
            if is_factory:
                return all(_is_harmless_result(function, result, depth - 1) for result in results)
            return all(_is_own_argument(function, result, depth - 1) for result in results)
    return False


def _results(function: Function) -> list[n.Expr | None]:
    return [
        statement.value
        for statement in statements(function.body)
        if isinstance(statement, n.Return)
    ] or [None]


def _is_harmless_result(factory: Function, result: n.Expr | None, depth: int) -> bool:
    return result is not None and is_harmless(factory, result, depth)


def _is_own_argument(function: Function, result: n.Expr | None, depth: int) -> bool:
    """The decorator's argument, as it came or passed through other harmless decorators."""
    match result:
        case n.Call(func=wrapper, args=[wrapped, *_]):
            return is_harmless(function, wrapper, depth) and _is_own_argument(
                function, wrapped, depth
            )
        case n.Name(id=name) if function.params and name == function.params[0].name:
            rebindings = function.bindings[name][1:]
            return all(
                depth and _is_rebound_harmlessly(function, name, binding.value, depth - 1)
                for binding in rebindings
            )
    return False


def _is_rebound_harmlessly(function: Function, name: str, value: n.Expr | None, depth: int) -> bool:
    match value:
        case n.Call(func=wrapper, args=[n.Name(id=wrapped), *_]) if wrapped == name:
            return is_harmless(function, wrapper, depth)
    return False


def patched_by(function: Function) -> set[str]:
    """The attributes that it sets, on whatever object."""
    places = (write.place for write in writes(function))
    return {place.attr for place in places if isinstance(place, n.Attribute)}


def replaces_members(function: Function) -> bool:
    """Whether a loop in it sets members by computed names, as wrapping each method does."""
    loops = (
        statement.body for statement in statements(function.body) if isinstance(statement, n.For)
    )
    for statement in (statement for loop in loops for statement in statements(loop)):
        match statement:
            case n.ExprStmt(value=n.Call(func=n.Name(id="setattr"), args=[_, n.Name(), _])):
                return True
            case n.Assign(targets=[n.Subscript(value=n.Name(id=name))], value=n.Call()):
                if any(param.name == name for param in function.params):
                    return True
    return any(_wraps_entries(function, node) for node in function.nodes)


def _wraps_entries(function: Function, node: n.Node) -> bool:
    """As `{name: wrap(value) for name, value in namespace.items()}` does in a metaclass."""
    match node:
        case n.Comprehension(key=n.Name(), element=n.Call() | n.IfExp(), clauses=[first, *_]):
            names = (part.id for part in walk([first.iter]) if isinstance(part, n.Name))
            return not {param.name for param in function.params}.isdisjoint(names)
    return False
