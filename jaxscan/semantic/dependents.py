"""What the rest of a project does with a module's names. In doubt it holds a fix back."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from jaxscan.semantic.index import calls_of, chain_end, nodes_using, spells, words_in
from jaxscan.semantic.reads import memo, memo_property
from jaxscan.semantic.scopes import Module, Project, Scope
from jaxscan.semantic.writes import writes_of
from jaxscan.source import terms
from jaxscan.source.reading import is_notebook
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, walk

# A line of a doctest, or a magic that Jupytext or Databricks keeps as a comment.
_CODE_IN_PROSE = re.compile(r"(?:>>> |\.\.\. |# (?:MAGIC |(?=%(?!% ))))(.*)")
_RUN_MAGIC = re.compile(r"(?:^\s*run (?=[\w./-])|%run )(.*)")
_FILE_NAME = re.compile(r"[\w-]+")
_COMPUTED_OWNER = re.compile(r"(?:\}|\+\s*[\"'])\.(\w+)[\"']+$")
_SET_OR_QUOTED = re.compile(r"\w+(?=[\"']| *=(?!=))")
_RUN_FILES = ("run_path", "exec", "execfile")
_ANY = "*"


class _Reached(NamedTuple):
    """The names of one module that others take, and those that they may replace."""

    taken: set[str]
    replaced: set[str]


def with_notebooks(project: Project, term: str) -> list[Module]:
    """The modules that may have the term, and the notebooks, whose magics the index leaves out."""
    found = set(project.modules_using([term]))
    return [
        module for module in project.modules.values() if module in found or is_notebook(module.path)
    ]


def _unparsed_code(module: Module) -> list[str]:
    """Its doctests and magics, or all of it if it is broken. They can only be read as text."""
    if module.facts.error:
        return module.text.splitlines()
    return [*module.document.masked_lines(), *_CODE_IN_PROSE.findall(module.text)]


def _stem(module: Module) -> str:
    return module.name.rpartition(".")[2]


class Dependents:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.fakes = memo(self._fakes)
        self._reached = memo(self._find_reached)

    @memo_property
    def _unparsed(self) -> list[tuple[Module, str]]:
        modules = with_notebooks(self._project, terms.CODE_IN_PROSE)
        return [(module, line) for module in modules for line in _unparsed_code(module)]

    def _find_reached(self, module: Module) -> _Reached:
        stem, reached = _stem(module), _Reached(set(), set())
        for other in self._project.modules_using([stem]):
            aliases = (node for _, node in nodes_using(other, [stem]) if isinstance(node, n.Alias))
            names = {
                stem,
                *(alias.asname or stem for alias in aliases if chain_end(alias.name) == stem),
            }
            for scope, node in nodes_using(other, names):
                _note_reach(scope, node, names, reached)
        readers = {other for other, line in self._unparsed if stem in words_in(line)}
        for other, line in self._unparsed:
            if other in readers:
                reached.taken.update(words_in(line), [_ANY] if "import *" in line else ())
                reached.replaced.update(_SET_OR_QUOTED.findall(line))
        return reached

    @memo_property
    def _run_as_files(self) -> set[str]:
        """The words of each `%run` or `exec`, which hands all of a file's names to its runner."""
        arguments = [found for _, line in self._unparsed for found in _RUN_MAGIC.findall(line)]
        arguments += (scope.source(call) for scope, call in self._calls_of(*_RUN_FILES))
        arguments += (
            line for _, line in self._unparsed if any(f"{word}(" in line for word in _RUN_FILES)
        )
        return {word for argument in arguments for word in _FILE_NAME.findall(argument)}

    def _calls_of(self, *words: str) -> Iterator[tuple[Scope, n.Call]]:
        return (
            found
            for module in self._project.modules_using(map(terms.calls, words))
            for found in calls_of(module, words)
        )

    def is_imported_elsewhere(self, module: Module, name: str) -> bool:
        """Or taken as an attribute, perhaps under a computed name, or by running the file."""
        is_run = PurePath(module.path).stem in self._run_as_files
        return is_run or not self._reached(module).taken.isdisjoint([name, _ANY])

    def may_be_imported(self, module: Module) -> bool:
        """Whether it is more than a script, so that a setting or a stranger may name its names."""
        stem = frozenset({_stem(module)})
        others = (other for other in self._project.modules_using(stem) if other is not module)
        lines = (line for other, line in self._unparsed if other is not module)
        return (
            "." in module.name
            or any(spells(other, stem) for other in others)
            or any(_stem(module) in words_in(line) for line in lines)
        )

    def is_used_unseen(self, module: Module, name: str) -> bool:
        """Whether another module, a doctest, a magic or `globals()` may use one of its names."""
        word = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
        is_exported = "__init__." in module.path or self.is_imported_elsewhere(module, name)
        nodes = (node for _, node in nodes_using(module, ["globals", "modules", "eval"]))
        is_looked_up = any(map(_reads_own_namespace, nodes))
        return is_exported or is_looked_up or any(map(word.search, _unparsed_code(module)))

    def is_swapped(self, module: Module, name: str) -> bool:
        """As by `ops.jnp = numpy` or `mock.patch("ops.jnp")`, for the name `jnp` of `ops`."""
        return name in self._patched_anywhere or name in self._reached(module).replaced

    @memo_property
    def _patched_anywhere(self) -> set[str]:
        """Names that are patched in a module whose own name is computed."""
        paths = (
            scope.source(path)
            for scope, call in self._calls_of("patch", "setattr")
            if (path := call.argument(0, "target"))
        )
        return {name for path in paths for name in _COMPUTED_OWNER.findall(path)}

    def _fakes(self, package: str) -> bool:
        """Whether tests or a build of the docs put a stand-in for it into `sys.modules`."""
        quoted = [terms.quotes(package)]
        return any(
            any(
                isinstance(node, n.Constant) and node.value == package
                for _, node in nodes_using(module, quoted)
            )
            and _sets_a_module(module)
            for module in self._project.modules_using(quoted)
        )


def _note_reach(scope: Scope, node: n.Node, names: set[str], reached: _Reached) -> None:
    """`names` are those under which the node's module knows the module in question."""
    match node:
        case n.ImportFrom(module=source) if chain_end(source) in names:
            reached.taken.update(alias.name for alias in node.names)
        case n.Attribute(value=owner, attr=name) if last_word(owner) in names:
            reached.taken.add(_ANY if name == "__dict__" else name)
        case n.Assign(targets=targets):
            places = (place for place in walk(targets) if isinstance(place, n.Attribute))
            reached.replaced.update(
                place.attr for place in places if last_word(place.value) in names
            )
        case n.Constant(value=str()) | n.FormattedString():
            text = str(node.value) if isinstance(node, n.Constant) else scope.source(node)
            if not names.isdisjoint(parts := words_in(text)):
                reached.taken.update(parts, [_ANY] if "import *" in text else ())
                reached.replaced.update(parts[-1:] if names.intersection(parts[-2:-1]) else ())
        case n.Call():
            items = [*node.args, *(keyword.value for keyword in node.keywords)]
            if (given := _names_beside(items, names)) is not None:
                keywords = (keyword.name for keyword in node.keywords)
                reached.replaced.update(given, filter(None, keywords))
                is_look_up = last_word(node.func) in ("getattr", "vars")
                reached.taken.update(given or [_ANY] * is_look_up)
        case n.Tuple(elts=elements) | n.List(elts=elements):
            reached.taken.update(given := _names_beside(elements, names) or [])
            reached.replaced.update(given)


def _names_beside(items: Sequence[n.Expr], names: set[str]) -> list[str] | None:
    """The string that follows the module, as in `(ops, "jnp")`. None if the module is absent."""
    for position, item in enumerate(items):
        word = chain_end(str(item.value)) if isinstance(item, n.Constant) else last_word(item)
        if word in names:
            after = items[position + 1 : position + 2]
            return [str(name.value) for name in after if isinstance(name, n.Constant)]
    return None


def _reads_own_namespace(node: n.Node) -> bool:
    match node:
        case (
            n.Subscript(value=n.Call(func=n.Name(id="globals")))
            | n.Attribute(value=n.Call(func=n.Name(id="globals")), attr="get")
            | n.Call(func=n.Name(id="eval"))
            | n.Call(func=n.Name(id="getattr"), args=[n.Subscript(index=n.Name(id="__name__")), *_])
        ):
            return True
    return False


def _sets_a_module(module: Module) -> bool:
    changes = (
        write for found in module.statements_using(["modules"]) for write in writes_of(*found)
    )
    tables = (call.args[0] for _, call in calls_of(module, ["dict", "setitem"]) if call.args)
    return any(
        write.is_in_place and last_word(write.place) == "modules" for write in changes
    ) or any("sys.modules" in (dotted(table), getattr(table, "value", None)) for table in tables)
