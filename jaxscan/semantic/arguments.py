"""The one argument binder: which parameter gets each argument of a call."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Generic, NamedTuple, Protocol, TypeVar

from jaxscan.syntax import nodes as n

_Argument = TypeVar("_Argument")
_Key = TypeVar("_Key", bound=Hashable)


class Parameter(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> n.ParamKind: ...


class Slot(NamedTuple):
    """A parameter of something that has no `def` in the project."""

    name: str
    kind: n.ParamKind = "positional"


class Bound(NamedTuple, Generic[_Key, _Argument]):
    named: dict[str, _Argument]  # by parameter, without defaults
    extra_positional: list[_Argument]  # for a `*` parameter, or too many
    extra_keywords: dict[_Key, _Argument]  # for a `**` parameter, or unexpected
    repeated: list[str]  # the parameters that are given both by position and by name


def bind(
    params: Iterable[Parameter], positional: Sequence[_Argument], keywords: Mapping[_Key, _Argument]
) -> Bound[_Key, _Argument]:
    """It never fails: what a misfit means is for the caller to say."""
    kinds = {param.name: param.kind for param in params}
    by_position = [name for name, kind in kinds.items() if kind.startswith("positional")]
    named = dict(zip(by_position, positional, strict=False))
    bound: Bound[_Key, _Argument] = Bound(named, list(positional[len(by_position) :]), {}, [])
    for key, argument in keywords.items():
        if not isinstance(key, str) or kinds.get(key) not in ("positional", "keyword-only"):
            bound.extra_keywords[key] = argument
        elif key in named:
            bound.repeated.append(key)
        else:
            named[key] = argument
    return bound


def bind_call(params: Iterable[Parameter], call: n.Call) -> dict[str, n.Expr]:
    """The expressions of a call by parameter, up to the first that follows a `*`."""
    visible = list(takewhile(lambda arg: not isinstance(arg, n.Starred), call.args))
    return bind(params, visible, {keyword.name: keyword.value for keyword in call.keywords}).named
