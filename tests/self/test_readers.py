"""Code that reads a return annotation at run time, and would fail on `Self`."""

import pytest

pytestmark = pytest.mark.quick

CLASS = """
class Model:
    @classmethod
    def {name}(cls, size):
        return cls()
"""
PLAIN = CLASS.format(name="create")
BEARTYPED = f"from beartype import beartype\n@beartype{PLAIN}"
REGISTRY = "def register(build):\n    BUILDERS[{}] = build\nregister(Model.create)\n"
READ = {
    "jsonargparse": f"import jsonargparse{PLAIN}jsonargparse.class_from_function(Model.create)\n",
    "type hints": PLAIN + REGISTRY.format('get_type_hints(build)["return"]'),
    "signature": PLAIN + REGISTRY.format("signature(build).return_annotation"),
    "magic in a comment": f"# %jaxtyping.typechecker beartype.beartype{PLAIN}",
    "early hook": f"{PLAIN}hook(BeartypeConf(claw_decor_place_type=FIRST))\n",
    "typeguard": "import typeguard\n@typeguard.typechecked"
    + CLASS.format(name="__class_getitem__"),
}


@pytest.mark.parametrize("source", READ.values(), ids=READ)
def test_an_annotation_that_is_read_is_not_changed(workspace, source):
    assert workspace.write(source).findings(select="self") == []


def test_a_method_that_is_only_passed_on_gets_its_annotation(workspace):
    source = PLAIN + REGISTRY.format("build.__name__")
    assert len(workspace.write(source).findings(select="self")) == 1


@pytest.mark.parametrize(("release", "count"), [("0.12.0", 0), ("0.19.0", 1)])
def test_beartype_on_a_class_knows_self_only_in_later_releases(workspace, release, count):
    workspace.write({"module.py": BEARTYPED, "requirements.txt": f"beartype=={release}"})
    assert len(workspace.findings(select="self")) == count
