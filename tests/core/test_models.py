"""The tables of libraries: their names exist, and one row is all that a transformation needs."""

import pkgutil
import shutil

import pytest

from jaxscan.models.catalog import KNOWN, TRANSFORMATIONS
from jaxscan.models.library import ControlFlow, Transformation
from tests.harness import REPOSITORY

# Older releases have these, and projects that pin one still use them.
REMOVED = {
    "equinox.static_field",
    "jax.tree_map",
    "jax.ad_checkpoint.checkpoint",
    "jax.numpy.DeviceArray",
    "jax.random.KeyArray",
    "jax.random.PRNGKeyArray",
    "jax.random.shuffle",
}
NAMES = {
    *TRANSFORMATIONS, *KNOWN.registrars, *KNOWN.pytree_bases, *KNOWN.field_specifiers,
    *KNOWN.partials, *KNOWN.tree_maps, *KNOWN.passes_arguments, *KNOWN.array_tests,
    *KNOWN.networks, *KNOWN.callbacks, *KNOWN.records, *KNOWN.identities, *KNOWN.array_functions,
    *KNOWN.tree_functions, *KNOWN.layer_namespaces, *KNOWN.key_consumers, *KNOWN.key_makers,
    *KNOWN.key_streams, *KNOWN.key_types, *KNOWN.distribution_namespaces,
    *KNOWN.self_methods, *(name for names in KNOWN.types.values() for name in names),
} - REMOVED - {"typing.override"}  # fmt: skip


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(NAMES))
def test_name_exists_in_the_installed_library(name):
    assert pkgutil.resolve_name(name) is not None


def test_one_new_file_teaches_a_transformation(workspace, tmp_path_factory, monkeypatch):
    source = """
        from speedy import compiled

        @compiled(frozen="count")
        def head(x, count):
            return x[:count] if x.sum() > 0 else x
    """
    assert workspace.write(source).findings() == []
    copy = tmp_path_factory.mktemp("taught")
    shutil.copytree(REPOSITORY / "jaxscan", copy / "jaxscan")
    (copy / "jaxscan" / "models" / "speedy.py").write_text(
        "from jaxscan.models.library import Library, Transformation\n"
        "compiled = Transformation('speedy.compiled', 'jit', static_names='frozen')\n"
        "LIBRARY = Library(transformations=(compiled,))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(copy))
    (finding,) = workspace.json("report")["findings"]
    assert finding["message"].startswith("`x.sum() > 0` is traced")


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("staged", {}, "the kind must be one of"),
        ("jit", {"static_names": "fixed", "static_numbers": "fixed"}, "must differ"),
        ("flow", {}, "go together"),
        ("flow", {"flow": ControlFlow(("body", "state"), {"body": ("sate",)})}, "'sate'"),
    ],
)
def test_faulty_row_is_refused(kind, options, cause):
    with pytest.raises(ValueError, match=f"speedy.run: .*{cause}"):
        Transformation("speedy.run", kind, **options)
