"""Pure updates whose result is dropped, or bound to a name that nothing reads."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.checks.pytree.usage import imports_jax
from jaxscan.checks.updates.successors import (
    Successors,
    arguments_of,
    keeps_structure,
    library_update,
)
from jaxscan.flow.definitions import Definition, definitions, varies_in
from jaxscan.infer.declared import may_hold_refs
from jaxscan.infer.dispatch import is_placeholder
from jaxscan.infer.entry_points import is_transformed, shows_failure
from jaxscan.infer.expressions import updates
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.names import is_part_of_jax, public_name
from jaxscan.infer.signatures import layers, signature
from jaxscan.infer.values import Choice
from jaxscan.models import naming, python
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.index import Chains, calls_of, chain_end, last_words, section_of
from jaxscan.semantic.resolver import BUILTINS
from jaxscan.semantic.scopes import Function, Module, Scope, Variable
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.semantic.writes import writes
from jaxscan.source import terms
from jaxscan.source.identifiers import Section
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, statements, walk

_HARMLESS = ("jax.", "optax.", "builtins.len")


class Dropped(NamedTuple):
    scope: Scope
    call: n.Call
    original: n.Expr
    statement: n.ExprStmt | n.Assign
    is_whole: bool = True  # the result is the copy, and no tuple with more in it
    function: Function | None = None  # the project's, if it is one that makes the copy


def dropped_updates(module: Module) -> Iterator[Dropped]:
    finders = (_of_arrays, _of_libraries, _of_project) if imports_jax(module) else ()
    found = (dropped for find in finders for dropped in find(module))
    for dropped in {one.call: one for one in found}.values():
        if not any(map(shows_failure, enclosing(dropped.scope))):
            yield dropped


def _of_libraries(module: Module) -> Iterator[Dropped]:
    words = module.project.spellings(*last_words(KNOWN.updates), *KNOWN.update_methods)
    for scope, call in calls_of(module, words):
        original = library_update(scope, call)
        statement = surroundings(scope).parent(call) if original else None
        if original and isinstance(statement, n.ExprStmt | n.Assign):
            is_lost = isinstance(statement, n.ExprStmt) or _binds_dead_name(scope, statement)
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


def _has_effects(function: Function) -> bool:
    """Whether a caller may well run it for something else than its result."""
    known, own = definitions(function), set()
    for write in writes(function):
        own.add(write.statement)
        if not isinstance(known.origin(write.place.value), n.Call | n.Dict | n.List):
            return True
    for statement in statements(function.body):
        match statement:
            case n.Global() | n.Nonlocal() | n.Raise():
                return True
            case n.ExprStmt(value=n.Call(func=callee)) if statement not in own:
                if not public_name(function, callee).startswith("chex."):
                    return True
    return not function.returned or function.is_generator


def _of_project(module: Module) -> Iterator[Dropped]:
    sections = module.sections_within(module.start, module.end)
    module.note_whole()
    if is_part_of_jax(module):
        return
    if sections is None:
        chosen = {last_word(node.func) or "" for node in _all_calls(module)}
    else:
        chosen = {
            chain_end(chain)
            for section in sections
            for chain in section.dropped
            if _may_give_copy(module, section, chain)
        }
    for scope, call in calls_of(module, chosen) if chosen else ():
        statement = surroundings(scope).parent(call)
        if isinstance(statement, n.ExprStmt) and not naming.is_test(scope):
            yield from _dropped_result(scope, call, statement)


def _all_calls(module: Module) -> Iterator[n.Call]:
    scopes = (module, *module.definitions_using(()))
    return (node for scope in scopes for node in walk(scope.body) if isinstance(node, n.Call))


def _may_give_copy(module: Module, section: Section, chain: str) -> bool:
    """By the index: whether the chain may lead to a function of the project that has a result."""
    meanings = module.project.analysis(Chains).meanings(module, chain)
    targets = [meaning.target for meaning in meanings if meaning.target]
    if not targets:
        word = chain_end(chain)
        if "." not in chain:
            return word not in BUILTINS
        wanted = [terms.binds(word)]
        homes = module.project.modules_using(wanted)
        targets = [one for home in homes for one in home.functions(wanted) if one.name == word]
        if chain == f"{section.receiver}.{word}" and module.uses(terms.sets(word)):
            return True
    return any(
        is_transformed(target) if isinstance(target, Variable) else _may_return(target)
        for target in targets
        if isinstance(target, Function | Variable)
    )


def _may_return(function: Function) -> bool:
    section = section_of(function)
    return section is None or bool(section.results)


def _dropped_result(scope: Scope, call: n.Call, statement: n.ExprStmt) -> Iterator[Dropped]:
    callee = scope.project.analysis(Interpreter).callee(scope, call.func)
    known = None if isinstance(callee, Choice) else signature(callee)
    if not known or not keeps_structure(callee) or _has_effects(known.function):
        return
    function, successors = known.function, scope.project.analysis(Successors)
    is_compiled = any(layer.transform.kind == "jit" for layer in layers(callee))
    if is_compiled and _may_warm_up(scope, call):
        return
    given = arguments_of(known, call)
    for name, how in successors.anywhere_in_result(function).items():
        is_sure = how != "computed" or is_compiled or _only_computes(function)
        if how != "same" and is_sure and name in given and dotted(given[name]):
            is_whole = name in successors.returned(function)
            yield Dropped(scope, call, given[name], statement, is_whole, function)
            return


def _only_computes(function: Function) -> bool:
    """A call of other code may be what it is run for, as when that makes a network's weights."""
    calls = (node for node in walk(function.body, nested=True) if isinstance(node, n.Call))
    return all(
        public_name(function, call.func).startswith(_HARMLESS) or isinstance(call.func, n.Call)
        for call in calls
    )


def _may_warm_up(scope: Scope, call: n.Call) -> bool:
    """Whether the call may be there to compile the function, or to time it."""
    around = surroundings(scope)
    if any(naming.WARMS_UP.search(home.name) for home in enclosing(scope)):
        return True
    callees = (node.func for node in around.own if isinstance(node, n.Call))
    is_timed = any(public_name(scope, callee) in python.CLOCKS for callee in callees)
    loop = around.loop_around(call)
    is_called_again = len(around.mentions[last_word(call.func)]) > 1
    if loop is None:
        return is_timed or is_called_again or naming.RUNS_ONCE.search(scope.name) is not None
    return not varies_in(scope, loop, call) and (is_timed or is_called_again)
