"""Chex."""

from jaxscan.models.library import Library, Registrar, words

LIBRARY = Library(
    namespaces=words("chex"),
    passes_arguments=words("chex.assert_max_traces"),
    keeps_result=words("chex.dataclass"),
    types={
        "array": words("chex.Array chex.ArrayDevice chex.ArrayNumpy chex.PRNGKey"),
        "number": words("chex.Numeric chex.Scalar"),
    },
    jax_arrays=words("chex.ArrayDevice"),
    numpy_arrays=words("chex.ArrayNumpy"),
    key_types=words("chex.PRNGKey"),
    keyless_packages=words("chex"),
    registrars={
        "chex.register_dataclass_type_with_jax_tree_util": Registrar("chex", ("data_class",)),
        "chex.dataclass": Registrar("chex", ("cls",), makes_dataclass=True),
    },
    adds_replace=words("chex.dataclass"),
)
