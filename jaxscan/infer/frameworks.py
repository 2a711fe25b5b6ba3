"""The objects that frameworks make, and the functions that they expect to be able to trace."""

from dataclasses import replace
from typing import Literal

from jaxscan.infer.declared import assumed, presumed
from jaxscan.infer.events import RulesGiven, WrongResult
from jaxscan.infer.frames import Frame
from jaxscan.infer.joins import each, either
from jaxscan.infer.mutations import note_change, stateful_object
from jaxscan.infer.objects import as_function, attribute, resolved
from jaxscan.infer.optimisers import combined_update, update_of
from jaxscan.infer.records import is_train_state, replaced, with_fields
from jaxscan.infer.results import is_no_pair, note_cotangents
from jaxscan.infer.signatures import signature
from jaxscan.infer.structures import described
from jaxscan.infer.transformations import run_traced, try_typical
from jaxscan.infer.values import (
    UNKNOWN,
    Applied,
    Arguments,
    Container,
    Data,
    Held,
    Instance,
    Named,
    Opaque,
    Stateful,
    Value,
    Wrapped,
    collect,
    is_array,
    is_code,
    options_of,
    parts,
)
from jaxscan.models import haiku, jax, nnx, optax
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.scopes import Class, Code
from jaxscan.syntax import nodes as n

_METHODS = {*KNOWN.update_methods, *jax.RULE_SETTERS, "create", "update"}


def made_by(frame: Frame, node: n.Expr, name: str, given: Arguments) -> Value | None:
    """What a library's function gives. None unless it is one that deals in code or makes a box."""
    _expect_callbacks(frame, node, name, given)
    first = given.get(0) or UNKNOWN
    if name in KNOWN.identities and is_code(kept := resolved(frame, first)):
        return kept
    if (fields := KNOWN.records.get(name)) is not None:
        return _record(
            frame, {**dict(zip(fields, given.positional, strict=False)), **dict(given.keywords)}
        )
    if entries := KNOWN.purifiers.get(name):
        function = as_function(frame, node, first)
        return each(
            function,
            lambda inner: _record(
                frame, {key: Applied(inner, entry) for key, entry in entries.items()}
            ),
        )
    if name == haiku.WITHOUT_APPLY_RNG:
        return each(resolved(frame, first), lambda pair: _without_rng(frame, pair))
    if name.startswith("optax.") and (optimiser := _optimiser(frame, node, name, given)):
        return optimiser
    if name in nnx.VARIABLES:
        return _record(frame, {"value": first}) if isinstance(first, Data) else UNKNOWN
    if name == nnx.UPDATE:
        note_change(frame, node, resolved(frame, first))
    return stateful_object(frame, node, name, given) or layer_of(name)


def _optimiser(frame: Frame, node: n.Expr, name: str, given: Arguments) -> Value | None:
    made = Code(frame.scope, node)
    update: Value | None = update_of(made, name, given)
    if name in optax.SCHEDULES:
        return Opaque.SCHEDULE
    if name == optax.INJECT_HYPERPARAMS and isinstance(factory := given.get(0), Named):
        return factory if factory.name in optax.NEED_PARAMS else None
    if name == optax.CHAIN or name in optax.WRAPPERS | optax.PARTITIONS:
        inner = given.positional if name == optax.CHAIN else given.positional[:1]
        if name in optax.PARTITIONS:
            inner = tuple(part for table in inner for part in parts(table))
        updates = [attribute(frame, node, part, "update") for part in inner]
        update = either([*updates, UNKNOWN])
        if not is_code(update):
            update = combined_update(made, updates, is_open=given.is_open or name != optax.CHAIN)
    return update and _record(frame, {"init": UNKNOWN, "update": update})


def layer_of(name: str) -> Opaque | None:
    """What an instance of a library's class is, if that is a network layer."""
    namespace, _, word = name.rpartition(".")
    if namespace not in KNOWN.layer_namespaces or not word[:1].isupper():
        return None
    return Opaque.NOISY_LAYER if any(part in word for part in KNOWN.noisy_layers) else Opaque.LAYER


def framework_method(
    frame: Frame, node: n.Expr, owner: Value, name: str, given: Arguments
) -> Value | None:
    """None unless it is a method that a library gives to records or to custom derivatives."""
    may_be_stream = frame.depth and isinstance(owner, Held) and owner.owner.cls.inherits(nnx.BASES)
    match resolved(frame, owner) if name in _METHODS or may_be_stream else owner:
        case Stateful() as changed if name == "update" or changed.name in KNOWN.key_streams:
            note_change(frame, node, changed)
        case Instance(cls=cls) as original if name in KNOWN.update_methods and not cls.find(name):
            if name == "apply_gradients":
                given = replace(given, keywords=(("params", UNKNOWN), *given.keywords))
            return replaced(original, given, frame.depth)
        case Container(kind="record", keys=tuple(keys), items=items) if (
            name in KNOWN.update_methods
        ):
            return _record(frame, {**dict(zip(keys, items, strict=True)), **dict(given.keywords)})
        case Named(reference=reference) if name == "create":
            state = reference.target
            if isinstance(state, Class) and is_train_state(state) and not state.find(name):
                made = Instance(state, frame.depth, is_exact=True)
                return with_fields(made, dict(given.keywords))
        case Wrapped() as custom if custom.transform.kind == "custom" and name in jax.RULE_SETTERS:
            expect_rules(frame, node, custom, name, given)
            return UNKNOWN
    return None


def _record(frame: Frame, fields: dict[object, Value]) -> Value:
    return collect("record", fields.values(), frame.depth, tuple(fields))


def _without_rng(frame: Frame, pair: Value) -> Value:
    if not (isinstance(pair, Container) and isinstance(apply := pair.entry("apply"), Applied)):
        return UNKNOWN
    entry = apply.entry._replace(leading=apply.entry.leading[:-1])
    return _record(
        frame, {"init": pair.entry("init") or UNKNOWN, "apply": replace(apply, entry=entry)}
    )


def _expect_callbacks(frame: Frame, node: n.Expr, name: str, given: Arguments) -> None:
    for callback in KNOWN.callbacks.get(name, ()) if frame.can_trace else ():
        function = given.get(callback.position, callback.keyword) or UNKNOWN
        for inner in options_of(as_function(frame, node, function)):
            wrapped = Wrapped(callback.transform, inner, Arguments(), frame.scope, node)
            if callback.traces == "all":
                try_typical(frame, wrapped)
            elif callback.traces == "arrays":
                expect(frame, wrapped)
            elif signature(inner):
                run_traced(frame, node, wrapped, Arguments(is_open=True), is_dedicated=True)


def expect(
    frame: Frame, wrapped: Wrapped, *, is_dedicated: bool = True, is_declared: bool = False
) -> None:
    """Runs a function as a caller would who compiles it, and traces its arrays but no flags."""
    if not (frame.can_trace and (known := signature(wrapped))):
        return
    leaves, function = Data("tree", frame.depth + 1, frame.depth + 1), known.function
    params = (*known.positional, *known.keyword_only)
    keywords = []
    for param in (param for param in params if param.name not in known.bound):
        value = presumed(function, param, leaves, is_input=is_declared and param is params[0])
        if value is UNKNOWN and isinstance(declared := assumed(function, param), Instance):
            value = replace(declared, depth=leaves.trace)
        keywords.append((param.name, value))
    count = len(known.positional)
    inside = Arguments(tuple(value for _, value in keywords[:count]), tuple(keywords[count:]), True)
    run_traced(frame, wrapped.node, wrapped, inside, is_dedicated=is_dedicated)


def expect_rules(frame: Frame, node: n.Expr, custom: Wrapped, name: str, given: Arguments) -> None:
    """The rules of `defvjp` or `defjvp`. Their static arguments come first, except in `fwd`."""
    rule = replace(
        custom, transform=jax.DERIVATIVE_RULE, scope=frame.scope, node=node, decorated=None
    )
    forward = (name == "defvjp" and given.get(0, "fwd")) or UNKNOWN
    if name == "defvjp":
        for inner in options_of(as_function(frame, node, forward)):
            wrapped = replace(rule, inner=inner)
            _note_pair(frame, custom, wrapped, "fwd", try_typical(frame, wrapped))
    last = (given.get(1, "bwd") if name == "defvjp" else given.get(0, "jvp")) or UNKNOWN
    traced = (Data("tree", frame.depth + 1, frame.depth + 1),) * (1 if name == "defvjp" else 2)
    for inner in options_of(as_function(frame, node, last)) if frame.can_trace else ():
        if (known := signature(inner)) and not known.has("*"):
            others = (UNKNOWN,) * (len(known.positional) - len(traced))
            wrapped = replace(rule, inner=inner)
            result = run_traced(frame, node, wrapped, Arguments(others + traced), is_dedicated=True)
            if name == "defvjp":
                note_cotangents(frame, custom, wrapped, result)
            else:
                _note_pair(frame, custom, wrapped, "jvp", result)
    frame.emit(RulesGiven(frame.scope, node, custom, last, forward))


def _note_pair(
    frame: Frame, custom: Wrapped, rule: Wrapped, wanted: Literal["fwd", "jvp"], result: Value
) -> None:
    if (known := signature(rule)) and (is_no_pair(result) or is_array(result)):
        label, found = custom.transform.label, described(result)
        frame.emit(WrongResult(rule.scope, rule.node, label, known.function, wanted, found))
