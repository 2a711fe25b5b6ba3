"""The places in a module that may name something stale, with only those functions parsed."""

from collections.abc import Callable, Iterable

from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, walk

_LITERAL = frozenset({"typing.Literal"})


class Sites:
    def __init__(self, module: Module, matters: Callable[[Scope, int, int], bool]) -> None:
        """`matters` tells whether a stretch of text, which a scope holds, is worth parsing."""
        self.chains: list[tuple[Scope, n.Name | n.Attribute]] = []  # each as long as it goes
        self.calls: list[tuple[Scope, n.Call]] = []
        self.attributes: list[tuple[Scope, n.Attribute]] = []
        self.imports: list[tuple[Scope, n.Import | n.ImportFrom]] = []
        self.strings: list[tuple[Scope, n.Expr]] = []  # outside annotations
        self.parents: dict[n.Node, n.Node] = {}  # within one scope
        self.in_annotations: set[n.Node] = set()
        self._matters = matters
        self._pending: list[tuple[Scope, Iterable[n.Node]]] = [
            (module, [statement for statement in module.body if self._is_wanted(module, statement)])
        ]
        for scope, roots in self._pending:
            for node in walk(roots):
                self._note(scope, node)

    def _is_wanted(self, module: Module, statement: n.Stmt) -> bool:
        if isinstance(statement, n.Definition):
            inner = module.child(statement)
            return self._matters(
                inner if isinstance(inner, Class) else module, inner.start, inner.end
            )
        is_import = isinstance(statement, n.Import | n.ImportFrom)
        return is_import or self._matters(module, statement.start, statement.end)

    def is_set_or_deleted(self, node: n.Node) -> bool:
        parent = self.parents.get(node)
        return isinstance(parent, n.Assign | n.Delete) and node in parent.targets

    def _note(self, scope: Scope, node: n.Node) -> None:
        if isinstance(node, n.Attribute):
            self.attributes.append((scope, node))
        match node:
            case n.Name() | n.Attribute() if not isinstance(self.parents.get(node), n.Attribute):
                self.chains.append((scope, node))
            case n.Call():
                self.calls.append((scope, node))
            case n.Constant(value=str()) | n.FormattedString() if node not in self.in_annotations:
                self.strings.append((scope, node))
            case n.Import() | n.ImportFrom():
                self.imports.append((scope, node))
            case n.Param(annotation=n.Expr() as annotation) | n.AnnAssign(annotation=annotation):
                self._annotation(scope, annotation)
            case n.Definition() | n.Lambda():
                self._enter(scope, node)
                return
        for child in children(node):
            self.parents[child] = node

    def _enter(self, scope: Scope, header: n.Definition | n.Lambda) -> None:
        inner = scope.child(header)
        outside = header.params if isinstance(header, n.Lambda) else children(header)
        self.parents.update((node, header) for node in outside if not isinstance(node, n.Stmt))
        if isinstance(inner, Function) and isinstance(header, n.DeferredDef):
            if not self._matters(scope, header.start, header.end):
                return
            signature = [*inner.params, *filter(None, [inner.returns])]
            self.parents.update(dict.fromkeys(signature, header))
            self._pending.append((scope, signature))
        if isinstance(inner, Function) and inner.returns:
            self._annotation(scope, inner.returns)
        self._pending.append((inner, inner.body))

    def _annotation(self, scope: Scope, annotation: n.Expr) -> None:
        stack: list[n.Node] = [annotation]
        while stack:
            node = stack.pop()
            self.in_annotations.add(node)
            if isinstance(node, n.Constant) and self._may_quote_a_name(scope, node):
                quoted = unquoted(scope, node)
                self.parents[quoted] = node
                self._pending.append((scope, [quoted]))
                stack.append(quoted)
            elif isinstance(node, n.Subscript) and scope.which(node.value, _LITERAL):
                continue
            elif not isinstance(node, n.Call):
                stack += children(node)

    def _may_quote_a_name(self, scope: Scope, node: n.Constant) -> bool:
        return isinstance(node.value, str) and self._matters(scope, node.start, node.end)
