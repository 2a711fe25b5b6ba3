"""Cuts a function down to the statements that define and register a class inside it."""

import ast
import textwrap
from collections.abc import Iterable, Iterator

from jaxscan.runtime.evidence import limits
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.semantic.writes import writes_of
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import blocks, statements, walk


class Excerpt:
    """What a local class needs of the functions around it."""

    def __init__(self, cls: Class) -> None:
        outer = enclosing(cls)
        self._functions = [scope for scope in outer if isinstance(scope, Function)]
        self._outermost = outer[outer.index(self._functions[0]) - 1]
        self.path = cls.qualname.removeprefix(f"{self._functions[0].qualname}.")
        """The class's name within the function."""
        self.params: dict[n.Param, Function] = {}
        self._kept: dict[n.Stmt, Function] = {}
        assert isinstance(self._outermost, Class)
        self._keep(self._functions[0], self._outermost.node)

    @property
    def is_safe(self) -> bool:
        return limits.is_safe_code(self._kept)

    def source(self) -> str:
        """A function that takes `params` and returns its variables."""
        module, name = self._outermost.module, self._functions[0].name
        ordered = sorted(self._kept, key=lambda statement: statement.start)
        lines = [_text(self._kept[statement], statement) for statement in ordered]
        body = textwrap.indent("\n".join([*lines, "return locals()"]), "    ")
        names = ", ".join(dict.fromkeys(param.name for param in self.params))
        futures = [
            module.source(statement)
            for statement in module.body
            if isinstance(statement, n.ImportFrom) and statement.module == "__future__"
        ]
        return "\n".join([*futures, f"def {name}({names}):", body])

    def _keep(self, function: Function, statement: n.Stmt) -> None:
        if statement in self._kept:
            return
        self._kept[statement] = function
        for scope, name in _names(function, [statement]):
            found = scope.project.resolver.lookup(scope, name.id, name.start)
            if found and isinstance(home := found[0], Function) and home in self._functions:
                for binding in found[1]:
                    if isinstance(binding.node, n.Param):
                        self.params[binding.node] = home
                    elif not isinstance(binding.node, n.ForClause):
                        self._keep(home, self._whole(home, binding.node))
                for later in _completing(home, name.id, is_class=False):
                    if later.end <= self._outermost.start:
                        self._keep(home, self._whole(home, later))
        if isinstance(statement, n.ClassDef):
            for later in _completing(function, statement.name, is_class=True):
                self._keep(function, self._whole(function, later))

    def _whole(self, function: Function, node: n.Node) -> n.Stmt:
        """The outermost statement around `node` that is not also around the class."""
        if isinstance(node, n.For | n.WithItem | n.Handler) and self._is_around_class(node):
            raise NotSeparable
        outward = [node, *(outer for outer, _ in surroundings(function).ancestors(node))]
        apart = [
            scope
            for scope in outward
            if isinstance(scope, n.Stmt) and not self._is_around_class(scope)
        ]
        if not apart:
            raise NotSeparable
        return apart[-1]

    def _is_around_class(self, node: n.Node) -> bool:
        is_compound = not isinstance(node, n.Stmt) or bool(blocks(node))
        return is_compound and node.start < self._outermost.start < node.end


class NotSeparable(Exception):
    """The class depends on a loop or a context that it stands in."""


def _completing(function: Function, name: str, *, is_class: bool) -> Iterator[n.Stmt]:
    """The statements that change what a variable holds; for a class, those that are handed it."""
    for statement in statements(function.body):
        changed = [write.place.value for write in writes_of(function, statement)]
        match statement:
            case n.ExprStmt(value=n.Call() as call) if is_class and not _is_assertion(call):
                changed += [*call.args[:1], *(keyword.value for keyword in call.keywords)]
            case n.Assign(targets=[n.Name(id=target)], value=n.Call(args=args)) if target == name:
                changed += args[:1] if is_class else ()
        if any(isinstance(node, n.Name) and node.id == name for node in changed):
            yield statement


def _is_assertion(call: n.Call) -> bool:
    return isinstance(call.func, n.Attribute) and call.func.attr.startswith("assert")


def _names(scope: Scope, nodes: Iterable[n.Node]) -> Iterator[tuple[Scope, n.Name]]:
    """The names at any depth, each with the scope that it is read in."""
    for node in walk(nodes):
        if isinstance(node, n.Name):
            yield scope, node
        elif isinstance(node, n.ClassDef | n.FunctionDef | n.Lambda):
            inner = scope.child(node)
            yield from _names(inner, inner.body)


def _text(function: Function, statement: n.Stmt) -> str:
    """Without its indentation, and with its decorators."""
    text, start = function.module.text, statement.start
    if isinstance(statement, n.Definition) and statement.decorators:
        start = text.rindex("@", 0, statement.decorators[0].start)
    margin = text[text.rfind("\n", 0, start) + 1 : start]
    block = f"if True:\n{margin if margin.isspace() else ' '}{text[start : statement.end]}"
    (parsed,) = ast.parse(block).body
    assert isinstance(parsed, ast.If)
    return ast.unparse(parsed.body[0])
