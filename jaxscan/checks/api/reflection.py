"""Code that depends on how a name of JAX is spelt, or on exactly which object it stands for."""

import re
from functools import cache, cached_property

from jaxscan.checks.api.names import EXTEND, is_extension, is_loaded_separately
from jaxscan.checks.api.sites import Sites
from jaxscan.checks.api.version_checks import called_word
from jaxscan.semantic.facts import last_word
from jaxscan.semantic.project import Project
from jaxscan.semantic.resolver import Reference
from jaxscan.semantic.scopes import Module, Scope, Variable
from jaxscan.semantic.text import code_of
from jaxscan.source.tokens import STRING
from jaxscan.syntax import nodes as n

_STRINGS = re.compile(STRING, re.DOTALL)
_RUNS_TEXT = frozenset({"eval", "exec", "timeit", "Timer", "repeat", "runctx"})
_LOADS_MODULE = frozenset({"import_module", "__import__", "importorskip", "reload", "modules"})
_REGISTRATION = re.compile(r"(?:register|dispatch)\(\s*(?:[\w.]+\.)?(\w+),?\s*\)")
_TAKES_COMPUTED_NAMES = re.compile(
    r"\b(?:getattr|setattr|delattr|patch|object|spy|attrgetter|globals|vars)\(|__dict__"
)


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
    return not is_export and _TAKES_COMPUTED_NAMES.search(code_of(scope.module)) is not None


class Reflection:
    """Each question is about a whole dotted name, and is answered for the whole project."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.is_reached_by_string = cache(self._is_reached_by_string)
        self.is_compared = cache(self._is_compared)
        self.needs_loading = cache(self._needs_loading)
        self.loads_others = cache(self._loads_others)

    @cached_property
    def registered(self) -> set[str]:
        """The names of the functions that are handed to a dispatcher by a call."""
        modules = self._project.modules_mentioning(_REGISTRATION)
        return {name for module in modules for name in _REGISTRATION.findall(code_of(module))}

    def _is_reached_by_string(self, name: str) -> bool:
        """Whether code patches the name or looks it up, so that a rename would part the two."""
        word = name.rpartition(".")[2]
        assignment = re.compile(rf"\b{word}\s*=(?!=)|\bdel .*\.{word}\b")

        def matters(scope: Scope, start: int, end: int) -> bool:
            code = code_of(scope.module)[start:end]
            return not self._project.use_filters or (
                word in code
                and bool(assignment.search(code) or word in "".join(_STRINGS.findall(code)))
            )

        for module in self._project.modules_mentioning([word]):
            if matters(module, module.start, module.end):
                sites = Sites(module, matters)
                if _is_set(sites, name) or any(
                    _is_named_by(scope, string, sites, name) for scope, string in sites.strings
                ):
                    return True
        return False

    def _is_compared(self, name: str) -> bool:
        """Whether a type is tested for or used as a key, perhaps against an annotation's."""
        words = self._project.spellings(name.rpartition(".")[2])

        def matters(scope: Scope, start: int, end: int) -> bool:
            text = scope.module.text[start:end]
            return not self._project.use_filters or any(word in text for word in words)

        for module in self._project.modules_mentioning(words):
            sites = Sites(module, matters)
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
        """Whether code spells out a submodule of JAX that only an import of it loads."""
        return is_loaded_separately(module_name) and self._is_spelt_out(module_name, "")

    def _loads_others(self, name: str) -> bool:
        """Whether code spells out another part of `jax.extend`, which importing `name` loads."""
        own = name.removeprefix(f"{EXTEND}.")
        return is_extension(name) and self._is_spelt_out(EXTEND, rf"(?!{re.escape(own)}\b)")

    def _is_spelt_out(self, module_name: str, member: str) -> bool:
        """`member` is a condition on what follows the module's name, as a pattern."""
        path = module_name.removeprefix("jax")  # which may have another name
        spelt = re.compile(rf"(?<!import )(?<!from )(?<![\w.])\w+{re.escape(path)}\.{member}\w")
        users = self._project.modules_mentioning([f"{path}."])
        return any(spelt.search(code_of(user)) for user in users)
