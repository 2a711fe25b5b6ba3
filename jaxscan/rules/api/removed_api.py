from jaxscan.rules.api._stale_name import StaleNameRule


class RemovedApi(StaleNameRule):
    """A name, option or call of JAX or one of its libraries that the target release refuses.

    ## Why it hurts

    The import, the attribute or the call raises, and Python shows one such error at a time. This
    rule lists them all, each with the release that removed the name and what replaces it. It covers
    JAX, Flax, Optax, chex, Haiku and Equinox: names, modules, keywords, options, members of arrays,
    and parameters that became required, keyword-only or positional-only.

    The target is `--jax-version` or `--library-versions`, or else the release that the project
    locks, pins, has installed or allows. Pass `--jax-version latest` to see what an upgrade would
    break.

    ## Bad

    ```python
    import jax
    import jax.numpy as jnp


    def clip_all(grads):
        return jax.tree_map(lambda g: jnp.clip(g, a_min=-1.0, a_max=1.0), grads)
    ```

    ## Good

    ```python
    import jax
    import jax.numpy as jnp


    def clip_all(grads):
        return jax.tree_util.tree_map(lambda g: jnp.clip(g, min=-1.0, max=1.0), grads)
    ```

    ## Limits

    - A name is reported only if an earlier release had it and the target visibly lacks it. Typos,
      names that are newer than the target, and members of jaxlib are not reported.
    - A member of an array is reported only where the module shows that the value is a JAX array.
    - Removed methods of the libraries' classes are not covered. Nor are names in strings, as in
      `getattr(jax, "tree_map")`, outside annotations and options.
    - Uses under a `try` that could catch the error, a `hasattr` check or a version check are left
      alone, and so are names that the project puts back, as in `jax.tree_map = jax.tree.map`. A
      plain check guards only the branch that the target does not take.
    - A package's own source is not checked for its names.

    ## Fix

    Safe for a true rename whose replacement takes the same arguments in every release that the
    project may run on. If nothing sets a floor, that is every one since the old name came. It
    reuses the module's aliases, adds the import that it needs and drops one that it leaves unused.
    `jax.Array` is a safe replacement for `DeviceArray` or `KeyArray` in annotations only.

    Unsafe if a supported release lacks the replacement, if the replacement is only similar, if the
    project also patches the name, looks it up by a string or dispatches on it, and for the rewrite
    of `jax.ops.index_update` and its kin to `.at[...]`. Other names get an explanation.
    """

    name = "removed-api"
    severity = "error"
    removed = True
