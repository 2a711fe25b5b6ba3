"""Pure updates whose result is dropped, or bound to a name that nothing reads."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.checks.updates.successors import (
    library_update,
)
from jaxscan.flow.definitions import Definition, definitions
from jaxscan.infer.declared import may_hold_refs
from jaxscan.infer.dispatch import is_placeholder
from jaxscan.infer.entry_points import shows_failure
from jaxscan.infer.expressions import updates
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.names import PublicNames, imports_jax, public_name
from jaxscan.infer.signatures import signature
from jaxscan.models import naming
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.index import Chains, chain_end, last_words, nodes_using
from jaxscan.semantic.scopes import Function, Module, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.semantic.writes import writes
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, statements, walk

_FUNCTIONS = frozenset({*KNOWN.updates, *KNOWN.tree_maps})


class Dropped(NamedTuple):
    scope: Scope
    call: n.Call
    original: n.Expr
    statement: n.ExprStmt | n.Assign
    is_whole: bool = True  # the result is the copy, and no tuple with more in it
    function: Function | None = None  # the project's, if it is one that makes the copy


def dropped_updates(module: Module) -> Iterator[Dropped]:
    for dropped in (*_of_arrays(module), *_of_libraries(module)) if imports_jax(module) else ():
        if not may_fail_on_purpose(dropped.scope, dropped.call):
            yield dropped


def may_fail_on_purpose(scope: Scope, node: n.Node) -> bool:
    """Whether the code may be there to see if it raises."""
    around = surroundings(scope).ancestors(node)
    is_tried = any(
        isinstance(outer, n.Try) and outer.handlers and outer.body == (inner,)
        for outer, inner in around
    )
    return is_tried or any(map(shows_failure, enclosing(scope)))


def _update_calls(module: Module) -> Iterator[tuple[Scope, n.Call]]:
    """The index keeps the many calls of `str.replace` and of Python's `map` from being parsed."""
    project = module.project
    public, chains = project.analysis(PublicNames), project.analysis(Chains)
    spelt = project.spellings(*last_words(_FUNCTIONS))
    words = {
        chain_end(chain)
        for section in module.sections_using(frozenset(map(terms.calls, spelt))) or ()
        for chain in section.callees
        if any(public.of(meaning) in _FUNCTIONS for meaning in chains.meanings(module, chain))
    }
    wanted = [*map(terms.calls, words), *map(terms.calls_by_keyword, KNOWN.update_methods)]
    for scope, call in nodes_using(module, wanted):
        if isinstance(call, n.Call) and not updates(call)[1]:
            yield scope, call


def _of_libraries(module: Module) -> Iterator[Dropped]:
    for scope, call in _update_calls(module):
        original = library_update(scope, call)
        statement = surroundings(scope).parent(call) if original else None
        if original and isinstance(statement, n.ExprStmt | n.Assign):
            is_lost = isinstance(statement, n.ExprStmt) or _binds_dead_name(scope, statement)
            # Only a tree map that is assigned back is sure to be meant as an update.
            if original.how == "computed" and isinstance(statement, n.Assign):
                is_lost = is_lost and dotted(statement.targets[0]) == dotted(original.expr)
            if original.how == "computed" and naming.is_test(scope):
                continue
            if is_lost and not _may_work_in_place(scope, call):
                yield Dropped(scope, call, original.expr, statement)


def _of_arrays(module: Module) -> Iterator[Dropped]:
    """The interpreter finds those that are bare statements, since it can tell a reference."""
    for scope, statement in () if may_hold_refs(module) else module.statements_using(["at"]):
        if isinstance(statement, n.Assign) and isinstance(call := statement.value, n.Call):
            array, methods = updates(call)
            if methods and _binds_dead_name(scope, statement):
                yield Dropped(scope, call, array, statement)


def _binds_dead_name(scope: Scope, statement: n.Assign) -> bool:
    """A test may bind a result only to show that the call works."""
    match statement.targets:
        case [n.Name(id=name) as target] if isinstance(scope, Function) and name[0] != "_":
            known = definitions(scope)
            made = next((made for made in known.all if made.node is target), None)
            is_dead = made is not None and (known.is_dead(made) or _stays_in_method(scope, made))
            return is_dead and not naming.is_test(scope)
    return False


def _stays_in_method(method: Function, made: Definition) -> bool:
    """Whether it is a new `self` of which a method that gives nothing only reads attributes."""
    known, around = definitions(method), surroundings(method)
    if not method.receiver or made.name != method.receiver.name or known.may_escape(made.name):
        return False
    uses = (around.parent(read) for read in known.readers(made))
    is_only_read = all(isinstance(use, n.Attribute) and not around.call_of(use) for use in uses)
    return is_only_read and not (method.returned or method.is_generator)


def _may_work_in_place(scope: Scope, call: n.Call) -> bool:
    """Whether it may be a method of the project that has an effect, or returns nothing."""
    word = last_word(call.func) or ""
    if public_name(scope, call.func):
        return False
    if known := signature(scope.project.analysis(Interpreter).callee(scope, call.func)):
        return _changes_receiver(known.function)
    wanted = [terms.binds(word)]
    namesakes = (
        function
        for module in scope.project.modules_using(wanted)
        for function in module.functions(wanted)
        if function.name == word and function.receiver
    )
    return any(_changes_receiver(method) and _accepts(method, call) for method in namesakes)


def _changes_receiver(method: Function) -> bool:
    """Whether it gives nothing, or sets or calls something on its object as a statement."""
    if is_placeholder(method):
        return False
    effects = (node.value for node in statements(method.body) if isinstance(node, n.ExprStmt))
    places = walk([*effects, *(write.place for write in writes(method))])
    is_changed = any(isinstance(node, n.Name) and receiver_class(method, node) for node in places)
    return is_changed or not method.returned


def _accepts(method: Function, call: n.Call) -> bool:
    names = {param.name for param in method.params}
    is_open = any(param.kind == "**" for param in method.params)
    return is_open or all(keyword.name in names for keyword in call.keywords)
