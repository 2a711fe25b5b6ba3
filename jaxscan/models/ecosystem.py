"""What holds for whole packages, or for names of several libraries alike."""

import sys

# Calls whose names start so only print or assert.
REPORTING = ("jax.debug.", "chex.", "builtins.print")
# Calls whose names start so change nothing in place.
PURE = ("jax.", "optax.", "equinox.", "dataclasses.", "builtins.len", "builtins.zip")
# Subclassing these was checked to leave annotations and results alone.
HARMLESS_BASES = sys.stdlib_module_names | {
    "equinox", "flax", "jax", "numpy", "pydantic",
}  # fmt: skip
# These pass the result through flatten and unflatten.
REBUILDING_DECORATORS = frozenset({"jax.jit", "equinox.filter_jit"})
# They read annotations as the program runs.
ANNOTATION_READERS = ("beartype", "plum", "typeguard")
# Their decorators give back the very class that they are given.
KEEP_CLASSES = sys.stdlib_module_names | {
    "beartype", "flax", "jax", "jax_dataclasses", "jaxtyping", "typeguard",
}  # fmt: skip
# Their decorators ignore annotations, or only check arguments against them.
NEVER_DISPATCH = sys.stdlib_module_names | {
    "beartype", "chex", "equinox", "flax", "haiku", "jax", "jaxtyping", "typeguard",
}  # fmt: skip
