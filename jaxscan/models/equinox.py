"""Equinox."""

from jaxscan.models.jax import gradients
from jaxscan.models.library import Library, Network, Transformation, Update, words

TREE_AT = "equinox.tree_at"
SPLITTERS = words("partition filter combine", "equinox.")  # of the arrays from the rest
_LAYERS = words("Linear MLP Conv Embedding LayerNorm Sequential StatefulLayer", "equinox.nn.")
# Layers with a leaf that JAX's own transformations cannot trace, and the keyword that replaces it.
MLP, FINAL_ACTIVATION = "equinox.nn.MLP", "final_activation"
DROPOUT, INFERENCE = "equinox.nn.Dropout", "inference"
_CONTRACT = Transformation("equinox.Module", "stage", expects="a method of an Equinox module")

LIBRARY = Library(
    namespaces=words("equinox"),
    transformations=(
        Transformation("equinox.filter_jit", "jit", is_filtered=True),
        Transformation("equinox.filter_pmap", "jit", is_filtered=True, is_parallel=True),
        Transformation("equinox.filter_checkpoint", "stage", is_filtered=True),
        Transformation("equinox.filter_vmap", "map", is_filtered=True),
        *gradients("equinox.filter_", is_filtered=True),
    ),
    partials=words("equinox.Partial"),
    passes_arguments=words("equinox.debug.assert_max_traces"),
    updates={
        TREE_AT: Update(1, "pytree"),
        "equinox.nn.inference_mode": Update(0, "pytree"),
        "equinox.apply_updates": Update(0, "model"),
    },
    static_parts={"equinox.partition": 1},
    networks={"equinox.Module": Network(_CONTRACT, words("__call__"), key_parameter="key")},
    tree_functions=words("equinox.apply_updates"),
    layer_namespaces=words("equinox.nn"),
    noisy_layers=words("Dropout"),
    array_tests=words("is_array is_inexact_array is_array_like", "equinox."),
    keyed_namespaces=words("equinox.nn"),
    keyless_packages=words("equinox"),
    pytree_bases=dict.fromkeys(_LAYERS | {"equinox.Module"}, "equinox"),
    empty_bases=words("equinox.Module"),
    field_specifiers={"equinox.field": None, "equinox.static_field": "static"},
)
