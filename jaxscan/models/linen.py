"""Flax Linen, with `flax.struct` and the training state."""

from jaxscan.models.library import Entry, Library, Network, Registrar, Transformation, words

MODULE = words("flax.linen.Module")
TRAIN_STATE = "flax.training.train_state.TrainState"
TRAIN_STATE_LEAVES = ("step", "params", "opt_state")
TRAIN_STATE_STATICS = ("apply_fn", "tx")
PURE_CALLS = ("apply", "apply_fn")
MAKE_RNG, RNGS = "make_rng", "rngs"
FROZEN_OPTION = "flax_return_frozendict"
APPLY_GRADIENTS = "apply_gradients"
PARAM, MUTABLE, BATCH_STATS, IS_INITIALIZING = "param", "mutable", "batch_stats", "is_initializing"
PARAMETER_MAKERS = words(
    """BatchNorm Conv ConvTranspose Dense DenseGeneral Embed GRUCell GroupNorm LSTMCell LayerNorm
    MultiHeadDotProductAttention OptimizedLSTMCell RMSNorm SelfAttention""",
    "flax.linen.",
)
# NNX has the same ones.
ACTIVATIONS = """relu gelu elu silu swish sigmoid tanh softmax log_softmax softplus leaky_relu
    one_hot logsumexp dot_product_attention make_attention_mask make_causal_mask"""
_NODE = "flax.struct.PyTreeNode"
_OPTIONS = words("rngs method mutable capture_intermediates")
_NETWORK = Network(
    Transformation("flax.linen.Module", "stage", expects="a method of a Linen module"),
    words("__call__ setup"),
    words("flax.linen.compact"),
    {
        "apply": Entry(("variables",), _OPTIONS),
        "init": Entry(("rngs",), _OPTIONS, "variables"),
        "init_with_output": Entry(("rngs",), _OPTIONS, "both"),
    },
)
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
    identities=words("flax.jax_utils.replicate flax.jax_utils.unreplicate"),
    update_methods={"replace": "", APPLY_GRADIENTS: "grads"},
    networks={"flax.linen.Module": _NETWORK},
    records={f"{TRAIN_STATE}.create": ()},
    array_functions=words(f"{ACTIVATIONS} avg_pool max_pool", "flax.linen."),
    layer_namespaces=words("flax.linen"),
    array_layers=words("Conv Dense Embed Linear Norm"),  # the other frameworks name theirs alike
    keyless_packages=words("flax"),
    registrars={"flax.struct.dataclass": Registrar("flax", ("clz",), makes_dataclass=True)},
    pytree_bases={_NODE: "flax", TRAIN_STATE: "flax"},
    empty_bases=words(_NODE),
    field_specifiers={"flax.struct.field": None},
    self_methods={
        _NODE: words("replace"),
        TRAIN_STATE: words("replace apply_gradients"),
        "flax.linen.Module": words("clone copy bind"),
    },
    self_classmethods={TRAIN_STATE: words("create")},
    adds_replace=words("flax.struct.dataclass"),
)
