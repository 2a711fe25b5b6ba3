"""The shipped tables, against known releases and the installed ones."""

import enum
import inspect
import pkgutil
import random
import sys
from contextlib import suppress
from importlib import import_module

import pytest
from packaging.version import Version

from jaxscan.checks.api.receivers import ARRAY
from jaxscan.checks.api.signatures import UNREADABLE, parameters, positions
from jaxscan.checks.api.stale_members import member_words
from jaxscan.checks.api.table import CONFIGURATIONS, ITSELF, load, written_by_hand
from jaxscan.models import jax as jax_model
from jaxscan.packages import JAX, PACKAGES, package_of
from scripts.api_table.installed import ask
from tests.api.support import installed_release


@pytest.mark.parametrize(
    ("name", "release"),
    [
        ("jax.core.pack", "0.1.42"),
        ("jax.unzip2", "0.1.67"),
        ("jax.ops.index_update", "0.3.2"),
        ("jax.core.unitvar", "0.3.10"),
        ("jax.experimental.maps.Mesh", "0.4.11"),
        ("jax.flatten_fun_nokwargs", "0.4.14"),
        ("jax.linear_util", "0.4.24"),
        ("jax.interpreters.xla.backend_specific_translations", "0.4.29"),
        ("jax.experimental.maps", "0.4.31"),
        ("jax.tree_flatten", "0.6.0"),
        ("jax.device_put_replicated", "0.10.0"),
    ],
)
def test_removals_have_their_release(name, release):
    stale = load(JAX).stale(name, load(JAX).releases[-1])
    assert (stale.removed, str(stale.change.release)) == (True, release)


def test_a_name_that_came_back_is_gone_only_in_between():
    name = "jax.interpreters.xla.backend_specific_translations"
    found = [load(JAX).stale(name, Version(at)) for at in ("0.4.23", "0.4.24", "0.4.25")]
    assert [stale.removed for stale in found] == [False, True, False]


def test_the_config_object_has_its_own_members_while_the_module_exists():
    assert load(JAX).stale("jax.config.FLAGS", Version("0.4.13")) is None
    assert load(JAX).stale("jax.config.FLAGS", Version("0.4.13"), imported=2).removed


@pytest.mark.parametrize("package", PACKAGES.values(), ids=PACKAGES)
def test_no_name_that_the_installed_release_has_counts_as_removed(package):
    table, release = load(package), installed_release(package)
    names = [
        (module if member == ITSELF else f"{module}.{member}", module.count(".") + 1)
        for module in table.modules
        for member in table.members(module)
        if "(" not in member and not module.startswith("jax.experimental.")
    ]
    removed = [
        (name, imported)
        for name, imported in random.Random(0).sample(names, min(4000, len(names)))
        if (stale := table.stale(name, release, imported)) and stale.removed
    ]
    _, answers = ask(sys.executable, package.distribution, removed)
    assert len(removed) > 5
    assert [question for question in removed if answers[question].state in "+~"] == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("package", PACKAGES.values(), ids=PACKAGES)
def test_stored_signatures_are_those_of_the_installed_release(package):
    table, compared = load(package), {}
    for name in table.signed:
        stored = table.signature(name, installed_release(package))
        if stored.text == UNREADABLE or name.startswith("jax.experimental.mosaic"):
            continue
        with suppress(AttributeError, ImportError):  # it needs other hardware or packages
            real = pkgutil.resolve_name(name)
            if isinstance(real, enum.EnumType):
                compared[name] = stored.text.strip("{}").split() == list(real.__members__)
            elif stored.is_exact:
                compared[name] = takes_no_more(real, stored.text)
    assert compared
    assert [name for name, agrees in compared.items() if not agrees] == []


def takes_no_more(real, text):
    """Whether it requires what the text does, and has no further place or name for an argument."""
    is_made_by_init = inspect.isclass(real) and inspect.isfunction(real.__init__)
    listed = [*inspect.signature(real.__init__ if is_made_by_init else real).parameters.values()]
    listed = listed[is_made_by_init:]
    required = {each.name for each in listed if each.default is each.empty}
    places = [each for each in listed if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return (
        {name for name, each in parameters(text).items() if each.is_required} <= required
        and {each.name for each in listed} <= parameters(text).keys()
        and len(places) <= len(positions(text))
    )


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_the_installed_release_refuses_each_option_that_is_gone(configuration):
    package = package_of(configuration)
    options = load(package).stale_options(configuration, installed_release(package))
    assert options
    for option in options:
        with pytest.raises((AttributeError, LookupError), match="Unrecognized config option"):
            import_module(package.name).config.update(option, True)


def test_an_array_lacks_each_member_that_is_gone():
    members = load(JAX).stale_members(ARRAY, installed_release(JAX))
    assert member_words(members) == jax_model.FORMER_MEMBERS
    array = import_module("jax.numpy").ones(2)
    kept = [member for member in members if hasattr(array, member.removesuffix("()"))]
    assert kept == ["device()"] and not callable(array.device)


def test_equinox_refuses_each_keyword_that_is_listed_by_hand():
    equinox = import_module("equinox")
    for member in written_by_hand(PACKAGES["equinox"])["histories"]["equinox"]:
        function, _, keyword = member.removesuffix("=)").partition("(")
        with pytest.raises((TypeError, ValueError), match=keyword):
            getattr(equinox, function)(abs, **{keyword: None})(1.0)


def test_chex_refuses_each_keyword_that_is_listed_by_hand():
    for member in load(PACKAGES["chex"]).stated["chex"]:
        function, _, keyword = member.removesuffix("=)").partition("(")
        with pytest.raises(TypeError, match=keyword):
            getattr(import_module("chex"), function)(**{keyword: True})
