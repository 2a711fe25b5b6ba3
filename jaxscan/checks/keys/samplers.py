"""The calls in which a library draws from a key."""

from jaxscan.checks.keys.flow import Handed
from jaxscan.checks.keys.origins import displayed
from jaxscan.checks.tracing.freshness import maker
from jaxscan.infer.names import imports_jax, public_name
from jaxscan.models import jax, linen, naming
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.attributes import callee_of
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word


def drawn_by_library(scope: Scope, call: n.Call) -> list[Handed]:
    if key := _drawn(scope, call):
        return [Handed(key, "library")]
    return [Handed(key, "derived") for key in _streams(scope, call) if not has_noise_off(call)]


def has_noise_off(call: n.Call) -> bool:
    """Whether it runs a network with `train=False` or the like, perhaps given by position."""
    word = last_word(call.func) or ""
    is_off = word.startswith("apply") and any(
        getattr(arg, "value", None) is False for arg in call.args
    )
    return is_off or (
        not naming.INITIALIZER.search(word)
        and any(
            isinstance(keyword.value, n.Constant)
            and naming.WITHOUT_NOISE.get(keyword.name or "", ...) is keyword.value.value
            for keyword in call.keywords
        )
    )


def _drawn(scope: Scope, call: n.Call) -> n.Expr | None:
    name, made = public_name(scope, call.func), maker(scope, call.func)
    if name in KNOWN.key_consumers or (isinstance(made, n.Call) and _makes_sampler(scope, made)):
        return call.argument(0, "key")
    if name.rpartition(".")[0] in KNOWN.keyed_namespaces:
        return call.argument(None, "key")
    func = call.func
    if name or not (isinstance(func, n.Attribute) and func.attr in KNOWN.sampling_methods):
        return None
    owner = maker(scope, func.value)
    kind = public_name(scope, owner.func) if isinstance(owner, n.Call) else ""
    if kind.rpartition(".")[0] in KNOWN.distribution_namespaces:
        return call.argument(0, "key")
    if callee_of(scope, func) or not imports_jax(scope.module):
        return None
    given = (call.argument(None, keyword) for keyword in sorted(KNOWN.sampling_methods[func.attr]))
    return next(filter(None, given), None)


def _streams(scope: Scope, call: n.Call) -> list[n.Expr]:
    """The keys in a dict that is given as Linen's `rngs`. NNX's `rngs` has a state instead."""
    is_init = isinstance(call.func, n.Attribute) and call.func.attr.startswith("init")
    given = call.argument(0 if is_init else None, linen.RNGS)
    # Only a dict in the call itself counts: the keys in another may have been bound again since.
    if isinstance(given, n.Dict) and (not is_init or "flax" in scope.module.imported):
        return list(displayed(given).values())
    if isinstance(given, n.Call) and public_name(scope, given.func) == "builtins.dict":
        return [keyword.value for keyword in given.keywords]
    return []


def is_sampling(name: str) -> bool:
    namespace = name.rpartition(".")[0]
    is_keyed = namespace in KNOWN.keyed_namespaces or namespace in KNOWN.distribution_namespaces
    return name in KNOWN.key_consumers or is_keyed or _is_random_initializer(name)


def _is_random_initializer(name: str) -> bool:
    namespace, _, function = name.rpartition(".")
    return namespace.endswith(".initializers") and any(
        word in function for word in jax.RANDOM_INITIALIZERS
    )


def _makes_sampler(scope: Scope, call: n.Call) -> bool:
    """As `vmap(normal)` and `initializers.normal()` do."""
    name = public_name(scope, call.func)
    if name == "jax.vmap" and call.args:
        return public_name(scope, call.args[0]) in KNOWN.key_consumers
    return _is_random_initializer(name)
