"""Calls, by what is called."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from jaxscan.infer import frameworks
from jaxscan.infer.class_state import State
from jaxscan.infer.events import PerhapsPlain
from jaxscan.infer.frames import Frame
from jaxscan.infer.joins import each
from jaxscan.infer.leaks import captured, note_cached
from jaxscan.infer.library_calls import library_call, unknown_result, written
from jaxscan.infer.mutations import note_call
from jaxscan.infer.names import is_part_of_jax, public_name
from jaxscan.infer.objects import as_code, as_function, attribute, forget_contents, store_attribute
from jaxscan.infer.operands import note_library_call, rejects_sequence
from jaxscan.infer.operators import inherited
from jaxscan.infer.optimisers import note_update
from jaxscan.infer.records import Records, constructed, with_fields
from jaxscan.infer.transformations import call_wrapped, control_flow, note_crossing, wrap
from jaxscan.infer.values import (
    UNKNOWN,
    Applied,
    Arguments,
    Choice,
    Clock,
    Closure,
    Const,
    Container,
    Data,
    Instance,
    Lifted,
    Named,
    Opaque,
    Optimiser,
    Partial,
    Pending,
    Stateful,
    Value,
    Wrapped,
    collect,
    combined,
    contents,
    is_code,
)
from jaxscan.models import python
from jaxscan.models.catalog import KNOWN, TRANSFORMATIONS
from jaxscan.semantic.scopes import Class, Code
from jaxscan.semantic.writes import writes
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


def call(frame: Frame, node: n.Expr, callee: Value, arguments: Arguments) -> Value:
    callee = as_function(frame, node, callee)
    reachable = [*arguments, *_filled_dicts(callee)]
    if (dicts := list(_known_dicts(reachable))) and _may_change_arguments(frame, callee):
        for value in dicts:
            forget_contents(frame, value)
    match callee:
        case Choice():
            are_wrapped = [isinstance(option, Wrapped) for option in callee.options]
            if not frame.depth and any(are_wrapped) and not all(are_wrapped):
                frame.emit(PerhapsPlain(frame.scope, node))
            return each(callee, lambda option: call(frame, node, option, arguments))
        case Named(reference=reference, name="") if isinstance(reference.target, Class):
            return _construct(frame, node, reference.target, arguments)
        case Named(name=name):
            # Under a trace, a dependency is worth reading only if it is handed code to transform.
            may_wrap = not frame.depth or any(map(is_code, arguments))
            if may_wrap and (wrapper := frame.interpreter.wrapper(frame, callee)):
                return call(frame, node, wrapper, arguments)
            return _named_call(frame, node, callee, name, arguments)
        case Closure() if not frame.depth:
            return _eager_call(frame, node, callee, arguments)
        case Closure(function=function):
            result = frame.interpreter.enter(frame, node, callee, arguments)
            if function.has_decorator(python.MEMOISERS) and not combined(arguments):
                note_cached(frame, function, result)
            return unknown_result(arguments) if result is UNKNOWN else result
        case Data() if data := combined(arguments, "tree"):  # a model that is a pytree
            return data
        case Optimiser():
            note_update(frame, node, callee, arguments)
        case Opaque.LAYER | Opaque.NOISY_LAYER | Stateful() if frame.depth:
            if isinstance(callee, Stateful):
                note_call(frame, node, callee, arguments)
            staged = Data("tree", frame.context.staged, frame.context.staged)
            return combined([*arguments, staged], "tree") or UNKNOWN
        case Clock():
            return callee
        case Partial():
            return call(frame, node, callee.callee, callee.arguments.followed_by(arguments))
        case Wrapped() if callee.transform.kind == "custom":
            # A gradient alone hands it plain values, and leaves the rest to its rule.
            values = (
                Data(one.form) if isinstance(one, Data) and not one.hidden else one
                for one in arguments.positional
            )
            return call(frame, node, callee.inner, replace(arguments, positional=tuple(values)))
        case Wrapped():
            return call_wrapped(frame, node, callee, arguments)
        case Applied():
            return _apply(frame, node, callee, arguments)
        case Lifted(cls=cls, methods=methods):
            plain = constructed(cls, arguments, frame.depth)
            bound = {name: Partial(method, Arguments((plain,))) for name, method in methods}
            return with_fields(plain, {**bound})
    result = unknown_result(arguments)
    return inherited(callee) if result is UNKNOWN else result


def _eager_call(frame: Frame, node: n.Expr, callee: Closure, arguments: Arguments) -> Value:
    """It is followed at once only where that may show code being traced, or attributes set."""
    function, interpreter = callee.function, frame.interpreter
    if frame.context.is_dry:
        is_followed = function.name == "__init__" and arguments.get(0) == frame.receiver
    elif is_followed := interpreter.may_transform(function):
        arguments = _with_code(frame, arguments)
        is_telling = any(map(_brings_code, arguments)) or _brings_facts(frame, callee, arguments)
        is_followed = frame.can_trace and is_telling
    if is_followed:
        return interpreter.enter(frame, node, callee, arguments)
    return Pending(callee, arguments)


def _with_code(frame: Frame, given: Arguments) -> Arguments:
    return given.converted(lambda value: as_code(frame, value))


def _brings_code(value: Value) -> bool:
    """An object of which only a base class is known tells the callee nothing new."""
    return value.is_exact if isinstance(value, Instance) else is_code(value)


def _brings_facts(frame: Frame, callee: Closure, arguments: Arguments) -> bool:
    """Whether a factory has made it, or it gets from its own module what JAX may refuse."""
    if isinstance(callee.frame, Frame) and not callee.frame.is_entry_point:
        return True
    is_near = frame.is_entry_point and callee.function.module is frame.scope.module
    return is_near and any(
        isinstance(value, Stateful) or (isinstance(value, Data) and value.dtype)
        for value in contents(arguments)
    )


def _construct(frame: Frame, node: n.Expr, cls: Class, arguments: Arguments) -> Value:
    arguments = arguments if frame.depth else _with_code(frame, arguments)
    made = constructed(cls, arguments, frame.depth)
    constructor = cls.method("__init__") or cls.method("__post_init__")
    closure = frame.interpreter.defined(frame, constructor) if constructor else UNKNOWN
    if not isinstance(closure, Closure) or cls.find("__new__"):
        return made
    own = Arguments((made,))
    own = own.followed_by(arguments) if closure.function.name == "__init__" else own
    if not frame.depth:
        if made.made_with and frame.can_trace and frame.interpreter.may_transform(closure.function):
            frame.interpreter.enter(frame, node, closure, own)
        return made
    attributes = frame.interpreter.construct(frame, node, closure, own)
    made = replace(made, made_with=None)
    family = cls.project.analysis(State).family(cls)
    may_be_patched = cls.project.analysis(Records).may_be_patched
    lasting = {
        name: value
        for name, value in attributes.items()
        if value is not UNKNOWN
        and not (cls.method(name) or family.later_writes(name) or may_be_patched(name))
    }
    return with_fields(made, lasting)


def _apply(frame: Frame, node: n.Expr, applied: Applied, given: Arguments) -> Value:
    entry, callee = applied.entry, applied.callee
    own = {*entry.leading, *entry.options}
    keywords = tuple(keyword for keyword in given.keywords if keyword[0] not in own)
    inside = Arguments(given.positional[len(entry.leading) :], keywords, given.is_open)
    match applied.module and given.get(None, "method"):
        case Const(value=str(name)) if applied.module:
            callee = attribute(frame, node, applied.module, name)
        case Closure() as function if applied.module:
            callee = Partial(function, Arguments((applied.module,)))
        case Const(value=None) | None:
            pass
        case method:
            callee = method or UNKNOWN
    output = call(frame, node, callee, inside)
    if not frame.context.staged:
        return UNKNOWN
    variables = Data("tree", frame.context.staged, frame.context.staged)
    if entry.gives == "variables":
        return variables
    is_mutable = given.get(None, "mutable") or given.get(None, "capture_intermediates")
    if entry.gives == "both" or (isinstance(is_mutable, Container) and is_mutable.items):
        return collect("tuple", (output, variables), frame.depth)
    return unknown_result(given) if is_mutable or given.is_open else output


def _filled_dicts(callee: Value) -> list[Container]:
    """Those of the code around an inner function, which that may change."""
    if not isinstance(callee, Closure) or not (dicts := list(_known_dicts(captured(callee)))):
        return []
    return dicts if any(write.is_in_place for write in writes(callee.function)) else []


def _known_dicts(values: Iterable[Value]) -> Iterator[Container]:
    for value in values:
        if isinstance(value, Container):
            yield from _known_dicts(value.items)
            yield from [value] if value.kind == "dict" and value.keys is not None else ()
        elif isinstance(value, Instance):
            yield from _known_dicts(field for _, field in value.fields)


def _may_change_arguments(frame: Frame, callee: Value) -> bool:
    """A transformed function gets copies. A partial is judged when its own callee is called."""
    match callee:
        case Closure(function=function) if frame.depth:
            calls = (node for node in walk(function.body, nested=True) if isinstance(node, n.Call))
            return any(write.is_in_place for write in writes(function)) or any(
                not public_name(function, inner.func) for inner in calls
            )
        case Named(name=""):
            return True
    return not isinstance(callee, Named | Partial | Wrapped | Applied | Choice)


def _named_call(frame: Frame, node: n.Expr, callee: Named, name: str, given: Arguments) -> Value:
    first, rest = given.get(0), Arguments(given.positional[1:], given.keywords, given.is_open)
    if transform := TRANSFORMATIONS.get(name):
        if transform.flow:
            return control_flow(frame, node, transform, transform.flow, given)
        by_keyword = (given.get(None, keyword) for keyword in transform.function_keywords)
        if function := first or next(filter(None, by_keyword), None):
            return wrap(frame, node, transform, function, rest)
        return UNKNOWN if given.is_open else Partial(callee, given)
    if name in KNOWN.partials:
        if first is None or given.is_open:
            return UNKNOWN
        return each(as_function(frame, node, first), lambda function: Partial(function, rest))
    if name in KNOWN.tree_maps and isinstance(node, n.Call) and not node.keywords:
        for tree, value in list(written(node, given))[1:]:
            note_crossing(frame, Code(frame.scope, tree), value, is_tree_map=True)
    if name in KNOWN.tree_maps and first and frame.depth and not given.keywords:
        leaves = tuple(map(_leaf, rest.positional))
        leaf = call(frame, node, first, Arguments(leaves, (), given.is_open))
        return combined([leaf], "tree") or UNKNOWN
    if (
        name == "builtins.setattr"
        and isinstance(node, n.Call)
        and len(given.positional) == len(node.args) == 3
    ):
        store_attribute(frame, node.args[0], given.positional[0], "", given.positional[2])
    if isinstance(node, n.Call) and not is_part_of_jax(frame.scope.module):
        note_library_call(frame, node, name, given)
        if rejects_sequence(frame, node, name, given):
            return UNKNOWN
    if made := frameworks.made_by(frame, node, name, given):
        return made
    return library_call(frame, node, name, given) if isinstance(node, n.Call) else UNKNOWN


def _leaf(tree: Value) -> Value:
    leaves = tree.leaves if isinstance(tree, Instance) else tree
    is_all_arrays = isinstance(tree, Data) or (isinstance(leaves, Data) and leaves.form == "tree")
    return leaves.shaped("array") if is_all_arrays and isinstance(leaves, Data) else UNKNOWN
