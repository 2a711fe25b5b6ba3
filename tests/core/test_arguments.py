"""The one binder agrees with Python."""

import inspect
import itertools

import pytest

from jaxscan.semantic.arguments import Slot, bind

pytestmark = pytest.mark.quick

KINDS = {
    inspect.Parameter.POSITIONAL_ONLY: "positional-only",
    inspect.Parameter.POSITIONAL_OR_KEYWORD: "positional",
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.KEYWORD_ONLY: "keyword-only",
    inspect.Parameter.VAR_KEYWORD: "**",
}


def everything(a=None, /, b=None, *rest, c=None, **more):
    given = {"a": a, "b": b, "c": c}
    return {name: value for name, value in given.items() if value is not None}, list(rest), more


def test_each_argument_goes_where_python_puts_it():
    params = inspect.signature(everything).parameters.values()
    slots = [Slot(param.name, KINDS[param.kind]) for param in params]
    names = [
        names
        for size in range(3)
        for names in itertools.combinations(["a", "b", "c", "rest"], size)
    ]
    for count, chosen in itertools.product(range(4), names):
        positional, keywords = list(range(count)), {name: name for name in chosen}
        bound = bind(slots, positional, keywords)
        try:
            assert (*everything(*positional, **keywords), []) == bound
        except TypeError:
            assert bound.repeated == ["b"]
