"""Reading a dependency's source: what it adds, where it is looked for, and what stays untouched."""

import json
from pathlib import Path

import pytest

from jaxscan.engine.answering import run_rules
from jaxscan.engine.snapshot import Session

SITE = ".venv/lib/python3.11/site-packages"
PROJECT = '[project]\nname = "p"\nrequires-python = ">=3.11"\ndependencies = [{}]\n'
CORE = """
import dataclasses
import functools

import jax
from jax.tree_util import register_pytree_node_class as register


class Pair:
    def tree_flatten(self):
        return (self.x,), None

    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children)

    def checked(self):
        return self

    def twice(self):
        return self.checked()

    def named(self) -> "Pair":
        return self


class Node(Pair):
    def __init_subclass__(cls):
        register(cls)


class Middle(Node):
    def __init__(self, x):
        self.x = x


class Meta(type):
    def __init__(cls, *args):
        super().__init__(*args)
        register(cls)


class Called(Pair):
    def __init__(self, x):
        self.x = x


jax.tree_util.register_pytree_node(Called, Called.tree_flatten, Called.tree_unflatten)


def node(cls=None, *, name=None):
    if cls is None:
        return functools.partial(node, name=name)
    return register(cls)


def static_field(default):
    return dataclasses.field(default=default, metadata={"static": True})


def compiled(function):
    return jax.jit(function)


def compiled_with(*static):
    return functools.partial(jax.jit, static_argnames=static)


def repeat(body, state):
    return jax.lax.fori_loop(0, 3, lambda _, carry: body(carry), state)


def faulty(x):
    return float(x)


@jax.jit
def also_faulty(x):
    return float(x)


fast = jax.jit
"""
SCALED = """
    def __init__(self, x, scale=1.0):
        self.x, self.scale = x, scale
"""
LINE = "import shapes\n\nclass Line(shapes.Node):" + SCALED


def package(folder=SITE, core=CORE, metadata="Requires-Dist: jax>=0.4\n"):
    return {
        f"{folder}/shapes/__init__.py": "from ._core import *\nopen('imported', 'w')\n",
        f"{folder}/shapes/_core.py": core,
        f"{SITE}/shapes-1.0.dist-info/METADATA": f"Name: shapes\nVersion: 1.0\n{metadata}",
    }


def install(workspace, source, requirement='"shapes"', **options):
    project = {"pyproject.toml": PROJECT.format(requirement), ".venv/pyvenv.cfg": ""}
    return workspace.write({**project, **package(**options), "module.py": source})


def rules(workspace, **settings):
    findings = workspace.findings(**settings)
    assert {Path(finding.location.path).name for finding in findings} <= {"module.py"}
    return sorted(finding.rule for finding in findings)


USES = {
    "base": ("state-lost", LINE),
    "deep import": ("state-lost", "from shapes._core import Node as N\nclass L(N):" + SCALED),
    "base's constructor": (
        "state-lost",
        "from shapes import Middle\nclass Line(Middle):\n"
        "    def __init__(self, x, scale=1.0):\n"
        "        Middle.__init__(self, x)\n        self.scale = scale\n",
    ),
    "metaclass": ("state-lost", "import shapes as s\nclass L(s.Pair, metaclass=s.Meta):" + SCALED),
    "decorator": ("state-lost", "import shapes as s\n@s.node\nclass L(s.Pair):" + SCALED),
    "options": ("state-lost", "import shapes as s\n@s.node(name='l')\nclass L(s.Pair):" + SCALED),
    "export": ("state-lost", "import shapes as s\n@s.register\nclass L(s.Pair):" + SCALED),
    "call": ("state-lost", f"import shapes as s\nclass L(s.Pair):{SCALED}\ns.node(L)\n"),
    "not inherited": ("unregistered-pytree", "import shapes\nclass Line(shapes.Called): ...\n"),
    "field": (
        "array-in-aux",
        "import dataclasses, jax, shapes\n@jax.tree_util.register_dataclass\n"
        "@dataclasses.dataclass\nclass Line:\n"
        "    knots: jax.Array = shapes.static_field(default=None)\n",
    ),
    "wrapper": ("concretized-tracer", "import shapes\n@shapes.compiled\ndef f(x): return int(x)\n"),
    "alias": ("concretized-tracer", "import shapes\n@shapes.fast\ndef f(x): return int(x)\n"),
    "factory": (
        "concretized-tracer",
        "import shapes\n@shapes.compiled_with('n')\ndef f(x, n):\n    int(n)\n    return int(x)\n",
    ),
    "loop": (
        "concretized-tracer",
        "import shapes\ndef run(x):\n    return shapes.repeat(lambda carry: float(carry), x)\n",
    ),
    "self": (
        "missing-self",
        "import shapes\nclass Line(shapes.Middle):\n    def same(self): return self.twice()\n",
    ),
}


@pytest.mark.parametrize(("rule", "source"), USES.values(), ids=USES)
def test_found_only_with_the_environment(rule, source, workspace):
    assert rules(install(workspace, source)) == [rule]
    assert rules(workspace, session=Session(use_filters=False)) == [rule]
    assert not (workspace.folder / "imported").exists()
    (workspace.folder / SITE).rename(workspace.folder / ".venv" / "moved")
    assert rules(workspace) == []


def test_a_fault_of_the_dependency_is_not_reported(workspace):
    lossy = CORE + "\nclass Lossy(Node):" + SCALED
    source = """
        import jax, shapes

        class Heir(shapes.Lossy):
            pass

        @jax.jit
        def f(x):
            return shapes.also_faulty(x) + shapes.repeat(shapes.faulty, x)
    """
    assert rules(install(workspace, source, core=lossy)) == []


def test_a_fix_changes_the_project_alone(workspace):
    source = """
        import shapes

        class Line(shapes.Middle):
            def same(self):
                return self.checked()

            def as_named(self):
                return self.named()
    """
    fixes = [at.fix.safety for at in install(workspace, source).findings()]
    assert fixes == ["safe", "unsafe"]  # `named` says `Pair`, which a type checker would believe
    workspace.fix(unsafe_fixes=True)
    assert workspace.read().count("-> Self") == 2
    assert workspace.read(f"{SITE}/shapes/_core.py") == CORE.lstrip("\n")


def test_an_override_below_another_installed_class_counts(workspace):
    source = """
        import shapes

        class Line(shapes.Middle):
            def same(self):
                return self.twice()

        class Broken(Line):
            def checked(self):
                return None
    """
    assert rules(install(workspace, source), select="self") == []


def test_a_decorator_that_checks_types_blocks_self(workspace):
    core = CORE + (
        "\nimport beartype\ndef strict(cls):\n"
        "    cls.same = beartype.beartype(cls.same)\n    return cls\n"
        "def plain(cls):\n    return register(cls)\n"
    )
    source = "import shapes\n@shapes.{}\nclass Line:\n    def same(self): return self\n"
    assert rules(install(workspace, source.format("strict"), core=core), select="self") == []
    (finding,) = workspace.write(source.format("plain")).findings(select="self")
    assert finding.fix.safety == "safe"


@pytest.mark.parametrize(
    "options",
    [
        {"core": "class Node(:\n"},
        {"core": b"\xff\xfe\x00"},
        {"core": "from shapes import Node\n"},
        {"core": "import other\nclass Node(other.Node): ...\n"},
        {"metadata": "Requires-Dist: torch\n"},
        {"requirement": '"shapes>=2"'},
    ],
    ids=["syntax error", "binary", "cycle", "unread base", "not on JAX", "ruled out"],
)
def test_a_package_that_cannot_be_trusted_adds_nothing(options, workspace):
    assert rules(install(workspace, LINE, **options)) == []


OPTIONAL = """

def optional(is_pytree=True):
    def decorate(cls):
        if is_pytree:
            node(cls)
        return cls
    return decorate


class OptOut(Pair):
    def __init_subclass__(cls):
        if not cls.is_pytree:
            return
        register(cls)


class Listed(Pair):
    def __init_subclass__(cls):
        LISTED.append(cls)
"""


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("@shapes.optional()\nclass Line(shapes.Pair):", ["state-lost"]),
        ("@shapes.optional(is_pytree=False)\nclass Line(shapes.Pair):", []),
        ("@shapes.optional(is_pytree=FLAG)\nclass Line(shapes.Pair):", []),
        ("class Line(shapes.OptOut):\n    is_pytree = False", []),
        ("class Line(shapes.Listed):", []),
    ],
)
def test_a_registration_counts_only_if_it_surely_runs(heading, expected, workspace):
    install(workspace, f"import shapes\n{heading}{SCALED}", core=CORE + OPTIONAL)
    assert rules(workspace) == expected


def test_the_cache_follows_an_editable_installation(workspace, tmp_path_factory):
    def cached():
        return rules(workspace, session=Session(use_cache=True))

    first, second = map(tmp_path_factory.mktemp, ("first", "second"))
    install(workspace, LINE, folder=first).write({f"{SITE}/shapes.pth": str(first)})
    assert cached() == ["state-lost"]
    workspace.write({f"{SITE}/shapes.pth": str(second)})
    assert cached() == []
    (first / "shapes").rename(second / "shapes")
    assert cached() == ["state-lost"]


def test_an_editable_installation(workspace, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("checkout")
    install(workspace, LINE, folder=elsewhere / "src")
    assert rules(workspace) == []
    workspace.write({f"{SITE}/shapes.pth": f"import os\n{elsewhere / 'src'}\n"})
    assert rules(workspace) == ["state-lost"]
    origin = json.dumps({"url": elsewhere.as_uri(), "dir_info": {"editable": True}})
    workspace.write(
        {f"{SITE}/shapes.pth": "", f"{SITE}/shapes-1.0.dist-info/direct_url.json": origin}
    )
    assert rules(workspace) == ["state-lost"]


def test_the_active_environment_serves_a_project_without_one(
    workspace, tmp_path_factory, monkeypatch
):
    active = tmp_path_factory.mktemp("active")
    workspace.write({active / name: text for name, text in package().items()})
    workspace.write({"pyproject.toml": PROJECT.format(""), "module.py": LINE})
    assert rules(workspace) == []
    monkeypatch.setenv("VIRTUAL_ENV", str(active / ".venv"))
    assert rules(workspace) == ["state-lost"]
    install(workspace, LINE, core=CORE.replace("(self.x,)", "(self.x, self.scale)"))
    assert rules(workspace) == []


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_changed_package_outdates_what_read_it(jobs, workspace):
    def cached():
        return rules(workspace, session=Session(jobs=jobs, use_cache=True))

    core = workspace.folder / SITE / "shapes" / "_core.py"
    install(workspace, LINE).write({"other.py": "# padding\n" * 12_000})
    assert cached() == cached() == ["state-lost"]
    workspace.write({"other.py": ""})  # the results that are kept must bring their files along
    assert cached() == ["state-lost"]
    core.write_text(CORE.replace("(self.x,)", "(self.x, self.scale)"))
    assert cached() == []
    core.unlink()
    assert cached() == []
    core.write_text(CORE)
    assert cached() == ["state-lost"]


def test_only_the_files_that_a_name_leads_to_are_read(workspace):
    install(workspace, LINE + "\nimport unused\n")
    workspace.write({f"{SITE}/shapes/extra.py": "", f"{SITE}/unused.py": ""})
    _, digests = run_rules(workspace.snapshot())
    assert {Path(path).name for path in digests if digests[path]} == {"__init__.py", "_core.py"}


REAL = """
import distrax
import jax
import numpyro.distributions as dist


class Shifted(dist.Distribution):
    pytree_data_fields = ("loc",)

    def __init__(self, loc, shift=0.0):
        self.loc = loc
        self.shift = shift  # expect: state-lost
        super().__init__()


class Sound(dist.Distribution):
    pytree_data_fields = ("loc", "shift")

    def __init__(self, loc, shift=0.0):
        self.loc, self.shift = loc, shift
        super().__init__()


class Scaling(distrax.Bijector):
    def __init__(self, scale: jax.Array):
        super().__init__(event_ndims_in=0)
        self._apply = lambda x: scale * x  # expect: unstable-aux

    def forward_and_log_det(self, x):
        return self._apply(x), 0.0
"""


def test_real_libraries(workspace):
    workspace.write(REAL).assert_as_marked(select="pytree", jax_version="installed")
    assert workspace.findings(select="pytree") == []
