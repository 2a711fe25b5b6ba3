"""What every pytest run loads. Without the flag, nothing else of jaxscan is imported."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("jaxscan").addoption(
        "--jaxscan",
        action="store_true",
        help="Check the project's pytree classes in real JAX, on instances that the tests make.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A `conftest.py` may make instances as it is imported."""
    if early_config.known_args_namespace.jaxscan:
        _start(early_config)


def pytest_configure(config: pytest.Config) -> None:
    """The earlier hook is missed if a `conftest.py` is what loads this plugin."""
    if config.getoption("jaxscan"):
        _start(config)


def _start(config: pytest.Config) -> None:
    from jaxscan.plugin.session import NAME, Session

    if not config.pluginmanager.has_plugin(NAME):
        config.pluginmanager.register(Session(config), NAME)
