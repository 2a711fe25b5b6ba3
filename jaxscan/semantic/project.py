"""Every module of one project, the index over them, and the analyses shared between rules."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from jaxscan.metadata.gathering import Metadata
from jaxscan.semantic import reads
from jaxscan.semantic.facts import Facts
from jaxscan.semantic.hierarchy import Hierarchy
from jaxscan.semantic.import_paths import ImportPaths
from jaxscan.semantic.installed import InstalledPackages, Outside
from jaxscan.semantic.reads import Reads, Recording, StoredReads, memo
from jaxscan.semantic.resolver import Resolver
from jaxscan.semantic.scopes import Classes, Defined, Module, Names, Project
from jaxscan.source import terms
from jaxscan.source.layout import Root
from jaxscan.syntax import codec
from jaxscan.syntax import nodes as n

_T = TypeVar("_T")
# Encoded functions, by their file's path and their offset.
ParsedFunctions = dict[str, dict[int, bytes]]
# A file's path, and what is asked about the file or about a definition in it.
Question = tuple[str, str]


class IndexedProject:
    def __init__(
        self,
        root: Root,
        metadata: Metadata,
        files: Mapping[str, tuple[bytes, Facts]],
        outside: Outside,
        parsed: ParsedFunctions | None = None,
    ) -> None:
        """With `parsed`, deferred functions come from there, or go to `newly_parsed`."""
        self.root = root
        self.metadata = metadata
        self.modules = {path: Module(self, path, *files[path]) for path in sorted(files)}
        self.imports = ImportPaths(root.folder, self.modules)
        self.resolver: Names = Resolver(self, InstalledPackages(self, outside))
        self.hierarchy: Classes = Hierarchy(self)
        self.newly_parsed: ParsedFunctions = {}
        self.earlier_answers: Mapping[Question, tuple[Any, StoredReads]] = {}
        self.new_answers: dict[Question, tuple[object, Reads]] = {}
        self._parsed = parsed
        self._analysis: Callable[[Any], Any] = memo(lambda build: build(self))
        self._spellings = memo(self._find_spellings)

    def analysis(self, build: Callable[[Project], _T]) -> _T:
        """The one instance of a shared analysis, built on first use."""
        built: _T = self._analysis(build)
        return built

    def cached(self, about: Defined, question: str, compute: Callable[[], _T]) -> _T:
        """A costly answer, which later runs reuse until an edit changes what it has read.

        It must be plain data, with a `stable_position` in place of any offset.
        """
        with Recording() as recording:
            key = about.module.path, f"{question} of {_address(about)}"
            answer: _T
            if key in self.earlier_answers:
                answer, stored = self.earlier_answers[key]
                for read in reads.numbers_in(stored):
                    reads.note(read)
                return answer
            answer = compute()
        self.new_answers[key] = answer, recording.reads
        return answer

    @cached_property
    def _users(self) -> dict[str | None, list[Module]]:
        """The modules that have each term. Those without an index are under None."""
        users: dict[str | None, list[Module]] = defaultdict(list)
        for module in self.modules.values():
            facts = module.unrecorded_facts
            for term in facts.terms.split("\n") if facts.identifiers else [None]:
                users[term].append(module)
        return users

    def modules_using(self, wanted: Iterable[str]) -> list[Module]:
        """Those that may have one of these terms of the index, in the order of their paths."""
        wanted = frozenset(wanted)
        reads.note(("users", "", wanted))
        found = {module for term in (None, *wanted) for module in self._users.get(term, ())}
        return sorted(found, key=lambda module: module.path)

    def spellings(self, *words: str) -> frozenset[str]:
        """The words, and each name that an import or an assignment may give one of them."""
        return self._spellings(frozenset(words))

    def _find_spellings(self, words: frozenset[str]) -> frozenset[str]:
        latest = words
        while latest:
            renaming = frozenset(map(terms.renames, latest))
            modules = (module for module in self.modules_using(renaming) if module.uses(*renaming))
            aliases = (alias for module in modules for alias in module.unrecorded_facts.aliases)
            latest = frozenset(new for old, new in aliases if old in latest) - words
            words |= latest
        return words

    def twin(self, module: Module) -> Module | None:
        """A module's stub, or a stub's module."""
        return self.modules.get(module.path[:-1] if module.is_stub else module.path + "i")

    def parse_deferred(self, module: Module, stub: n.DeferredDef) -> n.FunctionDef:
        if self._parsed and (stored := self._parsed.get(module.path, {}).get(stub.start)):
            (node,) = codec.decode(stored)
            assert isinstance(node, n.FunctionDef)
            return node
        from jaxscan.syntax.parse import parse_deferred  # libcst is slow to import

        node = parse_deferred(module.unrecorded_text, stub)
        if self._parsed is not None and not module.is_installed:
            self.newly_parsed.setdefault(module.path, {})[stub.start] = codec.encode((node,))
        return node


def _address(scope: Defined) -> str:
    """Names a definition apart from its namesakes, and counts as a read of it."""
    namesakes = scope.parent.bindings_for(scope.name).get(scope.name, ())
    rank = sum(binding.node.start < scope.header.start for binding in namesakes)
    outer = _address(scope.parent) if isinstance(scope.parent, Defined) else ""
    return f"{outer}.{scope.name}#{rank}"
