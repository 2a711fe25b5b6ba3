"""Flax NNX."""

from functools import partial

from jaxscan.models.jax import CONTROL_FLOW, gradients
from jaxscan.models.library import Copier, Library, Network, Transformation, words
from jaxscan.models.linen import ACTIVATIONS

_CLASSES = "Module Pytree Object Variable Param BatchStat Optimizer Metric Linear Conv Rngs"
_LAYERS = """BatchNorm Bidirectional ConvTranspose Dict Dropout Einsum Embed GRUCell GroupNorm
    Intermediate LSTMCell LayerNorm LinearGeneral List LoRA LoRALinear LoRAParam MultiHeadAttention
    MultiMetric OptimizedLSTMCell RMSNorm RNN RNNCellBase Sequential SimpleCell"""
_CONTRACT = Transformation("flax.nnx.Module", "stage", expects="a method of an NNX module")
# Mutable boxes, which hold an array as `value`.
VARIABLES = words("Variable Param BatchStat Cache", "flax.nnx.")
BASES = words(_CLASSES, "flax.nnx.")
# `Object` is no pytree, though it was one in Flax 0.11.
PYTREES = (BASES - {"flax.nnx.Object"}) | VARIABLES | words(_LAYERS, "flax.nnx.")
EMPTY = words("Module Pytree", "flax.nnx.")  # these bring no attribute of their own
DATA_MARKS, STATIC_MARKS = words("data Data", "flax.nnx."), words("static Static", "flax.nnx.")
UPDATE, DROPOUT = "flax.nnx.update", "flax.nnx.Dropout"
# Classes whose `update` changes them in place.
ACCUMULATORS = words(
    "Optimizer ModelAndOptimizer MultiMetric metrics.Average metrics.Accuracy", "flax.nnx."
)
# Classes whose instances change when they are called, each with the option that stops it.
CHANGED_BY_CALLS = {
    DROPOUT: "deterministic",
    "flax.nnx.BatchNorm": "use_running_average",
    "flax.nnx.Rngs": "",
}
MODE_SWITCHES = words("eval set_attributes set_mode view")  # they can set those options
# With these, variables hold mutable references, which JAX's own transformations can change.
REFERENCE_SWITCHES = words("hijax use_hijax flax_hijax_variable to_refs use_refs var_defaults")
STATE_READERS = words("state split variables to_tree reseed", "flax.nnx.")  # or that replace it
_sharing = partial(Transformation, shares_state=True)

LIBRARY = Library(
    namespaces=words("flax.nnx"),
    transformations=(
        *(
            _sharing(f"flax.nnx.{name}", "flow", flow=CONTROL_FLOW[name])
            for name in ("fori_loop", "while_loop", "cond", "switch")
        ),
        _sharing("flax.nnx.jit", "jit", caches_by_wrapper=True),
        _sharing(
            "flax.nnx.pmap", "jit", static_numbers="static_broadcasted_argnums", is_parallel=True
        ),
        _sharing("flax.nnx.remat", "stage"),
        _sharing("flax.nnx.scan", "stage", has_axes=True),
        _sharing("flax.nnx.vmap", "map"),
        *gradients("flax.nnx.", shares_state=True),
    ),
    keeps_result=words("flax.nnx.dataclass"),
    static_parts={"flax.nnx.split": 0},
    networks={"flax.nnx.Module": Network(_CONTRACT, words("__call__"))},
    array_functions=words(ACTIVATIONS, "flax.nnx."),
    layer_namespaces=words("flax.nnx"),
    key_consumers=words("flax.nnx.Rngs"),
    key_streams=words("flax.nnx.Rngs"),
    dataclass_makers=words("flax.nnx.dataclass"),
    pytree_bases=dict.fromkeys(PYTREES, "nnx"),
    field_specifiers={"flax.nnx.data": None, "flax.nnx.static": "static"},
    copiers={"flax.nnx.clone": Copier("clone", "__new__")},
)
