"""The packages whose releases jaxscan has tables of."""

from typing import NamedTuple


class Package(NamedTuple):
    name: str  # as it is imported
    title: str
    distribution: str  # as it is installed
    # Code may have been written for any earlier release, but hardly for one from before 2022.
    oldest_in_use: str
    separate: tuple[str, ...] = ()  # how the names begin that importing the package does not load


JAX = Package(
    "jax", "JAX", "jax", "0.3", ("jax.example_libraries.", "jax.experimental.", "jax.extend.")
)
LIBRARIES = (
    Package("flax", "Flax", "flax", "0.4", ("flax.nnx", "flax.training.")),
    Package("optax", "Optax", "optax", "0.1.1"),
    Package("chex", "chex", "chex", "0.1.1"),
    Package("haiku", "Haiku", "dm-haiku", "0.0.6"),
    Package("equinox", "Equinox", "equinox", "0.1.5"),
)
PACKAGES = {package.name: package for package in (JAX, *LIBRARIES)}


def package_of(dotted_name: str) -> Package | None:
    return PACKAGES.get(dotted_name.partition(".")[0])
