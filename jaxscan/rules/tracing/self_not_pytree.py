from collections.abc import Iterator

from jaxscan.checks.calls.traced_receivers import compiled_method, is_never_traceable
from jaxscan.findings import Finding, Note
from jaxscan.infer.events import Wrapping
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._traced import events
from jaxscan.semantic.scopes import Class, Module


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
            cls, method = event.scope, compiled_method(event)
            if not (method and isinstance(cls, Class)):
                continue
            if method.kind == "classmethod":
                problem, remedy = "`cls` is a class", "Make `cls` static with `static_argnums=0`."
            elif is_never_traceable(cls):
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
