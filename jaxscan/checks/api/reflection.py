"""Code that depends on how a library's name is spelt, or on exactly which object it stands for."""

import itertools
import re
from collections.abc import Collection, Iterator

from jaxscan.checks.api.names import EXTEND, is_extension, is_loaded_separately
from jaxscan.checks.api.sites import Sites
from jaxscan.checks.api.version_checks import called_word
from jaxscan.semantic.index import calls_of, chain_end, mentions
from jaxscan.semantic.reads import memo, memo_property
from jaxscan.semantic.scopes import Module, Project, Reference, Scope, Variable
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word

_RUNS_TEXT = frozenset({"eval", "exec", "timeit", "Timer", "repeat", "runctx"})
_LOADS_MODULE = frozenset({"import_module", "__import__", "importorskip", "reload", "modules"})
_TAKE_COMPUTED_NAMES = (
    "getattr", "setattr", "delattr", "patch", "object", "spy", "attrgetter", "globals", "vars",
)  # fmt: skip


def _meaning(module: Module, path: str) -> Reference:
    """What a dotted string, such as `mock.patch` takes, stands for."""
    resolver = module.project.resolver
    top, *rest = path.replace(":", ".").split(".")
    is_own = top in ("", "__main__")  # as in `__name__ + ".word"`
    reference = Reference(module) if is_own else resolver.module(module, top)
    for part in rest:
        reference = resolver.attribute(reference, part)
    return reference


def _may_own(scope: Scope, owner: n.Expr, name: str) -> bool:
    """Whether `owner` may be a module that has `name` as its attribute."""
    reference = scope.resolve(owner)
    if isinstance(owner, n.Constant):
        reference = _meaning(scope.module, str(owner.value))
    elif reference.target is None or isinstance(reference.target, Variable):
        value = scope.assigned(owner).expr
        return (called_word(value) or last_word(value)) in _LOADS_MODULE
    return name in scope.project.resolver.attribute(reference, name.rpartition(".")[2]).names


def _is_set(sites: Sites, name: str) -> bool:
    """As by `jax.host_id = fake`, or by `patch.multiple(jax, host_id=fake)`."""
    word = name.rpartition(".")[2]
    return any(
        isinstance(statement := sites.parents.get(chain), n.Assign | n.Delete)
        and chain in statement.targets
        and isinstance(chain, n.Attribute)
        and chain.attr == word
        and _may_own(scope, chain.value, name)
        for scope, chain in sites.chains
    ) or any(
        keyword.name == word and call.args and _may_own(scope, call.args[0], name)
        for scope, call in sites.calls
        for keyword in call.keywords
    )


def _is_named_by(scope: Scope, string: n.Expr, sites: Sites, name: str) -> bool:
    word, parent = name.rpartition(".")[2], sites.parents.get(string)
    parent = sites.parents.get(parent) if isinstance(parent, n.Keyword) else parent
    if isinstance(parent, n.Call) and called_word(parent) in _RUNS_TEXT:
        return re.search(rf"\b{word}\b", scope.source(string)) is not None
    if not isinstance(string, n.Constant):  # as in f"{__name__}.word"
        return re.search(rf"}}[\w.]*\.{word}[\"']+$", scope.source(string)) is not None
    text = str(string.value)
    if text != word:
        path = re.match(rf"[\w.:]*[.:]{word}(?=\.|$)", text)
        return path is not None and name in _meaning(scope.module, path[0]).names
    if isinstance(parent, n.Call) and parent.args and parent.args[0] is not string:
        return _may_own(scope, parent.args[0], name)
    # It may be looked up later, as in a loop over a list of names.
    holder = parent and sites.parents.get(parent)
    is_export = isinstance(holder, n.Assign) and last_word(holder.targets[0]) == "__all__"
    lookups = itertools.chain(
        calls_of(scope.module, _TAKE_COMPUTED_NAMES), mentions(scope.module, ["__dict__"])
    )
    return not is_export and any(lookups)


class Reflection:
    """Each question is about a whole dotted name, and is answered for the whole project."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.is_reached_by_string = memo(self._is_reached_by_string)
        self.is_compared = memo(self._is_compared)
        self.needs_loading = memo(self._needs_loading)
        self.loads_others = memo(self._loads_others)

    @memo_property
    def registered(self) -> set[str]:
        """The names of the functions that are handed to a dispatcher by a call."""
        words = "register", "dispatch"
        modules = self._project.modules_using(map(terms.calls, words))
        calls = (call for module in modules for _, call in calls_of(module, words))
        return {last_word(call.args[0]) or "" for call in calls if len(call.args) == 1}

    def _sites_using(self, words: Collection[str]) -> Iterator[Sites]:
        wanted = frozenset(words)
        for module in self._project.modules_using(wanted):
            yield Sites(
                module, lambda scope, *span: scope.module.sections_within(*span, wanted) != []
            )

    def _is_reached_by_string(self, name: str) -> bool:
        """Whether code patches the name or looks it up, so that a rename would part the two."""
        return any(
            _is_set(sites, name)
            or any(_is_named_by(*found, sites, name) for found in sites.strings)
            for sites in self._sites_using([chain_end(name)])
        )

    def _is_compared(self, name: str) -> bool:
        """Whether a type is tested for or used as a key, perhaps against an annotation's."""
        for sites in self._sites_using(self._project.spellings(chain_end(name))):
            for scope, chain in sites.chains:
                parent = sites.parents.get(chain)
                while isinstance(parent, n.Tuple | n.List | n.Set):
                    parent = sites.parents.get(parent)
                is_tested = isinstance(parent, n.Compare | n.Dict | n.MatchCase | n.Call)
                if (
                    is_tested
                    and chain not in sites.in_annotations
                    and name in scope.resolve(chain).names
                ):
                    return True
        return False

    def _needs_loading(self, module_name: str) -> bool:
        """Whether code spells out a submodule that only an import of it loads."""
        return is_loaded_separately(module_name) and self._is_spelt_out(module_name, "")

    def _loads_others(self, name: str) -> bool:
        """Whether code spells out another part of `jax.extend`, which importing `name` loads."""
        own = name.removeprefix(f"{EXTEND}.")
        return is_extension(name) and self._is_spelt_out(EXTEND, own)

    def _is_spelt_out(self, module_name: str, apart_from: str) -> bool:
        """Whether code names a member of the module by way of its package, under any name."""
        inner = module_name.partition(".")[2] + "."
        for sites in self._sites_using([chain_end(module_name)]):
            for _, chain in sites.chains:
                path = (dotted(chain) or "").partition(".")[2]
                is_exempt = apart_from and f"{path}.".startswith(f"{inner}{apart_from}.")
                if path.startswith(inner) and not is_exempt:
                    return True
        return False
