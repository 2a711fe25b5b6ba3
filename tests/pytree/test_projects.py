"""Registrations across files, the census, and one finding for one cause."""

import pytest

from jaxscan.checks.pytree.census import pytree_counts, pytree_rows
from jaxscan.checks.pytree.pytrees import Pytrees
from tests.pytree import witness

HEADER = """
import dataclasses
import jax
import jax.numpy as jnp
from flax import nnx, struct
from jax.tree_util import register_pytree_node_class as node
"""
BASE = (
    HEADER
    + """
class Base:
    def __init__(self, x):
        self.x = jnp.asarray(x)

    def tree_flatten(self):
        return (self.x,), None

    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children)
"""
)
SOUND = BASE.replace("jnp.asarray(x)", "x")


def subclass(name, decorator="@node"):
    return f"{HEADER}from base import Base\n{decorator}\nclass {name}(Base):\n    pass\n"


def symbols(workspace, *paths):
    return [(at.rule, at.symbol) for at in workspace.findings(*paths, select="pytree")]


def rows(workspace):
    modules = workspace.project().modules.values()
    return {row.symbol: row[2:6] for module in modules for row in pytree_rows(module)}


def test_a_fault_that_subclasses_inherit_is_reported_on_the_registered_base(workspace):
    workspace.write({"base.py": BASE + "node(Base)\n", "a.py": subclass("A")})
    assert symbols(workspace) == [("unflatten-touches-leaves", "Base")]
    assert symbols(workspace, "a.py") == []


def test_a_fault_in_an_unregistered_base_is_reported_once_whatever_the_arguments(workspace):
    workspace.write({"base.py": BASE, "a.py": subclass("A"), "b.py": subclass("B")})
    (finding,) = workspace.findings(select="pytree")
    assert finding.symbol == "A"
    assert {note.location.path.rpartition("/")[2] for note in finding.notes} == {"base.py", "b.py"}
    assert workspace.findings("a.py", select="pytree") == [finding]
    assert symbols(workspace, "b.py") == symbols(workspace, "base.py") == []


def test_a_base_that_registers_its_subclasses_answers_for_them(workspace):
    hook = "\n    def __init_subclass__(cls):\n        node(cls)\n"
    workspace.write({"base.py": BASE + hook, "a.py": subclass("A", ""), "b.py": subclass("B", "")})
    assert symbols(workspace) == [("unflatten-touches-leaves", "Base")]
    assert symbols(workspace, "base.py") == symbols(workspace)


@pytest.mark.parametrize(
    "registration",
    [
        "node(a.A)",
        "for cls in (a.A,):\n    node(cls)",
        "def enable():\n    node(cls=a.A)",
        "def register_all(*kinds):\n    for kind in kinds:\n        node(kind)\nregister_all(a.A)",
    ],
)
def test_a_registration_in_another_module_counts(registration, workspace):
    workspace.write({"base.py": SOUND, "a.py": subclass("A", "")})
    assert symbols(workspace) == [("unregistered-pytree", "A")]
    workspace.write({"setup_jax.py": f"{HEADER}import a\n{registration}\n"})
    assert symbols(workspace, "a.py") == []
    assert rows(workspace)["A"][1:] == (("x",), (), ())


def test_a_classmethod_of_a_base_may_register(workspace):
    method = "\n    @classmethod\n    def register(cls):\n        node(cls)\n"
    workspace.write({"base.py": BASE + method, "a.py": subclass("A", "") + "A.register()\n"})
    assert symbols(workspace) == [("unflatten-touches-leaves", "A")]


@pytest.mark.parametrize(
    "source",
    [
        subclass("A", "import other\n@other.decorate"),
        subclass("A", "import other").replace("(Base)", "(Base, other.Mixin)"),
        subclass("A", "") + "for value in list(globals().values()):\n    node(value)\n",
    ],
)
def test_what_may_be_registered_out_of_sight_is_silent(source, workspace):
    assert symbols(workspace.write({"base.py": SOUND, "a.py": source})) == []


def test_state_that_a_metaclass_sets_is_not_missing(workspace):
    meta = """
class Meta(type):
    def __call__(cls, *args):
        made = super().__call__(*args)
        made.extra = 1
        return made
"""
    source = SOUND.replace("(self.x,), None", "(self.x,), self.extra") + "node(Base)\n"
    assert symbols(workspace.write(source)) == [("flatten-mismatch", "Base")]
    assert symbols(workspace.write(meta + source.replace("Base:", "Base(metaclass=Meta):"))) == []


@pytest.mark.parametrize(
    ("rule", "source"),
    [
        ("pytree-signature", SOUND.replace("class Base", "@node\nclass Base") + "node(Base)"),
        (
            "pytree-signature",
            HEADER + "@node\nclass Base:\n    def tree_flatten(self): return (), 0",
        ),
        (
            "pytree-signature",
            SOUND.replace("class B", "@jax.tree_util.register_pytree_node\nclass B"),
        ),
        (
            "dataclass-fields",
            HEADER
            + "@struct.dataclass\nclass Base:\n    n: int = struct.field(default=1, init=False)",
        ),
        (
            "dataclass-fields",
            HEADER
            + "@dataclasses.dataclass\n@jax.tree_util.register_dataclass\nclass Base:\n    x: int",
        ),
    ],
)
def test_what_raises_on_import(rule, source, workspace):
    assert symbols(workspace.write(source)) == [(rule, "Base")]
    with pytest.raises((TypeError, ValueError, AttributeError)):
        witness.load(source)


def test_a_named_tuple_is_judged_only_where_jax_is_used(workspace):
    source = """
import collections

class Pair(collections.namedtuple("Pair", "low high")):
    def __new__(cls, both):
        return super().__new__(cls, both, both)
"""
    assert symbols(workspace.write(source)) == []
    assert symbols(workspace.write("import jax" + source)) == [("flatten-mismatch", "Pair")]


def test_census_tells_children_from_aux_and_dropped(workspace):
    workspace.write(
        HEADER
        + """
@node
class Model:
    def __init__(self, weight, depth=1, label=""):
        self._weight, self.depth, self.label = weight, depth, label

    def fit(self, data):
        self.mean = data.mean()

    def tree_flatten(self):
        return [self._weight], {"depth": self.depth}

    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children, **aux)

class State(struct.PyTreeNode):
    step: int
    name: str = struct.field(pytree_node=False)

class Network(nnx.Module):
    pass

class Graph(nnx.Object):
    pass

class Plain:
    pass
"""
    )
    assert rows(workspace) == {
        "Model": ("register_pytree_node_class", ("_weight",), ("depth",), ("label", "mean")),
        "State": ("flax.struct.PyTreeNode", ("step",), ("name",), ()),
        "Network": ("flax.nnx.Module", (), (), ()),
    }
    (module,) = workspace.project().modules.values()
    assert pytree_counts(module) == {"pytrees": 3}


@pytest.mark.parametrize(("decorator", "expected"), [("@node", True), ("", False)])
def test_only_a_registered_subclass_comes_back_as_another(decorator, expected, workspace):
    base = SOUND.replace("return cls(", "return Base(") + "node(Base)\n"
    project = workspace.write({"base.py": base, "a.py": subclass("A", decorator)}).project()
    method = project.modules[str(workspace.folder / "base.py")].classes[0].methods[-1]
    assert project.analysis(Pytrees).rebuilds_another_class(method) is expected


def test_the_classmethod_fix_is_safe_unless_the_method_is_also_called(workspace):
    source = SOUND.replace("    @classmethod\n", "") + "node(Base)\n"
    called = source + "def copy(it):\n    return Base.tree_unflatten(Base, None, [it.x])\n"
    for text, safety in ((source, "safe"), (called, "unsafe")):
        (finding,) = workspace.write(text).findings(select="pytree")
        assert finding.fix.safety == safety


def test_no_bypass_is_offered_if_a_subclass_has_more_to_set(workspace):
    workspace.write({"base.py": BASE + "node(Base)\n"})
    assert workspace.findings(select="pytree")[0].fix
    own = "def __init__(self, x):\n        super().__init__(x)\n        self.kind = 1"
    workspace.write({"a.py": subclass("A").replace("pass", own)})
    assert [at.fix for at in workspace.findings(select="pytree")] == [None]


@pytest.mark.parametrize(
    "body",
    [
        "self.__init__(x)",
        "while True:\n            pass",
        "self.x = [x]\n        self.x.append(self.x)",
        "self.x = self",
        "self.x = x\n        for _ in range(60):\n            self.x = (self.x, self.x)",
        "self.x = x\n        for _ in range(90):\n            self.x = self.x + self.x",
        "self.x = [x]\n        for _ in range(60):\n            self.x = self.x + self.x",
        "self.x = 'a'\n        for _ in range(60):\n            self.x = self.x + self.x",
    ],
)
def test_endless_or_cyclic_code_ends(body, workspace):
    source = SOUND.replace("self.x = x", body) + "node(Base)\n"
    assert {symbol for _, symbol in symbols(workspace.write(source))} <= {"Base"}
    assert list(rows(workspace)) == ["Base"]


def test_a_deep_hierarchy_has_one_finding(workspace):
    chain = "".join(f"@node\nclass C{at + 1}(C{at}):\n    pass\n" for at in range(300))
    assert symbols(workspace.write(f"{BASE}C0 = Base\n{chain}")) == [
        ("unflatten-touches-leaves", "C1")
    ]


def test_a_fault_in_a_helper_of_the_base_is_one_finding_across_files(workspace):
    base = """
        import jax

        def names(obj):
            return list(set(vars(obj)))

        class Base:
            def __init__(self, x, y):
                self.x, self.y = x, y

            def tree_flatten(self):
                return [getattr(self, name) for name in names(self)], names(self)

            @classmethod
            def tree_unflatten(cls, aux, children):
                return cls(**dict(zip(aux, children)))
    """
    heir = "import jax, base\n@jax.tree_util.register_pytree_node_class\nclass {}(base.Base): ...\n"
    workspace.write(
        {"base.py": base, **{f"{name}.py": heir.format(name.upper()) for name in "abc"}}
    )
    (finding,) = workspace.findings(select="pytree")
    assert finding.symbol == "A"
    assert finding.notes[-1].label == "`B` and 1 more suffer from this too"


def test_a_decorator_whose_helper_replaces_the_constructor_silences_the_rules(workspace):
    source = """
        import dataclasses, jax

        def accept_anything(made):
            setattr(made, "__init__", lambda self, **fields: vars(self).update(fields))

        def record(cls):
            cls = dataclasses.dataclass(cls)
            {}
            jax.tree_util.register_pytree_node(
                cls, lambda obj: ((obj.x,), None), lambda _, xs: cls(x=xs[0], rebuilt=True)
            )
            return cls

        @record
        class Point:
            x: jax.Array
    """
    assert symbols(workspace.write(source.format("pass"))) == [("flatten-mismatch", "Point")]
    assert symbols(workspace.write(source.format("accept_anything(cls)"))) == []


def test_a_message_names_the_part_of_a_held_object_that_changes(workspace):
    source = """
        import dataclasses, jax

        @dataclasses.dataclass
        class Momentum:
            every: int = 1

        @jax.tree_util.register_pytree_node_class
        class Solver:
            def __init__(self, steps=10, momentum=None):
                self.steps = steps
                if momentum is not None:
                    self.momentum = Momentum(steps)
                else:
                    self.momentum = Momentum()

            def tree_flatten(self):
                return (), vars(self).copy()

            @classmethod
            def tree_unflatten(cls, aux, children):
                return cls(**aux)
    """
    (finding,) = workspace.write(source).findings(select="flatten-mismatch")
    assert "`momentum.every` changed from `1` to the value of `steps`, so " in finding.message
    assert "Momentum(steps)" in finding.notes[0].location.excerpt
