"""Where keys come from, and the objects that code puts them in."""

from collections.abc import Hashable, Iterator
from itertools import takewhile
from typing import NamedTuple

from jaxscan.checks.keys.places import item
from jaxscan.infer.names import imports_jax, public_name
from jaxscan.infer.records import Records, is_train_state
from jaxscan.models import jax, linen, naming, python
from jaxscan.models.catalog import KNOWN, NETWORK_BASES
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.arguments import Slot, bind_call
from jaxscan.semantic.index import last_words, mentions
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

_GENERATORS = last_words(python.GENERATORS | KNOWN.key_streams) | {"Generator"}


class Built(NamedTuple):
    """A record that a call makes: its parts by name and by position, and what it is a copy of."""

    parts: dict[Hashable, n.Expr]
    original: n.Expr | None = None


def key_parameters(scope: Scope) -> Iterator[str]:
    """Those of it, and of the functions around it, that are declared or plainly named as keys."""
    shadowed: set[str] = set()
    while isinstance(scope, Function):
        network = KNOWN.networks.get((scope.owner and scope.owner.inherits(NETWORK_BASES)) or "")
        for param in scope.params:
            is_key = (
                naming.RANDOM_KEY.fullmatch(param.name)
                or (network and network.key_parameter == param.name)
                or _is_key_type(scope.parent, param.annotation)
            )
            if is_key and param.name not in shadowed:
                yield param.name
        shadowed.update(scope.bindings)
        scope = scope.parent


def _is_key_type(scope: Scope, annotation: n.Expr | None) -> bool:
    match expr := annotation and unquoted(scope, annotation):
        case n.BinOp(op="|"):
            return _is_key_type(scope, expr.left) or _is_key_type(scope, expr.right)
        case n.Subscript(value=generic) if last_word(generic) == "Optional":
            return _is_key_type(scope, expr.index)
        case n.Subscript(value=name) | (n.Name() | n.Attribute() as name):
            is_named = naming.RANDOM_KEY.fullmatch(last_word(name) or "")
            return bool(is_named or scope.which(name, KNOWN.key_types))
    return False


def leading_key(scope: Scope, call: n.Call) -> n.Expr | None:
    """What an initializer, an environment or a sampler gets first, if it is named like a key."""
    first = call.argument(0)
    name = last_word(first) if first else None
    if not (
        name
        and naming.SINGLE_KEY.search(name)
        and naming.TAKES_KEY_FIRST.search(last_word(call.func) or "")
    ):
        return None
    # The name may as well stand for a generator, which has a state and can be used again.
    around = surroundings(scope)
    has_methods = any(isinstance(around.parent(use), n.Attribute) for use in around.variable(name))
    is_jax = imports_jax(scope.module)
    return first if is_jax and not (has_methods or _names_generator(scope)) else None


def _names_generator(scope: Scope) -> bool:
    """Whether it, or a function around it, makes or declares a generator with a state."""
    return any(
        any(mentions(home, _GENERATORS))
        or any(
            last_word(param.annotation) in _GENERATORS for param in home.params if param.annotation
        )
        for home in enclosing(scope)
        if isinstance(home, Function)
    )


def makes_keys(scope: Scope, call: n.Call) -> bool:
    is_linen = isinstance(call.func, n.Attribute) and call.func.attr == linen.MAKE_RNG
    return is_linen or public_name(scope, call.func) in KNOWN.key_makers


def is_copier(scope: Scope, call: n.Call) -> bool:
    return public_name(scope, call.func) in jax.KEY_COPIERS


def arranged_by(scope: Scope, call: n.Call) -> n.Expr | None:
    """The array that the call only reshapes or repeats."""
    if public_name(scope, call.func) in jax.KEY_ARRANGERS | jax.KEY_COPIERS:
        return call.argument(0)
    is_method = isinstance(call.func, n.Attribute) and call.func.attr == "reshape"
    return call.func.value if is_method and isinstance(call.func, n.Attribute) else None


def is_library_call(scope: Scope, call: n.Call) -> bool:
    """Whether it is one of a library that uses no key, apart from its samplers."""
    return public_name(scope, call.func).partition(".")[0] in KNOWN.keyless_packages


def displayed(display: n.Tuple | n.List | n.Dict) -> dict[Hashable, n.Expr]:
    if isinstance(display, n.Dict):
        entries = zip(display.keys, display.values, strict=True)
        return {item(key.value): value for key, value in entries if isinstance(key, n.Constant)}
    visible = takewhile(lambda part: not isinstance(part, n.Starred), display.elts)
    return {item(index): part for index, part in enumerate(visible)}


def assigned_field(target: n.Expr) -> str:
    return target.attr if isinstance(target, n.Attribute) else ""


def built_by(scope: Scope, call: n.Call) -> Built | None:
    func = call.func
    named: dict[Hashable, n.Expr] = {word.name: word.value for word in call.keywords if word.name}
    name = public_name(scope, func)
    if name == "builtins.dict" and not call.args:
        return Built({item(key): value for key, value in named.items()})
    if name in KNOWN.copiers and call.args:
        return Built(named, call.args[0])
    if name in KNOWN.records:
        return Built(named)
    if isinstance(func, n.Attribute) and func.attr in KNOWN.update_methods and not call.args:
        return Built(named, func.value)
    is_created = isinstance(func, n.Attribute) and func.attr == "create"
    cls = scope.resolve(func.value if is_created and isinstance(func, n.Attribute) else func).target
    if not isinstance(cls, Class):
        return None
    if is_created:
        return Built(named) if is_train_state(cls) and not cls.find("create") else None
    fields = scope.project.analysis(Records).fields(cls)
    if fields is None:
        return None
    given = bind_call((Slot(field.name) for field in fields), call)
    placed = {
        item(position): given[field.name]
        for position, field in enumerate(fields)
        if field.name in given
    }
    return Built(dict([*placed.items(), *given.items()]))
