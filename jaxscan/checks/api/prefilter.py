"""Decides from its text whether a function is worth parsing. It only ever saves time."""

import re
from collections.abc import Callable
from functools import cache

from jaxscan.checks.api.names import jax_name
from jaxscan.checks.api.target import Target
from jaxscan.semantic.scopes import Module, Scope

_CHAIN = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*")
_IMPORT = re.compile(r"(?:^|[:;])[ \t]*(?:from[ \t]+[\w.]+[ \t\\\n]+)?import[ \t(\\]", re.MULTILINE)
# A module that is given another name, or whose attribute follows on another line.
_HANDED_ON = r"[=,(][\s\\]*{0}(?![\w.])|{0}(?:[\s\\)]+\.|\.[\s\\])"


class Prefilter:
    def __init__(self, module: Module, target: Callable[[], Target]) -> None:
        self._module = module
        self._target = target
        self._telltale = cache(self._find_telltale)

    def passes(self, scope: Scope, start: int, end: int) -> bool:
        """Whether text that `scope` holds may use a stale name."""
        if not scope.project.use_filters:
            return True
        text = self._module.text[start:end]
        if "import" in text and _IMPORT.search(text):
            return True
        for chain in set(_CHAIN.findall(text)):
            head = chain.partition(".")[0]
            home = scope if head in scope.bindings else self._module
            if head in home.bindings or "*" in home.bindings:
                pattern = self._telltale(home, chain)
                if pattern is not None and re.search(pattern, text):
                    return True
        return False

    def _find_telltale(self, scope: Scope, chain: str) -> str | None:
        """A pattern for what else the text must hold for a chain to matter; None if it cannot."""
        resolver = scope.project.resolver
        head, *attributes = chain.split(".")
        bindings = scope.bindings.get(head, [])
        references = [resolver.binding(scope, head, binding) for binding in bindings]
        if not bindings:  # It can only come from a star import.
            references = [resolver.resolve_name(scope, head, 0)]
        patterns = []
        for reference in references:
            for attribute in attributes:
                reference = resolver.attribute(reference, attribute)
            if name := jax_name(reference):
                patterns += self._patterns(chain, name)
            elif isinstance(reference.target, Module):
                patterns.append(_HANDED_ON.format(re.escape(chain)))
        return "|".join(patterns) if patterns else None

    def _patterns(self, chain: str, name: str) -> list[str]:
        target = self._target()
        if target.stale(name):
            return [""]
        if target.table.module(name).changes:
            return [_HANDED_ON.format(re.escape(chain))]
        return [
            rf"\b{keyword}\s*=" for keyword in target.table.stale_keywords(name, target.release)
        ]
