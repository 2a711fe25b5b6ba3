"""Code that is expected to compile, though no transformation of it may be in sight."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from jaxscan.infer.declared import traced_instance
from jaxscan.infer.dispatch import Dispatch
from jaxscan.infer.events import Concretized, LeftEager, Overridable
from jaxscan.infer.frames import Context, Evaluator, Events, Frame
from jaxscan.infer.frameworks import expect
from jaxscan.infer.names import is_part_of_jax, public_name
from jaxscan.infer.pytrees.registry import MARKERS, Registry
from jaxscan.infer.sizes import is_size_fault, sizing_functions
from jaxscan.infer.types import annotation_hint
from jaxscan.infer.values import (
    Arguments,
    Closure,
    Data,
    Form,
    Named,
    Partial,
    Value,
    Wrapped,
)
from jaxscan.models import jax, naming
from jaxscan.models.catalog import KNOWN, NETWORK_BASES, TRANSFORMATIONS
from jaxscan.models.library import Transformation
from jaxscan.models.naming import is_test
from jaxscan.semantic.bindings import END
from jaxscan.semantic.index import calls_of, last_words
from jaxscan.semantic.scopes import Class, Function, Module, Reference
from jaxscan.syntax import nodes as n

_COMPILERS = frozenset(name for name in TRANSFORMATIONS if name.endswith("jit"))
DECLARED = Transformation("traced", "stage")  # by the setting of that name


def by_contract(interpreter: Evaluator, module: Module, seen: Events) -> Events:
    """Tests break contracts on purpose, and JAX's own code handles tracers by design."""
    events: Events = {}
    if is_part_of_jax(module) or is_test(module):
        return events
    expected = dict(pair for cls in module.classes if not is_test(cls) for pair in _of_class(cls))
    for scope, call in calls_of(module, module.project.spellings(*last_words(jax.BRANCHES))):
        is_own = isinstance(scope, Function) and isinstance(scope.header, n.Definition)
        if is_own and public_name(scope, call.func) in jax.BRANCHES and not is_test(scope):
            assert isinstance(scope, Function)
            expected.setdefault(scope, jax.BRANCHING)
    left_eager = {event.scope for event in seen if isinstance(event, LeftEager)}
    for function, contract in expected.items():
        is_for_host = contract.eager_signs and naming.HOST_METHOD.search(function.name)
        if is_for_host or function in left_eager:
            continue
        found = _examine(interpreter, function, contract)
        is_faulty = any(isinstance(event, Concretized) for event in found)
        if contract is not jax.STATIC_EQUALITY or (is_faulty and _is_static_data(function)):
            events = found | events
    for function in sizing_functions(module):
        found = _examine(interpreter, function, jax.SIZING)
        events = {event: trail for event, trail in found.items() if is_size_fault(event)} | events
    return events


def by_overrides(interpreter: Evaluator, seen: Events) -> Events:
    """The overrides of the methods that traced code calls, and of those that they call in turn."""
    events: Events = {}
    pending = [event for event in seen if isinstance(event, Overridable)]
    done: set[Function] = set()
    for call in pending:
        for method in call.cls.project.analysis(Dispatch).overrides(call.cls, call.scope.name):
            if method not in done:
                done.add(method)
                found = _examine(interpreter, method, jax.OVERRIDE)
                pending += (event for event in found if isinstance(event, Overridable))
                events.update(
                    (event, trail) for event, trail in found.items() if event not in events
                )
    return events


def by_setting(interpreter: Evaluator, module: Module, patterns: Sequence[str]) -> Events:
    events: Events = {}
    for function in declared_functions(module, patterns):
        events = _examine(interpreter, function, DECLARED) | events
    return events


def declared_functions(module: Module, patterns: Sequence[str]) -> list[Function]:
    """Those that the module offers under a name which matches one of the patterns.

    A wildcard matches no private name, and an imported one only where a package re-exports it.
    """

    def matches(name: str, *, is_offered: bool) -> bool:
        dotted = f"{module.name}.{name}"
        is_public = not any(part.startswith("_") and part != "__call__" for part in name.split("."))
        is_wild = is_offered and is_public
        return any(fnmatchcase(dotted, one) if is_wild else dotted == one for one in patterns)

    found: list[Function] = []
    is_package = module.path.endswith("__init__.py")
    stems = [re.split(r"[*?[]", pattern)[0] for pattern in patterns]
    is_near = any(stem.startswith(module.name) or module.name.startswith(stem) for stem in stems)
    for name in module.bindings if is_near else ():
        target = module.project.resolver.resolve_name(module, name, END).target
        if isinstance(target, Function | Class):
            is_offered = target.module is module or is_package
            is_whole = matches(name, is_offered=is_offered)
            if isinstance(target, Function):
                found += [target] if is_whole else []
                continue
            found += (
                method
                for method in target.methods
                if (is_whole and (method.name == "__call__" or method.name[0] != "_"))
                or matches(f"{name}.{method.name}", is_offered=is_offered)
            )
    return found


def _of_class(cls: Class) -> Iterator[tuple[Function, Transformation]]:
    network = KNOWN.networks.get(cls.inherits(NETWORK_BASES) or "")
    registration = cls.project.analysis(Registry).registration(cls)
    has_children = registration and registration.style not in ("static", "nnx")
    # Where some methods are compiled by themselves, the others may be meant to drive them eagerly.
    drives = any(method.has_decorator(_COMPILERS) for method in cls.methods)
    for method in cls.methods:
        if network and (method.name in network.methods or method.has_decorator(network.decorators)):
            yield from [] if drives else [(method, network.contract)]
        elif method.name == "__eq__":
            yield method, jax.STATIC_EQUALITY
        elif has_children and method.kind in ("method", "property"):
            is_special = method.name.startswith(("__", "tree_")) and method.name != "__call__"
            # Named tuples are pytrees whether or not their authors have JAX in mind.
            is_meant = registration and (registration.style != "tuple" or _holds_arrays(cls))
            if is_meant and not is_special:
                yield method, jax.PYTREE_METHOD


def _holds_arrays(cls: Class) -> bool:
    hints = (annotation_hint(cls, field.annotation) for field in cls.annotated.values())
    return any(hint.kind == "array" and not hint.is_numpy for hint in hints)


def _is_static_data(method: Function) -> bool:
    """Whether JAX compares instances of its class, as it does on each call of compiled code."""
    cls, project = method.owner, method.project
    assert cls
    registry = project.analysis(Registry)
    if (own := registry.registration(cls)) and own.style == "static":
        return True
    names = [ancestor.name for ancestor in cls.mro if isinstance(ancestor, Class)]
    holders = (holder for module in project.modules_using(names) for holder in module.classes)
    return any(
        MARKERS.get(registration.style) in field.markers
        and annotation_hint(field.owner, field.annotation).cls in cls.mro
        for holder in holders
        if (registration := registry.registration(holder))
        for field in registry.fields(holder) or ()
    )


def _examine(interpreter: Evaluator, function: Function, contract: Transformation) -> Events:
    frame = Frame(interpreter, function.parent, Context())
    callee = interpreter.defined(frame, function)
    if not isinstance(callee, Closure):
        return {}  # a decorator transforms it, or does something unknown
    if function.receiver:
        callee = Partial(callee, Arguments((_receiver(function, contract),)))
    name = function.header
    assert isinstance(name, n.Definition)
    node = n.Unparsed(name.name_start, name.name_start + len(name.name))
    wrapped = Wrapped(contract, callee, Arguments(), function.parent, node, function)
    is_network = any(contract is network.contract for network in KNOWN.networks.values())
    expect(
        frame,
        wrapped,
        is_dedicated=is_network or contract in (DECLARED, jax.STATIC_EQUALITY, jax.SIZING),
        is_declared=contract is DECLARED,
    )
    return frame.events


def _receiver(method: Function, contract: Transformation) -> Value:
    cls = method.owner
    assert cls
    if method.kind == "classmethod":
        return Named(Reference(cls), "")
    plain = method.project.analysis(Dispatch).receiver(method)
    registration = method.project.analysis(Registry).registration(cls)
    if contract in (jax.STATIC_EQUALITY, jax.OVERRIDE) or registration is None:
        return replace(plain, depth=1)
    # A declared field that is no array may well be a setting, which callers never trace.
    form: Form = "tree" if registration.is_hand_written else "filtered"
    return replace(traced_instance(cls, Data(form, 1, 1)), ruled_out=plain.ruled_out)
