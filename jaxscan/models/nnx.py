"""Flax NNX."""

from jaxscan.models.jax import CONTROL_FLOW
from jaxscan.models.library import Copier, Library, Network, Transformation, words
from jaxscan.models.linen import ACTIVATIONS

_CLASSES = "Module Pytree Object Variable Param BatchStat Optimizer Metric Linear Conv Rngs"
_CONTRACT = Transformation("flax.nnx.Module", "stage", expects="a method of an NNX module")
# Mutable boxes, which hold an array as `value`.
VARIABLES = words("Variable Param BatchStat Cache", "flax.nnx.")

LIBRARY = Library(
    namespaces=words("flax.nnx"),
    transformations=(
        *(
            Transformation(f"flax.nnx.{name}", "flow", flow=CONTROL_FLOW[name])
            for name in ("fori_loop", "while_loop", "cond", "switch")
        ),
        Transformation("flax.nnx.jit", "jit", caches_by_wrapper=True),
        Transformation(
            "flax.nnx.pmap", "jit", static_numbers="static_broadcasted_argnums", is_parallel=True
        ),
        Transformation("flax.nnx.remat", "stage"),
        Transformation("flax.nnx.scan", "stage", has_axes=True),
        Transformation("flax.nnx.vmap", "map"),
        Transformation("flax.nnx.grad", "grad"),
        Transformation("flax.nnx.value_and_grad", "grad"),
    ),
    keeps_result=words("flax.nnx.dataclass"),
    networks={"flax.nnx.Module": Network(_CONTRACT, words("__call__"))},
    array_functions=words(ACTIVATIONS, "flax.nnx."),
    layer_namespaces=words("flax.nnx"),
    key_consumers=words("flax.nnx.Rngs"),
    key_streams=words("flax.nnx.Rngs"),
    dataclass_makers=words("flax.nnx.dataclass"),
    pytree_bases=dict.fromkeys(words(_CLASSES, "flax.nnx."), "nnx"),
    field_specifiers={"flax.nnx.data": None, "flax.nnx.static": "static"},
    copiers={"flax.nnx.clone": Copier("clone", "__new__")},
)
