"""Whether `x.at[...]` is an update of an array, where the value of `x` is not known."""

from jaxscan.infer.declared import may_hold_refs
from jaxscan.infer.events import Discarded
from jaxscan.infer.names import imports_jax
from jaxscan.models import naming
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk


def can_only_be_array(event: Discarded) -> bool:
    """pandas has `.at[...]` too, and `add` changes a set that is stored there."""
    module = event.scope.module
    uses_jax = imports_jax(module) or "jaxtyping" in module.imported
    may_be_table = event.methods == ("add",) and ("pandas" in module.imported or not uses_jax)
    names = (last_word(node) for node in walk([event.array]) if isinstance(node, n.Expr))
    is_named_reference = any(naming.MUTABLE_REFERENCE.search(name or "") for name in names)
    return not (may_be_table or is_named_reference or may_hold_refs(module))
