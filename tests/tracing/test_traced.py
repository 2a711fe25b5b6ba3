"""What is analysed as traced: the setting, the census, the count, and the notes of a finding."""

import pytest

pytestmark = pytest.mark.quick

LIBRARY = {
    "mylib/__init__.py": "from mylib._impl import shrink\n",
    "mylib/_impl.py": """
        def shrink(x, limit: int = 1):
            return x / 2 if x.sum() > limit else x
    """,
    "mylib/ops.py": """
        from mylib.plots import show

        def rectify(x, axis, train=False):
            if train and axis > 0:
                return x
            return x if x > 0 else 0 * x

        def _private(x):
            return float(x)

        class Norm:
            def __call__(self, x):
                return max(x, 1.0)
    """,
    "mylib/plots.py": "def show(x):\n    return float(x)\n",
}
CHAIN = """
    import jax

    def sign(x):
        return 1 if x > 0 else -1

    def polarity(x):
        return sign(x)

    @jax.jit
    def step(x):
        return polarity(x)

    def unused(x):
        return x
"""
LAYER = """
    import flax.linen as nn

    class Clip(nn.Module):
        def __call__(self, x):
            return x / 2 if x.max() > 1 else x
"""


@pytest.mark.parametrize(
    ("pattern", "symbols"),
    [
        ("mylib.ops.*", ["rectify", "Norm.__call__"]),
        ("mylib.ops.Norm", ["Norm.__call__"]),
        ("mylib.ops._private", ["_private"]),
        ("mylib.shrink", ["shrink"]),
    ],
)
def test_setting_names_the_functions_that_must_compile(workspace, pattern, symbols):
    assert workspace.write(LIBRARY).findings(select="tracing") == []
    report = workspace.write({"pyproject.toml": f'[tool.jaxscan]\ntraced = ["{pattern}"]'}).report()
    assert [(one.symbol, one.severity) for one in report.findings] == [
        (symbol, "error") for symbol in symbols
    ]
    assert report.findings[0].notes[0].label == "the `traced` setting lists this"
    assert report.notices == []


def test_pattern_that_matches_nothing_gets_a_notice(workspace):
    settings = {"pyproject.toml": '[tool.jaxscan]\ntraced = ["mylib.opps.*"]'}
    (notice,) = workspace.write(LIBRARY | settings).report().notices
    assert "`mylib.opps.*`" in notice


def test_census_says_why_and_the_summary_counts(workspace):
    workspace.write({"steps.py": CHAIN, "layers.py": LAYER})
    assert {row.symbol: row.reason for row in workspace.census().traced} == {
        "Clip.__call__": "expected to compile, as a method of a Linen module",
        "step": "traced by `jax.jit` in `steps`",
        "polarity": "called by `step`, which is traced by `jax.jit` in `steps`",
        "sign": "called by `polarity`, below code that is traced by `jax.jit` in `steps`",
    }
    assert workspace.report().counts["traced_functions"] == 4
    assert workspace.report("layers.py").counts["traced_functions"] == 1
    assert "traced_functions" not in workspace.report(select="self").counts


def test_notes_lead_from_the_transformation_to_the_line(workspace):
    called = f"{CHAIN}\n    def main(x):\n        return step(x)\n"
    (finding,) = workspace.write(called).findings(select="tracing")
    assert [(note.location.line, note.label) for note in finding.notes] == [
        (9, "traced by `jax.jit` here"),
        (11, "which leads to `polarity` here"),
        (7, "which leads to `sign` here"),
    ]


def test_contract_is_a_warning_until_a_transformation_is_in_sight(workspace):
    (warning,) = workspace.write({"layers.py": LAYER}).findings(select="tracing")
    assert warning.severity == "warning"
    assert warning.message.startswith("`Clip.__call__` cannot be compiled")
    script = "import jax\nfrom layers import Clip\nrun = jax.jit(Clip().apply)\n"
    (error,) = workspace.write({"run.py": script}).findings("layers.py", select="tracing")
    assert (error.severity, error.location) == ("error", warning.location)


def test_hook_in_another_file_is_found_from_that_file_alone(workspace):
    workspace.write(
        {
            "base.py": """
                import functools, jax

                class Game:
                    @functools.partial(jax.jit, static_argnums=0)
                    def step(self, x):
                        return self.move(x)
            """,
            "rules.py": "def is_won(x):\n    return (x > 0).item()\n",
            "chess.py": """
                from base import Game
                from rules import is_won

                class Chess(Game):
                    def move(self, x):
                        return is_won(x)
            """,
        }
    )
    (finding,) = workspace.findings("rules.py", select="tracing")
    assert finding.symbol == "is_won"


def test_class_that_the_projects_own_decorator_registers_may_be_compiled(workspace):
    findings = workspace.write("""
        import dataclasses, jax

        def record(cls):
            frozen: type = dataclasses.dataclass(frozen=True)(cls)
            jax.tree_util.register_pytree_node(frozen, dataclasses.astuple, lambda _, x: frozen(*x))
            return frozen

        @record
        class Scale:
            factor: float

            @jax.jit
            def apply(self, x):
                return self.factor * x
    """).findings(select="self-not-pytree")
    assert findings == []
