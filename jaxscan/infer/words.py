"""Finds names in a module's text and resolves them, without parsing the functions around them."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from jaxscan.infer.names import PublicNames
from jaxscan.semantic.bindings import END
from jaxscan.semantic.project import Project
from jaxscan.semantic.resolver import Reference
from jaxscan.semantic.scopes import Function, Module
from jaxscan.semantic.text import chain_before, code_of, occurrences, words_of


class WordFinder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._public = project.analysis(PublicNames)
        self.resolve = cache(self._resolve)

    def spellings(self, names: Iterable[str]) -> frozenset[bytes]:
        """The last words of these dotted names, and what the project renames them to."""
        last_words = sorted({name.rpartition(".")[2] for name in names})
        return frozenset(word.encode() for word in self._project.spellings(*last_words))

    def uses(
        self, module: Module, words: frozenset[bytes], names: Collection[str]
    ) -> Iterator[int]:
        """The offsets of those of the words that may stand for one of the public names."""
        present = [word.decode() for word in words & words_of(module)]
        for start, word in occurrences(module, present):
            code = code_of(module)
            chain = chain_before(code, start) + word
            if not code.endswith("def ", 0, start) and (
                self.public_name(module, chain) in names or self._may_be_local(module, chain, start)
            ):
                yield start

    def public_name(self, module: Module, chain: str) -> str:
        return self._public.of(self.resolve(module, chain))

    def _resolve(self, module: Module, chain: str) -> Reference:
        head, *rest = chain.split(".")
        reference = self._project.resolver.resolve_name(module, head, END)
        for name in rest:
            reference = self._project.resolver.attribute(reference, name)
        return reference

    def _may_be_local(self, module: Module, chain: str, offset: int) -> bool:
        """Whether the function around `offset` may import the chain's head, or alias it."""
        function = self.function_at(module, offset)
        head, dot, _ = chain.partition(".")
        if function is None or not head:
            return False
        code = code_of(module)[function.start : function.end]
        if "import" in code and re.search(rf"\bimport (?:\([^)]*|.*)\b{head}\b", code):
            return True
        is_alias = dot and f"{head} = " in code
        return bool(is_alias and re.search(rf"\b{head} = [\w.]+\s*\n", code))

    def function_at(self, module: Module, offset: int) -> Function | None:
        """The outermost one."""
        functions = module.outermost_functions
        position = bisect_left(functions, offset, key=lambda function: function.end)
        is_inside = position < len(functions) and functions[position].start <= offset
        return functions[position] if is_inside else None
