"""Questions about the identifier index that need names to be resolved."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from jaxscan.semantic.attributes import instance_class
from jaxscan.semantic.bindings import END, Binding, Context, bound_name
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import (
    Code,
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
from jaxscan.syntax.walk import last_word, own_expressions, statements, walk


class Chains:
    """What the chains of a section may stand for, found without parsing the section."""

    def __init__(self, project: Project) -> None:
        self._resolver = project.resolver
        self._meanings = memo(self._find_meanings)
        self.refers_to = memo(_refers_to)

    def meanings(self, scope: Scope, chain: str) -> list[Reference]:
        """All that the chain may stand for in a section of a module or class, but for builtins."""
        module, head = scope.module, chain.partition(".")[0]
        is_global = (
            ":" in chain or head in module.bindings_for(head) or "*" in module.bindings_for("*")
        )
        found = self._meanings(module, chain) if is_global else []
        # Decorators, defaults and annotations also see the names of their class.
        if scope.parent and head in scope.bindings:
            return [*found, *self._meanings(scope, chain)]
        return found

    def _find_meanings(self, scope: Scope, chain: str) -> list[Reference]:
        resolver = self._resolver
        source, is_imported, rest = chain.partition(":")
        if is_imported:
            name = source.lstrip(".")
            statement = n.ImportFrom(0, 0, name, len(source) - len(name), ())
            found = [resolver.source_of(scope.module, statement)]
        else:
            head, _, rest = chain.partition(".")
            bindings = scope.bindings_for(head).get(head, ())
            found = [resolver.binding(scope, head, binding) for binding in bindings]
            found = found or [resolver.resolve_name(scope, head, END)]
        for name in rest.split(".") if rest else ():
            found = [self._attribute(owner, name) for owner in found if owner.target or owner.names]
        return found

    def _attribute(self, owner: Reference, name: str) -> Reference:
        cls = instance_class(owner.target) if isinstance(owner.target, Variable) else None
        return self._resolver.attribute(Reference(cls) if cls else owner, name)


def section_of(function: Function) -> Section | None:
    """Its section, if the function has not been parsed along with its module."""
    header = function.header
    is_deferred = isinstance(header, n.DeferredDef)
    sections = function.module.sections_within(header.start, header.end) if is_deferred else None
    return sections[-1] if sections else None


def own_method(method: Function, section: Section, chain: str) -> Function | None:
    """The method that a chain names next, if it starts from the receiver or from `super()`."""
    head, _, rest = chain.partition(".")
    if not (method.owner and rest and head in (section.receiver, "super")):
        return None
    return method.owner.method(
        rest.partition(".")[0], after=method.owner if head == "super" else None
    )


def nodes_using(scope: Scope, wanted: Iterable[str]) -> Iterator[tuple[Scope, n.Node]]:
    """Every node of the code that may have one of the terms, with the scope that it runs in."""
    for home, statement in scope.statements_using(wanted):
        roots = [*own_expressions(statement)]
        if isinstance(statement, n.ClassDef):
            roots += [*statement.bases, *statement.keywords]
        elif isinstance(statement, n.For):
            roots.append(statement.target)
        elif isinstance(statement, (n.FunctionDef, n.DeferredDef)):
            function = home.child(statement)
            roots += [*function.params, *filter(None, [function.returns])]
        pending: list[tuple[Scope, Sequence[n.Node]]] = [(home, roots)]
        for inner, nodes in pending:
            for node in walk(nodes):
                yield inner, node
                if isinstance(node, n.Lambda):
                    pending.append((inner.child(node), [node.body]))


def mentions(scope: Scope, words: Collection[str]) -> Iterator[Code]:
    """The names and attributes in the scope, at any depth, that are one of the words."""
    for home, node in nodes_using(scope, words):
        if isinstance(node, n.Name | n.Attribute) and last_word(node) in words:
            yield Code(home, node)


def calls_of(scope: Scope, words: Collection[str]) -> Iterator[tuple[Scope, n.Call]]:
    """The calls in the scope, at any depth, of whatever is spelt as one of the words."""
    for home, node in nodes_using(scope, map(terms.calls, words)):
        if isinstance(node, n.Call) and last_word(node.func) in words:
            yield home, node


def may_call(module: Module, function: Function, words: frozenset[str]) -> bool:
    """Whether a call of one of the words may be one of the function. Nothing is parsed for it."""
    sections = module.sections_using(frozenset(map(terms.calls, words)))
    if sections is None or module is function.module:
        return True
    meanings = module.project.analysis(Chains).meanings
    chains = (chain for section in sections for chain in section.callees)
    spelt = (chain for chain in chains if chain_end(chain) in words)
    return any(found.target is function for chain in spelt for found in meanings(module, chain))


def calls_anywhere(project: Project, word: str) -> Iterator[tuple[Scope, n.Call]]:
    for module in project.modules_using([terms.calls(word)]):
        yield from calls_of(module, [word])


def spells(module: Module, words: frozenset[str]) -> bool:
    """Whether one of the words is in its code: as a name, in an import, or within a string."""
    for scope, node in nodes_using(module, words):
        match node:
            case (
                n.Name(id=text)
                | n.Attribute(attr=text)
                | n.Keyword(name=str(text))
                | n.Alias(name=text)
                | n.ImportFrom(module=text)
                | n.Constant(value=str(text))
            ) if not words.isdisjoint(words_in(text)):
                return True
            case n.FormattedString() if not words.isdisjoint(words_in(scope.source(node))):
                return True
    return False


def is_spelt_anywhere(project: Project, words: frozenset[str]) -> bool:
    return any(spells(module, words) for module in project.modules_using(words))


def words_in(string: str) -> list[str]:
    return re.findall(r"\w+", string)


def refers_to(module: Module, names: frozenset[str]) -> bool:
    """Whether its code imports or names one of these dotted names, or anything below one."""
    return module.project.analysis(Chains).refers_to(module, names)


def _refers_to(module: Module, names: frozenset[str]) -> bool:
    words = last_words(names)
    prefixes = tuple(f"{name}." for name in names)

    def is_wanted(spellings: Iterable[str]) -> bool:
        return any(f"{name}.".startswith(prefixes) for name in spellings)

    if (sections := module.sections_using(words)) is not None:
        chains = {chain for section in sections for chain in section.chains}
        meanings = module.project.analysis(Chains).meanings
        likely = (chain for chain in chains if any(word in chain for word in words))
        if not any(is_wanted(found.names) for chain in likely for found in meanings(module, chain)):
            return False
    for home, node in nodes_using(module, words):
        if isinstance(node, n.Import | n.ImportFrom):
            source = f"{node.module}." if isinstance(node, n.ImportFrom) else ""
            if is_wanted(source + alias.name for alias in node.names):
                return True
        elif isinstance(node, n.Name | n.Attribute) and is_wanted(home.resolve(node).names):
            return True
    return False


def last_words(chains: Iterable[str]) -> frozenset[str]:
    return frozenset(map(chain_end, chains))


def chain_end(chain: str) -> str:
    return chain.rpartition(".")[2].rpartition(":")[2]


def imported_by(module: Module) -> Iterator[Target | None]:
    """What the imports outside its functions and classes bring in."""
    for statement in statements(module.body_using(frozenset({terms.IMPORT}))):
        for alias in statement.names if isinstance(statement, n.Import | n.ImportFrom) else ():
            binding = Binding("import", statement, statement.end, Context(), alias=alias)
            yield module.project.resolver.binding(module, bound_name(alias), binding).target
