"""The text filter that says which eager code is worth running. It decides no finding.

Eager code matters if it names a transformation, calls a function that its module transforms,
drops an indexed update, or assigns to an item of what may be a JAX array.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from jaxscan.analysis.bindings import END
from jaxscan.analysis.project import Project
from jaxscan.analysis.resolver import Reference
from jaxscan.analysis.scopes import Class, Function, Module, Variable
from jaxscan.analysis.tracing.intrinsics import makes_arrays
from jaxscan.analysis.tracing.library import ARRAY_TYPES
from jaxscan.analysis.tracing.names import PublicNames
from jaxscan.analysis.tracing.text import any_within, code_of, word_pattern
from jaxscan.analysis.tracing.transforms import TRANSFORMS
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, target_names

_CHAIN = re.compile(r"(?<![\w.])[^\W\d][\w.]*")
_CHAIN_START = re.compile(r"[\w.]*\Z")
_UPDATE = re.compile(r"\.at\s*\[")
_KEEPS_RESULT = re.compile(r"\s*(?:return\b|[\w., ]+=[^=;][^;]*\Z)")
_ITEM_STORE = re.compile(r"\][ \t]*(?:(?:[-+*/%&|^@]|//|\*\*|<<|>>)?=(?!=)|,[\w., ]+ = )")
_ANNOTATED = re.compile(r"\s*(?:def |(?!else|try|finally|except)[\w.]+\s*:)")
_LOCAL_IMPORT = re.compile(r"\bimport\b")
_LOOKBACK = 200


class Hosts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._public = project.analysis(PublicNames)
        self._hits = cache(self._find_hits)
        self._resolve = cache(self._resolve_chain)
        self.outermost = cache(_outermost_functions)

    def matters(self, module: Module, statement: n.Stmt) -> bool:
        decorators = statement.decorators if isinstance(statement, n.Definition) else ()
        return self._has_hit(module, (*decorators, statement)[0].start, statement.end)

    def body_matters(self, function: Function) -> bool:
        """A nested function is parsed already."""
        is_deferred = isinstance(function.header, n.DeferredDef)
        return not is_deferred or self._has_hit(
            function.module, function.header.start, function.end
        )

    def has_any(self, module: Module) -> bool:
        return self._has_hit(module, 0, END)

    def _has_hit(self, module: Module, start: int, end: int) -> bool:
        return not self._project.use_filters or any_within(self._hits(module), start, end)

    def spellings(self, names: Iterable[str]) -> re.Pattern[str]:
        """The last words of these dotted names, and what the project renames them to."""
        found = {name.rpartition(".")[2] for name in names}
        renames = {pair for at in self._project.modules.values() for pair in at.facts.aliases}
        while more := {new for old, new in renames if old in found} - found:
            found |= more
        return word_pattern(found)

    @cached_property
    def transform_words(self) -> re.Pattern[str]:
        return self.spellings(TRANSFORMS)

    def uses(self, module: Module, words: re.Pattern[str], names: Iterable[str]) -> Iterator[int]:
        """The offsets of those of the words that may stand for one of the public names."""
        code = code_of(module)
        for match in words.finditer(code):
            start = match.start()
            prefix = _CHAIN_START.search(code, max(start - _LOOKBACK, 0), start)
            chain = (prefix[0] if prefix else "") + match[0]
            reference = self._resolve(module, chain)
            if self._public.of(reference) in names or self._may_be_local(module, chain, start):
                yield start

    def _may_be_local(self, module: Module, chain: str, offset: int) -> bool:
        """Whether the function around `offset` may import the chain's head, or alias it."""
        function = self.function_at(module, offset)
        if function is None:
            return False
        head, dot, _ = chain.partition(".")
        alias = dot and re.compile(rf"\b{head} = [\w.]+\s*\n")
        code, span = code_of(module), (function.start, function.end)
        return bool(_LOCAL_IMPORT.search(code, *span) or (alias and alias.search(code, *span)))

    def function_at(self, module: Module, offset: int) -> Function | None:
        functions = self.outermost(module)
        position = bisect_left(functions, offset, key=lambda function: function.end)
        is_inside = position < len(functions) and functions[position].start <= offset
        return functions[position] if is_inside else None

    def _resolve_chain(self, module: Module, chain: str) -> Reference:
        head, *rest = chain.split(".")
        reference = self._project.resolver.resolve_name(module, head, END)
        for name in rest:
            reference = self._project.resolver.attribute(reference, name)
        return reference

    def _find_hits(self, module: Module) -> list[int]:
        code = code_of(module)
        hits = list(self.uses(module, self.transform_words, TRANSFORMS))
        known: set[str] = set()
        while hits and (names := self._transformed_names(module, sorted(hits)) - known):
            known |= names
            is_called_bare = "__call__" in names
            pattern = re.compile(r"\(") if is_called_bare else word_pattern(names)
            hits += (match.start() for match in pattern.finditer(code))
        for match in _UPDATE.finditer(code):
            if not _KEEPS_RESULT.match(_line_before(code, match.start())):
                hits.append(match.start())
        may_have_arrays = cache(self._may_have_arrays)
        for match in _ITEM_STORE.finditer(code):
            line = _line_before(code, match.start())
            if not _ANNOTATED.match(line):
                function = self.function_at(module, match.start())
                if not function or "." in line.partition("[")[0] or may_have_arrays(function):
                    hits.append(match.start())
        return sorted(hits)

    def _transformed_names(self, module: Module, hits: list[int]) -> set[str]:
        """The functions, methods and globals that may be transformed or transformations."""
        names = set()
        for scope in (module, *module.classes):
            for at in statements(scope.body):
                if isinstance(at, n.FunctionDef | n.DeferredDef) and at.decorators:
                    is_hit = any_within(hits, at.decorators[0].start, at.start)
                    if is_hit and not self._public.is_public(scope.child(at)):
                        names.add(at.name)
                elif isinstance(at, n.Assign | n.AnnAssign) and any_within(hits, at.start, at.end):
                    targets = at.targets if isinstance(at, n.Assign) else (at.target,)
                    names.update(name.id for part in targets for name in target_names(part))
        return names

    def _may_have_arrays(self, function: Function) -> bool:
        code, span = code_of(function.module), (function.start, function.end)
        for chain in set(_CHAIN.findall(code, *span)):
            reference = self._resolve(function.module, chain)
            name = self._public.of(reference)
            if makes_arrays(name) or name in ARRAY_TYPES or self._may_be_array(reference):
                return True
        return _LOCAL_IMPORT.search(code, *span) is not None

    def _may_be_array(self, reference: Reference) -> bool:
        target = reference.target
        value = target.binding.value if isinstance(target, Variable) else None
        if not isinstance(target, Variable) or not isinstance(value, n.Call):
            return isinstance(value, n.BinOp | n.Subscript)
        return makes_arrays(self._public.of(target.scope.resolve(value.func)))


def _line_before(code: str, offset: int) -> str:
    start = max(offset - _LOOKBACK, 0)
    return code[start:offset].rpartition("\n")[2]


def _outermost_functions(scope: Module | Class) -> list[Function]:
    found: list[Function] = []
    for inner in scope.definitions:
        found += [inner] if isinstance(inner, Function) else _outermost_functions(inner)
    return found
