"""NumPyro."""

from jaxscan.models.library import Callback, Library, Transformation, words

SAMPLE = "numpyro.sample"  # it gives back `obs` as it is, if that is given


def _models(name: str, *parameters: str) -> tuple[Callback, ...]:
    """A model's own arguments are closed over. What it samples is traced."""
    transform = Transformation(name, "stage")
    return tuple(
        Callback(position, parameter, transform, "none")
        for position, parameter in enumerate(parameters)
    )


LIBRARY = Library(
    namespaces=words("numpyro numpyro.infer"),
    callbacks={
        **{
            name: _models(name, "model")
            for name in words("NUTS HMC BarkerMH SA Predictive", "numpyro.infer.")
        },
        "numpyro.infer.SVI": _models("numpyro.infer.SVI", "model", "guide"),
    },
    array_functions=words(SAMPLE),
    distribution_namespaces=words("numpyro.distributions"),
    sampling_methods=dict.fromkeys(("sample", "sample_with_intermediates"), words("key")),
)
