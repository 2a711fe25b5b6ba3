"""jaxtyping, with the two run-time type checkers that it is used with."""

from jaxscan.models.library import Library, words

_CHECKERS = words("jaxtyping.jaxtyped beartype.beartype typeguard.typechecked")

LIBRARY = Library(
    passes_arguments=_CHECKERS,
    keeps_result=_CHECKERS,
    types={
        "array": words("jaxtyping.Array jaxtyping.PRNGKeyArray"),
        "number": words("jaxtyping.ArrayLike jaxtyping.Scalar"),
    },
    jax_arrays=words("jaxtyping.Array"),
    key_types=words("jaxtyping.PRNGKeyArray jaxtyping.Key"),
    inert_packages=words("jaxtyping beartype typeguard"),
)
