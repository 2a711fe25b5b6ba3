"""Questions about a module's text, which cost no parsing."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import PurePath

from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Class, Module, Scope
from jaxscan.source.tokens import STRING

_PROSE = re.compile(rf"#[^\n]*|{STRING}", re.DOTALL)
_REFS = re.compile(
    r"new_ref|array_ref|mutable_array|run_state|pallas|\b(?:Abstract\w*|Array|Memory)?Ref\b"
)
_CHAIN = re.compile(r"[\w.]+")
_SEPARATORS = bytes(
    code if code > 127 or chr(code).isalnum() or chr(code) == "_" else 32 for code in range(256)
)
_LOOKBACK = 200
# An index of all words costs about as much as this many searches for one.
_SEARCHES_PER_INDEX = 100
_TEST_FILE = re.compile(r"(?:.*_)?test_.*|.*_tests?|conftest|tests?")
_TEST_FUNCTION = re.compile(r"_?test(_|[A-Z]|$)")


def _blanked(match: re.Match[str]) -> str:
    token, prefix = match[0], match.string[max(match.start() - 2, 0) : match.start()]
    is_docstring = token[:3] in ('"""', "'''") and "f" not in prefix.lower()
    return " " * len(token) if token[0] == "#" or is_docstring else token


class Texts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.code = cache(lambda module: _PROSE.sub(_blanked, module.text))
        self.words = cache(lambda module: words_in(module.text))
        self.has_refs = cache(lambda module: _REFS.search(self.code(module)) is not None)
        self._searches: Counter[Module] = Counter()
        self._index = cache(lambda module: _offsets_by_word(self.code(module)))

    @cached_property
    def users(self) -> dict[bytes, list[Module]]:
        """For each word, the modules that have it."""
        users = defaultdict(list)
        for module in self._project.modules.values():
            for word in self.words(module):
                users[word].append(module)
        return users

    def offsets(self, module: Module, word: str) -> list[int]:
        self._searches[module] += 1
        if self._searches[module] > _SEARCHES_PER_INDEX:
            return self._index(module).get(word, [])
        return [match.start() for match in _word(word).finditer(self.code(module))]


def _offsets_by_word(code: str) -> dict[str, list[int]]:
    index = defaultdict(list)
    for match in re.finditer(r"\w+", code):
        index[match[0]].append(match.start())
    return index


def code_of(module: Module) -> str:
    """Its text with comments and docstrings blanked, at the same offsets."""
    return module.project.analysis(Texts).code(module)


def words_in(text: str) -> set[bytes]:
    return set(text.encode(errors="replace").translate(_SEPARATORS).split())


def words_of(module: Module) -> set[bytes]:
    return module.project.analysis(Texts).words(module)


def occurrences(module: Module, words: Iterable[str]) -> list[tuple[int, str]]:
    """Where its code has one of the words, whole."""
    texts = module.project.analysis(Texts)
    return sorted((start, word) for word in words for start in texts.offsets(module, word))


@cache
def _word(word: str) -> re.Pattern[str]:
    return re.compile(rf"{word}(?<!\w{word})\b")


def may_hold_refs(module: Module) -> bool:
    """Whether it deals in mutable references, which look like arrays."""
    return module.project.analysis(Texts).has_refs(module)


def is_test(scope: Scope) -> bool:
    path = PurePath(scope.module.path).with_suffix("")
    root = scope.project.root.folder
    parts = path.relative_to(root).parts if path.is_relative_to(root) else [path.name]
    names = scope.qualname.split(".")
    return (
        any(map(_TEST_FILE.fullmatch, parts))
        or any(map(_TEST_FUNCTION.match, names))
        or _is_in_test_class(scope)
    )


def _is_in_test_class(scope: Scope) -> bool:
    """The name alone is not enough, as `TestTimeAdapter` shows."""
    if isinstance(scope, Class) and scope.name.startswith("Test"):
        return any(_TEST_FUNCTION.match(method.name) for method in scope.methods)
    return scope.parent is not None and _is_in_test_class(scope.parent)


def any_within(offsets: list[int], start: int, end: int) -> bool:
    return bisect_left(offsets, start) < bisect_left(offsets, end)


def line_before(code: str, offset: int) -> str:
    return code[max(offset - _LOOKBACK, 0) : offset].rpartition("\n")[2]


def chain_before(code: str, offset: int) -> str:
    """The names and dots that end at the offset."""
    backwards = _CHAIN.match(code[max(offset - _LOOKBACK, 0) : offset][::-1])
    return backwards[0][::-1] if backwards else ""
