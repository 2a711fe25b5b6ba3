"""The public names through which a class becomes a pytree or a dataclass."""

from typing import Literal, NamedTuple

# Where flatten and unflatten come from.
Style = Literal[
    "methods", "functions", "static", "dataclass", "flax", "chex", "jdc", "equinox", "nnx", "tuple"
]


class Api(NamedTuple):
    style: Style
    params: tuple[str, ...]  # the class comes first
    makes_dataclass: bool = False


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DATACLASS = "dataclasses.dataclass"
REGISTER_NODE = "jax.tree_util.register_pytree_node"
REGISTER_CLASS = "jax.tree_util.register_pytree_node_class"
REGISTER_KEYED = "jax.tree_util.register_pytree_with_keys"
REGISTER_KEYED_CLASS = "jax.tree_util.register_pytree_with_keys_class"

REGISTRARS = {
    REGISTER_NODE: Api(
        "functions", ("nodetype", "flatten_func", "unflatten_func", "flatten_with_keys_func")
    ),
    REGISTER_KEYED: Api(
        "functions", ("nodetype", "flatten_with_keys", "unflatten_func", "flatten_func")
    ),
    REGISTER_CLASS: Api("methods", ("cls",)),
    REGISTER_KEYED_CLASS: Api("methods", ("cls",)),
    "jax.tree_util.register_static": Api("static", ("cls",)),
    "jax.tree_util.register_dataclass": Api(
        "dataclass", ("nodetype", "data_fields", "meta_fields", "drop_fields")
    ),
    "chex.register_dataclass_type_with_jax_tree_util": Api("chex", ("data_class",)),
    "chex.dataclass": Api("chex", ("cls",), makes_dataclass=True),
    "flax.struct.dataclass": Api("flax", ("clz",), makes_dataclass=True),
    "jax_dataclasses.pytree_dataclass": Api("jdc", ("cls",), makes_dataclass=True),
}
# These rebuild an instance by setting its fields.
SKIP_CONSTRUCTOR = ("equinox", "chex")
CLASS_TRANSFORMS = frozenset({*REGISTRARS, DATACLASS, "flax.nnx.dataclass"})

_EQUINOX_LAYERS = "Linear MLP Conv Embedding LayerNorm Sequential StatefulLayer"
_NNX_CLASSES = "Module Pytree Object Variable Param BatchStat Optimizer Metric Linear Conv Rngs"
# Every subclass of these is a pytree.
BASES: dict[str, Style] = {
    "typing.NamedTuple": "tuple",
    "collections.namedtuple": "tuple",
    "equinox.Module": "equinox",
    "flax.struct.PyTreeNode": "flax",
    "flax.training.train_state.TrainState": "flax",
    **{f"equinox.nn.{name}": "equinox" for name in _EQUINOX_LAYERS.split()},
    **{f"flax.nnx.{name}": "nnx" for name in _NNX_CLASSES.split()},
}
BASE_NAMES = frozenset(BASES)
# JAX looks inside these, but not inside their subclasses.
CONTAINERS = frozenset(
    {"builtins.dict", "builtins.list", "builtins.tuple", "collections.OrderedDict"}
    | {"collections.defaultdict", "typing.Dict", "typing.List"}
)
# Bases that bring no field, constructor or equality that a subclass's analysis must know of.
EMPTY_BASES = frozenset(
    {"abc.ABC", "typing.Generic", "typing.Protocol", "typing.NamedTuple", "collections.namedtuple"}
    | {"equinox.Module", "flax.struct.PyTreeNode"}
)
# Packages whose decorators and bases register nothing, besides the standard library.
INERT_PACKAGES = frozenset({"attr", "attrs", "beartype", "jaxtyping", "numpy", "typeguard"})
