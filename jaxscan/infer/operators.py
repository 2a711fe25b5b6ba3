"""What Python's operators give on abstract values."""

from functools import reduce

from jaxscan.infer import dtypes
from jaxscan.infer.joins import either, join
from jaxscan.infer.values import (
    DERIVED,
    NUMPY,
    TRACER_TEST,
    UNKNOWN,
    Choice,
    Clock,
    Const,
    Container,
    Data,
    Form,
    Instance,
    Value,
    combined,
    is_array,
    is_mask,
    is_number,
    options_of,
)

_LOGICAL = ("&", "|", "^")


def inherited(*operands: Value) -> Value:
    """What is left to know of a result that is no array."""
    found = (
        operand for operand in operands if operand is TRACER_TEST or isinstance(operand, Clock)
    )
    return next(found, DERIVED if DERIVED in operands else UNKNOWN)


def _is_numeric(value: Value) -> bool:
    return is_array(value) or is_number(value) or value is NUMPY


def _has_own_operators(value: Value) -> bool:
    is_other_constant = isinstance(value, Const) and not is_number(value)
    return is_other_constant or any(
        isinstance(option, (Container, Instance)) for option in options_of(value)
    )


def binary(left: Value, op: str, right: Value) -> Value:
    if _has_own_operators(left) or _has_own_operators(right):
        return UNKNOWN
    data = combined([left, right])
    if data is None:
        is_numpy = NUMPY in (left, right) and _is_numeric(left) and _is_numeric(right)
        return NUMPY if is_numpy else inherited(left, right)
    form: Form = "array"
    if op in _LOGICAL and all(map(is_mask, (left, right))):
        form = "mask"
    elif op in ("+", "|", "*") and not (is_array(left) or is_array(right)):
        # Tuples and dicts have these too.
        has_number = is_number(left) or is_number(right)
        form = "array" if has_number or (op == "*" and left == right) else "tree"
    trace = data.hidden if op in ("//", *_LOGICAL) else data.trace
    return Data(form, trace, data.hidden).typed(dtypes.of_operation(left, op, right))


def unary(op: str, operand: Value) -> Value:
    match operand:
        case Const(value=int(number) | float(number)) if op == "-":
            return Const(-number)
        case Data():
            return operand if operand.is_array else operand.shaped("array")
    return inherited(operand)


def compare(left: Value, op: str, right: Value) -> Value:
    if op in ("is", "is not"):
        return _identity(left, right, op == "is")
    if isinstance(left, Const) and isinstance(right, Const) and op in ("==", "!="):
        return Const((left == right) == (op == "=="))
    data = combined([left, right])
    if data is None or "in" in op or _has_own_operators(left) or _has_own_operators(right):
        return inherited(left, right)
    if op in ("==", "!=") and not (_is_numeric(left) or _is_numeric(right)):
        return UNKNOWN
    return Data("mask", data.hidden, data.hidden)


def _identity(left: Value, right: Value, expected: bool) -> Value:
    if right == Const(None) and (isinstance(left, Const | Container | Instance) or is_array(left)):
        return Const((left == right) == expected)
    return inherited(left, right)


def element(value: Value) -> Value:
    """What iterating over it gives. A tree may be a dict, whose keys are not traced."""
    match value:
        case Container(kind="tuple" | "iterator", items=items) if items:
            return reduce(join, items)
        case Container(kind="list", items=items):
            return either([*items, UNKNOWN])
        case Data():
            return value if value.is_array else DERIVED
    return inherited(value)


def unpacked(value: Value, count: int) -> tuple[Value, ...]:
    match value:
        case Container(kind="tuple", items=items) if len(items) == count:
            return items
        case Container(kind="record", items=items, keys=("init", "apply" | "update")) if count == 2:
            return items  # these are named tuples
        case Choice(options=options):
            rows = (unpacked(option, count) for option in options)
            return tuple(either([*column, UNKNOWN]) for column in zip(*rows, strict=True))
        case Instance(leaves=Data() as leaves):
            return (leaves.shaped("filtered"),) * count
    return (value if isinstance(value, Data) else inherited(value),) * count
