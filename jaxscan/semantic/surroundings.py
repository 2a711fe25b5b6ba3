"""The code around a node, found without walking its whole scope again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from jaxscan.semantic.reads import memo, memo_property, memoised
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, target_names, walk

Loop = n.For | n.While | n.Comprehension


class Surroundings:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.variable = memo(self._variable)

    @memo_property
    def own(self) -> dict[n.Node, None]:
        """Its nodes, without the insides of inner scopes."""
        return dict.fromkeys(self._scope.nodes)

    @memo_property
    def _parents(self) -> dict[n.Node, n.Node]:
        inner = (node for node in self._scope.nodes if type(node) not in (n.Name, n.Constant))
        return {child: node for node in inner for child in children(node)}

    @memo_property
    def mentions(self) -> dict[str | None, list[n.Expr]]:
        """Names and attributes by their last word. A function's closures count too."""
        found: dict[str | None, list[n.Expr]] = defaultdict(list)
        for node in nodes_within(self._scope):
            if type(node) is n.Name:
                found[node.id].append(node)
            elif type(node) is n.Attribute:
                found[node.attr].append(node)
        return found

    def parent(self, node: n.Node) -> n.Node | None:
        return self._parents.get(node)

    def ancestors(self, node: n.Node) -> Iterator[tuple[n.Node, n.Node]]:
        """Each node around it, innermost first, with the child that leads to it."""
        while parent := self._parents.get(node):
            yield parent, node
            node = parent

    def loop_around(self, node: n.Node) -> Loop | None:
        """The innermost loop that evaluates the node on each pass."""
        loops = (node for node, _ in self.ancestors(node) if isinstance(node, Loop))
        return next((loop for loop in loops if _is_repeated_by(loop, node)), None)

    def is_conditional(self, node: n.Node) -> bool:
        """Whether it stands in a branch, or where an error of it may be caught."""
        return any(isinstance(outer, n.If | n.IfExp | n.Try) for outer, _ in self.ancestors(node))

    def call_of(self, node: n.Node) -> n.Call | None:
        parent = self._parents.get(node)
        return parent if isinstance(parent, n.Call) and parent.func is node else None

    def receivers(self, node: n.Node) -> set[str]:
        """The variables that are assigned something made from the node."""
        assignments = (node for node, _ in self.ancestors(node) if isinstance(node, n.Assign))
        return {
            name.id
            for statement in assignments
            for part in statement.targets
            for name in target_names(part)
        }

    def _variable(self, name: str) -> list[n.Expr]:
        """Its mentions, in source order."""
        names = (node for node in self.mentions.get(name, ()) if isinstance(node, n.Name))
        return sorted(names, key=lambda mention: mention.start)


@memoised
def surroundings(scope: Scope) -> Surroundings:
    return Surroundings(scope)


def nodes_within(scope: Scope) -> Iterable[n.Node]:
    """Its own, and for a function those of its closures too."""
    has_closures = isinstance(scope, Function) and scope.uses(terms.INNER_DEF, terms.LAMBDA)
    return walk(scope.body, nested=True) if has_closures else scope.nodes


@memoised
def free_names(function: Function) -> tuple[str, ...]:
    used = {node.id for node in nodes_within(function) if type(node) is n.Name}
    return tuple(sorted(used.difference(function.bindings)))


def loop_variables(loop: n.Node | None) -> set[str]:
    clauses = loop.clauses if isinstance(loop, n.Comprehension) else [loop]
    targets = (clause.target for clause in clauses if isinstance(clause, n.For | n.ForClause))
    return {name.id for target in targets for name in target_names(target)}


def _is_repeated_by(loop: Loop, node: n.Node) -> bool:
    if isinstance(loop, n.Comprehension):
        source = loop.clauses[0].iter
        return not source.start <= node.start < source.end
    start = loop.iter.end if isinstance(loop, n.For) else loop.start
    return start <= node.start < loop.body[-1].end
