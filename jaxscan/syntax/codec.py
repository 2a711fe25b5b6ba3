"""Syntax trees as bytes, for the cache and for crossing between processes.

The encoding is a flat postfix program, since `marshal` refuses deeply nested data.
"""

import marshal
from dataclasses import fields
from operator import attrgetter
from typing import Any

from jaxscan.syntax import nodes as n

_ARITY = [len(fields(kind)) for kind in n.KINDS]
_FIELDS = {kind: attrgetter(*(field.name for field in fields(kind))) for kind in n.KINDS}
_CODE = {kind: code for code, kind in enumerate(n.KINDS)}
_PUSH, _TUPLE = 254, 255


def encode(body: tuple[n.Stmt, ...]) -> bytes:
    codes = bytearray()
    operands: list[Any] = []
    stack: list[Any] = [body]
    while stack:
        item = stack.pop()
        kind = type(item)
        if kind in _CODE:
            codes.append(_CODE[kind])
            stack += _FIELDS[kind](item)
        elif kind is tuple and item:
            codes.append(_TUPLE)
            operands.append(len(item))
            stack += item
        else:
            codes.append(_PUSH)
            operands.append(item)
    return marshal.dumps((bytes(codes), operands))


def decode(data: bytes) -> tuple[n.Stmt, ...]:
    codes, operands = marshal.loads(data)
    stack: list[Any] = []
    for code in reversed(codes):
        if code == _PUSH:
            stack.append(operands.pop())
        elif code == _TUPLE:
            size = operands.pop()
            stack[-size:] = [tuple(stack[-size:])]
        else:
            size = _ARITY[code]
            stack[-size:] = [n.KINDS[code](*stack[-size:])]
    body: tuple[n.Stmt, ...] = stack[0]
    return body
