"""What becomes of a value in the scope that makes it."""

from collections.abc import Iterator

from jaxscan.analysis.scopes import Function, Scope
from jaxscan.analysis.tracing.repetition import callee_of
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, target_names, walk


def uses_of(scope: Scope, node: n.Expr, decorated: Function | None = None) -> set[n.Expr]:
    """The reads of the local variable that gets the value; failing that, the expression itself."""
    names = [
        name for name, bound in scope.bindings.items() if any(at.value is node for at in bound)
    ]
    names = [decorated.name] if decorated else names
    assignments = [at for at in statements(scope.body) if isinstance(at, n.Assign)]
    is_shared = any(at.value is node and len(at.targets) > 1 for at in assignments)
    if len(names) != 1 or is_shared or names[0] in scope.bindings.outer_names:
        return {node}
    reads = (at for at in walk(scope.body, nested=True) if isinstance(at, n.Name))
    targets = {target for at in assignments for target in at.targets}
    return {at for at in reads if at.id == names[0] and at.start > node.end and at not in targets}


def calls_among(scope: Scope, uses: set[n.Expr]) -> list[n.Call]:
    """Empty unless each use is a call by the scope itself."""
    calls = [at for at in walk(scope.body) if isinstance(at, n.Call) and at.func in uses]
    return calls if len(calls) == len(uses) else []


def is_only_returned(function: Function, uses: set[n.Expr]) -> bool:
    results = {at.value for at in statements(function.body) if isinstance(at, n.Return)}
    return bool(uses) and results == uses


def results_of(function: Function) -> Iterator[tuple[Scope, n.Expr]]:
    """Its calls in its own module, or the reads of a property. A decorator may memoise it."""
    is_property = function.has_decorator(frozenset({"builtins.property"}))
    if len(function.decorators) > is_property or not function.name.isidentifier():
        return
    module = function.module
    for scope in (module, *module.functions([function.name])):
        for node in walk(scope.body):
            if isinstance(node, n.Attribute if is_property else n.Call):
                named = node.func if isinstance(node, n.Call) else node
                if callee_of(scope, named) is function:
                    yield scope, node


def is_lazy(scope: Scope, node: n.Node) -> bool:
    """Under `if cached is None:` or `if size not in cache:`."""
    return any(
        isinstance(at, n.If)
        and isinstance(at.test, n.Compare)
        and at.test.ops[0] in ("is", "not in")
        and at.test.end < node.start < at.body[-1].end
        for at in statements(scope.body)
    )


def is_read_on_host(scope: Scope, node: n.Node) -> bool:
    """Whether the result goes to `float` or `.item()`, which shows that the code is not traced."""
    names = {
        name.id
        for at in statements(scope.body)
        if isinstance(at, n.Assign) and at.value is node
        for name in target_names(at.targets[0])
    }
    for call in walk(scope.body):
        match call:
            case (
                n.Call(func=n.Name(id="float"), args=[value])
                | n.Call(func=n.Attribute(attr="item", value=value))
            ):
                if value is node or (isinstance(value, n.Name) and value.id in names):
                    return True
    return False
