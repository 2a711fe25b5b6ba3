"""attrs, under both of its import names."""

from jaxscan.models.library import Copier, Library, words

LIBRARY = Library(
    keeps_result=words("attr.s attr.define attr.frozen attrs.define attrs.frozen"),
    inert_packages=words("attr attrs"),
    copiers=dict.fromkeys(("attr.evolve", "attrs.evolve"), Copier("replace", "__new__")),
)
