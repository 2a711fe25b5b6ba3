"""The project index: every module of one project, and the analyses shared between rules."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from jaxscan.metadata.gathering import Metadata
from jaxscan.semantic.facts import Facts
from jaxscan.semantic.hierarchy import Hierarchy
from jaxscan.semantic.import_paths import ImportPaths
from jaxscan.semantic.resolver import Resolver
from jaxscan.semantic.scopes import Module, Words
from jaxscan.source.layout import Root
from jaxscan.syntax import codec
from jaxscan.syntax import nodes as n

_T = TypeVar("_T")
# Encoded functions, by their file's path and their offset.
ParsedFunctions = dict[str, dict[int, bytes]]


class Project:
    def __init__(
        self,
        root: Root,
        metadata: Metadata,
        files: Mapping[str, tuple[bytes, Facts]],
        parsed: ParsedFunctions | None = None,
        *,
        use_filters: bool = True,
    ) -> None:
        """With `parsed`, deferred functions come from there, or go to `newly_parsed`."""
        self.root = root
        self.metadata = metadata
        self.use_filters = use_filters
        self.modules = {path: Module(self, path, *files[path]) for path in sorted(files)}
        self.imports = ImportPaths(root.folder, self.modules)
        self.resolver = Resolver(self)
        self.hierarchy = Hierarchy(self)
        self.newly_parsed: ParsedFunctions = {}
        self._parsed = parsed
        self._analyses: dict[Callable[..., Any], Any] = {}

    def analysis(self, build: "Callable[[Project], _T]") -> _T:
        """The one instance of a shared analysis, built on first use."""
        if build not in self._analyses:
            self._analyses[build] = build(self)
        result: _T = self._analyses[build]
        return result

    def modules_mentioning(self, words: Words) -> Iterator[Module]:
        return (module for module in self.modules.values() if module.mentions(words))

    @cached_property
    def _renames(self) -> dict[str, set[str]]:
        renames = defaultdict(set)
        for module in self.modules.values():
            for old, new in module.facts.aliases:
                renames[old].add(new)
        return renames

    def spellings(self, *words: str) -> list[str]:
        """The words, and each name that an import or an assignment may give one of them."""
        found = list(words)
        for word in found:
            found += sorted(self._renames.get(word, set()).difference(found))
        return found

    def twin(self, module: Module) -> Module | None:
        """A module's stub, or a stub's module."""
        return self.modules.get(module.path[:-1] if module.is_stub else module.path + "i")

    def parse_deferred(self, module: Module, stub: n.DeferredDef) -> n.FunctionDef:
        if self._parsed and (stored := self._parsed.get(module.path, {}).get(stub.start)):
            (node,) = codec.decode(stored)
            assert isinstance(node, n.FunctionDef)
            return node
        from jaxscan.syntax.parse import parse_deferred  # libcst is slow to import

        node = parse_deferred(module.text, stub)
        if self._parsed is not None:
            self.newly_parsed.setdefault(module.path, {})[stub.start] = codec.encode((node,))
        return node
