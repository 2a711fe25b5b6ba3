"""The visitor's positions, held against those of Python's own parser."""

import ast
import inspect
import re
from collections import Counter
from pathlib import Path

import pytest

from jaxscan.source.outline import outline
from jaxscan.syntax import codec
from jaxscan.syntax.parse import parse_outline
from jaxscan.syntax.walk import walk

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
