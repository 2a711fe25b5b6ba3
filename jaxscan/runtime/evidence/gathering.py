"""Gathers the calls that make a class, and the values that the project gives to a name."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jaxscan.models.naming import expects_error
from jaxscan.runtime.evidence import limits
from jaxscan.runtime.evidence.docstrings import examples_in
from jaxscan.runtime.evidence.expressions import can_import, meaning, portable
from jaxscan.runtime.evidence.local_classes import Excerpt, NotSeparable
from jaxscan.runtime.evidence.variables import Origin, origins
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.index import calls_of, nodes_using
from jaxscan.semantic.scopes import Class, Function, Module, Project, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.source import terms
from jaxscan.syntax import nodes as n

_MAX_READ = 40
"""Calls of one callee, or uses of one name."""
_MAX_KEPT = 6
_MAX_MAKERS = 4
_MAX_SUBCLASSES = 8


@dataclass
class Evidence:
    """`probe/guess/evidence.py` describes the parts that the probe is sent."""

    calls: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    values: dict[str, list[str]] = field(default_factory=dict)
    excerpt: dict[str, Any] | None = None
    modules: dict[str, Path] = field(default_factory=dict)
    """What must be imported first."""


class Gatherer:
    def __init__(self, project: Project, classes: Mapping[tuple[Path, str], Class]) -> None:
        """`classes` has each class under its import root and dotted name."""
        self._project = project
        self._classes = classes
        self._names = {cls: name for (_, name), cls in classes.items()}
        self._examples: dict[Module, Module | None] = {}

    def gather(
        self, root: Path, name: str, wanted: Sequence[str], parameters: Sequence[str]
    ) -> Evidence:
        """For the class `name`, which needs the `wanted` classes and values for `parameters`."""
        cls = self._classes[root, name]
        inquiry = _Inquiry(self, cls.module)
        needed = [self._classes[root, key] for key in wanted if (root, key) in self._classes]
        heirs = (descendants(base)[:_MAX_SUBCLASSES] for base in needed)
        found = Evidence()
        for other in dict.fromkeys([cls, *needed, *itertools.chain(*heirs)]):
            if other in self._names and can_import(other.module, cls.module):
                inquiry.modules.add(other.module)
                if calls := inquiry.ways_to_make(other):
                    found.calls[self._names[other]] = calls
        found.values = {
            parameter: values
            for parameter in parameters
            if (values := inquiry.values_of(parameter))
        }
        if any(isinstance(scope, Function) for scope in enclosing(cls)):
            found.excerpt = inquiry.excerpt(cls)
        others = sorted(inquiry.modules - {cls.module}, key=lambda module: module.path)
        found.modules = {module.name: Path(module.path) for module in others}
        return found

    def modules_with(self, word: str, wanted: Iterable[str]) -> Iterator[Module]:
        """The docstrings that have the word, which are written to be small, and then the code."""
        for module in self._project.modules.values():
            if module.path.endswith(".py") and any(f"{word}{end}" in module.text for end in "(.= "):
                if module not in self._examples:
                    self._examples[module] = examples_in(module)
                yield from filter(None, [self._examples[module]])
        yield from self._project.modules_using(wanted)


class _Inquiry:
    """The search on behalf of one class, whose module is `home`."""

    def __init__(self, gatherer: Gatherer, home: Module) -> None:
        self.modules: set[Module] = set()
        self._gatherer = gatherer
        self._home = home

    def ways_to_make(self, cls: Class) -> list[dict[str, Any]]:
        """Calls of the class, and of the functions that return an instance."""
        sites = [*self._calls(cls), *_calls_of_receiver(cls)]
        found = self._described(None, sites)
        for maker in itertools.islice(self._makers(cls, sites), _MAX_MAKERS):
            self.modules.add(maker.module)
            owner = cls if maker.owner in cls.mro else maker.parent
            callee = [owner.module.name, f"{owner.qualname}.{maker.name}".lstrip(".")]
            bare = {"callee": callee, "positional": [], "keywords": {}}
            found += self._described(callee, self._calls(maker)) or [bare]
        return found

    def values_of(self, name: str) -> list[str]:
        """What is passed under this keyword, or assigned to a variable of this name, anywhere."""
        modules = self._gatherer.modules_with(name, [terms.passes(name), name])
        nodes = (pair for module in modules for pair in nodes_using(module, [name]))
        given = (Origin(scope, value) for scope, node in nodes if (value := _given(node, name)))
        sources = filter(None, map(self._source, itertools.islice(given, _MAX_READ)))
        return [source for source in dict.fromkeys(sources) if source != "None"][:_MAX_KEPT]

    def excerpt(self, cls: Class) -> dict[str, Any] | None:
        try:
            excerpt = Excerpt(cls)
        except NotSeparable:
            return None
        parameters = {}
        for param, function in excerpt.params.items():
            given = origins(function, param.name, function.bindings[param.name][0])
            hint = function.source(param.annotation) if param.annotation else None
            if param is function.receiver and function.owner:
                owner = function.owner.qualname
                hint = owner if function.kind == "method" else f"type[{owner}]"
            values = [*filter(None, map(self._source, given))]
            parameters[param.name] = {"hint": hint, "values": values}
        described = {"source": excerpt.source(), "path": excerpt.path, "parameters": parameters}
        return described if excerpt.is_safe else None

    def _calls(self, callee: Class | Function) -> list[tuple[Scope, n.Call]]:
        words = callee.project.spellings(callee.name)
        modules = self._gatherer.modules_with(callee.name, map(terms.calls, words))
        calls = (pair for module in modules for pair in calls_of(module, words))
        meant = (
            (scope, call)
            for scope, call in calls
            if meaning(scope, _without_type_arguments(call.func)) is callee
            and not _is_meant_to_fail(scope, call)
        )
        return list(itertools.islice(meant, _MAX_READ))

    def _described(
        self, callee: list[str] | None, sites: Iterable[tuple[Scope, n.Call]]
    ) -> list[dict[str, Any]]:
        """The calls with fewest unknown arguments, each of which is None."""
        found: dict[str, tuple[int, dict[str, Any]]] = {}
        for scope, call in sites:
            visible = itertools.takewhile(lambda arg: not isinstance(arg, n.Starred), call.args)
            positional = [self._source(Origin(scope, arg)) for arg in visible]
            named = {
                keyword.name: self._source(Origin(scope, keyword.value))
                for keyword in call.keywords
                if keyword.name
            }
            known = sum(map(bool, [*positional, *named.values()]))
            described = {"callee": callee, "positional": positional, "keywords": named}
            if known:
                found[repr(described)] = len(call.args) + len(call.keywords) - known, described
        return [call for _, call in sorted(found.values(), key=lambda pair: pair[0])[:_MAX_KEPT]]

    def _source(self, origin: Origin) -> str | None:
        found = portable(origin, self._home)
        self.modules |= found.modules if found else set()
        return found.source if found else None

    def _makers(self, cls: Class, sites: Iterable[tuple[Scope, n.Call]]) -> Iterator[Function]:
        """Functions that return one of the calls or are annotated to, with fewest needs first."""
        returning = (
            scope
            for scope, call in sites
            if any(scope.assigned(value).expr is call for value in scope.returned)
        )
        modules = cls.project.modules_using([cls.name])
        users = (function for module in modules for function in module.functions([cls.name]))
        annotated = (user for user in itertools.islice(users, _MAX_READ) if _returns(user, cls))
        makers = [
            function
            for function in dict.fromkeys([*returning, *annotated])
            if isinstance(function, Function) and self._may_call(function)
        ]
        yield from sorted(
            makers, key=lambda function: sum(not param.default for param in function.params)
        )

    def _may_call(self, function: Function) -> bool:
        return (
            function.kind in ("function", "classmethod", "staticmethod")
            and all(isinstance(outer, Class) for outer in enclosing(function.parent))
            and isinstance(function.node, n.FunctionDef)
            and not ("flatten" in function.name or function.name.startswith(("__", "test")))
            and can_import(function.module, self._home)
            and not limits.is_risky_name(function.name)
            and limits.is_safe_code(function.body)
        )


def _calls_of_receiver(cls: Class) -> Iterator[tuple[Scope, n.Call]]:
    """`cls(...)` in the classmethods that it has or inherits."""
    bases = (base for base in cls.mro if isinstance(base, Class))
    for method in (method for base in bases for method in base.methods):
        if method.kind == "classmethod" and method.receiver:
            calls = calls_of(method, [method.receiver.name])
            yield from ((scope, call) for scope, call in calls if receiver_class(scope, call.func))


def _returns(function: Function, cls: Class) -> bool:
    hint = function.returns and _without_type_arguments(unquoted(function.parent, function.returns))
    return hint is not None and function.parent.resolve(hint).target is cls


def _without_type_arguments(expr: n.Expr) -> n.Expr:
    return expr.value if isinstance(expr, n.Subscript) else expr


def _is_meant_to_fail(scope: Scope, call: n.Call) -> bool:
    blocks = (outer for outer, _ in surroundings(scope).ancestors(call))
    items = (item for block in blocks if isinstance(block, n.With) for item in block.items)
    return any(expects_error(item.context) for item in items)


def _given(node: n.Node, name: str) -> n.Expr | None:
    match node:
        case n.Keyword(name=word) | n.Assign(targets=[n.Name(id=word)]) if word == name:
            return node.value
    return None
