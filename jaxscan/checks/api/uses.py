"""One place where a module names something that its target has removed or deprecated."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from jaxscan.checks.api.guards import Parents
from jaxscan.checks.api.misfits import Misfit
from jaxscan.checks.api.replacements import RENAMES, Replacement
from jaxscan.checks.api.table import Stale
from jaxscan.checks.api.target import Target
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.syntax import nodes as n


@dataclass(eq=False)
class Use:
    scope: Scope
    # An expression, a keyword argument, an option's string, an import's alias, or a `from` import
    # that moves whole.
    node: n.Node
    parents: Parents  # of all nodes in its module
    name: str  # the dotted name that it stands for
    stale: Stale  # the part of the name that is at fault
    target: Target
    replacement: Replacement | None
    in_annotation: bool
    guarded: bool  # the code copes with a release that lacks the name
    misfit: Misfit | None = None  # the name is there, but no longer takes this call
    # An expression that reaches a stale name through a stale import depends on that import.
    source: Use | None = None
    dependents: list[Use] = field(default_factory=list)

    @property
    def parent(self) -> n.Node | None:
        return self.parents.get(self.node)

    def surroundings(self) -> Iterator[n.Node]:
        """The nodes around it, innermost first, up to the body of its `def` or class."""
        scope, node = self.scope, self.node
        while True:
            while node in self.parents:
                yield (node := self.parents[node])
            if not (isinstance(scope, Function) and isinstance(scope.header, n.Lambda)):
                return
            node, scope = scope.header, scope.parent

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, n.Alias | n.ImportFrom)

    @property
    def is_plain_import(self) -> bool:
        """`import jax.x`, which binds only `jax`."""
        is_unnamed = isinstance(self.node, n.Alias) and self.node.asname is None
        return is_unnamed and isinstance(self.parent, n.Import)

    @property
    def call(self) -> n.Call | None:
        parent = self.parent
        return parent if isinstance(parent, n.Call) and parent.func is self.node else None

    @property
    def new_name(self) -> str | None:
        """The replacement, if it can simply be put in this name's place."""
        new = self.replacement
        return new.name if new and new.kind in RENAMES else None

    @property
    def moves_with_dependents(self) -> bool:
        """Whether pointing this import at its replacement repairs all that depend on it."""
        return self.new_name is not None and all(
            dependent.new_name == self.new_name + dependent.name.removeprefix(self.name)
            for dependent in self.dependents
        )
