"""jax_dataclasses."""

from jaxscan.models.library import Copier, Library, Registrar, Update, words

STATIC = words("jax_dataclasses.Static")

LIBRARY = Library(
    keeps_result=words("jax_dataclasses.pytree_dataclass"),
    updates={"jax_dataclasses.replace": Update(0, "obj")},
    registrars={
        "jax_dataclasses.pytree_dataclass": Registrar("jdc", ("cls",), makes_dataclass=True)
    },
    field_specifiers={"jax_dataclasses.field": None, "jax_dataclasses.static_field": "jdc"},
    copiers={"jax_dataclasses.replace": Copier("replace", "__new__")},
)
