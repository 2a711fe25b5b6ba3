from jaxscan.rules.api._stale_name import StaleNameRule


class DeprecatedApi(StaleNameRule):
    """A name or keyword of JAX or one of its libraries that warns in the target release.

    ## Why it hurts

    JAX usually removes a deprecated name within a few releases, and Python hides most
    `DeprecationWarning`s until then. The message names the release that removed it, if one has.

    The target is `--jax-version` or `--library-versions`, or else the release that the project
    locks, pins, has installed or allows.

    ## Bad

    ```python
    import jax


    def is_leader():
        return jax.host_id() == 0
    ```

    ## Good

    ```python
    import jax


    def is_leader():
        return jax.process_index() == 0
    ```

    ## Limits

    - A deprecation counts if every use warns: one that depends on an argument's value, or that only
      the documentation mentions, is not reported.
    - A deprecated name that is imported is reported at the import, which is where it warns.
    - The limits of `removed-api` hold too.

    ## Fix

    As for `removed-api`: safe for a true rename whose replacement is in every release that the
    project may run on, and otherwise unsafe or not offered.
    """

    name = "deprecated-api"
    severity = "warning"
    removed = False
