"""JAX's transformations and those of Equinox and Flax: which arguments each one traces."""

from typing import Literal, NamedTuple

from jaxscan.infer.values import Arguments, Collection, Const, Value


class Transform(NamedTuple):
    name: str
    kind: Literal["jit", "stage", "map", "grad", "flow"]
    # The options that may follow the function by position.
    options: tuple[str, ...] = ()
    is_filtered: bool = False  # it traces arrays only
    is_lifted: bool = False  # its first argument is a Linen module

    @property
    def stages(self) -> bool:
        """Whether operations on constants give tracers too."""
        return self.kind in ("jit", "stage", "flow")

    @property
    def label(self) -> str:
        return self.name.removeprefix("flax.").replace("jax.lax.", "lax.")


class Flow(NamedTuple):
    """The parameters of a control-flow function, and which of them each body receives."""

    parameters: tuple[str, ...]
    bodies: dict[str, tuple[str, ...]]  # "#" is the counter, and "*" the remaining operands
    is_loop: bool = True


_FLOWS = {
    "scan": Flow(("f", "init", "xs"), {"f": ("init", "xs")}),
    "map": Flow(("f", "xs"), {"f": ("xs",)}),
    "fori_loop": Flow(("lower", "upper", "body_fun", "init_val"), {"body_fun": ("#", "init_val")}),
    "while_loop": Flow(
        ("cond_fun", "body_fun", "init_val"), {"cond_fun": ("init_val",), "body_fun": ("init_val",)}
    ),
    "cond": Flow(
        ("pred", "true_fun", "false_fun"), {"true_fun": ("*",), "false_fun": ("*",)}, False
    ),
    "switch": Flow(("index", "branches"), {"branches": ("*",)}, False),
}
FLOWS = {f"jax.lax.{name}": flow for name, flow in _FLOWS.items()} | {
    f"flax.nnx.{name}": _FLOWS[name] for name in ("fori_loop", "while_loop", "cond", "switch")
}

_AXES, _ARGNUMS = ("in_axes",), ("argnums",)
_GRADS = ("grad", "value_and_grad", "jacfwd", "jacrev", "jacobian", "hessian")
TRANSFORMS = {
    transform.name: transform
    for transform in (
        *(Transform(name, "flow") for name in FLOWS),
        *(Transform(f"jax.{name}", "grad", _ARGNUMS) for name in _GRADS),
        Transform("jax.jit", "jit"),
        Transform("jax.experimental.pjit.pjit", "jit"),
        Transform("jax.pmap", "jit", ("axis_name",)),
        Transform("jax.checkpoint", "stage"),
        Transform("jax.remat", "stage"),
        Transform("jax.ad_checkpoint.checkpoint", "stage"),
        Transform("jax.vmap", "map", _AXES),
        Transform("jax.shard_map", "map"),
        Transform("jax.experimental.shard_map.shard_map", "map", ("mesh", "in_specs", "out_specs")),
        Transform("equinox.filter_jit", "jit", is_filtered=True),
        Transform("equinox.filter_pmap", "jit", is_filtered=True),
        Transform("equinox.filter_checkpoint", "stage", is_filtered=True),
        Transform("equinox.filter_vmap", "map", is_filtered=True),
        Transform("equinox.filter_grad", "grad", is_filtered=True),
        Transform("equinox.filter_value_and_grad", "grad", is_filtered=True),
        Transform("flax.nnx.jit", "jit"),
        Transform("flax.nnx.pmap", "jit"),
        Transform("flax.nnx.remat", "stage"),
        Transform("flax.nnx.scan", "stage"),
        Transform("flax.nnx.vmap", "map"),
        Transform("flax.nnx.grad", "grad"),
        Transform("flax.nnx.value_and_grad", "grad"),
        Transform("flax.linen.jit", "stage", is_lifted=True),
        Transform("flax.linen.remat", "stage", is_lifted=True),
        Transform("flax.linen.checkpoint", "stage", is_lifted=True),
        Transform("flax.linen.scan", "stage", is_lifted=True),
        Transform("flax.linen.vmap", "map", is_lifted=True),
    )
}
NUMBER_OPTIONS = ("static_argnums", "static_broadcasted_argnums")
NAME_OPTION = "static_argnames"


def literals(value: Value | None) -> tuple[object, ...] | None:
    """An option that takes one constant or several. None if it cannot be read."""
    if value is None or value == Const(None):
        return ()
    if isinstance(value, Const):
        return (value.value,)
    if isinstance(value, Collection) and value.kind in ("tuple", "list"):
        found = tuple(item.value for item in value.items if isinstance(item, Const))
        return found if len(found) == len(value.items) else None
    return None


def axis(options: Arguments, position: int | None) -> Value | None:
    """The entry of `in_axes` for an argument. None if it cannot be read."""
    axes = options.get(None, "in_axes")
    if options.is_open:
        return None
    if axes is None or position is None:
        return Const(0)
    if isinstance(axes, Collection):
        return axes.items[position] if position < len(axes.items) and axes.kind != "dict" else None
    return axes
