"""Calls of the project's own pure functions that drop the updated copy which they give."""

from collections.abc import Iterator

from jaxscan.checks.updates.dropped import Dropped, may_fail_on_purpose
from jaxscan.checks.updates.successors import (
    Successors,
    arguments_of,
    keeps_structure,
    library_update,
)
from jaxscan.flow.definitions import definitions, varies_in
from jaxscan.infer.entry_points import is_transformed
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.names import imports_jax, is_part_of_jax, public_name
from jaxscan.infer.signatures import layers, signature
from jaxscan.models import ecosystem, jax, naming, python
from jaxscan.semantic.index import Chains, calls_of, chain_end
from jaxscan.semantic.reads import memo
from jaxscan.semantic.resolver import BUILTINS
from jaxscan.semantic.scopes import Function, Module, Project, Scope, Variable
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.semantic.writes import writes
from jaxscan.source import terms
from jaxscan.source.identifiers import Section
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, statements, walk


def dropped_results(module: Module) -> Iterator[Dropped]:
    if is_part_of_jax(module) or not imports_jax(module):
        return
    module.note_whole()
    sections = module.sections_within(module.start, module.end)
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
        if isinstance(statement, n.ExprStmt) and not (
            naming.is_test(scope) or may_fail_on_purpose(scope, call)
        ):
            yield from _dropped_result(scope, call, statement)


def _all_calls(module: Module) -> Iterator[n.Call]:
    scopes = (module, *module.definitions_using(()))
    return (node for scope in scopes for node in scope.nodes if isinstance(node, n.Call))


def _may_give_copy(module: Module, section: Section, chain: str) -> bool:
    """By the index: whether the chain may lead to a function of the project that has a result."""
    project, word = module.project, chain_end(chain)
    meanings = project.analysis(Chains).meanings(module, chain)
    if targets := [meaning.target for meaning in meanings if meaning.target]:
        return any(
            is_transformed(target) if isinstance(target, Variable) else target.uses(terms.RESULT)
            for target in targets
            if isinstance(target, Function | Variable)
        )
    if "." not in chain:
        return word not in BUILTINS
    is_attribute = chain == f"{section.receiver}.{word}" and module.uses(terms.sets(word))
    return is_attribute or project.analysis(_Methods).may_have_result(word)


class _Methods:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.may_have_result = memo(self._search)

    def _search(self, name: str) -> bool:
        wanted, results = frozenset({terms.binds(name)}), frozenset({terms.RESULT})
        for module in self._project.modules_using(wanted):
            sections = module.sections_using(wanted)
            if sections is None or any(
                module.sections_within(one.start, one.end, results) for one in sections
            ):
                return True
        return False


def _dropped_result(scope: Scope, call: n.Call, statement: n.ExprStmt) -> Iterator[Dropped]:
    callee = scope.project.analysis(Interpreter).callee(scope, call.func)
    known = signature(callee) if keeps_structure(callee) else None
    if known is None or library_update(scope, call):
        return
    function, successors = known.function, scope.project.analysis(Successors)
    is_compiled = any(layer.transform.kind == "jit" for layer in layers(callee))
    given = arguments_of(known, call)
    for name, how in successors.anywhere_in_result(function).items():
        if how == "same" or name not in given or not dotted(given[name]):
            continue
        is_pure = is_compiled or how == "learned" or _calls_only_libraries(function)
        is_for_effect = _has_effects(function, may_report=how == "learned") or not is_pure
        if not (is_for_effect or (is_compiled and _may_warm_up(scope, call, given[name]))):
            is_whole = name in successors.returned(function)
            yield Dropped(scope, call, given[name], statement, is_whole, function)
        return


def _has_effects(function: Function, *, may_report: bool) -> bool:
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
                is_report = may_report and naming.REPORTER.fullmatch(dotted(callee) or "")
                if not (is_report or public_name(function, callee).startswith("chex.")):
                    return True
    return function.is_generator


def _calls_only_libraries(function: Function) -> bool:
    """A call of other code may be what it is run for, as when that makes a network's weights."""
    calls = (node for node in walk(function.body, nested=True) if isinstance(node, n.Call))
    return all(
        public_name(function, call.func).startswith(ecosystem.PURE)
        or isinstance(call.func, n.Call)
        or last_word(call.func) in jax.ARRAY_METHODS
        or library_update(function, call)
        for call in calls
    )


def _may_warm_up(scope: Scope, call: n.Call, original: n.Expr) -> bool:
    """Whether the call may be there to compile the function, or to time it."""
    around = surroundings(scope)
    is_called_again = len(around.mentions[last_word(call.func)]) > 1
    if is_called_again or any(naming.WARMS_UP.search(home.name) for home in enclosing(scope)):
        return True
    callees = (node.func for node in around.own if isinstance(node, n.Call))
    is_timed = any(public_name(scope, callee) in python.CLOCKS for callee in callees)
    is_watched = any(isinstance(node, n.With) for node, _ in around.ancestors(call))
    uses = around.variable(dotted(original) or "")
    goes_on = isinstance(original, n.Attribute) or any(use.start > call.end for use in uses)
    if loop := around.loop_around(call):
        return not goes_on and (is_timed or is_watched or not varies_in(scope, loop, call))
    is_setup = isinstance(scope, Module) or naming.RUNS_ONCE.search(scope.name) is not None
    return is_timed or is_setup or not goes_on
