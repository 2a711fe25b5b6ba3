"""Rewrites an expression of the project so that it can be evaluated anywhere.

Variables are replaced with what they were given, and the helpers of tests with lambdas, so no
test or script is ever imported. What must be imported becomes `IMPORTED("module", "name")`.
"""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.runtime.evidence import limits
from jaxscan.runtime.evidence.variables import Origin, origins
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.bindings import END
from jaxscan.semantic.scopes import (
    Class,
    External,
    Function,
    Module,
    Reference,
    Scope,
    Target,
    Variable,
)
from jaxscan.semantic.visibility import enclosing
from jaxscan.semantic.writes import settings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, dotted

# Docstrings take these for granted.
_CUSTOMARY = {"jax": "jax", "jnp": "jax.numpy", "np": "numpy", "jr": "jax.random"}
_MAX_STEPS = 400
_MAX_LENGTH = 1500


class Portable(NamedTuple):
    source: str
    modules: frozenset[Module]
    """Those of the project that it imports from."""


class _NotPortable(Exception):
    pass


def portable(origin: Origin, home: Module) -> Portable | None:
    """None if it needs something unknown or unsafe. `home` is imported in any case."""
    rewriter = _Rewriter(home)
    try:
        source = ast.unparse(ast.parse(rewriter.of_origin(origin), mode="eval"))
    except (_NotPortable, SyntaxError):
        return None
    return Portable(source, frozenset(rewriter.modules)) if len(source) < _MAX_LENGTH else None


def meaning(scope: Scope, expr: n.Expr) -> Target | None:
    """Like `scope.resolve`, but a docstring also sees what its reader is taken to have imported."""
    module, chain = scope.module, dotted(expr)
    owner, resolver = scope.project.modules[module.path], scope.project.resolver
    target = scope.resolve(expr).target
    if target or module is owner or not chain:
        return target
    head, *attributes = chain.split(".")
    if resolver.lookup(scope, head, expr.start):
        return None
    package = resolver.module(owner, owner.name.partition(".")[0])
    starts = [resolver.resolve_name(owner, head, END), resolver.attribute(package, head)]
    if head in _CUSTOMARY:
        starts.append(Reference(External(_CUSTOMARY[head])))
    elif attributes:
        starts.append(package)  # under its customary abbreviation
    for found in starts:
        for attribute in attributes:
            found = resolver.attribute(found, attribute)
        if found.target:
            return found.target
    return None


def can_import(module: Module, home: Module) -> bool:
    """Whether the probe may import `module` in order to build a class of `home`."""
    is_neighbour = module.import_root == home.import_root
    return module is home or (is_neighbour and limits.is_library(module))


class _Rewriter:
    def __init__(self, home: Module) -> None:
        self.modules: set[Module] = set()
        self._home = home
        self._entered: set[Scope] = set()  # functions whose parameters stay as they are
        self._open: set[n.Node] = set()
        self._steps = 0

    def of_origin(self, origin: Origin) -> str:
        if origin.expr in self._open:
            raise _NotPortable
        self._open.add(origin.expr)
        try:
            return origin.template.format(f"({self._rewrite(origin.scope, origin.expr)})")
        finally:
            self._open.remove(origin.expr)

    def _rewrite(self, scope: Scope, node: n.Node) -> str:
        self._steps += not isinstance(node, n.Constant)
        if self._steps > _MAX_STEPS or not limits.is_safe_node(node):
            raise _NotPortable
        if isinstance(node, n.Name | n.Attribute) and (named := self._named(scope, node)):
            return named
        if isinstance(node, n.Lambda):
            return self._as_lambda(scope.child(node))
        text, position = scope.module.text, node.start
        pieces: list[str] = []
        for child in sorted(children(node), key=lambda child: child.start):
            pieces += text[position : child.start], self._rewrite(scope, child)
            position = child.end
        return "".join([*pieces, text[position : node.end]])

    def _named(self, scope: Scope, node: n.Name | n.Attribute) -> str | None:
        """None for an attribute that is to be read from the value of its owner."""
        match target := meaning(scope, node):
            case External(name) if limits.is_safe_external(name):
                top, _, rest = name.partition(".")
                return rest if top == "builtins" else f"IMPORTED({top!r}, {rest!r})"
            case External() | Module():
                raise _NotPortable
            case Class() | Function() if self._is_importable(target):
                self.modules.add(target.module)
                if isinstance(node, n.Attribute) and isinstance(target.parent, Class):
                    return None  # A classmethod must be taken from the subclass that is named.
                return f"IMPORTED({target.module.name!r}, {target.qualname!r})"
            case Function() if target.kind == "function" and not limits.is_risky_name(target.name):
                return self._as_lambda(target)
            case Variable() if not isinstance(target.scope, Class):
                return self._variable(target)
        if isinstance(node, n.Name):
            return self._first(self._assignments(scope, node))
        if owner := receiver_class(scope, node.value):
            writes = settings(owner, node.attr, on_self=True)
            return self._first(
                Origin(write.scope, write.value) for write, _ in writes if write.how == "assign"
            )
        return None

    def _is_importable(self, definition: Class | Function) -> bool:
        is_local = any(isinstance(outer, Function) for outer in enclosing(definition.parent))
        return not is_local and can_import(definition.module, self._home)

    def _variable(self, variable: Variable) -> str:
        scope, name, binding = variable
        if binding.kind == "comprehension" or (
            binding.kind == "parameter" and scope in self._entered
        ):
            return name
        if isinstance(scope, Module) and can_import(scope, self._home):
            self.modules.add(scope)
            return f"IMPORTED({scope.name!r}, {name!r})"
        return self._first(origins(scope, name, binding))

    @staticmethod
    def _assignments(scope: Scope, name: n.Name) -> Iterator[Origin]:
        """For a name that is bound in several branches."""
        if found := scope.project.resolver.lookup(scope, name.id, name.start):
            for binding in found[1]:
                yield from origins(found[0], name.id, binding)

    def _first(self, candidates: Iterator[Origin]) -> str:
        for origin in candidates:
            try:
                return self.of_origin(origin)
            except _NotPortable:
                continue
        raise _NotPortable

    def _as_lambda(self, function: Function) -> str:
        if not function.returned:
            raise _NotPortable
        self._entered.add(function)
        spelled = []
        for param in function.params:
            stars = param.kind if param.kind in ("*", "**") else ""
            default = param.default and f"={self._rewrite(function.parent, param.default)}"
            spelled.append(f"{stars}{param.name}{default or ''}")
        result = self.of_origin(Origin(function, function.returned[-1]))
        return f"(lambda {', '.join(spelled)}: {result})"
