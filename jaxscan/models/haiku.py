"""Haiku."""

from jaxscan.models.jax import CONTROL_FLOW, gradients
from jaxscan.models.library import Callback, Entry, Library, Network, Transformation, words

WITHOUT_APPLY_RNG = "haiku.without_apply_rng"
KEY_TAKERS = ("next_rng_key", "next_rng_keys", "maybe_next_rng_key")  # of the key of `apply`
PARAMETER_MAKERS = words("get_parameter Linear Conv1D Conv2D Embed LayerNorm nets.MLP", "haiku.")
GET_PARAMETER = "haiku.get_parameter"
RUNNING_INIT = "running_init"
_MODULE = Transformation("haiku.Module", "stage", expects="a method of a Haiku module")
_FUNCTION = Transformation("haiku.transform", "stage", expects="a function that Haiku transforms")
_INIT = Entry(("rng",), gives="variables")
_PURIFIERS = {
    "haiku.transform": {"init": _INIT, "apply": Entry(("params", "rng"))},
    "haiku.transform_with_state": {
        "init": _INIT,
        "apply": Entry(("params", "state", "rng"), gives="both"),
    },
}

LIBRARY = Library(
    namespaces=words("haiku"),
    transformations=(
        *(
            Transformation(f"haiku.{name}", "flow", flow=flow)
            for name, flow in CONTROL_FLOW.items()
        ),
        Transformation("haiku.vmap", "map", ("in_axes",)),
        Transformation("haiku.remat", "stage"),
        *gradients("haiku."),
    ),
    passes_arguments=words("haiku.transparent haiku.name_like"),
    networks=dict.fromkeys(
        words("haiku.Module haiku.RNNCore"), Network(_MODULE, words("__call__"))
    ),
    callbacks=dict.fromkeys(_PURIFIERS, (Callback(0, "f", _FUNCTION, "arrays"),)),
    purifiers=_PURIFIERS,
    array_functions=words("dropout get_parameter one_hot avg_pool max_pool", "haiku."),
    layer_namespaces=words("haiku haiku.nets"),
    key_consumers=words("haiku.dropout haiku.PRNGSequence"),
    key_makers=words("haiku.next_rng_key"),
    key_streams=words("haiku.PRNGSequence"),
    keyless_packages=words("haiku"),
)
