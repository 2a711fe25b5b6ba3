import json
import textwrap

import pytest

RECENT = "jax>=0.4.38"


def project(workspace, source, requirement=None):
    return workspace.write({"module.py": source, "requirements.txt": requirement or RECENT})


def fixed(workspace, source, requirement=None, **settings):
    project(workspace, source, requirement).fix(select="api", **settings)
    return workspace.read()


SAFE = {
    "closest alias": (
        "import jax\nfrom jax import tree_util as jtu\njax.jit(jax.tree_map)\n",
        "import jax\nfrom jax import tree_util as jtu\njax.jit(jtu.tree_map)\n",
    ),
    "own spelling": (
        "import jax.numpy as jnp\nxp = jnp\nxp.product(x)\n",
        "import jax.numpy as jnp\nxp = jnp\nxp.prod(x)\n",
    ),
    "adds and drops": (
        "from jax import core\np = core.Primitive('p')\n",
        "import jax.extend.core\np = jax.extend.core.Primitive('p')\n",
    ),
    "extend is loaded": (
        "import jax\nimport jax.extend as jex\njax.jit(jax.core.Jaxpr)\n",
        "import jax\nimport jax.extend as jex\njax.jit(jex.core.Jaxpr)\n",
    ),
    "standard library": (
        "import jax\n\nf = jax.partial(max, 1)\n",
        "import functools\n\n\nf = functools.partial(max, 1)\n",
    ),
    "config": (
        "from jax.config import config  # x64\nconfig.update('a', 1)\n",
        "from jax import config  # x64\nconfig.update('a', 1)\n",
    ),
    "split statement": (
        "from jax import tree_map, jit, tree_leaves as leaves, partial  # noqa: F401\n",
        "from jax import jit  # noqa: F401\n"
        "from jax.tree_util import tree_map, tree_leaves as leaves  # noqa: F401\n"
        "from functools import partial  # noqa: F401\n",
    ),
    "indented statement": (
        "def f():\n    from jax import (\n        jit,\n        tree_map,\n    )\n",
        "def f():\n    from jax import (\n        jit,\n    )\n"
        "    from jax.tree_util import tree_map\n",
    ),
    "one-line suite": (
        "if x: from jax import jit, tree_map; y = 1\n",
        "if x: from jax import jit; from jax.tree_util import tree_map; y = 1\n",
    ),
    "new word at each use": (
        "from jax.tree_util import tree_multimap\n\ndef f(x):\n    return tree_multimap(abs, x)\n",
        "from jax.tree_util import tree_map\n\ndef f(x):\n    return tree_map(abs, x)\n",
    ),
    "new word is taken": (
        "from jax.numpy import product\nprod = product(x)\n",
        "from jax.numpy import prod as product\nprod = product(x)\n",
    ),
    "re-export keeps its name": (
        "from jax.nn import normalize\n__all__ = ['normalize']\n",
        "from jax.nn import standardize as normalize\n__all__ = ['normalize']\n",
    ),
    "module": (
        "from jax import linear_util as lu\nlu.wrap_init(f)\n",
        "from jax.extend import linear_util as lu\nlu.wrap_init(f)\n",
    ),
    "star": (
        "from jax.experimental.stax import *\nDense(1)\n",
        "from jax.example_libraries.stax import *\nDense(1)\n",
    ),
    "spelt-out module": (
        "import jax.experimental.stax\nimport jax\njax.experimental.stax.Dense(1)\n",
        "import jax.example_libraries.stax\nimport jax\njax.example_libraries.stax.Dense(1)\n",
    ),
    "last member of a lost module": (
        "import jax\nfrom jax.experimental import maps\nmaps.Mesh(d, 'x')\n",
        "import jax\njax.sharding.Mesh(d, 'x')\n",
    ),
    "plain import that also binds jax": (
        "import jax.experimental.maps\njax.experimental.maps.Mesh(d, 'x')\n",
        "import jax\njax.sharding.Mesh(d, 'x')\n",
    ),
    "plain import beside jax": (
        "import jax\nimport jax.experimental.maps\njax.experimental.maps.Mesh(d, 'x')\n",
        "import jax\njax.sharding.Mesh(d, 'x')\n",
    ),
    "local import of a lost module": (
        "import jax\ndef f():\n    from jax.experimental import maps\n    return maps.Mesh\n",
        "import jax\ndef f():\n    return jax.sharding.Mesh\n",
    ),
    "two moves": (
        "import jax\njax.xla.ShapedArray\n",
        "import jax\njax.core.ShapedArray\n",
    ),
    "annotation": (
        "from jax.random import KeyArray\ndef f(a: KeyArray) -> 'list[KeyArray]': ...\n",
        "from jax import Array\ndef f(a: Array) -> 'list[Array]': ...\n",
    ),
    "keywords": (
        "from jax.numpy import clip\nclip(x, a_min=0, a_max = 1)\n",
        "from jax.numpy import clip\nclip(x, min=0, max = 1)\n",
    ),
}


@pytest.mark.parametrize(("before", "after"), SAFE.values(), ids=SAFE)
def test_safe_fixes(workspace, before, after):
    assert fixed(workspace, before) == after
    assert workspace.findings(select="api") == []


@pytest.mark.parametrize(
    ("source", "requirement", "reason"),
    [
        ("import jax\njax.core.Primitive\n", "jax>=0.4.26", "run on JAX 0.4.26"),
        ("import jax.numpy as jnp\njnp.trapz(y)\n", "jax>=0.4.24", "run on JAX 0.4.25"),
        ("import jax.numpy as jnp\njnp.clip(x, a_min=0)\n", "jax>=0.4.26", "run on JAX 0.4.26"),
        ("import jax\njax.core.get_aval(x)\n", None, "run on JAX 0.5.2"),
        ("from jax.core import Jaxpr\n", "jax", "which lacks it"),
        ("import jax\nisinstance(x, jax.random.KeyArray)\n", None, "not behave the same"),
        ("from jax.random import KeyArray\nisinstance(x, KeyArray)\n", None, "not behave the same"),
        ("from jax.random import KeyArray\n", None, "not behave the same"),
        ("import jax\njax.core.Var(aval)\n", None, "not behave the same"),
        ("from jax import linear_util\nprint(linear_util)\n", None, "not behave the same"),
        ("import jax\njax.numpy.in1d(x, y)\n", None, "not behave the same"),
        ("def f():\n    import jax\n    return jax.core.Jaxpr\n", None, "imports JAX earlier"),
        ("import jax\nimport jax.config\n", None, "side effects"),
    ],
)
def test_unsafe_fixes_wait_to_be_asked_for(workspace, source, requirement, reason):
    assert fixed(workspace, source, requirement) == source
    assert reason in workspace.findings(select="api")[0].help
    assert workspace.fix(select="api", unsafe_fixes=True).left.findings == []


def test_a_wider_type_is_unsafe_if_another_module_takes_it_from_here(workspace):
    files = {
        "keys.py": "from jax.random import KeyArray\ndef split(key: KeyArray): ...\n",
        "checks.py": "from keys import KeyArray\nisinstance(x, KeyArray)\n",
    }
    assert workspace.write(files).fix(select="api").fixed == []


def test_a_notebook_keeps_the_import_that_a_magic_needs(workspace):
    sources = ["from jax import core\ncore.Primitive('p')", "%timeit core.ShapedArray((), float)"]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    workspace.write({"book.ipynb": json.dumps({"cells": cells}), "requirements.txt": RECENT})
    workspace.fix(select="api")
    first = json.loads(workspace.read("book.ipynb"))["cells"][0]["source"]
    assert "from jax import core\n" in first
    assert first.endswith("jax.extend.core.Primitive('p')")


def test_a_higher_floor_makes_the_rename_safe(workspace):
    source = "import jax.numpy as jnp\njnp.clip(x, a_min=0)\n"
    assert "(x, min=0)" in fixed(workspace, source, "jax>=0.4.27")


def test_an_upgrade_check_keeps_the_pinned_release_working(workspace):
    source = "import jax\njax.core.Primitive, jax.tree_map\n"
    after = fixed(workspace, source, "jax==0.4.13", jax_version="0.10.2")
    assert after == "import jax\njax.core.Primitive, jax.tree_util.tree_map\n"


@pytest.mark.parametrize(
    ("source", "version", "ending"),
    [
        ("import jax\njax.core.unitvar\n", None, "units: drop the code that handles them"),
        ("import jax\njax.experimental.optix.sgd\n", None, "it became the optax package"),
        ("import jax\njax.core.identity_p\n", None, "there is no known replacement"),
        ("import jax\njax.linear_util.fun_name\n", None, "there is no known replacement"),
        ("import jax\njax.random.shuffle(k, x)\n", None, "use `jax.random.permutation`"),
        ("import jax\njax.numpy.trapz(y)\n", "0.4.24", "`jax.numpy.trapezoid` needs JAX 0.4.26"),
        ("import jax\njax.numpy.where(*a, y=1)\n", None, "pass it by position"),
        ("import jax\njax.numpy.clip(x, a_min=0, min=0)\n", None, "`jax.numpy.clip(min=)`"),
        ("import jax\njax.ops.index_add(*args)\n", None, "use `x.at[...].add(y)`"),
        ("import jax\nfunctools = 1\njax.partial(f)\n", None, "use `functools.partial`"),
        ("from jax import (tree_map,  # why\n  jit)\n", None, "use `jax.tree_util.tree_map`"),
    ],
)
def test_findings_without_a_fix(workspace, source, version, ending):
    (finding,) = project(workspace, source).findings(select="api", jax_version=version)
    assert finding.fix is None
    assert finding.message.endswith(ending)


def test_a_module_that_became_an_attribute_is_called_a_module(workspace):
    (finding,) = workspace.write("import jax.config\n").findings(select="api")
    assert finding.message.startswith("the module `jax.config` was removed in JAX 0.4.29")


def test_an_import_that_a_rename_repairs_is_the_only_finding(workspace):
    source = """
        from jax import tree_map
        from jax.core import unitvar
        from jax.experimental.stax import Dense, Relu
        tree_map(Dense, Relu)
        print(unitvar)
    """
    findings = project(workspace, source).findings(select="api")
    assert [finding.location.line for finding in findings] == [1, 2, 3, 5]
    assert findings[-1].notes[0].location.line == 2


def test_indexed_updates_are_rewritten_on_request_and_run(workspace):
    source = textwrap.dedent("""\
        import jax
        import jax.numpy as jnp
        import numpy as np
        from jax.ops import index, index_add, index_update

        x = np.zeros((2, 2))
        first = index_update(jnp.zeros(2), 0, 1 + 2)
        nested = index_add(index_update(x, index[0, :], 1), jax.ops.index[:, 1], 2)
        named = jax.ops.index_max(-x + 1, y=5, idx=(1, 1), unique_indices=True)
        scaled = jax.ops.index_mul(first, 0, 2), jax.ops.index_min(first, 0, 2)
    """)
    assert ".at[" not in fixed(workspace, source)
    after = fixed(workspace, source, unsafe_fixes=True)
    assert "first = jnp.zeros(2).at[0].set(1 + 2)\n" in after
    assert "jnp.asarray(x).at[0, :].set(1)).at[:, 1].add(2)\n" in after
    assert "index" not in after
    exec(after, names := {})
    assert names["nested"].tolist() == [[1, 3], [0, 2]]
    assert names["named"].tolist() == [[1, 1], [1, 5]]
    assert [array.tolist() for array in names["scaled"]] == [[6, 0], [2, 0]]


def test_name_that_another_module_reaches_through_an_alias_stays_bound(workspace):
    provider = "from jax.nn import normalize\n\nnormalize([1.0])\n"
    workspace.write({"a.py": provider, "b.py": "import a as layers\n\nlayers.normalize\n"})
    workspace.write({"requirements.txt": RECENT}).fix(select="api")
    assert "standardize as normalize" in workspace.read("a.py")
