"""What becomes of a value in the scope that makes it."""

from bisect import bisect_right
from collections.abc import Iterator

from jaxscan.semantic.attributes import callee_of
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.source.terms import MUTATORS
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, statements

_PROPERTY = frozenset({"builtins.property"})
# A script may bind one name again and again. Past this many reads, the value counts as kept.
_MAX_USES = 64


def uses_of(scope: Scope, node: n.Expr, decorated: Function | None = None) -> list[n.Expr]:
    """The reads of the local variable that gets the value; failing that, the expression itself."""
    around = surroundings(scope)
    match around.parent(node):
        case _ if decorated:
            name = decorated.name
        case n.Assign(targets=[n.Name(id=name)]) | n.AnnAssign(target=n.Name(id=name)):
            pass
        case n.Tuple() if name := _name_of(scope, node):
            pass
        case _:
            return [node]
    mentions = around.variable(name)
    first = bisect_right(mentions, node.end, key=lambda mention: mention.start)
    if name in scope.bindings.outer_names or len(mentions) - first > _MAX_USES:
        return [node]
    later = mentions[first:]
    return [
        mention
        for mention in later
        if mention not in getattr(around.parent(mention), "targets", ())
    ]


def _name_of(scope: Scope, value: n.Expr) -> str:
    bound = scope.bindings.items()
    return next(
        (name for name, bindings in bound if any(binding.value is value for binding in bindings)),
        "",
    )


def calls_among(scope: Scope, uses: list[n.Expr]) -> list[n.Call]:
    """Empty unless each use is a call by the scope itself."""
    around = surroundings(scope)
    calls = [call for use in uses if use in around.own and (call := around.call_of(use))]
    return calls if len(calls) == len(uses) else []


def takers_among(scope: Scope, uses: list[n.Expr]) -> list[n.Call]:
    """Empty unless each use is an argument of a call that makes no object which might keep it."""
    around = surroundings(scope)
    parents = (around.parent(use) for use in uses)
    calls = (around.parent(node) if isinstance(node, n.Keyword) else node for node in parents)
    takers = [
        call
        for call in calls
        if isinstance(call, n.Call)
        and (last_word(call.func) or "").islower()
        and last_word(call.func) not in (*MUTATORS, "setattr", "partial")
    ]
    return takers if len(takers) == len(uses) else []


def is_only_returned(function: Function, uses: list[n.Expr]) -> bool:
    results = {
        statement.value
        for statement in statements(function.body)
        if isinstance(statement, n.Return)
    }
    return bool(uses) and results == set(uses)


def results_of(function: Function) -> Iterator[tuple[Scope, n.Expr]]:
    """Its calls in its own module, or the reads of a property. A decorator may memoise it."""
    module, is_property = function.module, function.has_decorator(_PROPERTY)
    if len(function.decorators) > is_property or not function.name.isidentifier():
        return
    for scope in (module, *module.functions([function.name])):
        around = surroundings(scope)
        for mention in around.mentions.get(function.name, ()):
            result = mention if is_property else around.call_of(mention)
            if result and mention in around.own and callee_of(scope, mention) is function:
                yield scope, result


def is_lazy(scope: Scope, node: n.Node) -> bool:
    """Under `if cached is None:` or `if size not in cache:`."""
    return any(
        isinstance(node, n.If)
        and isinstance(node.test, n.Compare)
        and node.test.ops[0] in ("is", "not in")
        and child in node.body
        for node, child in surroundings(scope).ancestors(node)
    )


def is_read_on_host(scope: Scope, node: n.Node) -> bool:
    """Whether the result goes to `float` or `.item()`, which shows that the code is not traced."""
    around = surroundings(scope)
    for use in (
        node,
        *(mention for name in around.receivers(node) for mention in around.variable(name)),
    ):
        match around.parent(use):
            case n.Call(func=n.Name(id="float")) | n.Attribute(attr="item"):
                return True
    return False
