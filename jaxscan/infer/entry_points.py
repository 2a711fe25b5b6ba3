"""The text filter that says which eager code is worth running. It decides no finding.

Eager code matters if it names a transformation, calls a function that its module transforms,
drops an indexed update, or assigns to an item of what may be a JAX array.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property

from jaxscan.infer.library import ARRAY_ATTRIBUTES, ARRAY_TYPES
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import is_jax_api, public_name
from jaxscan.infer.transforms import TRANSFORMS
from jaxscan.infer.words import WordFinder
from jaxscan.semantic.bindings import END
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Function, Module, Variable
from jaxscan.semantic.text import (
    any_within,
    chain_before,
    code_of,
    line_before,
    may_hold_refs,
    occurrences,
)
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, target_names

_CHAIN = re.compile(r"(?<![\w.])[^\W\d][\w.]*")
_UPDATE = re.compile(r"\.at\s*\[")
_KEEPS_RESULT = re.compile(r"\s*(?:return\b|[\w., ]+=[^=;][^;]*\Z)")
_ITEM_STORE = re.compile(r"\][ \t]*(?:(?:[-+*/%&|^@]|//|\*\*|<<|>>)?=(?!=)|,[\w., ]+ = )")
_ANNOTATED = re.compile(r"\s*(?:def (?!.*\):)|(?!else|try|finally|except)[\w.]+\s*:)")
_ATTRIBUTE_STORE = re.compile(r"\.(\w++) *+(?::[^=\n]++)?= *+\(?\s*+([\w.]++)\(")
_CONTAINER = re.compile(r"[\[{]|(?:list|dict|[\w.]*[dD]ict)\b")
_RETURNED = re.compile(r"return ([\w.]+)\(")
_LOOKBACK = 2_000


class Hosts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._words = project.analysis(WordFinder)
        self._transform_words = self._words.spellings(TRANSFORMS)
        self._hits = cache(self._find_hits)
        self._may_have_arrays = cache(self._mentions_arrays)

    def matters(self, module: Module, statement: n.Stmt) -> bool:
        decorators = statement.decorators if isinstance(statement, n.Definition) else ()
        return self._has_hit(module, (*decorators, statement)[0].start, statement.end)

    def body_matters(self, function: Function) -> bool:
        """A nested function is parsed already."""
        header = function.header
        is_deferred = isinstance(header, n.DeferredDef)
        return not is_deferred or self._has_hit(function.module, header.start, header.end)

    def has_any(self, module: Module) -> bool:
        return self._has_hit(module, 0, END)

    def _has_hit(self, module: Module, start: int, end: int) -> bool:
        return not self._project.use_filters or any_within(self._hits(module), start, end)

    def _find_hits(self, module: Module) -> list[int]:
        code = code_of(module)
        hits = list(self._words.uses(module, self._transform_words, TRANSFORMS))
        hits = _with_dependents(module, hits) if hits else []
        for match in _UPDATE.finditer(code):
            if not _KEEPS_RESULT.match(line_before(code, match.start())):
                hits.append(match.start())
        return sorted([*hits, *self._array_stores(module)])

    def _array_stores(self, module: Module) -> Iterator[int]:
        code = code_of(module)
        for match in _ITEM_STORE.finditer(code):
            end = match.start()
            if not _ANNOTATED.match(line_before(code, end)):
                target = chain_before(code, _opening_bracket(code, end))
                if target and self._may_be_array(module, target, end):
                    yield end

    def _may_be_array(self, module: Module, chain: str, offset: int) -> bool:
        function = self._words.function_at(module, offset)
        if function is None or self._may_be_global_array(module, chain):
            return True
        if "." in chain:
            name = chain.rpartition(".")[2]
            return name in ARRAY_ATTRIBUTES or name in self._array_attributes
        code = code_of(module)[function.start : function.end]
        bound = re.finditer(rf"\b{chain}(?:,[\w, ]*| *:[^=\n]*)? *(?::?=(?!=)| in ) *", code)
        is_made = any(not _CONTAINER.match(code, at.end()) for at in bound)
        is_declared = not may_hold_refs(module) and re.search(rf"\b{chain} *:", code)
        return bool(is_made or is_declared) and self._may_have_arrays(function)

    @cached_property
    def _array_attributes(self) -> set[str]:
        return {
            name
            for module in self._project.modules.values()
            for name, maker in _ATTRIBUTE_STORE.findall(module.text)
            if "jax" in module.text and makes_arrays(self._words.public_name(module, maker))
        }

    def _mentions_arrays(self, function: Function) -> bool:
        module = function.module
        chains = set(_CHAIN.findall(code_of(module), function.start, function.end))
        return "import" in chains or any(
            makes_arrays(name := self._words.public_name(module, chain))
            or name in ARRAY_TYPES
            or self._may_be_global_array(module, chain)
            or self._is_array_factory(module, chain)
            for chain in chains
        )

    def _is_array_factory(self, module: Module, chain: str) -> bool:
        target = self._words.resolve(module, chain).target
        return isinstance(target, Function) and returns_array(target)

    def _may_be_global_array(self, module: Module, chain: str) -> bool:
        target = self._words.resolve(module, chain).target
        value = target.binding.value if isinstance(target, Variable) else None
        if not isinstance(target, Variable) or not isinstance(value, n.Call):
            return isinstance(value, n.BinOp | n.Subscript)
        is_method = isinstance(value.func, n.Attribute) and isinstance(value.func.value, n.Call)
        return is_method or makes_arrays(public_name(target.scope, value.func))


def returns_array(function: Function) -> bool:
    """Whether it is a module's function that plainly returns what JAX has made."""
    module = function.module
    makers = _RETURNED.findall(module.text, function.start, function.end)
    names = (function.project.analysis(WordFinder).public_name(module, maker) for maker in makers)
    return function.parent is module and any(map(makes_arrays, names))


def _with_dependents(module: Module, seeds: list[int]) -> list[int]:
    """Adds the uses of each name that may be transformed, or a transformation, through a hit."""
    spans = sorted(_binding_spans(module))
    hits, known, reached = list(seeds), set[str](), set[int]()
    for hit in hits:
        position = bisect_right(spans, hit, key=lambda span: span[0]) - 1
        if position < 0 or position in reached or hit >= spans[position][1]:
            continue
        reached.add(position)
        names = set(spans[position][2]) - known
        known |= names
        hits += (start for start, _ in occurrences(module, names))
        if "__call__" in names:
            hits += (match.start() for match in re.finditer(r"\(", code_of(module)))
    return hits


def _binding_spans(module: Module) -> Iterator[tuple[int, int, list[str]]]:
    """The decorators and assignments outside functions, with the names that they bind."""
    for scope in (module, *module.classes):
        for at in statements(scope.body):
            if isinstance(at, n.FunctionDef | n.DeferredDef) and at.decorators:
                if not is_jax_api(scope.child(at)):
                    yield at.decorators[0].start, at.start, [at.name]
            elif isinstance(at, n.Assign | n.AnnAssign):
                targets = at.targets if isinstance(at, n.Assign) else (at.target,)
                yield at.start, at.end, [name.id for part in targets for name in target_names(part)]


def _opening_bracket(code: str, closing: int) -> int:
    """The first one of `x[i][j]`."""
    depth = 0
    for offset in range(closing, max(closing - _LOOKBACK, 0), -1):
        depth += (code[offset] == "]") - (code[offset] == "[")
        if not depth and code[offset - 1] != "]":
            return offset
    return 0
