"""Tells a hint from state: flags that let methods skip work, and that change no result.

A hint is a claim about the leaves, such as that they are sorted or partly zero. Unflatten may be
given other leaves, so it is right to drop one.
"""

import copy
from typing import Any

import jax
import numpy as np

from .. import compare, harmless, objects
from ..subject import run


def only_saves_work(obj: Any, name: str, dropped: Any) -> bool:
    """Whether attribute `name` is a hint, which a round trip has turned into `dropped`."""
    kept = objects.attributes(obj).get(name)
    if not _is_flags(kept) or not (dropped is None or _is_flags(dropped)):
        return False
    readers = _readers(obj, name)
    calls = {
        call.name: call.source for call in harmless.calls(obj) if not harmless.writes(call.code)
    }
    calls |= {
        reader: f"obj.{reader}" for reader in readers if objects.is_property(type(obj), reader)
    }
    # Callers may act on a public flag, and so may the methods that are not safe to try.
    if not name.startswith("_") and not readers <= calls.keys():
        return False
    is_saving = False
    for reader in sorted(readers & calls.keys()):
        hinted, plain = (_evaluate(calls[reader], obj, name, flags) for flags in (kept, dropped))
        if hinted is None or plain is None:
            return False
        if _is_flags(hinted[0]) and not compare.difference(hinted[0], kept):
            continue  # It only hands the flags out.
        if hinted[1] > plain[1] or not _agree(hinted[0], plain[0]):
            return False
        is_saving |= hinted[1] < plain[1]
    return is_saving


def restore(obj: Any, back: Any) -> None:
    """Give `back` the hints that it lost, so that properties which show them compare equal."""
    new = objects.attributes(back)
    for name, old in objects.attributes(obj).items():
        if old is not new.get(name) and only_saves_work(obj, name, new.get(name)):
            objects.set_attribute(back, name, old)


def _is_flags(value: Any) -> bool:
    items = value if type(value) in (tuple, list) and value else [value]
    return all(isinstance(item, bool | np.bool_) for item in items)


def _readers(obj: Any, name: str) -> set[str]:
    """The methods that read the attribute, or a property that does."""
    cls = type(obj)

    def reading(attribute: str) -> set[str]:
        return {method for method, use in objects.users(cls, attribute) if "read" in use}

    direct = reading(name)
    found = direct.union(
        *(reading(reader) for reader in direct if objects.is_property(cls, reader))
    )
    return {method for method in found if not objects.is_bookkeeping(method)}


def _evaluate(source: str, obj: Any, name: str, flags: Any) -> tuple[Any, int] | None:
    """The result with these flags, and how many operations it takes."""

    def result() -> Any:
        spare = copy.copy(obj)  # A property may fill a cache.
        objects.set_attribute(spare, name, flags)
        return eval(source, {"obj": spare, "jnp": jax.numpy})

    def operations() -> int:
        return len(jax.make_jaxpr(lambda: (result(), None)[1])().eqns)

    trial = run("found = result(), operations()", result=result, operations=operations)
    return trial.names.get("found")


def _agree(hinted: Any, plain: Any) -> bool:
    """Of a sequence of results, the hint may leave some as `None`, not worked out."""
    if type(hinted) in (list, tuple) and type(plain) is type(hinted) and len(hinted) == len(plain):
        return all(a is None or _agree(a, b) for a, b in zip(hinted, plain, strict=True))
    return compare.difference(hinted, plain, depth=1) is None
