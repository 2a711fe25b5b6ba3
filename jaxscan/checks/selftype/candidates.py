"""Which methods the index shows to be worth parsing for Self. It decides no finding."""

from jaxscan.checks.selftype.classes import FRAMEWORK_METHODS
from jaxscan.checks.selftype.forms import HELPERS
from jaxscan.flow.summaries import Reachability
from jaxscan.semantic.index import Chains, chain_end, last_words, own_method, section_of
from jaxscan.semantic.scopes import Function, Project
from jaxscan.source import terms

_MAKE_SELF = {"__class__", "__new__", *FRAMEWORK_METHODS}


class Candidates:
    def __init__(self, project: Project) -> None:
        self._chains = project.analysis(Chains)
        self._promises = (*project.spellings("Self"), terms.TYPED_RECEIVER)
        self._helpers = project.spellings(*last_words(HELPERS)) | {"__new__", "super"}
        self.may_return_self = Reachability(self._delegates)

    def may_promise_self(self, method: Function) -> bool:
        return section_of(method) is None or method.uses(*self._promises)

    def _delegates(self, method: Function) -> list[Function] | None:
        """The methods to which it may leave the answer. None if it may give Self by itself."""
        section = section_of(method)
        if section is None or method.owner is None or self.may_promise_self(method):
            return None
        found = []
        for chain in section.results:
            head, *rest = chain.split(".")
            if head in (section.receiver, "super"):
                if not rest or rest[0] in _MAKE_SELF:
                    return None
                found.append(own_method(method, section, chain))
            elif chain_end(chain) in self._helpers or self._is_unbound_method(method, chain):
                return None
        return list(filter(None, found))

    def _is_unbound_method(self, caller: Function, chain: str) -> bool:
        """As in `Base.method(self)`."""
        targets = (meaning.target for meaning in self._chains.meanings(caller.module, chain))
        return any(isinstance(target, Function) and target.kind == "method" for target in targets)
