"""Renames that look mechanical, and would change what a program does."""

import re

import pytest

from tests.cli.samples import notebook

TPU = "from jax.experimental.pallas import tpu\n"
MOCK = "import jax\nfrom unittest import mock\n"


def after_fix(workspace, source, requirement="jax==0.10.2", **others):
    files = {f"{name}.py": text for name, text in others.items()}
    workspace.write({"module.py": source, "requirements.txt": requirement, **files})
    assert workspace.findings("module.py", select="api")
    workspace.fix(select="api")
    return workspace.read()


@pytest.mark.parametrize(
    ("requirement", "changed", "unchanged"),
    [
        ("jax==0.10.2", "jax.core.gensym([jaxpr])", "jax.core.gensym()"),
        ("jax==0.10.2", "jax.core.unmapped_aval(2, 'i', 0, a)", "jax.core.unmapped_aval(2, 0, a)"),
        ("jax==0.10.2", "tpu.TPUMemorySpace.ANY", "tpu.TPUMemorySpace.VMEM"),
        ("jax==0.10.2", "namer = jax.core.gensym", "namer = jax.tree_leaves"),
        ("jax==0.10.2", "jax.core.gensym(*arguments)", "jax.tree_leaves(*arguments)"),
        # `tree_map` took a single tree until 0.2.13.
        ("jax", "jax.tree_multimap(max, a, b)", "jax.tree_multimap(abs, a)"),
    ],
)
def test_a_use_is_renamed_only_if_it_fits_the_new_signature(
    workspace, requirement, changed, unchanged
):
    header = f"import jax\n{TPU}"
    after = after_fix(workspace, f"{header}{changed}\n{unchanged}\n", requirement).splitlines()
    assert changed in after and unchanged not in after


def test_a_keyword_that_was_renamed_is_no_moved_parameter(workspace):
    source = "from jax.experimental import pjit\npjit.with_sharding_constraint(x, rows)\n"
    assert "lax.with_sharding_constraint(x, rows)" in after_fix(workspace, source)


@pytest.mark.parametrize(
    ("source", "others", "kept"),
    [
        ("from jax.numpy import round_\nround_(x)\n", {}, "round as round_"),
        ("from jax.numpy import alltrue\nalltrue(x)\n", {}, "all as alltrue"),
        (
            "from math import *\nfrom jax.numpy import product\nproduct(x), prod(y)\n",
            {},
            "prod as product",
        ),
        (
            "from tools import *\nfrom jax.numpy import product\nproduct(x)\n",
            {"tools": "def prod(): ...\n"},
            "prod as product",
        ),
        (
            "from jax.numpy import product\nproduct(x)\n",
            {"user": "from math import prod\nfrom module import *\n"},
            "prod as product",
        ),
    ],
    ids=["round", "all", "library's star", "project's star", "star importer"],
)
def test_a_new_name_hides_no_other(workspace, source, others, kept):
    assert kept in after_fix(workspace, source, **others)


@pytest.mark.parametrize(
    "elsewhere",
    [
        'mock.patch("jax.host_id")',
        'mock.patch("module.jax.host_id")',
        'mock.patch("jax.process_index")',
        'mock.patch.object(jax, "host_id")',
        "mock.patch.multiple(jax, host_id=None)",
        'def test(monkeypatch):\n    monkeypatch.setattr(jax, "host_id", lambda: 1)',
        'getattr(jax, "host_id")',
        '[getattr(jax, name) for name in ["host_id"]]',
        "jax.process_index = lambda: 1",
    ],
)
def test_a_name_that_is_patched_or_looked_up_stays(workspace, elsewhere):
    source = "import jax\nrank = jax.host_id()\n"
    assert after_fix(workspace, source, conftest=MOCK + elsewhere) == source


@pytest.mark.parametrize(
    "elsewhere",
    [
        'row = {"host_id": 1}',
        'mock.patch("socket.host_id")',
        "import os\nos.host_id = 1",
        'is_loaded = "jax" in sys.modules',
    ],
)
def test_the_same_word_elsewhere_holds_nothing_back(workspace, elsewhere):
    after = after_fix(workspace, "import jax\njax.host_id()\n", conftest=MOCK + elsewhere)
    assert after == "import jax\njax.process_index()\n"


def test_an_echoed_expression_keeps_its_spelling(workspace):
    source = 'import jax\nprint(f"{jax.host_id() = }", f"{jax.host_count() == 1}")\n'
    assert after_fix(workspace, source) == source.replace("host_count", "process_count")


@pytest.mark.parametrize(
    ("header", "footer", "is_safe"),
    [
        ("@show.register\n", "", False),
        ("@plum.dispatch\n", "", False),
        ("", "show.register(draw)\n", False),
        ("@jax.jit\n", "", True),
        ("@functools.partial(jax.jit, inline=True)\n", "", True),
    ],
)
def test_an_annotation_that_may_dispatch_keeps_its_type(workspace, header, footer, is_safe):
    imports = "import functools, jax, plum\n"
    source = f"{imports}{header}def draw(key: jax.random.KeyArray): ...\n{footer}"
    assert ("jax.Array" in after_fix(workspace, source)) == is_safe


@pytest.mark.parametrize(
    "elsewhere",
    [
        "jax.numpy.clip = lambda x, a_max: x",
        'mock.patch("jax.numpy.clip")',
        "import module, numpy\nmodule.jnp = numpy",
        'import module as ops\nmock.patch.object(ops, "jnp")',
        'mock.patch("module.jnp")',
        'mock.patch(f"{UNDER_TEST}.jnp")',
        'mock.patch(target=f"{UNDER_TEST}.jnp")',
        'mock.patch(f"{PACKAGE}.module.jnp")',
        'import module\nfor owner, name in [(module, "jnp")]:\n    mock.patch.object(owner, name)',
        'import module\nswap(fake, module, "jnp")',
        'for name in ["jax", "jax.numpy"]:\n    sys.modules[name] = mock.Mock()',
        'mock.patch.dict(sys.modules, {"jax": fake})',
    ],
)
def test_a_keyword_stays_if_its_function_or_its_module_is_replaced(workspace, elsewhere):
    source = "import jax.numpy as jnp\njnp.clip(x, a_max=1)\n"
    assert after_fix(workspace, source, conftest=MOCK + elsewhere) == source


@pytest.mark.parametrize(
    "files",
    [
        {"user.ipynb": notebook("%run ./module.py", "tree_leaves([])")},
        {"user.py": 'exec(open("module.py").read())'},
        {"user.py": "import module\ngetattr(module, config.reduction)"},
        {"user.py": 'layers = importlib.import_module("module")'},
        {"user.py": "# MAGIC %run ./module"},
        {"user.py": "import module\nmatch x:\n    case module.product: pass"},
        {"user.py": "import module\nclass Total(reduction=module.product): pass"},
        {"user.py": "import module\ntry: pass\nexcept module.product.Error: pass"},
    ],
    ids=[
        "%run",
        "exec",
        "getattr",
        "import_module",
        "Databricks",
        "case",
        "class",
        "except",
    ],
)
def test_an_imported_name_keeps_its_spelling_for_code_that_reaches_in(workspace, files):
    source = "from jax.numpy import product\nproduct(x)\n"
    assert "prod as product" in after_fix(workspace.write(files), source)


@pytest.mark.parametrize(
    ("line", "is_kept"),
    [("# %time product(y)", True), ("eval(option)", True), ("model.eval()", False)],
)
def test_an_imported_name_keeps_its_spelling_for_code_in_text(workspace, line, is_kept):
    source = f"from jax.numpy import product\nproduct(x)\n{line}\n"
    assert ("prod as product" in after_fix(workspace, source)) == is_kept


@pytest.mark.parametrize(
    "source",
    [
        "import jax\nfrom jax.extend import ffi\nffi.ffi_call\njax.extend.core.Primitive\n",
        "import jax.extend.ffi\njax.extend.ffi.ffi_call\njax.extend.core.Primitive\n",
        "import jax\nfrom jax.extend import ffi\nffi.ffi_call\njax.core.Primitive\n",
        "from jax import core\ndef kind():\n    if not kind:\n        import jax.profiler\n"
        "    return core.Primitive\n",
    ],
    ids=["from", "plain", "one fix relies on another's import", "local import"],
)
def test_a_fix_leaves_every_name_loaded_and_bound(workspace, source):
    after = after_fix(workspace, source)
    if "jax.extend.core." in after:
        assert re.search(r"^(from|import) jax\.extend", after, re.MULTILINE)
        assert "import jax.profiler" not in after


def test_a_new_import_of_jax_stays_below_the_code_that_configures_it(workspace):
    source = "import settings\nfrom jax import core\n\ncore.Primitive\n"
    after = after_fix(workspace, source, settings="import os\nos.environ['JAX_ENABLE_X64'] = '1'")
    assert after.startswith("import settings\n") and "jax.extend" in after


@pytest.mark.parametrize(
    ("source", "user", "kept"),
    [
        ("from jax.numpy import product\nproduct(x)\n", "from module import product", "as product"),
        ("import jax.numpy as jnp\njnp.clip(x, a_max=1)\n", 'patch("module.jnp")', "a_max"),
    ],
)
def test_a_file_with_a_syntax_error_still_holds_a_fix_back(workspace, source, user, kept):
    workspace.write({"module.py": source, "requirements.txt": "jax==0.10.2"})
    workspace.write({"user.py": f"{user}\n<<<<<<< HEAD\n"}).fix("module.py", select="api")
    assert kept in workspace.read()
