"""Modules, classes and functions: the objects that rules ask questions of.

Each is made once a run, so they compare by identity and work as dictionary keys. Whoever holds a
class or a function has read the top-level statement around it, so only a module notes its reads.
"""

from __future__ import annotations

import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, TypeVar, overload

from jaxscan.findings import Location
from jaxscan.metadata.gathering import Metadata
from jaxscan.metadata.records import Environment
from jaxscan.semantic import reads
from jaxscan.semantic.bindings import ANYWHERE, END, Binding, Bindings
from jaxscan.semantic.facts import Facts
from jaxscan.semantic.files import File
from jaxscan.semantic.import_paths import ImportPaths
from jaxscan.semantic.reads import memo_property
from jaxscan.source import terms
from jaxscan.source.identifiers import Section
from jaxscan.source.layout import Root
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, statements, walk

_T = TypeVar("_T")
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
_INNER_BINDERS = frozenset({terms.COMPREHENSION_OR_WALRUS})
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


@dataclass(frozen=True)
class External:
    """Something from outside the project. `typing_extensions.X` is given as `typing.X`."""

    name: str


class Origin(NamedTuple):
    """Where an installed module comes from."""

    environment: Environment
    root: str  # the folder that it is imported from


@dataclass(frozen=True)
class Namespace:
    """A folder without `__init__.py`."""

    stem: str
    origin: Origin | None = None  # None in the project


class Reference(NamedTuple):
    target: Target | None  # None if unknown
    # Each absolute dotted name passed on the way, the user's own spelling first. They identify
    # `jax.jit` even where JAX itself is the project.
    names: tuple[str, ...] = ()

    @property
    def external(self) -> str | None:
        return self.target.name if isinstance(self.target, External) else None

    def under(self, prefix: str) -> str | None:
        """What follows `prefix` and a dot in one of its names: `sum` for `jax.numpy`."""
        for name in self.names:
            if name.startswith(prefix + "."):
                return name[len(prefix) + 1 :]
        return None


class UnknownBase(NamedTuple):
    """A base that is computed, or whose name does not resolve."""

    scope: Scope
    expr: n.Expr


class Member:
    """A name that a class body binds. It has several bindings if it is bound conditionally."""

    def __init__(self, owner: Class, name: str, bindings: tuple[Binding, ...]) -> None:
        self.owner, self.name, self.bindings = owner, name, bindings

    def resolve(self) -> Reference:
        return self.owner.project.resolver.agreed(self.owner, self.name, list(self.bindings))

    @memo_property
    def function(self) -> Function | None:
        """Its `def`, through aliases; for a property, the getter."""
        target = self.resolve().target
        if not isinstance(target, Function):
            return None
        if any(last_word(decorator) in ("setter", "deleter") for decorator in target.decorators):
            namesakes = (method for method in self.owner.methods if method.name == target.name)
            return next(namesakes, target)
        return target


class Names(Protocol):
    """What a scope can ask of the resolver. `resolver.Resolver` describes each method."""

    def resolve(self, scope: Scope, expr: n.Expr) -> Reference: ...
    def possibilities(self, scope: Scope, expr: n.Expr) -> list[Reference]: ...
    def resolve_name(self, scope: Scope, name: str, offset: int) -> Reference: ...
    def lookup(
        self, scope: Scope, name: str, offset: int
    ) -> tuple[Scope, list[Binding]] | None: ...
    def agreed(self, scope: Scope, name: str, bindings: list[Binding]) -> Reference: ...
    def binding(self, scope: Scope, name: str, binding: Binding) -> Reference: ...
    def source_of(self, module: Module, statement: n.ImportFrom) -> Reference: ...
    def module(self, importer: Module, name: str) -> Reference: ...
    def attribute(self, owner: Reference, name: str) -> Reference: ...
    def which(self, reference: Reference, names: frozenset[str]) -> str | None: ...
    def opened(self, importer: Module, reference: Reference) -> Reference: ...


class Classes(Protocol):
    """What a class can ask of the hierarchy. `Class` describes each method."""

    def bases(self, cls: Class) -> tuple[Ancestor, ...]: ...
    def mro(self, cls: Class) -> tuple[Ancestor, ...]: ...

    subclasses: Callable[[Class], list[Class]]
    find: Callable[[Class, str, Class | None], Member | None]
    inherits: Callable[[Class, frozenset[str]], str | None]


class Project(Protocol):
    """All modules that are analysed together. `project.IndexedProject` describes each method."""

    root: Root
    metadata: Metadata
    modules: dict[str, Module]
    imports: ImportPaths
    resolver: Names
    hierarchy: Classes

    def analysis(self, build: Callable[[Project], _T]) -> _T: ...
    def cached(self, about: Defined, question: str, compute: Callable[[], _T]) -> _T: ...
    def modules_using(self, wanted: Iterable[str]) -> list[Module]: ...
    def spellings(self, *words: str) -> frozenset[str]: ...
    def twin(self, module: Module) -> Module | None: ...
    def parse_deferred(self, module: Module, stub: n.DeferredDef) -> n.FunctionDef: ...


class Scope:
    module: Module
    project: Project
    parent: Scope | None
    name: str
    qualname: str  # within the module
    start: int
    end: int

    def __init__(self) -> None:
        self._children: dict[n.Node, Function | Class] = {}
        self.answers: dict[object, Any] = {}  # of the functions that are `reads.memoised`

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.qualname or self.name}>"

    @property
    def body(self) -> tuple[n.Stmt, ...]:
        raise NotImplementedError

    @property
    def bindings(self) -> Bindings:
        raise NotImplementedError

    @property
    def nodes(self) -> list[n.Node]:
        """All of its own code, parents first, without the insides of inner scopes."""
        return self._nodes

    @cached_property
    def _nodes(self) -> list[n.Node]:
        return list(walk(self.body))

    def bindings_for(self, name: str) -> Bindings:
        """`bindings`, for a caller that looks up only this name."""
        return self.bindings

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

    @property
    def definitions(self) -> list[Function | Class]:
        """The functions and classes defined directly in this scope, without lambdas."""
        return self._definitions

    @cached_property
    def _definitions(self) -> list[Function | Class]:
        return [
            self.child(node) for node in statements(self.body) if isinstance(node, n.Definition)
        ]

    def uses(self, *wanted: str) -> bool:
        """Whether it may have one of these terms of the index. That must never decide a verdict."""
        return self.module.sections_within(self.start, self.end, frozenset(wanted)) != []

    def body_using(self, wanted: frozenset[str]) -> Sequence[n.Stmt]:
        """Those of its own outermost statements that may have one of the terms."""
        return _overlapping(self.body, self.module.sections_within(self.start, self.end, wanted))

    def statements_using(
        self, wanted: Iterable[str], *, in_functions: bool = True
    ) -> Iterator[tuple[Scope, n.Stmt]]:
        """The statements at any depth that may have one of the terms. Only these get parsed."""
        wanted = frozenset(wanted)
        for statement in statements(self.body_using(wanted)):
            if not isinstance(statement, n.Definition):
                yield self, statement
            elif (inner := self.child(statement)).uses(*wanted):
                yield self, statement
                if in_functions or isinstance(inner, Class):
                    yield from inner.statements_using(wanted, in_functions=in_functions)

    def definitions_using(self, wanted: Iterable[str]) -> Iterator[Function | Class]:
        """The functions and classes at any depth that may have one of the terms."""
        wanted = frozenset(wanted)
        for statement in statements(self.body_using(wanted)):
            if isinstance(statement, n.Definition) and (inner := self.child(statement)).uses(
                *wanted
            ):
                yield inner
                if isinstance(inner, Class) or inner.uses(terms.INNER_DEF):
                    yield from inner.definitions_using(wanted)

    def classes_using(self, wanted: frozenset[str]) -> Iterator[Class]:
        """Those at any depth that may have one of the terms. No deferred function holds one."""
        for statement in statements(self.body_using(wanted)):
            if isinstance(statement, n.ClassDef | n.FunctionDef):
                if isinstance(inner := self.child(statement), Class) and inner.uses(*wanted):
                    yield inner
                yield from inner.classes_using(wanted)

    def functions(self, using: Iterable[str]) -> Iterator[Function]:
        return (inner for inner in self.definitions_using(using) if isinstance(inner, Function))

    def _may_bind_inside(self, statement: n.Stmt) -> bool:
        return self.module.sections_within(statement.start, statement.end, _INNER_BINDERS) != []

    def resolve(self, expr: n.Expr) -> Reference:
        """What a name or attribute chain, written in this scope, stands for."""
        return self.project.resolver.resolve(self, expr)

    def follow(self, expr: n.Expr) -> Reference:
        """Like `resolve`, but on into the source of an installed package."""
        return self.project.resolver.opened(self.module, self.resolve(expr))

    @property
    def is_installed(self) -> bool:
        """Whether it is a dependency's code, of which a run sees only what names lead to."""
        return self.module.origin is not None

    def which(self, expr: n.Expr, names: frozenset[str]) -> str | None:
        """The one of these dotted names that `expr` stands for, under any alias."""
        return self.project.resolver.which(self.resolve(expr), names)

    def assigned(self, expr: n.Expr) -> Code:
        """The value that `expr` was given, if it names a variable; else `expr` itself."""
        target = self.resolve(expr).target
        if isinstance(target, Variable) and target.binding.value:
            return Code(target.scope, target.binding.value)
        return Code(self, expr)

    @property
    def returned(self) -> list[n.Expr]:
        """The values of its own `return` statements."""
        return [
            node.value
            for node in statements(self.body)
            if isinstance(node, n.Return) and node.value
        ]

    def source(self, node: n.Node) -> str:
        return self.module.unrecorded_text[node.start : node.end]

    def quote(self, node: n.Node, width: int = 60) -> str:
        """The user's own code, on one line and in backticks, for a message."""
        code = " ".join(self.source(node).split())
        return f"`{code if len(code) <= width else code[: width - 3] + '...'}`"

    def locate(self, node: n.Node) -> Location:
        """A `def` or `class` is located by its name."""
        if isinstance(node, n.Definition):
            return self.module.document.locate(node.name_start, node.name_start + len(node.name))
        return self.module.document.locate(node.start, node.end)


def _overlapping(body: Sequence[n.Stmt], sections: Sequence[Section] | None) -> Sequence[n.Stmt]:
    """The statements that lie on the lines of the sections, decorators included."""
    if sections is None:
        return body
    found: dict[n.Stmt, None] = {}
    for section in sections:
        first = bisect_right(body, section.start, key=lambda statement: statement.end)
        past = bisect_left(body, section.end, key=lambda statement: statement.start)
        found.update(dict.fromkeys(body[first : max(past, first + 1)]))
    return list(found)


class Module(File, Scope):
    def __init__(
        self, project: Project, path: str, data: bytes, facts: Facts, origin: Origin | None = None
    ) -> None:
        File.__init__(self, path, data, facts)
        Scope.__init__(self)
        self.origin = origin
        self.project, self.module, self.parent, self.qualname = project, self, None, ""
        self.start, self.end = 0, END

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        """The dotted name under which it imports from `import_root`."""
        stem = os.path.splitext(os.path.relpath(self.path, self.import_root))[0]
        return stem.replace(os.sep, ".").removesuffix(".__init__")

    @property
    def import_root(self) -> str:
        if self.origin:
            return self.origin.root
        return self.project.imports.import_root(os.path.dirname(self.path))

    @cached_property
    def imports_own_jax(self) -> bool:
        return self.imports_own("jax")

    def imports_own(self, package: str) -> bool:
        """Whether an import of that name finds a module of the project."""
        folder = os.path.dirname(self.path)
        return not self.origin and self.project.imports.find_top(folder, package) is not None

    @property
    def body(self) -> tuple[n.Stmt, ...]:
        self.note_whole()
        return self.unrecorded_body

    @property
    def definitions(self) -> list[Function | Class]:
        self.note_whole()
        return self._definitions

    @property
    def nodes(self) -> list[n.Node]:
        self.note_whole()
        return self._nodes

    @property
    def bindings(self) -> Bindings:
        self.note_whole()
        return self._bindings

    def bindings_for(self, name: str) -> Bindings:
        reads.note(("bind", self.path, name), unless=self._whole)
        return self._bindings

    @cached_property
    def _bindings(self) -> Bindings:
        bindings = Bindings((), self.unrecorded_body, self._may_bind_inside)
        for name in self.unrecorded_facts.rebound_globals:
            bindings.add(name, Binding("other", n.Global(0, 0, (name,)), END, ANYWHERE))
        return bindings

    def exports(self, using: frozenset[str] | None = None) -> list[str]:
        """The names that its top-level statements define: all, or those with one of the terms."""
        index = self.unrecorded_index
        if index is None or using is None:
            self.note_whole()
            return (
                [name for top in index.tops for name in top.exports] if index else [*self.bindings]
            )
        numbers = {section.top for section in self.sections_using(using) or ()}
        return [name for number in numbers for name in index.tops[number].exports]

    def uses(self, *wanted: str) -> bool:
        return self.sections_using(frozenset(wanted)) != []

    def body_using(self, wanted: frozenset[str]) -> Sequence[n.Stmt]:
        sections = self.sections_using(wanted)
        return () if sections == [] else _overlapping(self.unrecorded_body, sections)

    @memo_property
    def classes(self) -> list[Class]:
        """Every class at any depth. No deferred function holds one."""
        found: list[Class] = []
        scopes: list[Scope] = [self]
        for scope in scopes:
            for node in statements(scope.body):
                if isinstance(node, n.ClassDef):
                    found.append(scope.child(node))
                if isinstance(node, (n.ClassDef, n.FunctionDef)):
                    scopes.append(scope.child(node))
        return sorted(found, key=lambda cls: cls.start)


class Defined(Scope):
    """A scope opened by a `def`, `class` or lambda in `parent`."""

    parent: Scope

    def __init__(self, parent: Scope, header: n.Definition | n.Lambda) -> None:
        super().__init__()
        self.project, self.module = parent.project, parent.module
        self.parent, self.header = parent, header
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
    def heading(self) -> Code:
        """Its name where it is defined, or the whole of a lambda."""
        header = self.header
        if isinstance(header, n.Lambda):
            return Code(self.parent, header)
        end = header.name_start + len(header.name)
        return Code(self.parent, n.Name(header.name_start, end, header.name))

    @cached_property
    def decorator_names(self) -> list[n.Expr]:
        """`name` for both `@name` and `@name(...)`."""
        return [
            decorator.func if isinstance(decorator, n.Call) else decorator
            for decorator in self.decorators
        ]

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

    @cached_property
    def bindings(self) -> Bindings:
        binds_inside = self.uses(terms.COMPREHENSION_OR_WALRUS)
        bindings = Bindings(self.params, self.body, lambda _: binds_inside)
        for node in walk(self.body, nested=True) if self.uses(terms.NONLOCAL) else ():
            for name in node.names if isinstance(node, n.Nonlocal) else ():
                if name in bindings and name not in bindings.outer_names:
                    bindings.add(name, Binding("other", node, END, ANYWHERE))
        return bindings

    def body_using(self, wanted: frozenset[str]) -> Sequence[n.Stmt]:
        return self.body if self.uses(*wanted) else ()

    @property
    def is_async(self) -> bool:
        return self.module.unrecorded_text.startswith("async", self.header.start)

    @cached_property
    def is_generator(self) -> bool:
        return self.uses(terms.YIELD) and any(type(node) is n.Yield for node in self.nodes)

    @property
    def owner(self) -> Class | None:
        """The class in whose body it is defined."""
        return self.parent if isinstance(self.parent, Class) else None

    @memo_property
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

    @memo_property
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

    @cached_property
    def bindings(self) -> Bindings:
        return Bindings((), self.body, self._may_bind_inside)

    @cached_property
    def methods(self) -> list[Function]:
        return [scope for scope in self.definitions if isinstance(scope, Function)]

    @cached_property
    def annotated(self) -> dict[str, n.AnnAssign]:
        """The names that its own body annotates, in order."""
        return {
            statement.target.id: statement
            for statement in statements(self.body)
            if isinstance(statement, n.AnnAssign) and isinstance(statement.target, n.Name)
        }

    @property
    def bases(self) -> tuple[Ancestor, ...]:
        return self.project.hierarchy.bases(self)

    @property
    def metaclass(self) -> Reference | None:
        """The one that its own header names."""
        named = (keyword.value for keyword in self.node.keywords if keyword.name == "metaclass")
        return next(map(self.parent.follow, named), None)

    @property
    def mro(self) -> tuple[Ancestor, ...]:
        """Itself first. What lies above an `External` is not known."""
        return self.project.hierarchy.mro(self)

    @property
    def subclasses(self) -> list[Class]:
        """The direct ones, anywhere in the project or on the way to a class of the project."""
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


Target = Module | Class | Function | Variable | External | Namespace
Ancestor = Class | External | UnknownBase
