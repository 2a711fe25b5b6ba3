"""Modules, classes and functions: the objects that rules ask questions of.

Each is made once a run, so they compare by identity and work as dictionary keys.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, overload

from jaxscan.findings import Location
from jaxscan.semantic.bindings import END, Binding, Bindings, Context
from jaxscan.semantic.facts import Facts
from jaxscan.source.document import Document
from jaxscan.source.errors import SourceError
from jaxscan.source.reading import open_document
from jaxscan.syntax import codec
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, walk

if TYPE_CHECKING:
    from jaxscan.semantic.hierarchy import Ancestor, Member
    from jaxscan.semantic.project import Project
    from jaxscan.semantic.resolver import Reference

# Substrings of which one must occur, or a pattern.
Words = Collection[str] | re.Pattern[str]
FunctionKind = Literal["function", "method", "classmethod", "staticmethod", "property"]

_DESCRIPTORS: dict[str, FunctionKind] = {
    "builtins.classmethod": "classmethod",
    "abc.abstractclassmethod": "classmethod",
    "builtins.staticmethod": "staticmethod",
    "abc.abstractstaticmethod": "staticmethod",
    "builtins.property": "property",
    "abc.abstractproperty": "property",
    "functools.cached_property": "property",
}
DESCRIPTORS = frozenset(_DESCRIPTORS)
_IMPLICIT_CLASSMETHODS = ("__new__", "__init_subclass__", "__class_getitem__")


class Variable(NamedTuple):
    """A name bound by anything but an import, a `def` or a `class`."""

    scope: Scope
    name: str
    binding: Binding  # its `value` is to be resolved in `scope`


class Code(NamedTuple):
    """An expression, and the scope that gives its names their meaning."""

    scope: Scope
    expr: n.Expr


class Scope:
    module: Module
    parent: Scope | None
    name: str
    qualname: str  # within the module
    start: int
    end: int

    def __init__(self) -> None:
        self._children: dict[n.Node, Function | Class] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.qualname or self.name}>"

    @property
    def body(self) -> tuple[n.Stmt, ...]:
        raise NotImplementedError

    @property
    def project(self) -> Project:
        return self.module.project

    @cached_property
    def bindings(self) -> Bindings:
        return Bindings(self.module.text, (), self.body)

    @overload
    def child(self, node: n.ClassDef) -> Class: ...
    @overload
    def child(self, node: n.FunctionDef | n.DeferredDef | n.Lambda) -> Function: ...
    @overload
    def child(self, node: n.Definition) -> Function | Class: ...
    def child(self, node: n.Definition | n.Lambda) -> Function | Class:
        """The scope that a `def`, `class` or lambda of this scope opens."""
        if node not in self._children:
            self._children[node] = (
                Class(self, node) if isinstance(node, n.ClassDef) else Function(self, node)
            )
        return self._children[node]

    @cached_property
    def definitions(self) -> list[Function | Class]:
        """The functions and classes defined directly in this scope, without lambdas."""
        return [self.child(at) for at in statements(self.body) if isinstance(at, n.Definition)]

    def functions(self, mentioning: Words | None = None) -> Iterator[Function]:
        """Every `def` at any depth whose text holds the words. Only those get parsed."""
        if mentioning is None or self.mentions(mentioning):
            for scope in self.definitions:
                if mentioning is None or scope.mentions(mentioning):
                    if isinstance(scope, Function):
                        yield scope
                    if scope.may_hold_definitions:
                        yield from scope.functions(mentioning)

    @property
    def may_hold_definitions(self) -> bool:
        return True

    def mentions(self, words: Words) -> bool:
        """A text filter to save parsing. It must never be the reason for a verdict."""
        if not self.project.use_filters:
            return True
        text = self.module.text
        if isinstance(words, re.Pattern):
            return words.search(text, self.start, self.end) is not None
        return any(text.find(word, self.start, self.end) >= 0 for word in words)

    def resolve(self, expr: n.Expr) -> Reference:
        """What a name or attribute chain, written in this scope, stands for."""
        return self.project.resolver.resolve(self, expr)

    def which(self, expr: n.Expr, names: frozenset[str]) -> str | None:
        """The one of these dotted names that `expr` stands for, under any alias."""
        return self.project.resolver.which(self.resolve(expr), names)

    def assigned(self, expr: n.Expr) -> Code:
        """The value that `expr` was given, if it names a variable; else `expr` itself."""
        target = self.resolve(expr).target
        if isinstance(target, Variable) and target.binding.value:
            return Code(target.scope, target.binding.value)
        return Code(self, expr)

    @cached_property
    def returned(self) -> list[n.Expr]:
        """The values of its own `return` statements."""
        return [at.value for at in statements(self.body) if isinstance(at, n.Return) and at.value]

    def source(self, node: n.Node) -> str:
        return self.module.text[node.start : node.end]

    def quote(self, node: n.Node, width: int = 60) -> str:
        """The user's own code, on one line and in backticks, for a message."""
        code = " ".join(self.source(node).split())
        return f"`{code if len(code) <= width else code[: width - 3] + '...'}`"

    def locate(self, node: n.Node) -> Location:
        """A `def` or `class` is located by its name."""
        if isinstance(node, n.Definition):
            return self.module.document.locate(node.name_start, node.name_start + len(node.name))
        return self.module.document.locate(node.start, node.end)


class Module(Scope):
    def __init__(self, project: Project, path: str, data: bytes, facts: Facts) -> None:
        super().__init__()
        self.module, self.parent, self.qualname = self, None, ""
        self.start, self.end = 0, END
        self.path, self.data, self.facts = path, data, facts
        self._project = project

    @property
    def project(self) -> Project:
        return self._project

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        """The dotted name under which it imports from `import_root`."""
        stem = os.path.splitext(os.path.relpath(self.path, self.import_root))[0]
        return stem.replace(os.sep, ".").removesuffix(".__init__")

    @property
    def import_root(self) -> str:
        return self.project.imports.import_root(os.path.dirname(self.path))

    @property
    def imports_own_jax(self) -> bool:
        """Whether `import jax` finds JAX's source in the project."""
        return self.project.imports.find_top(os.path.dirname(self.path), "jax") is not None

    @property
    def is_stub(self) -> bool:
        return self.path.endswith(".pyi")

    @cached_property
    def document(self) -> Document:
        try:
            document = open_document(self.path, self.data)
        except SourceError:  # `facts.error` has the reason
            return Document(self.path, b"")
        document.hide(offset for _, offset in self.facts.broken_cells)
        return document

    @cached_property
    def text(self) -> str:
        return self.document.text

    @cached_property
    def body(self) -> tuple[n.Stmt, ...]:
        return codec.decode(self.facts.skeleton)

    @cached_property
    def bindings(self) -> Bindings:
        bindings = Bindings(self.text, (), self.body)
        anywhere = Context(block=(0, 0), loop=(0, END))
        for name in self.facts.rebound_globals:
            bindings.add(name, Binding("other", n.Global(0, 0, (name,)), END, anywhere))
        return bindings

    @cached_property
    def outermost_functions(self) -> list[Function]:
        """Functions and methods that no other function holds, in source order."""
        found: list[Function] = []
        stack = self.definitions[::-1]
        while stack:
            if isinstance(scope := stack.pop(), Function):
                found.append(scope)
            else:
                stack += reversed(scope.definitions)
        return found

    @cached_property
    def classes(self) -> list[Class]:
        """Every class at any depth. No deferred function holds one."""
        found: list[Class] = []
        scopes: list[Scope] = [self]
        for scope in scopes:
            for node in statements(scope.body):
                if isinstance(node, n.ClassDef):
                    found.append(scope.child(node))
                if isinstance(node, n.ClassDef | n.FunctionDef):
                    scopes.append(scope.child(node))
        return sorted(found, key=lambda cls: cls.start)


class Defined(Scope):
    """A scope opened by a `def`, `class` or lambda in `parent`."""

    parent: Scope

    def __init__(self, parent: Scope, header: n.Definition | n.Lambda) -> None:
        super().__init__()
        self.module, self.parent, self.header = parent.module, parent, header
        self.name = header.name if isinstance(header, n.Definition) else "<lambda>"
        self.qualname = f"{parent.qualname}.{self.name}".lstrip(".")
        # Resolve these in `parent`, like bases, defaults and annotations.
        self.decorators = header.decorators if isinstance(header, n.Definition) else ()
        self.start = self.decorators[0].start if self.decorators else header.start
        self.end = header.end

    @property
    def location(self) -> Location:
        return self.locate(self.header)

    @property
    def decorator_names(self) -> list[n.Expr]:
        """`name` for both `@name` and `@name(...)`."""
        return [at.func if isinstance(at, n.Call) else at for at in self.decorators]

    def has_decorator(self, names: frozenset[str]) -> bool:
        """Whether one of these dotted names decorates it, bare or called."""
        return any(self.parent.which(name, names) for name in self.decorator_names)


class Function(Defined):
    """A `def` or a lambda. Reading `node`, `params`, `body` or `bindings` is what parses it."""

    @cached_property
    def node(self) -> n.FunctionDef | n.Lambda:
        """Take decorators from the function itself: a deferred `node` has none."""
        if isinstance(self.header, n.FunctionDef | n.Lambda):
            return self.header
        assert isinstance(self.header, n.DeferredDef)
        return self.project.parse_deferred(self.module, self.header)

    @property
    def params(self) -> tuple[n.Param, ...]:
        return self.node.params

    @property
    def returns(self) -> n.Expr | None:
        return self.node.returns if isinstance(self.node, n.FunctionDef) else None

    @cached_property
    def body(self) -> tuple[n.Stmt, ...]:
        """A lambda's body is one `return`."""
        body = self.node.body
        return body if isinstance(body, tuple) else (n.Return(body.start, body.end, body),)

    @property
    def may_hold_definitions(self) -> bool:
        first = self.header.name_start if isinstance(self.header, n.Definition) else self.start
        is_deferred = isinstance(self.header, n.DeferredDef)
        return not is_deferred or self.module.text.find("def", first, self.end) >= 0

    @cached_property
    def bindings(self) -> Bindings:
        bindings = Bindings(self.module.text, self.params, self.body)
        anywhere = Context(block=(0, 0), loop=(0, END))
        for node in walk(self.body, nested=True) if self.mentions(["nonlocal"]) else ():
            for name in node.names if isinstance(node, n.Nonlocal) else ():
                if name in bindings and name not in bindings.outer_names:
                    bindings.add(name, Binding("other", node, END, anywhere))
        return bindings

    @property
    def is_async(self) -> bool:
        return self.module.text.startswith("async", self.header.start)

    @cached_property
    def is_generator(self) -> bool:
        return self.mentions(["yield"]) and any(type(at) is n.Yield for at in walk(self.body))

    @property
    def owner(self) -> Class | None:
        """The class in whose body it is defined."""
        return self.parent if isinstance(self.parent, Class) else None

    @cached_property
    def kind(self) -> FunctionKind:
        """`__new__` counts as a classmethod, since it too receives the class."""
        if self.owner is None:
            return "function"
        if self.name in _IMPLICIT_CLASSMETHODS:
            return "classmethod"
        for decorator in self.decorators:
            if descriptor := self.parent.which(decorator, DESCRIPTORS):
                return _DESCRIPTORS[descriptor]
        return "method"

    @property
    def receiver(self) -> n.Param | None:
        """The parameter that gets the instance or the class."""
        if self.kind in ("function", "staticmethod") or not self.params:
            return None
        return self.params[0] if self.params[0].kind.startswith("positional") else None


class Class(Defined):
    def __init__(self, parent: Scope, node: n.ClassDef) -> None:
        super().__init__(parent, node)
        self.node = node

    @property
    def body(self) -> tuple[n.Stmt, ...]:
        return self.node.body

    @property
    def methods(self) -> list[Function]:
        return [scope for scope in self.definitions if isinstance(scope, Function)]

    @cached_property
    def annotated(self) -> dict[str, n.AnnAssign]:
        """The names that its own body annotates, in order."""
        return {
            at.target.id: at
            for at in statements(self.body)
            if isinstance(at, n.AnnAssign) and isinstance(at.target, n.Name)
        }

    @property
    def bases(self) -> tuple[Ancestor, ...]:
        return self.project.hierarchy.bases(self)

    @property
    def mro(self) -> tuple[Ancestor, ...]:
        """Itself first. What lies above a class from outside the project is not known."""
        return self.project.hierarchy.mro(self)

    @property
    def subclasses(self) -> list[Class]:
        """The direct ones, anywhere in the project."""
        return self.project.hierarchy.subclasses(self)

    def find(self, name: str, *, after: Class | None = None) -> Member | None:
        """The project's first definition of `name` in the MRO, or the first past `after`."""
        return self.project.hierarchy.find(self, name, after)

    def method(self, name: str, *, after: Class | None = None) -> Function | None:
        """What `find` finds, if that is a function; for a property, its getter."""
        member = self.find(name, after=after)
        return member.function if member else None

    def inherits(self, names: frozenset[str]) -> str | None:
        """One of these dotted names that it is or descends from."""
        return self.project.hierarchy.inherits(self, names)
