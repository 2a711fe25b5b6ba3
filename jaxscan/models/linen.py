"""Flax Linen, with `flax.struct` and the training state."""

from jaxscan.models.library import Library, Registrar, Transformation, words

MODULE = words("flax.linen.Module")
# The keywords of `Module.apply` that do not go on to the method.
APPLY_OPTIONS = ("rngs", "mutable", "capture_intermediates")
_NODE, _TRAIN_STATE = "flax.struct.PyTreeNode", "flax.training.train_state.TrainState"
_DECORATORS = words("flax.linen.compact flax.linen.nowrap")

LIBRARY = Library(
    namespaces=words("flax.linen"),
    transformations=(
        Transformation("flax.linen.jit", "stage", is_lifted=True),
        Transformation("flax.linen.remat", "stage", is_lifted=True),
        Transformation("flax.linen.checkpoint", "stage", is_lifted=True),
        Transformation("flax.linen.scan", "stage", is_lifted=True),
        Transformation("flax.linen.vmap", "map", is_lifted=True),
    ),
    passes_arguments=_DECORATORS,
    keeps_result=_DECORATORS | words("flax.struct.dataclass"),
    registrars={"flax.struct.dataclass": Registrar("flax", ("clz",), makes_dataclass=True)},
    pytree_bases={_NODE: "flax", _TRAIN_STATE: "flax"},
    empty_bases=words(_NODE),
    field_specifiers={"flax.struct.field": None},
    self_methods={
        _NODE: words("replace"),
        _TRAIN_STATE: words("replace apply_gradients"),
        "flax.linen.Module": words("clone copy bind"),
    },
    self_classmethods={_TRAIN_STATE: words("create")},
    adds_replace=words("flax.struct.dataclass"),
)
