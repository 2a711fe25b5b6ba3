"""Verdicts do not depend on how the questions are asked, and odd code does not upset them."""

import random

import pytest

from jaxscan.infer.tracing import Tracing
from jaxscan.rules.catalog import all_rules
from jaxscan.settings import Settings
from tests.harness import FIXTURES

pytestmark = pytest.mark.quick

ACROSS_MODULES = FIXTURES / "tracing" / "across_modules"


def rules_of(findings):
    return [finding.rule for finding in findings]


def test_one_file_gets_the_findings_that_it_has_in_the_whole_project(workspace):
    workspace.copy(ACROSS_MODULES)
    everything = workspace.findings(select="tracing")
    paths = sorted(str(path) for path in workspace.folder.rglob("*.py"))
    alone = [finding for path in paths for finding in workspace.findings(path, select="tracing")]
    assert alone == everything
    assert len({finding.location.path for finding in everything}) == 3


def test_one_file_starts_only_from_the_modules_that_can_reach_it(workspace):
    project = workspace.copy(ACROSS_MODULES).project()
    modules = {module.name: module for module in project.modules.values()}
    starts = project.analysis(Tracing).starting_points([modules["lab.sampling"]])
    assert {module.name for module in starts} == {"lab.sampling", "train"}


def test_order_of_questions_changes_nothing(workspace):
    workspace.copy(ACROSS_MODULES)
    rules = [at(Settings(), frozenset()) for at in all_rules().values() if at.family() == "tracing"]

    def ask(seed):
        questions = [(rule, at) for at in workspace.project().modules.values() for rule in rules]
        random.Random(seed).shuffle(questions)
        return {finding for rule, module in questions for finding in rule.check(module)}

    assert ask(0)
    assert all(ask(seed) == ask(0) for seed in range(1, 5))


def test_helper_reached_by_two_transformations_is_one_finding_with_a_note(workspace):
    (finding,) = workspace.write("""
        import jax

        def sign(x):
            return 1 if x > 0 else -1

        mapped = jax.vmap(sign)
        compiled = jax.jit(sign)
    """).findings(select="tracing")
    assert "vmap" not in finding.message
    assert [(at.location.line, at.label) for at in finding.notes] == [
        (6, "traced by `jax.vmap` here")
    ]


def test_wrong_static_name_is_the_only_finding(workspace):
    findings = workspace.write("""
        import jax

        @jax.jit(static_argnames="n")
        def head(x, count):
            return x[:count]
    """).findings(select="tracing")
    assert rules_of(findings) == ["static-args"]


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("model.py", "draw", ["key-reuse"]),
        ("model.py", "test_draw", []),
        ("tests/helpers.py", "draw", []),
        ("model_test.py", "draw", []),
    ],
)
def test_tests_may_reuse_a_key(workspace, path, name, expected):
    source = f"from jax.random import normal\ndef {name}(key):\n  return normal(key), normal(key)\n"
    workspace.write({path: source, "pyproject.toml": ""})
    assert rules_of(workspace.findings(select="tracing")) == expected


def test_a_transformation_is_followed_down_a_long_script(workspace):
    steps = "".join(f"x{at + 1} = x{at} + 1\n" for at in range(150))
    findings = workspace.write(
        f"import jax\nf = jax.jit(lambda x, n=1: range(n))\nx0 = f(0)\n{steps}g = f\ng(x150, 2)\n"
    ).findings(select="tracing")
    assert rules_of(findings) == ["concretized-tracer"]


def test_a_change_by_a_sibling_class_does_not_count(workspace):
    source = """
        import jax

        class Base:
            rate = 1.0

        class Compiled(Base):
            @jax.jit(static_argnums=0)
            def step(self, x):
                return self.rate * x

        class Decaying({parent}):
            def decay(self):
                self.rate /= 2
    """
    for parent, expected in [("Base", []), ("Compiled", ["stale-self"])]:
        findings = workspace.write(source.format(parent=parent)).findings(select="tracing")
        assert rules_of(findings) == expected


def test_recursion_and_deep_nesting_end(workspace):
    depth = 15
    loops = "".join(f"{' ' * level}for _ in range(2):\n" for level in range(1, depth))
    calls = "".join(
        f"def f{at}(x):\n return f{at + 1}(x) + f{at + 1}(-x) + f0(x)\n" for at in range(30)
    )
    findings = workspace.write(
        f"import jax\na = b = jax.jit(a)\n{calls}"
        f"@jax.jit\ndef root(x, key):\n{loops}{' ' * depth}x = f0(x) + jax.random.normal(key)\n"
        " return float(x)\n"
    ).findings(select="tracing")
    assert rules_of(findings) == ["key-reuse", "concretized-tracer"]


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("jax.random.normal", "split", "both drawn from and split"),
        ("jax.random.normal", "uniform", "the draws are not independent"),
        ("noises", "split", "the draws are not independent"),
    ],
)
def test_a_split_after_a_draw_is_not_called_a_second_draw(workspace, first, second, words):
    workspace.write(f"""
        import jax
        def noises(key):
            return jax.vmap(jax.random.normal)(jax.random.split(key))
        def sample(key):
            noise = {first}(key)
            return noise, jax.random.{second}(key)
    """)
    (finding,) = workspace.findings(select="key-reuse")
    assert words in finding.message
    assert finding.severity == "error"
