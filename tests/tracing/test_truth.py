"""The fixtures and the rule pages say what real JAX does.

In a fixture, a line `# check: EXPRESSION` ends each example. It is a comment so that the analysis
cannot learn from it. The expression must hold if and only if the example has no `# expect:` mark.
"""

import re
import sys
import types
from functools import cache

import pytest

from jaxscan.rules.catalog import all_rules
from tests.harness import EXPECTATION, FIXTURES
from tests.test_rule_pages import snippet
from tests.tracing import oracle

EXAMPLES = [
    pytest.param(path, check, bool(EXPECTATION.search(code)), id=f"{path.stem}: {check}")
    for path in sorted((FIXTURES / "tracing").glob("*.py"))
    for code, check in re.findall(r"(.*?)^# check: ([^\n]+)", path.read_text(), re.M | re.S)
]
PAGES = {
    "concretized-tracer": "runs(leaky_relu(1.0))",
    "discarded-update": "clamp_ends(X).tolist() == [0, 2, 0]",
    "impure-call": "distinct(*(perturb(X, *[jax.random.key(n)][: KEYS]) for n in (0, 1)))",
    "inplace-write": "one_hot(1, 2).tolist() == [0, 1]",
    "key-reuse": "distinct(random_point(KEY))",
    "leaked-tracer": "holds_no_tracer(globals().get('record', loss)(X), history) and history",
    "possible-key-reuse": "distinct(propose_and_score(jax.random.normal, jax.random.normal, 0))",
    "recompile": "compiles_once(step, 1.0)",
    "self-not-pytree": "Scaler(2.0).apply(3.0) == 6",
    "stale-self": "distinct((it := Descent(1.0)).step(X, X), it.decay(), it.step(X, X))",
    "static-args": "compile_power()(2.0, 3) == 8",
}


@cache
def load(source):
    module = types.ModuleType(f"example_{abs(hash(source))}")
    sys.modules[module.__name__] = module  # dataclasses look their module up
    exec(source, vars(module))
    return vars(module)


def holds(check, source, **extra):
    """A slip in the check itself must not pass for the fault."""
    try:
        return bool(eval(check, vars(oracle) | load(source) | extra))
    except (NameError, SyntaxError, AssertionError, AttributeError):
        raise
    except Exception as error:
        if re.search(r"missing \d+ required|unexpected keyword|were given", str(error)):
            raise
        return False


@pytest.mark.parametrize(("path", "check", "is_faulty"), EXAMPLES)
def test_fixture_is_marked_as_jax_behaves(path, check, is_faulty):
    assert holds(check, path.read_text()) != is_faulty


@pytest.mark.parametrize(
    "name", [at.name for at in all_rules().values() if at.family() == "tracing"]
)
def test_bad_example_misbehaves_and_good_one_does_not(name):
    rule = all_rules()[name]
    assert not holds(PAGES[name], snippet(rule, "Bad"), KEYS=0)
    assert holds(PAGES[name], snippet(rule, "Good"), KEYS=1)
