"""What shows that a variable holds the successor of a state."""

from jaxscan.checks.updates.successors import Successors
from jaxscan.flow.definitions import Definition, Path, definitions, varies_in
from jaxscan.infer.events import Invoked
from jaxscan.infer.signatures import layers, signature
from jaxscan.models import linen, naming
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.surroundings import free_names, surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


def trained_state(scope: Scope, invoked: Invoked, new: Definition) -> n.Expr | None:
    """The argument of a training step that this part of its result replaces.

    Code may run the step only to time it or for its loss, and a whole training may start over.
    """
    call, known = invoked.node, signature(invoked.wrapped)
    loop = surroundings(scope).loop_around(call)
    is_idle = (loop and not varies_in(scope, loop, call)) or naming.EVALUATION.search(scope.name)
    if known is None or (is_idle and new.name.startswith("_")):
        return None
    if any(surroundings(known.function).mentions.get("init", ())):
        return None
    originals = scope.project.analysis(Successors).originals(scope, call, new.path or ())
    # Passes that all make the same call, and name a result that they never read, mean to advance.
    is_stuck = loop and not varies_in(scope, loop, call) and definitions(scope).is_dead(new)
    wanted = ("learned", "updated", "computed") if is_stuck else ("learned",)
    return next((original.expr for original in originals if original.how in wanted), None)


def namesake(scope: Scope, new: Definition) -> n.Expr | None:
    """The last read of `state` that `new_state` is computed from."""
    match = naming.SUCCESSOR.fullmatch(new.name)
    if not (match and new.value):
        return None
    name = match[1] or match[2]
    ingredients = definitions(scope).ingredients(new.value)
    steps = [made.value for made in ingredients if made.value]
    reads = [one for one in walk([new.value, *steps]) if isinstance(one, n.Name) and one.id == name]
    inner = (scope.child(made.node) for made in ingredients if isinstance(made.node, n.FunctionDef))
    if not reads and any(name in free_names(function) for function in inner):
        return _next_read(scope, name, new.value)
    return max(reads, key=lambda read: read.start, default=None)


def _next_read(scope: Scope, name: str, after: n.Node) -> n.Expr | None:
    """Stands in for a read by an inner function, if nothing rebinds the variable in between."""
    known = definitions(scope)
    for read in surroundings(scope).variable(name):
        if read.start > after.end and (seen := known.reaching(read)):
            return read if all(made.node.start < after.start for made in seen) else None
    return None


def is_statistics(scope: Scope, value: n.Expr, path: Path, invoked: Invoked | None) -> bool:
    """Whether this part of it holds the batch statistics that a Linen module has updated."""
    if isinstance(value, n.Call) and (mutable := value.argument(None, linen.MUTABLE)):
        words = (node.value for node in walk([mutable]) if isinstance(node, n.Constant))
        # Those of a network that the loss only uses, such as a discriminator, are rightly dropped.
        sources = definitions(scope).ingredients(value.args[0]) if value.args else ()
        is_inner = isinstance(scope.parent, Function) and isinstance(scope, Function)
        is_trained = not is_inner or any(isinstance(made.node, n.Param) for made in sources)
        return path == (1,) and linen.BATCH_STATS in words and is_trained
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
