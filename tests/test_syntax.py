"""The visitor's positions, held against those of Python's own parser."""

import ast
import inspect
import re
from collections import Counter
from pathlib import Path

import pytest

from jaxscan.source.outline import outline
from jaxscan.syntax import codec
from jaxscan.syntax import nodes as n
from jaxscan.syntax.parse import parse_deferred, parse_outline
from jaxscan.syntax.walk import walk

pytestmark = pytest.mark.quick

KINDS = {"Attribute", "BinOp", "Call", "Compare", "IfExp", "Lambda", "Raise", "Return", "Subscript"}


def spans_by_ast(text):
    starts = [0]
    for line in text.split("\n"):
        starts.append(starts[-1] + len(line) + 1)
    nodes = [ast.parse(text)]
    for node in nodes:
        if type(node).__name__ in KINDS:
            start = starts[node.lineno - 1] + node.col_offset
            yield type(node).__name__, start, starts[node.end_lineno - 1] + node.end_col_offset
        nodes += ast.iter_child_nodes(node)


@pytest.mark.parametrize("name", ["dataclasses", "contextlib", "statistics", "traceback"])
def test_positions_match_and_survive_encoding(name):
    # Without f-strings and non-ASCII text, for which `ast` counts differently.
    source = Path(inspect.getfile(__import__(name))).read_text("utf-8")
    text = re.sub(r"""(?<![\w\\])f(?=['"])|[^\0-\x7f]""", "", source)
    body = codec.decode(codec.encode(parse_outline(text, outline(text, defer=False))))
    ours = ((type(node).__name__, node.start, node.end) for node in walk(body, nested=True))
    assert Counter(span for span in ours if span[0] in KINDS) == Counter(spans_by_ast(text))


AWKWARD = """\
# A comment.
a = 1; b = '''
# Not a comment.

'''
def one(): pass
# def hidden(): pass
async def two(): await one()  # def
@one
def three(): pass
def four():
    global a
def five(): pass
c = 1 \\

class K:
    def six(self): pass

    def seven(self): pass
    size = 7
if a:
    def eight(): pass
else:
    def nine(): pass
def ten(): pass
"""


def spans(text, *, defer):
    nodes = list(walk(parse_outline(text, outline(text, defer=defer)), nested=True))
    for stub in [node for node in nodes if isinstance(node, n.DeferredDef)]:
        nodes += walk([parse_deferred(text, stub)], nested=True)
    return sorted(
        (type(at).__name__, at.start, at.end) for at in nodes if type(at) is not n.DeferredDef
    )


@pytest.mark.parametrize("text", [AWKWARD, inspect.getsource(inspect)], ids=["awkward", "inspect"])
def test_deferring_functions_loses_nothing(text):
    assert spans(text, defer=True) == spans(text, defer=False)
