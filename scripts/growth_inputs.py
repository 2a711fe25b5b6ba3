"""Projects that can be written at any size, to see how time and memory grow with the input."""

import json
from collections.abc import Callable
from typing import NamedTuple

Files = dict[str, str]

_CLASS = """
@jax.tree_util.register_pytree_node_class
class Node{index}({base}):
    def __init__(self, value):
        self.value = value

    def scaled(self, factor):
        return type(self)(self.value * factor)

    @jax.jit
    def norm{index}(self):
        return self.scaled(2).value

    def tree_flatten(self):
        return (self.value,), None

    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children)
"""
_STAR_IMPORTER = """from {source} import *
import jax

class Step{index}:
    def same(self):
        return self

@jax.jit
def step{index}(x):
    return step{callee}(len(x))
"""
_STALE_USE = "leaves = jax.tree_leaves([1])\n"


def classes(count: int) -> Files:
    written = (_CLASS.format(index=index, base="") for index in range(count))
    return {"nodes.py": "import jax\n" + "".join(written)}


def inheritance(count: int) -> Files:
    bases = ["", *(f"Node{index}" for index in range(count - 1))]
    written = (_CLASS.format(index=index, base=base) for index, base in enumerate(bases))
    return {"nodes.py": "import jax\n" + "".join(written)}


def nested_jit(count: int) -> Files:
    body = "return x * scale\n"
    for level in range(count):
        inner = "".join(f" {line}\n" for line in body.splitlines())
        body = f"@jax.jit\ndef f{level}(x):\n{inner}return f{level}(x) + f{level}(2 * x)\n"
    inner = "".join(f" {line}\n" for line in body.splitlines())
    return {"nested.py": f"import jax\n@jax.jit\ndef outer(x, scale):\n{inner}"}


def nested_loops(count: int) -> Files:
    loops = "".join(f"{' ' * level}  for _ in self.items:\n" for level in range(count))
    method = f" def step(self):\n  last = self\n{loops}{' ' * count}  last = last.step()\n"
    return {"loops.py": f"class Walk:\n{method}  return last\n"}


def star_hub(count: int) -> Files:
    files = {
        f"hub/part{index}.py": _STAR_IMPORTER.format(source="hub", index=index, callee=index // 2)
        for index in range(count)
    }
    imports = (f"from .part{index} import *\n" for index in range(count))
    return {**files, "hub/__init__.py": "".join(imports)}


def star_chain(count: int) -> Files:
    return {
        f"part{index}.py": _STAR_IMPORTER.format(
            source=f"part{index - 1}" if index else "math", index=index, callee=index // 2
        )
        for index in range(count)
    }


def delegations(count: int) -> Files:
    """Each method returns what the next one does, so the first question reaches them all."""
    methods = (f" def m{index}(self): return self.m{index + 1}()\n" for index in range(count))
    return {"chain.py": f"class Chain:\n{''.join(methods)} def m{count}(self): return self\n"}


def stale_uses(count: int) -> Files:
    return {"uses.py": "import jax\n" + _STALE_USE * count}


def cells_with_pictures(count: int) -> Files:
    picture = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 100_000}}
    cell = {"cell_type": "code", "metadata": {}, "source": f"import jax\n{_STALE_USE}"}
    cells = [{**cell, "execution_count": None, "outputs": [picture]}] * count
    return {"plots.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4})}


class Input(NamedTuple):
    title: str
    size: int
    files: Callable[[int], Files]
    command: str = "report"


INPUTS = [
    Input("classes in one file", 300, classes),
    Input("levels of inheritance", 100, inheritance),
    Input("levels of nested `jit`", 4, nested_jit),
    Input("levels of nested loops", 2, nested_loops),
    Input("modules that a package imports `*` from", 100, star_hub, "fix"),
    Input("modules in a chain of star imports", 20, star_chain, "fix"),
    Input("methods in a chain of delegations", 200, delegations, "fix"),
    Input("removed names in one file", 200, stale_uses, "fix"),
    Input("notebook cells with a fix and a 100 kB picture", 20, cells_with_pictures, "fix"),
]
