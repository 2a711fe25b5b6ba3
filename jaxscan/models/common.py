"""Names from outside the project that several families need to recognise."""

import re

from jaxscan.semantic.facts import last_word
from jaxscan.syntax import nodes as n

PARTIAL = frozenset({"functools.partial"})
# With those that are pytrees, and so hide no argument from a transformation.
PARTIALS = PARTIAL | {"jax.tree_util.Partial", "equinox.Partial"}
TREE_MAPS = frozenset({"jax.tree.map", "jax.tree_util.tree_map", "jax.tree_map"})
_EXPECTS_ERROR = re.compile(r"raises(?:_regex\w*)?|_?(?:assert|expect)\w*[rR]aises\w*")


def expects_error(manager: n.Expr) -> bool:
    """As `pytest.raises` and `self.assertRaises` do, where a test shows a failure on purpose."""
    word = last_word(manager.func) if isinstance(manager, n.Call) else None
    return _EXPECTS_ERROR.fullmatch(word or "") is not None
