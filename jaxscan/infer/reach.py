"""Which modules hold code that may call into given code, judged by the words that they use."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from jaxscan.infer.names import is_part_of_jax
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Module
from jaxscan.semantic.text import Texts, words_in
from jaxscan.syntax import nodes as n

# For each word, the names that are bound by the statements which use it.
_Uses = dict[bytes, set[bytes]]


class Reach:
    """Code gets at another module's function, or an instance of its class, only by a name."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._uses = cache(_uses)

    def callers(self, homes: Iterable[tuple[Module, Iterable[str]]]) -> list[Module]:
        """These modules, and those that use the given globals of theirs, however indirectly."""
        found: dict[Module, None] = {}
        pending: set[bytes] = set()
        for module, names in homes:
            found[module] = None
            if not is_part_of_jax(module):
                pending.update(name.encode() for name in names)
        seen = set(pending)
        while pending:
            word = pending.pop()
            for module in self._project.analysis(Texts).users.get(word, ()):
                found[module] = None
                fresh = self._uses(module).get(word, set()) - seen
                seen |= fresh
                pending |= fresh
        return list(found)


def defined_names(module: Module) -> list[str]:
    return [
        name
        for name, bindings in module.bindings.items()
        if any(binding.kind in ("definition", "assignment") for binding in bindings)
    ]


def _uses(module: Module) -> _Uses:
    uses: _Uses = defaultdict(set)
    for name, bindings in module.bindings.items():
        for binding in bindings:
            node = binding.alias or binding.node
            start = module.child(node).start if isinstance(node, n.Definition) else node.start
            for word in words_in(module.text[start : node.end]):
                uses[word].add(name.encode())
    return uses
