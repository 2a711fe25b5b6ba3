"""Sizes that are computed from shapes with `jax.numpy`, which needlessly bars a `jit`."""

from collections.abc import Iterator

from jaxscan.infer.events import Concretized, Event
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import public_name
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.models import jax, naming
from jaxscan.models.catalog import FRAMEWORKS
from jaxscan.semantic.scopes import Function, Module, Scope
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, last_word

_PURE = FRAMEWORKS | {"", "builtins", "math"}
_USERS = [terms.calls(word) for word in ("int", "item", "prod", "arange")]


def sizing_functions(module: Module) -> Iterator[Function]:
    """Those that may compute such a size. Code that sets things up may well run only eagerly."""
    for function in module.functions(_USERS) if "jax" in module.imported else ():
        is_exempt = naming.FINISHES_CONSTRUCTION.search(function.name) or naming.is_test(function)
        if function.uses(*jax.SHAPE_ATTRIBUTES) and not is_exempt and _is_array_code(function):
            calls = (node for node in function.nodes if isinstance(node, n.Call))
            arrays = (call for call in calls if makes_arrays(public_name(function, call.func)))
            if any(_is_from_shapes(function, call) for call in arrays):
                yield function


def _is_array_code(function: Function) -> bool:
    """Whether it belongs to a pytree or shapes an array, and uses no library for the host."""
    callees = [node.func for node in function.nodes if isinstance(node, n.Call)]
    names = [public_name(function, callee) for callee in callees]
    if any(name == "builtins.print" or name.partition(".")[0] not in _PURE for name in names):
        return False
    owner = function.owner
    is_pytree = owner is not None and function.project.analysis(Registry).registration(owner)
    return bool(is_pytree) or any(last_word(callee) in jax.SHAPERS for callee in callees)


def is_size_fault(event: Event) -> bool:
    is_size = isinstance(event, Concretized) and event.need in ("cast", "count", "shape")
    return is_size and _is_from_shapes(event.scope, event.node)


def _is_from_shapes(scope: Scope, expr: n.Node) -> bool:
    """Whether it is made from at least one shape, and else only from literals."""
    pending, has_shape = [expr], False
    for node in pending:
        match node:
            case n.Attribute(attr=name) if name in jax.SHAPE_ATTRIBUTES:
                has_shape = True
            case n.Name() | n.Attribute() if public_name(scope, node):
                pass
            case n.Name():
                home, value = scope.assigned(node)
                if value is node or home is not scope or value in pending:
                    return False
                pending.append(value)
            case _:
                pending += children(node)
    return has_shape
