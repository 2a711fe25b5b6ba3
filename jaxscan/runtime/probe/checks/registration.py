"""A class that is written like a pytree must be one."""

import ast
import inspect
import re
import sys

from .. import objects, trees
from ..subject import Problem

_CODE = "assert not jax.tree_util.all_leaves([obj]), 'JAX sees one opaque leaf'"
_BASE_NAME = re.compile(r"^_?(Abstract|Base)|(Base|Mixin|ABC)$")
_OTHER_TREE_LIBRARIES = re.compile(r"^\s*(import|from) (torch|optree)\b", re.MULTILINE)


def promise(cls: type) -> str | None:
    """Why a reader would take `cls` for a pytree, if they would."""
    if base := _registered_base(cls):
        return f"its base `{base.__name__}` is registered"
    namesakes: list[type] = type.__subclasses__(cls.__mro__[1])
    name = objects.dotted_name(cls)
    if any(
        c is not cls and objects.dotted_name(c) == name and trees.is_registered(c)
        for c in namesakes
    ):
        return "the class that a decorator replaced with it is registered"
    flattens = hasattr(cls, "tree_flatten") or hasattr(cls, "tree_flatten_with_keys")
    if flattens and hasattr(cls, "tree_unflatten"):
        return "it has `tree_flatten` and `tree_unflatten`"
    return None


def with_imports(call: str, module: str) -> str:
    """`call`, after an import of the names that it takes from `module`."""
    used = {node.id for node in ast.walk(ast.parse(call)) if isinstance(node, ast.Name)}
    names = ", ".join(sorted(used & set(vars(sys.modules[module])) - {"jax"}))
    return f"from {module} import {names}\n{call}"


def was_registered(name: str) -> bool:
    """Whether JAX knows a class of this dotted name, although the name may no longer lead to it."""
    namesakes = (cls for cls in objects.subclasses(object) if objects.dotted_name(cls) == name)
    return any(map(trees.is_registered, namesakes))


def looks_registered(cls: type) -> bool:
    return promise(cls) is not None and not _is_excused(cls)


def _is_excused(cls: type) -> bool:
    """Whether `cls` serves as a base, or its flatten pair is meant for someone other than JAX."""
    if _BASE_NAME.search(cls.__name__) or any(map(trees.is_registered, objects.subclasses(cls))):
        return True
    if not any(map(trees.is_registered, cls.__mro__)) and _has_no_data(cls):
        return True
    source = _module_source(cls)
    called_by_hand = re.search(rf"\b{cls.__name__}\.tree_(un)?flatten\(", source)
    return bool(called_by_hand or _OTHER_TREE_LIBRARIES.search(source))


def _has_no_data(cls: type) -> bool:
    """A mixin or an interface has no constructor, and a utility flattens what it is given."""
    flatten = getattr(cls, "tree_flatten", None)
    if inspect.isfunction(flatten) and flatten.__code__.co_argcount > 1:
        return True
    return not any({"__init__", "__new__"} & set(vars(base)) for base in _own_bases(cls))


def _own_bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__[:-1] if base.__module__ not in ("abc", "typing")]


def is_plain_class(cls: type) -> bool:
    """Whether nothing suggests that `cls`, or a stand-in for it, is ever registered."""
    source = _module_source(cls)
    is_named = re.search(rf"regist\w*\(\s*(\w+=)?{cls.__name__}\b", source)
    return bool(source) and not (is_named or promise(cls) or objects.subclasses(cls))


def _module_source(cls: type) -> str:
    try:
        return inspect.getsource(sys.modules[cls.__module__])
    except (OSError, TypeError, KeyError):
        return ""


def not_a_pytree(cls: type) -> Problem:
    reason = promise(cls)
    although = f", although {reason}" if reason else ""
    message = f"is not registered{although}, so JAX sees one opaque leaf and `jit` rejects it"
    base = _registered_base(cls)
    return Problem(
        "not-a-pytree", message, _CODE, topic=base.__name__ if base else "", flattener=base
    )


def _registered_base(cls: type) -> type | None:
    bases = (base for base in cls.__mro__[1:] if base not in trees.CONTAINERS)
    return next(filter(trees.is_registered, bases), None)
