from collections.abc import Iterator

from jaxscan.findings import Finding, Note
from jaxscan.infer.class_state import State
from jaxscan.infer.events import Wrapping
from jaxscan.infer.signatures import role, signature
from jaxscan.infer.values import Closure
from jaxscan.models import naming
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._traced import events
from jaxscan.semantic.scopes import Class, External, Function, Module


class SelfNotPytree(Rule):
    """`jit` on a method whose class is no pytree and whose `self` is not static.

    ## Why it hurts

    `self` is an argument like any other, so `jit` tries to turn it into an array, and every call
    raises `TypeError`.

    ## Bad

    ```python
    import jax


    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        @jax.jit
        def apply(self, x):
            return self.factor * x
    ```

    ## Good

    ```python
    from dataclasses import dataclass

    import jax


    @jax.tree_util.register_dataclass
    @dataclass
    class Scaler:
        factor: float

        @jax.jit
        def apply(self, x):
            return self.factor * x
    ```

    ## Limits

    The class and all of its subclasses must surely be no pytrees, so an unknown base class or
    decorator silences the rule. So does a name that ends in `Mixin`, or an abstract method, if the
    project has no subclass.

    ## Fix

    None.
    """

    name = "self-not-pytree"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, Wrapping):
            cls, method = event.scope, _compiled_method(event)
            if not (method and isinstance(cls, Class)):
                continue
            if method.kind == "classmethod":
                problem, remedy = "`cls` is a class", "Make `cls` static with `static_argnums=0`."
            elif _is_never_traceable(cls):
                problem = f"`{cls.name}` is no pytree"
                remedy = (
                    "Register the class as a pytree. If its state never changes, "
                    "`static_argnums=0` works too."
                )
            else:
                continue
            yield self.finding(
                cls,
                event.node,
                f"`{method.name}` is compiled with a traced `{method.params[0].name}`, "
                f"but {problem}, so each call raises",
                help=remedy,
                notes=[Note(cls.location, "the class is defined here")],
                symbol=method.qualname,
            )


def _compiled_method(event: Wrapping) -> Function | None:
    """The method, if the transformation traces its receiver."""
    wrapped = event.wrapped
    transform, known = wrapped.transform, signature(wrapped)
    if known is None or transform.kind != "jit" or transform.is_filtered:
        return None
    method = known.function
    if not (isinstance(wrapped.inner, Closure) and method.owner is event.scope and method.receiver):
        return None
    # A decorator further out may pass something else.
    is_outermost = len(method.decorators) <= 1 + (method.kind != "method")
    is_traced = role(wrapped, known, 0, None) == "traced"
    is_conventional = method.receiver.name in ("self", "cls")
    return method if is_outermost and is_traced and is_conventional else None


def _is_never_traceable(cls: Class) -> bool:
    state = cls.project.analysis(State)
    bases = (base.name for base in state.foreign_bases(cls) if isinstance(base, External))
    is_number = any(name.startswith(("builtins.", "enum.Int")) for name in bases)
    is_abstract = any(
        method.has_decorator(frozenset({"abc.abstractmethod"})) for method in cls.methods
    )
    awaits_subclass = (is_abstract or naming.MIXIN.search(cls.name)) and not cls.subclasses
    if is_number or awaits_subclass or cls.find("__jax_array__"):
        return False
    return state.is_plain_linen(cls) or not state.has_pytree_below(cls)
