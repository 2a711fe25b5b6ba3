"""Which eager code is worth running, by the identifier index. It decides no finding.

Eager code matters if it names a transformation or code that may apply one, uses what is made with
one, applies an optimiser's updates, drops an indexed update, assigns to an item of what may be a
JAX array, or may give JAX a list or unlike operands.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator

from jaxscan.flow.summaries import Reachability
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import PublicNames, is_jax_api, is_part_of_jax, public_name
from jaxscan.models import jax, optax
from jaxscan.models.catalog import FRAMEWORKS, KNOWN, TRANSFORMATIONS
from jaxscan.models.naming import expects_error, is_test
from jaxscan.semantic.bindings import END
from jaxscan.semantic.index import Chains, chain_end, last_words, own_method, section_of
from jaxscan.semantic.reads import memo, memoised
from jaxscan.semantic.scopes import (
    Class,
    Function,
    Module,
    Project,
    Reference,
    Scope,
    Target,
    Variable,
)
from jaxscan.source import terms
from jaxscan.source.identifiers import Section
from jaxscan.syntax import nodes as n

_TRACERS = frozenset({*TRANSFORMATIONS, *KNOWN.callbacks, *optax.APPLY_UPDATES, *optax.NEED_PARAMS})


class EntryPoints:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._chains = project.analysis(Chains)
        self._public = project.analysis(PublicNames)
        self._transformation_words = project.spellings(*last_words(_TRACERS))
        self.may_transform = Reachability(self._callees)
        self._class_may_transform = memo(self._has_transforming_method)
        self._chain_reaches = memo(self._find_chain_reaches)
        self.wrapper = memo(self._find_wrapper)
        self.of = memo(self._find)
        self.may_give_array = Reachability(self._sources_of)
        self._may_be_set_to_array = memo(self._is_set_beside_arrays)

    def _find(self, module: Module) -> list[Section] | None:
        """In source order. None if all of the module has to be run."""
        module.note_whole()
        sections = module.sections_within(0, END)
        if sections is None:
            return None
        found = {
            *self._using_transformations(module, sections),
            *(module.sections_using(frozenset({terms.discards("at")})) or ()),
            *(section for section in sections if self._may_change_array(module, section)),
            *self._with_doubtful_operands(module),
        }
        return sorted(found)

    def _with_doubtful_operands(self, module: Module) -> Iterator[Section]:
        words = self._project.spellings(*last_words(jax.REJECTS_SEQUENCES))
        selects = map(terms.calls, self._project.spellings(chain_end(jax.SELECT)))
        wanted = frozenset({terms.LIST_INDEX, *selects, *map(terms.gives_sequence, words)})
        for section in () if is_part_of_jax(module) else module.sections_using(wanted) or ():
            meanings = self._meanings(module, section.callees)
            if any(self._public.of(meaning).startswith("jax.") for meaning in meanings):
                yield section

    def _names_transformation(self, module: Module, section: Section) -> bool:
        return any(
            self._public.of(meaning) in _TRACERS
            for chain in section.chains
            if chain_end(chain) in self._transformation_words
            for meaning in self._chains.meanings(module, chain)
        )

    def _callees(self, function: Function) -> list[Function] | None:
        """The project's functions that it calls. None if it names a transformation itself."""
        module = function.module
        if is_part_of_jax(module):
            return []
        sections = module.sections_within(function.header.start, function.end)
        if sections is None or any(self._names_transformation(module, one) for one in sections):
            return None
        section = sections[-1]
        found = [own_method(function, section, chain) for chain in section.callees]
        for meaning in self._meanings(module, section.callees):
            target = _opened(module, meaning).target
            found += [target.method("__init__")] if isinstance(target, Class) else []
            found += [target] if isinstance(target, Function) else []
        return [callee for callee in found if callee]

    def _has_transforming_method(self, cls: Class) -> bool:
        bases = (base for base in cls.bases if isinstance(base, Class))
        is_own = any(map(self.may_transform, cls.methods))
        return is_own or any(map(self._class_may_transform, bases))

    def _reaches_transformation(self, module: Module, section: Section) -> bool:
        """Whether it calls, or decorates with, code of the project that may apply one."""
        if section.kind == "import" or is_part_of_jax(module):
            return False
        chains = section.callees if section.kind == "function" else section.chains
        return any(self._chain_reaches(module, chain) for chain in chains)

    def _find_chain_reaches(self, module: Module, chain: str) -> bool:
        """Asked once for each chain, since a script may bind one name thousands of times."""
        return any(
            self._reaches(meaning.target) or self.wrapper(module, meaning)
            for meaning in self._meanings(module, [chain])
        )

    def _reaches(self, target: Target | None) -> bool:
        match target:
            case Function():
                return self.may_transform(target) or is_transformed(target)
            case Variable():
                return is_transformed(target)
            case Class():
                return self._class_may_transform(target)
        return False

    def _find_wrapper(self, module: Module, reference: Reference) -> Reference | None:
        """What a name stands for in an installed package, if that may apply a transformation."""
        found = _opened(module, reference)
        is_wrapper = self._reaches(found.target) or found.external in TRANSFORMATIONS
        return found if found != reference and is_wrapper else None

    def _using_transformations(self, module: Module, sections: list[Section]) -> list[Section]:
        naming = module.sections_using(self._transformation_words) or ()
        found = [section for section in naming if self._names_transformation(module, section)]
        attributes = {chain for section in found for chain in section.chains if "." in chain}
        kept = (word for word in last_words(attributes) if module.uses(terms.sets(word)))
        found += module.sections_using(frozenset(map(terms.calls, kept))) or ()
        found += (
            section
            for section in sections
            if self._uses_preset(module, section) or self._reaches_transformation(module, section)
        )
        followed: set[str] = set()
        for section in found:
            for name in set(section.binds if section.kind == "other" else ()) - followed:
                followed.add(name)
                if name == "__call__":
                    return sections
                if not self._is_jax_api(module, name):
                    found += module.sections_using(frozenset({name})) or ()
        return found

    def _uses_preset(self, module: Module, section: Section) -> bool:
        """Whether it uses another module's `partial(jit, ...)` or `jit(static_argnums=...)`."""
        if is_part_of_jax(module):
            return False
        chains = section.chains if section.kind == "other" else section.callees
        return any(
            isinstance(target := meaning.target, Variable)
            and target.scope.module is not module
            and _is_preset(target)
            for chain in chains
            for meaning in self._chains.meanings(module, chain)
        )

    def _is_jax_api(self, module: Module, name: str) -> bool:
        targets = (meaning.target for meaning in self._chains.meanings(module, name))
        return any(isinstance(target, Function) and is_jax_api(target) for target in targets)

    def _may_change_array(self, module: Module, section: Section) -> bool:
        if not section.item_owners or section.kind != "function":
            return bool(section.item_owners)
        attributes = last_words(chain for chain in section.item_owners if "." in chain)
        meanings = self._meanings(module, section.item_owners)
        return self._names_array(meanings) or any(map(self._may_be_set_to_array, attributes))

    def _meanings(self, module: Module, chains: Iterable[str]) -> list[Reference]:
        """Of a chain such as `table.T`, also what its first name stands for."""
        wanted = {*chains, *(chain.partition(".")[0] for chain in chains if ":" not in chain)}
        return [meaning for chain in wanted for meaning in self._chains.meanings(module, chain)]

    def _names_array(self, meanings: list[Reference]) -> bool:
        sources = self._sources_among(meanings)
        return sources is None or any(map(self.may_give_array, sources))

    def _sources_among(self, meanings: list[Reference]) -> list[Function | Variable] | None:
        """The project's functions and variables among them. None if one is an array for sure."""
        names = list(map(self._public.of, meanings))
        if any(makes_arrays(name) or name in KNOWN.jax_arrays for name in names):
            return None
        targets = (
            meaning.target for meaning, name in zip(meanings, names, strict=True) if not name
        )
        return [target for target in targets if isinstance(target, Function | Variable)]

    def _sources_of(self, target: Function | Variable) -> list[Function | Variable] | None:
        if isinstance(target, Function):
            section = section_of(target)
            returned = section.results + section.ingredients if section else ()
            return section and self._sources_among(self._meanings(target.module, returned))
        module, node = target.scope.module, target.binding.node
        sections = module.sections_within(node.start, node.end)
        chains = [chain for section in sections or () for chain in section.chains]
        return None if sections is None else self._sources_among(self._meanings(module, chains))

    def _is_set_beside_arrays(self, attribute: str) -> bool:
        """Whether code that sets an attribute of this name also makes arrays."""
        wanted = frozenset({terms.sets(attribute)})
        for module in self._project.modules_using(wanted):
            sections = module.sections_using(wanted)
            chains = [chain for section in sections or () for chain in section.chains]
            if sections is None or self._sources_among(self._meanings(module, chains)) is None:
                return True
        return False


def _opened(importer: Module, reference: Reference) -> Reference:
    """A framework is known from its model, which says more than its source would."""
    name = reference.external
    if name is None or name.partition(".")[0] in FRAMEWORKS:
        return reference
    return importer.project.resolver.opened(importer, reference)


def is_transformed(target: Function | Variable) -> bool:
    """Whether a transformation decorates the function, or makes the variable's value."""
    if isinstance(target, Function):
        scope, makers = target.parent, target.decorators
    else:
        scope, makers = target.scope, tuple(filter(None, [target.binding.value]))
    calls = (maker for maker in makers if isinstance(maker, n.Call))
    heads = (*makers, *(head for call in calls for head in (call.func, *call.args[:1])))
    return any(public_name(scope, head) in TRANSFORMATIONS for head in heads)


def _is_preset(variable: Variable) -> bool:
    match variable.binding.value:
        case n.Call(args=[wrapper, *_]) | n.Call(func=wrapper):
            return public_name(variable.scope, wrapper) in TRANSFORMATIONS
    return False


def picker(sections: list[Section] | None) -> Callable[[int, int], bool]:
    """Tells whether one of the sections lies between two offsets."""
    ends = [section.end for section in sections or ()]

    def picks(start: int, end: int) -> bool:
        first = bisect_right(ends, start)
        return sections is None or (first < len(ends) and sections[first].start < end)

    return picks


@memoised
def shows_failure(scope: Scope) -> bool:
    """Whether it is a function that expects an error, and so may be wrong on purpose.

    Outside tests, a function of the project that is named like `raises` means something else.
    """
    return isinstance(scope, Function) and any(
        is_test(scope) or not isinstance(scope.resolve(node.func).target, Function)
        for node in scope.nodes
        if type(node) is n.Call and expects_error(node)
    )
