"""A call that does not fit its transformation, put into words."""

from typing import NamedTuple

from jaxscan.infer.values import Wrapped
from jaxscan.semantic.scopes import Function
from jaxscan.syntax import nodes as n


class Slip(NamedTuple):
    node: n.Node
    wrapped: Wrapped
    message: str
    help: str


def title(function: Function) -> str:
    return "the lambda" if isinstance(function.header, n.Lambda) else f"`{function.name}`"
