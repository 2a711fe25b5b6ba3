"""Distrax. TensorFlow Probability's distributions are sampled in the same way."""

from jaxscan.models.library import Library, words

LIBRARY = Library(
    namespaces=words("distrax"),
    sampling_methods=dict.fromkeys(("sample", "sample_and_log_prob"), words("seed")),
)
