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
SLIP = re.compile(r"missing \d+ required|unexpected keyword|were given")
RAISED_BY_JAX = re.compile(r"unbound axis name|No (VJP|JVP) defined|_(bwd|jvp)\(\) (takes|missing)")
PAGES = {
    "axis-name": "shares(X[:1]) == 1",
    "branch-mismatch": "bonus(True) == 1.5",
    "concretized-tracer": "runs(leaky_relu(1.0))",
    "custom-derivative": "jax.grad(clip_gradient)(1.0, 0.5) == 0.5",
    "discarded-update": "clamp_ends(X).tolist() == [0, 2, 0]",
    "grad-output": "step(3.0)[0] == 3",
    "impure-call": "distinct(*(perturb(X, *[jax.random.key(n)][: KEYS]) for n in (0, 1)))",
    "inplace-write": "one_hot(1, 2).tolist() == [0, 1]",
    "key-reuse": "distinct(random_point(KEY))",
    "key-split-count": "len(make_keys(KEY)) == 3",
    "leaked-tracer": "holds_no_tracer(globals().get('record', loss)(X), history) and history",
    "list-argument": "mean_loss([1.0, 3.0]) == 2",
    "loop-carry": "mean_of(X) == 2",
    "nan-gradient": "finite(slope(X - 1))",
    "nnx-lost-update": "runs(count(it := Counter(), X)) and it.seen[...] == 3",
    "non-array-argument": "summarise(X) == 3",
    "optax-params": "runs(step(X, X, optimiser.init(X)))",
    "possible-key-reuse": "distinct(propose_and_score(jax.random.normal, jax.random.normal, 0))",
    "recompile": "compiles_once(step, 1.0)",
    "self-not-pytree": "Scaler(2.0).apply(3.0) == 6",
    "stale-global": "anneal(2.0) == 0.5",
    "stale-self": "distinct((it := Descent(1.0)).step(X, X), it.decay(), it.step(X, X))",
    "stale-state": "step(X, optimiser.init(X), X)[1][0].count == 1",
    "static-args": "compile_power()(2.0, 3) == 8",
    "unhashable-static": "len(build()) == 2",
    "use-after-donate": "runs(change_of(X + 1))",
    "vmap-axes": "runs(apply_to_rows(1.0, 0.0, X))",
    "zero-gradient": "step(0.0, X) != 0",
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
    except Exception as error:
        is_slip = isinstance(error, NameError | SyntaxError | AssertionError | AttributeError)
        if (is_slip or SLIP.search(str(error))) and not RAISED_BY_JAX.search(str(error)):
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
