"""The table's generator, on small made-up releases, through the lookups that the rules use."""

import textwrap
from pathlib import PurePosixPath

import pytest
from packaging.version import Version

from jaxscan.checks.api.table import Table
from jaxscan.packages import JAX
from scripts.api_table.histories import tabulate
from scripts.api_table.release import Release
from scripts.api_table.signatures import tabulate_signatures

GETATTR = "__getattr__ = deprecation_getattr(__name__, _deprecations)\n"


def table_of(*releases):
    """Release `n` is the nth argument: the text of `jax/__init__.py`, or a dict of files."""
    read = []
    for files in releases:
        files = {"__init__": files} if isinstance(files, str) else {"__init__": "", **files}
        texts = {
            PurePosixPath(f"jax/{path}.py"): textwrap.dedent(text) for path, text in files.items()
        }
        read.append(Release(texts).namespaces())
    versions = [str(number) for number in range(1, len(read) + 1)]
    data = {"releases": " ".join(versions), "yanked": "", "jax": {}}
    data |= {
        "modules": tabulate(versions, read),
        "signatures": tabulate_signatures(versions, read, {}),
    }
    return Table(JAX, data, {})


def fates(table, name, imported=1):
    function, _, keyword = name.removesuffix("=)").partition("(")
    found = [
        table.stale_keywords(function, at).get(f"{keyword}=")
        if keyword
        else table.stale(name, at, imported)
        for at in table.releases
    ]
    return [stale and f"{stale.change.state.value}{stale.change.release}" for stale in found]


def test_a_name_can_go_and_come_back():
    table = table_of("", "f = 1", "", "", "f = 2", "")
    assert fates(table, "jax.f") == [None, None, "-3", "-3", None, "-6"]
    assert fates(table, "jax.never") == [None] * 6


@pytest.mark.parametrize(
    ("later", "fate"),
    [
        ("from jaxlib import f", None),
        ("from jaxlib import g as f", None),
        ("f, g = 1, 2", None),
        ("try:\n    from jaxlib import f\nexcept ImportError:\n    pass", None),
        ("def setup():\n    global f\n    f = 1", None),
        ("from jaxlib import *", None),
        ("def __getattr__(name): ...", None),
        ("__getattr__, __dir__ = attach(__name__)", None),
        ("for name in names:\n    globals()[name] = 1", None),
        ("if TYPE_CHECKING:\n    f = 1", None),
        ("f = 1\nif old:\n    del f", None),
        ("f = 1\ndel f", "-2"),
        ("def g():\n    f = 1", "-2"),
        ("async def g():\n    f = 1", "-2"),
        (f"_deprecations = {{'f': ('Use g.', g)}}\n{GETATTR}", "~2"),
        (
            f"_deprecations = {{'f': ('Gone.', None)}}\nif TYPE_CHECKING:\n    f = g\n{GETATTR}",
            "-2",
        ),
        ("def f():\n    warnings.warn('f is deprecated')", "~2"),
        ("def f(x):\n    if x:\n        warnings.warn('x is deprecated')", None),
        ("def f(x):\n    if x:\n        return 1\n    warnings.warn('x is deprecated')", None),
    ],
)
def test_only_what_the_text_shows_to_be_gone_is_gone(later, fate):
    assert fates(table_of("f = 1", later), "jax.f") == [None, fate]


def test_star_imports_within_jax_are_followed():
    star = "from jax.api import *"
    table = table_of(
        {"__init__": star, "api": "f = g = 1"},
        {"__init__": star, "api": "__all__ = ['g']\nf = g = 1"},
    )
    assert fates(table, "jax.f") == [None, "-2"]
    assert fates(table, "jax.g") == fates(table, "jax.api.f") == [None, None]


def test_a_module_that_became_an_attribute_fails_only_to_import():
    config = "class Config:\n    def {}(self): ...\nconfig = Config()"
    table = table_of(
        {"__init__": "from jax.config import config", "config": config.format("read")},
        {"__init__": "from jax._config import config", "_config": config.format("update")},
    )
    assert fates(table, "jax.config.config", imported=2) == [None, "-2"]
    assert fates(table, "jax.config.read") == [None, "-2"]
    assert fates(table, "jax.config.update") == fates(table, "jax.config.option") == [None, None]


def test_a_method_that_is_attached_by_name_is_not_gone():
    config = "class Config:\n    def {}(self): ...\nconfig = Config()\n"
    attached = "for name in ['read']:\n    setattr(Config, name, shim(name))"
    table = table_of(config.format("read"), config.format("update") + attached)
    assert fates(table, "jax.config.read") == [None, None]


def test_config_loses_its_attributes_and_the_options_that_no_module_defines():
    config = "class Config:\n    def __init__(self): self.{} = 1\nconfig = Config()\n"
    table = table_of(
        config.format("FLAGS") + "define('jax_lost'), define('jax_moved')",
        {"__init__": config.format("meta"), "backend": "define('jax_moved')"},
    )
    assert fates(table, "jax.config.FLAGS") == fates(table, "jax.config.jax_lost") == [None, "-2"]
    assert fates(table, "jax.config.jax_moved") == [None, None]


def test_an_alias_that_came_back_as_something_else_lacks_its_old_members():
    alias = {"__init__": "from jax.interpreters import ad", "interpreters/ad": "Zero = kept = 1"}
    table = table_of(alias, "", "ad = SimpleNamespace(kept=1)")
    assert fates(table, "jax.ad.Zero") == [None, "-2", "-2"]
    assert fates(table, "jax.ad.kept") == [None, "-2", None]


def test_a_member_that_went_before_its_module_keeps_its_own_release():
    warning = "warnings.warn('maps is deprecated')\n"
    table = table_of({"maps": "f = g = 1"}, {"maps": f"{warning}g = 1"}, {})
    assert fates(table, "jax.maps.f") == [None, "-2", "-2"]
    assert fates(table, "jax.maps.g") == [None, "~2", "-3"]
    assert table.stale("jax.maps.g", Version("2")).history.next_loss(Version("2")) == Version("3")


@pytest.mark.parametrize(
    ("later", "fate"),
    [
        ("def f(x, *, old=0): ...", None),
        ("def f(x, **options): ...", None),
        ("@renames_keywords\ndef f(x, new=0): ...", None),
        ("f = wrap(g)", None),
        ("def f(x, new=0): ...", "-2"),
        ("@partial(jit, inline=True)\ndef f(x, new=0): ...", "-2"),
        ("class f:\n    def __init__(self, new=0): ...", "-2"),
        ("@dataclass\nclass f:\n    new: int = 0", "-2"),
        ("@dataclass\nclass B:\n    old: int\n@dataclass\nclass f(B):\n    new: int = 0", None),
        ("from other import B\n@dataclass\nclass f(B):\n    new: int = 0", None),
        ("class B:\n    def __init__(self, new=0): ...\nclass f(B): ...", "-2"),
        ("class f(metaclass=M):\n    def __init__(self, new=0): ...", None),
        ("def f(x, new=0): ...\nf = api_boundary(f)", "-2"),
        ("def f(x, old=0, /): ...", "/2"),
        ("def f(x, new=0, old=DeprecatedArg()): ...", "~2"),
        ("def f(x, *, old: DeprecatedArg = _UNSET): ...", "~2"),
        (
            "def f(old=DeprecatedArg()):\n  if not isinstance(old, DeprecatedArg):\n    raise E",
            "-2",
        ),
    ],
)
def test_keywords_are_read_from_the_definition_behind_a_name(later, fate):
    export = "from jax._src.api import f"
    table = table_of(
        {"__init__": export, "_src/api": "def f(x, old=0): ..."},
        {"__init__": export, "_src/api": later},
    )
    assert fates(table, "jax.f(old=)") == [None, fate]


@pytest.mark.parametrize(
    ("later", "counts"),
    [
        ("def f(x, y=0, z=0): ...", set()),
        ("def f(x, *rest): ...", set()),
        ("@adapts\ndef f(x): ...", set()),
        ("def f(x, *, y=0): ...", {2}),
        ("def f(x, y): ...", {0, 1}),
        ("def f(x, y=0, *, z): ...", {0, 1, 2}),
    ],
)
def test_the_calls_that_a_new_signature_may_refuse(later, counts):
    table = table_of("def f(x, y=0): ...", later)
    assert table.endangered_counts("jax.f", Version("2")) == counts


def test_a_getattr_that_serves_one_name_hides_no_others():
    served = """
        def __getattr__(name):
            if name == "f":
                warnings.warn("deprecated")
                return h
            raise AttributeError(name)
        """
    table = table_of("f = g = 1", served)
    assert (fates(table, "jax.f"), fates(table, "jax.g")) == ([None, "~2"], [None, "-2"])


@pytest.mark.parametrize(
    ("body", "fate"), [("return x", "-2"), ("raise NotImplementedError", None)]
)
def test_a_method_that_only_raises_says_nothing_of_its_keywords(body, fate):
    before = "class A:\n    def __init__(self, x, old=1): return x"
    table = table_of(before, f"class A:\n    def __init__(self, x): {body}")
    assert fates(table, "jax.A(old=)") == [None, fate]
