from collections.abc import Iterator

from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.findings import Edit, Fix
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault
from jaxscan.semantic.scopes import Class, Code, Function
from jaxscan.syntax import nodes as n


class UnflattenHardcodesClass(PytreeRule):
    """A registered subclass comes back from unflatten as its base.

    ## Why it hurts

    The unflatten names one class, and another class shares it. Inside `jit`, `grad` or `vmap` the
    instance silently loses its type, so the base's methods run in place of the overrides.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Loss:
        def __init__(self, weight):
            self.weight = weight

        def tree_flatten(self):
            return (self.weight,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return Loss(*children)


    @jax.tree_util.register_pytree_node_class
    class Hinge(Loss):
        pass
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Loss:
        def __init__(self, weight):
            self.weight = weight

        def tree_flatten(self):
            return (self.weight,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)


    @jax.tree_util.register_pytree_node_class
    class Hinge(Loss):
        pass
    ```

    ## Limits

    - Naming the class is fine as long as no other registered class uses that unflatten.

    ## Fix

    Unsafe, since the subclass's constructor then runs: call `cls`. It is offered in a classmethod.
    """

    name = "unflatten-hardcodes-class"
    severity = "error"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        if impostor := pytree.impostor:
            made, code = impostor
            yield Fault(
                "",
                code,
                f"comes back from unflatten as `{made.name}`, so it loses its own methods "
                "whenever it crosses `jit` or `tree.map`",
                "Build the class that was flattened: use `cls`, or keep the type in the aux data.",
                [(code, f"this always makes `{made.name}`")],
                fix=_use_cls(code, made),
            )


def _use_cls(code: Code, made: Class) -> Fix | None:
    method, call = code
    if not isinstance(method, Function) or not isinstance(call, n.Call):
        return None
    receiver = method.receiver
    if method.kind != "classmethod" or receiver is None or len(method.bindings[receiver.name]) > 1:
        return None
    is_new = isinstance(call.func, n.Attribute) and call.func.attr == "__new__"
    named = call.args[0] if is_new and call.args else call.func
    if method.resolve(named).target is not made:
        return None
    return Fix(f"Use `{receiver.name}`", "unsafe", (Edit(named.start, named.end, receiver.name),))
