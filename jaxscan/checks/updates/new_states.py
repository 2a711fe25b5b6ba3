"""What shows that a variable holds the successor of a state."""

from jaxscan.checks.updates.successors import Successors
from jaxscan.flow.definitions import Definition, Path, definitions, varies_in
from jaxscan.infer.events import Invoked
from jaxscan.infer.signatures import layers, signature
from jaxscan.models import linen, naming
from jaxscan.semantic.scopes import Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


def trained_state(scope: Scope, call: n.Call, path: Path) -> n.Expr | None:
    """The argument of a training step that this part of its result replaces.

    A loop that gives the step the same arguments on each pass only times it.
    """
    loop = surroundings(scope).loop_around(call)
    if loop and not varies_in(scope, loop, call):
        return None
    originals = scope.project.analysis(Successors).originals(scope, call, path)
    return next((original.expr for original in originals if original.how == "learned"), None)


def namesake(scope: Scope, new: Definition) -> n.Expr | None:
    """The last read of `state` that `new_state` is computed from."""
    match = naming.SUCCESSOR.fullmatch(new.name)
    if not (match and new.value):
        return None
    name = match[1] or match[2]
    steps = [made.value for made in definitions(scope).ingredients(new.value) if made.value]
    reads = (one for one in walk([new.value, *steps]) if isinstance(one, n.Name) and one.id == name)
    return max(reads, key=lambda read: read.start, default=None)


def is_statistics(scope: Scope, value: n.Expr, path: Path, invoked: Invoked | None) -> bool:
    """Whether this part of it holds the batch statistics that a Linen module has updated."""
    if isinstance(value, n.Call) and (mutable := value.argument(None, linen.MUTABLE)):
        words = (node.value for node in walk([mutable]) if isinstance(node, n.Constant))
        return path == (1,) and linen.BATCH_STATS in words
    around = layers(invoked.wrapped) if invoked else ()
    gradient = next((layer for layer in around if layer.transform.gives), None)
    if not (gradient and (known := signature(gradient))):
        return False
    aux = (1,) if gradient.transform.gives == "gradient" else (0, 1)
    loss, inside = known.function, definitions(known.function)
    for result in loss.returned if path[: len(aux)] == aux else ():
        part, rest = inside.part(result, (1, *path[len(aux) :]))
        part = inside.origin(part)
        holder = part.value if isinstance(part, n.Subscript) else part
        for made in () if rest else inside.reaching(holder):
            if made.value and is_statistics(loss, made.value, made.path or (), None):
                return True
    return False
